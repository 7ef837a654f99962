//! `clboost predict`.

mod sheet;

use std::ops::Range;
use std::path::PathBuf;

use clboost::table::memory_for_rows;
use clboost::{
    Error, ExplainOptions, Explainer, Matrix, Method, Model, PredictKind, PredictOptions, Predictor, Result,
};

use crate::data::{Columns, Dialect};
use crate::output;
use crate::settings::Place;
use sheet::Sheet;

/// The most values that are computed at once.
const PIECE_VALUES: usize = 1 << 24;

/// Apply a model to a table, or explain its answers
#[derive(clap::Args)]
#[command(after_help = "Examples:
  clboost predict penguins.json new.csv
  clboost predict model.ubj rows.parquet --kind contribs --device gpu -o shap.csv
  cat rows.csv | clboost predict lightgbm.txt - --rounds ..50")]
pub struct Args {
    /// An XGBoost or LightGBM model
    model: PathBuf,
    /// A CSV, TSV, Parquet or LibSVM file, a folder of them, or - for standard input
    data: PathBuf,
    /// Write the CSV here, and not to standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// What to compute for each row
    #[arg(long, value_enum, default_value_t = Kind::Value)]
    kind: Kind,
    /// Explain by Saabas's quicker method, and not by Shapley values
    #[arg(long)]
    approximate: bool,
    /// Use the rounds from A up to but not including B, counted from 0; `..` is all [default: up to the
    /// best round, if early stopping stored one]
    #[arg(long, value_name = "A..B", value_parser = range)]
    rounds: Option<(usize, Option<usize>)>,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    dialect: Dialect,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// The prediction, such as a probability, after the class's name if the model has names
    Value,
    /// The sum of the trees, before the objective's transform
    Margin,
    /// The leaf that the row reaches in each tree
    Leaf,
    /// Each column's share of the margin (SHAP values), and then the bias
    Contribs,
    /// The share of each pair of columns
    Interactions,
}

fn range(text: &str) -> Result<(usize, Option<usize>), &'static str> {
    const FORM: &str = "it must be like 10..20, ..20, 10.. or ..";
    let end = |text: &str| (!text.is_empty()).then(|| text.parse().map_err(|_| FORM)).transpose();
    let (start, stop) = text.split_once("..").ok_or(FORM)?;
    Ok((end(start)?.unwrap_or(0), end(stop)?))
}

/// What computes the answers.
enum Engine {
    Predict(Predictor, PredictKind),
    Explain(Explainer, ExplainOptions<'static>),
}

impl Engine {
    fn answer(
        &self,
        rows: &Matrix<'_>,
        rounds: Range<usize>,
        base_margin: Option<&[f32]>,
    ) -> Result<Vec<f32>> {
        let rounds = Some(rounds);
        match self {
            &Self::Predict(ref predictor, kind) => {
                Ok(predictor.predict_with(rows, &PredictOptions { kind, rounds, base_margin })?.into_vec())
            }
            Self::Explain(explainer, options) => {
                explainer.explain(rows, &ExplainOptions { rounds, base_margin, ..options.clone() })
            }
        }
    }
}

impl Args {
    fn engine(&self, model: &Model) -> Result<Engine> {
        let device = self.place.device()?;
        let kind = match self.kind {
            Kind::Value => PredictKind::Value,
            Kind::Margin => PredictKind::Margin,
            Kind::Leaf => PredictKind::Leaf,
            Kind::Contribs | Kind::Interactions => {
                let method = if self.approximate { Method::Approximate } else { Method::Exact };
                let interactions = self.kind == Kind::Interactions;
                let options = ExplainOptions { method, interactions, ..ExplainOptions::default() };
                return Ok(Engine::Explain(model.explainer(&device)?, options));
            }
        };
        if self.approximate {
            return Err(Error::parameter("--approximate", "it needs --kind contribs or --kind interactions"));
        }
        Ok(Engine::Predict(model.predictor(&device)?, kind))
    }
}

pub fn run(args: &Args) -> Result<()> {
    args.output.iter().try_for_each(|path| output::check(path, [&*args.model, &args.data]))?;
    let model = args.place.load(&args.model)?;
    let rounds =
        args.rounds.map_or(model.default_rounds(), |(start, end)| start..end.unwrap_or(model.rounds()));
    let engine = args.engine(&model)?;
    let mut sheet = Sheet::new(&model, args.kind, model.member_range(rounds.clone())?, args.place.threads())?;
    let piece_rows = (PIECE_VALUES.min(memory_for_rows() / 8) / sheet.width()).max(1);
    args.dialect.read(&args.data, args.place.threads(), |table| {
        output::write(args.output.as_deref(), |out| {
            table.visit_for(&model, &args.columns.roles(table), |batch| {
                let margins = batch.targets().base_margin.as_deref();
                batch.visit_batches(|_, matrix| {
                    let per_row = margins.map_or(0, <[f32]>::len) / matrix.rows().max(1);
                    (0..matrix.rows()).step_by(piece_rows).try_for_each(|start| {
                        let rows = matrix.slice(start..start + piece_rows);
                        let margins = margins.map(|all| &all[start * per_row..][..rows.rows() * per_row]);
                        sheet.write(&engine.answer(&rows, rounds.clone(), margins)?, out)
                    })
                })
            })?;
            sheet.write(&[], out)
        })
    })
}
