//! Finding cuts that depend on the rows alone.
//!
//! The first pass takes each column's [`Tally`]. The second takes a sample of its present values, chosen
//! by a [`Draw`], and, unless the sample rules it out, its distinct values in all rows. A column with at
//! most `max_bin` of those gets a bin for each; any other gets the weighted quantiles of its sample. All
//! three merge exactly across batches and processes, and none grows with the number of rows.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Cuts, Dataset, Key, MAX_BINS, Schema, value_of};
use crate::backend::{Backend, RawCopy, RawRows};
use crate::train::Peers;
use crate::{Error, Result, memory};

mod codes;
pub(super) use codes::check_codes;

mod column;
use column::{ColumnSketch, Rules};

mod exchange;
use exchange::{check_agreement, merge_sketches, merge_tallies};

mod lottery;
pub use lottery::Draw;
use lottery::{Lottery, bar_for};

mod quantile;

mod sample;
pub use sample::Sample;

mod tally;
pub use tally::{NOT_A_CODE, Tally, codes_for};

/// A sample has this many values for each bin, and at least [`LEAST_SAMPLE`].
const SAMPLE_PER_BIN: usize = 32;

/// With 256 bins this makes their masses vary by an eighth, which rounds values as 250 equal bins would.
const LEAST_SAMPLE: usize = 1 << 14;

/// What training holds at once for a column that is empty. 2^24 of them took 79 bytes each on the CPU.
const COLUMN_BYTES: usize = 96;

/// The first pass over this process's rows.
pub(super) struct Survey {
    pub tallies: Vec<Tally>,
    /// The backend's copy, if the rows are one matrix.
    pub copy: Option<RawCopy>,
}

impl Survey {
    pub(super) fn of(data: &Dataset<'_>, weights: Option<&[f32]>, backend: &dyn Backend) -> Result<Self> {
        if data.columns() == 0 {
            return Err(Error::Data("the rows have no columns of features".into()));
        }
        let categorical = data.schema().categorical();
        let mut survey = Self { tallies: Vec::new(), copy: None };
        data.visit_batches(|first_row, matrix| {
            if matrix.rows() > 0 {
                let weights = weights.map(|weights| &weights[first_row..][..matrix.rows()]);
                let (mut tallies, copy) = backend.tally(matrix, weights, &categorical)?;
                Tally::merge_columns(&mut tallies, &survey.tallies);
                survey.tallies = tallies;
                survey.copy = copy.filter(|_| data.matrix().is_some());
            }
            Ok(())
        })?;
        survey.tallies.resize(data.columns(), Tally::EMPTY);
        Ok(survey)
    }
}

