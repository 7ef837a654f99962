//! A small whole job, for the cases about what surrounds one.

use clboost_core::backend::Backend;
use clboost_core::data::{Dataset, Matrix};
use clboost_core::forest::Model;
use clboost_core::train::{Params, Trainer};
use clboost_core::{Placement, Result};
use clboost_opencl::OpenCl;
use clboost_opencl::runtime::{Description, discover};

use crate::harness::Random;

const ROWS: usize = 200;
const COLUMNS: usize = 4;

/// What discovery says of an open device.
pub fn description(device: &OpenCl) -> Result<&'static Description> {
    let id = device.id();
    Ok(discover()?.iter().find(|found| id.split('/').next() == Some(&found.id)).expect("the device"))
}

/// The features, row-major.
pub fn values() -> Vec<f32> {
    Random::new(1).vec(ROWS * COLUMNS, |random| random.between(-1.0, 1.0))
}

/// A new data set, the same each time, with nothing cached.
pub fn data() -> Result<Dataset<'static>> {
    let values = values();
    let labels: Vec<f32> = values.chunks(COLUMNS).map(|row| row[0] * row[1] + row[2]).collect();
    Dataset::new(Matrix::dense(values, COLUMNS)?).with_labels(labels)
}

/// Its rows.
pub fn rows<'a>(data: &'a Dataset<'static>) -> &'a Matrix<'static> {
    data.matrix().expect("rows in memory")
}

/// Two small trees.
pub fn train(data: &Dataset<'_>, device: &impl Placement) -> Result<Model> {
    let mut trainer = Trainer::new(&Params { max_depth: 3, ..Params::default() }, data, device)?;
    (0..2).try_for_each(|_| trainer.step())?;
    Ok(trainer.into_model())
}

/// The predictions of a model that is trained on the spot.
pub fn train_and_predict(
    data: &Dataset<'static>,
    device: &(impl Placement + Clone + 'static),
) -> Result<Vec<f32>> {
    Ok(train(data, device)?.predictor(device)?.predict(rows(data))?.into_vec())
}
