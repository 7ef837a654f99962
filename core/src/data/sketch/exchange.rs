//! What the processes that share a data set tell each other, so that all find the same cuts.

use std::borrow::Cow;

use parking_lot::Mutex;

use super::column::ColumnSketch;
use super::tally::Tally;
use crate::data::Schema;
use crate::math::hash;
use crate::train::Peers;
use crate::{Error, Result};

/// Fails in every process unless all have the same columns and `max_bin`.
pub(super) fn check_agreement(schema: &Schema, max_bin: usize, peers: &dyn Peers) -> Result<()> {
    if peers.count() == 1 {
        return Ok(());
    }
    let digest = format!("{schema:?}").bytes().fold(max_bin as u64, |digest, byte| hash(digest, byte.into()));
    let digests = peers.gather(digest.to_le_bytes().into())?;
    digests.iter().position(|other| *other != digests[0]).map_or(Ok(()), |worker| {
        Err(Error::Data(format!(
            "workers 0 and {worker} differ in their columns, their lists of categories or max_bin; give \
             every worker the same"
        )))
    })
}

pub(super) fn merge_tallies<'a>(own: &'a [Tally], peers: &dyn Peers) -> Result<Cow<'a, [Tally]>> {
    if peers.count() == 1 {
        return Ok(own.into());
    }
    let mut tallies = vec![Tally::EMPTY; own.len()];
    for message in peers.gather(bytemuck::cast_slice(own).to_vec())? {
        Tally::merge_columns(&mut tallies, &bytemuck::pod_collect_to_vec(&message));
    }
    Ok(tallies.into())
}

/// Merges every process's sketches into `merged`, which are blank.
pub(super) fn merge_sketches(
    own: Vec<Mutex<ColumnSketch>>,
    mut merged: Vec<Mutex<ColumnSketch>>,
    max_bin: usize,
    peers: &dyn Peers,
) -> Result<Vec<Mutex<ColumnSketch>>> {
    let mut message = Vec::new();
    own.into_iter().for_each(|sketch| sketch.into_inner().write(&mut message));
    for message in peers.gather(bytemuck::pod_collect_to_vec(&message))? {
        let mut rest = &bytemuck::pod_collect_to_vec(&message)[..];
        let read = merged.iter_mut().try_for_each(|sketch| sketch.get_mut().read(&mut rest, max_bin));
        read.ok_or_else(|| Error::Data("a worker's sample of the columns arrived cut short".into()))?;
    }
    Ok(merged)
}
