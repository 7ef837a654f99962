//! Seeded forests with the shapes of trained ones, made in a moment.
//!
//! They are for timing. Each split divides a sample of the table's rows at one of its column's 255 cuts,
//! so that rows spread over the leaves as they would in a trained tree.

use std::sync::Arc;

use clboost_core::data::Schema;
use clboost_core::forest::{Maker, Member, Model, Node, Split, Test, Tree};
use clboost_core::math::{hash, unit_interval};
use clboost_core::train::Objective;
use rayon::prelude::*;

use crate::{Table, Workload};

const SAMPLE_ROWS: usize = 8192;
const BINS: usize = 256;

/// The shape of each tree.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Split to this depth, wherever there are rows to divide.
    Depth(usize),
    /// This many leaves, at very different depths, as leaf-wise growth gives.
    Leaves(usize),
}

impl Workload {
    /// At least `trees` trees for `table`, in whole rounds, with this workload's objective.
    pub fn forest(&self, table: &Table, trees: usize, shape: Shape) -> Model {
        let (objective, outputs) = match self.classes {
            0 => (Objective::SquaredError, 1),
            2 => (Objective::Logistic, 1),
            classes => (Objective::Softprob { classes }, classes),
        };
        let maker = Maker::Xgboost { objective, base_score: vec![0.5; outputs] };
        let mut model = Model::new(maker, Schema::numeric(self.columns), outputs, 1).expect("a sound model");
        let sample = Sample::of(table);
        let member = |index: usize| Member {
            tree: Arc::new(sample.tree(index as u64, shape)),
            output: (index % outputs) as u32,
            weight: 1.0,
        };
        let members: Vec<Member> = (0..trees.next_multiple_of(outputs)).into_par_iter().map(member).collect();
        members.chunks(outputs).for_each(|round| model.add_round(round.to_vec()).expect("sound trees"));
        model
    }
}

/// Some rows by column, each value lowered to the cut below it.
struct Sample {
    columns: Vec<Vec<f32>>,
    has_missing: bool,
}

impl Sample {
    fn of(table: &Table) -> Self {
        let column = |column: usize| {
            let values = table.features[column..].iter().step_by(table.columns).take(SAMPLE_ROWS);
            let mut sorted: Vec<f32> = values.clone().copied().filter(|value| !value.is_nan()).collect();
            sorted.sort_by(f32::total_cmp);
            let cuts: Vec<f32> = sorted.iter().copied().step_by(sorted.len().div_ceil(BINS).max(1)).collect();
            let below = |value: &f32| cuts[..cuts.partition_point(|cut| cut <= value)].last().copied();
            values.map(|value| below(value).unwrap_or(f32::NAN)).collect::<Vec<_>>()
        };
        let columns: Vec<_> = (0..table.columns).into_par_iter().map(column).collect();
        Self { has_missing: columns.iter().flatten().any(|value| value.is_nan()), columns }
    }

    fn tree(&self, seed: u64, shape: Shape) -> Tree {
        let mut draws = (0..).map(|count| unit_interval(hash(hash(5, seed), count)));
        let mut draw = move || draws.next().unwrap_or_default();
        let leaf = Node { split: None, cover: 1.0 };
        let mut tree = Tree { nodes: vec![leaf.clone()], ..Tree::default() };
        let mut open = vec![(0, 0, (0..self.columns[0].len()).collect::<Vec<_>>())];
        while !open.is_empty()
            && !matches!(shape, Shape::Leaves(leaves) if tree.nodes.len() + 1 >= 2 * leaves)
        {
            let (at, depth, rows) = open.swap_remove((draw() * open.len() as f64) as usize);
            if matches!(shape, Shape::Depth(most) if depth == most) {
                continue;
            }
            let first = tree.nodes.len() as u32;
            let Some((split, sides)) = (0..20).find_map(|_| self.split(&rows, first, &mut draw)) else {
                continue;
            };
            open.extend(
                sides.into_iter().zip(first as usize..).map(|(rows, child)| (child, depth + 1, rows)),
            );
            tree.nodes[at].split = Some(split);
            tree.nodes.extend([leaf.clone(), leaf.clone()]);
        }
        tree.values = tree.nodes.iter().map(|_| f64::from(draw() as f32 - 0.5) / 8.0).collect();
        tree
    }

    /// A random split of `rows`, unless it is very uneven. Early columns are chosen more often.
    fn split(
        &self,
        rows: &[usize],
        first: u32,
        draw: &mut impl FnMut() -> f64,
    ) -> Option<(Split, [Vec<usize>; 2])> {
        let feature = (draw().powi(2) * self.columns.len() as f64) as usize;
        let values = &self.columns[feature];
        let (threshold, default_left) =
            (values[rows[(draw() * rows.len() as f64) as usize]], self.has_missing && draw() < 0.5);
        let goes_left = |row: &&usize| values[**row] < threshold || (default_left && values[**row].is_nan());
        let (left, right): (Vec<usize>, Vec<usize>) = rows.iter().partition(goes_left);
        let (feature, test) = (feature as u32, Test::Below(threshold));
        let split = Split { feature, test, default_left, children: [first, first + 1], gain: 1.0 };
        (!threshold.is_nan() && 16 * left.len().min(right.len()) >= rows.len())
            .then_some((split, [left, right]))
    }
}
