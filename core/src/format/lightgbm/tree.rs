//! One tree as LightGBM stores it. Here its splits come first, in order, and then its leaves.

use std::sync::Arc;

use super::block::{Block, float_line, line};
use crate::forest::{LinearLeaf, MissingKind, Node, Split, Test, Tree};
use crate::format::Parsed;

/// The bits of a `decision_type`. The two above them are the position in [`MISSING_KINDS`].
const CATEGORICAL: u32 = 1;
const DEFAULT_LEFT: u32 = 2;
const MISSING_KINDS: [MissingKind; 3] = [MissingKind::None, MissingKind::Zero, MissingKind::Nan];

fn bits(missing: MissingKind) -> u32 {
    (MISSING_KINDS.iter().take_while(|&&kind| kind != missing).count() as u32) << 2
}

pub(super) fn read(block: &Block) -> Parsed<Tree> {
    let leaves: usize = block.number("num_leaves")?;
    // This comes first, to prove the count before anything of that size is made.
    let leaf_values: Vec<f64> = block.array("leaf_value", leaves)?;
    let inner = leaves.checked_sub(1).ok_or("it has no leaves")?;
    let features: Vec<u32> = block.array("split_feature", inner)?;
    let thresholds: Vec<f64> = block.array("threshold", inner)?;
    let lefts: Vec<i32> = block.array("left_child", inner)?;
    let rights: Vec<i32> = block.array("right_child", inner)?;
    let kinds: Vec<u32> = block.array_or_zeros("decision_type", inner)?;
    let gains: Vec<f64> = block.array_or_zeros("split_gain", inner)?;
    let inner_counts: Vec<i32> = block.array_or_zeros("internal_count", inner)?;
    let leaf_counts: Vec<i32> = block.array_or_zeros("leaf_count", leaves)?;
    let bounds: Vec<u32> = match block.number::<usize>("num_cat")? {
        0 => Vec::new(),
        sets => block.array("cat_boundaries", sets.saturating_add(1))?,
    };

    let mut tree = Tree {
        nodes: Vec::with_capacity(inner + leaves),
        values: [block.array_or_zeros("internal_value", inner)?, leaf_values].concat(),
        category_words: block.array("cat_threshold", bounds.last().map_or(0, |&end| end as usize))?,
        linear: read_linear(block, leaves)?,
    };
    let mut sets = bounds.windows(2).map(|ends| Some(ends[0]..ends[1])).collect::<Vec<_>>();
    for at in 0..inner {
        let (kind, threshold) = (kinds[at], thresholds[at]);
        let test = if kind & CATEGORICAL == 0 {
            let missing = MISSING_KINDS.get(kind as usize >> 2);
            Test::AtMost(
                threshold,
                *missing.ok_or_else(|| format!("node {at} has the decision type {kind}"))?,
            )
        } else {
            let set = sets.get_mut(threshold as usize).filter(|_| threshold >= 0.0).and_then(Option::take);
            Test::LeftIfAmong(set.ok_or_else(|| format!("node {at} has no category set of its own"))?)
        };
        let child = |child: i32| match usize::try_from(child) {
            Ok(split) if split < inner => Ok(split as u32),
            Err(_) if (!child as usize) < leaves => Ok(inner as u32 + !child as u32),
            _ => Err(format!("node {at} has the child {child}, in a tree of {leaves} leaves")),
        };
        let children = [child(lefts[at])?, child(rights[at])?];
        let split = Split {
            feature: features[at],
            test,
            default_left: kind & DEFAULT_LEFT != 0,
            children,
            gain: gains[at],
        };
        tree.nodes.push(Node { split: Some(split), cover: inner_counts[at].into() });
    }
    tree.nodes.extend(leaf_counts.into_iter().map(|count| Node { split: None, cover: count.into() }));
    Ok(tree)
}

