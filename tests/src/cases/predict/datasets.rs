//! Data sets, which keep their rows on the device and remember their margins.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::{Dataset, Matrix};
use clboost_core::forest::{Member, Model};
use clboost_core::predict::PredictKind::{Leaf, Margin};
use clboost_core::predict::PredictOptions;
use clboost_core::train::Objective;
use clboost_opencl::OpenCl;

use super::asking;
use super::oracle::{self, assert_same};
use crate::cases::forests::{Recipe, forms};
use crate::harness::{Case, Random, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        remembered_margins_are_never_stale,
        trees_whose_margins_are_remembered_are_not_walked_again,
        sparse_pages_with_uneven_rows_stay_on_the_device;
        large: several_devices_each_keep_their_share_of_the_rows,
        rows_that_do_not_fit_the_budget_are_streamed_each_time,
    ]
}

/// `model` with each tree changed by `change`.
fn altered(model: &Model, mut change: impl FnMut(usize, &mut Member)) -> Result<Model> {
    let mut other = model.slice(0..0)?;
    for round in 0..model.rounds() {
        let mut members = model.members_of(round..=round)?.to_vec();
        members.iter_mut().for_each(|member| change(round, member));
        other.add_round(members)?;
    }
    Ok(other)
}

fn remembered_margins_are_never_stale(backend: &Arc<dyn Backend>) -> Result<()> {
    let (random, count) = (&mut Random::new(1), size(500, 20));
    let recipe = Recipe { rounds: 6, ..Recipe::xgboost(Objective::Softprob { classes: 2 }, 2) };
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, count));
    let stranger = recipe.model(random)?;
    let mut rebased = Recipe { rounds: 0, ..Recipe::xgboost(Objective::Gamma, 2) }.model(random)?;
    (0..6).try_for_each(|round| rebased.add_round(model.members_of(round..=round)?.to_vec()))?;
    let reweighed = altered(&model, |round, member| member.weight = if round == 1 { 0.5 } else { 1.0 })?;
    let regrouped = altered(&model, |round, member| member.output ^= u32::from(round == 0))?;
    let base = random.vec(2 * count, |random| random.between(-1.0, 1.0));
    let plain = Dataset::new(Matrix::dense(&rows, recipe.columns)?);
    let based = plain.clone().with_base_margin(&base)?;
    let calls = [
        (&model, 0..2, &plain),
        (&model, 0..2, &plain),
        (&model, 0..4, &plain),
        (&model, 0..3, &plain),
        (&reweighed, 0..4, &plain),
        (&model, 0..4, &plain),
        (&regrouped, 0..5, &plain),
        (&model, 1..5, &plain),
        (&model, 0..1, &plain),
        (&rebased, 0..2, &plain),
        (&model, 0..2, &based),
        (&model, 0..6, &based),
        (&model, 0..6, &plain),
        (&stranger, 0..6, &plain),
    ];
    for (call, (model, rounds, data)) in calls.into_iter().enumerate() {
        let (predictor, options) =
            (model.predictor(backend)?, PredictOptions { rounds: Some(rounds.clone()), ..asking(Margin) });
        let mut wanted = oracle::margins(model, &rows, rounds, data.targets().base_margin.as_deref())?;
        assert_same(&predictor.predict_data(data, &options)?, &wanted, call);
        let values = predictor.predict_data(data, &PredictOptions { kind: Default::default(), ..options })?;
        assert_same(&values, model.transform().apply_rows(&mut wanted, 2), call);
    }
    Ok(())
}

/// A data set of sparse batches of very different sizes, with the number of passes over them.
fn batches(
    random: &mut Random,
    rows: &[f64],
    columns: usize,
) -> Result<(Dataset<'static>, Arc<AtomicUsize>)> {
    let [.., sparse] = forms(random, rows, columns, f64::NAN)?;
    let (passes, count) = (Arc::new(AtomicUsize::new(0)), sparse.rows());
    let counter = passes.clone();
    let data = Dataset::from_batches(move || {
        counter.fetch_add(1, Ordering::Relaxed);
        [0..1, 1..count - 40, count - 40..count - 3, count - 3..count]
            .map(|part| Ok(Dataset::new(sparse.slice(part))))
    })?;
    passes.store(0, Ordering::Relaxed);
    Ok((data, passes))
}

fn trees_whose_margins_are_remembered_are_not_walked_again(backend: &Arc<dyn Backend>) -> Result<()> {
    let (random, recipe) = (&mut Random::new(2), Recipe::plain());
    let (model, rows) = (recipe.model(random)?, recipe.rows(random, 50));
    // The source changes behind the data set's back, which shows which trees see which rows.
    let later = recipe.rows(random, 50);
    let (mut passes, sources) = (0, [rows.clone(), later.clone()]);
    let data = Dataset::from_batches(move || {
        passes += 1;
        [Matrix::dense(sources[usize::from(passes > 2)].clone(), 7).map(Dataset::new)]
    })?;
    let early = model.slice(0..4)?.predictor(backend)?.predict_data(&data, &asking(Margin))?;
    assert_same(&early, &oracle::margins(&model, &rows, 0..4, None)?, "the first rounds");
    let wanted = oracle::margins(&model, &later, 4..recipe.rounds, Some(&early))?;
    assert_same(&model.predictor(backend)?.predict_data(&data, &asking(Margin))?, &wanted, "the rest");
    Ok(())
}

/// Predicts batches again and again with different models, and returns how often they were read.
fn passes_over_batches(backends: Vec<Arc<dyn Backend>>, count: usize) -> Result<usize> {
    let (random, recipe) = (&mut Random::new(3), Recipe { rounds: 4, ..Recipe::plain() });
    let mut rows = recipe.rows(random, count);
    rows[14..35].fill(f64::NAN);
    let (data, passes) = batches(random, &rows, recipe.columns)?;
    let base = random.vec(count, |random| random.between(-1.0, 1.0));
    for _ in 0..2 {
        let model = recipe.model(random)?;
        let (predictor, mut margins) = (model.predictor(&backends)?, vec![0.0; count]);
        assert_same(
            &predictor.predict_data(&data, &asking(Leaf))?,
            &oracle::leaves(&model, &rows, 0..4)?,
            "leaves",
        );
        predictor.predict_data_into(
            &data,
            &PredictOptions { base_margin: Some(&base), ..asking(Margin) },
            &mut margins,
        )?;
        assert_same(&margins, &oracle::margins(&model, &rows, 0..4, Some(&base))?, "margins");
    }
    Ok(passes.load(Ordering::Relaxed))
}

fn sparse_pages_with_uneven_rows_stay_on_the_device(device: &OpenCl) -> Result<()> {
    assert_eq!(passes_over_batches(vec![Arc::new(device.clone())], size(3000, 150))?, 2);
    Ok(())
}

fn several_devices_each_keep_their_share_of_the_rows(device: &OpenCl) -> Result<()> {
    assert_eq!(passes_over_batches(vec![Arc::new(device.clone()), Arc::new(device.clone())], 3000)?, 2);
    Ok(())
}

fn rows_that_do_not_fit_the_budget_are_streamed_each_time(device: &OpenCl) -> Result<()> {
    assert_eq!(passes_over_batches(vec![Arc::new(device.with_budget(1 << 20))], 20_000)?, 4);
    Ok(())
}
