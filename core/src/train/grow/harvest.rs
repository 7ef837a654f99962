//! From grown nodes to finished trees.

use super::nursery::Nursery;
use super::units::{Scales, TreeUnits, real};
use super::{BinForest, BinNode, BinTree, NodeId};
use crate::forest::{Node, Split, Test, Tree};

/// The tree that takes `splits` in this order. Children are numbered as they appear, as in XGBoost.
pub(super) fn tree(nursery: &Nursery<'_>, root: NodeId, splits: &[NodeId], scales: &[Scales]) -> Tree {
    let gain_shift = TreeUnits::of(scales).gain_shift;
    let nodes = 2 * splits.len() + 1;
    let mut tree = Tree {
        nodes: Vec::with_capacity(nodes),
        values: Vec::with_capacity(nodes * scales.len()),
        ..Tree::default()
    };
    let mut numbers = vec![0; nursery.buds.len()];
    push_leaf(&mut tree, nursery, root, scales);

    for &node in splits {
        let bud = nursery.bud(node);
        let (Some(offer), Some(left)) = (&bud.offer, bud.left) else { continue };
        let children = [left, left + 1].map(|child| {
            numbers[child as usize] = tree.nodes.len() as u32;
            push_leaf(&mut tree, nursery, child, scales);
            numbers[child as usize]
        });
        let (choice, set) = (offer.choice, nursery.category_set(offer));
        let test = if set.is_empty() {
            Test::Below(nursery.cuts.lower_bounds(choice.feature as usize)[choice.bin as usize])
        } else {
            let start = tree.category_words.len() as u32;
            tree.category_words
                .extend(&set[..set.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1)]);
            Test::RightIfAmong(start..tree.category_words.len() as u32)
        };
        let number = numbers[node as usize] as usize;
        tree.nodes[number].split = Some(Split {
            feature: choice.feature,
            test,
            default_left: choice.default_left == 1,
            children,
            gain: real(offer.gain.into(), gain_shift),
        });
        for (index, (output, scales)) in nursery.outputs(node).iter().zip(scales).enumerate() {
            tree.values[number * nursery.grove.width + index] =
                real(output.weight.into(), scales.weight_shift());
        }
    }
    tree
}

fn push_leaf(tree: &mut Tree, nursery: &Nursery<'_>, node: NodeId, scales: &[Scales]) {
    let hessians = nursery.sums(node).iter().zip(scales);
    let cover = hessians.map(|(sums, scales)| real(sums.hessian as f64, scales.hessian_shift())).sum();
    tree.nodes.push(Node { split: None, cover: real(cover, 0) });
    tree.values.extend(nursery.leaf_values(node).map(f64::from));
}

/// The whole grove under its growing ids, with only the `kept` splits: see [`crate::backend::Start`].
pub(super) fn reached(nursery: &Nursery<'_>, kept: impl Iterator<Item = NodeId>) -> BinForest {
    let grove = nursery.grove;
    let tree =
        |tree| BinTree { root: tree as NodeId, output: (grove.first_output + tree * grove.width) as u32 };
    let mut forest = BinForest {
        trees: (0..grove.trees.len()).map(tree).collect(),
        width: grove.width,
        ..BinForest::default()
    };
    let mut is_kept = vec![false; nursery.buds.len()];
    kept.for_each(|node| is_kept[node as usize] = true);

    for (node, bud) in nursery.buds.iter().enumerate() {
        let entry = match (&bud.offer, bud.left) {
            (Some(offer), Some(left)) if is_kept[node] => nursery.test(offer, left, &mut forest.categories),
            _ if is_kept.get(bud.parent as usize) == Some(&false) => forest.nodes[bud.parent as usize],
            _ => {
                forest.values.extend(nursery.leaf_values(node as NodeId));
                BinNode::leaf((forest.values.len() - grove.width) as u32)
            }
        };
        forest.nodes.push(entry);
    }
    forest
}
