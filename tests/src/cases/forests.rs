//! Random forests of every kind, and rows that fall on, and next to, their thresholds.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::data::{Matrix, Schema};
use clboost_core::forest::{
    LIGHTGBM_ZERO, LinearLeaf, Maker, Member, MissingKind, Model, Node, Split, Test, Tree,
};
use clboost_core::train::Objective;

use crate::harness::Random;

/// Numbers at which some rule changes.
const LANDMARKS: [f64; 9] =
    [0.0, 1e-45, 1e-40, LIGHTGBM_ZERO, 0.5, 1.0, f32::MAX as f64, 1e300, f64::INFINITY];

/// What the trees of a random model are like.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub maker: Maker,
    pub columns: usize,
    pub outputs: usize,
    pub rounds: usize,
    pub parallel_trees: usize,
    pub depth: usize,
    /// The chance that a node above `depth` is split. With 0, each tree is one chain of that depth.
    pub bushiness: f64,
    /// The number of ordinary thresholds that a column may be split at.
    pub thresholds: usize,
    /// With more than 0, every third column has this many categories.
    pub categories: usize,
    pub vector_leaves: bool,
    pub linear_leaves: bool,
    pub weighted: bool,
}

impl Recipe {
    /// A few small trees under XGBoost's rules.
    pub fn xgboost(objective: Objective, outputs: usize) -> Self {
        let base_score = (0..outputs).map(|output| 0.25 + output as f32 / (2 * outputs) as f32).collect();
        Self {
            maker: Maker::Xgboost { objective, base_score },
            columns: 7,
            outputs,
            rounds: 11,
            parallel_trees: 1,
            depth: 5,
            bushiness: 0.9,
            thresholds: 40,
            categories: 0,
            vector_leaves: false,
            linear_leaves: false,
            weighted: false,
        }
    }

    /// The same, for squared error.
    pub fn plain() -> Self {
        Self::xgboost(Objective::SquaredError, 1)
    }

    /// The same under LightGBM's rules.
    pub fn lightgbm(objective: &str, outputs: usize) -> Self {
        let maker = Maker::Lightgbm { objective: objective.into(), average_output: false };
        Self { maker, outputs, ..Self::plain() }
    }

    /// A model of this kind.
    pub fn model(&self, random: &mut Random) -> Result<Model> {
        let schema = Schema::numeric(self.columns);
        let mut model = Model::new(self.maker.clone(), schema, self.outputs, self.parallel_trees)?;
        let groups = if self.vector_leaves { 1 } else { self.outputs };
        for _ in 0..self.rounds {
            let member = |index| Member {
                tree: Arc::new(self.tree(random)),
                output: (index / self.parallel_trees) as u32,
                weight: if self.weighted { random.between(0.1, 1.0) } else { 1.0 },
            };
            model.add_round((0..groups * self.parallel_trees).map(member))?;
        }
        Ok(model)
    }

    /// `rows` dense rows for such a model, with NaN where a value is missing.
    pub fn rows(&self, random: &mut Random, rows: usize) -> Vec<f64> {
        let mut cell = |column| {
            let base = match random.below(12) {
                0 => return f64::NAN,
                1 | 2 => 0.0,
                _ if self.is_categorical(column) && random.chance(0.9) => {
                    random.below(self.categories + 3) as f64 - [1.0, 1.0, 0.5][random.below(3)]
                }
                _ => self.threshold(random),
            };
            let single = base as f32;
            let halfway = (f64::from(single) + f64::from(single.next_down())) / 2.0;
            let near = [
                base.next_up(),
                base.next_down(),
                single.next_up().into(),
                single.next_down().into(),
                halfway,
            ];
            near.get(random.below(10)).copied().unwrap_or(base)
        };
        (0..rows * self.columns).map(|at| cell(at % self.columns)).collect()
    }

    fn is_categorical(&self, column: usize) -> bool {
        self.categories > 0 && column.is_multiple_of(3)
    }

    fn threshold(&self, random: &mut Random) -> f64 {
        let sign = if random.chance(0.5) { 1.0 } else { -1.0 };
        if random.chance(0.1) {
            return sign * LANDMARKS[random.below(LANDMARKS.len())];
        }
        sign * (1 + random.below(self.thresholds.div_ceil(2))) as f64 / 7.0
    }

