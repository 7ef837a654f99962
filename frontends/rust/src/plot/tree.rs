//! One tree, with its root on the left and a line for each leaf.

use std::collections::HashMap;

use svg::node::element::{Path, Rectangle};

use super::{FAINT_INK, MARGIN, TITLE_HEIGHT, fit, page, rounded, text, text_width};
use crate::forest::{Condition, NodeRow, SplitRow};
use crate::{ColumnKind, Model, Result};

/// Levels are drawn while the nodes stay within this number.
const MOST_NODES: usize = 512;
const ROW_HEIGHT: f32 = 34.0;
const BOX_HEIGHT: f32 = 24.0;
const PADDING: f32 = 8.0;
/// Room between levels for the words on an edge.
const EDGE_LENGTH: f32 = 112.0;

/// A picture of the tree that is `index`-th of the model's. A large tree is cut off at some depth.
pub fn tree(model: &Model, index: usize) -> Result<String> {
    let mut nodes = model.node_table(index)?;
    let mut depths: Vec<_> = nodes.iter().map(|node| node.depth).collect();
    depths.sort_unstable();
    let last = depths.get(MOST_NODES).map_or(depths[depths.len() - 1], |depth| depth - 1);
    nodes.retain(|node| node.depth <= last);
    let title = title(model, index, (nodes.len() < depths.len()).then_some(last));
    let labels: Vec<_> = nodes.iter().map(|node| label(model, node)).collect();

    let mut lefts = vec![MARGIN; last + 2];
    for depth in 0..=last {
        let level = nodes.iter().zip(&labels).filter(|(node, _)| node.depth == depth);
        let widest = level.map(|(_, label)| box_width(label)).fold(0.0, f32::max);
        lefts[depth + 1] = lefts[depth] + widest + EDGE_LENGTH;
    }
    // In preorder the ends of the branches come top to bottom, and a node comes before its children.
    let children = |node: &NodeRow| node.split.as_ref().filter(|_| node.depth < last).map(|s| [s.yes, s.no]);
    let ends = nodes.iter().filter(|node| children(node).is_none());
    let mut ys: HashMap<_, _> = ends
        .zip(0u16..)
        .map(|(node, row)| (node.node, TITLE_HEIGHT + (f32::from(row) + 0.5) * ROW_HEIGHT))
        .collect();
    let height = ys.len() as f32 * ROW_HEIGHT;
    for node in nodes.iter().rev() {
        if let Some([yes, no]) = children(node) {
            ys.insert(node.node, (ys[&yes] + ys[&no]) / 2.0);
        }
    }

    let rights = nodes.iter().zip(&labels).map(|(node, label)| lefts[node.depth] + box_width(label));
    let mut page = page(&title, rights.fold(0.0, f32::max) - MARGIN, height);
    for (node, label) in nodes.iter().zip(&labels) {
        let (x, y, width) = (lefts[node.depth], ys[&node.node], box_width(label));
        for (child, answer) in children(node).into_iter().flatten().zip(["yes", "no"]) {
            let (end, level) = (lefts[node.depth + 1], ys[&child]);
            let bend = end - EDGE_LENGTH + 12.0;
            let edge = Path::new().set("d", format!("M{} {y}H{bend}V{level}H{end}", x + width));
            let missing = node.split.as_ref().is_some_and(|split| split.missing == child);
            let words = if missing { format!("{answer}, missing") } else { answer.into() };
            page = page
                .add(edge.set("fill", "none").set("stroke", "#9aa5b1"))
                .add(text(&words, bend + 6.0, level - 8.0).set("font-size", 11).set("fill", FAINT_INK));
        }
        let fill = match (&node.split, &node.values[..]) {
            (Some(_), _) | (_, [_, _, ..]) => "#eef1f5",
            (_, [value]) if *value < 0.0 => "#fde3cf",
            _ => "#d5e8fa",
        };
        let frame = Rectangle::new().set("x", x).set("y", y - BOX_HEIGHT / 2.0).set("width", width);
        let frame = frame.set("height", BOX_HEIGHT).set("rx", 5).set("fill", fill).set("stroke", "#7b8794");
        page = page.add(frame).add(text(label, x + PADDING, y));
    }
    Ok(page.to_string())
}

fn box_width(label: &str) -> f32 {
    text_width(label) + 2.0 * PADDING
}

fn title(model: &Model, index: usize, cut_at: Option<usize>) -> String {
    let (member, mut title) = (&model.members()[index], format!("Tree {index}"));
    if model.outputs() > 1 && member.tree.width() == 1 {
        title += &match model.class_names().and_then(|names| names.into_iter().nth(member.output as usize)) {
            Some(class) => format!(", for the class {}", fit(&class, 40)),
            None => format!(", for output {}", member.output),
        };
    }
    if member.weight != 1.0 {
        title += &format!(", with weight {}", rounded(member.weight.into()));
    }
    if !member.tree.linear.is_empty() {
        title += ", without the linear terms of its leaves";
    }
    title + &cut_at.map_or_else(String::new, |depth| format!(", down to depth {depth}"))
}

fn label(model: &Model, node: &NodeRow) -> String {
    let Some(SplitRow { feature, name, condition, .. }) = &node.split else {
        return list(node.values.iter().map(|&value| rounded(value)));
    };
    let name = fit(name, 32);
    match condition {
        Condition::Below(threshold) => format!("{name} < {:?}", *threshold as f32),
        Condition::AtMost(threshold) => format!("{name} ≤ {:?}", *threshold as f32),
        Condition::Among(codes) => {
            let names = match &model.schema().column(*feature).kind {
                ColumnKind::Categorical(categories) => categories.names().unwrap_or_default(),
                ColumnKind::Numeric => Vec::new(),
            };
            let category =
                |&code: &u32| names.get(code as usize).map_or(code.to_string(), |name| fit(name, 16));
            format!(
                "{name} {} {}",
                if codes.len() == 1 { "is" } else { "in" },
                list(codes.iter().map(category))
            )
        }
    }
}

/// The first few items, and how many more there are.
fn list(items: impl ExactSizeIterator<Item = String>) -> String {
    let count = items.len();
    let shown = if count > 4 { 3 } else { count };
    let first = items.take(shown).collect::<Vec<_>>().join(", ");
    if shown < count { format!("{first} and {} more", count - shown) } else { first }
}
