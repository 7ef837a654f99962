//! [`Grove::score`](clboost_core::train::grow::Grove::score) for many candidates at once.

use clboost_core::math::Real;
use clboost_core::train::grow::gain::{Form, children_gain};
use clboost_core::train::grow::{PlaneRules, Sums};
use multiversion::multiversion;

use super::Query;
use crate::train::memory::room;

/// Candidates are scored in whole groups of this many.
pub const LANES: usize = 16;

/// A group of candidates, with the planes so far added up.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Group {
    scores: [f32; LANES],
    /// On the left and on the right.
    hessians: [[f32; LANES]; 2],
}

/// Room for the scores of candidates.
#[derive(Default)]
pub struct Scores(Vec<Group>);

impl Scores {
    /// The first of `count` candidates with the highest score, and that score, if it is allowed and at
    /// least `floor`. `left` is by plane and then candidate, with room for a whole last group.
    #[inline(always)]
    pub fn highest(
        &mut self,
        query: &Query<'_>,
        direction: f32,
        left: &mut [Vec<Sums>],
        count: usize,
        floor: f32,
    ) -> Option<(usize, f32)> {
        // Sending nothing left is never allowed.
        left[..query.total.len()].iter_mut().for_each(|left| left[count..][..LANES].fill(Sums::default()));
        highest(query, direction, left, room(&mut self.0, count.div_ceil(LANES)), floor)
    }
}

#[multiversion(targets = "simd")]
fn highest(
    query: &Query<'_>,
    direction: f32,
    left: &[Vec<Sums>],
    groups: &mut [Group],
    floor: f32,
) -> Option<(usize, f32)> {
    let grove = query.grove;
    groups.fill(Group::default());
    for (plane, rules) in grove.rules_of(query.tree).iter().enumerate() {
        let output =
            Output { rules: *rules, total: query.total[plane], bounds: query.bounds[plane], direction };
        match grove.form {
            Form::Plain => output.add(Form::Plain, &left[plane], groups),
            Form::Bounded => output.add(Form::Bounded, &left[plane], groups),
            Form::Pooled => output.add(Form::Pooled, &left[plane], groups),
        }
    }
    if let Some(all) = query.total.get(grove.width) {
        let least = i64::from(grove.min_rows);
        for (group, left) in groups.iter_mut().zip(left[grove.width].as_chunks::<LANES>().0) {
            for (score, left) in group.scores.iter_mut().zip(left) {
                let populous = left.hessian.min(all.hessian - left.hessian) >= least;
                *score = if populous { *score } else { f32::NEG_INFINITY };
            }
        }
    }
    let least = grove.trees[query.tree].min_hessian;
    let mut highest = [f32::NEG_INFINITY; LANES];
    for Group { scores, hessians } in groups.iter_mut() {
        for lane in 0..LANES {
            let heavy = (hessians[0][lane] >= least) & (hessians[1][lane] >= least);
            scores[lane] = if heavy { scores[lane] } else { f32::NEG_INFINITY };
            highest[lane] = scores[lane].greater(highest[lane]);
        }
    }
    if !highest.iter().fold(false, |any, &score| any | (score >= floor)) {
        return None;
    }
    let highest = highest.into_iter().fold(f32::NEG_INFINITY, Real::greater);
    let group =
        groups.iter().position(|group| group.scores.iter().fold(false, |any, &s| any | (s == highest)))?;
    let lane = groups[group].scores.iter().position(|&score| score == highest)?;
    (highest > f32::NEG_INFINITY).then_some((group * LANES + lane, highest))
}

/// One output of the node.
#[derive(Clone, Copy)]
struct Output {
    rules: PlaneRules,
    total: Sums,
    bounds: [f32; 2],
    direction: f32,
}

impl Output {
    #[inline(always)]
    fn add(self, form: Form, left: &[Sums], groups: &mut [Group]) {
        let penalty = self.rules.penalty(self.bounds);
        for (Group { scores, hessians }, left) in groups.iter_mut().zip(left.as_chunks::<LANES>().0) {
            for lane in 0..LANES {
                let sides = [left[lane].to_floats(), (self.total - left[lane]).to_floats()];
                scores[lane] += children_gain(form, sides, penalty, self.direction) * self.rules.gain_share;
                hessians[0][lane] += sides[0][1] * self.rules.hessian_share;
                hessians[1][lane] += sides[1][1] * self.rules.hessian_share;
            }
        }
    }
}
