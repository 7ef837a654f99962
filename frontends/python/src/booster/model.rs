//! Loading, saving and describing a booster's model.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clboost::forest::{Condition, DotStyle, DumpFormat, DumpOptions, NodeRow};
use clboost::{Error, Model, Result, Threads};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use super::{Booster, Stage, State};
use crate::data::redescribed;
use crate::error::Outcome;

type Attributes = BTreeMap<String, String>;

/// A node, as `trees_to_dataframe` needs it.
#[derive(IntoPyObject)]
struct Node {
    tree: usize,
    output: u32,
    node: usize,
    cover: f64,
    values: Vec<f64>,
    split: Option<Split>,
}

#[derive(IntoPyObject)]
struct Split {
    feature: String,
    threshold: Option<f64>,
    categories: Option<Vec<u32>>,
    children: [usize; 3],
    gain: f64,
}

impl State {
    fn load(&mut self, read: impl FnOnce() -> Result<Model> + Send) -> Result<()> {
        let model = Threads::new(self.threads())?.pool().install(read)?;
        self.config.follow(&model);
        self.trained_on = None;
        self.rest(model);
        Ok(())
    }

    /// Changes something about the model other than its trees.
    fn edit(&mut self, change: impl FnOnce(&mut Model) -> Result<()>) -> Result<()> {
        let mut model = self.model()?.clone();
        change(&mut model).map(|()| self.rest(model))
    }
}

impl Booster {
    fn read<T: Send>(&self, py: Python<'_>, look: impl FnOnce(&Model) -> Result<T> + Send) -> Outcome<T> {
        self.with(py, |state| look(state.model()?))
    }

    /// Like `read`, with a default for a booster that has no model.
    fn peek<T: Default + Send>(&self, py: Python<'_>, look: impl FnOnce(&Model) -> T + Send) -> Outcome<T> {
        self.with(py, |state| Ok(state.model().map(look).unwrap_or_default()))
    }
}

fn owned(names: Vec<&str>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

#[pymethods]
impl Booster {
    fn load_file(&self, py: Python<'_>, path: PathBuf) -> Outcome<()> {
        self.with(py, |state| state.load(|| Model::load(path)))
    }

    fn load_bytes(&self, py: Python<'_>, bytes: PyBackedBytes) -> Outcome<()> {
        self.with(py, |state| state.load(|| Model::from_bytes(&bytes)))
    }

    fn save_file(&self, py: Python<'_>, path: PathBuf) -> Outcome<bool> {
        self.read(py, |model| model.save(path))
    }

    fn save_bytes(&self, py: Python<'_>, format: Option<&str>) -> Outcome<(Vec<u8>, bool)> {
        let encode = |model: &Model| model.to_bytes(format.map_or(Ok(model.native_format()), str::parse)?);
        self.read(py, encode).map(|encoded| (encoded.bytes, encoded.rounded))
    }

    fn rounds(&self, py: Python<'_>) -> Outcome<usize> {
        self.peek(py, Model::rounds)
    }

    fn columns(&self, py: Python<'_>) -> Outcome<usize> {
        self.peek(py, |model| model.schema().columns().len())
    }

    fn names(&self, py: Python<'_>) -> Outcome<Option<Vec<String>>> {
        self.peek(py, |model| model.schema().names().map(owned))
    }

    fn set_names(&self, py: Python<'_>, names: Option<Vec<String>>) -> Outcome<()> {
        self.with(py, |state| state.edit(|model| model.set_schema(redescribed(model.schema(), names, None)?)))
    }

    fn types(&self, py: Python<'_>) -> Outcome<Vec<String>> {
        self.peek(py, |model| owned(model.feature_types()))
    }

    fn set_types(&self, py: Python<'_>, types: Vec<String>) -> Outcome<()> {
        self.with(py, |state| state.edit(|model| model.set_feature_types(types)))
    }

    fn attributes(&self, py: Python<'_>) -> Outcome<Attributes> {
        self.with(py, |state| match &state.stage {
            Stage::Blank(attributes) => Ok(attributes.clone()),
            _ => Ok(state.model()?.attributes().clone()),
        })
    }

    fn set_attributes(&self, py: Python<'_>, changes: BTreeMap<String, Option<String>>) -> Outcome<()> {
        self.with(py, |state| {
            let attributes = match &mut state.stage {
                Stage::Blank(attributes) => attributes,
                Stage::Resting(model) => model.attributes_mut(),
                Stage::Training(session) => session.trainer.attributes_mut(),
            };
            for (name, value) in changes {
                match value {
                    Some(value) => attributes.insert(name, value),
                    None => attributes.remove(&name),
                };
            }
            state.ready = Default::default();
            Ok(())
        })
    }

    fn importance(&self, py: Python<'_>, kind: &str) -> Outcome<Vec<(usize, f64)>> {
        self.read(py, |model| Ok(model.importance(kind.parse()?)))
    }

    fn dump(&self, py: Python<'_>, format: &str, with_stats: bool) -> Outcome<Vec<String>> {
        let format = match format {
            "text" => DumpFormat::Text,
            "json" => DumpFormat::Json,
            "dot" => DumpFormat::Dot(DotStyle::default()),
            _ => return Err(Error::parameter("dump_format", "must be `text`, `json` or `dot`").into()),
        };
        self.read(py, |model| model.dump(&DumpOptions { format, with_stats }))
    }

    fn dot(
        &self,
        py: Python<'_>,
        tree: usize,
        with_stats: bool,
        colors: [Option<String>; 2],
        styles: [Attributes; 3],
    ) -> Outcome<String> {
        let ([yes_color, no_color], [graph, splits, leaves]) = (colors, styles);
        let usual = DotStyle::default();
        let (yes_color, no_color) =
            (yes_color.unwrap_or(usual.yes_color), no_color.unwrap_or(usual.no_color));
        let format = DumpFormat::Dot(DotStyle { yes_color, no_color, graph, splits, leaves });
        self.read(py, |model| model.dump_tree(tree, &DumpOptions { format, with_stats }))
    }

    fn nodes(&self, py: Python<'_>) -> Outcome<Vec<Node>> {
        self.read(py, |model| {
            let mut nodes = Vec::new();
            for (tree, member) in model.members().iter().enumerate() {
                nodes.extend(model.node_table(tree)?.into_iter().map(|row| node(tree, member.output, row)));
            }
            Ok(nodes)
        })
    }
}

fn node(tree: usize, output: u32, row: NodeRow) -> Node {
    let split = row.split.map(|split| {
        let (threshold, categories) = match split.condition {
            Condition::Below(threshold) | Condition::AtMost(threshold) => (Some(threshold), None),
            Condition::Among(codes) => (None, Some(codes)),
        };
        let children = [split.yes, split.no, split.missing];
        Split { feature: split.name, threshold, categories, children, gain: split.gain }
    });
    Node { tree, output, node: row.node, cover: row.cover, values: row.values, split }
}
