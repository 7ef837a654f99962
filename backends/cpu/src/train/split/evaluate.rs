//! [`Grove::score`](clboost_core::train::grow::Grove::score) for many candidates at once.

use clboost_core::math::Real;
use clboost_core::train::grow::gain::{Form, children_gain};
use clboost_core::train::grow::{PlaneRules, Sums};
use multiversion::multiversion;

use super::Query;
use crate::train::memory::room;

/// Candidates are scored in whole groups of this many.
pub const LANES: usize = 16;

/// One number for each candidate of a group.
type Lanes = [f32; LANES];

/// A group of candidates.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Group {
    /// One output's gradient and hessian, on the left and on the right.
    sides: [[Lanes; 2]; 2],
    /// These are summed over the outputs so far.
    scores: Lanes,
    hessians: [Lanes; 2],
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

/// Integers and floats have loops of their own, since a loop's vectors are as short as its widest type's.
#[multiversion(targets = "simd")]
fn highest(
    query: &Query<'_>,
    direction: f32,
    left: &[Vec<Sums>],
    groups: &mut [Group],
    floor: f32,
) -> Option<(usize, f32)> {
    let grove = query.grove;
    let mut highest = [f32::NEG_INFINITY; LANES];
    for (plane, &rules) in grove.rules_of(query.tree).iter().enumerate() {
        let total = query.total[plane];
        for (Group { sides, .. }, left) in groups.iter_mut().zip(left[plane].as_chunks::<LANES>().0) {
            for lane in 0..LANES {
                [sides[0][0][lane], sides[0][1][lane]] = left[lane].to_floats();
                [sides[1][0][lane], sides[1][1][lane]] = (total - left[lane]).to_floats();
            }
        }
        let is_last = plane + 1 == grove.width;
        let least = if is_last { grove.trees[query.tree].min_hessian } else { f32::NEG_INFINITY };
        let output = Output { rules, bounds: query.bounds[plane], direction, least };
        if plane == 0 {
            start(query, left, groups);
        }
        highest = match grove.form {
            Form::Plain => output.add(Form::Plain, groups),
            Form::Bounded => output.add(Form::Bounded, groups),
            Form::Pooled => output.add(Form::Pooled, groups),
        };
    }
    if !highest.iter().fold(false, |any, &score| any | (score >= floor)) {
        return None;
    }
    let highest = highest.into_iter().fold(f32::NEG_INFINITY, Real::greater);
    let has_it = |group: &Group| group.scores.iter().fold(false, |any, &score| any | (score == highest));
    let group = groups.iter().position(has_it)?;
    let lane = groups[group].scores.iter().position(|&score| score == highest)?;
    (highest > f32::NEG_INFINITY).then_some((group * LANES + lane, highest))
}

/// Sets the sums over outputs to zero; or the score to −∞, for a candidate with too few rows on a side.
#[inline(always)]
fn start(query: &Query<'_>, left: &[Vec<Sums>], groups: &mut [Group]) {
    let grove = query.grove;
    for group in groups.iter_mut() {
        (group.scores, group.hessians) = Default::default();
    }
    if let Some(all) = query.total.get(grove.width) {
        for (group, left) in groups.iter_mut().zip(left[grove.width].as_chunks::<LANES>().0) {
            for (score, left) in group.scores.iter_mut().zip(left) {
                let populous = left.hessian.min(all.hessian - left.hessian) >= grove.min_rows.into();
                *score = f32::select(populous, 0.0, f32::NEG_INFINITY);
            }
        }
    }
}

/// One output of the node.
#[derive(Clone, Copy)]
struct Output {
    rules: PlaneRules,
    bounds: [f32; 2],
    direction: f32,
    /// The least hessian of a side, once this output's has been added.
    least: f32,
}

impl Output {
    /// Adds the output's share to the groups, and returns the highest score in each lane.
    #[inline(always)]
    fn add(self, form: Form, groups: &mut [Group]) -> Lanes {
        let penalty = self.rules.penalty(self.bounds);
        let mut highest = [f32::NEG_INFINITY; LANES];
        for Group { sides: [left, right], scores, hessians } in groups {
            for lane in 0..LANES {
                let sides = [[left[0][lane], left[1][lane]], [right[0][lane], right[1][lane]]];
                let gain = children_gain(form, sides, penalty, self.direction) * self.rules.gain_share;
                hessians[0][lane] += sides[0][1] * self.rules.hessian_share;
                hessians[1][lane] += sides[1][1] * self.rules.hessian_share;
                let heavy = hessians[0][lane].lesser(hessians[1][lane]) >= self.least;
                scores[lane] += gain + f32::select(heavy, 0.0, f32::NEG_INFINITY);
                highest[lane] = scores[lane].greater(highest[lane]);
            }
        }
        highest
    }
}
