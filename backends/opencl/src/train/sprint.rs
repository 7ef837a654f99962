//! Going on from a step for several more, with one write before and one read after.

use std::ops::Range;

use clboost_core::Result;
use clboost_core::train::grow::{Found, NONE, Sprint, Step, Sums, Task};

use super::board::{Draft, Map, unpack, words_in};
use super::partition::Batch;
use super::rows::Rows;
use super::shape::Shape;
use super::split::Next;
use super::workshop::{BUILT_SHARE, Workshop};
use crate::runtime::Buffer;

/// The places of a sprint on the board.
pub struct Course {
    /// Of the host's step, and then of each that the device may add.
    maps: Vec<Map>,
    /// What holds for all steps.
    next: Next,
    /// The nodes that the device may split.
    nodes: Range<u32>,
    /// All that is read back: the tallies, and each step's tasks and reports.
    results: Range<usize>,
}

impl Course {
    /// Adds to the draft of `step`, and completes its `map`.
    pub fn lay_out(draft: &mut Draft, map: &mut Map, step: &Step, sprint: &Sprint) -> Self {
        let mut next = Next {
            least_gains: draft.put(&sprint.least_gains),
            first_node: step.tasks.iter().map(|task| task.node.left).min().unwrap_or(0),
            slots: draft.put(&sprint.slots),
            slot_count: sprint.slots.len() as u32,
            first_child: sprint.first_node,
            tallies: draft.zeros::<[u32; 2]>(sprint.steps + 1),
            ..Next::none()
        };
        map.reports = draft.room::<u32>(map.reports_of(step.tasks.len()));
        let mut maps = vec![*map];
        for index in 1..=sprint.steps {
            let most = 2 * maps[index - 1].task_count as usize;
            let capacity = most.min(sprint.slots.len()).min(Shape::PARTITION_TASKS);
            maps.push(Map {
                tasks: draft.room::<Task>(capacity),
                task_count: capacity as u32,
                counted: next.tallies + 2 * index as u32,
                reports: draft.room::<u32>(map.reports_of(capacity)),
                bounds: NONE,
                categories: 0,
                ..*map
            });
        }
        let results = next.tallies as usize..draft.end();
        for map in &mut maps[1..] {
            map.totals = draft.room::<Sums>(2 * (map.task_count * map.planes) as usize);
        }
        let nodes = next.first_node..sprint.first_node + 2 * next.slot_count;
        next.task_of = draft.room::<u32>(nodes.len());
        Self { maps, next, nodes, results }
    }

    /// As [`clboost_core::backend::Runner::sprint`], once `step` is built.
    pub fn run(
        self,
        rows: &Rows,
        shop: &mut Workshop,
        board: &Buffer<u32>,
        step: &Step,
    ) -> Result<Vec<(Vec<Task>, Found)>> {
        for (pair, tallies) in self.maps.windows(2).zip((self.next.tallies..).step_by(2)) {
            let Map { tasks, totals, task_count: capacity, .. } = pair[1];
            shop.search(rows, board, pair[0], Next { tasks, totals, tallies, capacity, ..self.next })?;
            let (capacity, trees) = (capacity as usize, shop.grove.trees.len());
            let batch = Batch::of_sprint(capacity, trees, self.nodes.clone(), self.next.task_of);
            let plan = shop.histogram.plan(rows, &shop.grove, capacity, BUILT_SHARE);
            shop.build(rows, board, pair[1], plan, [batch])?;
        }
        shop.search(rows, board, self.maps[self.maps.len() - 1], Next::none())?;

        let mut pending = rows.queue().read_later(board, self.results.clone())?;
        let results = pending.wait()?;
        let from = |place: u32| &results[place as usize - self.results.start..];
        let outcome = |map: &Map| {
            let tasks = match map.counted {
                NONE => step.tasks.clone(),
                counted => unpack(&from(map.tasks)[..words_in::<Task>(from(counted)[0] as usize)]).collect(),
            };
            let reports = from(map.reports)[..map.reports_of(tasks.len())].chunks(map.report_words as usize);
            (tasks, map.found(reports, &rows.page.cuts))
        };
        Ok(self.maps.iter().map(outcome).collect())
    }
}
