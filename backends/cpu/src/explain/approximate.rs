//! Saabas's method: each split on a row's path gets the change that it makes to the mean leaf.

use clboost_core::explain::Task;

use super::{LANES, Sums};
use crate::predict::keys::{Key, Keys};

pub(super) fn add<K: Key>(task: &Task<'_>, keys: &Keys<'_, K>, sums: &mut Sums) {
    let (plan, cells) = (task.plan, task.cells());
    for job in &plan.jobs {
        let mean = |node: u32| plan.means[(job.first + (node - job.root)) as usize];
        // The rows advance together, so that one's loads do not wait for another's.
        let (mut nodes, mut moved) = ([job.root; LANES], true);
        while std::mem::take(&mut moved) {
            for (row, node) in nodes[..keys.rows()].iter_mut().enumerate() {
                let next = plan.forest.next::<true>(*node, |slot| keys.get(slot, row));
                let cell = job.output as usize * cells + plan.feature_of(*node);
                sums.add_one(cell, row, (mean(next) - mean(*node)).into());
                moved |= next != std::mem::replace(node, next);
            }
        }
    }
}
