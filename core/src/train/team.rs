//! The shards of one data set, here and on other machines, and the one way their results are combined.

use std::sync::Arc;

use crate::Result;
use crate::backend::{Scores, Shard};

/// The other processes that hold rows of the same data set. All make the same calls in the same order.
pub trait Peers: Send + Sync {
    /// The number of processes, this one included.
    fn count(&self) -> usize;

    /// This process's position among them.
    fn rank(&self) -> usize;

    /// Whose the rows to train on are, in their order. If empty, the processes' rows follow each other by rank.
    fn turns(&self) -> &[Turn] {
        &[]
    }

    /// Replaces `values` by their wrapping sum over all processes.
    fn sum(&self, values: &mut [i64]) -> Result<()>;

    /// Every process's message, by rank.
    fn gather(&self, message: Vec<u8>) -> Result<Vec<Vec<u8>>>;
}

/// Some consecutive rows of a data set, which are the next of one process's own.
#[derive(Clone, Copy, Debug)]
pub struct Turn {
    /// The process.
    pub rank: usize,
    /// How many.
    pub rows: usize,
}

/// The [`Peers`] of a process that holds all the rows.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Peers for Alone {
    fn count(&self) -> usize {
        1
    }

    fn rank(&self) -> usize {
        0
    }

    fn sum(&self, _values: &mut [i64]) -> Result<()> {
        Ok(())
    }

    fn gather(&self, message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        Ok(vec![message])
    }
}

/// A member of a [`Team`] that has margins.
pub trait HasScores: Send {
    /// Its scores.
    fn scores(&mut self) -> &mut dyn Scores;
}

impl HasScores for Box<dyn Scores> {
    fn scores(&mut self) -> &mut dyn Scores {
        self.as_mut()
    }
}

impl HasScores for Box<dyn Shard> {
    fn scores(&mut self) -> &mut dyn Scores {
        self.as_mut().scores()
    }
}

/// One member for each of this process's shards, in row order. There is at least one.
pub struct Team<M> {
    members: Vec<M>,
    peers: Arc<dyn Peers>,
}

impl<M: Send> Team<M> {
    /// A team of these members, and of those that `peers` hold.
    pub fn new(members: Vec<M>, peers: Arc<dyn Peers>) -> Self {
        Self { members, peers }
    }

    /// A team of one.
    pub fn of(member: M) -> Self {
        Self::new(vec![member], Arc::new(Alone))
    }

    /// Whether one member holds all the rows.
    pub fn is_one(&self) -> bool {
        self.members.len() == 1 && self.peers.count() == 1
    }

    /// The first member here, which does the work that needs no rows.
    pub fn lead(&mut self) -> &mut M {
        &mut self.members[0]
    }

    /// The last member here, which is in host memory if any is.
    pub fn last(&mut self) -> &mut M {
        let last = self.members.len() - 1;
        &mut self.members[last]
    }

    /// The other processes.
    pub fn peers(&self) -> &Arc<dyn Peers> {
        &self.peers
    }

    /// A team whose members are runs of this one's, of these lengths.
    pub(super) fn parties(&mut self, lengths: impl Iterator<Item = usize>) -> Team<&mut [M]> {
        let mut rest = self.members.as_mut_slice();
        Team::new(lengths.filter_map(|length| rest.split_off_mut(..length)).collect(), self.peers.clone())
    }

    /// Runs `work` on all members here at once. It is told each member's position.
    pub fn each<T: Send>(&mut self, work: impl Fn(usize, &mut M) -> Result<T> + Sync) -> Result<Vec<T>> {
        if let [only] = self.members.as_mut_slice() {
            return Ok(vec![work(0, only)?]);
        }
        // Plain threads, since a member spends its time waiting for a device or for its own pool.
        std::thread::scope(|scope| {
            let work = &work;
            let spawn = |(position, member)| scope.spawn(move || work(position, member));
            let threads: Vec<_> = self.members.iter_mut().enumerate().map(spawn).collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }

    /// The sum over all members, here and elsewhere, of what `part` returns. `T` is made of `i64`s.
    pub fn sum<T: bytemuck::Pod + Send>(
        &mut self,
        part: impl Fn(&mut M) -> Result<Vec<T>> + Sync,
    ) -> Result<Vec<T>> {
        let parts = self.each(|_, member| part(member))?;
        self.add_up(parts)
    }

    /// The sum of these parts and of the other processes'.
    pub(super) fn add_up<T: bytemuck::Pod>(&self, parts: Vec<Vec<T>>) -> Result<Vec<T>> {
        let mut total = parts.into_iter().fold(Vec::new(), added);
        self.peers.sum(bytemuck::cast_slice_mut(&mut total))?;
        Ok(total)
    }
}

/// The wrapping sum of two arrays made of `i64`s. An empty one stands for zeros.
fn added<T: bytemuck::Pod>(mut total: Vec<T>, part: Vec<T>) -> Vec<T> {
    if total.is_empty() {
        return part;
    }
    let terms: &[i64] = bytemuck::cast_slice(&part);
    for (sum, term) in bytemuck::cast_slice_mut::<_, i64>(&mut total).iter_mut().zip(terms) {
        *sum = sum.wrapping_add(*term);
    }
    total
}