    fn tree(&self, random: &mut Random) -> Tree {
        let lightgbm = matches!(self.maker, Maker::Lightgbm { .. });
        let leaf = Node { split: None, cover: 1.0 };
        let mut tree = Tree { nodes: vec![leaf.clone()], ..Tree::default() };
        let mut open = vec![(0, 0)];
        while let Some((at, depth)) = open.pop() {
            if depth == self.depth || !(self.bushiness == 0.0 || random.chance(self.bushiness)) {
                continue;
            }
            let first = tree.nodes.len() as u32;
            let children = if random.chance(0.5) { [first, first + 1] } else { [first + 1, first] };
            let mut split = self.split(random, &mut tree, lightgbm, children);
            if self.bushiness == 0.0 {
                // Nearly every row must go on down the chain, which is on the left.
                let high = 1e30 * f64::from(random.between(1.0, 2.0));
                split.test =
                    if lightgbm { Test::AtMost(high, MissingKind::None) } else { Test::Below(high as f32) };
                split.default_left = random.chance(0.9);
            } else {
                open.push((children[1] as usize, depth + 1));
            }
            open.push((children[0] as usize, depth + 1));
            tree.nodes[at].split = Some(split);
            tree.nodes.extend([leaf.clone(), leaf.clone()]);
        }
        let width = if self.vector_leaves { self.outputs } else { 1 };
        tree.values = random.vec(tree.nodes.len() * width, |random| random.between(-0.5, 0.5).into());
        if self.linear_leaves && random.chance(0.8) {
            tree.linear = random.vec(tree.nodes.len(), |random| self.linear_leaf(random));
        }
        tree
    }

    fn split(&self, random: &mut Random, tree: &mut Tree, lightgbm: bool, children: [u32; 2]) -> Split {
        let feature = random.below(self.columns);
        let test = if self.is_categorical(feature) {
            let share = [0.0, 0.02, 0.5, 0.5][random.below(4)];
            let set = tree.push_categories((0..self.categories as u32).filter(|_| random.chance(share)));
            if lightgbm { Test::LeftIfAmong(set) } else { Test::RightIfAmong(set) }
        } else if lightgbm {
            let missing = [MissingKind::None, MissingKind::Zero, MissingKind::Nan][random.below(3)];
            Test::AtMost(self.threshold(random), missing)
        } else {
            Test::Below(self.threshold(random) as f32)
        };
        Split { feature: feature as u32, test, default_left: random.chance(0.5), children, gain: 1.0 }
    }

    fn linear_leaf(&self, random: &mut Random) -> LinearLeaf {
        let factor = |random: &mut Random| {
            f64::from(random.between(-1.0, 1.0)) / 3.0 * [1.0, 1.0, 1.0, 0.0, 1e-300, 1e9][random.below(6)]
        };
        let count = random.below(4);
        let terms = random.vec(count, |random| (random.below(self.columns) as u32, factor(random)));
        LinearLeaf { intercept: factor(random), terms }
    }
}

/// Dense rows in every form of matrix that means the same, where an absent entry is `absent`: by row and
/// by column, sparse with shuffled entries, each as a slice of a larger matrix.
pub fn forms<T>(
    random: &mut Random,
    values: &[T],
    columns: usize,
    absent: f64,
) -> Result<[Matrix<'static>; 3]>
where
    T: Copy + Into<f64>,
    Vec<T>: Into<clboost_core::data::Values<'static>>,
{
    let padded = [&values[..columns], values, &values[..columns]].concat();
    let rows = padded.len() / columns;
    let by_column: Vec<T> = (0..padded.len()).map(|at| padded[at % rows * columns + at / rows]).collect();
    let (mut offsets, mut indices, mut entries) = (vec![0], Vec::new(), Vec::new());
    for row in padded.chunks(columns) {
        let mut order: Vec<usize> = (0..columns).collect();
        order.sort_by_cached_key(|_| random.bits());
        for column in order {
            if row[column].into().to_bits() != absent.to_bits() || random.chance(0.2) {
                indices.push(column as u32);
                entries.push(row[column]);
            }
        }
        offsets.push(indices.len());
    }
    let whole = [
        Matrix::dense(padded, columns)?,
        Matrix::column_major(by_column, columns)?,
        Matrix::csr(offsets, indices, entries, columns)?,
    ];
    Ok(whole.map(|matrix| matrix.slice(1..rows - 1)))
}

/// A model with `change` made to each tree.
pub fn changed(model: &Model, mut change: impl FnMut(&mut Tree)) -> Result<Model> {
    let mut copy = model.slice(0..0)?;
    for round in 0..model.rounds() {
        copy.add_round(model.members_of(round..=round)?.iter().map(|member| {
            let mut tree = Tree::clone(&member.tree);
            change(&mut tree);
            Member { tree: Arc::new(tree), ..*member }
        }))?;
    }
    Ok(copy)
}
