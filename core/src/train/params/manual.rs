//! The reference page of parameters, written from the table.

use super::dialect::{METRICS, NEAR_METRICS, OBJECTIVES, Synonyms};
use super::inert::INERT;
use super::table::{Entry, SECTIONS};
use super::{Config, Params};
use crate::train::{Metric, Objective};

const OPENING: &str = "# Parameters

<!-- Written from core/src/train/params by `CLBOOST_UPDATE_DOCS=1 cargo test -p clboost-core params`. -->

Parameters have the names, meanings and defaults of XGBoost 3.4. LightGBM's names are aliases where the
meaning is the same; the defaults stay XGBoost's. Order does not matter. Two aliases with different values
are an error, and so is an unknown name. A parameter with no effect gets a warning.
";

impl Params {
    /// The reference of all parameters, in Markdown.
    pub fn manual() -> String {
        let mut page = OPENING.to_owned();
        for section in SECTIONS {
            let head = ["Name", "Aliases", "Default", "Takes", "Meaning"];
            page += &table(section.title, head, section.entries.iter().map(row));
        }

        let objectives = Objective::all().into_iter().map(|objective| {
            let metric = objective.default_metric().to_string();
            [code(objective.name()), synonyms(OBJECTIVES, objective.name()), code(&metric)]
        });
        page += &table("Objectives", ["Name", "Aliases", "Default metric"], objectives);
        page += "\nWith LightGBM's `objective=quantile`, `alpha` is the quantile, and 0.9 if not given.\n";

        let metrics = Metric::all().into_iter().map(|metric| {
            let name = metric.to_string();
            let better = if metric.higher_is_better() { "higher" } else { "lower" };
            [code(&name), better.into(), synonyms(METRICS, &name), synonyms(NEAR_METRICS, &name)]
        });
        page += &table("Metrics", ["Name", "Better", "Aliases", "Stands in, with a warning, for"], metrics);
        page += "\n`error@t` sets the threshold. `ndcg`, `map` and `pre` take `@k` for the top rows, and then `-`\n\
                 to score a query with no relevant row as 0, not 1.\n";

        let inert = INERT.iter().map(|inert| {
            let otherwise = if inert.refused { "error" } else { "warning" };
            [code(inert.names), code(inert.usual), format!("{otherwise}: {}", inert.reason)]
        });
        page + &table("Names that set nothing", ["Names", "Accepted values", "Any other value"], inert)
    }
}

fn row(entry: &Entry) -> [String; 5] {
    // A setting shows its default under an objective that has it.
    let (mut default, mut kind) = (None, None);
    for objective in Objective::all() {
        let mut config = Config::from(Params { objective, ..Params::default() });
        (entry.fields)(&mut config, &mut |value| (default, kind) = (value.text(), Some(value.kind())));
        if kind.is_some() {
            break;
        }
    }
    let takes: Vec<String> = kind.into_iter().chain(entry.bounds()).collect();
    let aliases = &entry.names[entry.name().len()..];
    [
        code(entry.name()),
        code(aliases),
        code(&default.unwrap_or_default()),
        takes.join(", "),
        entry.about.into(),
    ]
}

fn synonyms(synonyms: Synonyms, name: &str) -> String {
    code(synonyms.iter().find(|&&(_, ours)| ours == name).map_or("", |(others, _)| others))
}

fn code(names: &str) -> String {
    names.split_whitespace().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

fn table<const N: usize>(title: &str, head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("\n## {title}\n\n| {} |\n|{}\n{rows}", head.join(" | "), "---|".repeat(N))
}
