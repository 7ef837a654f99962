//! The rule of early stopping, for the callback of that name.

use clboost::{EarlyStopping, Evaluation, Metric};
use pyo3::prelude::*;

use crate::error::Outcome;

/// A set's name, a metric's name, and its value.
pub type Score = (String, String, f64);

#[pyclass(from_py_object, module = "clboost._native")]
#[derive(Clone)]
pub struct Stopping(pub EarlyStopping);

#[pymethods]
impl Stopping {
    #[new]
    fn new(
        patience: usize,
        min_delta: f64,
        maximize: Option<bool>,
        set: Option<String>,
        metric: Option<String>,
        best: Option<(usize, f64)>,
    ) -> Self {
        Self(EarlyStopping { patience, min_delta, maximize, set, metric, best })
    }

    fn observe(&mut self, round: usize, scores: Vec<Score>) -> Outcome<(bool, Option<(usize, f64)>)> {
        let evaluation = |(set, metric, value): Score| {
            let higher_is_better = higher_is_better(&metric);
            Evaluation { set, metric, value, higher_is_better }
        };
        let stop = self.0.observe(round, &scores.into_iter().map(evaluation).collect::<Vec<_>>())?;
        Ok((stop, self.0.best))
    }
}

/// As in XGBoost, a custom metric goes by how its name begins.
fn higher_is_better(name: &str) -> bool {
    match name.parse::<Metric>() {
        Ok(metric) => metric.higher_is_better(),
        Err(_) => ["auc", "map", "ndcg", "pre"].iter().any(|start| name.starts_with(start)),
    }
}
