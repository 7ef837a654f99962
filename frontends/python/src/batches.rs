//! A Python iterator of batches as a data set.

use std::sync::Arc;

use clboost::{Dataset, Error, Result};
use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::data::Data;
use crate::error::carried;
use crate::loan::fingerprint;

/// The rows of the `Data` objects that `start()` yields. It is called again for each pass.
pub fn dataset(start: Py<PyAny>, threads: usize) -> Result<Dataset<'static>> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    Dataset::from_batches(move || {
        let (seen, mut position) = (seen.clone(), 0);
        let pass = Python::attach(|py| start.bind(py).call0()?.try_iter().map(Bound::unbind));
        std::iter::from_fn(move || {
            let batch = Python::attach(|py| next(py, &pass)).map_err(carried).transpose()?;
            position += 1;
            Some(batch.and_then(|batch| checked(&batch, position - 1, &mut seen.lock(), threads)))
        })
    })
}

fn next(py: Python<'_>, pass: &PyResult<Py<PyIterator>>) -> PyResult<Option<Data>> {
    py.check_signals()?;
    let batch = pass.as_ref().map_err(|error| error.clone_ref(py))?.bind(py).clone().next();
    batch.map(|batch| Ok(batch?.extract()?)).transpose()
}

/// Refuses a batch that differs from what an earlier pass found in its place.
fn checked(batch: &Data, position: usize, seen: &mut Vec<u64>, threads: usize) -> Result<Dataset<'static>> {
    let batch = batch.dataset()?;
    let found = batch.matrix().map_or(Ok(0), |matrix| fingerprint(matrix.values(), threads))?;
    if position == seen.len() {
        seen.push(found);
    }
    if seen[position] != found {
        let advice = "a DataIter is read again whenever its rows are needed, and must give the same ones";
        return Err(Error::Data(format!("batch {position} has changed since it was first read; {advice}")));
    }
    Ok(batch.clone())
}
