//! The options of a prediction, and the requests that are refused.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Answer, Backend, Base, Finish, Rows};
use clboost_core::data::{Categories, Column, ColumnKind, Matrix, Schema};
use clboost_core::forest::Maker;
use clboost_core::predict::PredictKind::{Leaf, Margin};
use clboost_core::predict::PredictOptions;
use clboost_core::train::Objective;
use clboost_cpu::Cpu;
use clboost_opencl::OpenCl;
use clboost_opencl::predict::{DeviceWalker, Page};

use super::asking;
use super::oracle::{self, assert_same};
use crate::cases::forests::{Recipe, forms};
use crate::harness::{Case, Random, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        every_transform_is_accurate_and_gives_the_bits_of_the_host,
        a_range_of_rounds_starts_from_the_base_margin,
        one_walker_serves_several_base_margins,
        a_stored_best_iteration_is_the_default_end,
        a_custom_missing_value_is_read_like_nan,
        sparse_rows_may_have_fewer_columns_than_the_model,
        wrong_shapes_and_ranges_are_refused,
        a_named_row_finds_columns_and_categories_by_name,
        rows_in_a_buffer_are_predicted_into_a_buffer;
        large: several_backends_share_the_rows,
        many_threads_share_one_predictor,
        a_large_input_streams_through_a_small_budget,
    ]
}

fn every_transform_is_accurate_and_gives_the_bits_of_the_host(backend: &Arc<dyn Backend>) -> Result<()> {
    let levels = |count: usize| (1..=count).map(|level| level as f32 / 16.0).collect();
    let averaged = Maker::Lightgbm { objective: "binary sigmoid:1".into(), average_output: true };
    let recipes = [
        Recipe::xgboost(Objective::Logistic, 2),
        Recipe::xgboost(Objective::Gamma, 1),
        Recipe::xgboost(Objective::Hinge, 1),
        Recipe::xgboost(Objective::Softprob { classes: 5 }, 5),
        Recipe::xgboost(Objective::Softmax { classes: 4 }, 4),
        Recipe::xgboost(Objective::Quantile { levels: levels(14) }, 14),
        Recipe::xgboost(Objective::Expectile { levels: levels(3) }, 3),
        Recipe::lightgbm("multiclassova num_class:3 sigmoid:0.7", 3),
        Recipe::lightgbm("regression sqrt", 1),
        Recipe::lightgbm("cross_entropy_lambda", 1),
        Recipe { maker: averaged.clone(), ..Recipe::plain() },
    ];
    let random = &mut Random::new(2);
    for recipe in recipes.map(|recipe| Recipe { rounds: 3, depth: 3, ..recipe }) {
        let (model, rows) = (recipe.model(random)?, recipe.rows(random, size(300, 20)));
        let (predictor, mut out) = (model.predictor(backend)?, vec![0.0; recipe.outputs]);
        let found = predictor.predict(&Matrix::dense(&rows, recipe.columns)?)?;
        let margins = oracle::margins(&model, &rows, 0..3, None)?;
        let expected = rows.chunks(recipe.columns).zip(margins.chunks(recipe.outputs));
        for (found, (row, margins)) in found.chunks(found.columns()).zip(expected) {
            assert_same(found, predictor.predict_row(row, &mut out)?, &recipe);
            let divisor = if recipe.maker == averaged { 3.0 } else { 1.0 };
            let margins: Vec<f64> = margins.iter().map(|&margin| f64::from(margin) / divisor).collect();
            let wanted = oracle::transformed(model.transform(), &margins);
            let close = |(&found, wanted): (&f32, &f64)| {
                (f64::from(found) - wanted).abs() < 1e-6 * wanted.abs().max(1.0)
            };
            assert!(
                found.len() == wanted.len() && found.iter().zip(&wanted).all(close),
                "{found:?} {wanted:?}"
            );
        }
    }
    Ok(())
}

