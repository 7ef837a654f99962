//! The metrics of a trained model.

use super::Metric;
use super::evaluate::Subject;
use crate::data::Dataset;
use crate::forest::{Maker, Model, Transform};
use crate::format::convert::xgboost_objective;
use crate::predict::{PredictKind, PredictOptions};
use crate::train::scoring::Truth;
use crate::train::{Objective, Team};
use crate::{Placement, Result, Work};

impl Model {
    /// Each metric with its value on `data`, from the rounds up to the best iteration. With no metrics, it
    /// gives the objective's own. The values are those that training reports for the same rows.
    pub fn evaluate(
        &self,
        data: &Dataset<'_>,
        metrics: &[Metric],
        device: &(impl Placement + Clone + 'static),
    ) -> Result<Vec<(Metric, f64)>> {
        let nearest;
        let (subject, kind) = match self.maker() {
            Maker::Xgboost { objective, .. } => (Subject::of(objective), PredictKind::Margin),
            // LightGBM's rules stay with the predictor. The objective only names a default metric.
            Maker::Lightgbm { objective, .. } => {
                nearest = match (xgboost_objective(self, objective), self.transform()) {
                    (Ok((objective, _)), _) => objective,
                    (_, Transform::Sigmoid { .. }) if self.outputs() == 1 => Objective::Logistic,
                    (_, Transform::Sigmoid { .. }) => Objective::Softprob { classes: self.outputs() },
                    _ => Objective::SquaredError,
                };
                (Subject { objective: &nearest, transform: Transform::Identity }, PredictKind::Value)
            }
        };
        let own = [subject.objective.default_metric()];
        let metrics = if metrics.is_empty() { &own } else { metrics };

        // A metric takes a few nanoseconds for each value, which is about what uploading it takes.
        let values = (data.rows() * self.outputs() * metrics.len()) as f64;
        let backends = device.backends(Work {
            serial_seconds: 0.0,
            core_seconds: values * 5e-9,
            gpu_seconds: 1e-3 + values * 1e-9,
        })?;
        let mut team =
            Team::of(backends[0].scores(&Truth::new(data.targets(), 0..data.rows(), 0, self.outputs())?)?);
        metrics.iter().try_for_each(|metric| subject.check(&mut team, metric))?;
        let options = PredictOptions { kind, ..PredictOptions::default() };
        team.lead().set_margins(&self.predictor(device)?.predict_data(data, &options)?)?;
        metrics.iter().map(|metric| Ok((metric.clone(), subject.evaluate(&mut team, metric)?))).collect()
    }
}
