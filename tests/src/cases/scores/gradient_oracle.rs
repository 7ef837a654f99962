//! Gradients and base scores in double precision, straight from their definitions.

use clboost_core::train::{Distribution, Objective, Ranking, RankingMeasure};

use super::metric_oracle::{average_precision, ndcg};
use super::problem::Problem;

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// What metrics see of a row.
pub fn predictions(problem: &Problem, row: usize) -> Vec<f64> {
    let mut values: Vec<_> = (0..problem.outputs).map(|output| problem.margin(row, output)).collect();
    let total: f64 = values.iter().map(|margin| margin.exp()).sum();
    for output in 0..values.len() {
        let margin = values[output];
        values[output] = match problem.objective {
            Objective::Logistic | Objective::LogisticRegression => sigmoid(margin),
            Objective::Hinge => (margin > 0.0).into(),
            Objective::Poisson { .. } | Objective::Gamma | Objective::Tweedie { .. } | Objective::Cox => {
                margin.exp()
            }
            Objective::Softmax { .. } | Objective::Softprob { .. } => margin.exp() / total,
            Objective::Expectile { .. } if output > 0 => values[output - 1] + 1e-6 + margin.exp().ln_1p(),
            _ => margin,
        };
    }
    if matches!(problem.objective, Objective::Quantile { .. }) {
        values.sort_by(f64::total_cmp);
    }
    values
}

pub fn mean(problem: &Problem, value: impl Fn(usize) -> f64) -> f64 {
    let rows = || (0..problem.rows).filter(|&row| problem.weight(row) > 0.0);
    rows().map(|row| problem.weight(row) * value(row)).sum::<f64>()
        / rows().map(|row| problem.weight(row)).sum::<f64>()
}

/// The negative log-likelihood of a row's bounds.
pub fn survival_loss(problem: &Problem, row: usize, margin: f64) -> f64 {
    let Objective::Aft { distribution, scale } = problem.objective else { panic!("not a survival model") };
    let (lower, upper, scale) = (problem.label(row, 0), f64::from(problem.upper[row]), f64::from(scale));
    let [low, high] = [lower, upper].map(|time| (time.ln() - margin) / scale);
    let above = |z: f64| match distribution {
        Distribution::Normal => libm::erfc(z / 2f64.sqrt()) / 2.0,
        Distribution::Logistic => sigmoid(-z),
        Distribution::Extreme => (-z.exp()).exp(),
    };
    let density = match distribution {
        Distribution::Normal => (-low * low / 2.0).exp() / std::f64::consts::TAU.sqrt(),
        Distribution::Logistic => sigmoid(low) * sigmoid(-low),
        Distribution::Extreme => (low - low.exp()).exp(),
    };
    -(if lower == upper { density / (scale * lower) } else { above(low) - above(high) }).ln()
}

/// The sum of the risks of the rows that are still there at this row's time.
pub fn at_risk(problem: &Problem, row: usize) -> f64 {
    let is_there = |&other: &usize| {
        problem.weight(other) > 0.0 && problem.label(other, 0).abs() >= problem.label(row, 0).abs()
    };
    (0..problem.rows).filter(is_there).map(|other| problem.margin(other, 0).exp()).sum()
}

/// The weighted gradient and hessian of each row and output.
pub fn gradients(problem: &Problem, scale_pos_weight: f64) -> Vec<[f64; 2]> {
    let pairs = match &problem.objective {
        Objective::Rank(ranking) => lambdas(problem, ranking),
        Objective::Cox => cox(problem),
        _ => {
            let root = |output| {
                mean(problem, |row| (problem.margin(row, output) - problem.label(row, output)).abs().sqrt())
            };
            let scales: Vec<_> = (0..problem.outputs).map(|output| root(output).powi(2)).collect();
            let cell = |at: usize| {
                let (row, output) = (at / problem.outputs, at % problem.outputs);
                let favoured =
                    problem.objective.takes_scale_pos_weight() && problem.label(row, output) == 1.0;
                of_cell(problem, row, output, scales[output])
                    .map(|x| if favoured { x * scale_pos_weight } else { x })
            };
            (0..problem.margins.len()).map(cell).collect()
        }
    };
    pairs
        .iter()
        .enumerate()
        .map(|(at, pair)| pair.map(|x| x * problem.weight(at / problem.outputs)))
        .collect()
}

