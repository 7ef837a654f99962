//! Tree growth.
//!
//! A step is four launches: partition, histogram, split search, and the choice among features. On a small page
//! one launch does the first two. The host either describes each step, or leaves a whole tree or a few steps to
//! the device, where each step describes the next.

use std::any::Any;
use std::sync::Arc;

use clboost_core::backend::{Backend, Bins, Room, Scores, Shard, Training};
use clboost_core::data::Page;
use clboost_core::{Error, Result};

use self::rows::Rows;
use self::shard::DeviceShard;
use crate::OpenCl;
use crate::binning::DevicePage;

mod board;
mod histogram;
mod hold;
mod levels;
mod partition;
mod rows;
mod scatter;
mod shape;
mod shard;
mod split;
mod sprint;
mod strips;
mod workshop;

/// A larger pool would only spare deep trees on wide data a few histograms.
const MOST_POOL_BYTES: u64 = 8 << 30;

impl Training for OpenCl {
    fn shard(&self, bins: Arc<dyn Bins>, scores: Box<dyn Scores>) -> Result<Box<dyn Shard>> {
        let (bins, scores): (Arc<dyn Any + Send + Sync>, Box<dyn Any>) = (bins, scores);
        let (Ok(page), Ok(scores)) = (bins.downcast(), scores.downcast()) else {
            return Err(Error::device(self.id(), "train", "the rows belong to another backend"));
        };
        Ok(Box::new(DeviceShard::new(Rows::new(page, scores)?)))
    }

    fn import(&self, page: Arc<Page>) -> Result<Arc<dyn Bins>> {
        let queue = self.queue()?;
        let bins = DevicePage::upload(&page, &queue)?;
        queue.finish()?;
        Ok(Arc::new(bins))
    }

    fn room(&self) -> Room {
        let largest = self.capabilities().max_allocation;
        let histograms = (largest as u64).min(MOST_POOL_BYTES) as usize;
        Room {
            available: self.available_memory(),
            largest,
            histograms,
            copies: [1, 1],
            search: split::BYTES_PER_FEATURE,
        }
    }

    fn within(&self, bytes: usize) -> Option<Arc<dyn Backend>> {
        Some(Arc::new(self.with_budget(bytes)))
    }
}
