//! From margins to the value of a metric.

use super::mean::mean;
use super::{Metric, Top};
use crate::backend::Scores;
use crate::forest::Transform;
use crate::math::ExactSum;
use crate::train::objective::{Distribution, Domain, Objective, check_levels, cox};
use crate::train::scoring::{
    Census, Formula, Lineup, Order, Pass, PlaceFormula, Scan, Step, Walk, as_one, total,
};
use crate::train::{HasScores, Team};
use crate::{Error, Result};

/// The top rows of a ranking metric with no `@k`, as in XGBoost.
const DEFAULT_TOP: u32 = 32;

/// How a metric is computed.
enum Recipe {
    /// The ratio of the pass's two sums, over all its columns.
    Mean(Pass),
    /// The mean of the walks' ratios, weighed by the share of each class or else equally.
    Walks { walks: Vec<Walk>, by_class: bool },
}

/// What a metric is asked about.
pub(super) struct Subject<'a> {
    /// Where settings that the metric lacks come from.
    pub objective: &'a Objective,
    /// What makes the predictions that the metric sees.
    pub transform: Transform,
}

impl<'a> Subject<'a> {
    /// Metrics see the probabilities of classes, and the logarithms of survival times.
    pub fn of(objective: &'a Objective) -> Self {
        let transform = match objective {
            Objective::Softmax { .. } => Transform::Softmax,
            Objective::Aft { .. } => Transform::Identity,
            _ => objective.transform(),
        };
        Self { objective, transform }
    }

    pub fn check(&self, team: &mut Team<impl HasScores>, metric: &Metric) -> Result<()> {
        let census = Census::of(team)?;
        if census.rows > 0 {
            let domain = self.plan(metric, &census)?.1;
            if domain.check(team, &census, &metric.to_string())? == 0.0 {
                return Err(Error::Data(format!(
                    "every weight is zero, which leaves {metric} no rows to judge"
                )));
            }
        }
        Ok(())
    }

    pub fn evaluate(&self, team: &mut Team<impl HasScores>, metric: &Metric) -> Result<f64> {
        let census = Census::of(team)?;
        if census.rows == 0 {
            return Ok(f64::NAN);
        }
        let value = match self.plan(metric, &census)?.0 {
            Recipe::Mean(pass) => mean(team, &pass, metric)?,
            Recipe::Walks { walks, by_class } => {
                let weights = match by_class {
                    true => total(team, &Pass::new(Formula::InClass, vec![[0.0; 2]; walks.len()]))?,
                    false => vec![[1.0; 2]; walks.len()],
                };
                // Cox takes its own logarithms.
                let transform =
                    if *metric == Metric::CoxNLogLik { Transform::Identity } else { self.transform };
                let ratios = walk_totals(team, &census, transform, &walks)?
                    .into_iter()
                    .map(|[sum, count]| sum.value() / count.value());
                let sum: f64 = ratios.zip(&weights).map(|(ratio, [weight, _])| ratio * weight).sum();
                sum / weights.iter().map(|[weight, _]| weight).sum::<f64>()
            }
        };
        Ok(match metric {
            _ if value.is_nan() => f64::NAN,
            Metric::Rmse | Metric::Rmsle => value.sqrt(),
            // The rows' parts were rounded one by one.
            Metric::Auc | Metric::AucPr | Metric::Ndcg { .. } | Metric::Map(_) | Metric::Precision(_) => {
                value.clamp(0.0, 1.0)
            }
            _ => value,
        })
    }

