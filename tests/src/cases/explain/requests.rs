//! The forms that rows come in, the options, and what is refused.

use std::path::Path;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::{Dataset, Matrix};
use clboost_core::explain::{Conditioning, ExplainOptions, Method};
use clboost_core::train::Objective;
use clboost_cpu::Cpu;
use clboost_opencl::OpenCl;

use super::oracle::Game;
use super::{Sample, assert_near, changed, using};
use crate::cases::forests::{Recipe, forms};
use crate::cases::saved::saved_models;
use crate::harness::{Case, Random, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        a_range_of_rounds_starts_from_each_rows_base_margin,
        what_cannot_be_explained_is_refused_with_the_reason;
        large: a_row_has_the_same_bits_in_any_form_and_batch,
        a_device_agrees_with_the_cpu_on_many_trees,
        many_rows_pass_through_a_small_memory,
        saved_models_are_explained_up_to_their_makers_margins,
    ]
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

fn a_range_of_rounds_starts_from_each_rows_base_margin(backend: &Arc<dyn Backend>) -> Result<()> {
    let recipe = Recipe { rounds: 4, columns: 4, ..Recipe::xgboost(Objective::Logistic, 2) };
    let (rows, mut random) = (size(300, 3), Random::new(1));
    let mut whole = Sample::new(&recipe, 1, rows)?;
    whole.model.set_best_iteration(Some(1));
    let wanted = |rounds| {
        let part = whole.model.slice(rounds)?;
        Result::<_>::Ok(whole.each(|output, row| Game::by_covers(&part, output, row, None).values()))
    };
    assert_near(&whole.explain(backend, &ExplainOptions::default())?, &wanted(0..2)?, 2e-6);

    let (margins, mut shifted) = (random.vec(2 * rows, |random| random.between(-2.0, 2.0)), wanted(1..4)?);
    for (at, values) in shifted.chunks_mut(5).enumerate() {
        values[4] += f64::from(margins[at] - whole.model.base_margin()[at % 2]);
    }
    let options = ExplainOptions { rounds: Some(1..4), ..ExplainOptions::default() };
    assert_near(
        &whole.explain(backend, &ExplainOptions { base_margin: Some(&margins), ..options.clone() })?,
        &shifted,
        2e-6,
    );
    let data = Dataset::new(Matrix::dense(&whole.rows, 4)?).with_base_margin(&margins)?;
    let shared = whole.model.explainer(&vec![backend.clone(), backend.clone()])?;
    assert_near(&shared.explain_data(&data, &options)?, &shifted, 2e-6);
    Ok(())
}

fn what_cannot_be_explained_is_refused_with_the_reason(backend: &Arc<dyn Backend>) -> Result<()> {
    let sample = Sample::new(&Recipe::plain(), 2, 2)?;
    let against =
        |values: &'static [f32], columns| Matrix::dense(values, columns).map(Method::Interventional);
    let fixing = |column| Some(Conditioning::Present(column));
    let refusals = [
        (ExplainOptions { rounds: Some(3..12), ..ExplainOptions::default() }, "0..11"),
        (ExplainOptions { base_margin: Some(&[0.0]), ..ExplainOptions::default() }, "base margin"),
        (ExplainOptions { condition: fixing(7), ..ExplainOptions::default() }, "no column 7"),
        (ExplainOptions { condition: fixing(0), ..using(Method::Approximate, false) }, "exact"),
        (using(against(&[0.0; 7], 7)?, true), "interactions"),
        (using(against(&[], 7)?, false), "no rows"),
        (using(against(&[0.0; 6], 6)?, false), "background"),
    ];
    for (options, reason) in refusals {
        let message = sample.explain(backend, &options).expect_err(reason).to_string();
        assert!(message.contains(reason), "{message}");
    }
    let (explainer, options) = (sample.model.explainer(backend)?, ExplainOptions::default());
    assert!(explainer.explain(&Matrix::dense(&[0.0f32; 8], 8)?, &options).is_err());
    assert!(explainer.explain(&Matrix::dense(&[0.0f32; 0], 7)?, &options)?.is_empty());

    let linear =
        Recipe { linear_leaves: true, ..Recipe::lightgbm("regression", 1) }.model(&mut Random::new(3))?;
    assert!(linear.explainer(backend).expect_err("linear").to_string().contains("linear leaves"));
    let model = changed(&sample.model, |tree| tree.nodes.iter_mut().for_each(|node| node.cover = 0.0))?;
    let uncovered = Sample { model, ..sample };
    assert!(uncovered.explain(backend, &options).expect_err("covers").to_string().contains("covers"));
    uncovered.explain(backend, &uncovered.against_background()?).map(drop)
}

