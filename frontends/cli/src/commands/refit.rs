//! `clboost refit`.

use std::path::PathBuf;

use clboost::Result;

use crate::data::{Columns, Dialect, check_labelled};
use crate::output::{self, count, say};
use crate::settings::Settings;

/// Fit a model's leaves to new rows, keeping its splits
#[derive(clap::Args)]
#[command(after_help = "Example:
  clboost refit model.json this-month.csv --label churned --decay 0.5 -o refitted.json")]
pub struct Args {
    /// An XGBoost or LightGBM model
    model: PathBuf,
    /// A CSV, TSV, Parquet or LibSVM file, a folder of them, or - for standard input
    data: PathBuf,
    /// Where the new model goes
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The share of its old value that a leaf keeps
    #[arg(long, value_name = "RATE", default_value_t = 0.9)]
    decay: f32,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    dialect: Dialect,
}

pub fn run(args: &Args) -> Result<()> {
    output::check(&args.output, [&*args.data])?;
    let (place, _) = args.settings.preview()?;
    let model = place.load(&args.model)?;
    let (params, device) = (args.settings.config_for(&model)?.params, place.device()?);
    let data = args
        .dialect
        .read(&args.data, place.threads(), |table| table.read_for(&model, &args.columns.roles(table)))?;
    check_labelled(&data, &args.data)?;
    output::save(&clboost::refit(&model, &params, &data, args.decay, &device)?, &args.output)?;
    let (trees, rows) = (count(model.members().len(), "tree"), count(data.rows(), "row"));
    say(format_args!("saved {}: {trees} refitted to {rows}", args.output.display()));
    Ok(())
}
