//! Seeded tables with the shapes of the public benchmark sets.
//!
//! They are for timing: sizes, cardinalities and missing rates follow the originals, and values do not.

use std::sync::LazyLock;

use clboost_core::data::{Dataset, Matrix};
use clboost_core::math::{hash, unit_interval};
use rayon::prelude::*;

/// The shape of a table.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The set that it is shaped like.
    pub name: &'static str,
    /// The number of rows.
    pub rows: usize,
    /// The number of features.
    pub columns: usize,
    /// The number of classes; 0 means regression.
    pub classes: usize,
    /// Runs of columns, as their length and each one's distinct values. 0, and all later ones, are continuous.
    levels: &'static [(usize, u32)],
    /// The share of cells that are missing.
    pub missing: f64,
}

const AIRLINE_LEVELS: &[(usize, u32)] =
    &[(1, 22), (1, 12), (1, 31), (1, 7), (2, 0), (1, 29), (2, 0), (2, 300), (1, 0), (1, 2)];

/// All of them, at full size.
pub const WORKLOADS: [Workload; 7] = [
    Workload::plain("small", 20_000, 30, 2),
    Workload::plain("year", 500_000, 90, 0),
    Workload { levels: &[(10, 0), (44, 2)], ..Workload::plain("covtype", 580_000, 54, 7) },
    Workload::plain("higgs", 10_000_000, 28, 2),
    Workload { levels: AIRLINE_LEVELS, ..Workload::plain("airline", 50_000_000, 13, 2) },
    Workload::plain("epsilon", 400_000, 2000, 2),
    Workload { missing: 0.81, ..Workload::plain("bosch", 1_000_000, 968, 2) },
];

/// Features and labels.
#[derive(Clone, Debug)]
pub struct Table {
    /// Row-major, with NaN where a value is missing.
    pub features: Vec<f32>,
    /// The number of features.
    pub columns: usize,
    /// One for each row.
    pub labels: Vec<f32>,
}

impl Table {
    /// The features.
    pub fn matrix(&self) -> Matrix<'_> {
        Matrix::dense(&self.features[..], self.columns).expect("whole rows")
    }

    /// A new data set, with nothing cached.
    pub fn dataset(&self) -> Dataset<'_> {
        Dataset::new(self.matrix()).with_labels(&self.labels[..]).expect("a label for each row")
    }
}

const HIDDEN: usize = 16;

impl Workload {
    const fn plain(name: &'static str, rows: usize, columns: usize, classes: usize) -> Self {
        Self { name, rows, columns, classes, levels: &[], missing: 0.0 }
    }

    /// The workload of this name, with its rows scaled by `CLBOOST_BENCH_SCALE`.
    pub fn named(name: &str) -> Self {
        let full = WORKLOADS.into_iter().find(|workload| workload.name == name).expect("a workload's name");
        let scale = std::env::var("CLBOOST_BENCH_SCALE").map_or(1.0, |text| text.parse().expect("a scale"));
        full.with_rows((full.rows as f64 * scale).ceil() as usize)
    }

    /// The same columns, with this many rows.
    pub fn with_rows(self, rows: usize) -> Self {
        Self { rows, ..self }
    }

    /// Normal features, and labels from a noisy two-layer network over them.
    pub fn generate(&self) -> Table {
        let (hidden, outputs) = (self.hidden_weights(), if self.classes > 2 { self.classes } else { 1 });
        let levels: Vec<u32> = self.levels.iter().flat_map(|&(run, levels)| vec![levels; run]).collect();
        let mut features = vec![0.0; self.rows * self.columns];
        let mut scores = vec![0.0; self.rows * outputs];
        let rows = features.par_chunks_mut(self.columns).zip(scores.par_chunks_mut(outputs));
        rows.enumerate().for_each(|(row, (values, scores))| {
            let (key, mut signal) = (hash(0, row as u64), [0.5; HIDDEN]);
            for (column, (value, weights)) in values.iter_mut().zip(&hidden).enumerate() {
                let bits = hash(key, column as u64);
                let drawn = normal(bits);
                signal.iter_mut().zip(weights).for_each(|(signal, weight)| *signal += drawn * weight);
                *value = match levels.get(column).copied().unwrap_or(0) {
                    _ if self.missing > 0.0 && unit_interval(hash(bits, 0)) < self.missing => f32::NAN,
                    0 => drawn,
                    2 => f32::from(drawn > 1.5),
                    count => {
                        ((drawn + 3.0) * (count - 1) as f32 / 6.0).floor().clamp(0.0, (count - 1) as f32)
                    }
                };
            }
            for (output, score) in scores.iter_mut().enumerate() {
                let weight = |unit| normal(hash(1, (output * HIDDEN + unit) as u64));
                let sum: f32 = (0..HIDDEN).map(|unit| signal[unit].abs() * weight(unit)).sum();
                *score = sum + normal(hash(key, (self.columns + output) as u64));
            }
        });
        Table { features, columns: self.columns, labels: self.labels(&scores, outputs) }
    }

    /// A few columns matter much more than the rest.
    fn hidden_weights(&self) -> Vec<[f32; HIDDEN]> {
        let weights_of = |column: usize| {
            let key = hash(2, column as u64);
            let importance = libm::log(unit_interval(key)) as f32;
            std::array::from_fn(|unit| normal(hash(key, unit as u64)) * importance * importance)
        };
        let mut weights: Vec<[f32; HIDDEN]> = (0..self.columns).map(weights_of).collect();
        for unit in 0..HIDDEN {
            let norm = weights.iter().map(|column| column[unit] * column[unit]).sum::<f32>().sqrt();
            weights.iter_mut().for_each(|column| column[unit] *= 1.5 / norm);
        }
        weights
    }

    fn labels(&self, scores: &[f32], outputs: usize) -> Vec<f32> {
        let total = |output| scores.iter().skip(output).step_by(outputs).map(|&s| f64::from(s)).sum::<f64>();
        let means: Vec<f32> = (0..outputs).map(|output| (total(output) / self.rows as f64) as f32).collect();
        let label = |scores: &[f32]| {
            let centred = |output: usize| scores[output] - means[output];
            match self.classes {
                0 => centred(0),
                2 => f32::from(centred(0) > 0.0),
                _ => (0..outputs).max_by(|&a, &b| centred(a).total_cmp(&centred(b))).unwrap_or(0) as f32,
            }
        };
        scores.par_chunks(outputs).map(label).collect()
    }
}

/// A standard normal number from 64 random bits. Mixing two of a table's is quick, and rarely repeats.
fn normal(bits: u64) -> f32 {
    const LEN: usize = 1 << 14;
    static TABLE: LazyLock<Vec<f32>> = LazyLock::new(|| {
        let uniform = |key, index: usize| unit_interval(hash(key, index as u64));
        let radius = |index| (-2.0 * libm::log(uniform(3, index))).sqrt();
        (0..LEN)
            .map(|index| (radius(index) * libm::cos(std::f64::consts::TAU * uniform(4, index))) as f32)
            .collect()
    });
    0.6 * TABLE[bits as usize % LEN] + 0.8 * TABLE[(bits >> 32) as usize % LEN]
}
