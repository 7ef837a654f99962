//! What a `Booster` holds: parameters, a model, and whatever is ready on the devices for it.

mod model;
mod predict;
mod train;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use clboost::{Config, Device, Error, Model, Result, Threads};
use parking_lot::{Mutex, MutexGuard};
use pyo3::prelude::*;

use crate::error::Outcome;
use crate::interrupt::{Attentive, POLL, handle_signals};

#[pyclass(frozen, module = "clboost._native")]
#[derive(Default)]
pub struct Booster(Arc<Locked>);

#[derive(Default)]
struct Locked {
    state: Mutex<State>,
    /// The process that last took the lock. In a forked child, a lock held by another is never released.
    holder: AtomicU32,
}

#[derive(Default)]
struct State {
    config: Config,
    device: Attentive,
    stage: Stage,
    /// Whether the gradients of the next round come from Python.
    has_own_objective: bool,
    /// The devices that last trained it.
    trained_on: Option<String>,
    ready: predict::Ready,
}

enum Stage {
    /// No model yet, but it may have been given attributes.
    Blank(BTreeMap<String, String>),
    Resting(Box<Model>),
    Training(Box<train::Session>),
}

impl Default for Stage {
    fn default() -> Self {
        Self::Blank(BTreeMap::new())
    }
}

impl Locked {
    /// Waits for the state. The GIL must not be held, since the present holder may need it.
    fn lock(&self) -> Result<MutexGuard<'_, State>> {
        let process = std::process::id();
        loop {
            if let Some(state) = self.state.try_lock_for(POLL) {
                self.holder.store(process, Ordering::Relaxed);
                return Ok(state);
            }
            if self.holder.load(Ordering::Relaxed) != process {
                let advice = "fork while it is idle, or use the spawn method";
                return Err(Error::Model(format!(
                    "this booster was in use when the process forked; {advice}"
                )));
            }
            handle_signals()?;
        }
    }
}

impl Booster {
    /// Works on the state with the GIL released.
    fn with<T: Send>(&self, py: Python<'_>, work: impl FnOnce(&mut State) -> Result<T> + Send) -> Outcome<T> {
        Ok(py.detach(|| work(&mut *self.0.lock()?))?)
    }
}

impl State {
    fn model(&self) -> Result<&Model> {
        match &self.stage {
            Stage::Blank(_) => Err(Error::Model("the booster has no model yet; train or load one".into())),
            Stage::Resting(model) => Ok(model),
            Stage::Training(session) => Ok(session.trainer.model()),
        }
    }

    /// The threads for work that has no device; 0 for one on each core.
    fn threads(&self) -> usize {
        self.config.threads.unwrap_or(0).min(Threads::cores())
    }

    /// Replaces the model, and gives up the devices' memory.
    fn rest(&mut self, model: Model) {
        (self.stage, self.ready) = (Stage::Resting(Box::new(model)), Default::default());
    }

    /// Replaces the parameters, or changes nothing.
    fn configure(&mut self, config: Config) -> Result<()> {
        let moves = (&config.device, config.threads) != (&self.config.device, self.config.threads);
        if moves {
            let device = Device::open(config.device.as_deref().unwrap_or("auto"))?;
            (self.device, self.trained_on) =
                (Attentive(device.with_threads(config.threads.unwrap_or(0))), None);
        }
        if (moves || config.params.max_bin != self.config.params.max_bin)
            && let Ok(model) = self.model()
        {
            self.rest(model.clone());
        }
        self.config = config;
        Ok(())
    }

    /// Changes the parameters, and returns the warnings that are to be shown.
    fn reconfigure(
        &mut self,
        change: impl FnOnce(&mut Config) -> Result<Vec<String>>,
    ) -> Result<Vec<String>> {
        let mut config = self.config.clone();
        let mut warnings = change(&mut config)?;
        warnings.retain(|_| config.verbosity > 0);
        self.configure(config).map(|()| warnings)
    }
}

#[pymethods]
impl Booster {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn set_params(&self, py: Python<'_>, pairs: Vec<(String, String)>) -> Outcome<Vec<String>> {
        self.with(py, |state| state.reconfigure(|config| config.update(pairs)))
    }

    fn changed_params(&self, py: Python<'_>) -> Outcome<Vec<(&'static str, String)>> {
        self.with(py, |state| Ok(state.config.changes()))
    }

    fn save_config(&self, py: Python<'_>) -> Outcome<String> {
        self.with(py, |state| Ok(state.config.to_json(state.model().ok())))
    }

    fn load_config(&self, py: Python<'_>, json: &str) -> Outcome<Vec<String>> {
        self.with(py, |state| state.reconfigure(|config| config.update_from_json(json).map(|()| Vec::new())))
    }

    fn device(&self, py: Python<'_>) -> Outcome<String> {
        self.with(py, |state| Ok(state.trained_on.clone().unwrap_or_else(|| state.device.0.to_string())))
    }

    fn threads(&self, py: Python<'_>) -> Outcome<usize> {
        self.with(py, |state| Ok(state.threads()))
    }

    fn verbosity(&self, py: Python<'_>) -> Outcome<u32> {
        self.with(py, |state| Ok(state.config.verbosity))
    }

    fn reset(&self, py: Python<'_>) -> Outcome<()> {
        self.with(py, |state| {
            if let Ok(model) = state.model() {
                state.rest(model.clone());
            }
            Ok(())
        })
    }

    #[pyo3(signature = (rounds = None))]
    fn copy(&self, py: Python<'_>, rounds: Option<Vec<usize>>) -> Outcome<Self> {
        self.with(py, |state| {
            let stage = match (&state.stage, rounds) {
                (Stage::Blank(attributes), None) => Stage::Blank(attributes.clone()),
                (_, None) => Stage::Resting(state.model()?.clone().into()),
                (_, Some(rounds)) => Stage::Resting(state.model()?.slice(rounds)?.into()),
            };
            let (config, device) = (state.config.clone(), state.device.clone());
            let state =
                State { config, device, stage, trained_on: state.trained_on.clone(), ..State::default() };
            Ok(Self(Arc::new(Locked { state: Mutex::new(state), ..Locked::default() })))
        })
    }
}