fn a_range_of_rounds_starts_from_the_base_margin(backend: &Arc<dyn Backend>) -> Result<()> {
    let (random, count) = (&mut Random::new(3), size(400, 35));
    for vector_leaves in [false, true] {
        let recipe =
            Recipe { vector_leaves, rounds: 7, ..Recipe::xgboost(Objective::Softmax { classes: 3 }, 3) };
        let (model, rows) = (recipe.model(random)?, recipe.rows(random, count));
        let (predictor, matrix) = (model.predictor(backend)?, Matrix::dense(&rows, recipe.columns)?);
        let base = random.vec(3 * count, |random| random.between(-2.0, 2.0));
        // More ranges than a predictor keeps ready, and the first one again.
        for (rounds, base_margin) in
            [0..1, 2..5, 3..3, 6..7, 0..7, 1..7, 0..1].into_iter().zip([None, Some(&*base)].repeat(4))
        {
            let options = PredictOptions { kind: Margin, rounds: Some(rounds.clone()), base_margin };
            let margins = oracle::margins(&model, &rows, rounds.clone(), base_margin)?;
            assert_same(&predictor.predict_with(&matrix, &options)?, &margins, &rounds);
            let classes = predictor
                .predict_with(&matrix, &PredictOptions { kind: Default::default(), ..options.clone() })?;
            assert_same(&classes, model.transform().apply_rows(&mut margins.clone(), 3), &rounds);
            let leaves = predictor.predict_with(&matrix, &PredictOptions { kind: Leaf, ..options })?;
            assert_same(&leaves, &oracle::leaves(&model, &rows, rounds.clone())?, &rounds);
        }
    }
    Ok(())
}

fn one_walker_serves_several_base_margins(backend: &Arc<dyn Backend>) -> Result<()> {
    let (random, recipe) = (&mut Random::new(10), Recipe::plain());
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, 20));
    let walker = model.predictor(backend)?.walker_on(backend, 20, &asking(Margin))?.0;
    let (matrix, mut found) = (Matrix::dense(&rows, recipe.columns)?, [0.0; 20]);
    for base in [0.5, -3.0, 0.5] {
        walker.predict(
            Rows::Host(&matrix),
            Answer::Sums(Base::Shared(&[base]), Finish::MARGINS),
            &mut found,
        )?;
        assert_same(&found, &oracle::margins(&model, &rows, 0..recipe.rounds, Some(&[base; 20]))?, base);
    }
    Ok(())
}

fn a_stored_best_iteration_is_the_default_end(backend: &Arc<dyn Backend>) -> Result<()> {
    let (random, recipe) = (&mut Random::new(4), Recipe::plain());
    let (mut model, rows) = (recipe.model(random)?, recipe.rows(random, 20));
    model.set_best_iteration(Some(3));
    let (predictor, wanted) = (model.predictor(backend)?, oracle::margins(&model, &rows, 0..4, None)?);
    assert_same(&predictor.predict(&Matrix::dense(&rows, recipe.columns)?)?, &wanted, "batch");
    assert_same(predictor.predict_row(&rows[..recipe.columns], &mut [0.0])?, &wanted[..1], "row");
    Ok(())
}

fn a_custom_missing_value_is_read_like_nan(backend: &Arc<dyn Backend>) -> Result<()> {
    let random = &mut Random::new(5);
    let linear = Recipe { linear_leaves: true, ..Recipe::lightgbm("regression", 1) };
    for (recipe, absent, missing) in [(Recipe::plain(), f64::NAN, 0.0), (linear, 0.0, 1.0 / 7.0)] {
        let (model, rows) = (recipe.model(random)?, recipe.rows(random, size(300, 20)));
        let meant: Vec<f64> =
            rows.iter().map(|&value| if value as f32 == missing { f64::NAN } else { value }).collect();
        let wanted = oracle::margins(&model, &meant, 0..recipe.rounds, None)?;
        for matrix in forms(random, &rows, recipe.columns, absent)? {
            assert_same(&model.predictor(backend)?.predict(&matrix.with_missing(missing))?, &wanted, &recipe);
        }
    }
    Ok(())
}

