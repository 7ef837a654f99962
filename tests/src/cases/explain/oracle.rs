//! Shapley values from their definition: a sum over every subset of the features.

use clboost_core::explain::Conditioning;
use clboost_core::forest::{Member, Model, Tree};

/// A tree's expected value below a node, if only the `present` columns of a row are known.
pub fn expected(tree: &Tree, node: usize, slot: usize, row: &[f64], present: &dyn Fn(usize) -> bool) -> f64 {
    let Some(split) = &tree.nodes[node].split else { return tree.values_of(node)[slot] };
    let below = |side: usize| expected(tree, split.children[side] as usize, slot, row, present);
    if present(split.feature as usize) {
        return below(usize::from(!tree.goes_left(split, row[split.feature as usize])));
    }
    match split.children.map(|child| tree.nodes[child as usize].cover) {
        [0.0, 0.0] => (below(0) + below(1)) / 2.0,
        [left, right] => (left * below(0) + right * below(1)) / (left + right),
    }
}

/// The base margin of an output, plus `value(tree, slot)` for each tree that adds to it.
pub fn margin(model: &Model, output: usize, value: impl Fn(&Tree, usize) -> f64) -> f64 {
    let own = |Member { tree, output: first, weight }: &Member| {
        let slot = output.checked_sub(*first as usize).filter(|&slot| slot < tree.width())?;
        Some(f64::from(*weight) * value(tree, slot))
    };
    f64::from(model.base_margin()[output]) + model.members().iter().filter_map(own).sum::<f64>()
}

/// The worth of every subset of the columns, by its bits.
pub struct Game {
    columns: usize,
    worths: Vec<f64>,
}

impl Game {
    fn new(columns: usize, worth: impl Fn(&dyn Fn(usize) -> bool) -> f64) -> Self {
        Self {
            columns,
            worths: (0..1usize << columns).map(|set| worth(&|column| set >> column & 1 == 1)).collect(),
        }
    }

    /// A column that is left out is averaged over by the covers.
    pub fn by_covers(model: &Model, output: usize, row: &[f64], condition: Option<Conditioning>) -> Self {
        Self::new(row.len(), |chosen| {
            let present = |column| match condition {
                Some(Conditioning::Present(fixed)) if fixed == column => true,
                Some(Conditioning::Absent(fixed)) if fixed == column => false,
                _ => chosen(column),
            };
            margin(model, output, |tree, slot| expected(tree, 0, slot, row, &present))
        })
    }

    /// A column that is left out is taken from each background row in turn.
    pub fn by_background(model: &Model, output: usize, row: &[f64], background: &[f64]) -> Self {
        Self::new(row.len(), |chosen| {
            let mixed = |other: &[f64]| {
                let mixed: Vec<f64> =
                    (0..row.len()).map(|at| if chosen(at) { row[at] } else { other[at] }).collect();
                margin(model, output, |tree, slot| tree.values_of(tree.leaf_of(&mixed))[slot])
            };
            background.chunks(row.len()).map(mixed).sum::<f64>() / (background.len() / row.len()) as f64
        })
    }

    /// The mean of `change(set)` over the sets that lack `players`, with every size equally likely.
    fn mean_change(&self, players: usize, change: impl Fn(usize) -> f64) -> f64 {
        let others = self.columns as u32 - players.count_ones();
        let factorial = |n: u32| (1..=n).map(f64::from).product::<f64>();
        let weight = |size: u32| factorial(size) * factorial(others - size) / factorial(others + 1);
        let sets = (0..self.worths.len()).filter(|set| set & players == 0);
        sets.map(|set| weight(set.count_ones()) * change(set)).sum()
    }

    /// Each column's value, and the bias.
    pub fn values(&self) -> Vec<f64> {
        let value = |one: usize| self.mean_change(one, |set| self.worths[set | one] - self.worths[set]);
        (0..self.columns).map(|column| value(1 << column)).chain([self.worths[0]]).collect()
    }

    /// The square of interactions.
    pub fn interactions(&self) -> Vec<f64> {
        let (side, v) = (self.columns + 1, &self.worths);
        let mut square = diagonal(&self.values());
        for (i, j) in
            (0..self.columns).flat_map(|i| (0..self.columns).map(move |j| (i, j))).filter(|(i, j)| i != j)
        {
            let (a, b) = (1 << i, 1 << j);
            square[i * side + j] =
                self.mean_change(a | b, |s| v[s | a | b] - v[s | a] - v[s | b] + v[s]) / 2.0;
            square[i * side + i] -= square[i * side + j];
        }
        square
    }
}

/// A square with these values on its diagonal.
pub fn diagonal(values: &[f64]) -> Vec<f64> {
    let side = values.len();
    (0..side * side).map(|at| if at / side == at % side { values[at / side] } else { 0.0 }).collect()
}

/// Saabas's values of each column, and the bias.
pub fn saabas(model: &Model, output: usize, row: &[f64]) -> Vec<f64> {
    let mean = |tree: &Tree, node, slot| expected(tree, node, slot, row, &|_| false);
    let changes = |column: usize, tree: &Tree, slot| {
        let (mut at, mut sum) = (0, 0.0);
        while let Some(split) = &tree.nodes[at].split {
            let next =
                split.children[usize::from(!tree.goes_left(split, row[split.feature as usize]))] as usize;
            if split.feature as usize == column {
                sum += mean(tree, next, slot) - mean(tree, at, slot);
            }
            at = next;
        }
        sum
    };
    let base = margin(model, output, |_, _| 0.0);
    let values =
        (0..row.len()).map(|column| margin(model, output, |tree, slot| changes(column, tree, slot)) - base);
    values.chain([margin(model, output, |tree, slot| mean(tree, 0, slot))]).collect()
}
