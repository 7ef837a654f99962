//! One round's gradients.

use super::labels::first_complaint;
use super::{Objective, cox};
use crate::forest::Transform;
use crate::math::hash;
use crate::train::scoring::{Census, Formula, Pass, Rule, Sample, Shape, Walk, as_one, total};
use crate::train::{EXPONENTS, Exponents, HasScores, Sampling, SamplingMethod, Team};
use crate::{Error, Result};

/// How an objective gets its gradients.
pub(super) enum Method {
    Pass(Pass),
    /// The pass gives the derivatives by the predictions, each of which builds on the one before.
    Chained(Pass),
    Walk(Walk),
}

impl Objective {
    /// Whether `scale_pos_weight` has an effect.
    pub fn takes_scale_pos_weight(&self) -> bool {
        matches!(
            self,
            Self::SquaredError | Self::LogisticRegression | Self::Logistic | Self::LogitRaw | Self::Gamma
        )
    }

    /// The way to the gradients at the present margins. `key` seeds the drawing of pairs.
    pub(super) fn method(
        &self,
        team: &mut Team<impl HasScores>,
        census: &Census,
        scale_pos_weight: f32,
        key: u64,
    ) -> Result<Method> {
        let all = |formula, setting| Pass::new(formula, vec![[setting, 0.0]; census.outputs]);
        // The square of the mean root of the residuals: a scale that outliers barely move.
        let mut scaled = |formula, levels: &[f32]| -> Result<Pass> {
            let means =
                total(team, &all(Formula::RootResidual, 0.0))?.into_iter().map(|[sum, weight]| sum / weight);
            let settings =
                means.zip(levels.iter().cycle()).map(|(mean, &level)| [(mean * mean) as f32, level]);
            Ok(Pass::new(formula, settings.collect()))
        };
        Ok(Method::Pass(match self {
            Self::SquaredError => all(Formula::SquaredError, scale_pos_weight),
            Self::SquaredLogError => all(Formula::SquaredLogError, 0.0),
            Self::LogisticRegression | Self::Logistic | Self::LogitRaw => {
                all(Formula::Logistic, scale_pos_weight).through(Transform::Sigmoid { slope: 1.0 })
            }
            Self::Hinge => all(Formula::Hinge, 0.0),
            Self::PseudoHuber { slope } => all(Formula::PseudoHuber, *slope),
            Self::AbsoluteError => scaled(Formula::AbsoluteError, &[0.5])?,
            Self::Quantile { levels } => scaled(Formula::Quantile, levels)?,
            Self::Expectile { levels } if levels.len() == 1 => all(Formula::Expectile, levels[0]),
            Self::Expectile { levels } => {
                return Ok(Method::Chained(expectiles(levels).through(Transform::Ascend)));
            }
            Self::Poisson { max_delta_step } => all(Formula::Poisson, *max_delta_step),
            Self::Gamma => all(Formula::Gamma, scale_pos_weight),
            Self::Tweedie { variance_power } => all(Formula::Tweedie, *variance_power),
            Self::Softmax { .. } | Self::Softprob { .. } => {
                all(Formula::Softmax, 0.0).through(Transform::Softmax)
            }
            Self::Cox => return Ok(Method::Walk(cox::gradient_walk())),
            Self::Aft { distribution, scale } => {
                Pass::new(Formula::of_noise(*distribution)[0], vec![[*scale, 1.0 / scale]])
            }
            Self::Rank(ranking) => return Ok(Method::Walk(ranking.gradient_walk(census.query_norm, key))),
            Self::Custom(custom) => {
                Pass { rule: Rule::Custom(custom.clone()), ..all(Formula::SquaredError, 0.0) }
            }
        }))
    }
}

/// The derivatives of each level's loss by its own margin.
pub(super) fn expectiles(levels: &[f32]) -> Pass {
    Pass::new(Formula::Expectile, levels.iter().map(|&level| [level, 0.0]).collect())
}

