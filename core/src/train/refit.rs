//! Refitting a model's leaves to new data, keeping its splits.

use std::sync::Arc;

use super::adopt::adopt;
use super::cost::training_work;
use super::grow::gain::{self, Penalty};
use super::scoring::Truth;
use super::{Params, Sampling, Team};
use crate::data::Dataset;
use crate::forest::{Member, Model};
use crate::predict::{PredictKind, PredictOptions};
use crate::{Error, Placement, Result};

/// The model with each leaf moved towards the value that training would give it on `data`.
///
/// Round by round, a leaf becomes `decay * old + (1 - decay) * new`, where `new` follows from the
/// objective, `eta` and the penalties of `params`. For a leaf that no row reaches, `new` is 0.
pub fn refit(
    model: &Model,
    params: &Params,
    data: &Dataset<'_>,
    decay: f32,
    device: &impl Placement,
) -> Result<Model> {
    params.validate()?;
    if !(0.0..=1.0).contains(&decay) {
        return Err(Error::parameter("decay_rate", format!("it is {decay}, but must be from 0 to 1")));
    }
    if params.monotone_constraints.iter().any(|(_, direction)| *direction != 0) {
        return Err(Error::parameter(
            "monotone_constraints",
            "refitting cannot keep them; train a new model",
        ));
    }
    let (mut model, data) = adopt(model, params, data)?;
    let (rows, outputs) = (data.rows(), model.outputs());
    let backend = device.backends(training_work(params, &data, model.rounds() / 4))?.swap_remove(0);
    let mut team = Team::of(backend.scores(&Truth::new(data.targets(), 0..rows, 0, outputs)?)?);
    super::check_labels(&mut team, &params.objective)?;

    let predictor = model.predictor(&backend)?;
    let predict = |kind, rounds| {
        predictor.predict_data(&data, &PredictOptions { kind, rounds: Some(rounds), ..Default::default() })
    };
    let mut margins = predict(PredictKind::Margin, 0..0)?.into_vec();
    let rate = params.eta / model.parallel_trees() as f32;
    for round in 0..model.rounds() {
        device.proceed()?;
        team.lead().set_margins(&margins)?;
        super::compute_gradients(&mut team, &params.objective, params.scale_pos_weight, Sampling::ALL)?;
        let gradients = super::read_gradients(&mut team)?;
        let (leaves, members) =
            (predict(PredictKind::Leaf, round..round + 1)?, model.member_range(round..=round)?);
        for (position, member) in model.members_mut()[members].iter_mut().enumerate() {
            let leaf_of_row =
                leaves.iter().skip(position).step_by(leaves.columns()).map(|&leaf| leaf as usize);
            let sums = leaf_sums(member, leaf_of_row.clone().zip(gradients.chunks(outputs)));
            blend(member, &sums, params, rate, decay);
            for (leaf, margins) in leaf_of_row.zip(margins.chunks_mut(outputs)) {
                let added = margins[member.output as usize..].iter_mut().zip(member.tree.values_of(leaf));
                added.for_each(|(margin, &value)| *margin += member.weight * value as f32);
            }
        }
    }
    Ok(model)
}

/// The gradient and the hessian behind each of a tree's values. Rows are added in order.
fn leaf_sums<'a>(member: &Member, rows: impl Iterator<Item = (usize, &'a [[f32; 2]])>) -> Vec<[f64; 2]> {
    let width = member.tree.width();
    let mut sums = vec![[0.0; 2]; member.tree.values.len()];
    for (leaf, pairs) in rows {
        for (sum, pair) in sums[leaf * width..][..width].iter_mut().zip(&pairs[member.output as usize..]) {
            *sum = [sum[0] + f64::from(pair[0]), sum[1] + f64::from(pair[1])];
        }
    }
    sums
}

fn blend(member: &mut Member, sums: &[[f64; 2]], params: &Params, rate: f32, decay: f32) {
    let step = if params.max_delta_step > 0.0 { params.max_delta_step } else { f32::MAX };
    let penalty = Penalty { lambda: params.lambda, alpha: params.alpha, bounds: [-step, step] };
    let tree = Arc::make_mut(&mut member.tree);
    let width = tree.width();
    for (index, (value, sum)) in tree.values.iter_mut().zip(sums).enumerate() {
        if tree.nodes[index / width].split.is_none() {
            let new = rate * gain::weight(sum.map(|sum| sum.clamp(-1e37, 1e37) as f32), penalty);
            *value = (decay * *value as f32 + (1.0 - decay) * new).into();
        }
    }
}
