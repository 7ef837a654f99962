//! `clboost inspect`.

use std::path::PathBuf;

use clboost::forest::Maker;
use clboost::{ColumnKind, Importance, Model, Result, plot};

use crate::output::{self, aligned, count, printable};

/// Describe a model, or draw it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clboost inspect model.json
  clboost inspect model.json --plot importance -o importance.svg
  clboost inspect model.json --plot tree:0 -o tree.svg")]
pub struct Args {
    /// An XGBoost or LightGBM model
    model: PathBuf,
    /// Draw an SVG picture: `importance`, or `tree:N` with N counted from 0
    #[arg(long, value_name = "WHAT", value_parser = picture)]
    plot: Option<Picture>,
    /// The measure of importance: total_gain, gain, weight, cover or total_cover
    #[arg(long, value_name = "KIND", default_value = "total_gain")]
    importance: Importance,
    /// Write here, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum Picture {
    Importance,
    Tree(usize),
}

fn picture(text: &str) -> Result<Picture, &'static str> {
    match text.strip_prefix("tree:").map(str::parse) {
        Some(Ok(index)) => Ok(Picture::Tree(index)),
        _ if text == "importance" => Ok(Picture::Importance),
        _ => Err("it must be `importance`, or `tree:N` such as tree:0"),
    }
}

pub fn run(args: &Args) -> Result<()> {
    args.output.iter().try_for_each(|path| output::check(path, [&*args.model]))?;
    let model = Model::load(&args.model)?;
    let text = match args.plot {
        Some(Picture::Importance) => plot::importance(&model, args.importance),
        Some(Picture::Tree(index)) => plot::tree(&model, index)?,
        None => format!("{}\n{}", summary(&model), columns(&model, args.importance)),
    };
    output::write(args.output.as_deref(), |out| out.put(text))
}

fn summary(model: &Model) -> String {
    let (rules, objective) = match model.maker() {
        Maker::Xgboost { objective, .. } => ("XGBoost", objective.name()),
        Maker::Lightgbm { objective, .. } => ("LightGBM", objective.as_str()),
    };
    let trees = || model.members().iter().map(|member| &member.tree);
    let leaves: usize = trees().map(|tree| tree.splits().count() + 1).sum();
    let mut facts = vec![
        ("format", rules.to_owned()),
        ("objective", objective.to_owned()),
        ("outputs", model.outputs().to_string()),
        ("columns", model.schema().columns().len().to_string()),
        ("rounds", model.rounds().to_string()),
        ("trees", model.members().len().to_string()),
        ("leaves", leaves.to_string()),
        ("depth", trees().map(|tree| tree.depth()).max().unwrap_or(0).to_string()),
    ];
    facts.extend(model.attributes().iter().map(|(name, value)| (name.as_str(), value.clone())));
    aligned(&facts.iter().map(|(name, value)| [printable(name), printable(value)]).collect::<Vec<_>>())
}

/// The columns that some tree uses, the most important first.
fn columns(model: &Model, kind: Importance) -> String {
    let mut used = model.importance(kind);
    used.sort_by(|a, b| b.1.total_cmp(&a.1));
    let row = |(column, importance): (usize, f64)| {
        let holds = match &model.schema().column(column).kind {
            ColumnKind::Numeric => "numbers".into(),
            ColumnKind::Categorical(names) => {
                names.count().map_or("category codes".into(), |n| count(n, "level"))
            }
        };
        [printable(&model.schema().label(column)), holds, format!("{:?}", importance as f32)]
    };
    let header = ["column", "holds", "importance"].map(String::from);
    aligned(&[header].into_iter().chain(used.into_iter().map(row)).collect::<Vec<_>>())
}
