//! A failure at each driver call in turn.

use std::sync::Arc;

use clboost_core::backend::Backend;
use clboost_core::data::{Categories, Column, ColumnKind, Dataset, Matrix, Schema, offsets_of};
use clboost_core::explain::{ExplainOptions, Method};
use clboost_core::{Error, Result};
use clboost_opencl::OpenCl;
use clboost_opencl::runtime::Grid;
use clboost_opencl::runtime::faults::{Fault, inject, live_objects, objects_in_use, open_apart};

use super::job;
use super::training::cpu;
use super::training::paging::{Hosted, least_budget};
use super::training::sample::train;
use crate::harness::{Case, cases, in_own_process};

pub fn cases() -> Vec<Case> {
    cases![;
        large: a_fault_while_opening_or_building_is_an_error_and_leaks_nothing,
        a_fault_while_training_or_predicting_is_an_error_and_the_retry_succeeds,
        a_fault_while_explaining_is_an_error_and_the_retry_succeeds,
        a_fault_while_paging_is_an_error_and_the_retry_succeeds,
        a_fault_while_ranking_sparse_categories_is_an_error_and_the_retry_succeeds,
    ]
}

/// Calls `attempt` for each kind of fault and each call, until it says that the job had no such call.
fn sweep(mut attempt: impl FnMut(Fault, usize) -> Result<bool>) -> Result<()> {
    let mut injected = 0;
    for fault in [Fault::Passing, Fault::LostDevice] {
        let mut call = 0;
        while attempt(fault, call)? {
            call += 1;
        }
        assert!(call > 10, "the job made only {call} calls");
        injected += call;
    }
    println!("note: {injected} faults injected");
    Ok(())
}

/// The job must give the injected error, or else have done without the call and be right.
fn judge<T: PartialEq>(outcome: Result<T>, expected: &T, place: (Fault, usize, Option<&str>)) {
    match outcome {
        Ok(found) => assert!(found == *expected, "a wrong result after {place:?}"),
        Err(error @ Error::Device { .. }) if error.to_string().contains("CL_OUT_OF_RESOURCES") => {}
        Err(error) => panic!("{place:?} came out as: {error}"),
    }
}

fn a_fault_while_opening_or_building_is_an_error_and_leaks_nothing(device: &OpenCl) -> Result<()> {
    let description = job::description(device)?;
    let job = || {
        let device = open_apart(description)?;
        let mut kernel = device.program(&[include_str!("runtime.cl")], &[])?.kernel("multiply_add")?;
        let queue = device.queue()?;
        let (factors, sums) = (queue.buffer_from(&[2f32, 3.0])?, queue.zeros::<f32>(2)?);
        queue.launch(&mut kernel, Grid::linear(1, 2), (&factors, &factors, &sums))?;
        queue.read_vec(&sums, ..)
    };
    in_own_process(&[], || {
        let before = live_objects();
        sweep(|fault, call| {
            let (outcome, function) = inject(fault, call, job);
            judge(outcome, &vec![4.0, 9.0], (fault, call, function));
            assert_eq!(live_objects(), before, "a leak after {fault:?} in call {call}, {function:?}");
            Ok(function.is_some())
        })
    })
}

/// Sweeps the job that `prepare` makes. The retry runs the same job, with whatever the failure left in the
/// caches of its data sets, predictors and explainers.
fn sweep_with_retries<T: PartialEq, Job: Fn() -> Result<T>>(
    device: &OpenCl,
    prepare: impl Fn() -> Result<Job>,
) -> Result<()> {
    let expected = prepare()?()?;
    device.release_idle_memory();
    let before = objects_in_use(device);
    sweep(|fault, call| {
        let job = prepare()?;
        let (outcome, function) = inject(fault, call, &job);
        let place = (fault, call, function);
        judge(outcome, &expected, place);
        assert!(job()? == expected, "a wrong retry after {place:?}");
        drop(job);
        device.release_idle_memory();
        assert_eq!((device.memory_use().live, objects_in_use(device)), (0, before), "a leak after {place:?}");
        Ok(function.is_some())
    })
}

