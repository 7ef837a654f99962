//! The sweep that [`Step`] describes, with one row in each SIMD lane.

use clboost_core::explain::{Move, POINTS, Rule, Step, Task};
use clboost_core::forest::flat::{FlatForest, FlatNode};
use multiversion::multiversion;

use super::{LANES, Sums};
use crate::predict::keys::{Key, Keys};

/// A number for each row.
type Lanes = [f32; LANES];

/// A number for each point and row.
type Grid = [Lanes; POINTS];

/// A reach this small adds nothing, and keeping it here avoids slow subnormal numbers.
const LEAST_REACH: f32 = 1e-25;

/// What is kept of a split while the sweep is below it.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Frame {
    reach: Grid,
    first_value: Grid,
    /// The slope over the chance, toward the side that the sweep is on. Only for pairs.
    pull: Grid,
    ways: [u32; LANES],
    feature: usize,
}

/// An array with a value for each lane `l`, each point `p`, or both.
///
/// Unlike a closure, this is sure to be compiled for its caller's instructions. The points are written out
/// because a loop over them would be the one that gets vectorised, with gathers.
macro_rules! each {
    (lane $l:ident => $value:expr) => {{
        let mut all = [Default::default(); LANES];
        for $l in 0..LANES {
            all[$l] = $value;
        }
        all
    }};
    (point $p:ident => $value:expr) => {
        each!(@ $p [0 1 2 3] $value)
    };
    (@ $p:ident [$($point:literal)*] $value:expr) => {
        [$({
            let $p: usize = $point;
            $value
        }),*]
    };
    ($p:ident, $l:ident => $value:expr) => {
        each!(point $p => each!(lane $l => $value))
    };
}

pub(super) fn add<K: Key>(task: &Task<'_>, keys: &Keys<'_, K>, sums: &mut Sums) {
    if task.has_pairs() { sweep::<K, true>(task, keys, sums) } else { sweep::<K, false>(task, keys, sums) }
}

#[multiversion(targets = "simd")]
#[allow(clippy::needless_range_loop, reason = "lanes and points index several arrays at once")]
fn sweep<K: Key, const PAIRS: bool>(task: &Task<'_>, keys: &Keys<'_, K>, sums: &mut Sums) {
    let (plan, cells) = (task.plan, task.cells());
    let mut frames = vec![Frame::default(); plan.depth];
    for job in &plan.jobs {
        let (rule, first_cell) = (&plan.rules[job.rule as usize], job.output as usize * cells);
        // The reach of the node that the sweep has just entered, or the value of the one it has just left.
        let mut carried: Grid = [[1.0; LANES]; POINTS];
        for step in &plan.steps[job.first as usize..job.end as usize] {
            let level = step.level as usize;
            if matches!(step.action, Move::Down | Move::Twig) {
                frames[level].ways = ways(&plan.forest, step, keys, &frames);
                frames[level].feature = plan.feature_of(step.node);
            }
            let (above, frame) = frames.split_at_mut(level);
            let frame = &mut frame[0];
            let split = Split::new(step, rule, &frame.ways);
            let leaf = |side: usize| [[step.leaves[side]; LANES]; POINTS];
            let terms;
            match step.action {
                Move::Down => {
                    frame.reach = carried;
                    carried = split.enter::<PAIRS>(frame, step.share, 1.0);
                    continue;
                }
                Move::Across => {
                    frame.first_value = carried;
                    carried = split.enter::<PAIRS>(frame, 1.0 - step.share, -1.0);
                    continue;
                }
                Move::Up => (carried, terms) = split.leave(&frame.reach, &frame.first_value, &carried),
                Move::UpBesideLeaf => (carried, terms) = split.leave(&frame.reach, &carried, &leaf(1)),
                Move::Twig => (carried, terms) = split.leave(&carried, &leaf(0), &leaf(1)),
            }
            sums.add(first_cell + frame.feature, &total(&terms));
            if PAIRS {
                for upper in &*above {
                    if upper.feature != frame.feature {
                        let pulled = each!(p, l => terms[p][l] * upper.pull[p][l]);
                        sums.add(first_cell + task.pair(upper.feature, frame.feature), &total(&pulled));
                    }
                }
            }
        }
        sums.add(first_cell + task.bias(), &total(&each!(p, l => carried[p][l] * rule.bias[p])));
    }
}

