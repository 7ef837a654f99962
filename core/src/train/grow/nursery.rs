//! The nodes of a grove while it grows.

use super::gain;
use super::{BinNode, Choice, Found, Grove, NONE, NodeId, Sums};
use crate::data::Cuts;

/// A node that exists, though its tree may not keep it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bud {
    pub tree: usize,
    pub depth: u32,
    pub parent: NodeId,
    /// The split that it can take, once a search has found one with enough gain.
    pub offer: Option<Offer>,
    /// Its left child, once it has taken the split.
    pub left: Option<NodeId>,
}

/// A split worth taking.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offer {
    pub choice: Choice,
    /// The loss that it saves, in the tree's units.
    pub gain: f32,
    /// Where its left sums start in [`Nursery::offered_sums`].
    sums: usize,
    /// Where its category set starts in [`Nursery::categories`].
    categories: usize,
}

/// A node's weight for one output, and the range that it had to lie in.
#[derive(Clone, Copy, Default)]
pub(super) struct Output {
    pub weight: f32,
    pub bounds: [f32; 2],
}

/// Room is made at once for this many nodes, or all that a grove can have.
const RESERVED_NODES: usize = 1 << 10;

/// All nodes of a grove, by id.
pub(super) struct Nursery<'a> {
    pub grove: &'a Grove,
    pub cuts: &'a Cuts,
    pub buds: Vec<Bud>,
    sums: Vec<Sums>,
    outputs: Vec<Output>,
    offered_sums: Vec<Sums>,
    categories: Vec<u32>,
}

impl<'a> Nursery<'a> {
    pub fn of_roots(grove: &'a Grove, cuts: &'a Cuts, sums: Vec<Sums>) -> Self {
        let root = |tree| Bud { tree, depth: 0, parent: NONE, offer: None, left: None };
        let output = |(output, rules): (usize, &super::PlaneRules)| {
            let (total, bounds) =
                (sums[output / grove.width * grove.planes() + output % grove.width], rules.widest_bounds());
            Output { weight: gain::weight(total.to_floats(), rules.penalty(bounds)), bounds }
        };
        let mut nursery = Self {
            grove,
            cuts,
            buds: (0..grove.trees.len()).map(root).collect(),
            outputs: grove.rules.iter().enumerate().map(output).collect(),
            sums,
            offered_sums: Vec::new(),
            categories: Vec::new(),
        };
        let nodes = grove.max_nodes.min(RESERVED_NODES);
        nursery.buds.reserve(nodes);
        nursery.sums.reserve(nodes);
        nursery.outputs.reserve(nodes);
        nursery.offered_sums.reserve(nodes);
        nursery
    }

    pub fn bud(&self, node: NodeId) -> &Bud {
        &self.buds[node as usize]
    }

    pub fn sums(&self, node: NodeId) -> &[Sums] {
        &self.sums[node as usize * self.grove.planes()..][..self.grove.planes()]
    }

    pub fn outputs(&self, node: NodeId) -> &[Output] {
        &self.outputs[node as usize * self.grove.width..][..self.grove.width]
    }

    /// The values that the node would have as a leaf.
    pub fn leaf_values(&self, node: NodeId) -> impl Iterator<Item = f32> {
        let rules = self.grove.rules_of(self.bud(node).tree);
        self.outputs(node)
            .iter()
            .zip(rules)
            .map(|(output, rules)| gain::leaf_value(output.weight, rules.leaf_factors))
    }

    /// The node's hessian, in its tree's units.
    pub fn hessian(&self, node: NodeId) -> f32 {
        let rules = self.grove.rules_of(self.bud(node).tree);
        self.sums(node).iter().zip(rules).map(|(sums, rules)| sums.hessian as f32 * rules.hessian_share).sum()
    }

    /// The feature and the side of each turn on the way to a node, the last turn first.
    pub fn path(&self, mut node: NodeId) -> Vec<(u32, usize)> {
        let mut turns = Vec::new();
        while let Some(Bud { offer: Some(offer), left: Some(left), .. }) =
            self.buds.get(self.bud(node).parent as usize)
        {
            turns.push((offer.choice.feature, (node - left) as usize));
            node = self.bud(node).parent;
        }
        turns
    }