fn of_cell(problem: &Problem, row: usize, output: usize, scale: f64) -> [f64; 2] {
    let (m, y) = (problem.margin(row, output), problem.label(row, output));
    match &problem.objective {
        Objective::SquaredError => [m - y, 1.0],
        Objective::SquaredLogError => {
            let residual = m.ln_1p() - y.ln_1p();
            [residual / (m + 1.0), ((1.0 - residual) / (m + 1.0).powi(2)).max(1e-6)]
        }
        Objective::Logistic | Objective::LogisticRegression | Objective::LogitRaw => {
            [sigmoid(m) - y, sigmoid(m) * sigmoid(-m)]
        }
        Objective::Hinge if m * (2.0 * y - 1.0) < 1.0 => [1.0 - 2.0 * y, 1.0],
        Objective::Hinge => [0.0; 2],
        Objective::PseudoHuber { slope } => {
            let root = (1.0 + ((m - y) / f64::from(*slope)).powi(2)).sqrt();
            [(m - y) / root, root.powi(-3)]
        }
        Objective::AbsoluteError if scale == 0.0 => [0.0, 1.0],
        Objective::AbsoluteError => [m - y, 1.0].map(|x| x * scale / scale.hypot(m - y)),
        Objective::Quantile { .. } if scale == 0.0 => [0.0; 2],
        Objective::Quantile { levels } => {
            let x = (m - y) / (0.04 * scale);
            let secant = if x == 0.0 { 1.0 } else { x.tanh() / x };
            [scale * (sigmoid(2.0 * x) - f64::from(levels[output])), secant.max(3e-4) / 0.08]
        }
        Objective::Expectile { levels } => {
            let slope = if output == 0 { 1.0 } else { sigmoid(m) };
            let later = predictions(problem, row).into_iter().zip(levels).skip(output);
            later.fold([0.0; 2], |[gradient, hessian], (prediction, &level)| {
                let share = f64::from(if prediction < y { level } else { 1.0 - level });
                [gradient + slope * share * (prediction - y), hessian + slope * slope * share]
            })
        }
        Objective::Poisson { max_delta_step } => [m.exp() - y, (m + f64::from(*max_delta_step)).exp()],
        Objective::Gamma => [1.0 - y / m.exp(), y / m.exp()],
        Objective::Tweedie { variance_power } => {
            let (a, b) = (1.0 - f64::from(*variance_power), 2.0 - f64::from(*variance_power));
            differentiate(|m| (b * m).exp() / b - y * (a * m).exp() / a, m)
        }
        Objective::Softmax { .. } | Objective::Softprob { .. } => {
            let chance = predictions(problem, row)[output];
            [chance - f64::from(y == output as f64), 2.0 * chance * (1.0 - chance)]
        }
        Objective::Aft { .. } => {
            differentiate(|m| survival_loss(problem, row, m), m).map(|x| x.clamp(-15.0, 15.0))
        }
        other => panic!("no oracle for {other:?}"),
    }
}

fn differentiate(loss: impl Fn(f64) -> f64, at: f64) -> [f64; 2] {
    let step = 1e-3;
    let (before, after) = (loss(at - step), loss(at + step));
    [(after - before) / (2.0 * step), (after - 2.0 * loss(at) + before) / (step * step)]
}

fn cox(problem: &Problem) -> Vec<[f64; 2]> {
    let mut pairs = vec![[0.0; 2]; problem.rows];
    for event in (0..problem.rows).filter(|&row| problem.label(row, 0) > 0.0 && problem.weight(row) > 0.0) {
        let total = at_risk(problem, event);
        let is_later = |&row: &usize| (problem.label(row, 0).abs(), row) >= (problem.label(event, 0), event);
        for row in (0..problem.rows).filter(is_later) {
            let share = problem.margin(row, 0).exp() / total;
            pairs[row] =
                [pairs[row][0] + share - f64::from(row == event), pairs[row][1] + share * (1.0 - share)];
        }
    }
    pairs
}

/// The gradient of the better of two rows, at these ranks of a query in `order`, and their hessian. The
/// weight of the pair comes from swapping them and scoring the whole query again.
pub fn meeting(
    problem: &Problem,
    ranking: &Ranking,
    order: &[usize],
    better: usize,
    worse: usize,
) -> [f64; 2] {
    let mut labels: Vec<_> = order.iter().map(|&row| problem.label(row, 0)).collect();
    let score = |labels: &[f64]| match ranking.measure {
        RankingMeasure::Map => average_precision(labels, usize::MAX),
        _ => ndcg(labels, usize::MAX, ranking.top() as usize, ranking.exponential_gain),
    };
    let mut change = 1.0;
    if ranking.measure != RankingMeasure::Pairwise {
        let before = score(&labels);
        labels.swap(better, worse);
        change = (score(&labels) - before).abs();
    }
    let margin = |rank: usize| problem.margin(order[rank], 0);
    let gap = margin(better) - margin(worse);
    if ranking.score_normalization && margin(0) != margin(order.len() - 1) {
        change /= gap.abs() + 0.01;
    }
    [-sigmoid(-gap) * change, 2.0 * sigmoid(gap) * sigmoid(-gap) * change]
}

