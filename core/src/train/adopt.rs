//! Taking over a trained model, to train it further or to refit it.

use super::Params;
use crate::data::{Categories, ColumnKind, Dataset, Schema};
use crate::forest::{Maker, Model};
use crate::format::convert::to_xgboost;
use crate::{Error, Result};

/// The model under XGBoost's rules and the objective of `params`, and the rows as it reads them.
pub(super) fn adopt<'a>(model: &Model, params: &Params, data: &Dataset<'a>) -> Result<(Model, Dataset<'a>)> {
    let mut model = match model.maker() {
        Maker::Xgboost { .. } => model.clone(),
        Maker::Lightgbm { objective, average_output } => to_xgboost(model, objective, *average_output)?.0,
    };
    model.set_best_iteration(None);
    model.set_best_score(None);
    model.set_schema(with_new_categories(model.schema(), data.schema()))?;
    set_objective(&mut model, params, data)?;
    let data = data.aligned_to(model.schema())?;
    Ok((model, data))
}

/// Gives the model the objective of `params`, if that leaves its margins as they are.
pub(super) fn set_objective(model: &mut Model, params: &Params, data: &Dataset<'_>) -> Result<()> {
    let Maker::Xgboost { objective, base_score } = model.maker().clone() else { return Ok(()) };
    let outputs = params.objective.outputs(data.targets().labels_per_row())?;
    if outputs != model.outputs() {
        let problem = format!(
            "{} gives {outputs} outputs on these labels, but the model ({}) has {}",
            params.objective.name(),
            objective.name(),
            model.outputs()
        );
        return Err(Error::parameter("objective", problem));
    }
    if params.objective.base_margin(&base_score).ok() != Some(model.base_margin()) {
        let problem = format!(
            "the model was trained with {}, whose base score means something else under {}; keep its objective",
            objective.name(),
            params.objective.name()
        );
        return Err(Error::parameter("objective", problem));
    }
    *model.maker_mut() = Maker::Xgboost { objective: params.objective.clone(), base_score };
    Ok(())
}

/// The model's columns, with the categories that only the data has after their own. No split lists those.
fn with_new_categories(model: &Schema, data: &Schema) -> Schema {
    fn extend<T: Clone + Eq + std::hash::Hash>(own: &mut Vec<T>, given: &[T]) {
        let known: std::collections::HashSet<_> = own.iter().cloned().collect();
        own.extend(given.iter().filter(|name| !known.contains(name)).cloned());
    }
    // Columns that do not match are for `aligned_to` to judge.
    let positions = model.positions_in(data).unwrap_or_default();
    let extended = |(at, own): (usize, &Categories)| {
        let mut own = own.clone();
        match (&mut own, &data.column(*positions.get(at)?).kind) {
            (Categories::Text(own), ColumnKind::Categorical(Categories::Text(given))) => extend(own, given),
            (Categories::Integers(own), ColumnKind::Categorical(Categories::Integers(given))) => {
                extend(own, given)
            }
            _ => {}
        }
        Some((at, own))
    };
    model.with_categories(model.categories().filter_map(extended))
}
