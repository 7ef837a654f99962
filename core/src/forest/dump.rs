//! Trees as text, JSON or Graphviz, laid out as XGBoost's `get_dump` does it.

use std::collections::BTreeMap;

use super::{Condition, Maker, Model, NodeRow, SplitRow};
use crate::Result;

/// The look of a Graphviz dump.
#[derive(Clone, Debug, PartialEq)]
pub struct DotStyle {
    /// The colour of the edge that missing values take.
    pub yes_color: String,
    /// The colour of the other edge.
    pub no_color: String,
    /// Attributes of the graph, such as `rankdir`.
    pub graph: BTreeMap<String, String>,
    /// Attributes of each split.
    pub splits: BTreeMap<String, String>,
    /// Attributes of each leaf.
    pub leaves: BTreeMap<String, String>,
}

impl Default for DotStyle {
    fn default() -> Self {
        let [graph, splits, leaves] = Default::default();
        Self { yes_color: "#0000FF".into(), no_color: "#FF0000".into(), graph, splits, leaves }
    }
}

/// The language of a dump.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum DumpFormat {
    /// A line for each node.
    #[default]
    Text,
    /// Nested objects.
    Json,
    /// Graphviz.
    Dot(DotStyle),
}

/// What a dump shows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DumpOptions {
    /// Its language.
    pub format: DumpFormat,
    /// Whether gains and covers are included.
    pub with_stats: bool,
}

impl Model {
    /// [`Model::dump_tree`] for each tree.
    pub fn dump(&self, options: &DumpOptions) -> Result<Vec<String>> {
        let dumper = Dumper::new(self, options);
        (0..self.members().len()).map(|index| Ok(dumper.tree(&self.node_table(index)?))).collect()
    }

    /// One tree, for reading. LightGBM's splits show `<=`, and a linear leaf shows its plain value.
    pub fn dump_tree(&self, index: usize, options: &DumpOptions) -> Result<String> {
        Ok(Dumper::new(self, options).tree(&self.node_table(index)?))
    }
}

struct Dumper<'a> {
    options: &'a DumpOptions,
    feature_types: Vec<&'a str>,
    /// Enough significant digits for the model's precision.
    digits: usize,
}

impl<'a> Dumper<'a> {
    fn new(model: &'a Model, options: &'a DumpOptions) -> Self {
        let digits = if matches!(model.maker(), Maker::Xgboost { .. }) { 9 } else { 17 };
        Self { options, feature_types: model.feature_types(), digits }
    }

    fn tree(&self, rows: &[NodeRow]) -> String {
        match &self.options.format {
            DumpFormat::Text => rows.iter().map(|row| self.text(row)).collect(),
            DumpFormat::Json => self.json(rows),
            DumpFormat::Dot(style) => {
                let graph = style.graph.iter().map(|pair| format!("    graph [ {}]\n", attributes([pair])));
                let nodes: Vec<String> = rows.iter().map(|row| self.dot(row, style)).collect();
                format!(
                    "digraph {{\n    graph [ rankdir=TB ]\n{}\n{}}}",
                    graph.collect::<String>(),
                    nodes.join("\n")
                )
            }
        }
    }

    fn text(&self, row: &NodeRow) -> String {
        let (tabs, node) = ("\t".repeat(row.depth), row.node);
        let stats = self.stats(row, |name, value| format!(",{name}={value}"));
        let Some(split @ SplitRow { yes, no, missing, .. }) = &row.split else {
            return format!("{tabs}{node}:leaf={}{stats}\n", self.leaf(row, true));
        };
        let name = escape(&split.name);
        if self.is(split, "i") {
            return format!("{node}:[{name}] yes={},no={missing}{stats}\n", yes + no - missing);
        }
        let condition = self.condition(split, self.is(split, "int"));
        format!("{tabs}{node}:[{name}{condition}] yes={yes},no={no},missing={missing}{stats}\n")
    }

    fn json(&self, rows: &[NodeRow]) -> String {
        let indent = |depth: usize| "  ".repeat(depth + 1);
        let mut out = String::new();
        for (at, row @ NodeRow { node, depth, .. }) in rows.iter().enumerate() {
            let stats = self.stats(row, |name, value| format!(", \"{name}\": {value}"));
            out += &indent(*depth);
            if let Some(split) = &row.split {
                let test = self.json_test(split);
                out +=
                    &format!("{{ \"nodeid\": {node}, \"depth\": {depth}, {test} {stats}, \"children\": [\n");
                continue;
            }
            let space = if stats.is_empty() { "" } else { " " };
            out += &format!("{{ \"nodeid\": {node}, \"leaf\": {} {stats}{space}}}", self.leaf(row, false));
            let next = rows.get(at + 1).map(|next| next.depth);
            (next.unwrap_or(0)..*depth).rev().for_each(|open| out += &format!("\n{}]}}", indent(open)));
            out += if next.is_some() { ", \n" } else { "" };
        }
        out
    }