    /// How to compute the metric and which labels it takes, or why it does not suit the data.
    fn plan(&self, metric: &Metric, census: &Census) -> Result<(Recipe, Domain)> {
        let &Census { outputs, label_columns, .. } = census;
        let pass = |formula, settings| Recipe::Mean(Pass::new(formula, settings).through(self.transform));
        let each = |formula, setting| (pass(formula, vec![[setting, 1.0]; outputs]), Domain::Finite, outputs);
        let leveled = |formula, name, levels: Option<&Vec<f32>>| {
            let levels = levels.map_or(&[][..], Vec::as_slice);
            check_levels(name, levels)?;
            let columns = if levels.len() == 1 { outputs } else { levels.len() };
            if columns != outputs {
                return Err(Error::parameter(name, format!("has {columns} levels for {outputs} outputs")));
            }
            let settings = levels.iter().cycle().take(columns).map(|&level| [level, 1.0]).collect();
            Ok((pass(formula, settings), Domain::Finite, if levels.len() == 1 { outputs } else { 1 }))
        };

        let single = |walk, domain| (Recipe::Walks { walks: vec![walk], by_class: false }, domain, outputs);
        let ranked = |formulas, top: &Top, exponential: bool| {
            let settings =
                [top.rows.unwrap_or(DEFAULT_TOP) as f32, exponential.into(), (!top.minus).into(), 0.0];
            Walk::new(Lineup::new(Order::Prediction, true), formulas, settings)
        };
        // The recipe, the labels' domain, and the label columns that it needs.
        let (recipe, domain, columns) = match (metric, self.objective) {
            (Metric::Rmse, _) => each(Formula::SquaredLoss, 0.0),
            (Metric::Rmsle, _) => each(Formula::SquaredLogLoss, 0.0),
            (Metric::Mae, _) => each(Formula::AbsoluteLoss, 0.0),
            (Metric::Mape, _) => each(Formula::RelativeLoss, 0.0),
            (Metric::Mphe { slope: Some(slope) }, _)
            | (Metric::Mphe { .. }, Objective::PseudoHuber { slope }) => {
                each(Formula::PseudoHuberLoss, *slope)
            }
            (Metric::Mphe { .. }, _) => each(Formula::PseudoHuberLoss, 1.0),
            (Metric::LogLoss, _) => each(Formula::LogLoss, 0.0),
            (Metric::Error { threshold }, _) => each(Formula::ErrorLoss, *threshold),
            (Metric::MError | Metric::MLogLoss, _) if outputs == 1 => {
                let problem =
                    format!("{metric} needs a prediction for each class; for two, use error or logloss");
                return Err(Error::parameter("eval_metric", problem));
            }
            (Metric::MError, _) => {
                let pass = Pass::new(Formula::ClassErrorLoss, vec![[0.0; 2]]).through(Transform::ArgMax);
                (Recipe::Mean(pass), Domain::Whole(outputs), 1)
            }
            (Metric::MLogLoss, _) => (each(Formula::ClassLogLoss, 0.0).0, Domain::Whole(outputs), 1),
            (Metric::PoissonNLogLik, _) => (each(Formula::PoissonLoss, 0.0).0, Domain::NotNegative, outputs),
            (Metric::GammaNLogLik, _) => each(Formula::GammaLoss, 0.0),
            (Metric::GammaDeviance, _) => each(Formula::GammaDevianceLoss, 0.0),
            (Metric::TweedieNLogLik { variance_power }, _) => each(Formula::TweedieLoss, *variance_power),
            (Metric::Quantile { levels: None }, Objective::Quantile { levels }) => {
                leveled(Formula::QuantileLoss, "quantile_alpha", Some(levels))?
            }
            (Metric::Quantile { levels }, _) => {
                leveled(Formula::QuantileLoss, "quantile_alpha", levels.as_ref())?
            }
            (Metric::Expectile { levels: None }, Objective::Expectile { levels }) => {
                leveled(Formula::ExpectileLoss, "expectile_alpha", Some(levels))?
            }
            (Metric::Expectile { levels }, _) => {
                leveled(Formula::ExpectileLoss, "expectile_alpha", levels.as_ref())?
            }
            (Metric::AftNLogLik { noise }, objective) => {
                let (distribution, scale) = noise.unwrap_or(match *objective {
                    Objective::Aft { distribution, scale } => (distribution, scale),
                    _ => (Distribution::Normal, 1.0),
                });
                (pass(Formula::of_noise(distribution)[1], vec![[scale, 1.0 / scale]]), Domain::Bounds, 0)
            }
            (Metric::IntervalAccuracy, _) => (pass(Formula::InInterval, vec![[0.0; 2]]), Domain::Bounds, 0),
            (Metric::CoxNLogLik, _) if self.transform != Transform::Exp => {
                let problem =
                    "cox-nloglik needs an objective that predicts a hazard ratio, such as survival:cox";
                return Err(Error::parameter("eval_metric", problem));
            }
            (Metric::CoxNLogLik, _) => single(cox::loss_walk(), Domain::Finite),
            (Metric::Auc, _) if census.grouped => {
                let lineup = Lineup { ties: true, ..Lineup::new(Order::LabelThenPrediction, true) };
                single(Walk::new(lineup, &[PlaceFormula::Concordance], [0.0; 4]), Domain::Finite)
            }
            (Metric::Auc | Metric::AucPr, _) => {
                areas(*metric == Metric::Auc, Lineup::new(Order::Prediction, true), census)
            }
            (Metric::Ams { ratio }, _) => single(
                significance(*ratio, Lineup::new(Order::Prediction, false), census.rows),
                Domain::Finite,
            ),
            (Metric::Ndcg { top, exponential_gain }, objective) => {
                let linear = matches!(objective, Objective::Rank(ranking) if !ranking.exponential_gain);
                let exponential = exponential_gain.unwrap_or(!linear);
                let walk = ranked(&[PlaceFormula::Ndcg], top, exponential).with_ideal_gain();
                single(walk, Domain::of_relevance(exponential))
            }
            (Metric::Map(top), _) => single(
                ranked(&[PlaceFormula::Hits, PlaceFormula::AveragePrecision], top, false),
                Domain::Whole(2),
            ),
            (Metric::Precision(top), _) => {
                single(ranked(&[PlaceFormula::Precision], top, false), Domain::Whole(2))
            }
        };
        domain.require(census, &metric.to_string())?;
        let is_single =
            domain == Domain::Bounds || matches!(&recipe, Recipe::Walks { walks, .. } if walks.len() == 1);
        if (domain != Domain::Bounds && columns != label_columns) || (is_single && outputs > 1) {
            let problem = format!(
                "{metric} cannot compare {outputs} predictions with {label_columns} labels in each row"
            );
            return Err(Error::parameter("eval_metric", problem + "; for classes, use merror or mlogloss"));
        }
        Ok((recipe, domain))
    }
}

