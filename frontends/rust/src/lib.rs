//! Gradient-boosted trees on any GPU.

mod device;
pub use clboost_core::explain::{Conditioning, ExplainOptions, Explainer, Method};
pub use clboost_core::forest::{self, Importance, Model};
pub use clboost_core::format::{self, Format};
pub use clboost_core::predict::{Cell, NamedRow, PredictKind, PredictOptions, Predictions, Predictor};
pub use device::{Device, DeviceInfo, DeviceKind, check_opencl, devices};
