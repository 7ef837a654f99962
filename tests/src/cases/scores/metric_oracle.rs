//! Metrics in double precision, straight from their definitions.

use clboost_core::train::{Metric, Objective};

use super::gradient_oracle::{at_risk, mean, predictions, survival_loss};
use super::problem::Problem;

/// A prediction, and its weight as a positive and as a negative.
type Point = (f64, f64, f64);

/// The discounted gain of the `top` labels, over the best possible of the `ideal_top`.
pub fn ndcg(labels: &[f64], top: usize, ideal_top: usize, exponential: bool) -> f64 {
    let gain = |labels: &[f64], top| -> f64 {
        let gains = labels
            .iter()
            .map(|&label| if exponential { f64::from((1u32 << label as u32) - 1) } else { label });
        gains.take(top).enumerate().map(|(rank, gain)| gain / (rank as f64 + 2.0).log2()).sum()
    };
    let mut best = labels.to_vec();
    best.sort_by(|a, b| b.total_cmp(a));
    gain(labels, top) / gain(&best, ideal_top)
}

pub fn average_precision(labels: &[f64], top: usize) -> f64 {
    let relevant: Vec<_> = (0..labels.len()).filter(|&rank| labels[rank] == 1.0).collect();
    let precisions = relevant.iter().zip(1..).filter(|(rank, _)| **rank < top);
    precisions.map(|(&rank, hits)| f64::from(hits) / (rank + 1) as f64).sum::<f64>()
        / relevant.len().min(top) as f64
}

pub fn value(problem: &Problem, metric: &Metric) -> f64 {
    let seen: Vec<_> = (0..problem.rows).map(|row| predictions(problem, row)).collect();
    let each = |loss: &dyn Fn(f64, f64, usize) -> f64| {
        let of_output =
            |output| mean(problem, |row| loss(seen[row][output], problem.label(row, output), output));
        (0..problem.outputs).map(of_output).sum::<f64>() / problem.outputs as f64
    };
    let by_query = |score: &dyn Fn(&[f64]) -> f64, minus: bool| {
        let (mut sum, mut weight) = (0.0, 0.0);
        for rows in problem.queries() {
            let order = problem.ranked(rows.clone(), |row| seen[row][0]);
            let score = score(&order.iter().map(|&row| problem.label(row, 0)).collect::<Vec<_>>());
            sum += problem.weight(rows.start) * if score.is_nan() { f64::from(!minus) } else { score };
            weight += problem.weight(rows.start);
        }
        sum / weight
    };
    let tilt = |p: f64, y: f64, output: usize| match &problem.objective {
        Objective::Quantile { levels } | Objective::Expectile { levels } => {
            f64::from(if p < y { levels[output] } else { 1.0 - levels[output] })
        }
        other => panic!("{other:?} has no levels"),
    };
    let top = |rows: Option<u32>| rows.unwrap_or(32) as usize;
    match *metric {
        Metric::Rmse => each(&|p, y, _| (p - y).powi(2)).sqrt(),
        Metric::Rmsle => each(&|p, y, _| (p.ln_1p() - y.ln_1p()).powi(2)).sqrt(),
        Metric::Mae => each(&|p, y, _| (p - y).abs()),
        Metric::Mape => each(&|p, y, _| ((p - y) / y).abs()),
        Metric::Mphe { slope } => {
            let own = if let Objective::PseudoHuber { slope } = problem.objective { slope } else { 1.0 };
            let slope = f64::from(slope.unwrap_or(own));
            each(&|p, y, _| slope * slope * (((p - y) / slope).hypot(1.0) - 1.0))
        }
        Metric::LogLoss => each(&|p, y, _| -y * p.max(1e-16).ln() - (1.0 - y) * (1.0 - p).max(1e-16).ln()),
        Metric::Error { threshold } => each(&|p, y, _| if p > threshold.into() { 1.0 - y } else { y }),
        Metric::MError => mean(problem, |row| {
            (problem.ranked(0..problem.outputs, |class| seen[row][class])[0] as f64 != problem.label(row, 0))
                .into()
        }),
        Metric::MLogLoss => mean(problem, |row| -seen[row][problem.label(row, 0) as usize].ln()),
        Metric::PoissonNLogLik => each(&|p, y, _| libm::lgamma(y + 1.0) + p - y * p.ln()),
        Metric::GammaNLogLik => each(&|p, y, _| y / p + p.ln()),
        Metric::GammaDeviance => {
            each(&|p, y, _| 2.0 * (((p + 1e-6) / (y + 1e-6)).ln() + (y + 1e-6) / (p + 1e-6) - 1.0))
        }
        Metric::TweedieNLogLik { variance_power } => {
            let (a, b) = (1.0 - f64::from(variance_power), 2.0 - f64::from(variance_power));
            each(&|p, y, _| p.powf(b) / b - y * p.powf(a) / a)
        }
        Metric::Quantile { .. } => each(&|p, y, output| tilt(p, y, output) * (p - y).abs()),
        Metric::Expectile { .. } => each(&|p, y, output| tilt(p, y, output) * (p - y).powi(2)),
        Metric::CoxNLogLik => {
            let events =
                (0..problem.rows).filter(|&row| problem.label(row, 0) > 0.0 && problem.weight(row) > 0.0);
            average(events.map(|row| ((at_risk(problem, row) / seen[row][0]).ln(), 1.0)))
        }
        Metric::AftNLogLik { .. } => {
            mean(problem, |row| survival_loss(problem, row, seen[row][0]).min(-1e-12f64.ln()))
        }
        Metric::IntervalAccuracy => mean(problem, |row| {
            (problem.label(row, 0)..=problem.upper[row].into()).contains(&seen[row][0].exp()).into()
        }),
        Metric::Auc if problem.groups.is_some() => concordance(problem),
        Metric::Auc | Metric::AucPr | Metric::Ams { .. } => {
            let has_classes = problem.labels.len() < problem.margins.len();
            let curves = problem
                .queries()
                .into_iter()
                .flat_map(|rows| (0..problem.outputs).map(move |output| (rows.clone(), output)));
            let scores = curves.map(|(rows, output)| {
                let point = |row| {
                    let label = problem.label(row, output);
                    let share = if has_classes { (label == output as f64).into() } else { label };
                    (seen[row][output], problem.weight(row) * share, problem.weight(row) * (1.0 - share))
                };
                let points: Vec<_> =
                    problem.ranked(rows, |row| seen[row][output]).into_iter().map(point).collect();
                match *metric {
                    Metric::Auc => (roc(&points), if has_classes { totals(&points)[0] } else { 1.0 }),
                    Metric::Ams { ratio } => (significance(&points, ratio), 1.0),
                    _ => (precision_recall(&points), 1.0),
                }
            });
            average(scores.filter(|(score, _)| problem.groups.is_none() || !score.is_nan()))
        }
        Metric::Ndcg { top: cut, exponential_gain } => {
            let own = !matches!(&problem.objective, Objective::Rank(ranking) if !ranking.exponential_gain);
            by_query(
                &|labels| ndcg(labels, top(cut.rows), top(cut.rows), exponential_gain.unwrap_or(own)),
                cut.minus,
            )
        }
        Metric::Map(cut) => by_query(&|labels| average_precision(labels, top(cut.rows)), cut.minus),
        Metric::Precision(cut) => {
            by_query(&|labels| average(labels.iter().take(top(cut.rows)).map(|&y| (y, 1.0))), false)
        }
    }
}

