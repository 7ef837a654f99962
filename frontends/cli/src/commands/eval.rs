//! `clboost eval`.

use std::path::PathBuf;

use clboost::{Metric, Result};

use crate::data::{Columns, Dialect, check_labelled};
use crate::output;
use crate::settings::Place;

/// Measure how well a model fits labelled rows
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clboost eval model.json test.csv --label churned
  clboost eval model.json test.parquet --label churned --metric auc --metric error@0.3")]
pub struct Args {
    /// An XGBoost or LightGBM model
    model: PathBuf,
    /// A CSV, TSV, Parquet or LibSVM file, a folder of them, or - for standard input
    data: PathBuf,
    /// A metric, by XGBoost's name; may be repeated [default: the objective's own]
    #[arg(long, value_name = "M", value_delimiter = ',')]
    metric: Vec<Metric>,
    /// Write the CSV here, and not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn run(args: &Args) -> Result<()> {
    args.output.iter().try_for_each(|path| output::check(path, [&*args.model, &args.data]))?;
    let (model, device) = (args.place.load(&args.model)?, args.place.device()?);
    let data = args
        .dialect
        .read(&args.data, args.place.threads(), |table| table.read_for(&model, &args.columns.roles(table)))?;
    check_labelled(&data, &args.data)?;
    let scores = model.evaluate(&data, &args.metric, &device)?;
    let lines: String = scores.iter().map(|(metric, value)| format!("{metric},{value:?}\n")).collect();
    output::write(args.output.as_deref(), |out| out.put(format!("metric,value\n{lines}")))
}
