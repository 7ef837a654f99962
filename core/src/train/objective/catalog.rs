//! Each objective's name, shape, link function and metric.

use std::str::FromStr;

use super::{Distribution, Objective, PairMethod, Ranking, RankingMeasure};
use crate::forest::Transform;
use crate::train::{Metric, Top};
use crate::{Error, Result};

/// Keeps probabilities off 0 and 1, and expectiles apart.
pub(crate) const EPSILON: f32 = 1e-6;

impl Ranking {
    /// XGBoost's default settings for this measure.
    pub fn new(measure: RankingMeasure) -> Self {
        Self {
            measure,
            pair_method: PairMethod::TopK,
            pairs_per_sample: None,
            normalization: true,
            score_normalization: true,
            exponential_gain: true,
        }
    }

    /// The number of top rows, or of draws for each row.
    pub fn pairs(&self) -> u32 {
        self.pairs_per_sample.unwrap_or(match self.pair_method {
            PairMethod::TopK => 32,
            PairMethod::Mean => 1,
        })
    }

    /// The top rows of a query that its metric looks at; `u32::MAX` for all.
    pub fn top(&self) -> u32 {
        if self.pair_method == PairMethod::TopK { self.pairs() } else { u32::MAX }
    }
}

impl Objective {
    /// Every built-in objective with its default settings: no levels and 0 classes, where it needs them.
    pub fn all() -> Vec<Self> {
        vec![
            Self::SquaredError,
            Self::SquaredLogError,
            Self::LogisticRegression,
            Self::Logistic,
            Self::LogitRaw,
            Self::Hinge,
            Self::PseudoHuber { slope: 1.0 },
            Self::AbsoluteError,
            Self::Quantile { levels: Vec::new() },
            Self::Expectile { levels: Vec::new() },
            Self::Poisson { max_delta_step: 0.7 },
            Self::Gamma,
            Self::Tweedie { variance_power: 1.5 },
            Self::Softmax { classes: 0 },
            Self::Softprob { classes: 0 },
            Self::Cox,
            Self::Aft { distribution: Distribution::Normal, scale: 1.0 },
            Self::Rank(Ranking::new(RankingMeasure::Pairwise)),
            Self::Rank(Ranking::new(RankingMeasure::Ndcg)),
            Self::Rank(Ranking::new(RankingMeasure::Map)),
        ]
    }

