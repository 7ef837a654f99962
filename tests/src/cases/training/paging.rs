//! Training on more rows than a budget holds.

use std::ops::ControlFlow;
use std::sync::Arc;

use clboost_core::backend::Backend;
use clboost_core::data::{Dataset, Matrix};
use clboost_core::train::{Evaluation, Trainer};
use clboost_core::{Error, Placement, Result, Work};
use clboost_opencl::OpenCl;

use super::cpu;
use super::digests::JOBS;
use super::sample::{Labels, Sample, assert_same, params, train};
use crate::harness::Random;

/// Enough that most are streamed under the least budget that works.
const ROWS: usize = 6000;

/// Some backends, with the CPU to look after what they cannot hold.
#[derive(Debug)]
pub struct Hosted(pub Vec<Arc<dyn Backend>>);

impl Placement for Hosted {
    fn backends(&self, _work: Work) -> Result<Vec<Arc<dyn Backend>>> {
        Ok(self.0.clone())
    }

    fn host(&self) -> Result<Option<Arc<dyn Backend>>> {
        cpu().map(Some)
    }
}

/// The budget that the refusal of a far smaller one names.
pub fn least_budget(settings: &str, data: &Dataset<'_>, device: &Hosted) -> usize {
    let refusal = train(&format!("{settings} device_memory=1000"), data, 1, device);
    let Err(Error::Limit(message)) = refusal else { panic!("1000 bytes were not refused with {settings}") };
    let after = message.split("at least ").nth(1).and_then(|rest| rest.split(';').next());
    after.and_then(|bytes| bytes.parse().ok()).unwrap_or_else(|| panic!("no budget is named in: {message}"))
}

pub fn any_budget_trains_the_same_model(backend: &Arc<dyn Backend>) -> Result<()> {
    let (sample, device) = (Sample::draw(ROWS, 21), Hosted(vec![backend.clone()]));
    for ((settings, labels, _), extra) in JOBS.into_iter().zip([100_000, 300_000].into_iter().cycle()) {
        let data = sample.dataset(labels)?;
        let budgeted = format!("{settings} device_memory={}", least_budget(settings, &data, &device) + extra);
        assert_same(&train(&budgeted, &data, 2, &device)?, &train(settings, &data, 2, &cpu()?)?, &budgeted)?;
    }
    Ok(())
}

pub fn the_least_budget_is_enough_and_less_is_refused(backend: &Arc<dyn Backend>) -> Result<()> {
    let (data, device) = (Sample::draw(ROWS, 22).dataset(Labels::Real)?, Hosted(vec![backend.clone()]));
    let least = least_budget("max_depth=3", &data, &device);
    let with = |bytes: usize| train(&format!("max_depth=3 device_memory={bytes}"), &data, 1, &device);
    assert!(matches!(with(least - 32), Err(Error::Limit(_))));
    assert_same(&with(least)?, &train("max_depth=3", &data, 1, &cpu()?)?, "the least budget")
}

pub fn streamed_queries_and_evaluation_sets_give_the_same_scores(backend: &Arc<dyn Backend>) -> Result<()> {
    let ranked = |rows: usize, seed| {
        Sample::draw(rows, seed).dataset(Labels::Classes(2))?.with_groups(&vec![25; rows / 25])
    };
    let (data, valid) = (ranked(ROWS, 23)?, ranked(1000, 24)?);
    let device = Hosted(vec![backend.clone(), cpu()?]);
    let run = |settings: &str| -> Result<_> {
        let (mut trainer, mut scores) =
            (Trainer::new(&params(settings)?, &data, &device)?, Vec::<Evaluation>::new());
        trainer.watch("train", &data)?;
        trainer.watch("valid", &valid)?;
        trainer.run(3, None, |_, evaluations| {
            scores.extend_from_slice(evaluations);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok((trainer.into_model(), scores))
    };
    let settings = "objective=rank:ndcg max_depth=3 eval_metric=ndcg@5 eval_metric=auc";
    let budget = 2 * least_budget(settings, &data, &Hosted(vec![backend.clone()])) + 50_000;
    let (paged, whole) = (run(&format!("{settings} device_memory={budget}"))?, run(settings)?);
    assert_eq!(paged.1, whole.1);
    assert_same(&paged.0, &whole.0, settings)
}

pub fn an_empty_evaluation_set_beside_a_full_device_is_as_on_an_empty_one(
    backend: &Arc<dyn Backend>,
) -> Result<()> {
    let (data, device) = (Sample::draw(ROWS, 27).dataset(Labels::Real)?, Hosted(vec![backend.clone()]));
    let run = |settings: &str| -> Result<_> {
        let mut trainer = Trainer::new(&params(settings)?, &data, &device)?;
        let scores = trainer
            .watch("empty", &data.select_rows(&[])?)
            .and_then(|()| trainer.step())
            .and_then(|()| trainer.evaluate());
        Ok(format!("{scores:?}"))
    };
    assert_eq!(
        run(&format!("max_depth=2 device_memory={}", least_budget("max_depth=2", &data, &device)))?,
        run("max_depth=2")?
    );
    Ok(())
}

pub fn sparse_pages_of_uneven_rows_train_the_same_model(backend: &Arc<dyn Backend>) -> Result<()> {
    const COLUMNS: usize = 3000;
    let (mut random, mut offsets, mut columns, mut labels) =
        (Random::new(25), vec![0], Vec::new(), Vec::new());
    for row in 0..ROWS {
        let step = if row % 1000 == 999 { 1 } else { 400 + random.below(600) };
        columns.extend((random.below(20) as u32..COLUMNS as u32).step_by(step));
        labels.push(columns[offsets[row]] as f32);
        offsets.push(columns.len());
    }
    let values = vec![1.0f32; columns.len()];
    let data = Dataset::new(Matrix::csr(offsets, columns, values, COLUMNS)?).with_labels(labels)?;
    let device = Hosted(vec![backend.clone()]);
    let budgeted =
        format!("max_depth=3 device_memory={}", least_budget("max_depth=3", &data, &device) + 100_000);
    assert_same(&train(&budgeted, &data, 2, &device)?, &train("max_depth=3", &data, 2, &cpu()?)?, &budgeted)
}

pub fn a_small_device_is_well_used_and_never_overfilled(device: &OpenCl) -> Result<()> {
    const ROOM: usize = 2 << 20;
    let (data, small) = (Sample::draw(100_000, 26).dataset(Labels::Real)?, device.with_budget(ROOM));
    let model = train("max_depth=4", &data, 2, &Hosted(vec![Arc::new(small.clone())]))?;
    let used = small.memory_use();
    assert!((ROOM / 2..=ROOM).contains(&used.peak) && used.live == 0, "{used:?}");
    assert_same(&model, &train("max_depth=4", &data, 2, &cpu()?)?, "a small device")
}
