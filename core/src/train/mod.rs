//! Boosting: parameters, objectives, metrics, tree growth and the loop over rounds.

pub mod grow;

mod metric;
pub use metric::{Metric, Top, check_metric, evaluate};

mod objective;
pub use objective::{
    CustomObjective, Distribution, Loss, Objective, PairMethod, Ranking, RankingMeasure, check_labels,
    compute_gradients, estimate_base_score, read_gradients, take_gradients,
};

mod params;
pub use params::{
    Config, Dart, DropNormalization, DropSampling, FeatureRef, GrowPolicy, MultiStrategy, Params,
    SamplingMethod,
};

mod sampling;
pub use sampling::Sampling;

pub mod scoring;

mod scale;
pub use scale::{EXPONENTS, Exponents, Scale};

mod team;
pub use team::{Alone, HasScores, Peers, Team, Turn};

mod adopt;
mod cost;
mod dart;

mod early_stopping;
pub use early_stopping::EarlyStopping;

mod refit;
pub use refit::refit;

mod numbering;
pub use numbering::Numbering;

mod paging;
mod set;
mod site;

mod trainer;
pub use trainer::{Evaluation, Setup, Trainer};
