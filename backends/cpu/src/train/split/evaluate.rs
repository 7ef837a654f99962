//! [`Grove::score`](clboost_core::train::grow::Grove::score) for many candidates at once.

use clboost_core::math::Real;
use clboost_core::train::grow::gain::{Form, children_gain};
use clboost_core::train::grow::{PlaneRules, Sums};
use multiversion::multiversion;

use super::Query;
use crate::train::memory::room;

/// Candidates are scored in whole groups of this many.
pub const LANES: usize = 16;

/// Numbers about the candidates, in columns. Each loop over them is a function of its own and takes plain
/// slices: that is the form which compiles to the widest vectors, with no gathers.
#[derive(Default)]
pub struct Scores {
    /// One output's gradient and hessian on the left, and then on the right.
    sides: [Vec<f32>; 4],
    /// The score and the hessians on the left and on the right, summed over the outputs so far.
    totals: [Vec<f32>; 3],
}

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
        let (grove, len) = (query.grove, count.next_multiple_of(LANES));
        let [a, b, c, d] = self.sides.each_mut().map(|column| room(column, len));
        let [scores, on_left, on_right] = self.totals.each_mut().map(|column| room(column, len));
        [&mut *scores, on_left, on_right].into_iter().for_each(|column| column.fill(0.0));
        if let Some(all) = query.total.get(grove.width) {
            refuse_few_rows(&left[grove.width], all.hessian, grove.min_rows.into(), scores);
        }
        let mut highest = [f32::NEG_INFINITY; LANES];
        for (plane, &rules) in grove.rules_of(query.tree).iter().enumerate() {
            to_floats(&left[plane], query.total[plane], a, b, c, d);
            let is_last = plane + 1 == grove.width;
            let least = if is_last { grove.trees[query.tree].min_hessian } else { f32::NEG_INFINITY };
            let output = Output { rules, bounds: query.bounds[plane], direction, least };
            highest = add_output(grove.form, &output, [a, b, c, d], scores, on_left, on_right);
        }
        if !highest.iter().fold(false, |any, &score| any | (score >= floor)) {
            return None;
        }
        let highest = highest.into_iter().fold(f32::NEG_INFINITY, Real::greater);
        let has_it = |group: &[f32; LANES]| group.iter().fold(false, |any, &score| any | (score == highest));
        let first = scores.as_chunks().0.iter().position(has_it)? * LANES;
        let lane = scores[first..].iter().position(|&score| score == highest)?;
        (highest > f32::NEG_INFINITY).then_some((first + lane, highest))
    }
}

#[multiversion(targets = "simd")]
fn refuse_few_rows(left: &[Sums], rows: i64, least: i64, scores: &mut [f32]) {
    for (score, left) in scores.iter_mut().zip(left) {
        *score = f32::select(left.hessian.min(rows - left.hessian) >= least, 0.0, f32::NEG_INFINITY);
    }
}

#[multiversion(targets = "simd")]
fn to_floats(left: &[Sums], total: Sums, a: &mut [f32], b: &mut [f32], c: &mut [f32], d: &mut [f32]) {
    let len = a.len() / LANES * LANES;
    let (left, a, b, c, d) = (&left[..len], &mut a[..len], &mut b[..len], &mut c[..len], &mut d[..len]);
    for at in 0..len {
        [a[at], b[at]] = left[at].to_floats();
        [c[at], d[at]] = (total - left[at]).to_floats();
    }
}

/// One output of the node.
struct Output {
    rules: PlaneRules,
    bounds: [f32; 2],
    direction: f32,
    /// The least hessian of a side, once this output's has been added.
    least: f32,
}

/// Adds an output's share to the totals, and returns the highest score in each lane.
#[multiversion(targets = "simd")]
fn add_output(
    form: Form,
    output: &Output,
    sides: [&[f32]; 4],
    scores: &mut [f32],
    on_left: &mut [f32],
    on_right: &mut [f32],
) -> [f32; LANES] {
    match form {
        Form::Plain => output.add(Form::Plain, sides, [scores, on_left, on_right]),
        Form::Bounded => output.add(Form::Bounded, sides, [scores, on_left, on_right]),
        Form::Pooled => output.add(Form::Pooled, sides, [scores, on_left, on_right]),
    }
}

impl Output {
    #[inline(always)]
    fn add(&self, form: Form, sides: [&[f32]; 4], totals: [&mut [f32]; 3]) -> [f32; LANES] {
        let penalty = self.rules.penalty(self.bounds);
        let [a, b, c, d] = sides.map(|column| column.as_chunks::<LANES>().0);
        let [scores, on_left, on_right] = totals.map(|column| column.as_chunks_mut::<LANES>().0);
        let mut highest = [f32::NEG_INFINITY; LANES];
        for (group, scores) in scores.iter_mut().enumerate() {
            let (a, b, c, d) = (&a[group], &b[group], &c[group], &d[group]);
            let (on_left, on_right) = (&mut on_left[group], &mut on_right[group]);
            for lane in 0..LANES {
                let gain =
                    children_gain(form, [[a[lane], b[lane]], [c[lane], d[lane]]], penalty, self.direction);
                on_left[lane] += b[lane] * self.rules.hessian_share;
                on_right[lane] += d[lane] * self.rules.hessian_share;
                let heavy = on_left[lane].lesser(on_right[lane]) >= self.least;
                scores[lane] += gain * self.rules.gain_share + f32::select(heavy, 0.0, f32::NEG_INFINITY);
                highest[lane] = scores[lane].greater(highest[lane]);
            }
        }
        highest
    }
}
