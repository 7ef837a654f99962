//! Metrics as text.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::{Metric, Top};
use crate::{Error, Result};

impl Metric {
    /// One metric of each kind, with default settings.
    pub fn all() -> Vec<Self> {
        vec![
            Self::Rmse,
            Self::Rmsle,
            Self::Mae,
            Self::Mape,
            Self::Mphe { slope: None },
            Self::LogLoss,
            Self::Error { threshold: 0.5 },
            Self::MError,
            Self::MLogLoss,
            Self::PoissonNLogLik,
            Self::GammaNLogLik,
            Self::GammaDeviance,
            Self::TweedieNLogLik { variance_power: 1.5 },
            Self::Quantile { levels: None },
            Self::Expectile { levels: None },
            Self::CoxNLogLik,
            Self::AftNLogLik { noise: None },
            Self::IntervalAccuracy,
            Self::Auc,
            Self::AucPr,
            Self::Ams { ratio: 0.0 },
            Self::Ndcg { top: Top::default(), exponential_gain: None },
            Self::Map(Top::default()),
            Self::Precision(Top::default()),
        ]
    }

    /// Its name with no suffix.
    fn stem(&self) -> &'static str {
        match self {
            Self::Rmse => "rmse",
            Self::Rmsle => "rmsle",
            Self::Mae => "mae",
            Self::Mape => "mape",
            Self::Mphe { .. } => "mphe",
            Self::LogLoss => "logloss",
            Self::Error { .. } => "error",
            Self::MError => "merror",
            Self::MLogLoss => "mlogloss",
            Self::PoissonNLogLik => "poisson-nloglik",
            Self::GammaNLogLik => "gamma-nloglik",
            Self::GammaDeviance => "gamma-deviance",
            Self::TweedieNLogLik { .. } => "tweedie-nloglik",
            Self::Quantile { .. } => "quantile",
            Self::Expectile { .. } => "expectile",
            Self::CoxNLogLik => "cox-nloglik",
            Self::AftNLogLik { .. } => "aft-nloglik",
            Self::IntervalAccuracy => "interval-regression-accuracy",
            Self::Auc => "auc",
            Self::AucPr => "aucpr",
            Self::Ams { .. } => "ams",
            Self::Ndcg { .. } => "ndcg",
            Self::Map(_) => "map",
            Self::Precision(_) => "pre",
        }
    }
}

impl Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.stem())?;
        match *self {
            Self::Error { threshold } if threshold != 0.5 => write!(f, "@{threshold}"),
            Self::TweedieNLogLik { variance_power: value } | Self::Ams { ratio: value } => {
                write!(f, "@{value}")
            }
            Self::Ndcg { top, .. } | Self::Map(top) | Self::Precision(top) => {
                if let Some(rows) = top.rows.filter(|&rows| rows != u32::MAX) {
                    write!(f, "@{rows}")?;
                }
                f.write_str(if top.minus { "-" } else { "" })
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let refuse = |problem: &str| Error::parameter("eval_metric", format!("`{name}` {problem}"));
        let (rest, minus) = name.strip_suffix('-').map_or((name, false), |rest| (rest, true));
        let (stem, value) = rest.split_once('@').map_or((rest, None), |(stem, value)| (stem, Some(value)));
        let mut metric = Self::all().into_iter().find(|metric| metric.stem() == stem).ok_or_else(|| {
            let known: Vec<_> = Self::all().iter().map(Self::stem).collect();
            refuse(&format!("is not one of {}", known.join(", ")))
        })?;
        let number = |sound: fn(f32) -> bool, wanted: &str| {
            let number = value.and_then(|value| value.parse().ok()).filter(|&number| sound(number) && !minus);
            number.ok_or_else(|| refuse(&format!("must end in @ and {wanted}")))
        };
        match &mut metric {
            Self::Ndcg { top, .. } | Self::Map(top) | Self::Precision(top) => {
                let rows = value.map(str::parse::<std::num::NonZeroU32>).transpose();
                let rows = rows.map_err(|_| refuse("needs a whole number above 0 after the @"))?;
                *top = Top { rows: rows.map(u32::from), minus };
            }
            Self::TweedieNLogLik { variance_power } => {
                *variance_power = number(|p| (1.0..2.0).contains(&p), "a power of at least 1 and below 2")?;
            }
            Self::Ams { ratio } => *ratio = number(|r| (0.0..=1.0).contains(&r), "a share from 0 to 1")?,
            _ if stem == name => {}
            Self::Error { threshold } => *threshold = number(f32::is_finite, "a threshold")?,
            _ => return Err(refuse("takes no suffix")),
        }
        Ok(metric)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_print_as_they_were_parsed() {
        for name in ["error@0.7", "ndcg@10-", "map-", "pre@3", "tweedie-nloglik@1.2", "ams@0.15"] {
            assert_eq!(name.parse::<Metric>().unwrap().to_string(), name);
        }
        for metric in Metric::all() {
            assert_eq!(metric.to_string().parse::<Metric>().unwrap(), metric);
        }
    }

    #[test]
    fn a_bad_name_is_refused_and_quoted() {
        for name in ["", "rsme", "rmse@2", "auc-", "ndcg@0", "map@x", "error@", "tweedie-nloglik@2", "ams"] {
            assert!(name.parse::<Metric>().unwrap_err().to_string().contains(&format!("`{name}`")));
        }
    }
}
