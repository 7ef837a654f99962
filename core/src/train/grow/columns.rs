//! Which features a node may use: column sampling and interaction constraints.

use crate::data::{Column, ColumnKind, Schema};
use crate::math::{hash, unit_interval};
use crate::train::Params;
use crate::{Error, Result};

/// The parameters that speak of features, resolved against a data set's columns.
#[derive(Clone, Debug)]
pub struct ColumnRules {
    features: usize,
    /// By tree, by level and by node.
    shares: [f32; 3],
    weights: Option<Vec<f32>>,
    interactions: Vec<Vec<u32>>,
    pub(super) directions: Vec<f32>,
}

impl ColumnRules {
    /// Resolves the constraints of `params`. `weights` are the features' chances in sampling.
    pub fn new(params: &Params, schema: &Schema, weights: Option<&[f32]>) -> Result<Self> {
        let signs = params.monotone_signs(schema)?;
        let is_unordered = |(column, &sign): (&Column, &i8)| sign != 0 && column.kind != ColumnKind::Numeric;
        if let Some(column) = schema.columns().zip(&signs).position(is_unordered) {
            let problem = format!("{} holds categories, which have no order", schema.describe(column));
            return Err(Error::parameter("monotone_constraints", problem));
        }
        let directed = if signs.iter().any(|&sign| sign != 0) { signs.as_slice() } else { &[] };
        let narrow = |set: Vec<usize>| set.into_iter().map(|feature| feature as u32).collect();
        Ok(Self {
            features: signs.len(),
            shares: [params.colsample_bytree, params.colsample_bylevel, params.colsample_bynode],
            weights: weights.map(<[f32]>::to_vec),
            interactions: params.interaction_sets(schema)?.into_iter().map(narrow).collect(),
            directions: directed.iter().copied().map(f32::from).collect(),
        })
    }

    /// Whether every node may use every feature.
    pub(super) fn allows_all(&self) -> bool {
        self.shares == [1.0; 3] && self.interactions.is_empty()
    }

    /// Whether the nodes of one level can differ in what they may use.
    pub(super) fn varies_by_node(&self) -> bool {
        self.shares[2] < 1.0 || !self.interactions.is_empty()
    }

    /// Draws a share of `from` without replacement: the first to finish a race at exponential times.
    fn draw(&self, from: &[u32], share: f32, key: u64) -> Vec<u32> {
        let count = ((share * from.len() as f32) as usize).max(1);
        if count >= from.len() {
            return from.to_vec();
        }
        let time = |feature: u32| {
            let random = hash(key, feature.into());
            self.weights.as_ref().map_or(random, |weights| {
                let rate = f64::from(weights[feature as usize]).max(1e-30);
                (-libm::log(unit_interval(random)) / rate).to_bits()
            })
        };
        let mut race: Vec<_> = from.iter().map(|&feature| (time(feature), feature)).collect();
        race.select_nth_unstable(count);
        race[..count].iter().map(|&(_, feature)| feature).collect()
    }

    fn mask(&self, features: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let mut mask = vec![0; self.features.div_ceil(32)];
        features.into_iter().for_each(|feature| mask[feature as usize / 32] |= 1 << (feature % 32));
        mask
    }
}

/// The draws of one tree.
pub(super) struct TreeColumns<'a> {
    rules: &'a ColumnRules,
    key: u64,
    of_tree: Vec<u32>,
    of_levels: Vec<Vec<u32>>,
}

impl<'a> TreeColumns<'a> {
    pub fn new(rules: &'a ColumnRules, key: u64) -> Self {
        let all: Vec<u32> =
            if rules.allows_all() { Vec::new() } else { (0..rules.features as u32).collect() };
        Self { rules, key, of_tree: rules.draw(&all, rules.shares[0], hash(key, 0)), of_levels: Vec::new() }
    }

    fn of_level(&mut self, depth: usize) -> &[u32] {
        for level in self.of_levels.len()..=depth {
            let key = hash(hash(self.key, 1), level as u64);
            self.of_levels.push(self.rules.draw(&self.of_tree, self.rules.shares[1], key));
        }
        &self.of_levels[depth]
    }

    /// The set of features that the tree's levels draw from.
    pub fn tree_mask(&self) -> Vec<u32> {
        self.rules.mask(self.of_tree.iter().copied())
    }

    /// The set of features that a level's nodes draw from.
    pub fn level_mask(&mut self, depth: usize) -> Vec<u32> {
        let rules = self.rules;
        rules.mask(self.of_level(depth).iter().copied())
    }

    /// The set of features for the node that `path` leads to: the feature and the side of each turn.
    pub fn node_mask(&mut self, path: &[(u32, usize)]) -> Vec<u32> {
        let rules = self.rules;
        let key = path.iter().fold(hash(self.key, 2), |key, &(_, side)| hash(key, side as u64));
        let mut mask = rules.mask(rules.draw(self.of_level(path.len()), rules.shares[2], key));
        if !rules.interactions.is_empty() && !path.is_empty() {
            let used = || path.iter().map(|&(feature, _)| feature);
            let open = rules.interactions.iter().filter(|set| used().all(|feature| set.contains(&feature)));
            let allowed = rules.mask(used().chain(open.flatten().copied()));
            mask.iter_mut().zip(allowed).for_each(|(word, allowed)| *word &= allowed);
        }
        mask
    }
}
