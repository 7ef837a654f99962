//! Each objective's gradients and base score.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::{Backend, Scores};
use clboost_core::math::{Real, tanh};
use clboost_core::train::{
    Distribution, EXPONENTS, Exponents, Loss, Objective, RankingMeasure, Sampling, Team, check_labels,
    compute_gradients, estimate_base_score, read_gradients,
};

use super::gradient_oracle as oracle;
use super::problem::{Problem, assert_close, drawing, objectives, reference};
use crate::harness::{Case, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        each_objective_has_the_gradients_of_its_definition,
        a_custom_loss_runs_on_the_device,
        a_label_out_of_range_is_refused_with_its_row,
        a_gradient_that_overflows_is_refused_with_its_row,
        survival_gradients_hold_far_out_in_the_tails,
        drawn_partners_are_uniform_among_other_labels;
        large:
        each_objective_has_the_base_score_of_its_definition,
        gradients_have_the_same_bits_on_any_backend_and_split,
        a_row_of_weight_zero_changes_no_gradient,
        extreme_inputs_give_the_same_bits_as_on_the_cpu,
        one_long_query_has_the_same_bits_as_on_the_cpu,
    ]
}

/// The gradients' bits. It fails unless the exponents that come with them are theirs.
pub fn bits_of(
    team: &mut Team<Box<dyn Scores>>,
    problem: &Problem,
    sampling: Sampling,
) -> Result<Vec<[u32; 2]>> {
    let exponents = compute_gradients(team, &problem.objective, 2.5, sampling)?;
    let bits: Vec<_> = read_gradients(team)?.iter().map(|pair| pair.map(f32::to_bits)).collect();
    let mut counts: Vec<Exponents> = vec![[[0; EXPONENTS]; 2]; problem.outputs];
    for (at, pair) in bits.iter().enumerate() {
        for side in (0..2).filter(|&side| pair[side] != 0) {
            counts[at % problem.outputs][side][(pair[side] >> 23 & 255) as usize] += 1;
        }
    }
    assert!(exponents == counts, "{:?}: the exponents are not the gradients'", problem.objective);
    Ok(bits)
}

fn assert_gradients(
    backend: &Arc<dyn Backend>,
    problem: &Problem,
    exact: &[[f64; 2]],
    tolerance: f64,
) -> Result<()> {
    let mut team = problem.on(backend)?;
    check_labels(&mut team, &problem.objective)?;
    let found = bits_of(&mut team, problem, Sampling::ALL)?;
    for (at, (&found, &exact)) in found.as_flattened().iter().zip(exact.as_flattened()).enumerate() {
        assert_close(f32::from_bits(found).into(), exact, tolerance, 1.0, || {
            format!("{:?}, {} rows, value {at}", problem.objective, problem.rows)
        });
    }
    Ok(())
}

fn each_objective_has_the_gradients_of_its_definition(backend: &Arc<dyn Backend>) -> Result<()> {
    for objective in objectives() {
        let tolerance = if matches!(objective, Objective::Aft { .. }) { 2e-4 } else { 2e-5 };
        for problem in [Problem::new(&objective, size(513, 110)), Problem::new(&objective, 1).unweighted()] {
            assert_gradients(backend, &problem, &oracle::gradients(&problem, 2.5), tolerance)?;
        }
    }
    Ok(())
}

fn each_objective_has_the_base_score_of_its_definition(backend: &Arc<dyn Backend>) -> Result<()> {
    for objective in objectives() {
        let weighted = Problem::new(&objective, 200);
        for (problem, scale_pos_weight) in [(weighted.clone(), 1.0), (weighted.unweighted(), 2.5)] {
            let found = estimate_base_score(&mut problem.on(backend)?, &objective, scale_pos_weight)?;
            assert_eq!(
                found,
                estimate_base_score(&mut problem.split_on(&reference()?)?, &objective, scale_pos_weight)?
            );
            assert_eq!(found.len(), problem.outputs);
            for (output, &found) in found.iter().enumerate() {
                let exact = oracle::base_score(&problem, output, scale_pos_weight.into());
                assert_close(found.into(), exact, 1e-5, 0.1, || format!("{objective:?}, output {output}"));
            }
        }
    }
    Ok(())
}

