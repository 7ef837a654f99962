//! A long-lived process: many threads, and many calls.

use std::sync::{Arc, Barrier};

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_opencl::runtime::faults::live_objects;

use super::job;
use crate::harness::{Case, cases, in_own_process};

pub fn cases() -> Vec<Case> {
    cases![;
        large: sixteen_threads_share_a_model_a_data_set_and_a_device,
        memory_does_not_grow_over_many_fits_and_predictions,
    ]
}

fn sixteen_threads_share_a_model_a_data_set_and_a_device(backend: &Arc<dyn Backend>) -> Result<()> {
    const THREADS: usize = 16;
    let expected = job::train_and_predict(&job::data()?, backend)?;
    // Neither has been used yet, so the threads also race to fill their caches.
    let (data, predictor) = (job::data()?, job::train(&job::data()?, backend)?.predictor(backend)?);
    let start = Barrier::new(THREADS);
    let work = |thread: usize| {
        start.wait();
        for turn in 0..20 {
            let rows = thread..thread + 1 + turn * 9;
            assert_eq!(*predictor.predict(&job::rows(&data).slice(rows.clone()))?, expected[rows]);
            if turn % 8 == thread % 8 {
                assert_eq!(job::train_and_predict(&data, backend)?, expected);
            }
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..THREADS).map(|thread| scope.spawn(move || work(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread fails"))
    })
}

fn memory_does_not_grow_over_many_fits_and_predictions(backend: &Arc<dyn Backend>) -> Result<()> {
    // Allocators settle in steps. Over 100,000 predictions, a leak of 32 bytes in each would exceed this.
    const SLACK: usize = 3 << 20;
    // Drivers for the CPU would take too long over the full count.
    let fits = if backend.id().starts_with("opencl") { 100 } else { 1000 };
    in_own_process(&[], || {
        let data = job::data()?;
        let (predictor, rows) =
            (job::train(&data, backend)?.predictor(backend)?, job::rows(&data).slice(0..8));
        let after = |fits: usize| -> Result<_> {
            for _ in 0..fits {
                job::train(&job::data()?, backend)?;
                (0..100).try_for_each(|_| predictor.predict(&rows).map(drop))?;
            }
            Ok((memory_stats::memory_stats().expect("the process's size").physical_mem, live_objects()))
        };
        let ((warm_bytes, warm_objects), (bytes, objects)) = (after(20)?, after(fits)?);
        assert!(bytes <= warm_bytes + SLACK, "grew from {warm_bytes} to {bytes} bytes");
        assert!(objects <= warm_objects, "grew from {warm_objects} to {objects} of the driver's objects");
        Ok(())
    })
}
