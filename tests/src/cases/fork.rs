//! A forked child, which has its parent's objects and none of its threads.

use std::sync::Arc;

use clboost::Device;
use clboost_core::backend::Backend;
use clboost_core::{Placement, Result};

use super::device::LARGE;
use super::job;
use crate::harness::{Case, cases, in_own_process};

pub fn cases() -> Vec<Case> {
    cases![; large: a_forked_child_works_on_the_cpu_and_is_refused_opencl]
}

fn a_forked_child_works_on_the_cpu_and_is_refused_opencl(backend: &Arc<dyn Backend>) -> Result<()> {
    in_own_process(&[], || {
        let (data, auto) = (job::data()?, Device::auto());
        auto.backends(LARGE)?;
        let expected = job::train_and_predict(&job::data()?, &auto)?;
        let predictor = job::train(&data, backend)?.predictor(backend)?;
        predictor.predict(job::rows(&data))?;
        let child = move || -> Result<()> {
            for outcome in [
                job::train_and_predict(&data, backend),
                predictor.predict(job::rows(&data)).map(|found| found.into_vec()),
            ] {
                match backend.id().as_str() {
                    "cpu" => assert_eq!(outcome?, expected),
                    _ => assert!(outcome.expect_err("a refusal").to_string().contains("forked")),
                }
            }
            assert_eq!(auto.backends(LARGE)?[0].id(), "cpu");
            assert_eq!(job::train_and_predict(&data, &auto)?, expected);
            Ok(())
        };
        let mut status = -1;
        // SAFETY: the other threads are idle, and the child leaves by `_exit`, or by the alarm if it hangs.
        unsafe {
            let process = libc::fork();
            if process == 0 {
                libc::alarm(30);
                let outcome =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| child().expect("no error")));
                libc::_exit(outcome.is_err().into());
            }
            libc::waitpid(process, &raw mut status, 0);
        }
        assert_eq!(status, 0, "the child's status");
        Ok(())
    })
}
