//! Prediction the slow way: one row and one tree at a time, by the makers' rules as they are written.

use std::ops::Range;

use clboost_core::Result;
use clboost_core::forest::{Model, Transform};

/// The margins of dense rows after some rounds, from `base` or else from the model's base margin.
pub fn margins(model: &Model, rows: &[f64], rounds: Range<usize>, base: Option<&[f32]>) -> Result<Vec<f32>> {
    let rows = rows.chunks(model.schema().columns().len());
    let mut all = base.map_or_else(|| model.base_margin().repeat(rows.len()), <[f32]>::to_vec);
    for (row, margins) in rows.zip(all.chunks_mut(model.outputs())) {
        for member in model.members_of(rounds.clone())? {
            let leaf = member.tree.leaf_of(row);
            let complete = |terms: &[(u32, f64)]| terms.iter().all(|term| !row[term.0 as usize].is_nan());
            let values = match member.tree.linear.get(leaf).filter(|linear| complete(&linear.terms)) {
                Some(linear) => {
                    let add = |sum, &(column, factor): &(u32, f64)| sum + factor * row[column as usize];
                    &[linear.terms.iter().fold(linear.intercept, add)]
                }
                None => member.tree.values_of(leaf),
            };
            for (margin, &value) in margins[member.output as usize..].iter_mut().zip(values) {
                *margin += member.weight * value as f32;
            }
        }
    }
    Ok(all)
}

/// The number of each row's leaf in each tree of some rounds.
pub fn leaves(model: &Model, rows: &[f64], rounds: Range<usize>) -> Result<Vec<f32>> {
    let members = model.members_of(rounds)?;
    let numbers: Vec<_> = members.iter().map(|member| model.maker().leaf_numbers(&member.tree)).collect();
    let mut all = Vec::new();
    for row in rows.chunks(model.schema().columns().len()) {
        all.extend(
            members.iter().zip(&numbers).map(|(member, numbers)| numbers[member.tree.leaf_of(row)] as f32),
        );
    }
    Ok(all)
}

/// One row's prediction from its margins, in double precision.
pub fn transformed(transform: Transform, margins: &[f64]) -> Vec<f64> {
    let each =
        |formula: &dyn Fn(f64) -> f64| margins.iter().map(|&margin| formula(margin)).collect::<Vec<_>>();
    let greatest = margins.iter().copied().fold(f64::MIN, f64::max);
    match transform {
        Transform::Identity => margins.to_vec(),
        Transform::Sigmoid { slope } => each(&|x| 1.0 / (1.0 + (-f64::from(slope) * x).exp())),
        Transform::Exp => each(&f64::exp),
        Transform::Softplus => each(&|x| x.exp().ln_1p()),
        Transform::SignedSquare => each(&|x| x * x.abs()),
        Transform::Step => each(&|x| f64::from(x > 0.0)),
        Transform::Softmax => each(&|x| 1.0 / margins.iter().map(|other| (other - x).exp()).sum::<f64>()),
        Transform::ArgMax => vec![margins.iter().take_while(|&&margin| margin < greatest).count() as f64],
        Transform::Sort => {
            let mut sorted = margins.to_vec();
            sorted.sort_by(f64::total_cmp);
            sorted
        }
        Transform::Ascend => {
            let steps = each(&|x| 1e-6 + x.exp().ln_1p());
            (0..margins.len()).map(|last| margins[0] + steps[1..=last].iter().sum::<f64>()).collect()
        }
    }
}

/// Panics unless the numbers are the same to the bit, or both NaN.
#[track_caller]
pub fn assert_same(found: &[f32], wanted: &[f32], what: impl std::fmt::Debug) {
    assert_eq!(found.len(), wanted.len(), "{what:?}");
    let differ = |(a, b): (&f32, &f32)| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
    if let Some(at) = found.iter().zip(wanted).position(differ) {
        panic!("value {at} of {} is {:e}, not {:e}: {what:?}", found.len(), found[at], wanted[at]);
    }
}