/// Sets the gradients from the present margins, and returns their exponents for each output.
pub fn compute_gradients(
    team: &mut Team<impl HasScores>,
    objective: &Objective,
    scale_pos_weight: f32,
    sampling: Sampling,
) -> Result<Vec<Exponents>> {
    let census = objective.census(team)?;
    // Another key, or the rows in the sample would be those that draw certain partners.
    match objective.method(team, &census, scale_pos_weight, hash(sampling.key, u64::MAX))? {
        Method::Pass(pass) => return finish(team, Some(&pass), sampling),
        Method::Chained(pass) => team.each(|_, member| {
            member.scores().derive(Some(&pass), Sample::All)?;
            member.scores().chain()
        })?,
        Method::Walk(walk) if team.is_one() || (walk.lineup.by_query && census.grouped) => {
            team.each(|_, member| member.scores().walk_gradients(&walk))?
        }
        Method::Walk(walk) => {
            let all =
                as_one(team, &census, |whole| whole.walk_gradients(&walk).and_then(|()| whole.gradients()))?;
            team.each(|_, member| {
                let scores = member.scores();
                let Shape { numbering, rows, .. } = scores.shape();
                let own: Vec<_> = (0..*rows).map(|row| all[numbering.of(row) as usize]).collect();
                scores.set_gradients(&own)
            })?
        }
    };
    finish(team, None, sampling)
}

/// Takes the caller's gradients and hessians, row-major for this process's rows, and returns their
/// exponents for each output. They are not weighed again, but a row of weight zero gets zeros.
pub fn take_gradients(
    team: &mut Team<impl HasScores>,
    gradients: &[f32],
    hessians: &[f32],
    sampling: Sampling,
) -> Result<Vec<Exponents>> {
    let outputs = team.lead().scores().shape().outputs;
    let rows = team.each(|_, member| Ok(member.scores().shape().rows))?;
    let wanted = rows.iter().sum::<usize>() * outputs;
    if (gradients.len(), hessians.len()) != (wanted, wanted) {
        let (rows, given) = (wanted / outputs, (gradients.len(), hessians.len()));
        return Err(Error::Data(format!(
            "{rows} rows with {outputs} outputs need {wanted} gradients and as many hessians, not {} and {}",
            given.0, given.1
        )));
    }
    team.each(|position, member| {
        let start = rows[..position].iter().sum::<usize>() * outputs;
        let pairs = gradients[start..].iter().zip(&hessians[start..]).take(rows[position] * outputs);
        member
            .scores()
            .set_gradients(&pairs.map(|(&gradient, &hessian)| [gradient, hessian]).collect::<Vec<_>>())
    })?;
    finish(team, None, sampling)
}

/// The gradient and hessian of each of this process's rows and outputs, row-major.
pub fn read_gradients(team: &mut Team<impl HasScores>) -> Result<Vec<[f32; 2]>> {
    Ok(team.each(|_, member| member.scores().gradients())?.concat())
}

/// Samples the pass's gradients, or those that are stored.
fn finish(
    team: &mut Team<impl HasScores>,
    pass: Option<&Pass>,
    sampling: Sampling,
) -> Result<Vec<Exponents>> {
    let Sampling { method, rate, key } = sampling;
    match method {
        _ if rate >= 1.0 => derive(team, pass, Sample::All),
        SamplingMethod::Uniform => derive(team, pass, Sample::Uniform { key, rate }),
        SamplingMethod::GradientBased => {
            derive(team, pass, Sample::All)?;
            let magnitudes = team.sum(|member| Ok(vec![member.scores().magnitudes()?]))?;
            derive(team, None, sampling.by_importance(&magnitudes[0]))
        }
    }
}

fn derive(team: &mut Team<impl HasScores>, pass: Option<&Pass>, sample: Sample) -> Result<Vec<Exponents>> {
    let exponents = team.sum(|member| member.scores().derive(pass, sample))?;
    if exponents.iter().flatten().all(|counts| counts[EXPONENTS - 1] == 0) {
        return Ok(exponents);
    }
    let found = first_complaint(team, |scores| {
        let (outputs, pairs) = (scores.shape().outputs, scores.gradients()?);
        let bad = pairs.iter().position(|pair| !pair.iter().all(|value| value.is_finite()));
        Ok(bad.map(|at| {
            (at / outputs, format!("the gradient {:?} and the hessian {:?}", pairs[at][0], pairs[at][1]))
        }))
    })?;
    Err(Error::Data(format!(
        "{found}, and both must be finite; look for a huge label, weight or base margin, or lower `eta`"
    )))
}
