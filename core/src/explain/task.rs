//! One request to a backend: the sums that it keeps for each row, and what becomes of them.

use super::{ExplainOptions, Method, Plan};
use crate::Work;
use crate::backend::Base;

/// What to compute for some rows.
///
/// A backend keeps [`Task::cells`] sums for each row and output. They are, in order: one for each feature,
/// one for the bias, and if [`Task::has_pairs`], one for each [`Task::pair`].
#[derive(Clone, Copy, Debug)]
pub struct Task<'a> {
    /// The trees.
    pub plan: &'a Plan,
    /// The method that `plan` was made for.
    pub method: &'a Method<'a>,
    square: bool,
    base: Base<'a>,
    /// The model's columns and the bias.
    side: usize,
}

impl<'a> Task<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        options: &'a ExplainOptions<'a>,
        base: Base<'a>,
        columns: usize,
    ) -> Self {
        Self { plan, method: &options.method, square: options.interactions, base, side: columns + 1 }
    }

    /// The same task for the rows from this one on.
    pub(super) fn starting_at(self, row: usize) -> Self {
        match self.base {
            Base::PerRow(all) => {
                Self { base: Base::PerRow(&all[row * self.plan.forest.outputs()..]), ..self }
            }
            Base::Shared(_) => self,
        }
    }

    /// Whether sums are kept for pairs of features.
    pub fn has_pairs(&self) -> bool {
        self.square && matches!(self.method, Method::Exact)
    }

    /// The cell of the bias.
    pub fn bias(&self) -> usize {
        self.plan.columns.len()
    }

    /// The cell of two different features.
    #[inline(always)]
    pub fn pair(&self, one: usize, other: usize) -> usize {
        let (low, high) = (one.min(other), one.max(other));
        self.bias() + 1 + high * (high - 1) / 2 + low
    }

    /// The number of sums for each row and output.
    pub fn cells(&self) -> usize {
        let features = self.plan.columns.len();
        features + 1 + if self.has_pairs() { features * features.saturating_sub(1) / 2 } else { 0 }
    }

    /// The number of values in a row's explanation.
    pub fn columns(&self) -> usize {
        self.plan.forest.outputs() * self.side * if self.square { self.side } else { 1 }
    }

    /// Turns the sums of a row, for one output after another, into its explanation. `out` starts as zeros.
    pub fn finish(&self, row: usize, sums: &[f32], out: &mut [f32]) {
        let (plan, outputs) = (self.plan, self.plan.forest.outputs());
        let (cells, size) = (self.cells(), self.side * if self.square { self.side } else { 1 });
        let diagonal = if self.square { self.side + 1 } else { 1 };
        for output in 0..outputs {
            let (sums, out) = (&sums[output * cells..][..cells], &mut out[output * size..][..size]);
            let sum = |cell: usize| f64::from(sums[cell]) * plan.units[output];
            for (feature, &column) in plan.columns.iter().enumerate() {
                let mut own = sum(feature);
                if self.has_pairs() {
                    // An interaction is halved between its two features, and comes out of their own values.
                    for (other, &partner) in
                        plan.columns.iter().enumerate().filter(|other| other.0 != feature)
                    {
                        let half = sum(self.pair(feature, other)) / 2.0;
                        out[column as usize * self.side + partner as usize] = half as f32;
                        own -= half;
                    }
                }
                out[column as usize * diagonal] = own as f32;
            }
            let base = match self.base {
                Base::Shared(all) => all[output],
                Base::PerRow(all) => all[row * outputs + output],
            };
            out[size - 1] = (f64::from(base) + plan.centres[output] + sum(self.bias())) as f32;
        }
    }

    /// About how many steps of a sweep one row is worth.
    pub fn steps(&self) -> usize {
        let (plan, walk) = (self.plan, self.plan.forest.steps());
        match self.method {
            Method::Exact => {
                let steps: usize = plan.jobs.iter().map(|job| (job.end - job.first) as usize).sum();
                steps * if self.has_pairs() { 3 } else { 1 }
            }
            Method::Approximate => 4 * walk,
            Method::Interventional(background) => walk.saturating_mul(40 * background.rows()),
        }
    }

    pub(super) fn work(&self, rows: usize) -> Work {
        let (steps, cells) = (self.steps() as f64, (self.cells() * self.plan.forest.outputs()) as f64);
        let (rows, entries) = (rows as f64, (self.plan.steps.len() + self.plan.means.len()) as f64);
        Work {
            serial_seconds: 0.0,
            core_seconds: rows.max(16.0) * (steps * 6e-10 + cells * 3e-9),
            gpu_seconds: 1e-3 + entries * 3e-9 + rows * (steps * 3e-12 + cells * 5e-10),
        }
    }
}
