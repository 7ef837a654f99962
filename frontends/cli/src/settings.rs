//! The flags that choose the device and the parameters of training.

use clboost::{Config, Device, Model, Objective, Params, Result};

use crate::output::warn;

/// Where the work is done.
#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Device")]
pub struct Place {
    /// auto, cpu, gpu, gpu:N, opencl, opencl:N, or several joined by commas [default: auto]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// The number of CPU threads [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
}

impl Place {
    /// The device, opened.
    pub fn device(&self) -> Result<Device> {
        Ok(Device::open(self.device.as_deref().unwrap_or("auto"))?.with_threads(self.threads()))
    }

    /// The number of threads; 0 for all.
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or(0)
    }
}

/// Parameters by name, and the device.
#[derive(clap::Args)]
pub struct Settings {
    /// A parameter, by XGBoost's or LightGBM's name, such as max_depth=4; may be repeated
    #[arg(short, long = "param", value_name = "KEY=VALUE", value_parser = pair)]
    params: Vec<(String, String)>,
    #[command(flatten)]
    place: Place,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("it must be KEY=VALUE, such as max_depth=4")?;
    Ok((key.into(), value.into()))
}

impl Settings {
    /// The place, and the objective if one is given. This finds a bad parameter before any data is read.
    pub fn preview(&self) -> Result<(Place, Option<Objective>)> {
        let mut config = Config::default();
        config.update(self.params.clone())?;
        let place = Place {
            device: self.place.device.clone().or(config.device.clone()),
            threads: self.place.threads.or(config.threads),
        };
        let is_given = config.is_given("objective") || config.params.objective != Objective::default();
        Ok((place, is_given.then_some(config.params.objective)))
    }

    /// The given parameters over those of `start`. Their warnings are shown.
    pub fn config(&self, start: Params) -> Result<Config> {
        let objective = [("objective", start.objective.name())];
        let mut config = Config::from(start);
        config.update(objective)?;
        let warnings = config.update(self.params.clone())?;
        warn(warnings.into_iter().filter(|_| config.verbosity > 0));
        Ok(config)
    }

    /// The given parameters over those that a model records.
    pub fn config_for(&self, model: &Model) -> Result<Config> {
        let num_parallel_tree = model.parallel_trees() as u32;
        self.config(Params { objective: model.training_objective()?, num_parallel_tree, ..Params::default() })
    }
}
