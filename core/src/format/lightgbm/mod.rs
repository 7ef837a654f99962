//! LightGBM's text, versions 2 to 4: a header, a block of lines for each tree, and a trailer.
//! Version 4 is written.

use std::collections::BTreeMap;
use std::sync::Arc;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::members::{PARALLEL_BYTES, checked, in_tree, read_each};
use super::{Parsed, excerpt};
use crate::forest::{Maker, Member, Model, check};
use crate::{Error, Result};

mod block;
use block::{Block, line};

mod columns;
mod tree;

const TREE: &[u8] = b"\nTree=";
const EXTRAS: &str = "clboost:";
const END_OF_PARAMETERS: &str = "\nend of parameters";
const PANDAS: &str = "pandas_categorical:";

/// What the format has no place for. It goes on a line of the trailer, which LightGBM passes over.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Extras {
    attributes: BTreeMap<String, String>,
    /// The columns' names, if the header could not hold them as they are.
    names: Option<Vec<String>>,
    /// The column of each list in `pandas_categorical`.
    category_columns: Option<Vec<usize>>,
}

/// The parts of a file.
struct Sections<'a> {
    header: Block<'a>,
    trees: Vec<&'a [u8]>,
    /// The settings of training, with their first and last lines.
    parameters: &'a str,
    pandas: Option<&'a str>,
    extras: Extras,
}

impl<'a> Sections<'a> {
    fn split(bytes: &'a [u8]) -> Result<Self> {
        // The oldest files go straight on to their importances.
        let marks = ["\nend of trees", "\nfeature importances:"];
        let end = marks.iter().find_map(|mark| memmem::rfind(bytes, mark.as_bytes()));
        let problem =
            "no line is `end of trees`: the model is cut short, or its spaces or line ends were changed";
        let end = end.ok_or_else(|| Error::Model(problem.into()))?;
        let found: Vec<Vec<usize>> = read_each(end.div_ceil(PARALLEL_BYTES), end, |part| {
            let start = part * PARALLEL_BYTES;
            let part = &bytes[start..end.min(start + PARALLEL_BYTES + TREE.len() - 1)];
            Ok(memmem::find_iter(part, TREE).map(|at| start + at).collect())
        })?;
        let starts = [found.concat(), vec![end]].concat();
        let trees = starts.windows(2).map(|ends| &bytes[ends[0]..ends[1]]).collect();
        Self::around(&bytes[..starts[0]], trees, &bytes[end..]).map_err(Error::Model)
    }

    fn around(header: &'a [u8], trees: Vec<&'a [u8]>, trailer: &'a [u8]) -> Parsed<Self> {
        let (header, trailer) = (Block::new(utf8(header)?), utf8(trailer)?);
        let version = header.find("version").unwrap_or("v2");
        if !["v2", "v3", "v4"].contains(&version) {
            return Err(format!(
                "its version is {}, but only v2 to v4 are known",
                excerpt(version.as_bytes())
            ));
        }

        let after = |mark: &str| trailer.lines().find_map(|line| line.strip_prefix(mark));
        let before_pandas = trailer.split(&format!("\n{PANDAS}")).next().unwrap_or(trailer);
        let parameters = before_pandas.find("\nparameters:").map_or("", |at| before_pandas[at..].trim());
        if version != "v2" && !parameters.is_empty() && !parameters.contains(END_OF_PARAMETERS) {
            return Err("the model is cut short: `end of parameters` is missing".into());
        }
        let extras = after(EXTRAS).map(serde_json::from_str).transpose();
        Ok(Self {
            header,
            trees,
            parameters,
            pandas: after(PANDAS),
            extras: extras
                .map_err(|cause| format!("its `{EXTRAS}` line is damaged: {cause}"))?
                .unwrap_or_default(),
        })
    }

