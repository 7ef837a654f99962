//! The prediction before any tree, as XGBoost estimates it.

use super::Objective;
use super::catalog::EPSILON;
use super::gradients::{Method, expectiles};
use crate::forest::Transform;
use crate::math::{ExactSum, flush};
use crate::train::scoring::{Census, Formula, Pass, as_one, total};
use crate::train::{HasScores, Team};
use crate::{Error, Result};

/// The base score of each output, before the link function. It overwrites the margins.
pub fn estimate_base_score(
    team: &mut Team<impl HasScores>,
    objective: &Objective,
    scale_pos_weight: f32,
) -> Result<Vec<f32>> {
    let scores = estimate(team, objective, scale_pos_weight)?;
    if !scores.iter().all(|score| score.is_finite()) {
        let problem = "the labels or weights are so large that the base score overflows; scale them down";
        return Err(Error::Data(problem.into()));
    }
    Ok(scores)
}

fn estimate(
    team: &mut Team<impl HasScores>,
    objective: &Objective,
    scale_pos_weight: f32,
) -> Result<Vec<f32>> {
    let census = objective.census(team)?;
    let outputs = census.outputs;
    let mut means = |formula, columns| -> Result<Vec<f64>> {
        let sums = total(team, &Pass::new(formula, vec![[0.0; 2]; columns]))?;
        Ok(sums.into_iter().map(|[sum, weight]| sum / weight).collect())
    };
    let narrow = |values: Vec<f64>| values.into_iter().map(|value| value as f32).collect::<Vec<_>>();
    match objective {
        Objective::Aft { .. } => Ok(vec![0.5]),
        // Each pair's gradients cancel.
        Objective::Rank(_) => Ok(vec![0.0]),
        Objective::Quantile { levels } => quantiles(team, &census, levels),
        Objective::Softmax { .. } | Objective::Softprob { .. } => {
            let shares = means(Formula::InClass, outputs)?.into_iter();
            let logs: Vec<_> = shares.map(|share| libm::log(share + f64::from(EPSILON))).collect();
            let middle = logs.iter().sum::<f64>() / outputs as f64;
            Ok(logs.into_iter().map(|log| (log - middle) as f32).collect())
        }
        Objective::AbsoluteError => {
            let start = narrow(means(Formula::Label, outputs)?);
            newton_step(team, &census, &start, |team| objective.method(team, &census, 1.0, 0))
        }
        Objective::Expectile { levels } => {
            let start = narrow(means(Formula::Label, 1)?).repeat(outputs);
            let mut scores = newton_step(team, &census, &start, |_| Ok(Method::Pass(expectiles(levels))))?;
            (1..outputs).for_each(|output| scores[output] = scores[output].max(scores[output - 1]));
            Ok(scores)
        }
        Objective::Poisson { .. } | Objective::Tweedie { .. } => Ok(narrow(means(Formula::Label, outputs)?)),
        _ if objective.takes_scale_pos_weight() && (scale_pos_weight - 1.0).abs() <= EPSILON => {
            Ok(narrow(means(Formula::Label, outputs)?))
        }
        _ => {
            let method = |team: &mut _| objective.method(team, &census, scale_pos_weight, 0);
            let margins = newton_step(team, &census, &vec![0.0; outputs], method)?;
            Ok(margins.into_iter().map(|margin| objective.transform().each(margin)).collect())
        }
    }
}

/// The margins that one Newton step from `start` leads to.
fn newton_step<M: HasScores>(
    team: &mut Team<M>,
    census: &Census,
    start: &[f32],
    method: impl FnOnce(&mut Team<M>) -> Result<Method>,
) -> Result<Vec<f32>> {
    team.each(|_, member| member.scores().fill_margins(start))?;
    let sums = match method(team)? {
        Method::Pass(pass) | Method::Chained(pass) => total(team, &pass)?,
        Method::Walk(walk) => {
            let sums = as_one(team, census, |whole| whole.walk_totals(Transform::Identity, &[walk]))?;
            vec![sums[0].map(ExactSum::value)]
        }
    };
    let step = |[gradient, hessian]: [f64; 2]| (-gradient / hessian.max(EPSILON.into())) as f32;
    Ok(start.iter().zip(sums).map(|(start, sums)| start + step(sums)).collect())
}

/// The labels' quantiles: a step function of the weights, or with none interpolated at `level * (rows + 1)`.
fn quantiles(team: &mut Team<impl HasScores>, census: &Census, levels: &[f32]) -> Result<Vec<f32>> {
    if census.weighted {
        return least_labels(team, levels.len(), |column, weight| f64::from(levels[column]) * weight);
    }
    let rows = census.rows as f64;
    let place = |column: usize| (f64::from(levels[column]) * (rows + 1.0)).clamp(1.0, rows);
    let below = least_labels(team, levels.len(), |column, _| place(column).floor())?;
    let above = least_labels(team, levels.len(), |column, _| place(column).ceil())?;
    let between = |column: usize| {
        let (below, above) = (f64::from(below[column]), f64::from(above[column]));
        (below + place(column).fract() * (above - below)) as f32
    };
    Ok((0..levels.len()).map(between).collect())
}

/// For each column, the least label up to which the weights reach `wanted(column, all the weight)`.
///
/// It bisects the bits of the answer, so that shards exchange only sums.
fn least_labels(
    team: &mut Team<impl HasScores>,
    columns: usize,
    wanted: impl Fn(usize, f64) -> f64,
) -> Result<Vec<f32>> {
    let number = |key: i64| flush(f32::from_bits(key.unsigned_abs() as u32).copysign(key as f32));
    let greatest = i64::from(f32::MAX.to_bits());
    let mut ranges = vec![[-greatest, greatest]; columns];
    while ranges.iter().any(|[low, high]| low < high) {
        let middles: Vec<_> = ranges.iter().map(|[low, high]| (low + high) >> 1).collect();
        let pass = Pass::new(Formula::AtMost, middles.iter().map(|&middle| [number(middle), 0.0]).collect());
        for (column, [reached, weight]) in total(team, &pass)?.into_iter().enumerate() {
            if reached > 0.0 && reached >= wanted(column, weight) {
                ranges[column][1] = middles[column];
            } else {
                ranges[column][0] = middles[column] + 1;
            }
        }
    }
    Ok(ranges.into_iter().map(|[_, high]| number(high)).collect())
}
