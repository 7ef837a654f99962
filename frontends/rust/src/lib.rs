//! Gradient-boosted trees on any GPU.

mod device;
#[cfg(feature = "arrow")]
pub mod table;

pub use clboost_core::data::{Categories, Column, ColumnKind, Dataset, Matrix, Schema};
pub use clboost_core::explain::{Conditioning, ExplainOptions, Explainer, Method};
pub use clboost_core::forest::{self, Importance, Model};
pub use clboost_core::format::{self, Format};
pub use clboost_core::math;
pub use clboost_core::predict::{Cell, NamedRow, PredictKind, PredictOptions, Predictions, Predictor};
pub use clboost_core::train::{
    Config, Dart, Distribution, DropNormalization, DropSampling, EarlyStopping, Evaluation, FeatureRef,
    GrowPolicy, Metric, MultiStrategy, Objective, PairMethod, Params, Peers, Ranking, RankingMeasure,
    SamplingMethod, Setup, Trainer, refit,
};
pub use clboost_core::{Error, Result};
pub use device::{Device, DeviceInfo, DeviceKind, check_opencl, devices};

#[cfg(feature = "interop")]
pub mod interop;

/// Trains a model for `rounds` rounds. [`Trainer`] also offers evaluation sets, early stopping and callbacks.
pub fn train(params: &Params, data: &Dataset<'_>, rounds: usize, device: &Device) -> Result<Model> {
    let mut trainer =
        Trainer::start(params, data, device, Setup { rounds: Some(rounds), ..Setup::default() })?;
    (0..rounds).try_for_each(|_| trainer.step())?;
    Ok(trainer.into_model())
}
