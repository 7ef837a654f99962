//! Models that other people saved, against what their makers predict.

use std::path::Path;
use std::sync::Arc;

use clboost_core::backend::Backend;
use clboost_core::data::Matrix;
use clboost_core::forest::Model;
use clboost_core::predict::{PredictKind, PredictOptions};
use clboost_core::{Error, Result};

use crate::harness::{Case, cases};

pub fn cases() -> Vec<Case> {
    cases![; large: saved_models_predict_what_their_makers_do]
}

/// The numbers in those columns of a CSV file whose names start with `prefix`, row after row.
fn read(path: &Path, prefix: &str) -> Result<Vec<f64>> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::io(path, cause))?;
    let (header, body) = text.split_once('\n').expect("a header");
    let cells = body.lines().flat_map(|line| header.split(',').zip(line.split(',')));
    Ok(cells
        .filter(|(name, _)| name.starts_with(prefix))
        .map(|(_, cell)| cell.parse().expect("a number"))
        .collect())
}

fn saved_models_predict_what_their_makers_do(backend: &Arc<dyn Backend>, shared: &Path) -> Result<()> {
    let (folder, mut checked) = (shared.join("models"), 0);
    for entry in std::fs::read_dir(&folder).map_err(|cause| Error::io(&folder, cause))? {
        let path = entry.map_err(|cause| Error::io(&folder, cause))?.path();
        let expected = path.with_extension("expected.csv");
        if !expected.exists() || path.to_string_lossy().contains("gblinear") {
            continue;
        }
        let (model, doubles) = (Model::load(&path)?, read(&path.with_extension("input.csv"), "")?);
        let singles: Vec<f32> = doubles.iter().map(|&value| value as f32).collect();
        let (predictor, columns) = (model.predictor(backend)?, model.schema().columns().len());
        for (kind, prefix) in [(PredictKind::Margin, "margin"), (PredictKind::Value, "prediction")] {
            let wanted = read(&expected, prefix)?;
            let scale = wanted.iter().fold(0.0, |scale, value| value.abs().max(scale));
            let options = PredictOptions { kind, rounds: Some(0..model.rounds()), base_margin: None };
            for rows in [Matrix::dense(&singles, columns)?, Matrix::dense(&doubles, columns)?] {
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
        checked += 1;
    }
    assert!(checked > 0, "no model in {folder:?} has expected values");
    Ok(())
}
