//! Times what Python cannot reach: prediction from and into the device's memory, and the upload alone.
//!
//! `resident MODEL ROWS OUT [COUNT]...`: the files `ROWS` and `OUT` hold row-major `f32`s. It prints the
//! seconds that the model takes on the first million rows, and then those of uploading each `COUNT` rows.

use std::sync::Arc;

use clboost::{Error, Model, PredictOptions, Result};
use clboost_benches::{median_time, opencl};
use clboost_core::backend::Backend;
use clboost_opencl::predict::{DeviceWalker, Page};

const MOST_ROWS: usize = 1_000_000;
const RUNS: usize = 9;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [model, rows, out, counts @ ..] = arguments.as_slice() else {
        return Err(Error::Data("give MODEL ROWS OUT [COUNT]...".into()));
    };
    let (model, options) = (Model::load(model)?, PredictOptions::default());
    let bytes = std::fs::read(rows).map_err(|cause| Error::io(rows, cause))?;
    let (values, columns): (&[f32], _) = (bytemuck::cast_slice(&bytes), model.schema().columns().len());
    let device = opencl().expect("an OpenCL device");
    let (queue, rows) = (device.queue()?, MOST_ROWS.min(values.len() / columns));
    let page = Page::dense(queue.buffer_from(&values[..rows * columns])?, rows, columns)?;

    let backend: Arc<dyn Backend> = Arc::new(device.clone());
    let predictor = model.predictor(&backend)?;
    let (walker, answer) = predictor.walker_on(&backend, rows, &options)?;
    let walker = DeviceWalker::of(&*walker).expect("an OpenCL walker");
    let results = device.buffer(rows * predictor.columns(&options)?)?;
    let predict = || walker.predict_page(&queue, &page, answer, &results).and_then(|()| queue.finish());
    println!("{}", median_time(RUNS, || predict().expect("predictions")).as_secs_f64());

    for count in counts {
        let part = &values[..count.parse::<usize>().expect("a number of rows") * columns];
        let buffer = device.buffer(part.len())?;
        let upload = || queue.write(&buffer, 0, part).and_then(|()| queue.finish());
        println!("{}", median_time(RUNS, || upload().expect("an upload")).as_secs_f64());
    }
    let predictions = queue.read_vec(&results, ..)?;
    std::fs::write(out, bytemuck::cast_slice(&predictions)).map_err(|cause| Error::io(out, cause))
}