fn a_fault_while_training_or_predicting_is_an_error_and_the_retry_succeeds(device: &OpenCl) -> Result<()> {
    in_own_process(&[], || {
        let backend: &Arc<dyn Backend> = &(Arc::new(device.clone()) as _);
        let model = job::train(&job::data()?, backend)?;
        sweep_with_retries(device, || {
            let (data, predictor) = (job::data()?, model.predictor(backend)?);
            Ok(move || {
                Ok([job::train_and_predict(&data, backend)?, predictor.predict(job::rows(&data))?.into_vec()])
            })
        })
    })
}

fn a_fault_while_explaining_is_an_error_and_the_retry_succeeds(device: &OpenCl) -> Result<()> {
    in_own_process(&[], || {
        let (backend, data): (Arc<dyn Backend>, _) = (Arc::new(device.clone()), job::data()?);
        let (model, rows) = (job::train(&data, &cpu()?)?, &job::rows(&data).slice(0..20));
        let methods = [Method::Exact, Method::Approximate, Method::Interventional(rows.slice(0..3))];
        let requests = methods.map(|method| ExplainOptions { method, ..ExplainOptions::default() });
        let requests =
            &[&requests[..], &[ExplainOptions { interactions: true, ..ExplainOptions::default() }]].concat();
        sweep_with_retries(device, || {
            let explainer = model.explainer(&backend)?;
            Ok(move || {
                requests.iter().map(|options| explainer.explain(rows, options)).collect::<Result<Vec<_>>>()
            })
        })
    })
}

fn a_fault_while_paging_is_an_error_and_the_retry_succeeds(device: &OpenCl) -> Result<()> {
    in_own_process(&[], || {
        let hosted = &Hosted(vec![Arc::new(device.clone())]);
        let data = || job::data()?.select_rows(&(0..200).cycle().take(1000).collect::<Vec<_>>());
        // Small histograms and a metric that sorts let few rows outgrow the least budget.
        let settings = "max_depth=2 max_bin=4 eval_metric=auc";
        let settings = &format!("{settings} device_memory={}", least_budget(settings, &data()?, hosted));
        let unhosted = train(settings, &data()?, 1, &hosted.0[0]);
        assert!(matches!(unhosted, Err(Error::Limit(_))), "the rows need no paging");
        sweep_with_retries(device, || data().map(|data| move || train(settings, &data, 1, hosted)))
    })
}

fn a_fault_while_ranking_sparse_categories_is_an_error_and_the_retry_succeeds(device: &OpenCl) -> Result<()> {
    const ROWS: usize = 120;
    const COLUMNS: usize = 600;
    let data = || {
        let indices: Vec<u32> = (0..ROWS as u32).flat_map(|row| [0, 1 + row * 37 % 599]).collect();
        let values: Vec<f32> = (0..ROWS).flat_map(|row| [(row % 7) as f32, 1.0]).collect();
        let mut columns = vec![Column::default(); COLUMNS];
        columns[0].kind = ColumnKind::Categorical(Categories::Unnamed);
        Dataset::new(Matrix::csr(offsets_of([2; ROWS]), indices, values, COLUMNS)?)
            .with_schema(Schema::new(columns)?)?
            .with_labels((0..ROWS).map(|row| (row % 7 % 3) as f32).collect::<Vec<_>>())?
            .with_groups(&[ROWS / 4; 4])
    };
    in_own_process(&[], || {
        let backend: &Arc<dyn Backend> = &(Arc::new(device.clone()) as _);
        let settings = "objective=rank:ndcg num_leaves=3 min_child_weight=0 subsample=0.9";
        sweep_with_retries(device, || {
            let data = data()?;
            Ok(move || train(settings, &data, 1, backend)?.evaluate(&data, &[], backend))
        })
    })
}