fn sparse_rows_may_have_fewer_columns_than_the_model(backend: &Arc<dyn Backend>) -> Result<()> {
    let model = Recipe::plain().model(&mut Random::new(6))?;
    let mut dense = [f64::NAN; 14];
    dense[8] = 0.5;
    let wanted = oracle::margins(&model, &dense, 0..model.rounds(), None)?;
    let (predictor, sparse) = (model.predictor(backend)?, Matrix::csr(&[0, 0, 1], &[1], &[0.5f32], 2)?);
    assert_same(&predictor.predict(&sparse)?, &wanted, "one entry");
    assert_same(&predictor.predict(&sparse.slice(0..1))?, &wanted[..1], "no entries");
    Ok(())
}

fn wrong_shapes_and_ranges_are_refused(backend: &Arc<dyn Backend>) -> Result<()> {
    let predictor = Recipe::plain().model(&mut Random::new(7))?.predictor(backend)?;
    let (values, usual) = ([0f32; 56], PredictOptions::default());
    let rows = Matrix::dense(&values, 7)?;
    let refusals = [
        (predictor.predict(&Matrix::dense(&values, 4)?).err(), "have 4 columns, but the model reads 7"),
        (predictor.predict(&Matrix::csr(&[0, 0], &[], &values[..0], 8)?).err(), "have 8 columns"),
        (predictor.predict_with(&rows, &PredictOptions { rounds: Some(0..12), ..usual }).err(), "0..12"),
        (
            predictor
                .predict_with(&rows, &PredictOptions { base_margin: Some(&[0.0; 7]), rounds: None, ..usual })
                .err(),
            "base margin has 7",
        ),
        (predictor.predict_into(&rows, &usual, &mut [0.0; 9]).err(), "room for 9"),
        (predictor.predict_row(&values, &mut [0.0]).err(), "have 56 columns"),
        (predictor.predict_row(&values[..7], &mut []).err(), "room for 0"),
        (predictor.named_row().err(), "no names"),
    ];
    for (error, words) in refusals {
        assert!(
            error.as_ref().is_some_and(|error| error.to_string().contains(words)),
            "{error:?} lacks {words:?}"
        );
    }
    Ok(())
}

fn a_named_row_finds_columns_and_categories_by_name(backend: &Arc<dyn Backend>) -> Result<()> {
    let mut model =
        Recipe { columns: 4, categories: 4, rounds: 40, ..Recipe::plain() }.model(&mut Random::new(8))?;
    let column = |name: &str, kind| Column { name: Some(name.into()), kind };
    model.set_schema(Schema::new(vec![
        column(
            "job",
            ColumnKind::Categorical(Categories::Text(["clerk", "cook", "vet"].map(String::from).into())),
        ),
        column("age", ColumnKind::Numeric),
        column("pay", ColumnKind::Numeric),
        column("zone", ColumnKind::Categorical(Categories::Integers(vec![-5, 10, 70]))),
    ])?)?;
    let wanted = |row: [f64; 4]| oracle::margins(&model, &row, 0..40, None);
    let predictor = model.predictor(backend)?;
    let mut row = predictor.named_row()?;
    row.set("zone", 70)?.set("job", "cook")?.set("pay", 0.5)?;
    assert_same(row.predict()?, &wanted([1.0, f64::NAN, 0.5, 2.0])?, "known");
    row.clear().set("job", "pilot")?.set("zone", 10.5)?.set("age", 1)?;
    assert_same(row.predict()?, &wanted([3.0, 1.0, f64::NAN, 3.0])?, "unseen");
    assert!(row.set("height", 1).is_err() && row.set("age", "old").is_err() && row.set("job", 1).is_err());
    Ok(())
}