fn lambdas(problem: &Problem, ranking: &Ranking) -> Vec<[f64; 2]> {
    let (mut pairs, queries) = (vec![[0.0; 2]; problem.rows], problem.queries());
    let mean_weight =
        queries.iter().map(|rows| problem.weight(rows.start)).sum::<f64>() / queries.len() as f64;
    for rows in queries {
        let (order, mut magnitude) = (problem.ranked(rows.clone(), |row| problem.margin(row, 0)), 0.0);
        let label = |rank: usize| problem.label(order[rank], 0);
        for above in 0..order.len().min(ranking.pairs() as usize) {
            for below in (above + 1..order.len()).filter(|&below| label(below) != label(above)) {
                let (better, worse) =
                    if label(above) > label(below) { (above, below) } else { (below, above) };
                let [gradient, hessian] = meeting(problem, ranking, &order, better, worse);
                for (row, gradient) in [(order[better], gradient), (order[worse], -gradient)] {
                    pairs[row] = [pairs[row][0] + gradient, pairs[row][1] + hessian];
                    magnitude += gradient.abs();
                }
            }
        }
        let norm =
            if ranking.normalization && magnitude > 0.0 { (1.0 + magnitude).log2() / magnitude } else { 1.0 };
        pairs[rows].as_flattened_mut().iter_mut().for_each(|x| *x *= norm / mean_weight);
    }
    pairs
}

/// One output's base score.
pub fn base_score(problem: &Problem, output: usize, scale_pos_weight: f64) -> f64 {
    let average = mean(problem, |row| problem.label(row, output));
    let newton = |problem: &Problem, start: f64| {
        let moved = Problem { margins: vec![start as f32; problem.margins.len()], ..problem.clone() };
        let pairs = gradients(&moved, scale_pos_weight);
        let sum = |side: usize| {
            pairs
                .iter()
                .skip(output % moved.outputs)
                .step_by(moved.outputs)
                .map(|pair| pair[side])
                .sum::<f64>()
        };
        start - sum(0) / sum(1)
    };
    let favours = scale_pos_weight != 1.0;
    match &problem.objective {
        Objective::Logistic | Objective::LogisticRegression if favours => sigmoid(newton(problem, 0.0)),
        Objective::SquaredError | Objective::LogitRaw if favours => newton(problem, 0.0),
        Objective::Gamma if favours => newton(problem, 0.0).exp(),
        Objective::SquaredLogError | Objective::PseudoHuber { .. } | Objective::Rank(_) => {
            newton(problem, 0.0)
        }
        Objective::Cox => newton(problem, 0.0).exp(),
        Objective::Hinge => (newton(problem, 0.0) > 0.0).into(),
        Objective::AbsoluteError => newton(problem, average),
        Objective::Expectile { levels } => {
            let objective = Objective::Expectile { levels: vec![levels[output]] };
            newton(
                &Problem { objective, outputs: 1, margins: vec![0.0; problem.rows], ..problem.clone() },
                average,
            )
        }
        Objective::Quantile { levels } => quantile(problem, levels[output].into()),
        Objective::Softmax { classes } | Objective::Softprob { classes } => {
            let log =
                |class| (mean(problem, |row| (problem.label(row, 0) == class as f64).into()) + 1e-6).ln();
            log(output) - (0..*classes).map(log).sum::<f64>() / *classes as f64
        }
        Objective::Aft { .. } => 0.5,
        _ => average,
    }
}

fn quantile(problem: &Problem, level: f64) -> f64 {
    let order = problem.ranked(0..problem.rows, |row| -problem.label(row, 0));
    let label = |rank: usize| problem.label(order[rank.min(problem.rows - 1)], 0);
    if problem.weights.is_none() {
        let place = (level * (problem.rows + 1) as f64 - 1.0).max(0.0);
        return label(place as usize) * (1.0 - place.fract()) + label(place as usize + 1) * place.fract();
    }
    let share_up_to = |rank| mean(problem, |row| (problem.label(row, 0) <= label(rank)).into());
    (0..problem.rows).find(|&rank| share_up_to(rank) >= level).map_or(f64::NAN, label)
}
