//! The trees that grow together, and the rules that they grow by.

use bytemuck::{Pod, Zeroable};

use super::Sums;
use super::gain::{self, Form, Penalty};

/// The rules for one output, in its fixed-point units.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PlaneRules {
    /// What turns a row's gradient and hessian into fixed point: see [`Sums::of_row`].
    pub factors: [f32; 2],
    /// The L2 penalty.
    pub lambda: f32,
    /// The L1 penalty.
    pub alpha: f32,
    /// The greatest magnitude of a weight; infinite for no limit.
    pub max_step: f32,
    /// Turns this output's gain into the tree's units. It is 1 in a tree of one output.
    pub gain_share: f32,
    /// Likewise for its hessian.
    pub hessian_share: f32,
    /// Likewise for its weight.
    pub weight_share: f32,
    /// Multiplying a weight by the first and then by the second gives the leaf's value.
    pub leaf_factors: [f32; 2],
}

impl PlaneRules {
    /// The penalties for a node with these bounds on its weight.
    #[inline(always)]
    pub fn penalty(&self, bounds: [f32; 2]) -> Penalty<f32> {
        Penalty { lambda: self.lambda, alpha: self.alpha, bounds }
    }

    /// The bounds of a root.
    #[inline(always)]
    pub fn widest_bounds(&self) -> [f32; 2] {
        [-self.max_step, self.max_step]
    }
}

/// The rules for one tree, in its units.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct TreeRules {
    /// The least hessian of a child. It is positive.
    pub min_hessian: f32,
    /// The least gain of a split. It is positive.
    pub min_gain: f32,
}

/// Trees that grow together on the same gradients: those of some consecutive outputs.
///
/// A histogram has one *plane* of [`Sums`] for each output of its tree, and then a count plane if
/// `min_rows` is above 1. A row whose fixed-point sums are zero for all outputs of a tree is *idle*
/// in that tree: it adds nothing to any plane, so a backend may leave it out of its partition.
#[derive(Clone, Debug)]
pub struct Grove {
    /// The output of the first tree's first plane. Tree `t` starts `t * width` outputs later.
    pub first_output: usize,
    /// The outputs of each tree.
    pub width: usize,
    /// One for each tree. The root of tree `t` is node `t`.
    pub trees: Vec<TreeRules>,
    /// `width` for each tree.
    pub rules: Vec<PlaneRules>,
    /// The formula for gain.
    pub form: Form,
    /// The least number of rows in a child.
    pub min_rows: u32,
    /// Each feature's monotone direction: -1, 0 or 1. Empty if all are 0.
    pub directions: Vec<f32>,
    /// For each tree, the features that any of its nodes may use, as in [`super::Step::masks`]; empty for
    /// all. The other features' bins may be left in any state.
    pub masks: Vec<u32>,
    /// A feature with fewer categories than this is split one against the rest.
    pub max_cat_to_onehot: u32,
    /// A sorted partition sets apart fewer categories than this.
    pub max_cat_threshold: u32,
    /// Slots are numbered below this.
    pub slots: usize,
    /// Node ids stay below this.
    pub max_nodes: usize,
    /// A hint: many rows are idle.
    pub sampled: bool,
    /// A hint: many rows need more than 20 bits.
    pub wide: bool,
    /// Whether one shard holds all the rows, so that nobody reads or writes its built histograms. It may
    /// then build whichever child has fewer rows, as long as each slot ends up as the step says.
    pub alone: bool,
}

impl Grove {
    /// The planes in a histogram.
    #[inline(always)]
    pub fn planes(&self) -> usize {
        self.width + usize::from(self.min_rows > 1)
    }

    /// The rules for the outputs of one tree.
    #[inline(always)]
    pub fn rules_of(&self, tree: usize) -> &[PlaneRules] {
        &self.rules[tree * self.width..][..self.width]
    }

    /// A feature's monotone direction.
    #[inline(always)]
    pub fn direction(&self, feature: usize) -> f32 {
        self.directions.get(feature).copied().unwrap_or(0.0)
    }

    /// The score of sending `left` of a node's `total` to the left: what split search maximises. It is
    /// −∞ for a split that is not allowed.
    pub fn score(
        &self,
        tree: usize,
        feature: usize,
        total: &[Sums],
        left: &[Sums],
        bounds: &[[f32; 2]],
    ) -> f32 {
        let (mut score, mut hessians) = (0.0, [0.0f32; 2]);
        for (plane, rules) in self.rules_of(tree).iter().enumerate() {
            let sides = [left[plane].to_floats(), (total[plane] - left[plane]).to_floats()];
            let gain =
                gain::children_gain(self.form, sides, rules.penalty(bounds[plane]), self.direction(feature));
            score += gain * rules.gain_share;
            hessians = [0, 1].map(|side| hessians[side] + sides[side][1] * rules.hessian_share);
        }
        let heavy = hessians.iter().all(|&hessian| hessian >= self.trees[tree].min_hessian);
        let populous = total.get(self.width).is_none_or(|all| {
            let rows = left[self.width].hessian;
            rows.min(all.hessian - rows) >= self.min_rows.into()
        });
        if heavy && populous { score } else { f32::NEG_INFINITY }
    }

    /// The number by which a category with these sums is sorted in a node with this `total`: its weight,
    /// or for vector leaves its weights projected on the node's. It is never −0.
    pub fn category_key(&self, tree: usize, total: &[Sums], category: &[Sums]) -> f32 {
        let mut key = 0.0;
        for (plane, rules) in self.rules_of(tree).iter().enumerate() {
            let weight = |sums: Sums| {
                gain::weight(sums.to_floats(), rules.penalty(rules.widest_bounds())) * rules.weight_share
            };
            key += weight(category[plane]) * if self.width == 1 { 1.0 } else { weight(total[plane]) };
        }
        key
    }
}
