//! A failure at each driver call in turn.

use std::sync::Arc;

use clboost_core::backend::Backend;
use clboost_core::{Error, Result};
use clboost_opencl::OpenCl;
use clboost_opencl::runtime::Grid;
use clboost_opencl::runtime::faults::{Fault, inject, live_objects, open_apart};

use super::job;
use crate::harness::{Case, cases, in_own_process};

pub fn cases() -> Vec<Case> {
    cases![;
        large: a_fault_while_opening_or_building_is_an_error_and_leaks_nothing,
        a_fault_while_training_or_predicting_is_an_error_and_the_retry_succeeds,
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

fn a_fault_while_training_or_predicting_is_an_error_and_the_retry_succeeds(device: &OpenCl) -> Result<()> {
    in_own_process(&[], || {
        let backend: Arc<dyn Backend> = Arc::new(device.clone());
        let model = job::train(&job::data()?, &backend)?;
        let expected = [(); 2].map(|()| job::train_and_predict(&job::data()?, &backend));
        let expected = expected.into_iter().collect::<Result<Vec<_>>>()?;
        device.release_idle_memory();
        let before = live_objects();
        sweep(|fault, call| {
            // The retry gets the same data set and predictor, with whatever the failure left in their caches.
            let (data, predictor) = (job::data()?, model.predictor(&backend)?);
            let job = || {
                Ok(vec![
                    job::train_and_predict(&data, &backend)?,
                    predictor.predict(job::rows(&data))?.into_vec(),
                ])
            };
            let (outcome, function) = inject(fault, call, job);
            let place = (fault, call, function);
            judge(outcome, &expected, place);
            assert!(job()? == expected, "a wrong retry after {place:?}");
            drop((data, predictor));
            device.release_idle_memory();
            assert_eq!((device.memory_use().live, live_objects()), (0, before), "a leak after {place:?}");
            Ok(function.is_some())
        })
    })
}