    fn json_test(&self, split @ SplitRow { yes, no, missing, .. }: &SplitRow) -> String {
        let name = escape(&split.name);
        let condition = match &split.condition {
            _ if self.is(split, "i") => {
                return format!("\"split\": \"{name}\", \"yes\": {}, \"no\": {missing}", yes + no - missing);
            }
            Condition::Below(threshold) => self.threshold(*threshold, self.is(split, "int")),
            Condition::AtMost(threshold) => format!("{}, \"comparison\": \"<=\"", self.number(*threshold)),
            Condition::Among(codes) => format!("{codes:?}"),
        };
        format!(
            "\"split\": \"{name}\", \"split_condition\": {condition}, \"yes\": {yes}, \"no\": {no}, \
             \"missing\": {missing}"
        )
    }

    fn dot(&self, row: &NodeRow, style: &DotStyle) -> String {
        let (node, stats) = (row.node, self.stats(row, |name, value| format!("\n{name}={value}")));
        let Some(split) = &row.split else {
            let look = attributes(&style.leaves);
            return format!("    {node} [ label=\"leaf={}{stats}\" {look}]\n", self.leaf(row, true));
        };
        let condition = if self.is(split, "i") { String::new() } else { self.condition(split, false) };
        let mut edges = [(split.yes, "yes"), (split.no, "no")];
        edges.sort_unstable();
        let edges = edges.map(|(child, answer)| {
            let (also, color) =
                if child == split.missing { (", missing", &style.yes_color) } else { ("", &style.no_color) };
            format!("    {node} -> {child} [label=\"{answer}{also}\" color=\"{}\"]\n", escape(color))
        });
        let (name, look) = (escape(&split.name), attributes(&style.splits));
        format!("    {node} [ label=\"{name}{condition}{stats}\" {look}]\n{}", edges.concat())
    }

    fn is(&self, split: &SplitRow, feature_type: &str) -> bool {
        matches!(split.condition, Condition::Below(_))
            && self.feature_types.get(split.feature) == Some(&feature_type)
    }

    fn condition(&self, split: &SplitRow, integer: bool) -> String {
        match &split.condition {
            Condition::Below(threshold) => format!("<{}", self.threshold(*threshold, integer)),
            Condition::AtMost(threshold) => format!("<={}", self.number(*threshold)),
            Condition::Among(codes) => {
                format!(":{{{}}}", codes.iter().map(u32::to_string).collect::<Vec<_>>().join(","))
            }
        }
    }

    fn threshold(&self, threshold: f64, integer: bool) -> String {
        if integer { (threshold.ceil() as i64).to_string() } else { self.number(threshold) }
    }

    fn stats(&self, row: &NodeRow, show: impl Fn(&str, String) -> String) -> String {
        let stats = row.split.iter().map(|split| ("gain", split.gain)).chain([("cover", row.cover)]);
        stats
            .filter(|_| self.options.with_stats)
            .map(|(name, value)| show(name, self.number(value)))
            .collect()
    }

    fn leaf(&self, row: &NodeRow, shorten: bool) -> String {
        let values: Vec<String> = row.values.iter().map(|&value| self.number(value)).collect();
        match &values[..] {
            [only] => only.clone(),
            [first, second, _, .., last] if shorten => format!("[{first}, {second}, ..., {last}]"),
            all => format!("[{}]", all.join(", ")),
        }
    }

    /// As C's `%g` prints it.
    fn number(&self, value: f64) -> String {
        let trim = |text: &str| {
            String::from(if text.contains('.') {
                text.trim_end_matches('0').trim_end_matches('.')
            } else {
                text
            })
        };
        let scientific = format!("{value:.*e}", self.digits - 1);
        match scientific
            .split_once('e')
            .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
        {
            Some((digits, power)) if power < -4 || power >= self.digits as i32 => {
                format!("{}e{power:+03}", trim(digits))
            }
            Some((_, power)) => trim(&format!("{value:.*}", (self.digits as i32 - 1 - power) as usize)),
            None => scientific.to_lowercase(),
        }
    }
}

/// Text as it stands between the quotes of a JSON or Graphviz string.
fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

fn attributes<'a>(pairs: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    let attribute = |(key, value): (&String, &String)| {
        let plain = key.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
        let key = if plain { key.clone() } else { format!("\"{}\"", escape(key)) };
        format!("{key}=\"{}\" ", escape(value))
    };
    pairs.into_iter().map(attribute).collect()
}