fn average(values: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (sum, weight) =
        values.fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + value * weight, total + weight));
    sum / weight
}

fn totals(points: &[Point]) -> [f64; 2] {
    [points.iter().map(|point| point.1).sum(), points.iter().map(|point| point.2).sum()]
}

fn ahead(first: f64, second: f64) -> f64 {
    if first == second { 0.5 } else { (first > second).into() }
}

/// The chance that a positive is ahead of a negative.
fn roc(points: &[Point]) -> f64 {
    average(points.iter().flat_map(|a| points.iter().map(|b| (ahead(a.0, b.0), a.1 * b.2))))
}

/// The mean precision as the threshold passes each run of ties in small steps.
fn precision_recall(points: &[Point]) -> f64 {
    let (mut hits, mut misses, mut strips) = (0.0, 0.0, Vec::new());
    for [positive, negative] in points.chunk_by(|a, b| a.0 == b.0).map(totals) {
        for part in (0..200).map(|step| (f64::from(step) + 0.5) / 200.0).filter(|_| positive > 0.0) {
            strips
                .push(((hits + part * positive) / (hits + misses + part * (positive + negative)), positive));
        }
        (hits, misses) = (hits + positive, misses + negative);
    }
    if misses > 0.0 { average(strips.into_iter()) } else { f64::NAN }
}

fn significance(points: &[Point], ratio: f32) -> f64 {
    let of_top = |count: usize| {
        let [signal, background] = totals(&points[..count]);
        (2.0 * ((signal + background + 10.0) * (signal / (background + 10.0)).ln_1p() - signal)).sqrt()
    };
    match (ratio * points.len() as f32) as usize {
        0 => (1..points.len())
            .filter(|&count| points[count - 1].0 != points[count].0)
            .map(of_top)
            .fold(0.0, f64::max),
        count => of_top(count),
    }
}

fn concordance(problem: &Problem) -> f64 {
    let queries =
        problem.queries().into_iter().filter(|rows| rows.len() >= 3 && problem.weight(rows.start) > 0.0);
    average(queries.map(|rows| {
        let order = problem.ranked(rows, |row| problem.label(row, 0));
        let margin = |rank: usize| problem.margin(order[rank], 0);
        let pairs = (0..order.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        (average(pairs.map(|(first, second)| (ahead(margin(first), margin(second)), 1.0))), 1.0)
    }))
}