fn a_row_has_the_same_bits_in_any_form_and_batch(backend: &Arc<dyn Backend>) -> Result<()> {
    for (recipe, absent) in [(Recipe::plain(), f64::NAN), (Recipe::lightgbm("regression", 1), 0.0)] {
        let mut sample = Sample::new(&Recipe { categories: 9, ..recipe }, 4, 300)?;
        let singles: Vec<f32> = sample.rows.iter().map(|&value| value as f32).collect();
        sample.rows = widened(&singles);
        let (explainer, random) = (sample.model.explainer(backend)?, &mut Random::new(4));
        let all_forms = [forms(random, &singles, 7, absent)?, forms(random, &sample.rows, 7, absent)?];
        for options in sample.all_kinds()? {
            let (whole, columns) = (sample.explain(backend, &options)?, explainer.columns(&options));
            for (matrix, rows) in all_forms.iter().flatten().zip([0..300, 7..8, 1..290].into_iter().cycle()) {
                let part = explainer.explain(&matrix.slice(rows.clone()), &options)?;
                assert!(part == whole[rows.start * columns..rows.end * columns], "{:?}", matrix.storage());
            }
        }
    }
    Ok(())
}

fn a_device_agrees_with_the_cpu_on_many_trees(device: &OpenCl) -> Result<()> {
    let recipe = Recipe { rounds: 150, columns: 20, depth: 9, thresholds: 600, ..Recipe::plain() };
    let sample = Sample::new(&recipe, 5, 20)?;
    let (cpu, device): (Arc<dyn Backend>, Arc<dyn Backend>) =
        (Arc::new(Cpu::new(1)?), Arc::new(device.clone()));
    for options in sample.all_kinds()? {
        assert_near(&sample.explain(&device, &options)?, &widened(&sample.explain(&cpu, &options)?), 2e-6);
    }
    Ok(())
}

fn many_rows_pass_through_a_small_memory(device: &OpenCl) -> Result<()> {
    let mut sample = Sample::new(&Recipe { rounds: 2, ..Recipe::plain() }, 6, 6000)?;
    let (small, large): (Arc<dyn Backend>, Arc<dyn Backend>) =
        (Arc::new(device.with_budget(256 << 10)), Arc::new(device.clone()));
    let margins: Vec<f32> = (0..6000).map(|row| row as f32).collect();
    for options in sample.all_kinds()? {
        let options = ExplainOptions { base_margin: Some(&margins), ..options };
        assert!(sample.explain(&small, &options)? == sample.explain(&large, &options)?);
    }
    std::mem::swap(&mut sample.rows, &mut sample.background);
    let options = sample.against_background()?;
    assert!(sample.explain(&small, &options)? == sample.explain(&large, &options)?);
    Ok(())
}

fn saved_models_are_explained_up_to_their_makers_margins(
    backend: &Arc<dyn Backend>,
    shared: &Path,
) -> Result<()> {
    for saved in saved_models(shared)? {
        let Ok(explainer) = saved.model.explainer(backend) else {
            assert!(saved.model.members().iter().any(|member| !member.tree.linear.is_empty()));
            continue;
        };
        let (columns, margins) = (saved.model.schema().columns().len(), saved.expected("margin")?);
        let options = ExplainOptions { rounds: Some(0..saved.model.rounds()), ..ExplainOptions::default() };
        let values = explainer.explain(&Matrix::dense(&saved.rows, columns)?, &options)?;
        let sums: Vec<f32> = values.chunks(columns + 1).map(|row| row.iter().sum()).collect();
        assert_near(&sums, &margins, 1e-4);
    }
    Ok(())
}
