//! Explanations, against the definition of Shapley values.

mod oracle;
mod requests;
mod values;

use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::Matrix;
use clboost_core::explain::{ExplainOptions, Method};
use clboost_core::forest::Model;

use super::forests::{Recipe, changed};
use crate::harness::{Case, Random};

/// The cases of all files here.
pub fn cases() -> Vec<Case> {
    [values::cases(), requests::cases()].into_iter().flatten().collect()
}

/// A random model, whose leaves' covers are mostly alike but sometimes zero or far apart, and rows for it.
struct Sample {
    model: Model,
    rows: Vec<f64>,
    background: Vec<f64>,
    columns: usize,
}

impl Sample {
    fn new(recipe: &Recipe, seed: u64, rows: usize) -> Result<Self> {
        let random = &mut Random::new(seed);
        let model = changed(&recipe.model(random)?, |tree| {
            for (at, _) in tree.preorder().collect::<Vec<_>>().into_iter().rev() {
                tree.nodes[at].cover = match &tree.nodes[at].split {
                    Some(split) => split.children.iter().map(|&child| tree.nodes[child as usize].cover).sum(),
                    None => {
                        f64::from(random.between(1.0, 9.0))
                            * [0.0, 1e-6, 1e5].get(random.below(16)).unwrap_or(&1.0)
                    }
                };
            }
        })?;
        Ok(Self {
            model,
            rows: recipe.rows(random, rows),
            background: recipe.rows(random, 3),
            columns: recipe.columns,
        })
    }

    fn explain(&self, backend: &Arc<dyn Backend>, options: &ExplainOptions<'_>) -> Result<Vec<f32>> {
        self.model.explainer(backend)?.explain(&Matrix::dense(&self.rows, self.columns)?, options)
    }

    /// `values(output, row)` for each row and output.
    fn each(&self, values: impl Fn(usize, &[f64]) -> Vec<f64>) -> Vec<f64> {
        let outputs = |row| (0..self.model.outputs()).map(move |output| (output, row));
        self.rows
            .chunks(self.columns)
            .flat_map(outputs)
            .flat_map(|(output, row)| values(output, row))
            .collect()
    }

    fn against_background(&self) -> Result<ExplainOptions<'_>> {
        Ok(using(Method::Interventional(Matrix::dense(&self.background, self.columns)?), false))
    }

    /// One request for each kernel.
    fn all_kinds(&self) -> Result<[ExplainOptions<'_>; 4]> {
        let (exact, pairs) = (using(Method::Exact, false), using(Method::Exact, true));
        Ok([exact, pairs, using(Method::Approximate, false), self.against_background()?])
    }
}

fn using(method: Method<'_>, interactions: bool) -> ExplainOptions<'_> {
    ExplainOptions { method, interactions, ..ExplainOptions::default() }
}

#[track_caller]
fn assert_near(found: &[f32], wanted: &[f64], tolerance: f64) {
    assert_eq!(found.len(), wanted.len());
    for (at, (&found, wanted)) in found.iter().zip(wanted).enumerate() {
        let error = (f64::from(found) - wanted).abs();
        assert!(error <= tolerance * wanted.abs().max(1.0), "value {at} is {found}, not {wanted}");
    }
}
