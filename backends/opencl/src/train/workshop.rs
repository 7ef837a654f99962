//! The memory and kernels that growth needs, which are kept from one grove to the next.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::train::grow::{Grove, Sums};

use super::board::Map;
use super::histogram::{Histogram, Plan};
use super::partition::{Batch, Partition, Work};
use super::rows::Rows;
use super::split::{NextLevel, Search};
use crate::runtime::Buffer;

/// The share of a node's rows that its smaller child has, as a rule.
pub const BUILT_SHARE: f32 = 0.4;

pub struct Workshop {
    pub grove: Arc<Grove>,
    pub pool: Buffer<Sums>,
    pub partition: Partition,
    pub histogram: Histogram,
    /// Made by the first search, which most shards never run.
    search: Option<Search>,
}

impl Workshop {
    /// The workshop for a grove: the former one if that will do, and otherwise with `pool` if given.
    pub fn for_grove(
        former: Option<Self>,
        pool: Option<Buffer<Sums>>,
        rows: &mut Rows,
        grove: &Arc<Grove>,
    ) -> Result<Self> {
        if let Some(former) = former.filter(|former| former.suits(grove)) {
            return Ok(Self { grove: grove.clone(), ..former });
        }
        rows.prepare(grove.max_nodes, &grove.directions)?;
        let cells = grove.slots * grove.planes() * rows.page.cuts.total_bins();
        let shop = Self {
            grove: grove.clone(),
            pool: pool.map_or_else(|| rows.queue().device().buffer(cells), Ok)?,
            partition: Partition::new(rows, grove)?,
            histogram: Histogram::new(rows)?,
            search: None,
        };
        // With other shards this may be a page that is here for one step.
        if grove.alone {
            rows.transpose()?;
        }
        Ok(shop)
    }

    fn suits(&self, grove: &Grove) -> bool {
        let own = &self.grove;
        let sizes = |grove: &Grove| {
            (grove.form, grove.width, grove.planes(), grove.trees.len(), grove.slots, grove.max_nodes)
        };
        sizes(own) == sizes(grove) && own.directions == grove.directions
    }

    /// Puts the rows in the roots, and clears the slots of the map's tasks.
    pub fn plant(&mut self, rows: &Rows, board: &Buffer<u32>, map: Map, plan: Plan) -> Result<()> {
        let work = Work { board, map, growth: plan.growth, pool: &self.pool };
        self.partition.plant(rows, &work, self.grove.trees.len())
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
        batches.into_iter().try_for_each(|batch| self.partition.split(rows, &work, batch))?;
        self.histogram.build(rows, &self.partition, &work, plan)
    }

    /// Writes the reports of the map's tasks.
    pub fn search(
        &mut self,
        rows: &Rows,
        board: &Buffer<u32>,
        map: Map,
        next: Option<NextLevel>,
    ) -> Result<()> {
        let search = self.search.take().map_or_else(|| Search::new(rows, &self.grove), Ok)?;
        self.search.insert(search).run(rows, &self.grove, (board, map, &self.pool), next)
    }
}
