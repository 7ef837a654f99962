//! The other processes of a training, reached through Python, and the form in which sums travel.

use clboost::{Error, Result};
use clboost_core::train::{Peers, Turn};
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::{Outcome, carried};

/// A Python object with `count`, `rank`, `turns`, `sum(array)`, which works in place, and `gather(bytes)`.
pub struct PythonPeers {
    object: Py<PyAny>,
    count: usize,
    rank: usize,
    turns: Vec<Turn>,
}

impl PythonPeers {
    pub fn new(object: Bound<'_, PyAny>) -> PyResult<Self> {
        let (count, rank) = (object.getattr("count")?.extract()?, object.getattr("rank")?.extract()?);
        let turns: Vec<(usize, usize)> = object.getattr("turns")?.extract()?;
        let turns = turns.into_iter().map(|(rank, rows)| Turn { rank, rows }).collect();
        Ok(Self { object: object.unbind(), count, rank, turns })
    }
}

impl Peers for PythonPeers {
    fn count(&self) -> usize {
        self.count
    }

    fn rank(&self) -> usize {
        self.rank
    }

    fn turns(&self) -> &[Turn] {
        &self.turns
    }

    fn sum(&self, values: &mut [i64]) -> Result<()> {
        let sum = |py: Python<'_>| {
            let array = PyArray1::from_slice(py, values);
            self.object.call_method1(py, "sum", (&array,))?;
            values.copy_from_slice(array.try_readonly()?.as_slice()?);
            PyResult::Ok(())
        };
        Python::attach(sum).map_err(carried)
    }

    fn gather(&self, message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let gather = |py: Python<'_>| {
            let all = self.object.bind(py).call_method1("gather", (PyBytes::new(py, &message),))?;
            let copy = |one: PyResult<Bound<'_, PyAny>>| Ok(one?.cast::<PyBytes>()?.as_bytes().to_vec());
            all.try_iter()?.map(copy).collect::<PyResult<_>>()
        };
        Python::attach(gather).map_err(carried)
    }
}

/// The numbers that share a width. The unused bins of a small node come in runs of about this length.
const BLOCK: usize = 16;

/// Numbers are written and read as whole words, so a message ends with room for the last.
const WORD: usize = size_of::<i64>();

/// The numbers block by block: a byte for the width that the block needs, then that many bytes of each.
#[pyfunction]
pub fn pack<'py>(py: Python<'py>, values: PyReadonlyArray1<'py, i64>) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let values = values.as_slice()?;
    let mut bytes = Vec::with_capacity(size_of_val(values) + values.len().div_ceil(BLOCK) + WORD);
    let mut room = [0; BLOCK * WORD];
    for block in values.chunks(BLOCK) {
        let bits = block.iter().fold(0, |bits, &value| bits | (value << 1) ^ (value >> 63));
        let width = WORD - bits.leading_zeros() as usize / 8;
        for (at, value) in block.iter().enumerate() {
            room[at * width..][..WORD].copy_from_slice(&value.to_le_bytes());
        }
        bytes.push(width as u8);
        bytes.extend_from_slice(&room[..block.len() * width]);
    }
    bytes.extend([0; WORD]);
    Ok(PyArray1::from_vec(py, bytes))
}

/// Adds what [`pack`] made of as many numbers to `totals`, wrapping.
#[pyfunction]
pub fn add_packed(mut totals: PyReadwriteArray1<'_, i64>, packed: PyReadonlyArray1<'_, u8>) -> Outcome<()> {
    let totals = totals.as_slice_mut().map_err(PyErr::from)?;
    let unlike = || Error::Data("a worker sent sums of another length; all must train the same way".into());
    Ok(add(totals, packed.as_slice().map_err(PyErr::from)?).ok_or_else(unlike)?)
}

fn add(totals: &mut [i64], mut bytes: &[u8]) -> Option<()> {
    for block in totals.chunks_mut(BLOCK) {
        let width = usize::from(*bytes.split_off_first()?);
        let spare_bits = 8 * WORD.checked_sub(width)?;
        if width > 0 {
            for (at, total) in block.iter_mut().enumerate() {
                let word = i64::from_le_bytes(*bytes.get(at * width..)?.first_chunk()?);
                *total = total.wrapping_add(word << spare_bits >> spare_bits);
            }
        }
        bytes = bytes.get(block.len() * width..)?;
    }
    (bytes.len() == WORD).then_some(())
}
