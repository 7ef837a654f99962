//! Models that other people saved, with rows and what their makers predict for them.

use std::path::{Path, PathBuf};

use clboost_core::forest::Model;
use clboost_core::{Error, Result};

/// One of the models.
pub struct Saved {
    pub path: PathBuf,
    pub model: Model,
    /// Dense rows of exact single-precision values.
    pub rows: Vec<f64>,
}

impl Saved {
    /// The maker's `margin` or `prediction` for each row, from all rounds.
    pub fn expected(&self, kind: &str) -> Result<Vec<f64>> {
        read(&self.path.with_extension("expected.csv"), kind)
    }
}

/// Every model of trees in the shared folder that has expected values.
pub fn saved_models(shared: &Path) -> Result<Vec<Saved>> {
    let (folder, mut all) = (shared.join("models"), Vec::new());
    for entry in std::fs::read_dir(&folder).map_err(|cause| Error::io(&folder, cause))? {
        let path = entry.map_err(|cause| Error::io(&folder, cause))?.path();
        if path.with_extension("expected.csv").exists() && !path.to_string_lossy().contains("gblinear") {
            all.push(Saved {
                model: Model::load(&path)?,
                rows: read(&path.with_extension("input.csv"), "")?,
                path,
            });
        }
    }
    assert!(!all.is_empty(), "no model in {folder:?} has expected values");
    Ok(all)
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
