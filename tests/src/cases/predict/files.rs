//! Models that other people saved, against what their makers predict.

use std::path::Path;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::Matrix;
use clboost_core::predict::{PredictKind, PredictOptions};

use crate::cases::saved::{Saved, saved_models};
use crate::harness::{Case, cases};

pub fn cases() -> Vec<Case> {
    cases![; large: saved_models_predict_what_their_makers_do]
}

fn saved_models_predict_what_their_makers_do(backend: &Arc<dyn Backend>, shared: &Path) -> Result<()> {
    for saved @ Saved { path, model, rows: doubles } in &saved_models(shared)? {
        let singles: Vec<f32> = doubles.iter().map(|&value| value as f32).collect();
        let (predictor, columns) = (model.predictor(backend)?, model.schema().columns().len());
        for (kind, prefix) in [(PredictKind::Margin, "margin"), (PredictKind::Value, "prediction")] {
            let wanted = saved.expected(prefix)?;
            let scale = wanted.iter().fold(0.0, |scale, value| value.abs().max(scale));
            let options = PredictOptions { kind, rounds: Some(0..model.rounds()), base_margin: None };
            for rows in [Matrix::dense(&singles, columns)?, Matrix::dense(doubles, columns)?] {
                let found = predictor.predict_with(&rows, &options)?;
                assert_eq!(found.len(), wanted.len(), "{path:?}");
                for (&found, wanted) in found.iter().zip(&wanted) {
                    assert!(
                        (f64::from(found) - wanted).abs() <= 1e-5 * scale,
                        "{path:?}: {prefix} {found}, not {wanted}"
                    );
                }
            }
        }
    }
    Ok(())
}
