//! Steps that a device takes by itself, in growth that has no fixed levels.

use super::{NodeId, Slot};
use crate::train::{GrowPolicy, Params};

/// The most steps in a sprint. On an H100, a tree of 255 leaves then takes about four exchanges and 27 steps, and
/// without sprints 22 of each.
const MOST_STEPS: usize = 7;

/// Beside a step of more tasks than this, an exchange with the host costs little.
pub(super) const MOST_TASKS: usize = 192;

/// Steps that follow one with no word from the host. Each splits those children of the step before that gain
/// enough, or some of them, in any order. Children may use the features that their parent could.
#[derive(Clone, Debug)]
pub struct Sprint {
    /// How many there are.
    pub steps: usize,
    /// For each tree, the least gain of a split. It is no less than the tree's rules say.
    pub least_gains: Vec<f32>,
    /// The id of the first task's left child. The children of later tasks follow, step after step.
    pub first_node: NodeId,
    /// The slots of the built children, in the same order. There are no more tasks than these.
    pub slots: Vec<Slot>,
}

impl Sprint {
    /// The steps that are worth adding to one of `tasks` tasks, whose deepest child is at `depth`.
    pub(super) fn length(params: &Params, tasks: usize, depth: u32) -> usize {
        let goes_by_gain = params.max_leaves == 0 || params.grow_policy == GrowPolicy::LossGuide;
        if !goes_by_gain || params.colsample_bylevel < 1.0 || tasks > MOST_TASKS {
            return 0;
        }
        let wanted = match (depth, params.max_leaves) {
            (0, 0) => MOST_STEPS,
            // No gain is known yet, so every node is split, up to an eighth of the leaves.
            (0, leaves) => (leaves / 8 + 1).ilog2() as usize,
            // Few tasks have few descendants.
            _ => tasks,
        };
        let allowed = params.max_depth.checked_sub(depth + 1).map_or(usize::MAX, |levels| levels as usize);
        wanted.min(allowed).min(MOST_STEPS)
    }
}