#[inline(always)]
fn total([a, b, c, d]: &Grid) -> Lanes {
    each!(lane l => (a[l] + b[l]) + (c[l] + d[l]))
}

/// The way of each row at a split.
#[inline(always)]
fn ways<K: Key>(forest: &FlatForest, step: &Step, keys: &Keys<'_, K>, frames: &[Frame]) -> [u32; LANES] {
    let child = forest.nodes()[step.node as usize].child;
    let keys: &[K; LANES] = keys.of_slot(forest.slot_of(step.node));
    let next: [u32; LANES] = if child & FlatNode::SET == 0 {
        each!(lane l => forest.next::<false>(step.node, |_| keys[l].into()))
    } else {
        each!(lane l => forest.next::<true>(step.node, |_| keys[l].into()))
    };
    let first = (child & !FlatNode::SET) + u32::from(step.flip);
    // With no earlier split, the mask makes every row match.
    let (earlier, mask) = (&frames[step.previous as usize / 4].ways, if step.previous == 0 { 0 } else { 3 });
    each!(lane l => {
        let way = if next[l] == first { Step::FIRST } else { Step::SECOND };
        if earlier[l] & mask == step.previous % 4 { way } else { Step::ABSENT }
    })
}

/// The numbers from which a split's chances and slopes are made.
struct Split {
    share: f32,
    lean: Lanes,
    /// The chance that the feature is present.
    present: [f32; POINTS],
    /// The slope for a lean of 1.
    slope: [f32; POINTS],
    weights: [f32; POINTS],
}

impl Split {
    #[inline(always)]
    fn new(step: &Step, rule: &Rule, ways: &[u32; LANES]) -> Self {
        let over_held: [f32; POINTS] =
            each!(point p => 1.0 / (step.cover + (1.0 - step.cover) * rule.points[p]));
        let lean = each!(lane l => {
            let own = if ways[l] == Step::FIRST { 1.0 } else { 0.0 };
            if ways[l] == Step::ABSENT { 0.0 } else { own - step.share }
        });
        Self {
            share: step.share,
            lean,
            present: each!(point p => rule.points[p] * over_held[p]),
            slope: each!(point p => step.cover * over_held[p] * over_held[p]),
            weights: rule.weights,
        }
    }

    /// The reach of a child with this share. `sign` is 1 for the first and -1 for the second.
    #[inline(always)]
    fn enter<const PAIRS: bool>(&self, frame: &mut Frame, share: f32, sign: f32) -> Grid {
        let at_least = |least: f32, number: f32| if number > least { number } else { least };
        let lean: Lanes = each!(lane l => sign * self.lean[l]);
        let chance: Grid = each!(p, l => at_least(Step::LEAST_CHANCE, share + lean[l] * self.present[p]));
        if PAIRS {
            frame.pull = each!(p, l => lean[l] * self.slope[p] / chance[p][l]);
        }
        each!(p, l => at_least(LEAST_REACH, frame.reach[p][l] * chance[p][l]))
    }

    /// The split's value, and its terms.
    #[inline(always)]
    fn leave(&self, reach: &Grid, first: &Grid, second: &Grid) -> (Grid, Grid) {
        let gap: Grid = each!(p, l => first[p][l] - second[p][l]);
        (
            each!(p, l => second[p][l] + (self.share + self.lean[l] * self.present[p]) * gap[p][l]),
            each!(p, l => self.weights[p] * self.slope[p] * self.lean[l] * reach[p][l] * gap[p][l]),
        )
    }
}
