//! Each metric's value.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::train::{Metric, Objective, check_metric, evaluate};

use super::metric_oracle as oracle;
use super::problem::{Problem, assert_close, objectives, reference};
use crate::harness::{Case, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        each_metric_has_the_value_of_its_definition,
        a_mean_is_exact_whatever_the_magnitudes,
        a_loss_beyond_single_precision_has_its_true_mean,
        a_perfect_order_has_an_area_of_one_and_a_single_class_has_none,
        a_metric_that_does_not_suit_the_data_is_refused;
        large: metrics_have_the_same_bits_on_any_backend_and_split,
    ]
}

/// Problems of this many rows, with metrics that suit them.
fn examples(rows: usize) -> Result<Vec<(Problem, Metric)>> {
    let own = objectives()
        .into_iter()
        .map(|objective| (Problem::new(&objective, rows), objective.default_metric()));
    let mut examples: Vec<_> = own.collect();
    let named = |name: &str, targets| Ok(Problem::with_targets(&name.parse()?, rows, targets));
    let others: [(Result<Problem>, &[&str]); 9] = [
        (named("reg:gamma", 2), &["mape", "mphe", "gamma-nloglik", "poisson-nloglik", "tweedie-nloglik@1.2"]),
        (named("binary:logistic", 1), &["error@0.7", "auc", "aucpr", "ams@0", "ams@0.15"]),
        (named("binary:logistic", 1).map(Problem::unweighted), &["auc", "aucpr", "ndcg@5", "map@40"]),
        (named("reg:logistic", 3), &["auc", "aucpr"]),
        (Ok(Problem::new(&Objective::Softmax { classes: 4 }, rows)), &["merror", "auc", "aucpr"]),
        (named("survival:aft", 1), &["interval-regression-accuracy"]),
        (named("rank:ndcg", 1), &["ndcg", "ndcg@3-", "auc", "rmse"]),
        (named("rank:map", 1), &["map-", "map@4", "pre@5", "pre", "aucpr"]),
        (named("rank:pairwise", 1).map(|problem| problem.with_queries(&[rows - 1])), &["ndcg@1000", "auc"]),
    ];
    for (problem, metrics) in others {
        let problem = problem?;
        for metric in metrics {
            examples.push((problem.clone(), metric.parse()?));
        }
    }
    Ok(examples)
}

fn value(backend: &Arc<dyn Backend>, problem: &Problem, metric: &Metric) -> Result<f64> {
    let mut team = problem.on(backend)?;
    check_metric(&mut team, metric, &problem.objective)?;
    evaluate(&mut team, metric, &problem.objective)
}

fn each_metric_has_the_value_of_its_definition(backend: &Arc<dyn Backend>) -> Result<()> {
    let examples = examples(size(1100, 90))?;
    for kind in Metric::all().iter().map(std::mem::discriminant) {
        assert!(
            examples.iter().any(|(_, metric)| std::mem::discriminant(metric) == kind),
            "{kind:?} is untested"
        );
    }
    for (problem, metric) in examples {
        let what = || format!("{metric} of {:?}", problem.objective);
        let exact = oracle::value(&problem, &metric);
        assert!(exact.is_finite(), "{}", what());
        assert_close(value(backend, &problem, &metric)?, exact, 1e-5, 0.1, what);
    }
    Ok(())
}

fn metrics_have_the_same_bits_on_any_backend_and_split(backend: &Arc<dyn Backend>) -> Result<()> {
    let long = Problem::with_targets(&Objective::Logistic, 70_001, 1);
    let long = [Metric::LogLoss, Metric::AucPr].map(|metric| (long.clone(), metric));
    for (problem, metric) in examples(4097)?.into_iter().chain(long) {
        let expected = value(&reference()?, &problem, &metric)?;
        for mut team in [problem.on(backend)?, problem.split_on(backend)?] {
            assert_eq!(evaluate(&mut team, &metric, &problem.objective)?, expected, "{metric}");
        }
    }
    Ok(())
}

