//! Predictions and explanations, in XGBoost's shapes.

use std::ops::Range;
use std::sync::Arc;

use clboost::{
    Error, ExplainOptions, Explainer, Method, Model, PredictKind, PredictOptions, Predictions, Predictor,
    Result,
};
use clboost_core::data::Values;
use numpy::{PyArray1, PyArrayDyn, PyArrayMethods};
use pyo3::prelude::*;

use super::{Booster, Stage, State};
use crate::data::Data;
use crate::error::Outcome;
use crate::{array, loan};

/// What has been prepared for the present model and device.
#[derive(Default)]
pub struct Ready {
    /// For all rounds, and up to the best. A predictor is quickest on its model's default rounds.
    predictors: [Option<Arc<Predictor>>; 2],
    explainer: Option<Arc<Explainer>>,
}

/// XGBoost's `iteration_range`, in which an end of 0 means all; `None` stops at the best iteration.
type Rounds = Option<(usize, usize)>;

type Array<'py> = Bound<'py, PyArrayDyn<f32>>;

fn range(model: &Model, rounds: Rounds) -> Result<Range<usize>> {
    match rounds {
        None => Ok(model.default_rounds()),
        Some((start, 0)) => model.round_range(start..),
        Some((start, end)) => model.round_range(start..end),
    }
}

fn array<'py>(py: Python<'py>, (values, shape): (Vec<f32>, Vec<usize>)) -> Outcome<Array<'py>> {
    Ok(PyArray1::from_vec(py, values).reshape(shape)?)
}

impl State {
    fn predictor(&mut self, rounds: Rounds) -> Result<(Arc<Predictor>, Range<usize>)> {
        let model = self.model()?;
        let rounds = range(model, rounds)?;
        let to_best = rounds.end < model.rounds() && rounds == model.default_rounds();
        if let Some(predictor) = &self.ready.predictors[usize::from(to_best)] {
            return Ok((predictor.clone(), rounds));
        }
        let mut model = model.clone();
        model.set_best_iteration(model.best_iteration().filter(|_| to_best));
        let predictor = Arc::new(model.predictor(&self.device)?);
        Ok((self.ready.predictors[usize::from(to_best)].insert(predictor).clone(), rounds))
    }

    fn explainer(&mut self) -> Result<(Arc<Explainer>, Model)> {
        let model = self.model()?.clone();
        let explainer = match &self.ready.explainer {
            Some(explainer) => explainer.clone(),
            None => self.ready.explainer.insert(Arc::new(model.explainer(&self.device)?)).clone(),
        };
        Ok((explainer, model))
    }

    /// The answer from the margins that a trainer holds, if one does.
    fn held(
        &mut self,
        data: &Data,
        options: &PredictOptions<'_>,
        for_round: bool,
    ) -> Option<Result<Vec<f32>>> {
        let Stage::Training(session) = &mut self.stage else { return None };
        let model = session.trainer.model();
        let (transform, outputs) = (model.transform(), model.outputs());
        if options.kind == PredictKind::Leaf || options.rounds != Some(0..model.rounds()) {
            return None;
        }
        Some(session.margins(data, for_round)?.map(|mut margins| match options.kind {
            PredictKind::Value => transform.apply_rows(&mut margins, outputs).to_vec(),
            _ => margins,
        }))
    }
}

