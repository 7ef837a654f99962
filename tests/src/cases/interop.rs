//! Predicting in an application's own context. opencl3 plays the application.

use std::ptr::null_mut;
use std::sync::Arc;

use clboost::interop::QueuePredictor;
use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::predict::{PredictKind, PredictOptions};
use clboost_cpu::Cpu;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::job;
use crate::harness::{Case, cases};

pub fn cases() -> Vec<Case> {
    cases![predictions_go_from_and_into_an_application_s_buffers]
}

fn buffer(context: &Context, len: usize) -> Buffer<f32> {
    // SAFETY: there is no host pointer.
    unsafe { Buffer::create(context, CL_MEM_READ_WRITE, len, null_mut()) }.expect("a buffer")
}

fn predictions_go_from_and_into_an_application_s_buffers(device: &clboost_opencl::OpenCl) -> Result<()> {
    let (data, cpu): (_, Arc<dyn Backend>) = (job::data()?, Arc::new(Cpu::new(1)?));
    let (model, rows) = (job::train(&data, &cpu)?, data.rows());
    let name = &job::description(device)?.name;
    let mut all = get_all_devices(CL_DEVICE_TYPE_ALL).expect("devices").into_iter().map(Device::new);
    let same = all.find(|other| other.name().is_ok_and(|other| other.trim() == name)).expect("the device");
    let [context, other_context] = [(); 2].map(|()| Context::from_device(&same).expect("a context"));
    let queue = CommandQueue::create_default(&context, 0).expect("a queue");
    let mut values = buffer(&context, rows * data.columns());
    // SAFETY: all objects are live, and the transfers block.
    unsafe {
        queue.enqueue_write_buffer(&mut values, CL_BLOCKING, 0, &job::values(), &[]).expect("a write");
        let predictor = QueuePredictor::new(&model, queue.get())?;
        for kind in [PredictKind::Value, PredictKind::Leaf] {
            let options = PredictOptions { kind, ..PredictOptions::default() };
            let mut found = vec![f32::NAN; rows * predictor.columns(&options)?];
            let out = buffer(&context, found.len());
            predictor.predict(values.get(), rows, out.get(), &options)?;
            queue.enqueue_read_buffer(&out, CL_BLOCKING, 0, &mut found, &[]).expect("a read");
            assert_eq!(found, *model.predictor(&cpu)?.predict_with(job::rows(&data), &options)?);
        }
        let mistakes = [
            (rows + 1, buffer(&context, rows + 1), "do not fill"),
            (rows, buffer(&context, rows - 1), "has room for"),
            (rows, buffer(&other_context, rows), "another context"),
        ];
        for (rows, out, cause) in mistakes {
            let outcome = predictor.predict(values.get(), rows, out.get(), &PredictOptions::default());
            assert!(outcome.expect_err("a refusal").to_string().contains(cause));
        }
    }
    // The application's references outlive ours.
    queue.finish().expect("a queue that still works");
    Ok(())
}
