//! Reading the trees of a file, on several threads when there is enough to share.

use rayon::prelude::*;

use crate::forest::{Member, Model, check};
use crate::{Error, Result, Threads};

/// Below this size, starting threads takes longer than reading does.
const PARALLEL_BYTES: usize = 1 << 20;

/// Reads and checks `count` trees of `model` from a file of `bytes`. The first fault is the one reported.
pub(super) fn read_members(
    model: &Model,
    count: usize,
    bytes: usize,
    read: impl Fn(usize) -> Result<Member> + Sync,
) -> Result<Vec<Member>> {
    let checked = |index| {
        let member = read(index)?;
        check::member(model, index, &member).map(|()| member)
    };
    if bytes < PARALLEL_BYTES {
        return (0..count).map(checked).collect();
    }
    let members: Vec<_> =
        Threads::new(0)?.pool().install(|| (0..count).into_par_iter().map(checked).collect());
    members.into_iter().collect()
}

/// Names the tree that a problem was found in.
pub(super) fn in_tree(index: usize) -> impl Fn(String) -> Error {
    move |problem| Error::Model(format!("tree {index}: {problem}"))
}
