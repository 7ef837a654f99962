//! One round's gradients, or one metric, on random labels and margins.

use std::sync::Arc;

use clboost_core::backend::{Backend, Scores};
use clboost_core::data::Targets;
use clboost_core::math::{hash, unit_interval};
use clboost_core::train::scoring::Truth;
use clboost_core::train::{
    Metric, Objective, PairMethod, Ranking, RankingMeasure, Sampling, SamplingMethod, Team,
    compute_gradients, evaluate,
};

/// Something to time that reads margins.
#[derive(Clone, Debug)]
pub struct ScoreJob {
    /// What to call it.
    pub name: String,
    objective: Objective,
    /// With none, the job is the gradients.
    metric: Option<Metric>,
    sampling: Sampling,
    /// The rows of each query, if there are queries.
    query: Option<usize>,
}

impl ScoreJob {
    /// The gradients of each objective, each kind of sampling, and each metric.
    pub fn all() -> Vec<Self> {
        let of = |objective: Objective| {
            let objective = match objective {
                Objective::Quantile { .. } => Objective::Quantile { levels: vec![0.1, 0.5, 0.9] },
                Objective::Expectile { .. } => Objective::Expectile { levels: vec![0.1, 0.5, 0.9] },
                Objective::Softmax { .. } => Objective::Softmax { classes: 100 },
                Objective::Softprob { .. } => Objective::Softprob { classes: 7 },
                other => other,
            };
            let query = matches!(objective, Objective::Rank(_)).then_some(100);
            Self { name: objective.name().into(), objective, metric: None, sampling: Sampling::ALL, query }
        };
        let named = |name: &str| of(name.parse().expect("an objective"));
        let judged = |job: Self, metric: Metric| Self {
            name: format!("{} {metric}", job.name),
            metric: Some(metric),
            ..job
        };
        let mut jobs: Vec<_> = Objective::all().into_iter().map(of).collect();
        jobs.extend(jobs.clone().into_iter().map(|job| judged(job.clone(), job.objective.default_metric())));
        for objective in ["binary:logistic", "multi:softprob", "rank:map"] {
            jobs.extend([Metric::Auc, Metric::AucPr].map(|metric| judged(named(objective), metric)));
        }
        for method in [SamplingMethod::Uniform, SamplingMethod::GradientBased] {
            let sampling = Sampling { method, rate: 0.5, key: 1 };
            jobs.push(Self {
                name: format!("binary:logistic {method:?}"),
                sampling,
                ..named("binary:logistic")
            });
        }
        let drawn = Ranking { pair_method: PairMethod::Mean, ..Ranking::new(RankingMeasure::Ndcg) };
        jobs.push(Self { name: "rank:ndcg mean".into(), ..of(Objective::Rank(drawn)) });
        for rows in [10, 100_000] {
            jobs.push(Self {
                name: format!("rank:ndcg queries of {rows}"),
                query: Some(rows),
                ..named("rank:ndcg")
            });
        }
        jobs
    }

    /// Random rows that suit the job, on `backend`.
    pub fn prepare(&self, backend: &Arc<dyn Backend>, rows: usize) -> Team<Box<dyn Scores>> {
        let outputs = self.objective.outputs(1).expect("sound settings");
        let random = |key, count: usize| (0..count as u64).map(move |at| unit_interval(hash(key, at)) as f32);
        let label = |unit: f32| match &self.objective {
            Objective::Softmax { classes } | Objective::Softprob { classes } => {
                (unit * 0.999 * *classes as f32).floor()
            }
            Objective::Rank(ranking) if ranking.measure != RankingMeasure::Map => (unit * 4.0).round(),
            Objective::Logistic | Objective::LogitRaw | Objective::Hinge | Objective::Rank(_) => unit.round(),
            _ => unit,
        };
        let labels: Vec<_> = random(1, rows).map(label).collect();
        let is_bounded = matches!(self.objective, Objective::Aft { .. });
        let targets = Targets {
            rows,
            labels: Some((&labels).into()),
            groups: self.query.map(|size| (0..rows).step_by(size).chain([rows]).collect::<Vec<_>>().into()),
            lower_bounds: is_bounded.then(|| (&labels).into()),
            upper_bounds: is_bounded
                .then(|| labels.iter().map(|lower| lower + 0.5).collect::<Vec<_>>().into()),
            ..Targets::default()
        };
        let truth = Truth::new(&targets, 0..rows, 0, outputs).expect("few enough rows");
        let mut scores = backend.scores(&truth).expect("scores");
        scores
            .set_margins(&random(2, rows * outputs).map(|unit| 2.0 * unit - 0.9).collect::<Vec<_>>())
            .expect("margins");
        Team::of(scores)
    }

    /// Does the job once, and waits for it.
    pub fn run(&self, team: &mut Team<Box<dyn Scores>>) {
        match &self.metric {
            Some(metric) => evaluate(team, metric, &self.objective).map(drop),
            None => compute_gradients(team, &self.objective, 1.0, self.sampling).map(drop),
        }
        .expect("the job");
    }
}
