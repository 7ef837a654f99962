//! Growing trees over the rows that one backend holds.

use std::sync::Arc;

use super::{Backend, Bins, Scores};
use crate::Result;
use crate::data::Page;
use crate::train::grow::{BinForest, Found, Grove, Levels, Sprint, Step, Sums, Task};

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
    /// What the search of one slot takes for each feature.
    pub search: usize,
}

/// Rows in host memory whose histograms another shard builds.
#[derive(Clone, Copy)]
pub struct Cargo<'a> {
    /// Where their bins are.
    pub page: &'a Arc<Page>,
    /// Of all the page's rows, by output and then row.
    pub gradients: &'a [[f32; 2]],
    /// The rows that matter, rising. The others are in no built child.
    pub rows: &'a [u32],
}

/// How much of a [`Cargo`] a device takes at once. Any one row fits.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hold {
    /// The rows.
    pub rows: usize,
    /// The 32-bit words of their bins.
    pub words: usize,
}

impl Hold {
    /// The holds that a device has, so that one is filled while another is worked on.
    pub const COUNT: usize = 2;
}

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
/// step, then [`add_trees`](Self::add_trees). With several shards, all of them build or hand over, the
/// histograms are added up, and the first searches. A shard that is only evaluated allocates nothing for growth.
pub trait Shard: Send {
    /// The rows' margins and gradients.
    fn scores(&mut self) -> &mut dyn Scores;

    /// Adds each tree's leaves to the margins, in tree order.
    fn add_trees(&mut self, forest: &BinForest, start: Start) -> Result<()>;

    /// Puts the rows in the root of each tree, and returns the roots' sums by tree and then plane.
    fn plant(&mut self, grove: &Arc<Grove>) -> Result<Vec<Sums>>;

    /// Moves the rows of each task's parent to its children, and fills the slots of the built children.
    fn build(&mut self, step: &Step) -> Result<()>;

    /// In place of [`build`](Self::build), for a shard in host memory: moves the rows, and shows `take` those
    /// of the built children, in any number of parts.
    fn hand_over(&mut self, step: &Step, take: &mut dyn FnMut(Cargo<'_>) -> Result<()>) -> Result<()>;

    /// Adds another shard's rows to the slots just built. `steps` are all of the grove's so far.
    fn carry(&mut self, steps: &[Step], cargo: Cargo<'_>, hold: Hold) -> Result<()>;

    /// The histograms of the built children: by task, side, plane and bin.
    fn read_built(&mut self, step: &Step) -> Result<Vec<Sums>>;

    /// Replaces what [`read_built`](Self::read_built) returns.
    fn write_built(&mut self, step: &Step, histograms: &[Sums]) -> Result<()>;

    /// Completes the derived children's histograms, and finds each wanted child's best split.
    fn search(&mut self, step: &Step) -> Result<Found>;

    /// The shard as a [`Runner`], if each exchange with the host costs it time.
    fn runner(&mut self) -> Option<&mut dyn Runner> {
        None
    }
}

/// A shard that can take steps by itself. It holds all the rows, and the trees have one output each and no
/// monotone features. It builds the child that is smaller in the last plane, and derives the other.
pub trait Runner {
    /// Does all of growth at once, leaves included.
    ///
    /// The result has the roots' sums, and an entry for each node above the last level, as [`Levels`] numbers them.
    fn grow_levels(&mut self, grove: &Arc<Grove>, levels: &Levels) -> Result<(Vec<Sums>, Found)>;

    /// Builds and searches `step`, whose histograms are kept, and then the steps of `sprint`. Returns the tasks
    /// of each, `step` included, and what was found for them.
    fn sprint(&mut self, step: &Step, sprint: &Sprint) -> Result<Vec<(Vec<Task>, Found)>>;
}
