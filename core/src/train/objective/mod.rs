//! What training minimises.

mod catalog;
pub(crate) use catalog::check_levels;

pub(crate) mod cox;

mod custom;
pub use custom::{CustomObjective, Loss};

pub(crate) mod derivatives;

mod gradients;
pub use gradients::{compute_gradients, read_gradients, take_gradients};

mod intercept;
pub use intercept::estimate_base_score;

mod labels;
pub(crate) use labels::Domain;
pub use labels::check_labels;

pub(crate) mod ranking;

pub(crate) mod statistics;

pub(crate) mod survival;

/// A loss, with its settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Objective {
    /// `reg:squarederror`.
    #[default]
    SquaredError,
    /// `reg:squaredlogerror`.
    SquaredLogError,
    /// `reg:logistic`.
    LogisticRegression,
    /// `binary:logistic`.
    Logistic,
    /// `binary:logitraw`.
    LogitRaw,
    /// `binary:hinge`.
    Hinge,
    /// `reg:pseudohubererror`.
    PseudoHuber {
        /// `huber_slope`.
        slope: f32,
    },
    /// `reg:absoluteerror`.
    AbsoluteError,
    /// `reg:quantileerror`, with one output for each level.
    Quantile {
        /// `quantile_alpha`.
        levels: Vec<f32>,
    },
    /// `reg:expectileerror`, with one output for each level.
    Expectile {
        /// `expectile_alpha`.
        levels: Vec<f32>,
    },
    /// `count:poisson`.
    Poisson {
        /// `max_delta_step`, as the hessian uses it.
        max_delta_step: f32,
    },
    /// `reg:gamma`.
    Gamma,
    /// `reg:tweedie`.
    Tweedie {
        /// `tweedie_variance_power`.
        variance_power: f32,
    },
    /// `multi:softmax`, which predicts a class.
    Softmax {
        /// `num_class`.
        classes: usize,
    },
    /// `multi:softprob`, which predicts the probability of each class.
    Softprob {
        /// `num_class`.
        classes: usize,
    },
    /// `survival:cox`.
    Cox,
    /// `survival:aft`.
    Aft {
        /// `aft_loss_distribution`.
        distribution: Distribution,
        /// `aft_loss_distribution_scale`.
        scale: f32,
    },
    /// `rank:pairwise`, `rank:ndcg` or `rank:map`.
    Rank(Ranking),
    /// A [`Loss`] of your own: see [`Objective::custom`].
    Custom(CustomObjective),
}

/// The noise of an accelerated failure time model.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Distribution {
    /// `normal`.
    Normal,
    /// `logistic`.
    Logistic,
    /// `extreme`.
    Extreme,
}

/// What weighs a pair of rows in LambdaMART.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RankingMeasure {
    /// Nothing.
    Pairwise,
    /// The change in NDCG if they swapped places.
    Ndcg,
    /// The change in average precision.
    Map,
}

/// `lambdarank_pair_method`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PairMethod {
    /// Each of the top rows with every row below it.
    TopK,
    /// Each row with some drawn at random.
    Mean,
}

/// The settings of LambdaMART.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// What weighs a pair.
    pub measure: RankingMeasure,
    /// `lambdarank_pair_method`.
    pub pair_method: PairMethod,
    /// `lambdarank_num_pair_per_sample`; `None` for the method's default.
    pub pairs_per_sample: Option<u32>,
    /// `lambdarank_normalization`.
    pub normalization: bool,
    /// `lambdarank_score_normalization`.
    pub score_normalization: bool,
    /// `ndcg_exp_gain`.
    pub exponential_gain: bool,
}
