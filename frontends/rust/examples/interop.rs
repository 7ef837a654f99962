//! Predicts from and into an application's own OpenCL buffers.
//!
//! `cargo run --example interop --features interop`

use std::ptr::{null, null_mut};

use clboost::interop::QueuePredictor;
use clboost::interop::cl_sys::*;
use clboost::{Dataset, Device, Matrix, Params, PredictOptions};

const ROWS: usize = 100;

fn main() -> clboost::Result<()> {
    let mut values: Vec<f32> = (0..ROWS).map(|row| row as f32).collect();
    let labels: Vec<f32> = values.iter().map(|value| value * value).collect();
    let data = Dataset::new(Matrix::dense(values.clone(), 1)?).with_labels(labels)?;
    let model = clboost::train(&Params::default(), &data, 50, &Device::auto())?;

    let mut predictions = [0f32; ROWS];
    let bytes = size_of_val(&predictions);
    // SAFETY: each call gets live objects, and host memory of the size that it is told.
    unsafe {
        // What the application has anyway.
        let (mut platform, mut device) = (null_mut(), null_mut());
        assert_eq!(clGetPlatformIDs(1, &mut platform, null_mut()), CL_SUCCESS);
        assert_eq!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()), CL_SUCCESS);
        let context = clCreateContext(null(), 1, &device, None, null_mut(), null_mut());
        let queue = clCreateCommandQueue(context, device, 0, null_mut());
        let rows =
            clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values.as_mut_ptr().cast(), null_mut());
        let out = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, null_mut(), null_mut());
        assert!(![context, queue, rows, out].contains(&null_mut()));

        let predictor = QueuePredictor::new(&model, queue)?;
        predictor.predict(rows, ROWS, out, &PredictOptions::default())?;

        // The application's next command sees the predictions.
        let target = predictions.as_mut_ptr().cast();
        assert_eq!(
            clEnqueueReadBuffer(queue, out, CL_TRUE, 0, bytes, target, 0, null(), null_mut()),
            CL_SUCCESS
        );
        clReleaseMemObject(rows);
        clReleaseMemObject(out);
        clReleaseCommandQueue(queue);
        clReleaseContext(context);
    }
    println!("12 squared is about {:.0}", predictions[12]);
    Ok(())
}
