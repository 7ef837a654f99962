//! Every kind of tree, with every form of input.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::Matrix;
use clboost_core::forest::Maker;
use clboost_core::predict::PredictKind::{Leaf, Margin};
use clboost_core::train::Objective;

use clboost_opencl::OpenCl;

use super::asking;
use super::oracle::{self, assert_same};
use crate::cases::forests::{Recipe, forms};
use crate::harness::{Case, Random, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        xgboost_splits_decide_in_single_precision,
        lightgbm_splits_decide_in_double_precision_with_each_missing_type,
        categories_follow_each_makers_rules,
        output_groups_parallel_trees_and_weights_add_in_tree_order,
        vector_leaves_add_to_every_output,
        linear_leaves_are_computed_in_double_precision,
        stumps_single_leaves_and_no_trees_work,
        chains_of_depth_100_work,
        batches_of_a_few_rows_and_ones_that_fill_the_device_work;
        large: long_category_sets_work,
        a_feature_may_have_more_thresholds_than_a_byte_counts,
        trees_of_more_than_256_leaves_work,
        lopsided_trees_work_with_any_number_of_nodes_and_columns,
        rows_too_wide_for_local_memory_work,
        a_hundred_thousand_trees_work,
        every_batch_size_gives_the_same_bits,
    ]
}

/// Checks the margins and leaves of `rows` random rows, in both precisions and every form of matrix.
fn check(backend: &Arc<dyn Backend>, recipe: &Recipe, rows: usize) -> Result<()> {
    let random = &mut Random::new((recipe.columns + recipe.depth + rows) as u64);
    let model = recipe.model(random)?;
    let predictor = model.predictor(backend)?;
    let absent = if matches!(recipe.maker, Maker::Lightgbm { .. }) { 0.0 } else { f64::NAN };
    let doubles = recipe.rows(random, rows);
    let singles: Vec<f32> = doubles.iter().map(|&value| value as f32).collect();
    let inputs = [
        (
            forms(random, &singles, recipe.columns, absent)?,
            singles.iter().map(|&value| value.into()).collect(),
        ),
        (forms(random, &doubles, recipe.columns, absent)?, doubles),
    ];
    for (matrices, values) in inputs {
        let margins = oracle::margins(&model, &values, 0..recipe.rounds, None)?;
        let leaves = oracle::leaves(&model, &values, 0..recipe.rounds)?;
        for matrix in matrices {
            assert_same(&predictor.predict_with(&matrix, &asking(Margin))?, &margins, (&matrix, recipe));
            assert_same(&predictor.predict_with(&matrix, &asking(Leaf))?, &leaves, (&matrix, recipe));
        }
        let mut out = vec![0.0; recipe.outputs];
        for (row, margins) in values.chunks(recipe.columns).zip(margins.chunks(recipe.outputs)).take(300) {
            assert_same(predictor.predict_row_margins(row, &mut out)?, margins, (row, recipe));
        }
    }
    Ok(())
}

fn xgboost_splits_decide_in_single_precision(backend: &Arc<dyn Backend>) -> Result<()> {
    check(backend, &Recipe::plain(), size(3000, 300))
}

fn lightgbm_splits_decide_in_double_precision_with_each_missing_type(
    backend: &Arc<dyn Backend>,
) -> Result<()> {
    check(backend, &Recipe { rounds: size(60, 9), ..Recipe::lightgbm("regression", 1) }, size(2000, 70))
}

fn categories_follow_each_makers_rules(backend: &Arc<dyn Backend>) -> Result<()> {
    for maker in [Recipe::plain(), Recipe::lightgbm("regression", 1)] {
        for categories in [3, 70] {
            check(backend, &Recipe { categories, ..maker.clone() }, size(700, 40))?;
        }
    }
    Ok(())
}

fn long_category_sets_work(backend: &Arc<dyn Backend>) -> Result<()> {
    check(backend, &Recipe { categories: 300, ..Recipe::plain() }, 600)?;
    check(
        backend,
        &Recipe { categories: 300, columns: 20, depth: 3, ..Recipe::lightgbm("regression", 1) },
        600,
    )?;
    check(backend, &Recipe { categories: 40_000, rounds: 2, ..Recipe::lightgbm("regression", 1) }, 600)
}

fn output_groups_parallel_trees_and_weights_add_in_tree_order(backend: &Arc<dyn Backend>) -> Result<()> {
    let classes = |classes| Recipe::xgboost(Objective::Softprob { classes }, classes);
    check(backend, &Recipe { parallel_trees: 3, weighted: true, rounds: 3, ..classes(3) }, size(2500, 40))?;
    check(backend, &Recipe { rounds: 1, depth: 2, ..classes(37) }, size(300, 33))
}

fn vector_leaves_add_to_every_output(backend: &Arc<dyn Backend>) -> Result<()> {
    let recipe =
        Recipe { vector_leaves: true, weighted: true, ..Recipe::xgboost(Objective::SquaredError, 5) };
    check(backend, &recipe, size(600, 40))?;
    check(backend, &Recipe { categories: 9, ..recipe }, size(300, 20))
}

