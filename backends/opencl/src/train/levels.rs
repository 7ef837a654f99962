//! Growing whole trees with one write before and one read after.

use clboost_core::Result;
use clboost_core::train::grow::{BinNode, BinTree, Child, Found, Levels, NONE, Origin, Sums, Task};

use super::board::{Draft, Map, words_in};
use super::partition::Batch;
use super::rows::{Forest, Rows};
use super::split::Next;
use super::workshop::{BUILT_SHARE, Workshop};
use crate::runtime::Buffer;

/// As [`clboost_core::backend::Runner::grow_levels`].
pub fn grow(
    rows: &Rows,
    shop: &mut Workshop,
    board: &mut Buffer<u32>,
    levels: &Levels,
) -> Result<(Vec<Sums>, Found)> {
    let (grove, cuts) = (shop.grove.clone(), rows.page.cuts.clone());
    let (trees, planes) = (grove.trees.len(), grove.planes());
    let mask_words = cuts.features().div_ceil(32);
    let first_mask =
        |depth: usize| if levels.masks.is_empty() { NONE } else { (depth * trees * mask_words) as u32 };
    let root_task = |tree: u32| {
        let root = Child {
            origin: Origin::BUILT,
            slot: tree,
            mask: first_mask(0).saturating_add(tree * mask_words as u32),
        };
        Task {
            tree,
            parent: NONE,
            node: BinNode::leaf(tree),
            children: [root, Child { origin: Origin::ABSENT, ..root }],
        }
    };
    let root = |tree: u32| BinTree { root: tree, output: grove.first_output as u32 + tree };

    let mut draft = Draft::default();
    let mut map = Map::of_grove(&mut draft, &grove, &cuts);
    let roots = draft.put(&(0..trees as u32).map(root).collect::<Vec<_>>());
    let least_gains = draft.put(&grove.trees.iter().map(|tree| tree.min_gain).collect::<Vec<_>>());
    map.masks = draft.put(&levels.masks);
    map.tasks = draft.put(&(0..trees as u32).map(root_task).collect::<Vec<_>>());
    map.task_count = trees as u32;
    // The roots' totals and all reports lie together, to be read at once.
    map.totals = draft.zeros::<Sums>(2 * trees * planes);
    let widest = trees << (levels.depth - 1);
    map.reports = draft.room::<u32>(map.reports_of(widest));
    let results = map.totals as usize..draft.end();
    let (nodes, values) = (draft.room::<BinNode>(4 * widest), draft.room::<f32>(4 * widest));
    // Levels take turns at two places for their tasks and totals.
    let places = [(); 2].map(|()| (draft.room::<Task>(widest), draft.room::<Sums>(2 * widest * planes)));
    draft.post(rows.queue(), board)?;

    for depth in 0..levels.depth {
        let plan = shop.histogram.plan(
            rows,
            &grove,
            map.task_count as usize,
            if depth == 0 { 1.0 } else { BUILT_SHARE },
        );
        if depth == 0 {
            shop.plant(rows, board, map, plan)?;
        }
        let batches = depth.checked_sub(1).into_iter().flat_map(|above| Batch::of_level(trees as u32, above));
        shop.build(rows, board, map, plan, batches)?;

        let ((tasks, totals), width) = (places[depth as usize % 2], (trees as u32) << depth);
        let next = Next {
            tasks,
            least_gains,
            totals,
            nodes,
            values,
            trees: trees as u32,
            first_node: width - trees as u32,
            masks: first_mask(depth as usize + 1),
            mask_words: mask_words as u32,
            ..Next::none()
        };
        map.keep = (depth + 1 < levels.depth).into();
        shop.search(rows, board, map, next)?;
        let reports = map.reports + map.reports_of(map.task_count as usize) as u32;
        map = Map { tasks, task_count: width, totals, reports, ..map };
    }

    // The host makes its trees while the device adds their leaves.
    let mut pending = rows.queue().read_later(board, results)?;
    if levels.update_margins {
        let forest =
            Forest { trees: roots, tree_count: trees as u32, nodes, categories: 0, values, width: 1 };
        rows.score(board, forest, Some(&shop.partition.positions))?;
        rows.queue().flush()?;
    }
    let (totals, reports) = pending.wait()?.split_at(words_in::<Sums>(2 * trees * planes));
    let reports = reports.chunks(map.report_words as usize).enumerate();
    let of_nodes =
        reports.filter(|(entry, _)| entry % 2 == 0 || *entry >= 2 * trees).map(|(_, report)| report);
    Ok((map.root_sums(totals), map.found(of_nodes, &cuts)))
}
