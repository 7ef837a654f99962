//! Building a step's histograms over all shards.

use super::Step;
use crate::Result;
use crate::backend::{Hold, Shard};
use crate::train::Team;

/// A shard that builds histograms, and the shards after it that hand their rows over to it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Convoy {
    /// How many shards hand over.
    pub guests: usize,
    /// How many of their rows are taken at once.
    pub hold: Hold,
}

/// Builds the last of `steps`, and leaves the sum over all shards with the first. Only a convoy with guests
/// needs the earlier steps.
pub(super) fn build(team: &mut Team<Box<dyn Shard>>, convoys: &[Convoy], steps: &[Step]) -> Result<()> {
    let Some(step) = steps.last() else { return Ok(()) };
    let mut parties = team.parties(convoys.iter().map(|convoy| 1 + convoy.guests));
    let is_alone = parties.is_one();
    let parts = parties.each(|position, party| {
        let Some((carrier, guests)) = party.split_first_mut() else { return Ok(Vec::new()) };
        carrier.build(step)?;
        for guest in guests {
            guest.hand_over(step, &mut |cargo| carrier.carry(steps, cargo, convoys[position].hold))?;
        }
        if is_alone { Ok(Vec::new()) } else { carrier.read_built(step) }
    })?;
    if is_alone {
        return Ok(());
    }
    let sum = team.add_up(parts)?;
    team.lead().write_built(step, &sum)
}
