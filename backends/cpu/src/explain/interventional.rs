//! Shapley values against background rows.
//!
//! For a row and one background row, a walk forks where the two part ways on a feature for the first time.
//! A leaf that takes `a` features from the row and `b` from the background gives each of the former
//! `leaf * weight / a` and each of the latter `-leaf * weight / b`, where `weight = a! b! / (a + b)!`.

use clboost_core::data::Matrix;
use clboost_core::explain::{Job, Task};

use super::Sums;
use crate::predict::keys::{self, Key, Keys, Ranker};

/// A split at which the two rows part ways.
#[derive(Clone, Copy)]
struct Fork {
    feature: usize,
    /// Where the background row goes, until the walk has turned there.
    other: Option<u32>,
    /// The features from the row, and the weight, above the fork.
    taken: usize,
    weight: f64,
    /// What the leaves on the row's side give to a feature from the row, and to one from the background.
    gifts: [f64; 2],
}

pub(super) fn add<K: Key>(
    task: &Task<'_>,
    keys: &Keys<'_, K>,
    (background, ranker): (&Matrix<'_>, &Ranker),
    sums: &mut Sums,
) {
    let lanes = background.rows().min(keys::LANES);
    let mut walk = Walk { task, weight: (background.rows() as f64).recip(), forks: Vec::new() };
    let (mut others, cells) = (Keys::<K>::new(ranker, lanes), task.cells());
    for first in (0..background.rows()).step_by(lanes) {
        others.fill(background, first..background.rows().min(first + lanes));
        for job in &task.plan.jobs {
            for row in 0..keys.rows() {
                let mut add = |cell, term| sums.add_one(job.output as usize * cells + cell, row, term);
                for other in 0..others.rows() {
                    walk.run(job, |slot| keys.get(slot, row), |slot| others.get(slot, other), &mut add);
                }
            }
        }
    }
}

struct Walk<'a> {
    task: &'a Task<'a>,
    /// That of one background row.
    weight: f64,
    forks: Vec<Fork>,
}

impl Walk<'_> {
    fn run(
        &mut self,
        job: &Job,
        row: impl Fn(usize) -> u32,
        background: impl Fn(usize) -> u32,
        mut add: impl FnMut(usize, f64),
    ) {
        let (plan, forks) = (self.task.plan, &mut self.forks);
        let (mut node, mut taken, mut weight) = (job.root, 0, self.weight);
        loop {
            let (own, other) =
                (plan.forest.next::<true>(node, &row), plan.forest.next::<true>(node, &background));
            if own != other {
                let feature = plan.feature_of(node);
                let earlier = forks.iter().find(|fork| fork.feature == feature).map(|fork| fork.other);
                node = if earlier == Some(None) { other } else { own };
                if earlier.is_none() {
                    forks.push(Fork { feature, other: Some(other), taken, weight, gifts: [0.0; 2] });
                    taken += 1;
                    weight *= taken as f64 / forks.len() as f64;
                }
                continue;
            }
            if own != std::mem::replace(&mut node, own) {
                continue;
            }

            let leaf = weight * f64::from(plan.means[(job.first + (node - job.root)) as usize]);
            if taken == 0 {
                add(self.task.bias(), leaf);
            }
            let mut gifts = [taken, forks.len() - taken].map(|count| leaf / count.max(1) as f64);
            while let Some(fork) = forks.pop_if(|fork| fork.other.is_none()) {
                add(fork.feature, fork.gifts[0] - gifts[1]);
                gifts = [gifts[0] + fork.gifts[0], gifts[1] + fork.gifts[1]];
            }
            let depth = forks.len();
            let Some(fork @ &mut Fork { other: Some(other), .. }) = forks.last_mut() else { return };
            (fork.other, fork.gifts) = (None, gifts);
            (node, taken, weight) =
                (other, fork.taken, fork.weight * (depth - fork.taken) as f64 / depth as f64);
        }
    }
}
