//! Growing trees over the rows that one backend holds.

use std::sync::Arc;

use super::{Backend, Bins, Scores};
use crate::Result;
use crate::data::Page;
use crate::train::grow::{BinForest, Found, Grove, Levels, Step, Sums};

/// Makes [`Shard`]s.
pub trait Training {
    /// Joins binned rows and their scores, both made by this backend.
    fn shard(&self, bins: Arc<dyn Bins>, scores: Box<dyn Scores>) -> Result<Box<dyn Shard>>;

    /// A page of host memory as this backend's own.
    fn import(&self, page: Arc<Page>) -> Result<Arc<dyn Bins>>;

    /// The memory that shards may take now.
    fn room(&self) -> Room;

    /// The same device, refusing to hold more than `bytes`, if it counts what it allocates.
    fn within(&self, _bytes: usize) -> Option<Arc<dyn Backend>> {
        None
    }
}

/// The memory of a backend, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// What is free.
    pub available: usize,
    /// The largest array.
    pub largest: usize,
    /// The most that is worth spending on one shard's histograms.
    pub histograms: usize,
    /// How many times over a shard holds dense bins, and sparse ones.
    pub copies: [usize; 2],
}

/// A shard's histograms, on their way to another.
pub type Slots = Box<dyn std::any::Any + Send>;

/// Where [`Shard::add_trees`] starts each row's walk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// At the roots.
    Roots,
    /// The forest is the grove just grown, under the same node ids, so a row may go on from the node that
    /// it has reached. Below a leaf, every node that was grown is a leaf with the same value.
    Reached,
}

/// Some consecutive rows, binned, with their scores and the state of the trees being grown on them.
///
/// Growth is [`plant`](Self::plant), then [`build`](Self::build) and [`search`](Self::search) for each
/// step, then [`add_trees`](Self::add_trees). With several shards, all of them build, the histograms are
/// added up, and the first searches. A shard that is only evaluated allocates nothing for growth.
pub trait Shard: Send {
    /// The rows' margins and gradients.
    fn scores(&mut self) -> &mut dyn Scores;

    /// Adds each tree's leaves to the margins, in tree order.
    fn add_trees(&mut self, forest: &BinForest, start: Start) -> Result<()>;

    /// Puts the rows in the root of each tree, and returns the roots' sums by tree and then plane.
    fn plant(&mut self, grove: &Arc<Grove>) -> Result<Vec<Sums>>;

    /// Moves the rows of each task's parent to its children, and fills the slots of the built children.
    fn build(&mut self, step: &Step) -> Result<()>;

    /// Moves the rows as [`build`](Self::build) does, but need not touch any slot.
    fn route(&mut self, step: &Step) -> Result<()>;

    /// The histograms of the built children: by task, side, plane and bin.
    fn read_built(&mut self, step: &Step) -> Result<Vec<Sums>>;

    /// Replaces what [`read_built`](Self::read_built) returns.
    fn write_built(&mut self, step: &Step, histograms: &[Sums]) -> Result<()>;

    /// Gives up the slots, if reading them would be slow, for another shard of the backend to take over.
    fn hand_over(&mut self) -> Result<Option<Slots>> {
        Ok(None)
    }

    /// Takes over slots before planting. The next [`build`](Self::build) adds to what they hold.
    fn take_over(&mut self, _slots: Slots) {}

    /// Completes the derived children's histograms, and finds each wanted child's best split.
    fn search(&mut self, step: &Step) -> Result<Found>;

    /// Does all of growth at once, leaves included, for a backend that pays for each exchange with the
    /// host. `None` means that the caller should go step by step.
    ///
    /// The result has the roots' sums, and an entry for each node above the last level, as [`Levels`] numbers them.
    fn grow_levels(&mut self, _grove: &Arc<Grove>, _levels: &Levels) -> Result<Option<(Vec<Sums>, Found)>> {
        Ok(None)
    }
}
