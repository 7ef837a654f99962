//! Row sampling, and gradients from a caller.

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::train::{Objective, Sampling, SamplingMethod, read_gradients, take_gradients};

use super::gradients::bits_of;
use super::problem::{Problem, assert_close, reference};
use crate::harness::{Case, cases, size};

pub fn cases() -> Vec<Case> {
    cases![
        a_uniform_sample_keeps_whole_rows_at_its_rate,
        a_gradient_based_sample_has_the_least_variance_and_no_bias,
        a_callers_gradients_are_kept_but_for_rows_of_weight_zero,
    ]
}

/// The gradients of all rows and of the sample, which is the same on the CPU however the rows are split.
fn sample(backend: &Arc<dyn Backend>, problem: &Problem, sampling: Sampling) -> Result<[Vec<[f64; 2]>; 2]> {
    let all = bits_of(&mut problem.on(backend)?, problem, Sampling::ALL)?;
    let sample = bits_of(&mut problem.split_on(backend)?, problem, sampling)?;
    assert!(sample == bits_of(&mut problem.on(&reference()?)?, problem, sampling)?);
    assert!(sample != bits_of(&mut problem.on(backend)?, problem, Sampling { key: 6, ..sampling })?);
    Ok([all, sample]
        .map(|bits| bits.iter().map(|pair| pair.map(|bits| f32::from_bits(bits).into())).collect()))
}

fn assert_count(kept: usize, rows: usize, rate: f64) {
    let expected = rows as f64 * rate;
    assert!((kept as f64 - expected).abs() < 4.0 * expected.sqrt(), "{kept} of {rows} rows");
}

fn a_uniform_sample_keeps_whole_rows_at_its_rate(backend: &Arc<dyn Backend>) -> Result<()> {
    let problem = Problem::new(&Objective::Softprob { classes: 3 }, size(20_000, 300)).unweighted();
    let [all, sample] =
        sample(backend, &problem, Sampling { method: SamplingMethod::Uniform, rate: 0.3, key: 5 })?;
    let kept: Vec<_> =
        all.chunks(3).zip(sample.chunks(3)).filter(|(_, row)| **row != [[0.0; 2]; 3]).collect();
    assert!(kept.iter().all(|(whole, kept)| whole == kept));
    assert_count(kept.len(), problem.rows, 0.3);
    Ok(())
}

fn a_gradient_based_sample_has_the_least_variance_and_no_bias(backend: &Arc<dyn Backend>) -> Result<()> {
    let problem = Problem::new(&Objective::Gamma, size(20_000, 300));
    let sampling = Sampling { method: SamplingMethod::GradientBased, rate: 0.3, key: 5 };
    let [all, sample] = sample(backend, &problem, sampling)?;
    let magnitude = |row: &[[f64; 2]]| row.iter().map(|[g, h]| g * g + 0.1 * h * h).sum::<f64>().sqrt();
    let live = all.chunks(2).filter(|row| magnitude(row) > 0.0).count();
    let mut threshold = 1.0;
    for _ in 0..50 {
        threshold *=
            all.chunks(2).map(|row| (magnitude(row) / threshold).min(1.0)).sum::<f64>() / (0.3 * live as f64);
    }
    let mut kept = 0;
    for (row, (whole, sampled)) in all.chunks(2).zip(sample.chunks(2)).enumerate() {
        let chance = (magnitude(whole) / threshold).min(1.0);
        assert!(magnitude(sampled) > 0.0 || magnitude(whole) < 1.02 * threshold, "row {row} was left out");
        if magnitude(sampled) > 0.0 {
            kept += 1;
            for (found, whole) in sampled.as_flattened().iter().zip(whole.as_flattened()) {
                assert_close(*found, whole / chance, 0.02, 0.0, || format!("row {row}"));
            }
        }
    }
    assert_count(kept, live, 0.3);
    let hessians = |pairs: &[[f64; 2]]| pairs.iter().map(|pair| pair[1]).sum::<f64>();
    assert_close(hessians(&sample), hessians(&all), 2.0 / (kept as f64).sqrt(), 0.0, || {
        "the hessians".into()
    });
    Ok(())
}

fn a_callers_gradients_are_kept_but_for_rows_of_weight_zero(backend: &Arc<dyn Backend>) -> Result<()> {
    let problem = Problem::new(&Objective::SquaredError, 300);
    let mut team = problem.split_on(backend)?;
    assert_eq!(team.each(|_, scores| scores.margins())?.concat(), problem.margins);
    take_gradients(&mut team, &problem.margins, &problem.labels, Sampling::ALL)?;
    let given = |at: usize| {
        if problem.weight(at / 2) > 0.0 { [problem.margins[at], problem.labels[at]] } else { [0.0; 2] }
    };
    assert_eq!(read_gradients(&mut team)?, (0..600).map(given).collect::<Vec<_>>());
    let error = take_gradients(&mut team, &problem.margins, &[1.0; 300], Sampling::ALL).expect_err("too few");
    assert!(error.to_string().contains("not 600 and 300"), "{error}");
    Ok(())
}
