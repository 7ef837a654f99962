//! Boosting: parameters, objectives, metrics, tree growth and the loop over rounds.

pub mod grow;

mod metric;
pub use metric::{Metric, Top};

mod objective;
pub use objective::{Distribution, Objective, PairMethod, Ranking, RankingMeasure};

mod params;
pub use params::{
    Dart, DropNormalization, DropSampling, FeatureRef, GrowPolicy, MultiStrategy, Params, SamplingMethod,
};

mod scale;
pub use scale::{EXPONENTS, Exponents, Scale};

mod team;
pub use team::{Alone, HasScores, Peers, Team};
