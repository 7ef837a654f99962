//! Combining the shards of a data set.

use bytemuck::{Pod, Zeroable};

use super::{Pass, Shape, Truth, transpose};
use crate::backend::Scores;
use crate::math::ExactSum;
use crate::train::{HasScores, Numbering, Team};
use crate::{Error, Result};

/// What the rows of all shards have. Decisions rest on this, since an empty shard may know nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Census {
    pub rows: u64,
    pub outputs: usize,
    pub label_columns: usize,
    pub weighted: bool,
    pub bounded: bool,
    pub grouped: bool,
    /// The inverse of the queries' mean weight.
    pub query_norm: f32,
}

/// One shard's part of a [`Census`].
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tally {
    rows: i64,
    shards: i64,
    weighted: i64,
    queries: i64,
    query_weight: ExactSum,
    /// The label columns, and whether there are bounds and queries, each with its square.
    agreed: [[i64; 2]; 3],
}

impl Tally {
    fn of(shape: &Shape) -> Self {
        if shape.rows == 0 {
            return Self::zeroed();
        }
        let agreed = [shape.label_columns as i64, shape.bounded.into(), shape.queries.is_some().into()];
        Self {
            rows: shape.rows as i64,
            shards: 1,
            weighted: shape.weighted.into(),
            queries: shape.queries.as_ref().map_or(0, |starts| starts.len() as i64 - 1),
            query_weight: shape.query_weight.carried(),
            agreed: agreed.map(|value| [value, value * value]),
        }
    }
}

impl Census {
    pub fn of(team: &mut Team<impl HasScores>) -> Result<Self> {
        let tally = team.sum(|member| Ok(vec![Tally::of(member.scores().shape())]))?[0];
        // Numbers are all equal when their variance is zero.
        if tally.agreed.iter().any(|[sum, squares]| sum * sum != squares * tally.shards) {
            let problem = "the parts of the data differ in their label columns, bounds or queries";
            return Err(Error::Data(problem.into()));
        }
        let [label_columns, bounded, grouped] = tally.agreed.map(|[sum, _]| sum / tally.shards.max(1));
        let query_weight = tally.query_weight.value();
        Ok(Self {
            rows: tally.rows as u64,
            outputs: team.lead().scores().shape().outputs,
            label_columns: label_columns as usize,
            weighted: tally.weighted > 0,
            bounded: bounded > 0,
            grouped: grouped > 0,
            query_norm: if query_weight > 0.0 { (tally.queries as f64 / query_weight) as f32 } else { 1.0 },
        })
    }
}

/// The sums of a pass over all shards, for each column.
pub(crate) fn total(team: &mut Team<impl HasScores>, pass: &Pass) -> Result<Vec<[f64; 2]>> {
    let sums = team.sum(|member| {
        Ok(member.scores().total(pass)?.into_iter().map(|pair| pair.map(ExactSum::carried)).collect())
    })?;
    Ok(sums.into_iter().map(|pair: [ExactSum; 2]| pair.map(ExactSum::value)).collect())
}

/// Runs `work` on scores that hold the labels, weights and margins of all the rows. With several shards
/// those are a copy, with no queries, that every process makes on its last backend.
pub(crate) fn as_one<T>(
    team: &mut Team<impl HasScores>,
    census: &Census,
    work: impl FnOnce(&mut dyn Scores) -> Result<T>,
) -> Result<T> {
    if team.is_one() {
        return work(team.lead().scores());
    }
    let (rows, columns) = (census.rows as usize, census.label_columns);
    let places = team.each(|_, member| {
        let Shape { numbering, rows, .. } = member.scores().shape();
        Ok(numbering.pieces(0..*rows).map(|(piece, number)| [number, piece.len() as u64]).collect::<Vec<_>>())
    })?;
    let own = team.each(|_, member| records(member.scores()))?;
    let (places, all) = (gathered(team, &places)?, gathered(team, &own)?);

    let (mut records, mut rest, width) = (vec![0.0; all.len()], all.as_slice(), columns + 1 + census.outputs);
    for [start, len] in places.into_iter().map(|place| place.map(|rows| rows as usize * width)) {
        records[start..][..len].copy_from_slice(rest.split_off(..len).unwrap_or_default());
    }
    let fields = transpose(&records, width);
    let (labels, rest) = fields.split_at(columns * rows);
    let (weights, margins) = rest.split_at(rows);
    let shape = Shape {
        numbering: Numbering::starting_at(0),
        rows,
        outputs: census.outputs,
        label_columns: columns,
        weighted: true,
        bounded: false,
        queries: None,
        query_weight: ExactSum::ZERO,
    };
    let truth = Truth { shape, labels: labels.into(), weights: weights.into(), bounds: Default::default() };
    let mut whole = team.last().scores().backend().scores(&truth)?;
    whole.set_margins(&transpose(margins, rows))?;
    work(whole.as_mut())
}

/// The parts of all members of all processes, one after another.
fn gathered<T: Pod>(team: &Team<impl Send>, parts: &[Vec<T>]) -> Result<Vec<T>> {
    let all = team.peers().gather(bytemuck::cast_slice(&parts.concat()).to_vec())?;
    Ok(bytemuck::pod_collect_to_vec(&all.concat()))
}

/// Each row's labels, weight and margins, one row after another.
fn records(scores: &mut dyn Scores) -> Result<Vec<f32>> {
    let margins = scores.margins()?;
    let Truth { shape, labels, weights, .. } = scores.truth()?;
    let mut records = Vec::with_capacity(labels.len() + shape.rows + margins.len());
    for (row, margins) in margins.chunks(shape.outputs).enumerate() {
        records.extend(labels.iter().skip(row).step_by(shape.rows));
        records.push(weights.get(row).copied().unwrap_or(1.0));
        records.extend(margins);
    }
    Ok(records)
}