    /// Its name in XGBoost.
    pub fn name(&self) -> &'static str {
        match self {
            Self::SquaredError | Self::Custom(_) => "reg:squarederror",
            Self::SquaredLogError => "reg:squaredlogerror",
            Self::LogisticRegression => "reg:logistic",
            Self::Logistic => "binary:logistic",
            Self::LogitRaw => "binary:logitraw",
            Self::Hinge => "binary:hinge",
            Self::PseudoHuber { .. } => "reg:pseudohubererror",
            Self::AbsoluteError => "reg:absoluteerror",
            Self::Quantile { .. } => "reg:quantileerror",
            Self::Expectile { .. } => "reg:expectileerror",
            Self::Poisson { .. } => "count:poisson",
            Self::Gamma => "reg:gamma",
            Self::Tweedie { .. } => "reg:tweedie",
            Self::Softmax { .. } => "multi:softmax",
            Self::Softprob { .. } => "multi:softprob",
            Self::Cox => "survival:cox",
            Self::Aft { .. } => "survival:aft",
            Self::Rank(ranking) => match ranking.measure {
                RankingMeasure::Pairwise => "rank:pairwise",
                RankingMeasure::Ndcg => "rank:ndcg",
                RankingMeasure::Map => "rank:map",
            },
        }
    }

    /// The margins of each row, given this many label columns. Fails if a setting is out of range.
    pub fn outputs(&self, label_columns: usize) -> Result<usize> {
        self.check_settings()?;
        let outputs = match self {
            Self::Quantile { levels } | Self::Expectile { levels } => levels.len(),
            Self::Softmax { classes } | Self::Softprob { classes } => *classes,
            Self::Cox | Self::Aft { .. } | Self::Rank(_) => 1,
            _ => return Ok(label_columns.max(1)),
        };
        if label_columns > 1 {
            let name = self.name();
            return Err(Error::Data(format!("{name} takes one column of labels, not {label_columns}")));
        }
        Ok(outputs)
    }

    fn check_settings(&self) -> Result<()> {
        let (name, sound, wanted) = match *self {
            Self::PseudoHuber { slope } => ("huber_slope", slope.is_normal(), "a number other than 0"),
            Self::Quantile { ref levels } => return check_levels("quantile_alpha", levels),
            Self::Expectile { ref levels } => return check_levels("expectile_alpha", levels),
            Self::Poisson { max_delta_step } => ("max_delta_step", max_delta_step >= 0.0, "0 or more"),
            Self::Tweedie { variance_power } => {
                ("tweedie_variance_power", (1.0..2.0).contains(&variance_power), "at least 1 and below 2")
            }
            Self::Softmax { classes } | Self::Softprob { classes } => {
                ("num_class", classes > 0, "the number of classes")
            }
            Self::Aft { scale, .. } => {
                ("aft_loss_distribution_scale", scale.is_normal() && scale > 0.0, "above 0")
            }
            Self::Rank(ref ranking) => ("lambdarank_num_pair_per_sample", ranking.pairs() > 0, "1 or more"),
            _ => return Ok(()),
        };
        if sound {
            Ok(())
        } else {
            Err(Error::parameter(name, format!("{} needs it to be {wanted}", self.name())))
        }
    }

    /// What turns margins into predictions.
    pub fn transform(&self) -> Transform {
        match self {
            Self::LogisticRegression | Self::Logistic => Transform::Sigmoid { slope: 1.0 },
            Self::Hinge => Transform::Step,
            Self::Quantile { levels } if levels.len() > 1 => Transform::Sort,
            Self::Expectile { levels } if levels.len() > 1 => Transform::Ascend,
            Self::Poisson { .. } | Self::Gamma | Self::Tweedie { .. } | Self::Cox | Self::Aft { .. } => {
                Transform::Exp
            }
            Self::Softmax { .. } => Transform::ArgMax,
            Self::Softprob { .. } => Transform::Softmax,
            _ => Transform::Identity,
        }
    }

    /// The link function: the margins that `base_score`, one for each output, stands for.
    pub fn base_margin(&self, base_score: &[f32]) -> Result<Vec<f32>> {
        let transform = self.transform();
        let link = |(output, &score): (usize, &f32)| {
            let (margin, wanted) = match transform {
                Transform::Sigmoid { .. } => {
                    // Single precision inside the logarithm, to start where XGBoost starts.
                    let odds_against = 1.0 / score.clamp(EPSILON, 1.0 - EPSILON) - 1.0;
                    let margin = 0.0 - libm::log(odds_against.into());
                    ((0.0..=1.0).contains(&score).then_some(margin), "from 0 to 1")
                }
                // Counts that are all zero have the mean 0, which stands for the least margin that matters.
                Transform::Exp => {
                    ((score >= 0.0).then(|| libm::log(score.max(f32::MIN_POSITIVE).into())), "0 or more")
                }
                Transform::Ascend if output > 0 => {
                    let gap = f64::from((score - base_score[output - 1] - EPSILON).max(EPSILON));
                    (Some(gap + libm::log(-libm::expm1(-gap))), "finite")
                }
                _ => (Some(score.into()), "finite"),
            };
            margin.filter(|_| score.is_finite()).map(|margin| margin as f32).ok_or_else(|| {
                Error::parameter("base_score", format!("is {score}; {} needs it to be {wanted}", self.name()))
            })
        };
        base_score.iter().enumerate().map(link).collect()
    }

    /// The metric that is reported when none is asked for.
    pub fn default_metric(&self) -> Metric {
        match *self {
            Self::SquaredError | Self::LogisticRegression | Self::Custom(_) => Metric::Rmse,
            Self::SquaredLogError => Metric::Rmsle,
            Self::Logistic | Self::LogitRaw => Metric::LogLoss,
            Self::Hinge => Metric::Error { threshold: 0.5 },
            Self::PseudoHuber { .. } => Metric::Mphe { slope: None },
            Self::AbsoluteError => Metric::Mae,
            Self::Quantile { .. } => Metric::Quantile { levels: None },
            Self::Expectile { .. } => Metric::Expectile { levels: None },
            Self::Poisson { .. } => Metric::PoissonNLogLik,
            Self::Gamma => Metric::GammaDeviance,
            Self::Tweedie { variance_power } => Metric::TweedieNLogLik { variance_power },
            Self::Softmax { .. } | Self::Softprob { .. } => Metric::MLogLoss,
            Self::Cox => Metric::CoxNLogLik,
            Self::Aft { .. } => Metric::AftNLogLik { noise: None },
            Self::Rank(ref ranking) => {
                let top = Top { rows: Some(ranking.top()), minus: false };
                match ranking.measure {
                    RankingMeasure::Map => Metric::Map(top),
                    _ => Metric::Ndcg { top, exponential_gain: None },
                }
            }
        }
    }
}

/// Checks the levels of quantiles or expectiles.
pub(crate) fn check_levels(name: &str, levels: &[f32]) -> Result<()> {
    if levels.is_empty() || !levels.is_sorted() || !levels.iter().all(|level| (0.0..=1.0).contains(level)) {
        let problem = format!("is {levels:?}; give one or more levels from 0 to 1, in ascending order");
        return Err(Error::parameter(name, problem));
    }
    Ok(())
}

impl FromStr for Objective {
    type Err = Error;

    /// The objective that XGBoost knows by this name, with the settings of [`Objective::all`].
    fn from_str(name: &str) -> Result<Self> {
        if name == "reg:linear" {
            return Ok(Self::SquaredError);
        }
        Self::all().into_iter().find(|objective| objective.name() == name).ok_or_else(|| {
            let known: Vec<_> = Self::all().iter().map(Self::name).collect();
            Error::parameter("objective", format!("`{name}` is not one of {}", known.join(", ")))
        })
    }
}
