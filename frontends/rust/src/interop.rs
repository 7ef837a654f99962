//! Predicting inside an application that has its own OpenCL context.
//!
//! `examples/interop.rs` is a whole program. This module needs the feature `interop`, which links the
//! OpenCL library at build time.

use std::sync::Arc;

pub use cl_sys;
use cl_sys::{cl_command_queue, cl_mem};
use clboost_core::backend::Backend;
use clboost_core::forest::Model;
use clboost_core::predict::{PredictOptions, Predictor};
use clboost_core::{Error, Result};
use clboost_opencl::predict::{DeviceWalker, Page};
use clboost_opencl::runtime::Queue;

/// A model that runs on the application's queue, from and into the application's buffers.
#[derive(Debug)]
pub struct QueuePredictor {
    predictor: Predictor,
    backend: Arc<dyn Backend>,
    queue: Queue,
}

impl QueuePredictor {
    /// A predictor on an in-order queue, in that queue's context. It retains both, and dropping it waits
    /// for the queue.
    ///
    /// # Safety
    /// `queue` is a valid command queue.
    pub unsafe fn new(model: &Model, queue: cl_command_queue) -> Result<Self> {
        // SAFETY: the caller's promise.
        let queue = unsafe { Queue::borrow(queue) }?;
        let backend: Arc<dyn Backend> = Arc::new(queue.device().clone());
        Ok(Self { predictor: model.predictor(&backend)?, backend, queue })
    }

    /// The number of values that a prediction with these options has for each row.
    pub fn columns(&self, options: &PredictOptions<'_>) -> Result<usize> {
        self.predictor.columns(options)
    }

    /// Queues the prediction of `rows` rows, after all that is on the queue already.
    ///
    /// `values` holds the rows end to end, as `float`s in the model's columns, with NaN for a missing one.
    /// `out` receives [`columns`](Self::columns) `float`s for each row. Neither visits the host, and only the
    /// first call for a range of rounds waits, to upload the trees.
    ///
    /// # Safety
    /// `values` and `out` are valid buffer objects that do not overlap. Kernels may read the first, and
    /// read and write the second.
    pub unsafe fn predict(
        &self,
        values: cl_mem,
        rows: usize,
        out: cl_mem,
        options: &PredictOptions<'_>,
    ) -> Result<()> {
        let device = self.queue.device();
        // SAFETY: the caller's promise.
        let (values, out) = unsafe { (device.borrow_buffer(values)?, device.borrow_buffer(out)?) };
        let page = Page::dense(values, rows, self.predictor.model().schema().columns().len())?;
        let (walker, answer) = self.predictor.walker_on(&self.backend, rows, options)?;
        let elsewhere = || Error::device(self.backend.id(), "predict", "the trees are on another backend");
        DeviceWalker::of(&*walker).ok_or_else(elsewhere)?.predict_page(&self.queue, &page, answer, &out)
    }
}
