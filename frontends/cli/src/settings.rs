//! The flags that choose the device and the parameters of training.

use std::path::Path;

use clboost::{Config, Device, Model, Objective, Params, Result, Threads};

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

    /// Reads a model on these threads.
    pub fn load(&self, path: &Path) -> Result<Model> {
        Threads::new(self.threads())?.pool().install(|| Model::load(path))
    }

    /// The number of threads; 0 for all.
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or(0).min(Threads::cores())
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

    /// The given parameters, with this objective unless they name one.
    pub fn config(&self, objective: Objective) -> Result<Config> {
        self.over(Params { objective, ..Params::default() }.into())
    }

    /// The given parameters over those that a model records.
    pub fn config_for(&self, model: &Model) -> Result<Config> {
        model.training_objective()?;
        let mut config = Config::default();
        config.follow(model);
        self.over(config)
    }

    /// Shows the warnings too.
    fn over(&self, mut config: Config) -> Result<Config> {
        // Once it counts as given, `num_class` does not replace it.
        config.update([("objective", config.params.objective.name().to_owned())])?;
        let warnings = config.update(self.params.clone())?;
        warn(warnings.into_iter().filter(|_| config.verbosity > 0));
        Ok(config)
    }
}
