//! Measures of a model's fit.

use super::Distribution;

pub(crate) mod curves;

mod evaluate;
pub use evaluate::{check_metric, evaluate};

pub(crate) mod losses;

mod mean;

mod model;

mod name;

pub(crate) mod queries;

/// The part of each query that a ranking metric looks at.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Top {
    /// The `k` of `@k`, where `None` means 32, as in XGBoost. `u32::MAX` is all rows, and has no suffix.
    pub rows: Option<u32>,
    /// The suffix `-`: a query with no relevant row scores 0, not 1.
    pub minus: bool,
}

/// A measure of fit. It parses from and prints as its name in XGBoost.
///
/// A setting that is `None` follows the objective's setting of the same name, or else XGBoost's default.
#[derive(Clone, Debug, PartialEq)]
pub enum Metric {
    /// `rmse`.
    Rmse,
    /// `rmsle`.
    Rmsle,
    /// `mae`.
    Mae,
    /// `mape`.
    Mape,
    /// `mphe`.
    Mphe {
        /// `huber_slope`.
        slope: Option<f32>,
    },
    /// `logloss`.
    LogLoss,
    /// `error`, or `error@t`.
    Error {
        /// Predictions above this count as positive.
        threshold: f32,
    },
    /// `merror`.
    MError,
    /// `mlogloss`.
    MLogLoss,
    /// `poisson-nloglik`.
    PoissonNLogLik,
    /// `gamma-nloglik`.
    GammaNLogLik,
    /// `gamma-deviance`.
    GammaDeviance,
    /// `tweedie-nloglik@p`.
    TweedieNLogLik {
        /// At least 1 and below 2.
        variance_power: f32,
    },
    /// `quantile`.
    Quantile {
        /// `quantile_alpha`.
        levels: Option<Vec<f32>>,
    },
    /// `expectile`.
    Expectile {
        /// `expectile_alpha`.
        levels: Option<Vec<f32>>,
    },
    /// `cox-nloglik`.
    CoxNLogLik,
    /// `aft-nloglik`.
    AftNLogLik {
        /// `aft_loss_distribution` and `aft_loss_distribution_scale`.
        noise: Option<(Distribution, f32)>,
    },
    /// `interval-regression-accuracy`.
    IntervalAccuracy,
    /// `auc`.
    Auc,
    /// `aucpr`.
    AucPr,
    /// `ams@r`.
    Ams {
        /// The share of rows that count as positive; 0 for the best share.
        ratio: f32,
    },
    /// `ndcg`, `ndcg@k`, `ndcg-` or `ndcg@k-`.
    Ndcg {
        /// The rows that count.
        top: Top,
        /// `ndcg_exp_gain`.
        exponential_gain: Option<bool>,
    },
    /// `map`, with the suffixes of `ndcg`.
    Map(Top),
    /// `pre`, with the suffixes of `ndcg`.
    Precision(Top),
}

impl Metric {
    /// Whether a greater value means a better fit.
    pub fn higher_is_better(&self) -> bool {
        use Metric::{Ams, Auc, AucPr, IntervalAccuracy, Map, Ndcg, Precision};
        matches!(self, IntervalAccuracy | Auc | AucPr | Ams { .. } | Ndcg { .. } | Map(_) | Precision(_))
    }
}