    /// Takes note of what a search found for a node, if that gains enough.
    pub fn consider(&mut self, node: NodeId, found: &Found, entry: usize) {
        let (grove, choice, tree) = (self.grove, found.choices[entry], self.bud(node).tree);
        let outputs = grove.rules_of(tree).iter().zip(self.sums(node)).zip(self.outputs(node));
        let unsplit = outputs.fold(0.0, |total, ((rules, sums), output)| {
            total
                + gain::leaf_gain(grove.form, sums.to_floats(), rules.penalty(output.bounds))
                    * rules.gain_share
        });
        let gain = choice.score - unsplit;
        if choice.feature != NONE && gain >= grove.trees[tree].min_gain {
            let offer =
                Offer { choice, gain, sums: self.offered_sums.len(), categories: self.categories.len() };
            self.offered_sums.extend(&found.left[entry * grove.planes()..][..grove.planes()]);
            if let words @ 1.. = self.set_words(choice) {
                let set = entry * (found.categories.len() / found.choices.len());
                self.categories.extend(&found.categories[set..][..words]);
            }
            self.buds[node as usize].offer = Some(offer);
        }
    }

    fn set_words(&self, choice: Choice) -> usize {
        let feature = choice.feature as usize;
        if self.cuts.is_categorical(feature) { self.cuts.bins(feature).len().div_ceil(32) } else { 0 }
    }

    /// The categories that an offer sends right; empty for a numeric one.
    pub fn category_set(&self, offer: &Offer) -> &[u32] {
        &self.categories[offer.categories..][..self.set_words(offer.choice)]
    }

    /// An offer as a test whose left child is `left`. Its category set is appended to `categories`.
    pub fn test(&self, offer: &Offer, left: NodeId, categories: &mut Vec<u32>) -> BinNode {
        let Choice { feature, bin, default_left, .. } = offer.choice;
        let set = self.category_set(offer);
        let bin = if set.is_empty() { bin } else { categories.len() as u32 };
        categories.extend(set);
        BinNode { feature, bin, default_left, left }
    }

    /// Gives a node the children of its offer, and returns the left one.
    pub fn split(&mut self, node: NodeId, offer: &Offer) -> NodeId {
        let (grove, left) = (self.grove, self.buds.len());
        let (planes, width) = (grove.planes(), grove.width);
        let Bud { tree, depth, .. } = *self.bud(node);
        self.buds[node as usize].left = Some(left as NodeId);
        let child = Bud { tree, depth: depth + 1, parent: node, offer: None, left: None };
        self.buds.extend([child; 2]);

        let direction = grove.direction(offer.choice.feature as usize);
        self.sums.extend(std::iter::repeat_n(Sums::default(), 2 * planes));
        self.outputs.extend(std::iter::repeat_n(Output::default(), 2 * width));
        for plane in 0..planes {
            let goes_left = self.offered_sums[offer.sums + plane];
            let sums = [goes_left, self.sums(node)[plane] - goes_left];
            (self.sums[left * planes + plane], self.sums[(left + 1) * planes + plane]) = sums.into();
            let Some(rules) = grove.rules_of(tree).get(plane) else { continue };

            let [lower, upper] = self.outputs(node)[plane].bounds;
            let weights = gain::child_weights(
                grove.form,
                sums.map(Sums::to_floats),
                rules.penalty([lower, upper]),
                direction,
            );
            let middle = 0.5 * (weights[0] + weights[1]);
            let bounds = match direction {
                1.0 => [[lower, middle], [middle, upper]],
                -1.0 => [[middle, upper], [lower, middle]],
                _ => [[lower, upper]; 2],
            };
            for side in 0..2 {
                self.outputs[(left + side) * width + plane] =
                    Output { weight: weights[side], bounds: bounds[side] };
            }
        }
        left as NodeId
    }
}
