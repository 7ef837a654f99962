//! Exact Shapley values as one sweep of a tree, the same for every row.
//!
//! Let each feature be present with chance `t`. A feature's Shapley value is the integral, over `t` from 0
//! to 1, of the derivative of the tree's expected value by that feature's own chance. It is a polynomial
//! in `t`, so a few points of quadrature give it exactly.
//!
//! At a split, call the children *first* and *second*. A walk that comes here takes the first with chance
//!
//! ```text
//! chance = share + lean * t / held        held = cover + (1 - cover) * t
//! ```
//!
//! `lean` is `1 - share` if the row itself goes first, and `-share` if it goes second. It is 0 if the walk
//! has left the row's way at an earlier split on the same feature, which is then known to be absent.
//! `t / held` is the chance that the feature is present, given that the walk has kept to the row's way.
//!
//! Going down, a node's `reach` is the product of the chances above it. Going up, its `value` is its
//! children's, weighted by their chances. The split adds to its feature, for each point,
//!
//! ```text
//! term = weight * reach * slope * (first value - second value)        slope = lean * cover / held²
//! ```
//!
//! To the pair of its feature and that of a split above, it adds `term` times the upper split's slope
//! over its chance, both toward this side. Every factor is bounded, so depth costs no precision.

use bytemuck::{NoUninit, Zeroable};

use super::Conditioning;
use super::view::TreeView;

/// What a step does at its split. The first child is a leaf only if both are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, NoUninit, Zeroable)]
#[repr(u16)]
pub enum Move {
    /// Decides the rows' way, and goes into the first child.
    Down = 0,
    /// Puts the first child's value aside, and goes into the second.
    Across = 1,
    /// Comes back from the second child.
    Up = 2,
    /// Comes back from the first child; the second is a leaf.
    UpBesideLeaf = 3,
    /// Decides the rows' way between two leaves, and comes back.
    Twig = 4,
}

/// One visit to a split.
#[derive(Clone, Copy, Debug, NoUninit, Zeroable)]
#[repr(C)]
pub struct Step {
    /// The split's index among the flat nodes.
    pub node: u32,
    /// The number of splits above it.
    pub level: u32,
    /// 0 if none of those tests the same feature. Otherwise the level of the nearest times 4, plus the way
    /// that a row must have taken there.
    pub previous: u32,
    /// What to do.
    pub action: Move,
    /// 1 if the first child is the right one, otherwise 0.
    pub flip: u16,
    /// The first child's part of the split's cover.
    pub share: f32,
    /// The product of the shares on the way here, at splits on the same feature.
    pub cover: f32,
    /// The values of the children that are leaves.
    pub leaves: [f32; 2],
}

impl Step {
    /// The way of a row whose feature is known to be absent.
    pub const ABSENT: u32 = 0;
    /// The way of a row that goes to the first child.
    pub const FIRST: u32 = 1;
    /// The way of a row that goes to the second child.
    pub const SECOND: u32 = 2;
    /// A [`Step::previous`] that no row matches.
    const NEVER: u32 = 3;

    /// The least chance that a sweep goes down with, so that it can be divided by.
    pub const LEAST_CHANCE: f32 = 1e-9;
}

/// What the splits above say of a feature: a [`Step::previous`] and a [`Step::cover`].
type History = (u32, f32);

const UNTESTED: History = (0, 1.0);

enum Pending {
    /// A split: its index in the tree, among the flat nodes, and its level.
    Open(u32, u32, u32),
    /// A later visit to a split on this feature.
    Return(Step, usize),
}

/// Writes the sweeps of one tree after another.
pub(super) struct Sweeper {
    histories: Vec<History>,
    pending: Vec<Pending>,
}

impl Sweeper {
    /// For trees that test these columns.
    pub fn new(columns: &[u32], condition: Option<Conditioning>) -> Self {
        let start = |&column: &u32| match condition {
            // With no cover, to keep to the row's way proves the feature present.
            Some(Conditioning::Present(fixed)) if fixed == column as usize => (0, 0.0),
            Some(Conditioning::Absent(fixed)) if fixed == column as usize => (Step::NEVER, 1.0),
            _ => UNTESTED,
        };
        Self { histories: columns.iter().map(start).collect(), pending: Vec::new() }
    }

    /// Writes the steps of a tree that has a split. Returns the most features that one path tests.
    pub fn sweep(&mut self, view: &TreeView<'_>, leaf: impl Fn(u32) -> f32, steps: &mut [Step]) -> usize {
        let (mut tested, mut most) = (0, 1);
        self.pending.push(Pending::Open(0, view.root, 0));
        for place in steps {
            let Some(pending) = self.pending.pop() else { break };
            let (step, feature) = match pending {
                Pending::Open(at, node, level) => self.open(view, (at, node, level), &leaf),
                Pending::Return(step, feature) => (step, feature),
            };
            let fresh = usize::from(step.previous == 0);
            let below = |way, share: f32| match step.previous {
                Step::NEVER => (Step::NEVER, 1.0),
                _ => (4 * step.level + way, step.cover * share),
            };
            match step.action {
                Move::Down => {
                    (self.histories[feature], tested) = (below(Step::FIRST, step.share), tested + fresh)
                }
                Move::Across => self.histories[feature] = below(Step::SECOND, 1.0 - step.share),
                Move::Twig => most = most.max(tested + fresh),
                Move::Up | Move::UpBesideLeaf => {
                    (self.histories[feature], tested) = ((step.previous, step.cover), tested - fresh);
                }
            }
            *place = step;
        }
        most
    }

    /// The first step at a split, and its feature. The steps that follow from it are queued.
    fn open(
        &mut self,
        view: &TreeView<'_>,
        (at, node, level): (u32, u32, u32),
        leaf: impl Fn(u32) -> f32,
    ) -> (Step, usize) {
        let (mut children, feature) = (view.children(at, node), view.feature(node));
        let is_leaf = |(child, _): (u32, u32)| view.tree.nodes[child as usize].split.is_none();
        let flip = is_leaf(children[0]) && !is_leaf(children[1]);
        if flip {
            children.reverse();
        }
        let (previous, cover) = self.histories[feature];
        let (share, leaves) =
            (view.share(children.map(|child| child.0)) as f32, children.map(|child| leaf(child.0)));
        let step = |action| Step { node, level, previous, action, flip: flip.into(), share, cover, leaves };
        let [first, second] = children.map(|(at, node)| Pending::Open(at, node, level + 1));
        let later = |action| Pending::Return(step(action), feature);
        match children.map(is_leaf) {
            [true, _] => return (step(Move::Twig), feature),
            [false, true] => self.pending.extend([later(Move::UpBesideLeaf), first]),
            [false, false] => self.pending.extend([later(Move::Up), second, later(Move::Across), first]),
        }
        (step(Move::Down), feature)
    }
}
