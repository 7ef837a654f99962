//! What a case asks of a backend, and the rows, gradients and rules that follow from it.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Backend, Shard};
use clboost_core::train::grow::gain::Form;
use clboost_core::train::grow::{Grove, PlaneRules, TreeRules};
use clboost_core::train::scoring::Truth;
use clboost_core::train::{Alone, Team};

use super::oracle::set_of;
use super::table::{Feature, Table, categorical, numeric};
use crate::harness::{Random, size};

/// How gradients are drawn.
#[derive(Clone, Copy, PartialEq)]
pub enum Gradients {
    /// Up to this many bits in fixed point.
    Bits(i32),
    /// 20 bits, but for a few rows with 60.
    Outliers,
    /// 20 bits, with some hessians negative and some zero.
    Concave,
    /// So few distinct values that many splits tie and many sums cancel.
    Coarse,
}

/// Everything that a case can vary.
#[derive(Clone)]
pub struct Scenario {
    pub seed: u64,
    pub rows: usize,
    pub features: Vec<Feature>,
    pub long_rows: Vec<usize>,
    pub gradients: Gradients,
    /// The share of rows with no gradient in a tree.
    pub idle: f64,
    /// Whether some idle rows have categories that the cuts lack.
    pub strangers: bool,
    pub trees: usize,
    pub width: usize,
    /// The outputs before the grove's, and after it.
    pub other_outputs: usize,
    pub form: Form,
    pub min_rows: u32,
    pub max_cat_to_onehot: u32,
    pub max_cat_threshold: u32,
    pub wide: bool,
    /// Whether trees and nodes are kept from some features.
    pub masks: bool,
    /// The steps after the roots'.
    pub steps: usize,
    /// Whether every step splits all that it can, as depth-wise growth does, or nodes of any age.
    pub by_levels: bool,
    /// The shards when the grove is not alone.
    pub shards: usize,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            seed: 0,
            rows: size(3000, 150),
            features: vec![numeric(200), numeric(9).present(0.7), categorical(12).present(0.9), numeric(2)],
            long_rows: Vec::new(),
            gradients: Gradients::Bits(20),
            idle: 0.0,
            strangers: false,
            trees: 1,
            width: 1,
            other_outputs: 0,
            form: Form::Plain,
            min_rows: 0,
            max_cat_to_onehot: 4,
            max_cat_threshold: 64,
            wide: false,
            masks: false,
            steps: size(3, 2),
            by_levels: true,
            shards: 1,
        }
    }
}

impl Scenario {
    pub fn outputs(&self) -> usize {
        self.trees * self.width + 2 * self.other_outputs
    }

    /// The rows, and their gradients by row and then output.
    pub fn draw(&self, random: &mut Random) -> (Table, Vec<[f32; 2]>) {
        let mut table = Table::draw(self.rows, &self.features, &self.long_rows, random);
        let mut gradients = Vec::new();
        for row in 0..self.rows {
            let has_strangers = self.strangers && random.chance(0.05);
            if has_strangers {
                table.make_strangers(row);
            }
            let idle = random.vec(self.trees + 1, |random| has_strangers || random.chance(self.idle));
            for output in 0..self.outputs() {
                let tree = (output.wrapping_sub(self.other_outputs) / self.width).min(self.trees);
                // A row is not idle for being zero in one output of several.
                let is_zero = idle[tree] || self.width > 1 && random.chance(0.1);
                gradients.push(if is_zero { [0.0; 2] } else { self.pair(row, random) });
            }
        }
        (table, gradients)
    }

    fn pair(&self, row: usize, random: &mut Random) -> [f32; 2] {
        let [gradient, hessian] = [random.between(-1.0, 1.0), random.between(0.0, 1.0)];
        match self.gradients {
            Gradients::Outliers if [1, self.rows / 2].contains(&row) => {
                [gradient, hessian].map(|x| x * 2f32.powi(40))
            }
            Gradients::Outliers if row.is_multiple_of(97) => [gradient * 2f32.powi(13), hessian],
            Gradients::Concave => [gradient, [hessian, hessian, hessian, -hessian, 0.0][random.below(5)]],
            Gradients::Coarse => [gradient.signum() * 0.5, 0.25 * random.below(2) as f32],
            // A positive hessian counts, however small.
            _ if random.chance(0.01) => [gradient * 1e-15, 1e-15],
            _ => [gradient, hessian],
        }
    }

    pub fn grove(&self, alone: bool, random: &mut Random) -> Grove {
        let bits = if let Gradients::Bits(bits) = self.gradients { bits } else { 20 };
        let unit = 2f32.powi(bits);
        let is_plain = self.form == Form::Plain;
        let rules = |random: &mut Random| {
            let mut share = || if self.width == 1 { 1.0 } else { 0.5f32.powi(random.below(3) as i32) };
            let (gain_share, hessian_share, weight_share) = (share(), share(), share());
            PlaneRules {
                factors: [unit * 0.5f32.powi(random.below(2) as i32), unit],
                lambda: unit * random.below(3) as f32,
                alpha: if is_plain { 0.0 } else { unit * 0.25 * random.below(3) as f32 },
                max_step: if is_plain || random.chance(0.5) { f32::INFINITY } else { 0.4 },
                gain_share,
                hessian_share,
                weight_share,
                leaf_factors: [1.0; 2],
            }
        };
        let direction = |(index, feature): (usize, &Feature)| {
            if feature.categorical { 0.0 } else { [1.0, -1.0, 0.0][(index + self.seed as usize) % 3] }
        };
        let features = self.features.len();
        let mask = |random: &mut Random| set_of((0..features).filter(|_| random.chance(0.7)), features);
        let tree = |random: &mut Random| TreeRules {
            min_hessian: [1.0, unit, 3.0 * unit][random.below(3)],
            min_gain: 1.0,
        };
        Grove {
            first_output: self.other_outputs,
            width: self.width,
            trees: random.vec(self.trees, tree),
            rules: random.vec(self.trees * self.width, rules),
            form: self.form,
            min_rows: self.min_rows,
            directions: self.features.iter().enumerate().map(direction).filter(|_| !is_plain).collect(),
            masks: random.vec(if self.masks { self.trees } else { 0 }, mask).concat(),
            max_cat_to_onehot: self.max_cat_to_onehot,
            max_cat_threshold: self.max_cat_threshold,
            slots: self.trees << self.steps,
            max_nodes: self.trees << (self.steps + 3),
            sampled: self.idle > 0.25,
            wide: self.wide,
            alone,
        }
    }

    /// The table in `count` shards of unlike size.
    pub fn team(
        &self,
        backend: &Arc<dyn Backend>,
        table: &Table,
        count: usize,
    ) -> Result<Team<Box<dyn Shard>>> {
        let data = table.dataset()?;
        let shard = |index: usize| {
            let [start, end] = [index, index + 1].map(|index| self.rows * index * index / (count * count));
            let scores =
                backend.scores(&Truth::new(data.targets(), start..end, start as u64, self.outputs())?)?;
            backend.shard(data.bins(&table.cuts, start..end, backend)?, scores)
        };
        Ok(Team::new((0..count).map(shard).collect::<Result<_>>()?, Arc::new(Alone)))
    }
}