/// The area under the ROC curve, or the precision-recall curve, of each class against the rest or of each
/// column of labels.
fn areas(roc: bool, lineup: Lineup, census: &Census) -> (Recipe, Domain, usize) {
    let has_classes = census.outputs > 1 && census.label_columns == 1;
    let formulas =
        [PlaceFormula::Classes, if roc { PlaceFormula::Roc } else { PlaceFormula::PrecisionRecall }];
    let walk = |column: usize| {
        let class = if has_classes { column as f32 } else { -1.0 };
        Walk::new(Lineup { ties: true, column, ..lineup }, &formulas, [class, 0.0, 0.0, 0.0])
    };
    let recipe =
        Recipe::Walks { walks: (0..census.outputs).map(walk).collect(), by_class: has_classes && roc };
    match has_classes {
        true => (recipe, Domain::Whole(census.outputs), 1),
        false => (recipe, Domain::Probability, census.outputs),
    }
}

/// The significance of the top `ratio` of the rows; with none or all of them, the greatest at any threshold.
fn significance(ratio: f32, lineup: Lineup, rows: u64) -> Walk {
    let top = (ratio * rows as f32) as u64;
    let cut = if top < rows { top as f32 - 1.0 } else { -1.0 };
    let formulas = [PlaceFormula::Signal, PlaceFormula::Significance];
    Walk::new(Lineup { ties: cut < 0.0, ..lineup }, &formulas, [cut, 0.0, 0.0, 0.0])
        .then([Step::Scan(Scan::Greatest), Step::Map(PlaceFormula::End)])
}

/// The sums of each walk over all shards.
fn walk_totals(
    team: &mut Team<impl HasScores>,
    census: &Census,
    transform: Transform,
    walks: &[Walk],
) -> Result<Vec<[ExactSum; 2]>> {
    let run = |scores: &mut dyn Scores| {
        Ok(scores
            .walk_totals(transform, walks)?
            .into_iter()
            .map(|pair| pair.map(ExactSum::carried))
            .collect())
    };
    if census.grouped && walks[0].lineup.by_query {
        team.sum(|member| run(member.scores()))
    } else {
        as_one(team, census, run)
    }
}

/// Fails if the metric cannot judge these rows, naming the first row whose label it cannot take.
pub fn check_metric(team: &mut Team<impl HasScores>, metric: &Metric, objective: &Objective) -> Result<()> {
    Subject::of(objective).check(team, metric)
}

/// The metric at the present margins. It is NaN where it has no meaning, as with no rows, or with the AUC
/// of one class.
pub fn evaluate(team: &mut Team<impl HasScores>, metric: &Metric, objective: &Objective) -> Result<f64> {
    Subject::of(objective).evaluate(team, metric)
}
