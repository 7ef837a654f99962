//! Objectives and metrics, through a trained model.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::{Dataset, Matrix};
use clboost_core::forest::Model;
use clboost_core::format::Format;
use clboost_core::train::{CustomObjective, Metric, Objective, Params, Trainer};

use super::gradients::LogCosh;
use super::problem::{Problem, assert_close, reference};
use crate::harness::{Case, cases};

pub fn cases() -> Vec<Case> {
    cases![; large: a_saved_model_has_the_metrics_that_training_reported, a_custom_loss_fits_and_is_named_in_the_file]
}

/// A model of the problem's labels from a noisy copy of them, its rows, and its last metrics.
fn train(problem: &Problem, eval_metric: &[Metric]) -> Result<(Model, Dataset<'static>, Vec<f64>)> {
    let feature: Vec<_> =
        (0..problem.rows).map(|row| problem.labels[row] + problem.margin(row, 0) as f32 / 3.0).collect();
    let data = Dataset::new(Matrix::dense(feature, 1)?).with_labels(problem.labels.clone())?;
    let params =
        Params { objective: problem.objective.clone(), eval_metric: eval_metric.into(), ..Params::default() };
    let mut trainer = Trainer::new(&params, &data, &reference()?)?;
    trainer.watch("rows", &data)?;
    (0..10).try_for_each(|_| trainer.step())?;
    let values = trainer.evaluate()?.iter().map(|evaluation| evaluation.value).collect();
    Ok((trainer.into_model(), data, values))
}

fn a_saved_model_has_the_metrics_that_training_reported(backend: &Arc<dyn Backend>) -> Result<()> {
    let examples = [
        (Objective::Softmax { classes: 3 }, vec![Metric::MLogLoss, Metric::MError, Metric::Auc]),
        (Objective::Logistic, vec![]),
        (Objective::Gamma, vec![]),
    ];
    for (objective, metrics) in examples {
        let (model, data, reported) = train(&Problem::with_targets(&objective, 500, 1), &metrics)?;
        for (format, tolerance) in [(Format::Json, 0.0), (Format::Lightgbm, 1e-5)] {
            let found =
                Model::from_bytes(&model.to_bytes(format)?.bytes)?.evaluate(&data, &metrics, backend)?;
            assert_eq!(found.len(), metrics.len().max(1));
            for ((metric, found), reported) in found.iter().zip(&reported) {
                assert_close(*found, *reported, tolerance, 0.0, || format!("{metric} from {format:?}"));
            }
        }
    }
    Ok(())
}

fn a_custom_loss_fits_and_is_named_in_the_file(backend: &Arc<dyn Backend>) -> Result<()> {
    let (model, data, _) = train(&Problem::with_targets(&Objective::custom(LogCosh), 500, 1), &[])?;
    let loaded = Model::from_bytes(&model.to_bytes(Format::Json)?.bytes)?;
    assert_eq!(loaded.attributes()[CustomObjective::ATTRIBUTE], "log-cosh */ #error");
    // The labels are 2.4 from their median on average, and the feature is 0.4 from them.
    assert!(loaded.evaluate(&data, &[Metric::Mae], backend)?[0].1 < 0.8);
    Ok(())
}
