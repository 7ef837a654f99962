//! Prediction, against a walk by the makers' written rules.

mod datasets;
mod files;
mod oracle;
mod requests;
mod trees;

use clboost_core::predict::{PredictKind, PredictOptions};

use crate::harness::Case;

/// The cases of all files here.
pub fn cases() -> Vec<Case> {
    [trees::cases(), requests::cases(), datasets::cases(), files::cases()].into_iter().flatten().collect()
}

fn asking(kind: PredictKind) -> PredictOptions<'static> {
    PredictOptions { kind, ..PredictOptions::default() }
}
