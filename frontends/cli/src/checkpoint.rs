//! Saving a model while it trains, and going on from that file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clboost::{Config, Dataset, Error, Format, Model, Result};

use crate::settings::Place;

/// The attribute of a checkpoint that says which run it belongs to. The finished model has none.
const RUN: &str = "checkpoint_of";

/// Parameters that cannot change a model, and so may differ after a restart.
const FREE: [&str; 4] = ["device", "device_memory", "nthread", "verbosity"];

/// The flags for checkpoints.
#[derive(clap::Args)]
#[command(next_help_heading = "Checkpoints")]
pub struct Checkpoints {
    /// Save the model to this file while it trains
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// The rounds between checkpoints
    #[arg(long, value_name = "N", default_value = "10", requires = "checkpoint")]
    checkpoint_every: NonZeroUsize,
    /// Go on from the checkpoint, if it exists. The model is the same as with no interruption
    #[arg(long, requires = "checkpoint")]
    resume: bool,
}

/// What must be the same when a run is resumed.
pub struct Run(BTreeMap<String, String>);

impl Run {
    /// A run on these training and validation sets, which began with `first_round` rounds done.
    pub fn new(config: &Config, sets: &[&Dataset<'_>], first_round: usize, patience: Option<usize>) -> Self {
        let shape = |data: &&Dataset<'_>| {
            let labels = data.targets().labels.iter().flat_map(|labels| labels.iter());
            let digest =
                labels.fold(0u32, |sum, label| (sum ^ label.to_bits()).rotate_left(5).wrapping_mul(31));
            format!("{} rows of {} columns, labels {digest:08x}", data.rows(), data.columns())
        };
        let mut pairs = config.to_pairs();
        pairs.retain(|(name, _)| !FREE.contains(name));
        pairs.push(("the data", sets.iter().map(shape).collect::<Vec<_>>().join("; ")));
        pairs.push(("the first round", first_round.to_string()));
        pairs.extend(patience.map(|rounds| ("--early-stopping", rounds.to_string())));
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl Checkpoints {
    /// The checkpoint to go on from, if one is wanted and exists.
    pub fn load(&self, run: &Run, last_round: usize, place: &Place) -> Result<Option<Model>> {
        let Some(path) = self.checkpoint.as_ref().filter(|path| self.resume && path.exists()) else {
            return Ok(None);
        };
        let refuse = |problem| Error::Model(format!("{}: {problem}", path.display()));
        let mut model = place.load(path)?;
        let saved = model.attributes_mut().remove(RUN).and_then(|text| serde_json::from_str(&text).ok());
        let saved =
            Run(saved.ok_or_else(|| refuse("it is no checkpoint; go on from it with --model".into()))?);
        if let Some(name) =
            run.0.keys().chain(saved.0.keys()).find(|&name| run.0.get(name) != saved.0.get(name))
        {
            let [then, now] = [&saved, run].map(|run| run.0.get(name).map_or("not given", String::as_str));
            return Err(refuse(format!(
                "it is from another run: {name} was {then}, and is now {now}; leave out --resume to start anew"
            )));
        }
        if model.rounds() > last_round {
            return Err(refuse(format!("it has {} rounds, more than --rounds asks for", model.rounds())));
        }
        Ok(Some(model))
    }

    /// Saves the model, if it is time to after `done` rounds.
    pub fn save(&self, run: &Run, done: usize, model: impl FnOnce() -> Model) -> Result<()> {
        let due = done.is_multiple_of(self.checkpoint_every.get());
        let Some(path) = self.checkpoint.as_ref().filter(|_| due) else { return Ok(()) };
        let mut model = model();
        model.attributes_mut().insert(RUN.into(), serde_json::json!(run.0).to_string());
        model.save_as(
            path,
            Format::of_path(path).filter(|&it| it == Format::Json).unwrap_or(Format::Ubjson),
        )?;
        Ok(())
    }
}