fn assert_same_bits(backend: &Arc<dyn Backend>, problem: &Problem) -> Result<()> {
    let sampling = Sampling { key: 11, ..Sampling::ALL };
    let expected = bits_of(&mut problem.on(&reference()?)?, problem, sampling)?;
    for mut team in [problem.on(backend)?, problem.split_on(backend)?] {
        // The second round uses what the first one kept.
        for _ in 0..2 {
            assert!(bits_of(&mut team, problem, sampling)? == expected, "{:?}", problem.objective);
        }
    }
    Ok(())
}

fn gradients_have_the_same_bits_on_any_backend_and_split(backend: &Arc<dyn Backend>) -> Result<()> {
    let drawn = [RankingMeasure::Pairwise, RankingMeasure::Ndcg, RankingMeasure::Map]
        .map(|measure| drawing(measure, 2));
    for objective in objectives().iter().chain(&drawn) {
        assert_same_bits(backend, &Problem::new(objective, 4097))?;
    }
    for objective in [Objective::Logistic, Objective::Softprob { classes: 3 }, Objective::Cox] {
        assert_same_bits(backend, &Problem::new(&objective, 70_001))?;
    }
    Ok(())
}

fn one_long_query_has_the_same_bits_as_on_the_cpu(backend: &Arc<dyn Backend>) -> Result<()> {
    for objective in ["rank:map".parse()?, drawing(RankingMeasure::Ndcg, 1)] {
        let problem = Problem::new(&objective, 35_000).unweighted();
        assert_same_bits(backend, &Problem { groups: None, ..problem })?;
    }
    Ok(())
}

fn extreme_inputs_give_the_same_bits_as_on_the_cpu(backend: &Arc<dyn Backend>) -> Result<()> {
    let margins = [1e-42, -1e-39, 2e-38, -0.0, 1e-31, -1e-20, -86.5, -70.0, -300.0, 17.0, 40.0];
    let weights = [1e-41, 1e-30, 1e-6, 1.0, 1e6];
    for objective in objectives() {
        let mut problem = Problem::new(&objective, 300);
        // Some losses are exponential in a negative margin.
        let usable = margins.iter().filter(|&&margin| {
            margin > -80.0 || !matches!(objective, Objective::Gamma | Objective::Tweedie { .. })
        });
        problem.margins = usable.cycle().take(problem.margins.len()).copied().collect();
        problem.weights =
            problem.weights.map(|all| weights.iter().cycle().take(all.len()).copied().collect());
        assert_same_bits(backend, &problem)?;
    }
    Ok(())
}

fn a_row_of_weight_zero_changes_no_gradient(backend: &Arc<dyn Backend>) -> Result<()> {
    for objective in objectives() {
        let problem = Problem::with_targets(&objective, 700, 1);
        let mut changed = problem.clone();
        for row in (0..problem.rows).filter(|&row| problem.weight(row) == 0.0) {
            changed.labels[row] = -3e30;
            changed.margins[row * problem.outputs] = 1e30;
        }
        let outcome = |problem: &Problem| -> Result<_> {
            let mut team = problem.on(backend)?;
            check_labels(&mut team, &objective)?;
            Ok((
                bits_of(&mut team, problem, Sampling::ALL)?,
                estimate_base_score(&mut team, &objective, 1.0)?,
            ))
        };
        assert!(outcome(&problem)? == outcome(&changed)?, "{objective:?}");
    }
    Ok(())
}

pub struct LogCosh;

impl Loss for LogCosh {
    fn name(&self) -> &str {
        "log-cosh */ #error"
    }

    fn derivatives<R: Real>(&self, margin: R, label: R) -> [R; 2] {
        let slope = tanh(margin - label);
        [slope, R::from(1.5) - slope * slope]
    }
}

