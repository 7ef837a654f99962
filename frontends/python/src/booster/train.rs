//! Training a booster, and evaluating it.

use std::ops::ControlFlow;

use clboost::{Error, Evaluation, Params, Result, Setup, Trainer};
use pyo3::prelude::*;

use super::{Booster, Stage, State};
use crate::data::Data;
use crate::error::Outcome;
use crate::interrupt::{self, Report};
use crate::loan::Loan;
use crate::stopping::{Score, Stopping};
use crate::{array, loan};

/// Evaluation sets with their names.
type Sets = Vec<(Data, String)>;

/// A trainer, and the data that it has on the devices.
pub struct Session {
    pub trainer: Trainer<'static>,
    training: Data,
    watched: Sets,
    has_own_objective: bool,
}

impl Session {
    fn watches(&self, sets: &Sets) -> bool {
        let same =
            |((ours, name), (theirs, other)): (&(Data, _), &(Data, _))| ours.is(theirs) && name == other;
        self.watched.len() == sets.len() && self.watched.iter().zip(sets).all(same)
    }

    fn follow(&mut self, params: &Params) -> Result<()> {
        if self.trainer.params() == params { Ok(()) } else { self.trainer.set_params(params) }
    }

    fn position(&self, data: &Data) -> Option<usize> {
        self.watched.iter().position(|(watched, _)| watched.is(data))
    }

    /// The scores from the margins on the devices, if they are there for all of `sets`.
    ///
    /// A set is watched from the second time that it is asked for, so one that is used once costs no memory.
    fn evaluate(&mut self, sets: &Sets, params: &Params) -> Result<Option<Vec<Score>>> {
        self.follow(params)?;
        for (set, name) in sets {
            if self.position(set).is_none() && set.was_evaluated() {
                let watch = || self.trainer.watch(name, &set.for_model(self.trainer.model())?);
                loan::checking(set.loan(), watch)?;
                self.watched.push((set.clone(), name.clone()));
            }
        }
        let positions: Option<Vec<_>> = sets.iter().map(|(set, _)| self.position(set)).collect();
        let Some(positions) = positions else { return Ok(None) };
        let all = self.trainer.evaluate()?;
        let metrics = all.len() / self.watched.len().max(1);
        let named = sets.iter().zip(positions).flat_map(|((_, name), position)| {
            all[position * metrics..][..metrics]
                .iter()
                .map(|one| (name.clone(), one.metric.clone(), one.value))
        });
        Ok(Some(named.collect()))
    }

    /// The margins of these rows, if the trainer holds them. `for_round` leaves out what DART drops.
    pub fn margins(&mut self, data: &Data, for_round: bool) -> Option<Result<Vec<f32>>> {
        if self.training.is(data) {
            return Some(if for_round { self.trainer.round_margins() } else { self.trainer.margins() });
        }
        Some(self.trainer.watched_margins(self.position(data)?))
    }
}

impl State {
    /// Hands `work` a trainer of `data` under the present parameters: the same as before, if that will do.
    ///
    /// With no `sets`, it goes on watching the same. `rounds` is a forecast for the choice of a device.
    /// A new trainer's arrays are checked during the work, which is undone if one has changed. Long work
    /// should ask for the verdicts of the loans that it is given.
    fn train(
        &mut self,
        data: &Data,
        sets: Option<Sets>,
        rounds: Option<usize>,
        work: impl FnOnce(&mut Trainer<'static>, &[&Loan]) -> Result<()>,
    ) -> Result<()> {
        let (fits, watched) = match &self.stage {
            Stage::Training(session) => {
                let fits = session.training.is(data)
                    && session.has_own_objective == self.has_own_objective
                    && sets.as_ref().is_none_or(|sets| session.watches(sets));
                (fits, sets.unwrap_or_else(|| session.watched.clone()))
            }
            _ => (false, sets.unwrap_or_default()),
        };
        self.ready = Default::default();
        if fits && let Stage::Training(session) = &mut self.stage {
            session.follow(&self.config.params)?;
            return work(&mut session.trainer, &[]);
        }
        let used = std::iter::once(data).chain(watched.iter().map(|(set, _)| set));
        let loans: Vec<_> = used.filter_map(Data::loan).collect();
        let (outcome, trainer) = loan::checking(loans.iter().copied(), || {
            let mut trainer = self.start(data, &watched, rounds)?;
            Ok((work(&mut trainer, &loans), trainer))
        })?;
        self.trained_on = Some(trainer.device_ids().join(","));
        let (training, has_own_objective) = (data.clone(), self.has_own_objective);
        self.stage = Stage::Training(Box::new(Session { trainer, training, watched, has_own_objective }));
        outcome
    }

    fn start(&mut self, data: &Data, sets: &Sets, rounds: Option<usize>) -> Result<Trainer<'static>> {
        if let Stage::Training(session) = &self.stage {
            self.rest(session.trainer.model().clone());
        }
        let peers = data.peers();
        let mut data = data.dataset()?.clone();
        let labels = data.targets().labels_per_row();
        let targets = self.config.targets.unwrap_or(labels.max(1));
        if self.has_own_objective && labels != targets {
            // The trainer counts its outputs by the labels, which it then never reads.
            data = data.clone().with_labels(vec![0.0; data.rows() * targets])?;
        }
        self.config.check_targets(&data)?;
        let setup = Setup { model: self.model().ok(), rounds, peers };
        let mut trainer = Trainer::start(&self.config.params, &data, &self.device, setup)?;
        for (set, name) in sets {
            trainer.watch(name, &set.for_model(trainer.model())?)?;
        }
        if let Stage::Blank(attributes) = &self.stage {
            trainer.attributes_mut().extend(attributes.clone());
        }
        Ok(trainer)
    }

