//! Each method, on each kind of tree.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::{Matrix, Schema};
use clboost_core::explain::{Conditioning, ExplainOptions, Method};
use clboost_core::forest::{Member, MissingKind, Model, Node, Split, Test, Tree};
use clboost_core::train::Objective;

use super::oracle::{self, Game};
use super::{Sample, assert_near, changed, using};
use crate::cases::forests::Recipe;
use crate::harness::{Case, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        exact_values_are_shapley_values,
        interactions_are_shapley_interactions,
        approximate_values_follow_the_rows_own_path,
        interventional_values_are_shapley_values_over_the_background,
        a_column_that_is_held_fixed_takes_no_share,
        explanations_add_up_to_the_margin_at_any_depth;
        large: features_that_are_all_needed_share_equally,
        a_huge_leaf_or_offset_costs_the_other_values_no_precision,
    ]
}

/// Small models that between them have every kind of split, leaf and path.
fn samples() -> Result<Vec<Sample>> {
    let several = Recipe::xgboost(Objective::SquaredError, 3);
    let recipes = [
        Recipe { rounds: 3, categories: 40, weighted: true, ..Recipe::plain() },
        Recipe { rounds: 2, categories: 5, ..Recipe::lightgbm("multiclass num_class:2", 2) },
        Recipe { rounds: 2, columns: 4, vector_leaves: true, ..several.clone() },
        Recipe { rounds: 2, columns: 3, parallel_trees: 2, bushiness: 0.6, ..several },
        Recipe { rounds: 2, columns: 2, depth: 7, ..Recipe::plain() },
        Recipe { rounds: 1, columns: 10, depth: 40, bushiness: 0.0, ..Recipe::plain() },
        Recipe { rounds: 2, columns: 3, depth: 3, categories: 900, ..Recipe::plain() },
        Recipe { rounds: 2, depth: 0, ..Recipe::plain() },
        Recipe { rounds: 0, ..Recipe::plain() },
    ];
    recipes.iter().zip(1..).map(|(recipe, seed)| Sample::new(recipe, seed, size(19, 2))).collect()
}

fn exact_values_are_shapley_values(backend: &Arc<dyn Backend>) -> Result<()> {
    for sample in samples()? {
        let wanted = sample.each(|output, row| Game::by_covers(&sample.model, output, row, None).values());
        assert_near(&sample.explain(backend, &using(Method::Exact, false))?, &wanted, 2e-6);
    }
    Ok(())
}

fn interactions_are_shapley_interactions(backend: &Arc<dyn Backend>) -> Result<()> {
    for sample in samples()? {
        let wanted =
            sample.each(|output, row| Game::by_covers(&sample.model, output, row, None).interactions());
        assert_near(&sample.explain(backend, &using(Method::Exact, true))?, &wanted, 2e-6);
    }
    Ok(())
}

fn approximate_values_follow_the_rows_own_path(backend: &Arc<dyn Backend>) -> Result<()> {
    for sample in samples()? {
        let values = |output, row: &[f64]| oracle::saabas(&sample.model, output, row);
        assert_near(
            &sample.explain(backend, &using(Method::Approximate, false))?,
            &sample.each(values),
            2e-6,
        );
        let squares = sample.each(|output, row| oracle::diagonal(&values(output, row)));
        assert_near(&sample.explain(backend, &using(Method::Approximate, true))?, &squares, 2e-6);
    }
    Ok(())
}

fn interventional_values_are_shapley_values_over_the_background(backend: &Arc<dyn Backend>) -> Result<()> {
    for sample in samples()? {
        let wanted = sample
            .each(|output, row| Game::by_background(&sample.model, output, row, &sample.background).values());
        assert_near(&sample.explain(backend, &sample.against_background()?)?, &wanted, 2e-6);
    }
    Ok(())
}

fn a_column_that_is_held_fixed_takes_no_share(backend: &Arc<dyn Backend>) -> Result<()> {
    for sample in samples()? {
        for condition in [Conditioning::Present(0), Conditioning::Absent(1)].map(Some) {
            let game = |output, row: &[f64]| Game::by_covers(&sample.model, output, row, condition);
            let options = |interactions| ExplainOptions { condition, ..using(Method::Exact, interactions) };
            let (values, squares) =
                (sample.explain(backend, &options(false))?, sample.explain(backend, &options(true))?);
            assert_near(&values, &sample.each(|output, row| game(output, row).values()), 2e-6);
            assert_near(&squares, &sample.each(|output, row| game(output, row).interactions()), 2e-6);
        }
    }
    Ok(())
}

