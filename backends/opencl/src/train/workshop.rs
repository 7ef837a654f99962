//! The memory and kernels that growth needs, which are kept from one grove to the next.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::train::grow::{Grove, Sums};

use super::board::Map;
use super::histogram::{Histogram, Plan};
use super::partition::{Batch, Partition, Work};
use super::rows::Rows;
use super::scatter::Scatter;
use super::split::{Next, Search};
use crate::runtime::Buffer;

/// The share of a node's rows that its smaller child has, as a rule.
pub const BUILT_SHARE: f32 = 0.4;

pub struct Workshop {
    pub grove: Arc<Grove>,
    /// The slots, which a hold borrows.
    pub pool: Arc<Buffer<Sums>>,
    pub partition: Partition,
    pub histogram: Histogram,
    /// Takes the place of both after the roots, if there are few rows.
    scatter: Option<Scatter>,
    /// Made by the first search, which most shards never run.
    search: Option<Search>,
}

impl Workshop {
    /// The workshop for a grove: the former one if that will do, and otherwise one with this many slots.
    pub fn for_grove(
        former: Option<Self>,
        rows: &mut Rows,
        grove: &Arc<Grove>,
        slots: usize,
    ) -> Result<Self> {
        if let Some(former) = former.filter(|former| former.suits(grove)) {
            return Ok(Self { grove: grove.clone(), ..former });
        }
        rows.prepare(grove.max_nodes, &grove.directions)?;
        let cells = slots * grove.planes() * rows.page.cuts.total_bins();
        let histogram = Histogram::new(rows)?;
        let shop = Self {
            grove: grove.clone(),
            pool: Arc::new(rows.queue().device().buffer(cells)?),
            partition: Partition::new(rows, grove)?,
            scatter: Scatter::new(rows, grove, histogram.fewest_bins)?,
            histogram,
            search: None,
        };
        // With other shards, the memory that seems free may be theirs.
        if grove.alone && shop.scatter.is_none() {
            rows.transpose()?;
        }
        Ok(shop)
    }

    fn suits(&self, grove: &Grove) -> bool {
        let own = &self.grove;
        let sizes = |grove: &Grove| {
            (grove.form, grove.width, grove.planes(), grove.trees.len(), grove.slots, grove.max_nodes)
        };
        sizes(own) == sizes(grove) && own.alone == grove.alone && own.directions == grove.directions
    }

    /// Puts the rows in the roots, and clears the slots of the map's tasks.
    pub fn plant(&mut self, rows: &Rows, board: &Buffer<u32>, map: Map, plan: Plan) -> Result<()> {
        let work = Work { board, map, growth: plan.growth, pool: &self.pool };
        self.partition.plant(rows, &work, self.grove.trees.len())
    }

    /// Clears the slots of a step that the host made, unless its partition will.
    pub fn clear(
        &mut self,
        rows: &Rows,
        board: &Buffer<u32>,
        map: Map,
        plan: Plan,
        are_roots: bool,
    ) -> Result<()> {
        let work = Work { board, map, growth: plan.growth, pool: &self.pool };
        if plan.growth.clears == 1 && (are_roots || self.scatter.is_some()) {
            self.partition.clear(rows, &work)
        } else {
            Ok(())
        }
    }

    /// Splits the nodes of these batches, and builds the histograms of the map's tasks.
    pub fn build(
        &mut self,
        rows: &Rows,
        board: &Buffer<u32>,
        map: Map,
        plan: Plan,
        batches: impl IntoIterator<Item = Batch>,
    ) -> Result<()> {
        let work = Work { board, map, growth: plan.growth, pool: &self.pool };
        let mut batches = batches.into_iter();
        if let Some(scatter) = &mut self.scatter
            && let Some(all) = batches.by_ref().reduce(Batch::through)
        {
            return scatter.run(rows, &self.partition, &work, all, self.grove.trees.len());
        }
        batches.try_for_each(|batch| self.partition.split(rows, &work, batch))?;
        self.histogram.build(rows, &self.partition, &work, plan)
    }

    /// Writes the reports of the map's tasks.
    pub fn search(&mut self, rows: &Rows, board: &Buffer<u32>, map: Map, next: Next) -> Result<()> {
        let clears = self.scatter.is_some() && map.keep == 1;
        let next = Next { cleared_cells: if clears { map.planes * map.total_bins } else { 0 }, ..next };
        let search = self.search.take().map_or_else(|| Search::new(rows, &self.grove), Ok)?;
        self.search.insert(search).run(rows, &self.grove, (board, map, self.pool.as_ref()), next)
    }
}
