//! Finding cuts that depend on the rows alone.
//!
//! The first pass takes each column's [`Tally`]. The second takes a sample of its present values, chosen
//! by a [`Draw`], and, unless the sample rules it out, its distinct values in all rows. A column with at
//! most `max_bin` of those gets a bin for each; any other gets the weighted quantiles of its sample. All
//! three merge exactly across batches and processes, and none grows with the number of rows.

use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Cuts, Dataset, Key, MAX_BINS, value_of};
use crate::backend::{Backend, RawCopy, RawRows};
use crate::train::Peers;
use crate::{Error, Result};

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
        let mut survey = Self { tallies: vec![Tally::EMPTY; data.columns()], copy: None };
        data.visit_batches(|first_row, matrix| {
            if matrix.rows() > 0 {
                let weights = weights.map(|weights| &weights[first_row..][..matrix.rows()]);
                let (tallies, copy) = backend.tally(matrix, weights, &categorical)?;
                Tally::merge_columns(&mut survey.tallies, &tallies);
                survey.copy = copy.filter(|_| data.matrix().is_some());
            }
            Ok(())
        })?;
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
    let category_bins = (0..data.columns()).map(|at| codes::category_bins(data.schema(), at, &tallies[at]));
    let category_bins = category_bins.collect::<Result<Vec<_>>>()?;

    let wanted = LEAST_SAMPLE.max(SAMPLE_PER_BIN * max_bin);
    let bar = |(tally, categories): (&Tally, &Option<usize>)| match categories {
        None if tally.counted > 0 => bar_for(tally.counted, wanted),
        _ => 0,
    };
    let bars: Vec<_> = tallies.iter().zip(&category_bins).map(bar).collect();
    let mean_weight = lottery.mean_weight;
    let rules = |column: usize| Rules { max_bin, mean_weight, bar: bars[column], tally: &tallies[column] };

    let blank = || bars.iter().map(|&bar| Mutex::new(ColumnSketch::new(bar))).collect::<Vec<_>>();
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
                sketches[part.column].lock().add_sample(part, whole && part.is_all, rules(part.column));
            })?;
        }
        let open: Vec<_> = (0..bars.len()).filter(|&at| sketches[at].get_mut().wants_distinct()).collect();
        if !open.is_empty() {
            let found = backend.distinct(rows, zeros.map(|weights| &weights[range]), &open, max_bin)?;
            for (&column, keys) in open.iter().zip(found) {
                sketches[column].get_mut().add_distinct(keys.as_deref(), max_bin);
            }
        }
        Ok(())
    })?;
    if peers.count() > 1 {
        sketches = merge_sketches(sketches, blank(), max_bin, peers)?;
    }

    let finish = |(at, sketch): (usize, Mutex<ColumnSketch>)| sketch.into_inner().into_bounds(rules(at));
    let bounds = backend.threads()?.install(|| sketches.into_par_iter().enumerate().map(finish).collect());
    Ok((assemble(bounds, &category_bins)?, survey))
}

/// Joins the least value of each numeric bin with the bins of the categorical columns.
fn assemble(bounds: Vec<Vec<Key>>, category_bins: &[Option<usize>]) -> Result<Cuts> {
    let bins = bounds.iter().zip(category_bins).map(|(keys, categories)| categories.unwrap_or(keys.len()));
    let offsets = super::offsets_of(bins);
    let total = offsets[bounds.len()];
    if total + bounds.len() > i32::MAX as usize {
        return Err(Error::Limit(format!(
            "the columns have {total} bins in all, and may have about 2 billion; lower max_bin"
        )));
    }
    let mut lower_bounds = Vec::with_capacity(total);
    for (keys, categories) in bounds.iter().zip(category_bins) {
        let bound = |(bin, &key)| if bin == 0 { f32::NEG_INFINITY } else { value_of(key) };
        lower_bounds.extend(keys.iter().enumerate().map(bound));
        lower_bounds.extend((0..categories.unwrap_or(0)).map(|code| code as f32));
    }
    let offsets = offsets.into_iter().map(|offset| offset as u32).collect();
    Ok(Cuts::new(offsets, lower_bounds, category_bins.iter().map(Option::is_some).collect()))
}
