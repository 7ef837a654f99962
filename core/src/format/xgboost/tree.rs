//! One tree as XGBoost stores it: an array for each property of the nodes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::forest::{CATEGORY_LIMIT, Node, Split, Test, Tree, check};
use crate::format::Parsed;
use crate::format::document::Value;

/// The parent of the root, and the column of a deleted node.
const NONE: i32 = i32::MAX;

/// The words that a file's category sets may still take.
///
/// A set is listed in the file but held as bits, so a few bytes can ask for megabytes.
pub(super) struct Allowance(AtomicUsize);

impl Allowance {
    /// 64 MiB, and 512 times the file: enough for splits on a column of a million categories.
    pub fn for_file(bytes: usize) -> Self {
        Self(AtomicUsize::new(bytes.saturating_mul(128).saturating_add(16 << 20)))
    }

    fn spend(&self, words: usize) -> Parsed<()> {
        let spent = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(words));
        spent.map(drop).map_err(|_| "its category sets pass the limit of 512 times the file's size".into())
    }
}

/// A negative or huge number becomes an index that no check lets through.
fn index(number: i64) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

pub(super) fn read(stored: &Value, allowance: &Allowance) -> Parsed<Tree> {
    let settings = stored.get("tree_param")?;
    let count = settings.setting("num_nodes")?;
    // This comes first, to prove the count before anything of that size is made.
    let lefts: Vec<i64> = stored.array("left_children", count)?;
    let rights: Vec<i64> = stored.array("right_children", count)?;
    let features: Vec<i64> = stored.array("split_indices", count)?;
    let conditions: Vec<f32> = stored.array("split_conditions", count)?;
    let default_left: Vec<i64> = stored.array("default_left", count)?;
    let gains: Vec<f32> = stored.array_or_zeros("loss_changes", count)?;
    let covers: Vec<f32> = stored.array_or_zeros("sum_hessian", count)?;
    let kinds: Vec<i64> = stored.array_or_zeros("split_type", count)?;

    let children = |at: usize| (lefts[at] != -1).then(|| [index(lefts[at]), index(rights[at])]);
    let reached = check::reached(count, children)?;
    let mut tree = Tree::default();
    let mut sets = read_sets(stored, &mut tree, allowance)?.into_iter();
    let node = |at: usize| {
        let split = |children| Split {
            feature: index(features[at]),
            test: Test::Below(conditions[at]),
            default_left: default_left[at] != 0,
            children,
            gain: gains[at].into(),
        };
        Node { split: children(at).filter(|_| reached[at]).map(split), cover: covers[at].into() }
    };
    tree.nodes = (0..count).map(node).collect();
    for (at, &kind) in kinds.iter().enumerate().filter(|(_, kind)| **kind != 0) {
        let Some(split) = &mut tree.nodes[at].split else { continue };
        let set = sets.find(|set| set.0 >= at as i64).filter(|set| (kind, set.0) == (1, at as i64));
        let (_, set) = set.ok_or_else(|| format!("node {at} has the split type {kind} and no categories"))?;
        split.test = Test::RightIfAmong(set);
    }

    let width = settings.setting_or("size_leaf_vector", 1)?;
    let values = if width > 1 {
        read_vectors(stored, &tree, width, &rights)?
    } else {
        let mut values: Vec<f32> = stored.array_or_zeros("base_weights", count)?;
        for at in (0..count).filter(|&at| lefts[at] == -1 || !reached[at]) {
            // A deleted node may hold anything.
            values[at] = if reached[at] || conditions[at].is_finite() { conditions[at] } else { 0.0 };
        }
        values
    };
    tree.values = values.into_iter().map(f64::from).collect();
    Ok(tree)
}

/// The categorical nodes in rising order, each with its set.
fn read_sets(stored: &Value, tree: &mut Tree, allowance: &Allowance) -> Parsed<Vec<(i64, Range<u32>)>> {
    let nodes: Vec<i64> = stored.numbers("categories_nodes")?;
    let starts: Vec<i64> = stored.array("categories_segments", nodes.len())?;
    let sizes: Vec<i64> = stored.array("categories_sizes", nodes.len())?;
    let codes: Vec<i64> = stored.numbers("categories")?;
    if let Some(code) = codes.iter().find(|&&code| index(code) >= CATEGORY_LIMIT) {
        return Err(format!("it has the category {code}; codes run from 0 to {}", CATEGORY_LIMIT - 1));
    }
    let mut sets = Vec::with_capacity(nodes.len());
    let mut unclaimed = 0;
    for ((&node, &start), &size) in nodes.iter().zip(&starts).zip(&sizes) {
        let range = index(start) as usize..(index(start) as usize).saturating_add(index(size) as usize);
        let set = codes.get(range.clone()).filter(|_| range.start >= unclaimed).unwrap_or_default();
        let last = set.iter().max().ok_or_else(|| format!("node {node} has no categories of its own"))?;
        allowance.spend(*last as usize / 32 + 1)?;
        sets.push((node, tree.push_categories(set.iter().map(|&code| code as u32))));
        unclaimed = range.end;
    }
    sets.sort_by_key(|set| set.0);
    Ok(sets)
}