fn a_mean_is_exact_whatever_the_magnitudes(backend: &Arc<dyn Backend>) -> Result<()> {
    // With no positive prediction, `error` is the mean of the labels.
    let mut problem = Problem::with_targets(&Objective::SquaredError, 1024, 1).unweighted();
    problem.margins.fill(0.0);
    problem.labels = [3e38, 1e-25, -3e38, 1e10, 3e38, -1e10, -3e38, 1e-25].repeat(128);
    assert_eq!(value(backend, &problem, &"error".parse()?)?, f64::from(1e-25f32) / 4.0);
    Ok(())
}

fn a_loss_beyond_single_precision_has_its_true_mean(backend: &Arc<dyn Backend>) -> Result<()> {
    let metrics = [
        Metric::Rmse,
        Metric::Mae,
        Metric::Mape,
        Metric::Quantile { levels: None },
        Metric::Expectile { levels: Some(vec![0.25]) },
    ];
    let mut problem = Problem::new(&Objective::Quantile { levels: vec![0.25] }, 4);
    for (size, weight) in [(3e38, 1.0), (3e38, 1e30), (1e20, 1.0), (4.0, 3e38), (1e-22, 1.0)] {
        problem.labels = vec![size, -size, size / 2.0, size];
        problem.margins = vec![-size, size / 4.0, size / 2.0, 0.0];
        problem.weights = Some(vec![weight, weight / 2.0, weight, weight]);
        let huber = (size > 1.0).then_some(Metric::Mphe { slope: Some(2.0) });
        // A relative error is near 1 at any size, so only its weight could make it overflow.
        for metric in metrics.iter().filter(|&metric| *metric != Metric::Mape || weight < 1e38).chain(&huber)
        {
            let (found, exact) = (value(backend, &problem, metric)?, oracle::value(&problem, metric));
            assert!(
                (found / exact - 1.0).abs() < 1e-5,
                "{metric} at {size:e} by {weight:e}: {found} for {exact}"
            );
        }
    }
    Ok(())
}

fn a_perfect_order_has_an_area_of_one_and_a_single_class_has_none(backend: &Arc<dyn Backend>) -> Result<()> {
    let mut problem = Problem::with_targets(&Objective::Logistic, size(1500, 100), 1);
    problem.labels = problem.margins.iter().map(|&margin| (margin > 0.25).into()).collect();
    let single = Problem { labels: vec![1.0; problem.rows], ..problem.clone() };
    for metric in [Metric::Auc, Metric::AucPr] {
        assert_eq!(value(backend, &problem, &metric)?, 1.0);
        assert!(value(backend, &single, &metric)?.is_nan());
    }
    Ok(())
}

fn a_metric_that_does_not_suit_the_data_is_refused(backend: &Arc<dyn Backend>) -> Result<()> {
    let classes = Problem::new(&Objective::Softprob { classes: 3 }, 20);
    let numbers = Problem::with_targets(&Objective::SquaredError, 20, 1);
    let weightless = Problem { weights: Some(vec![0.0; 20]), ..numbers.clone() };
    let refusals = [
        (&classes, "logloss", "cannot compare 3 predictions with 1 labels"),
        (&classes, "ndcg", "cannot compare"),
        (&numbers, "mlogloss", "a prediction for each class"),
        (&numbers, "auc", "needs labels from 0 to 1"),
        (&numbers, "quantile", "quantile_alpha"),
        (&numbers, "aft-nloglik", "a lower and an upper bound"),
        (&numbers, "cox-nloglik", "hazard ratio"),
        (&weightless, "rmse", "every weight is zero"),
    ];
    for (problem, metric, cause) in refusals {
        let error = value(backend, problem, &metric.parse()?).expect_err(metric).to_string();
        assert!(error.contains(cause), "{error}");
    }
    Ok(())
}