fn a_custom_loss_runs_on_the_device(backend: &Arc<dyn Backend>) -> Result<()> {
    let problem = Problem::new(&Objective::custom(LogCosh), 300);
    let exact = (0..600).map(|at| {
        let (row, output) = (at / 2, at % 2);
        let residual = problem.margin(row, output) - problem.label(row, output);
        [residual.tanh(), residual.cosh().powi(-2) + 0.5].map(|value| value * problem.weight(row))
    });
    assert_gradients(backend, &problem, &exact.collect::<Vec<_>>(), 1e-5)?;
    assert_same_bits(backend, &problem)
}

fn a_label_out_of_range_is_refused_with_its_row(backend: &Arc<dyn Backend>) -> Result<()> {
    let classes = Objective::Softprob { classes: 3 };
    let named = [
        ("reg:squaredlogerror", -1.0),
        ("binary:logistic", 1.5),
        ("binary:hinge", -1.0),
        ("count:poisson", -0.5),
        ("reg:gamma", 0.0),
        ("reg:squarederror", f32::NAN),
        ("survival:aft", -1.0),
        ("rank:ndcg", 32.0),
        ("rank:map", 2.0),
    ];
    let named = named.map(|(name, label)| (name.parse().expect("a known name"), label));
    for (objective, label) in named.into_iter().chain([(classes.clone(), 3.0), (classes, 0.5)]) {
        let mut problem = Problem::new(&objective, 120).unweighted();
        let targets = problem.labels.len() / problem.rows;
        problem.labels[98 * targets - 1] = label;
        problem.labels[110 * targets] = label;
        let error =
            check_labels(&mut problem.split_on(backend)?, &objective).expect_err("a bad label").to_string();
        assert!(error.starts_with("row 97 ") && error.contains(objective.name()), "{error}");
    }
    Ok(())
}

fn a_gradient_that_overflows_is_refused_with_its_row(backend: &Arc<dyn Backend>) -> Result<()> {
    let mut problem = Problem::new(&"count:poisson".parse()?, 100);
    problem.margins[2 * 71 + 1] = 100.0;
    let error = bits_of(&mut problem.split_on(backend)?, &problem, Sampling::ALL).expect_err("an overflow");
    assert!(error.to_string().starts_with("row 71 has the gradient inf"), "{error}");
    Ok(())
}

fn survival_gradients_hold_far_out_in_the_tails(backend: &Arc<dyn Backend>) -> Result<()> {
    let objective = Objective::Aft { distribution: Distribution::Normal, scale: 1.0 };
    let mut problem = Problem::new(&objective, 100).unweighted();
    // In single precision the chance of these intervals is the difference of two ones.
    problem.margins.iter_mut().for_each(|margin| *margin -= 9.0);
    assert_gradients(backend, &problem, &oracle::gradients(&problem, 1.0), 5e-3)
}

fn drawn_partners_are_uniform_among_other_labels(backend: &Arc<dyn Backend>) -> Result<()> {
    for measure in [RankingMeasure::Ndcg, RankingMeasure::Map] {
        let problem = Problem::new(&drawing(measure, size(20_000, 300) as u32), 12).with_queries(&[12]);
        let Objective::Rank(ranking) = &problem.objective else { unreachable!() };
        let order = problem.ranked(0..12, |row| problem.margin(row, 0));
        let label = |rank: usize| problem.label(order[rank], 0);
        let chance = |rank| 1.0 / (0..12).filter(|&other| label(other) != label(rank)).count() as f64;
        let mut exact = vec![[0.0; 2]; 12];
        for (better, worse) in (0..144).map(|at| (at / 12, at % 12)).filter(|&(a, b)| label(a) > label(b)) {
            let pair = oracle::meeting(&problem, ranking, &order, better, worse);
            let [gradient, hessian] = pair.map(|value| value * (chance(better) + chance(worse)));
            for (row, gradient) in [(order[better], gradient), (order[worse], -gradient)] {
                exact[row] = [exact[row][0] + gradient, exact[row][1] + hessian];
            }
        }
        assert_gradients(backend, &problem, &exact, 4.0 / f64::from(ranking.pairs()).sqrt())?;
    }
    Ok(())
}
