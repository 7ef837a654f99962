//! Growth step by step, with the host choosing the nodes to split.

use super::columns::TreeColumns;
use super::convoy::{self, Convoy};
use super::nursery::{Nursery, Offer};
use super::order::{Splits, splits_in_order};
use super::pool::Pool;
use super::sprint::MOST_TASKS;
use super::{BinNode, Child, Found, NONE, NodeId, Origin, Slot, Sprint, Step, Task};
use crate::Result;
use crate::backend::Shard;
use crate::train::{Params, Team};

/// Once a tree has grown this many nodes for each leaf that it may keep, it stops guessing.
const GUESSING_NODES_PER_LEAF: usize = 8;

/// A bound on the nodes grown for each leaf kept: the guesses, one last batch of them, and the sure ones.
pub(super) const MAX_NODES_PER_LEAF: usize = GUESSING_NODES_PER_LEAF + 4;

const ABSENT: Child = Child { origin: Origin::ABSENT, slot: 0, mask: NONE };

pub(super) struct Stepper<'a, 'n> {
    params: &'a Params,
    nursery: &'a mut Nursery<'n>,
    /// Empty if every node may use every feature.
    columns: Vec<TreeColumns<'a>>,
    pool: Pool,
    /// With no limit on leaves: the nodes that have an offer and no children, newest last.
    open: Vec<NodeId>,
    nodes_grown: Vec<usize>,
    /// By tree: a guess at the gain below which no split will be kept.
    least_gains: Vec<f32>,
}

impl<'a, 'n> Stepper<'a, 'n> {
    pub fn new(params: &'a Params, nursery: &'a mut Nursery<'n>, columns: Vec<TreeColumns<'a>>) -> Self {
        let (pool, nodes_grown) = (Pool::new(nursery.grove.slots), vec![1; nursery.grove.trees.len()]);
        let least_gains = nursery.grove.trees.iter().map(|tree| tree.min_gain).collect();
        Self { params, nursery, columns, pool, open: Vec::new(), nodes_grown, least_gains }
    }

    /// Grows the roots until no tree wants another split.
    pub fn run(
        mut self,
        team: &mut Team<Box<dyn Shard>>,
        convoys: &[Convoy],
        may_sprint: bool,
    ) -> Result<()> {
        let (mut steps, has_guests) = (Vec::new(), convoys.iter().any(|convoy| convoy.guests > 0));
        let mut step = Step::default();
        for root in 0..self.nursery.buds.len() as NodeId {
            let built = Child { origin: Origin::BUILT, slot: self.pool.acquire(), mask: NONE };
            self.add_task(&mut step, NONE, BinNode::leaf(root), [built, ABSENT]);
        }
        loop {
            if may_sprint
                && let Some(runner) = team.lead().runner()
                && let Some(sprint) = self.sprint_after(&step)
            {
                self.follow(&runner.sprint(&step, &sprint)?, &sprint);
            } else if !step.tasks.is_empty() {
                if !has_guests {
                    steps.clear();
                }
                steps.push(step);
                convoy::build(team, convoys, &steps)?;
                let step = &steps[steps.len() - 1];
                let found = team.lead().search(step)?;
                self.take_note(&step.tasks, &found);
            }
            let batch = self.next_batch();
            if batch.is_empty() {
                return Ok(());
            }
            step = self.split(&batch);
        }
    }

    /// The steps that may follow `step` before the host looks again.
    fn sprint_after(&mut self, step: &Step) -> Option<Sprint> {
        let depth = step.tasks.iter().map(|task| self.nursery.bud(task.node.left).depth).max()?;
        let guesses = self.nodes_grown.iter().map(|&grown| self.guesses_left(grown)).min()?;
        let unused_ids = self.nursery.grove.max_nodes.saturating_sub(self.nursery.buds.len());
        let splits = self.pool.spare().min(guesses.min(unused_ids) / 2);
        let steps = Sprint::length(self.params, step.tasks.len(), depth).min(splits);
        (steps > 0).then(|| Sprint {
            steps,
            least_gains: self.least_gains.clone(),
            first_node: self.nursery.buds.len() as NodeId,
            slots: (0..splits.min(steps * MOST_TASKS)).map(|_| self.pool.acquire()).collect(),
        })
    }

    /// Makes the nodes that a sprint made.
    fn follow(&mut self, steps: &[(Vec<Task>, Found)], sprint: &Sprint) {
        for (index, (tasks, found)) in steps.iter().enumerate() {
            for task in tasks.iter().filter(|_| index > 0) {
                let Some(offer) = self.nursery.bud(task.parent).offer else { continue };
                self.pool.take(task.parent);
                self.take_split(task.parent, &offer);
            }
            self.take_note(tasks, found);
        }
        let used = (self.nursery.buds.len() - sprint.first_node as usize) / 2;
        sprint.slots[used..].iter().rev().for_each(|&slot| self.pool.release(slot));
        self.open.retain(|&node| self.nursery.bud(node).left.is_none());
    }