fn linear_leaves_are_computed_in_double_precision(backend: &Arc<dyn Backend>) -> Result<()> {
    // With one tree for each output, no sum hides a wrong last bit.
    let recipe = Recipe { linear_leaves: true, ..Recipe::lightgbm("multiclass", 12) };
    check(backend, &Recipe { rounds: 1, ..recipe.clone() }, size(2000, 20))?;
    check(backend, &Recipe { rounds: 3, outputs: 2, categories: 5, ..recipe }, size(300, 20))
}

fn stumps_single_leaves_and_no_trees_work(backend: &Arc<dyn Backend>) -> Result<()> {
    for (depth, rounds) in [(1, 30), (0, 5), (3, 0)] {
        check(
            backend,
            &Recipe { depth, rounds, ..Recipe::xgboost(Objective::SquaredError, 2) },
            size(1300, 35),
        )?;
    }
    check(backend, &Recipe { columns: 1, ..Recipe::plain() }, 50)
}

fn chains_of_depth_100_work(backend: &Arc<dyn Backend>) -> Result<()> {
    check(
        backend,
        &Recipe { depth: 100, bushiness: 0.0, rounds: size(9, 2), ..Recipe::plain() },
        size(1500, 35),
    )
}

/// The kernels' forms depend on the rows that there are for each compute unit.
fn batches_of_a_few_rows_and_ones_that_fill_the_device_work(device: &OpenCl) -> Result<()> {
    let (backend, units): (Arc<dyn Backend>, _) =
        (Arc::new(device.clone()), device.capabilities().compute_units);
    let even = Recipe { columns: 21, depth: 4, bushiness: 1.0, rounds: size(20, 5), ..Recipe::plain() };
    let recipes = [
        Recipe { depth: 20, bushiness: 0.0, rounds: size(20, 2), ..even.clone() },
        Recipe { categories: 300, ..even.clone() },
        Recipe { linear_leaves: true, maker: Recipe::lightgbm("regression", 1).maker, ..even.clone() },
        Recipe { columns: 900, depth: 7, ..even.clone() },
        even,
    ];
    for recipe in &recipes[..size(recipes.len(), 2)] {
        let filling = if recipe.columns > 100 { 40 } else { 270 };
        check(&backend, recipe, 3)?;
        check(&backend, recipe, filling * units + 1)?;
    }
    Ok(())
}

fn lopsided_trees_work_with_any_number_of_nodes_and_columns(backend: &Arc<dyn Backend>) -> Result<()> {
    // A node is one word up to 2,048 nodes in a tree, and 256 keys in a row; a column has two keys here.
    for depth in [1023, 1024] {
        check(backend, &Recipe { depth, bushiness: 0.0, columns: 8, rounds: 3, ..Recipe::plain() }, 300)?;
    }
    for columns in [128, 129] {
        check(
            backend,
            &Recipe { depth: 14, bushiness: 0.56, columns, rounds: 200, ..Recipe::plain() },
            1100,
        )?;
    }
    Ok(())
}

fn a_feature_may_have_more_thresholds_than_a_byte_counts(backend: &Arc<dyn Backend>) -> Result<()> {
    let recipe = Recipe { columns: 2, depth: 7, bushiness: 1.0, rounds: 40, ..Recipe::plain() };
    // The first needs several narrow keys for a feature; the second is better served by wide ones.
    check(backend, &Recipe { thresholds: 700, ..recipe.clone() }, 1500)?;
    check(backend, &Recipe { thresholds: 1 << 20, depth: 11, rounds: 3, ..recipe }, 1500)
}

fn trees_of_more_than_256_leaves_work(backend: &Arc<dyn Backend>) -> Result<()> {
    for (depth, bushiness) in [(8, 1.0), (9, 1.0), (13, 0.95), (24, 0.62)] {
        check(backend, &Recipe { depth, bushiness, ..Recipe::plain() }, 1100)?;
    }
    Ok(())
}

fn rows_too_wide_for_local_memory_work(backend: &Arc<dyn Backend>) -> Result<()> {
    for (columns, rounds, categories) in [(300, 20, 0), (1500, 40, 0), (9000, 120, 0), (2500, 40, 300)] {
        let recipe = Recipe { columns, rounds, categories, depth: 7, bushiness: 1.0, ..Recipe::plain() };
        check(backend, &recipe, if columns > 2000 { 70 } else { 400 })?;
    }
    Ok(())
}

fn a_hundred_thousand_trees_work(backend: &Arc<dyn Backend>) -> Result<()> {
    check(backend, &Recipe { rounds: 100_000, depth: 2, ..Recipe::plain() }, 9)
}

fn every_batch_size_gives_the_same_bits(backend: &Arc<dyn Backend>) -> Result<()> {
    let random = &mut Random::new(1);
    let recipe = Recipe { rounds: 5, ..Recipe::xgboost(Objective::Softprob { classes: 3 }, 3) };
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, 150_000));
    let (predictor, matrix) = (model.predictor(backend)?, Matrix::dense(&rows, recipe.columns)?);
    let wanted = oracle::margins(&model, &rows, 0..recipe.rounds, None)?;
    for count in [0, 1, 2, 7, 8, 15, 16, 31, 32, 33, 64, 255, 256, 257, 1000, 20_000, 149_990] {
        let found = predictor.predict_with(&matrix.slice(10..10 + count), &asking(Margin))?;
        assert_eq!((found.rows(), found.columns()), (count, 3));
        assert_same(&found, &wanted[30..30 + 3 * count], count);
    }
    Ok(())
}
