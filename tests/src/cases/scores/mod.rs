//! Gradients, base scores, row sampling and metrics.

use crate::harness::Case;

mod gradient_oracle;
mod gradients;
mod metric_oracle;
mod metrics;
mod models;
mod problem;
mod sampling;
mod workers;

pub fn cases() -> Vec<Case> {
    [gradients::cases(), metrics::cases(), models::cases(), sampling::cases(), workers::cases()]
        .into_iter()
        .flatten()
        .collect()
}
