//! Models keep their answers through saving and converting.

use std::path::Path;
use std::sync::Arc;

use clboost_core::Result;
use clboost_core::backend::Backend;
use clboost_core::data::Matrix;
use clboost_core::forest::{Maker, Model, Test};
use clboost_core::format::Format;
use clboost_core::predict::{PredictKind, PredictOptions};
use clboost_core::train::Objective;

use super::forests::{Recipe, changed};
use super::saved::saved_models;
use crate::harness::{Case, Random, cases};

pub fn cases() -> Vec<Case> {
    cases![
        ; large: a_saved_model_has_the_same_margins_and_saves_to_the_same_bytes,
        a_conversion_is_refused_or_keeps_every_rows_margin,
        saved_models_convert_to_their_makers_margins_or_are_refused,
    ]
}

fn margins(model: &Model, backend: &Arc<dyn Backend>, rows: &[f64]) -> Result<Vec<f32>> {
    let options =
        PredictOptions { kind: PredictKind::Margin, rounds: Some(0..model.rounds()), base_margin: None };
    let rows = Matrix::dense(rows, model.schema().columns().len())?;
    Ok(model.predictor(backend)?.predict_with(&rows, &options)?.into_vec())
}

/// A random model with no empty set of categories, which XGBoost's format cannot hold.
fn storable(recipe: &Recipe, random: &mut Random) -> Result<Model> {
    changed(&recipe.model(random)?, |tree| {
        let filler = tree.push_categories([2]);
        for split in tree.nodes.iter_mut().flat_map(|node| &mut node.split) {
            if split.test.set().is_some_and(|set| set.is_empty())
                && matches!(split.test, Test::RightIfAmong(_))
            {
                split.test = Test::RightIfAmong(filler.clone());
            }
        }
    })
}

fn formats(model: &Model) -> (&'static [Format], Format) {
    match model.maker() {
        Maker::Xgboost { .. } => (&[Format::Json, Format::Ubjson], Format::Lightgbm),
        Maker::Lightgbm { .. } => (&[Format::Lightgbm], Format::Json),
    }
}

fn a_saved_model_has_the_same_margins_and_saves_to_the_same_bytes(backend: &Arc<dyn Backend>) -> Result<()> {
    let (classes, random) = (Recipe::xgboost(Objective::Softprob { classes: 3 }, 3), &mut Random::new(1));
    let recipes = [
        Recipe { categories: 70, weighted: true, parallel_trees: 2, ..classes.clone() },
        Recipe { categories: 5, vector_leaves: true, ..classes },
        Recipe { rounds: 1, depth: 3000, bushiness: 0.0, ..Recipe::plain() },
        Recipe { rounds: 0, ..Recipe::plain() },
        Recipe { categories: 70, ..Recipe::lightgbm("multiclass num_class:2", 2) },
        Recipe { linear_leaves: true, bushiness: 0.6, ..Recipe::lightgbm("regression", 1) },
        Recipe { rounds: 1, depth: 3000, bushiness: 0.0, ..Recipe::lightgbm("", 1) },
        Recipe { rounds: 0, ..Recipe::lightgbm("poisson", 1) },
    ];
    for recipe in recipes {
        let (model, rows) = (storable(&recipe, random)?, recipe.rows(random, 100));
        let bits = |model| margins(model, backend, &rows).map(bytemuck::cast_vec::<f32, u32>);
        for &format in formats(&model).0 {
            let loaded = Model::from_bytes(&model.to_bytes(format)?.bytes)?;
            assert_eq!(
                margins(&loaded, backend, &rows).map(bytemuck::cast_vec::<f32, u32>)?,
                bits(&model)?,
                "{recipe:?}"
            );
            let saved = loaded.to_bytes(format)?;
            let again = Model::from_bytes(&saved.bytes)?;
            assert!(again == loaded && again.to_bytes(format)? == saved, "{recipe:?} as {format:?}");
        }
    }
    Ok(())
}

/// The model in the other library's format, unless that is refused.
fn converted(model: &Model) -> Result<Option<Model>> {
    match model.to_bytes(formats(model).1) {
        Ok(encoded) => Model::from_bytes(&encoded.bytes).map(Some),
        Err(refusal) if refusal.to_string().starts_with("cannot convert") => Ok(None),
        Err(error) => Err(error),
    }
}

fn a_conversion_is_refused_or_keeps_every_rows_margin(backend: &Arc<dyn Backend>) -> Result<()> {
    let random = &mut Random::new(2);
    let vectors = Recipe { vector_leaves: true, weighted: true, ..Recipe::xgboost(Objective::Logistic, 2) };
    for recipe in [Recipe::plain(), vectors, Recipe::lightgbm("binary sigmoid:1", 1)] {
        let recipe = Recipe { rounds: 1, columns: 2, depth: 1, thresholds: 2, categories: 3, ..recipe };
        let singles = recipe.rows(random, 1500).into_iter().map(|value| f64::from(value as f32));
        let rows: Vec<f64> = singles.map(|value| if value.is_infinite() { 1.0 } else { value }).collect();
        let mut accepted = 0;
        for _ in 0..400 {
            let model = storable(&recipe, random)?;
            let Some(other) = converted(&model)? else { continue };
            let (found, wanted) = (margins(&other, backend, &rows)?, margins(&model, backend, &rows)?);
            assert!(found.iter().zip(&wanted).all(|(a, b)| (a - b).abs() < 1e-6), "{model:?}");
            accepted += 1;
        }
        assert!((200..400).contains(&accepted), "{accepted} of {recipe:?}");
    }
    Ok(())
}

fn saved_models_convert_to_their_makers_margins_or_are_refused(
    backend: &Arc<dyn Backend>,
    shared: &Path,
) -> Result<()> {
    let mut accepted = 0;
    for saved in saved_models(shared)? {
        let Some(other) = converted(&saved.model)? else { continue };
        for (found, wanted) in
            margins(&other, backend, &saved.rows)?.into_iter().zip(saved.expected("margin")?)
        {
            assert!((f64::from(found) - wanted).abs() <= 1e-5 * wanted.abs().max(1.0), "{:?}", saved.path);
        }
        accepted += 1;
    }
    assert!(accepted > 0);
    Ok(())
}
