//! Rows that are spread over several processes.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Backend, Scores};
use clboost_core::train::{
    Objective, Sampling, SamplingMethod, Team, check_labels, compute_gradients, estimate_base_score,
    evaluate, read_gradients,
};

use super::problem::{Problem, objectives};
use crate::cases::binning::workers::on_workers;
use crate::harness::{Case, cases};

pub fn cases() -> Vec<Case> {
    cases![; large: workers_agree_with_one_process, every_worker_learns_of_a_bad_label]
}

/// What `work` gives on each of three workers, of which the first is idle.
fn spread<T: Send>(
    backend: &Arc<dyn Backend>,
    problem: &Problem,
    work: impl Fn(&mut Team<Box<dyn Scores>>) -> Result<T> + Sync,
) -> Vec<Result<T>> {
    let rows = [0..0, 0..problem.cut(), problem.cut()..problem.rows];
    let (results, _) = on_workers(3, |peers| {
        work(&mut Team::new(vec![problem.shard(backend, rows[peers.rank()].clone())?], peers.clone()))
    });
    results
}

fn workers_agree_with_one_process(backend: &Arc<dyn Backend>) -> Result<()> {
    let sampling = Sampling { method: SamplingMethod::GradientBased, rate: 0.5, key: 3 };
    for objective in objectives() {
        let work = |team: &mut Team<Box<dyn Scores>>| {
            let exponents = compute_gradients(team, &objective, 1.0, sampling)?;
            let metric = evaluate(team, &objective.default_metric(), &objective)?;
            Ok((read_gradients(team)?, (exponents, metric, estimate_base_score(team, &objective, 1.0)?)))
        };
        let problem = Problem::new(&objective, 600);
        let (gradients, shared) = work(&mut problem.on(backend)?)?;
        let (parts, each): (Vec<_>, Vec<_>) =
            spread(backend, &problem, work).into_iter().collect::<Result<_>>()?;
        assert!(parts.concat() == gradients && each.iter().all(|own| *own == shared), "{objective:?}");
    }
    Ok(())
}

fn every_worker_learns_of_a_bad_label(backend: &Arc<dyn Backend>) -> Result<()> {
    let mut problem = Problem::with_targets(&Objective::Gamma, 90, 1);
    problem.labels[80] = -2.0;
    for result in spread(backend, &problem, |team| check_labels(team, &Objective::Gamma)) {
        let error = result.expect_err("a bad label").to_string();
        assert_eq!(error, "row 80 has the label -2, but reg:gamma needs finite labels above 0");
    }
    Ok(())
}
