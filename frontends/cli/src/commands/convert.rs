//! `clboost convert`.

use std::path::PathBuf;

use clboost::{Error, Format, Model, Result};

use crate::output;

/// Save a model in another format
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clboost convert model.json model.ubj
  clboost convert lightgbm.txt model.json")]
pub struct Args {
    /// An XGBoost or LightGBM model
    model: PathBuf,
    /// Ends in .json or .ubj for XGBoost's formats, or in .txt for LightGBM's
    out: PathBuf,
}

pub fn run(args: &Args) -> Result<()> {
    if Format::of_path(&args.out).is_none() {
        return Err(Error::Model(format!(
            "{}: the name must end in .json, .ubj or .txt",
            args.out.display()
        )));
    }
    output::save(&Model::load(&args.model)?, &args.out)
}
