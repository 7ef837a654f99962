//! `clboost train`.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use clboost::table::Labelled;
use clboost::{Config, Dataset, EarlyStopping, Error, Model, Objective, Result, Setup, Trainer};

use crate::checkpoint::{Checkpoints, Run};
use crate::data::{Columns, Dialect, check_labelled};
use crate::output::{self, count, say};
use crate::progress::{Progress, scores};
use crate::settings::Settings;

/// Train a model on a table
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clboost train penguins.csv --label species -o penguins.json
  clboost train train.parquet --label price --valid test.parquet --rounds 1000 --early-stopping 20 \\
      -p eta=0.05 -p max_depth=8 --device gpu -o price.ubj
  clboost train clicks.tsv.gz --label grade --group query --ignore url,time -o ranker.json")]
pub struct Args {
    /// A CSV, TSV, Parquet or LibSVM file, a folder of them, or - for standard input
    data: PathBuf,
    /// Where the model goes: .json or .ubj for XGBoost's formats, .txt for LightGBM's
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// The number of boosting rounds
    #[arg(long, value_name = "N", default_value_t = 100)]
    rounds: u32,
    /// Rows to evaluate after each round; may be repeated
    #[arg(long, value_name = "DATA")]
    valid: Vec<PathBuf>,
    /// Stop after N rounds in which the last metric of the last --valid did not improve
    #[arg(long, value_name = "N", requires = "valid")]
    early_stopping: Option<NonZeroUsize>,
    /// Add the rounds to this model, and do not start a new one
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// Print the metrics every N rounds [default: 10, unless a terminal shows a bar]
    #[arg(long, value_name = "N")]
    log_every: Option<NonZeroUsize>,
    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    checkpoints: Checkpoints,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn run(args: &Args) -> Result<()> {
    let inputs = || args.valid.iter().chain([&args.data]).map(PathBuf::as_path);
    output::check(&args.output, inputs())?;
    if let Some(checkpoint) = &args.checkpoints.checkpoint {
        output::check(checkpoint, inputs().chain(args.model.as_deref()))?;
    }
    let (place, objective) = args.settings.preview()?;
    let (device, earlier) = (place.device()?, args.model.as_ref().map(|path| place.load(path)).transpose()?);
    let (training, config) = args.training_set(earlier.as_ref(), objective.as_ref(), place.threads())?;
    let valid = args.validation_sets(&training, place.threads())?;

    let first = earlier.as_ref().map_or(0, Model::rounds);
    let (last, patience) = (first + args.rounds as usize, args.early_stopping.map(NonZeroUsize::get));
    let run = Run::new(&config, &valid.iter().chain([&training.data]).collect::<Vec<_>>(), first, patience);
    let resumed = args.checkpoints.load(&run, last, &place)?;
    let best = resumed.as_ref().and_then(|model| model.best_iteration().zip(model.best_score()));
    let done = resumed.as_ref().map_or(first, Model::rounds);
    if resumed.is_some() {
        args.tell(format_args!("resuming after round {done}"));
    }
    let had_stopped = best.zip(patience).is_some_and(|((round, _), patience)| done - round > patience);
    let rounds = if had_stopped { 0 } else { last - done };

    let started = Instant::now();
    let setup =
        Setup { model: resumed.as_ref().or(earlier.as_ref()), rounds: Some(rounds), ..Setup::default() };
    let mut trainer = Trainer::start(&config.params, &training.data, &device, setup)?;
    for (at, data) in valid.iter().enumerate() {
        trainer.watch(if valid.len() == 1 { "valid".into() } else { format!("valid{}", at + 1) }, data)?;
    }
    let finish = |trainer: &Trainer<'_>| {
        let mut model = trainer.model().clone();
        model.set_class_names(training.classes.as_deref());
        model
    };
    let progress = Progress::new(done, last, args.log_every.map(NonZeroUsize::get), args.quiet);
    let stopping = patience.map(|patience| EarlyStopping { best, ..EarlyStopping::after(patience) });
    trainer.run(rounds, stopping, |trainer, evaluations| {
        args.checkpoints.save(&run, trainer.model().rounds(), || finish(trainer))?;
        progress.show(trainer.model().rounds(), evaluations);
        Ok(ControlFlow::Continue(()))
    })?;
    drop(progress);

    let seconds = started.elapsed().as_secs_f64();
    let model = resumed.filter(|_| rounds == 0).unwrap_or_else(|| finish(&trainer));
    args.save(&model)?;
    let (trained, devices) = (count(model.rounds() - done, "round"), trainer.device_ids().join(", "));
    args.tell(format_args!("trained {trained} on {devices} in {seconds:.2} s"));
    if let Some((round, score)) = model.best_iteration().zip(model.best_score()) {
        args.tell(format_args!(
            "round {} was the best, at {:?}; predictions stop there",
            round + 1,
            score as f32
        ));
    } else if !args.quiet && trainer.watch("training", &training.data).is_ok() {
        say(scores(&trainer.evaluate()?));
    }
    args.tell(format_args!("saved {}", args.output.display()));
    Ok(())
}

impl Args {
    fn tell(&self, message: impl std::fmt::Display) {
        if !self.quiet {
            say(message);
        }
    }

    /// The rows, and the parameters with an objective that suits them.
    fn training_set(
        &self,
        earlier: Option<&Model>,
        given: Option<&Objective>,
        threads: usize,
    ) -> Result<(Labelled, Config)> {
        let mut training = self.dialect.read(&self.data, threads, |table| match earlier {
            Some(model) => table.read_to_continue(model, &self.columns.roles(table)),
            None => table.read(&self.columns.roles(table)),
        })?;
        check_labelled(&training.data, &self.data)?;
        let (rows, columns) = (count(training.data.rows(), "row"), count(training.data.columns(), "feature"));
        let categorical = training.data.schema().categories();
        self.tell(format_args!("read {rows} of {columns}, {} categorical", categorical.count()));
        let config = match earlier {
            Some(model) => self.settings.config_for(model)?,
            None => {
                let task = training.task(given)?;
                if let Some(reason) = &task.reason {
                    let name = task.objective.name();
                    self.tell(format_args!(
                        "objective {name}, since {reason} (-p objective=NAME sets another)"
                    ));
                }
                self.settings.config(task.objective)?
            }
        };
        config.check_targets(&training.data)?;
        Ok((training, config))
    }

    fn validation_sets(&self, training: &Labelled, threads: usize) -> Result<Vec<Dataset<'static>>> {
        let read = |path: &PathBuf| {
            let data = self
                .dialect
                .read(path, threads, |table| table.read_like(training, &self.columns.roles(table)))?;
            check_labelled(&data, path).map(|()| data)
        };
        self.valid.iter().map(read).collect()
    }

    /// A model that LightGBM's format cannot hold is kept in XGBoost's, so that the training is not lost.
    fn save(&self, model: &Model) -> Result<()> {
        match output::save(model, &self.output) {
            Err(Error::Model(problem)) => {
                let kept = self.output.with_added_extension("json");
                output::save(model, &kept)?;
                Err(Error::Model(format!("{problem}; it was saved as {}", kept.display())))
            }
            saved => saved,
        }
    }
}