/// The cuts of the rows of all processes, and the survey of those here.
pub(super) fn find_cuts(
    data: &Dataset<'_>,
    max_bin: usize,
    backend: &dyn Backend,
    peers: &dyn Peers,
) -> Result<(Cuts, Survey)> {
    check_agreement(data.schema(), max_bin, peers)?;
    if max_bin < 2 {
        return Err(Error::parameter("max_bin", format!("{max_bin} is too few; use at least 2")));
    }
    let max_bin = max_bin.min(MAX_BINS);
    let (bytes, advice) = (COLUMN_BYTES * data.columns(), "number the columns that are in use consecutively");
    memory::require(bytes, format_args!("training on {} columns", data.columns()), advice)?;
    let weights = data.targets().row_weights();
    let mut lottery = Lottery::new(data.rows(), weights.as_deref(), backend.threads()?, peers)?;
    if lottery.counted == 0 {
        return Err(Error::Data(match data.rows() {
            0 => "there are no rows to train on".into(),
            _ => "all weights are zero; at least one must be positive".into(),
        }));
    }
    let zeros = weights.as_deref().filter(|_| lottery.counted_here < data.rows());
    let survey = Survey::of(data, zeros, backend)?;
    let tallies = merge_tallies(&survey.tallies, peers)?;
    check_codes(data, &tallies)?;
    let category_bins = |(at, names)| Ok((at, codes::category_bins(data.schema(), at, names, &tallies[at])?));
    let category_bins = data.schema().categories().map(category_bins).collect::<Result<BTreeMap<_, _>>>()?;

    // Only numeric columns that have values get a sketch. Sparse rows may leave millions empty.
    let is_sketched = |at: &usize| tallies[*at].counted > 0 && !category_bins.contains_key(at);
    let sketched: Vec<usize> = (0..data.columns()).filter(is_sketched).collect();
    let (mut bars, wanted) = (vec![0; data.columns()], LEAST_SAMPLE.max(SAMPLE_PER_BIN * max_bin));
    sketched.iter().for_each(|&at| bars[at] = bar_for(tallies[at].counted, wanted));
    let mean_weight = lottery.mean_weight;
    let rules = |column: usize| Rules { max_bin, mean_weight, bar: bars[column], tally: &tallies[column] };
    let blank = || sketched.iter().map(|&at| Mutex::new(ColumnSketch::new(bars[at]))).collect::<Vec<_>>();

    let mut sketches = blank();
    let whole = peers.count() == 1 && data.matrix().is_some();
    data.visit_batches(|first_row, matrix| {
        if matrix.rows() == 0 {
            return Ok(());
        }
        let (range, rows) =
            (first_row..first_row + matrix.rows(), RawRows { matrix, copy: survey.copy.as_ref() });
        let draw = lottery.draw(range.clone(), &bars);
        if !draw.rows.is_empty() {
            backend.sample(rows, &draw, &|part| {
                if let Ok(sketch) = sketched.binary_search(&part.column) {
                    sketches[sketch].lock().add_sample(part, whole && part.is_all, rules(part.column));
                }
            })?;
        }
        let open = sketches
            .iter_mut()
            .map(Mutex::get_mut)
            .zip(&sketched)
            .filter(|(sketch, _)| sketch.wants_distinct());
        let (open, columns): (Vec<_>, Vec<usize>) = open.unzip();
        if !open.is_empty() {
            let found = backend.distinct(rows, zeros.map(|weights| &weights[range]), &columns, max_bin)?;
            for (sketch, keys) in open.into_iter().zip(found) {
                sketch.add_distinct(keys.as_deref(), max_bin);
            }
        }
        Ok(())
    })?;
    if peers.count() > 1 {
        sketches = merge_sketches(sketches, blank(), max_bin, peers)?;
    }

    let finish =
        |(sketch, &at): (Mutex<ColumnSketch>, &usize)| (at, sketch.into_inner().into_bounds(rules(at)));
    let bounds: Vec<_> =
        backend.threads()?.install(|| sketches.into_par_iter().zip(&sketched).map(finish).collect());
    let cuts = assemble(data.schema(), &bounds, &category_bins)?;
    drop(tallies);
    Ok((cuts, survey))
}

/// Joins the least value of each numeric bin with the bins of the categorical columns. Both come with their
/// columns' positions, in order.
fn assemble(
    schema: &Schema,
    bounds: &[(usize, Vec<Key>)],
    category_bins: &BTreeMap<usize, usize>,
) -> Result<Cuts> {
    let total =
        bounds.iter().map(|(_, keys)| keys.len()).chain(category_bins.values().copied()).sum::<usize>();
    if total + schema.columns().len() > i32::MAX as usize {
        return Err(Error::Limit(format!(
            "the columns have {total} bins in all, and may have about 2 billion; lower max_bin"
        )));
    }
    let (mut offsets, mut lower_bounds) = (vec![0], Vec::with_capacity(total));
    let mut bounds = bounds.iter().peekable();
    for column in 0..schema.columns().len() {
        let keys = bounds.next_if(|(at, _)| *at == column).map_or(&[][..], |(_, keys)| keys);
        let bound = |(bin, &key)| if bin == 0 { f32::NEG_INFINITY } else { value_of(key) };
        lower_bounds.extend(keys.iter().enumerate().map(bound));
        lower_bounds.extend((0..*category_bins.get(&column).unwrap_or(&0)).map(|code| code as f32));
        offsets.push(lower_bounds.len() as u32);
    }
    Ok(Cuts::new(offsets, lower_bounds, schema.categorical()))
}