    fn evaluate(&mut self, sets: &Sets) -> Result<Vec<Score>> {
        if let Stage::Training(session) = &mut self.stage
            && let Some(scores) = session.evaluate(sets, &self.config.params)?
        {
            self.ready = Default::default();
            return Ok(scores);
        }
        let (params, mut model, mut all) = (&self.config.params, self.model()?.clone(), Vec::new());
        if params.disable_default_eval_metric && params.eval_metric.is_empty() {
            return Ok(all);
        }
        model.set_best_iteration(None);
        for (set, name) in sets {
            let evaluate = || model.evaluate(&set.for_model(&model)?, &params.eval_metric, &self.device);
            let values = loan::checking(set.loan(), evaluate)?;
            all.extend(values.into_iter().map(|(metric, value)| (name.clone(), metric.to_string(), value)));
        }
        Ok(all)
    }
}

fn scores(evaluations: &[Evaluation]) -> Vec<Score> {
    evaluations.iter().map(|one| (one.set.clone(), one.metric.clone(), one.value)).collect()
}

impl Booster {
    /// Works on the state so that Ctrl-C is heard. `listen` is called with the scores that are reported.
    fn attend(
        &self,
        py: Python<'_>,
        runs_python: bool,
        listen: Option<Py<PyAny>>,
        work: impl FnOnce(&mut State, Report<'_, Vec<Score>>) -> Result<()> + Send + 'static,
    ) -> Outcome<()> {
        let locked = self.0.clone();
        let work = move |report: Report<'_, _>| work(&mut *locked.lock()?, report);
        let listen = |py: Python<'_>, scores: Vec<Score>| {
            listen.as_ref().map_or(Ok(()), |listen| listen.call1(py, (scores,)).map(drop))
        };
        if runs_python { interrupt::in_place(py, work, listen) } else { interrupt::beside(py, work, listen) }
    }
}

#[pymethods]
impl Booster {
    fn run(
        &self,
        data: Data,
        sets: Sets,
        rounds: usize,
        forecast: usize,
        stopping: Option<Stopping>,
        listen: Bound<'_, PyAny>,
    ) -> Outcome<()> {
        let runs_python = data.is_iterated() || sets.iter().any(|(set, _)| set.is_iterated());
        self.attend(listen.py(), runs_python, Some(listen.clone().unbind()), move |state, report| {
            state.train(&data, Some(sets), Some(forecast), |trainer, loans| {
                trainer.run(rounds, stopping.map(|stopping| stopping.0), |_, evaluations| {
                    loans.iter().try_for_each(|loan| loan.verdict())?;
                    report((!evaluations.is_empty()).then(|| scores(evaluations))).map(ControlFlow::Continue)
                })
            })
        })
    }

    fn use_own_objective(&self, py: Python<'_>, own: bool) -> Outcome<()> {
        self.with(py, |state| {
            state.has_own_objective = own;
            // The estimate of a base score belongs to a built-in objective. XGBoost starts the user's at 0.5.
            if own && matches!(state.stage, Stage::Blank(_)) {
                state.config.params.base_score.get_or_insert_with(|| vec![0.5]);
            }
            Ok(())
        })
    }

    fn prepare(&self, py: Python<'_>, data: Data) -> Outcome<()> {
        self.with(py, |state| state.train(&data, None, None, |_, _| Ok(())))
    }

    fn step(&self, py: Python<'_>, data: Data, derivatives: Option<[Bound<'_, PyAny>; 2]>) -> Outcome<()> {
        let given = derivatives
            .map(|[first, second]| PyResult::Ok((array::shared(&first)?, array::shared(&second)?)));
        let given = given.transpose()?;
        self.attend(py, data.is_iterated(), None, move |state, _| {
            state.train(&data, None, None, |trainer, _| match given {
                Some((gradients, hessians)) => trainer.step_with(&gradients, &hessians),
                None => trainer.step(),
            })
        })
    }

    fn evaluate(&self, py: Python<'_>, sets: Sets) -> Outcome<Vec<Score>> {
        self.with(py, |state| state.evaluate(&sets))
    }

    fn require_max_bin(&self, py: Python<'_>, max_bin: u32) -> Outcome<()> {
        self.with(py, |state| match state.config.params.max_bin {
            own if own == max_bin => Ok(()),
            own if state.config.is_given("max_bin") => {
                Err(Error::parameter("max_bin", format!("is {own}, but {max_bin} for the QuantileDMatrix")))
            }
            _ => state.reconfigure(|config| config.update([("max_bin", max_bin.to_string())])).map(drop),
        })
    }

    fn refit(&self, py: Python<'_>, data: Data, decay: f32) -> Outcome<()> {
        self.with(py, |state| {
            let (model, params) = (state.model()?, &state.config.params);
            let refit = || clboost::refit(model, params, &data.for_model(model)?, decay, &state.device);
            loan::checking(data.loan(), refit).map(|model| state.rest(model))
        })
    }
}