    /// The numbers of columns and outputs.
    fn sizes(&self) -> Parsed<(usize, usize)> {
        let classes = self.header.number("num_class")?;
        let outputs = self.header.number_or("num_tree_per_iteration", classes)?;
        let trees = self.trees.len();
        if outputs != classes || !trees.is_multiple_of(outputs) {
            return Err(format!("{trees} trees do not fill rounds of {outputs} for {classes} classes"));
        }
        match self.header.find("tree_sizes").map(|sizes| sizes.split_ascii_whitespace().count()) {
            Some(listed) if listed != trees => {
                Err(format!("`tree_sizes` lists {listed} trees, but there are {trees}"))
            }
            _ => Ok((self.header.number::<usize>("max_feature_idx")?.saturating_add(1), outputs)),
        }
    }
}

fn utf8(bytes: &[u8]) -> Parsed<&str> {
    str::from_utf8(bytes).map_err(|cause| format!("the text is not UTF-8: {cause}"))
}

pub(super) fn read(bytes: &[u8]) -> Result<Model> {
    let sections = Sections::split(bytes)?;
    let (columns, outputs) = sections.sizes().map_err(Error::Model)?;
    check::sizes(columns, outputs)?;
    let maker = Maker::Lightgbm {
        objective: sections.header.find("objective").unwrap_or_default().into(),
        average_output: sections.header.find("average_output").is_some(),
    };
    let (schema, mut notes) = columns::read(&sections, columns).map_err(Error::Model)?;
    let mut model = Model::new(maker, schema, outputs, 1)?;
    let members: Vec<Member>;
    (members, notes.tree_lines) = read_each(sections.trees.len(), bytes.len(), |index| {
        let block = Block::new(utf8(sections.trees[index]).map_err(in_tree(index))?);
        let tree = Arc::new(tree::read(&block).map_err(in_tree(index))?);
        let member = checked(&model, index, Member { tree, output: (index % outputs) as u32, weight: 1.0 })?;
        Ok((member, tree::unused_lines(&block)))
    })?;
    members.chunks(outputs).for_each(|round| model.push_round(round.iter().cloned()));
    notes.parameters = sections.parameters.into();
    *model.notes_mut() = notes;
    *model.attributes_mut() = sections.extras.attributes;
    model.mark_categorical_columns()?;
    Ok(model)
}

/// The text of a model that follows LightGBM's rules.
pub(super) fn write(model: &Model, objective: &str, average_output: bool) -> String {
    let notes = model.notes();
    let write_tree = |(index, member): (usize, &Member)| {
        tree::write(&member.tree, index, notes.tree_lines.get(index).map_or("", |lines| lines))
    };
    let trees: Vec<String> = model.members().iter().enumerate().map(write_tree).collect();
    let mut extras = Extras { attributes: model.attributes().clone(), ..Extras::default() };
    let names = columns::write_names(model.schema(), &mut extras);
    let pandas = columns::write_categories(model, &mut extras);

    let mut out = String::from("tree\nversion=v4\n");
    line(&mut out, "num_class", [model.outputs()]);
    line(&mut out, "num_tree_per_iteration", [model.outputs()]);
    line(&mut out, "label_index", [0]);
    line(&mut out, "max_feature_idx", [names.len() as i64 - 1]);
    if !objective.is_empty() {
        line(&mut out, "objective", [objective]);
    }
    if average_output {
        out += "average_output\n";
    }
    line(&mut out, "feature_names", &names);
    if !notes.monotone_constraints.is_empty() {
        line(&mut out, "monotone_constraints", [&notes.monotone_constraints]);
    }
    line(&mut out, "feature_infos", columns::write_ranges(model));
    line(&mut out, "tree_sizes", trees.iter().map(String::len));
    out += "\n";
    out.extend(trees);
    out += "end of trees\n";
    if extras != Extras::default() {
        out += &format!("\n{EXTRAS}{}\n", serde_json::json!(extras));
    }
    if !notes.parameters.is_empty() {
        // Early files of version 2 leave the section open.
        let close = if notes.parameters.contains(END_OF_PARAMETERS) { "" } else { END_OF_PARAMETERS };
        out += &format!("\n{}{close}\n", notes.parameters);
    }
    out + &format!("\n{PANDAS}{pandas}\n")
}