#[pymethods]
impl Booster {
    fn predict<'py>(
        &self,
        py: Python<'py>,
        data: Data,
        kind: &str,
        rounds: Rounds,
        flags: [bool; 3],
    ) -> Outcome<Array<'py>> {
        let [strict_shape, for_round, once] = flags;
        let kind = match kind {
            "value" => PredictKind::Value,
            "margin" => PredictKind::Margin,
            "leaf" => PredictKind::Leaf,
            _ => return Err(Error::parameter("predict_type", "must be `value` or `margin`").into()),
        };
        let (predictor, options, held, rows) = py.detach(|| {
            let mut state = self.0.lock()?;
            let (predictor, rounds) = state.predictor(rounds)?;
            let options = PredictOptions { kind, rounds: Some(rounds), base_margin: None };
            let held = state.held(&data, &options, for_round).transpose()?;
            drop(state);
            let rows = data.for_model(predictor.model())?;
            Result::<_>::Ok((predictor, options, held, rows))
        })?;
        let (model, columns) = (predictor.model(), predictor.columns(&options)?);
        let shape = match (kind, &options.rounds) {
            (PredictKind::Leaf, Some(rounds)) if strict_shape => {
                let parallel = model.parallel_trees();
                vec![rows.rows(), rounds.len(), columns / (rounds.len() * parallel).max(1), parallel]
            }
            _ if strict_shape || columns != 1 => vec![rows.rows(), columns],
            _ => vec![rows.rows()],
        };
        if held.is_some() || !once || rows.matrix().is_none() {
            let walk = || loan::checking(data.loan(), || predictor.predict_data(&rows, &options));
            return array(py, (held.map_or_else(|| py.detach(walk).map(Predictions::into_vec), Ok)?, shape));
        }
        array::filled(py, shape, |out| {
            loan::checking(data.loan(), || {
                let rows = rows.aligned_to(model.schema())?;
                let options =
                    PredictOptions { base_margin: rows.targets().base_margin.as_deref(), ..options };
                predictor.predict_into(rows.matrix().expect("alignment keeps a matrix"), &options, out)
            })
        })
    }

    /// One row on this thread. It takes less time than handing over the GIL would, so that is kept.
    fn predict_row<'py>(&self, row: &Bound<'py, PyAny>, margin: bool, rounds: Rounds) -> Option<Array<'py>> {
        let (predictor, rounds) = self.0.state.try_lock()?.predictor(rounds).ok()?;
        let model = predictor.model();
        let (values, mut out) = (array::values(row).ok()?, vec![0.0; model.outputs()]);
        let answer = match (&values, margin) {
            _ if rounds != model.default_rounds() => return None,
            (Values::F32(values), false) => predictor.predict_row(values, &mut out),
            (Values::F64(values), false) => predictor.predict_row(values, &mut out),
            (Values::F32(values), true) => predictor.predict_row_margins(values, &mut out),
            (Values::F64(values), true) => predictor.predict_row_margins(values, &mut out),
        };
        let answer = PyArray1::from_slice(row.py(), answer.ok()?);
        match answer.len().ok()? {
            1 => Some(answer.to_dyn().clone()),
            columns => answer.reshape(&[1, columns][..]).ok(),
        }
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        data: Data,
        background: Option<Data>,
        rounds: Rounds,
        flags: [bool; 3],
    ) -> Outcome<Array<'py>> {
        let [strict_shape, approximate, interactions] = flags;
        let explain = || {
            let (explainer, model) = self.0.lock()?.explainer()?;
            let aligned = |data: &Data| data.for_model(&model)?.aligned_to(model.schema());
            let method = match background.as_ref().map(aligned).transpose()? {
                Some(rows) => Method::Interventional(rows.matrix().cloned().ok_or_else(|| {
                    Error::Data("the background must be rows in memory, not a DataIter".into())
                })?),
                None if approximate => Method::Approximate,
                None => Method::Exact,
            };
            let rounds = Some(range(&model, rounds)?);
            let options = ExplainOptions { method, interactions, rounds, ..ExplainOptions::default() };
            let rows = data.for_model(&model)?;
            let mut shape = vec![rows.rows()];
            shape.extend((strict_shape || model.outputs() > 1).then_some(model.outputs()));
            shape.extend(vec![model.schema().columns().len() + 1; 1 + usize::from(interactions)]);
            Ok((explainer.explain_data(&rows, &options)?, shape))
        };
        let loans = data.loan().into_iter().chain(background.as_ref().and_then(Data::loan));
        array(py, py.detach(|| loan::checking(loans, explain))?)
    }
}