fn explanations_add_up_to_the_margin_at_any_depth(backend: &Arc<dyn Backend>) -> Result<()> {
    for (depth, columns) in [(size(100, 20), 120), (size(100, 20), 6), (size(1500, 18), 12)] {
        let recipe = Recipe { rounds: 2, columns, depth, bushiness: 0.0, ..Recipe::plain() };
        let sample = Sample::new(&recipe, 20, size(9, 1))?;
        let margin = |output, row: &[f64]| {
            oracle::margin(&sample.model, output, |tree, _| tree.values[tree.leaf_of(row)])
        };
        let margins = sample.each(|output, row| vec![margin(output, row)]);
        for options in sample.all_kinds()? {
            let values = sample.explain(backend, &options)?;
            let sums: Vec<f32> =
                values.chunks(values.len() / margins.len()).map(|row| row.iter().sum()).collect();
            assert_near(&sums, &margins, 1e-5);
        }
    }
    Ok(())
}

/// A tree that gives 1 if no column is below 0.5. At each split, a tenth of the cover drops out.
fn conjunction(columns: u32) -> Result<Model> {
    let mut tree = Tree::default();
    for feature in 0..columns {
        let (cover, children) = (0.9f64.powi(feature as i32), [2 * feature + 1, 2 * feature + 2]);
        let split = Split { feature, test: Test::Below(0.5), default_left: true, children, gain: 1.0 };
        tree.nodes.extend([Node { split: Some(split), cover }, Node { split: None, cover: cover / 10.0 }]);
    }
    tree.nodes.push(Node { split: None, cover: 0.9f64.powi(columns as i32) });
    tree.values = (0..=2 * columns).map(|at| f64::from(at == 2 * columns)).collect();
    let mut model = Model::new(Recipe::plain().maker, Schema::numeric(columns as usize), 1, 1)?;
    model.add_round([Member { tree: Arc::new(tree), output: 0, weight: 1.0 }])?;
    Ok(model)
}

fn features_that_are_all_needed_share_equally(backend: &Arc<dyn Backend>) -> Result<()> {
    for columns in [8, 9, 100, 400] {
        let (explainer, count) = (conjunction(columns)?.explainer(backend)?, columns as usize);
        let (ones, zeros) =
            (Matrix::dense(vec![1.0f32; count], count)?, Matrix::dense(vec![0.0f32; count], count)?);
        for (method, mean) in
            [(Method::Exact, 0.9f64.powi(columns as i32)), (Method::Interventional(zeros), 0.0)]
        {
            let values = explainer.explain(&ones, &using(method, false))?;
            assert_near(&values[..count], &vec![(1.0 - mean) / f64::from(columns); count], 2e-7);
        }
    }
    Ok(())
}

fn a_huge_leaf_or_offset_costs_the_other_values_no_precision(backend: &Arc<dyn Backend>) -> Result<()> {
    let plain = Sample::new(&Recipe { rounds: 4, ..Recipe::lightgbm("regression", 1) }, 30, 9)?;
    let wanted = plain.each(|output, row| Game::by_covers(&plain.model, output, row, None).values());
    let mut model = changed(&plain.model, |tree| tree.values.iter_mut().for_each(|value| *value += 1e9))?;
    let mut outlier = Tree::clone(&conjunction(1)?.members()[0].tree);
    outlier.values[2] = 1e9;
    outlier.nodes[0].split.iter_mut().for_each(|split| split.test = Test::AtMost(0.5, MissingKind::Nan));
    model.add_round([Member { tree: Arc::new(outlier), output: 0, weight: 1.0 }])?;

    let found = Sample { model, ..plain }.explain(backend, &using(Method::Exact, false))?;
    for (found, wanted) in found.chunks(8).zip(wanted.chunks(8)) {
        assert_near(&found[1..7], &wanted[1..7], 2e-6);
    }
    Ok(())
}
