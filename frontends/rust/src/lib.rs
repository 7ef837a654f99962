//! Gradient-boosted trees on any GPU.
//!
//! clboost trains, predicts and explains on Intel, AMD and NVIDIA devices through OpenCL, and on the CPU.
//! One data set and seed give the same model, to the byte, on all of them. Its model files are XGBoost's,
//! and it reads LightGBM's too.
//!
//! ```
//! use clboost::{Dataset, Device, Matrix, Model, Params};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("model.json");
//! let values = [1.0f32, 10.0, 2.0, 20.0, 3.0, f32::NAN, 4.0, 40.0];
//! let data = Dataset::new(Matrix::dense(&values, 2)?).with_labels(&[1.5, 2.5, 3.5, 4.5])?;
//! let model = clboost::train(&Params::default(), &data, 100, &Device::auto())?;
//! model.save(&path)?;
//!
//! let rows = Matrix::dense(&[2.0f32, 20.0], 2)?;
//! let scores = Model::load(&path)?.predictor(&Device::auto())?.predict(&rows)?;
//! assert!((scores[0] - 2.5).abs() < 0.01);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | give rows | [`Matrix`] and [`Dataset`]; the `table` module for Arrow and files |
//! | set parameters | [`Params`], by field or by XGBoost's and LightGBM's names |
//! | train | [`train`]; [`Trainer`] for validation sets, early stopping and callbacks; [`refit`] |
//! | load, save and inspect | [`Model`]; the `plot` module for pictures |
//! | predict and explain | [`Predictor`] and [`Explainer`] |
//! | choose where | [`Device`] and [`devices`] |
//!
//! # Features
//!
//! With `default-features = false` the crate trains and predicts on the CPU, and little else is compiled.
//!
//! | Feature | Adds | Default |
//! |---|---|---|
//! | `opencl` | GPUs and other OpenCL devices; the driver is loaded at run time, if there is one | yes |
//! | `arrow` | data sets from Arrow record batches | yes |
//! | `tables` | data sets from CSV, Parquet and LibSVM files | yes |
//! | `plots` | SVG pictures of importance and of trees | yes |
//! | `interop` | prediction from and into an application's own OpenCL buffers | no |

mod device;
#[cfg(feature = "plots")]
pub mod plot;
#[cfg(feature = "arrow")]
pub mod table;

pub use clboost_core::data::{Categories, Column, ColumnKind, Dataset, Matrix, Schema};
pub use clboost_core::explain::{Conditioning, ExplainOptions, Explainer, Method};
pub use clboost_core::forest::{self, Importance, Model};
pub use clboost_core::format::{self, Format};
pub use clboost_core::math;
pub use clboost_core::predict::{Cell, NamedRow, PredictKind, PredictOptions, Predictions, Predictor};
pub use clboost_core::train::{
    Config, CustomObjective, Dart, Distribution, DropNormalization, DropSampling, EarlyStopping, Evaluation,
    FeatureRef, GrowPolicy, Loss, Metric, MultiStrategy, Objective, PairMethod, Params, Peers, Ranking,
    RankingMeasure, SamplingMethod, Setup, Trainer, refit,
};
pub use clboost_core::{Error, Result, Threads};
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

/// The Rust examples of the manual, which run as this item's.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/explaining.md")]
#[doc = include_str!("../../../docs/models.md")]
#[doc = include_str!("../../../docs/objectives.md")]
#[doc = include_str!("../../../docs/prediction.md")]
struct Manual;
