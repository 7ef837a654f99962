//! Random labels, weights and margins that suit an objective.

use std::ops::Range;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Backend, Scores};
use clboost_core::data::Targets;
use clboost_core::train::scoring::Truth;
use clboost_core::train::{Alone, Distribution, Objective, PairMethod, Ranking, RankingMeasure, Team};
use clboost_cpu::Cpu;

use crate::harness::Random;

/// Every objective, some with several settings.
pub fn objectives() -> Vec<Objective> {
    let levels = vec![0.1, 0.5, 0.95];
    let vary = |objective: Objective| match objective {
        Objective::PseudoHuber { .. } => vec![Objective::PseudoHuber { slope: 2.5 }],
        Objective::Quantile { .. } => {
            [vec![0.8], levels.clone()].map(|levels| Objective::Quantile { levels }).into()
        }
        Objective::Expectile { .. } => {
            [vec![0.8], levels.clone()].map(|levels| Objective::Expectile { levels }).into()
        }
        Objective::Softmax { .. } => vec![Objective::Softmax { classes: 2 }],
        Objective::Softprob { .. } => vec![Objective::Softprob { classes: 5 }],
        Objective::Aft { .. } => [Distribution::Normal, Distribution::Logistic, Distribution::Extreme]
            .map(|distribution| Objective::Aft { distribution, scale: 1.5 })
            .into(),
        Objective::Rank(usual) => {
            let (normalization, score_normalization, exponential_gain) = (false, false, false);
            let pairs_per_sample = Some(3);
            let plain =
                Ranking { pairs_per_sample, normalization, score_normalization, exponential_gain, ..usual };
            vec![Objective::Rank(usual), Objective::Rank(plain)]
        }
        other => vec![other],
    };
    Objective::all().into_iter().flat_map(vary).collect()
}

/// LambdaMART with this many drawn partners for each row.
pub fn drawing(measure: RankingMeasure, count: u32) -> Objective {
    Objective::Rank(Ranking {
        pair_method: PairMethod::Mean,
        pairs_per_sample: Some(count),
        ..Ranking::new(measure)
    })
}

/// The CPU backend, whose bits every backend must match.
pub fn reference() -> Result<Arc<dyn Backend>> {
    Ok(Arc::new(Cpu::new(1)?))
}

/// Arrays are row-major.
#[derive(Clone)]
pub struct Problem {
    pub objective: Objective,
    pub rows: usize,
    pub outputs: usize,
    /// The lower bounds too.
    pub labels: Vec<f32>,
    pub upper: Vec<f32>,
    pub margins: Vec<f32>,
    /// Of each query, where there are queries.
    pub weights: Option<Vec<f32>>,
    pub groups: Option<Vec<usize>>,
}

impl Problem {
    /// Weighted rows, with many ties among margins and labels, and two targets if the objective takes them.
    pub fn new(objective: &Objective, rows: usize) -> Self {
        Self::with_targets(objective, rows, if objective.outputs(2).is_ok() { 2 } else { 1 })
    }

    pub fn with_targets(objective: &Objective, rows: usize, targets: usize) -> Self {
        let mut random = Random::new(rows as u64);
        let outputs = objective.outputs(targets).expect("the objective is sound");
        let labels = random.vec(rows * targets, |random| match objective {
            Objective::Logistic | Objective::LogitRaw | Objective::Hinge => random.below(2) as f32,
            Objective::LogisticRegression => random.below(5) as f32 / 4.0,
            Objective::Softmax { classes } | Objective::Softprob { classes } => random.below(*classes) as f32,
            Objective::Rank(ranking) if ranking.measure == RankingMeasure::Map => random.chance(0.3).into(),
            Objective::Rank(_) => random.below(6).saturating_sub(1) as f32,
            Objective::Cox => random.below(60) as f32 - 20.0,
            Objective::Aft { .. } => random.below(12) as f32,
            Objective::Poisson { .. } | Objective::Tweedie { .. } => random.below(9) as f32,
            _ if random.chance(0.2) => 1.0,
            _ => random.between(0.1, 9.0),
        });
        let widths = [0.0, 0.004, 0.3, 5.0, f32::INFINITY];
        let upper = labels.iter().map(|&lower| (lower + widths[random.below(5)]).max(0.5)).collect();
        let least = if *objective == Objective::SquaredLogError { -0.9 } else { -3.0 };
        let margins = random.vec(rows * outputs, |random| match random.chance(0.3) {
            true => random.below(4) as f32 / 2.0,
            false => random.between(least, 3.0),
        });
        let mut problem = Self {
            objective: objective.clone(),
            rows,
            outputs,
            labels,
            upper,
            margins,
            weights: None,
            groups: None,
        };
        if matches!(objective, Objective::Rank(_)) {
            problem = problem.with_queries(&[1, 2, 3, 17, 16, 65, 7, 300, 33, 64]);
        }
        problem.with_weights()
    }