/// The values of a tree with vector leaves.
fn read_vectors(stored: &Value, tree: &Tree, width: usize, rights: &[i64]) -> Parsed<Vec<f32>> {
    let size = tree.nodes.len().saturating_mul(width);
    if stored.find("leaf_weights").is_none() {
        return stored.array("base_weights", size);
    }
    // Newer files keep the leaves apart, numbered by `right_children`, and may have narrower inner nodes.
    let (mut values, leaves) = (stored.numbers("base_weights")?, stored.numbers::<f32>("leaf_weights")?);
    if leaves.len() < size / 2 {
        return Err(format!("`leaf_weights` has only {} entries for leaves of {width} values", leaves.len()));
    }
    if values.len() != size {
        values = vec![0.0; size];
    }
    for (at, slot) in values.chunks_exact_mut(width).enumerate() {
        if tree.nodes[at].split.is_none() {
            let leaf = leaves.chunks_exact(width).nth(index(rights[at]) as usize);
            slot.copy_from_slice(leaf.ok_or_else(|| format!("leaf {at} lies outside `leaf_weights`"))?);
        }
    }
    Ok(values)
}

pub(super) fn write(tree: &Tree, id: usize, columns: usize) -> Parsed<Value<'static>> {
    let tree = &*with_siblings_adjacent(tree);
    let (count, vector) = (tree.nodes.len(), tree.width() > 1);
    let mut parents = vec![None; count];
    for (at, split) in tree.splits() {
        split.children.iter().for_each(|&child| parents[child as usize] = Some(at as i32));
    }
    parents[0] = Some(if vector { -1 } else { NONE });
    let deleted: Vec<bool> = (0..count).map(|at| !vector && at > 0 && parents[at].is_none()).collect();
    let ranks = tree.ranks();
    let splits = || tree.nodes.iter().map(|node| node.split.as_ref()).enumerate();

    let left = splits().map(|(_, split)| split.map_or(-1, |split| split.children[0] as i32));
    let leaf_slot = |at: usize| if vector { ranks[at] as i32 } else { -1 };
    let right = splits().map(|(at, split)| split.map_or(leaf_slot(at), |split| split.children[1] as i32));
    let features =
        splits().map(|(at, split)| split.map_or(NONE * i32::from(deleted[at]), |s| s.feature as i32));
    let default_left = splits().map(|(at, split)| u8::from(split.map_or(deleted[at], |s| s.default_left)));
    let gains = splits().map(|(_, split)| split.map_or(0.0, |split| split.gain as f32));
    let kinds = splits().map(|(_, split)| u8::from(split.is_some_and(|split| split.test.set().is_some())));
    let conditions = splits().map(|(at, split)| match split.map(|split| &split.test) {
        Some(Test::Below(threshold)) => *threshold,
        None if !vector => tree.values[at] as f32,
        _ => 0.0,
    });
    let settings = [
        ("num_deleted", deleted.iter().filter(|&&deleted| deleted).count()),
        ("num_feature", columns),
        ("num_nodes", count),
        ("size_leaf_vector", tree.width()),
    ];
    let mut fields = vec![
        ("base_weights", Value::packed(tree.values.iter().map(|&value| value as f32))),
        ("default_left", Value::packed(default_left)),
        ("id", Value::Integer(id as i64)),
        ("left_children", Value::packed(left)),
        ("loss_changes", Value::packed(gains)),
        ("parents", Value::packed(parents.iter().map(|parent| parent.unwrap_or(0)))),
        ("right_children", Value::packed(right)),
        ("split_conditions", Value::packed(conditions)),
        ("split_indices", Value::packed(features)),
        ("split_type", Value::packed(kinds)),
        ("sum_hessian", Value::packed(tree.nodes.iter().map(|node| node.cover as f32))),
        ("tree_param", Value::object(settings.map(|(key, count)| (key, Value::text(count))))),
    ];
    fields.extend(write_sets(tree)?);
    if vector {
        let leaves = splits().filter(|(_, split)| split.is_none()).flat_map(|(at, _)| tree.values_of(at));
        fields.push(("leaf_weights", Value::packed(leaves.map(|&value| value as f32))));
    }
    fields.sort_by_key(|field| field.0);
    Ok(Value::object(fields))
}

fn write_sets(tree: &Tree) -> Parsed<[(&'static str, Value<'static>); 4]> {
    let (mut codes, mut nodes, mut starts, mut sizes) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (at, set) in tree.splits().filter_map(|(at, split)| Some((at, split.test.set()?))) {
        let start = codes.len();
        codes.extend(tree.categories(set).map(u32::cast_signed));
        if codes.len() == start {
            return Err(format!("node {at} has an empty set of categories, which XGBoost cannot load"));
        }
        nodes.push(at as i32);
        starts.push(start as i64);
        sizes.push((codes.len() - start) as i64);
    }
    Ok([
        ("categories", Value::packed(codes)),
        ("categories_nodes", Value::packed(nodes)),
        ("categories_segments", Value::packed(starts)),
        ("categories_sizes", Value::packed(sizes)),
    ])
}

/// XGBoost's predictor takes the node after a left child for the right one, whatever the file says.
fn with_siblings_adjacent(tree: &Tree) -> Cow<'_, Tree> {
    if tree.splits().all(|(_, split)| split.children[1] == split.children[0] + 1) {
        return Cow::Borrowed(tree);
    }
    let mut renumbered = Tree { category_words: tree.category_words.clone(), ..Tree::default() };
    let mut order = vec![0];
    while let Some(&old) = order.get(renumbered.nodes.len()) {
        let mut node = tree.nodes[old].clone();
        for child in node.split.iter_mut().flat_map(|split| &mut split.children) {
            order.push(*child as usize);
            *child = order.len() as u32 - 1;
        }
        renumbered.nodes.push(node);
        renumbered.values.extend(tree.values_of(old));
    }
    Cow::Owned(renumbered)
}
