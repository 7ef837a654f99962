//! Slices that are cheap to clone, whoever owns them.

use std::ops::{Deref, Range};
use std::sync::Arc;

/// A slice that is borrowed, or kept alive by an owner such as a `Vec` or a NumPy array.
#[derive(Clone)]
pub enum Shared<'a, T> {
    /// The caller's memory.
    Borrowed(&'a [T]),
    /// A range of an owner's memory.
    Owned(Arc<dyn AsRef<[T]> + Send + Sync>, Range<usize>),
}

impl<T> Shared<'_, T> {
    /// All of `owner`'s memory.
    pub fn owned(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        let len = owner.as_ref().len();
        Self::Owned(Arc::new(owner), 0..len)
    }

    /// A part of the same memory.
    pub fn slice(&self, part: Range<usize>) -> Self {
        match self {
            Self::Borrowed(all) => Self::Borrowed(&all[part]),
            Self::Owned(owner, all) => {
                Self::Owned(owner.clone(), all.start + part.start..all.start + part.end)
            }
        }
    }
}

impl<T> Deref for Shared<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::Borrowed(all) => all,
            Self::Owned(owner, range) => &(**owner).as_ref()[range.clone()],
        }
    }
}

impl<T> std::fmt::Debug for Shared<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "[{} values]", self.len())
    }
}

impl<'a, T, S: AsRef<[T]> + ?Sized> From<&'a S> for Shared<'a, T> {
    fn from(values: &'a S) -> Self {
        Self::Borrowed(values.as_ref())
    }
}

impl<T: Send + Sync + 'static> From<Vec<T>> for Shared<'_, T> {
    fn from(values: Vec<T>) -> Self {
        Self::owned(values)
    }
}