fn read_linear(block: &Block, leaves: usize) -> Parsed<Vec<LinearLeaf>> {
    if block.number_or("is_linear", 0)? == 0 {
        return Ok(Vec::new());
    }
    let intercepts: Vec<f64> = block.array("leaf_const", leaves)?;
    let counts: Vec<u32> = block.array_or_zeros("num_features", leaves)?;
    let total = counts.iter().fold(0, |total: usize, &count| total.saturating_add(count as usize));
    let mut terms = block.array("leaf_features", total)?.into_iter().zip(block.array("leaf_coeff", total)?);
    let leaf =
        |(intercept, count)| LinearLeaf { intercept, terms: terms.by_ref().take(count as usize).collect() };
    let splits = std::iter::repeat_n(LinearLeaf::default(), leaves - 1);
    Ok(splits.chain(intercepts.into_iter().zip(counts).map(leaf)).collect())
}

/// The lines that only LightGBM has a use for.
pub(super) fn unused_lines(block: &Block) -> Arc<str> {
    let line = |key| Some([key, "=", block.find(key)?, "\n"]);
    let parts: Vec<&str> =
        ["leaf_weight", "internal_weight", "shrinkage"].into_iter().filter_map(line).flatten().collect();
    parts.concat().into()
}

pub(super) fn write(tree: &Tree, index: usize, unused_lines: &str) -> String {
    let ranks = tree.ranks();
    let is_leaf = |at: &usize| tree.nodes[*at].split.is_none();
    let (leaves, inner): (Vec<usize>, Vec<usize>) = (0..tree.nodes.len()).partition(is_leaf);
    let splits = || tree.splits().map(|(_, split)| split);
    let child =
        |at: u32| if is_leaf(&(at as usize)) { !ranks[at as usize] } else { ranks[at as usize] } as i32;
    let count = |at: &usize| tree.nodes[*at].cover.round() as i32;

    let (mut thresholds, mut kinds, mut bounds, mut words) = (Vec::new(), Vec::new(), vec![0], Vec::new());
    for split in splits() {
        let default = if split.default_left { DEFAULT_LEFT } else { 0 };
        match &split.test {
            Test::AtMost(threshold, missing) => {
                thresholds.push(*threshold);
                kinds.push(default | bits(*missing));
            }
            Test::LeftIfAmong(set) => {
                thresholds.push(bounds.len() as f64 - 1.0);
                // Older versions send NaN to the right only if it is the kind that is missing.
                kinds.push(default | CATEGORICAL | bits(MissingKind::Nan));
                words.extend_from_slice(tree.words(set));
                bounds.push(words.len());
            }
            Test::Below(_) | Test::RightIfAmong(_) => unreachable!("a model has one maker's splits"),
        }
    }

    let mut out = format!("Tree={index}\nnum_leaves={}\nnum_cat={}\n", leaves.len(), bounds.len() - 1);
    line(&mut out, "split_feature", splits().map(|split| split.feature));
    float_line(&mut out, "split_gain", splits().map(|split| split.gain));
    float_line(&mut out, "threshold", thresholds);
    line(&mut out, "decision_type", kinds);
    line(&mut out, "left_child", splits().map(|split| child(split.children[0])));
    line(&mut out, "right_child", splits().map(|split| child(split.children[1])));
    float_line(&mut out, "leaf_value", leaves.iter().map(|&at| tree.values[at]));
    line(&mut out, "leaf_count", leaves.iter().map(count));
    float_line(&mut out, "internal_value", inner.iter().map(|&at| tree.values[at]));
    line(&mut out, "internal_count", inner.iter().map(count));
    if bounds.len() > 1 {
        line(&mut out, "cat_boundaries", bounds);
        line(&mut out, "cat_threshold", words);
    }
    line(&mut out, "is_linear", [u8::from(!tree.linear.is_empty())]);
    if !tree.linear.is_empty() {
        let linear = || leaves.iter().map(|&at| &tree.linear[at]);
        float_line(&mut out, "leaf_const", linear().map(|leaf| leaf.intercept));
        line(&mut out, "num_features", linear().map(|leaf| leaf.terms.len()));
        line(&mut out, "leaf_features", linear().flat_map(|leaf| &leaf.terms).map(|term| term.0));
        float_line(&mut out, "leaf_coeff", linear().flat_map(|leaf| &leaf.terms).map(|term| term.1));
    }
    out + unused_lines + "\n\n"
}
