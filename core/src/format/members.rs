//! Reading the trees of a file, on several threads when there is enough to share.

use rayon::prelude::*;

use crate::forest::{Member, Model, check};
use crate::{Error, Result, Threads};

/// Below this size, waking threads takes longer than reading does.
pub(super) const PARALLEL_BYTES: usize = 1 << 20;

/// The results of `read(0)` to `read(count - 1)`, for a file of `bytes`. The first fault is the one reported.
pub(super) fn read_each<T: Send, All: FromIterator<T>>(
    count: usize,
    bytes: usize,
    read: impl Fn(usize) -> Result<T> + Sync,
) -> Result<All> {
    if bytes < PARALLEL_BYTES {
        return (0..count).map(read).collect();
    }
    let results: Vec<_> = Threads::ambient(|| (0..count).into_par_iter().map(&read).collect())?;
    results.into_iter().collect()
}

/// A tree that has been read, if it is sound as the `index`-th of `model`.
pub(super) fn checked(model: &Model, index: usize, member: Member) -> Result<Member> {
    check::member(model, index, &member).map(|()| member)
}

/// Names the tree that a problem was found in.
pub(super) fn in_tree(index: usize) -> impl Fn(String) -> Error {
    move |problem| Error::Model(format!("tree {index}: {problem}"))
}