    /// Takes note of what was found for the children of some tasks.
    fn take_note(&mut self, tasks: &[Task], found: &Found) {
        for (entry, child) in tasks.iter().flat_map(|task| &task.children).enumerate() {
            if child.origin == Origin::ABSENT {
                continue;
            }
            let node = tasks[entry / 2].node.left + entry as NodeId % 2;
            self.nursery.consider(node, found, entry);
            let Some(offer) = self.nursery.bud(node).offer else {
                self.pool.release(child.slot);
                continue;
            };
            self.pool.hold(node, offer.gain, child.slot);
            if self.params.max_leaves == 0 {
                self.open.push(node);
            }
        }
    }

    /// The nodes that a tree of `grown` nodes may still add without being sure to keep them.
    fn guesses_left(&self, grown: usize) -> usize {
        match self.params.max_leaves {
            0 => usize::MAX,
            leaves => (GUESSING_NODES_PER_LEAF * leaves as usize).saturating_sub(grown),
        }
    }

    /// The nodes to split next, by tree: as many as are sure to find two slots each.
    fn next_batch(&mut self) -> Vec<NodeId> {
        let room = self.nursery.grove.slots / 2;
        // The newest first, so that a small pool is used depth-first.
        let mut batch = self.open.split_off(self.open.len().saturating_sub(room));
        if self.params.max_leaves > 0 {
            for (root, &grown) in self.nodes_grown.iter().enumerate() {
                let Splits { nodes, least_gain } = splits_in_order(self.nursery, root as NodeId, self.params);
                self.least_gains[root] = least_gain.max(self.nursery.grove.trees[root].min_gain);
                let unsplit = nodes.into_iter().filter(|&node| self.nursery.bud(node).left.is_none());
                batch.extend(unsplit.take(if self.guesses_left(grown) > 0 { usize::MAX } else { 1 }));
            }
            batch.truncate(room);
        }
        batch.sort_by_key(|&node| self.nursery.bud(node).tree);
        batch
    }

    /// Gives a node the children of its offer, and returns the left one.
    fn take_split(&mut self, node: NodeId, offer: &Offer) -> NodeId {
        self.nodes_grown[self.nursery.bud(node).tree] += 2;
        self.nursery.split(node, offer)
    }

    fn split(&mut self, batch: &[NodeId]) -> Step {
        // All of the batch's histograms leave the pool before any new slot can push one out.
        let offers = batch.iter().filter_map(|&node| Some((node, self.nursery.bud(node).offer?)));
        let taken: Vec<_> = offers.map(|(node, offer)| (node, offer, self.pool.take(node))).collect();
        let mut step = Step::default();
        for (node, offer, slot) in taken {
            let left = self.take_split(node, &offer);
            if let Some(children) = self.place_children(left, slot) {
                let test = self.nursery.test(&offer, left, &mut step.categories);
                self.add_task(&mut step, node, test, children);
            }
        }
        step
    }

    /// How two children get their histograms, given their parent's; `None` if neither needs one.
    fn place_children(&mut self, left: NodeId, parent_slot: Option<Slot>) -> Option<[Child; 2]> {
        let wanted = [left, left + 1].map(|child| self.may_split(child));
        if wanted == [false; 2] {
            parent_slot.into_iter().for_each(|slot| self.pool.release(slot));
            return None;
        }
        // Shards cannot know each other's row counts yet, so the hessian stands in for them.
        let counted = self.nursery.grove.width..self.nursery.grove.planes();
        let size = |child: NodeId| match &self.nursery.sums(child)[counted.clone()] {
            [rows] => rows.hessian as f32,
            _ => self.nursery.hessian(child),
        };
        let larger = usize::from(size(left) <= size(left + 1));
        Some([0, 1].map(|side| match parent_slot {
            Some(slot) if side == larger => Child { origin: Origin::DERIVED, slot, mask: NONE },
            None if !wanted[side] => ABSENT,
            _ => Child { origin: Origin::BUILT, slot: self.pool.acquire(), mask: NONE },
        }))
    }

    /// False for a node that is too deep, or plainly too small for two children.
    fn may_split(&self, node: NodeId) -> bool {
        let (grove, bud) = (self.nursery.grove, self.nursery.bud(node));
        let rows = self.nursery.sums(node).get(grove.width).map_or(i64::MAX, |count| count.hessian);
        bud.depth != self.params.max_depth
            && rows >= 2 * i64::from(grove.min_rows)
            && self.nursery.hessian(node) >= 1.99 * grove.trees[bud.tree].min_hessian
    }

    fn add_task(&mut self, step: &mut Step, parent: NodeId, node: BinNode, mut children: [Child; 2]) {
        let first = self.nursery.bud(node.left);
        step.keep |= first.depth + 1 != self.params.max_depth;
        for (side, child) in children.iter_mut().enumerate() {
            // A root has no sibling; its own numbers fill the place.
            let id = if parent == NONE { node.left } else { node.left + side as NodeId };
            step.totals.extend(self.nursery.sums(id));
            step.bounds.extend(self.nursery.outputs(id).iter().map(|output| output.bounds));
            if let Some(columns) = self.columns.get_mut(first.tree) {
                child.mask = step.masks.len() as u32;
                step.masks.extend(columns.node_mask(&self.nursery.path(id)));
            }
        }
        step.tasks.push(Task { tree: first.tree as u32, parent, node, children });
    }
}