    /// Queries of these sizes in turn, with no weights.
    pub fn with_queries(self, sizes: &[usize]) -> Self {
        let ends = sizes.iter().cycle().scan(0, |end, size| Some(std::mem::replace(end, *end + size)));
        let groups = ends.take_while(|&start| start < self.rows).chain([self.rows]).collect();
        Self { groups: Some(groups), weights: None, ..self }
    }

    /// Weights of which every seventh, from the third, is zero.
    pub fn with_weights(self) -> Self {
        let (mut random, count) =
            (Random::new(7), self.groups.as_ref().map_or(self.rows, |groups| groups.len() - 1));
        let weights = (0..count).map(|at| if at % 7 == 2 { 0.0 } else { random.between(0.2, 3.0) });
        Self { weights: Some(weights.collect()), ..self }
    }

    pub fn unweighted(self) -> Self {
        Self { weights: None, ..self }
    }

    pub fn queries(&self) -> Vec<Range<usize>> {
        let all = vec![0, self.rows];
        self.groups.as_ref().unwrap_or(&all).windows(2).map(|ends| ends[0]..ends[1]).collect()
    }

    pub fn weight(&self, row: usize) -> f64 {
        let at = self.groups.as_ref().map_or(row, |groups| groups.partition_point(|&start| start <= row) - 1);
        self.weights.as_ref().map_or(1.0, |weights| weights[at].into())
    }

    pub fn label(&self, row: usize, output: usize) -> f64 {
        let targets = self.labels.len() / self.rows;
        self.labels[row * targets + output % targets].into()
    }

    pub fn margin(&self, row: usize, output: usize) -> f64 {
        self.margins[row * self.outputs + output].into()
    }

    /// The rows of a query from the greatest `key` down.
    pub fn ranked(&self, rows: Range<usize>, key: impl Fn(usize) -> f64) -> Vec<usize> {
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|&a, &b| key(b).total_cmp(&key(a)));
        rows
    }

    /// All the rows on one backend.
    pub fn on(&self, backend: &Arc<dyn Backend>) -> Result<Team<Box<dyn Scores>>> {
        self.shards(backend, &[0, self.rows])
    }

    /// The rows in three shards, of which the second is empty.
    pub fn split_on(&self, backend: &Arc<dyn Backend>) -> Result<Team<Box<dyn Scores>>> {
        self.shards(backend, &[0, self.cut(), self.cut(), self.rows])
    }

    /// A row in the middle, at which a query starts.
    pub fn cut(&self) -> usize {
        self.groups.as_ref().map_or(self.rows / 3, |groups| groups[groups.len() / 2])
    }

    fn shards(&self, backend: &Arc<dyn Backend>, cuts: &[usize]) -> Result<Team<Box<dyn Scores>>> {
        let shards = cuts.windows(2).map(|ends| self.shard(backend, ends[0]..ends[1]));
        Ok(Team::new(shards.collect::<Result<_>>()?, Arc::new(Alone)))
    }

    /// Some of the rows. A shard with none knows nothing of the labels, as on an idle worker.
    pub fn shard(&self, backend: &Arc<dyn Backend>, rows: Range<usize>) -> Result<Box<dyn Scores>> {
        let bounded = matches!(self.objective, Objective::Aft { .. });
        let all = Targets {
            rows: self.rows,
            labels: (!bounded).then(|| (&self.labels).into()),
            weights: self.weights.as_ref().map(Into::into),
            base_margin: None,
            groups: self.groups.as_ref().map(Into::into),
            lower_bounds: bounded.then(|| (&self.labels).into()),
            upper_bounds: bounded.then(|| (&self.upper).into()),
        };
        let (targets, own) = if rows.is_empty() { (Targets::default(), 0..0) } else { (all, rows.clone()) };
        let mut scores = backend.scores(&Truth::new(&targets, own, rows.start as u64, self.outputs)?)?;
        scores.set_margins(&self.margins[rows.start * self.outputs..rows.end * self.outputs])?;
        Ok(scores)
    }
}

/// Fails unless `found` is within `tolerance` of `exact`, relative to the greater of that and `floor`.
#[track_caller]
pub fn assert_close(found: f64, exact: f64, tolerance: f64, floor: f64, what: impl Fn() -> String) {
    let is_close =
        (found - exact).abs() <= tolerance * exact.abs().max(floor) || (found.is_nan() && exact.is_nan());
    assert!(is_close, "{}: found {found}, not {exact}", what());
}
