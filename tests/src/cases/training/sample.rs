//! Seeded tables, and short ways to train on them.

use std::sync::Arc;

use clboost_core::backend::Backend;
use clboost_core::data::{Categories, Column, ColumnKind, Dataset, Matrix, Schema};
use clboost_core::forest::Model;
use clboost_core::format::Format;
use clboost_core::predict::{PredictKind, PredictOptions};
use clboost_core::train::{Params, Trainer};
use clboost_core::{Placement, Result};

use crate::harness::Random;

/// Columns: 0 to 2 are continuous, 3 has missing values, 4 has five values, 5 is a flag, 6 is mostly
/// missing, and the last two have 3 and 40 categories.
pub const COLUMNS: usize = 9;
const FIRST_CATEGORICAL: usize = 7;

/// Rows of every kind of column, with a noisy function of them.
#[derive(Clone)]
pub struct Sample {
    /// Row-major.
    pub values: Vec<f32>,
    /// One for each row, of a size near 1.
    pub signal: Vec<f32>,
}

/// What the labels are.
#[derive(Clone, Copy)]
pub enum Labels {
    Real,
    Positive,
    Classes(usize),
    Targets(usize),
}

impl Sample {
    pub fn draw(rows: usize, seed: u64) -> Self {
        let mut random = Random::new(seed);
        let (mut values, mut signal) = (Vec::new(), Vec::new());
        for _ in 0..rows {
            let [a, b, c, d, e, noise] = [(); 6].map(|()| random.between(-1.0, 1.0));
            let [level, flag, few, many] = [5, 2, 3, 40].map(|count| random.below(count) as f32);
            let mut unless = |chance, value| if random.chance(chance) { f32::NAN } else { value };
            let row = [a, b, c, unless(0.2, d), level, flag, unless(0.9, e), few, unless(0.1, many)];
            let by_category = (many * 7.0) % 5.0 * 0.2 - few * 0.3;
            let by_absence = if row[3].is_nan() { 0.7 } else { d * flag };
            signal.push(a * b + c.abs() - 0.2 * level + by_category + by_absence + 0.3 * noise);
            values.extend(row);
        }
        Self { values, signal }
    }

    pub fn labels(&self, kind: Labels) -> Vec<f32> {
        let of_row = |(row, &signal): (&[f32], &f32)| match kind {
            Labels::Real => vec![signal],
            Labels::Positive => vec![0.1 + signal * signal],
            Labels::Classes(count) => {
                vec![((signal + 1.0) * 0.4 * count as f32).clamp(0.0, count as f32 - 1.0).floor()]
            }
            Labels::Targets(count) => (0..count).map(|at| signal * (at + 1) as f32 - row[at % 3]).collect(),
        };
        self.values.chunks(COLUMNS).zip(&self.signal).flat_map(of_row).collect()
    }

    pub fn dataset(&self, kind: Labels) -> Result<Dataset<'static>> {
        described(Matrix::dense(self.values.clone(), COLUMNS)?)?.with_labels(self.labels(kind))
    }
}

/// Rows whose first columns are those of a [`Sample`].
pub fn described(matrix: Matrix<'static>) -> Result<Dataset<'static>> {
    let column = |index| {
        let categories = (FIRST_CATEGORICAL..COLUMNS).contains(&index).then_some(Categories::Unnamed);
        Column { kind: categories.map_or(ColumnKind::Numeric, ColumnKind::Categorical), ..Column::default() }
    };
    let schema = Schema::new((0..matrix.columns()).map(column).collect())?;
    Dataset::new(matrix).with_schema(schema)
}

/// Parameters from `name=value` words.
pub fn params(settings: &str) -> Result<Params> {
    let pairs = settings.split_whitespace().map(|word| word.split_once('=').expect("name=value"));
    Ok(Params::from_pairs(pairs)?.0)
}

pub fn train(settings: &str, data: &Dataset<'_>, rounds: usize, device: &impl Placement) -> Result<Model> {
    let mut trainer = Trainer::new(&params(settings)?, data, device)?;
    (0..rounds).try_for_each(|_| trainer.step())?;
    Ok(trainer.into_model())
}

/// The model's file.
pub fn file(model: &Model) -> Result<Vec<u8>> {
    Ok(model.to_bytes(Format::Json)?.bytes)
}

pub fn assert_same(model: &Model, other: &Model, settings: &str) -> Result<()> {
    assert!(model.members().iter().any(|member| member.tree.nodes.len() > 1), "no split with {settings}");
    let (ours, theirs) = (file(model)?, file(other)?);
    let at = ours.iter().zip(&theirs).take_while(|(ours, theirs)| ours == theirs).count();
    let around = |file: &[u8]| {
        String::from_utf8_lossy(&file[at.saturating_sub(150)..file.len().min(at + 50)]).into_owned()
    };
    assert!(
        ours == theirs,
        "with {settings}, the files differ at byte {at}:\n{}\n{}",
        around(&ours),
        around(&theirs)
    );
    Ok(())
}

/// The margins that the saved model predicts.
pub fn margins(model: &Model, data: &Dataset<'_>, backend: &Arc<dyn Backend>) -> Result<Vec<f32>> {
    let options = PredictOptions { kind: PredictKind::Margin, ..PredictOptions::default() };
    Ok(Model::from_bytes(&file(model)?)?.predictor(backend)?.predict_data(data, &options)?.into_vec())
}
