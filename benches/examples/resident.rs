//! Prints the seconds that a model takes on rows that are already on the device, with the values read back.
//!
//! `resident MODEL ROWS OUT`: the files `ROWS` and `OUT` hold row-major `f32`s. No margins are cached.

use clboost::{Dataset, Error, Matrix, Model, PredictOptions, Result};
use clboost_benches::{device, median_time};

fn main() -> Result<()> {
    let paths: Vec<_> = std::env::args().skip(1).collect();
    let [model, rows, out] = paths.as_slice() else { return Err(Error::Data("give MODEL ROWS OUT".into())) };
    let (model, options) = (Model::load(model)?, PredictOptions::default());
    let bytes = std::fs::read(rows).map_err(|cause| Error::io(rows, cause))?;
    let values: Vec<f32> = bytemuck::pod_collect_to_vec(&bytes);
    let data = Dataset::new(Matrix::dense(values, model.schema().columns().len())?);
    let predictor = model.predictor(&device())?;
    let mut predictions = vec![0.0; data.rows() * predictor.columns(&options)?];
    let time =
        median_time(9, || predictor.predict_data_into(&data, &options, &mut predictions).expect("values"));
    println!("{}", time.as_secs_f64());
    std::fs::write(out, bytemuck::cast_slice(&predictions)).map_err(|cause| Error::io(out, cause))
}