fn rows_in_a_buffer_are_predicted_into_a_buffer(device: &OpenCl) -> Result<()> {
    let (random, count) = (&mut Random::new(9), size(20_000, 40));
    let recipe = Recipe { rounds: 2, ..Recipe::xgboost(Objective::Softmax { classes: 3 }, 3) };
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, count));
    let rows: Vec<f32> = rows.iter().map(|&value| value as f32).collect();
    let base = random.vec(3 * count, |random| random.between(-1.0, 1.0));
    let doubles: Vec<f64> = rows.iter().map(|&value| value.into()).collect();
    let mut wanted = oracle::margins(&model, &doubles, 0..2, Some(&base))?;
    // The budget makes it take the rows in several pieces.
    let (backend, queue): (Arc<dyn Backend>, _) = (Arc::new(device.with_budget(2 << 20)), device.queue()?);
    let predictor = model.predictor(&backend)?;
    let (page, out) = (Page::dense(queue.buffer_from(&rows)?, count, 7)?, device.buffer(3 * count)?);
    for kind in [Margin, Default::default()] {
        let options = PredictOptions { kind, rounds: None, base_margin: Some(&base) };
        let (walker, answer) = predictor.walker_on(&backend, count, &options)?;
        DeviceWalker::of(&*walker).expect("a device's walker").predict_page(&queue, &page, answer, &out)?;
        let wanted = if kind == Margin { &mut wanted } else { model.transform().apply_rows(&mut wanted, 3) };
        assert_same(&queue.read_vec(&out, ..wanted.len())?, wanted, kind);
    }
    Ok(())
}

fn several_backends_share_the_rows(backend: &Arc<dyn Backend>) -> Result<()> {
    let (random, recipe) = (&mut Random::new(10), Recipe::xgboost(Objective::SquaredError, 2));
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, 9000));
    let base = random.vec(18_000, |random| random.between(-1.0, 1.0));
    let predictor = model.predictor(&vec![backend.clone(), Arc::new(Cpu::new(1)?), backend.clone()])?;
    let options = PredictOptions { base_margin: Some(&base), ..asking(Margin) };
    let wanted = oracle::margins(&model, &rows, 0..recipe.rounds, Some(&base))?;
    for matrix in forms(random, &rows, recipe.columns, f64::NAN)? {
        assert_same(&predictor.predict_with(&matrix, &options)?, &wanted, &matrix);
    }
    Ok(())
}

fn many_threads_share_one_predictor(backend: &Arc<dyn Backend>) -> Result<()> {
    let (random, recipe) = (&mut Random::new(11), Recipe::plain());
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, 2400));
    let (predictor, wanted) =
        (&model.predictor(backend)?, oracle::margins(&model, &rows, 0..recipe.rounds, None)?);
    std::thread::scope(|scope| {
        for (rows, wanted) in rows.chunks(400 * recipe.columns).zip(wanted.chunks(400)) {
            scope.spawn(move || {
                for _ in 0..5 {
                    assert_same(predictor.predict_row(&rows[..7], &mut [0.0]).unwrap(), &wanted[..1], "row");
                    assert_same(
                        &predictor.predict(&Matrix::dense(rows, 7).unwrap()).unwrap(),
                        wanted,
                        "batch",
                    );
                }
            });
        }
    });
    Ok(())
}

fn a_large_input_streams_through_a_small_budget(device: &OpenCl) -> Result<()> {
    let (random, recipe) = (&mut Random::new(12), Recipe::lightgbm("regression", 1));
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, 40_000));
    let backend: Arc<dyn Backend> = Arc::new(device.with_budget(size_of_val(&*rows) / 4));
    let wanted = oracle::margins(&model, &rows, 0..recipe.rounds, None)?;
    for matrix in forms(random, &rows, recipe.columns, 0.0)? {
        assert_same(&model.predictor(&backend)?.predict(&matrix)?, &wanted, &matrix);
    }
    Ok(())
}
