//! Bytes that start on a cache line.

use std::ops::{Deref, DerefMut};

/// Processors fetch cache lines in pairs.
const ALIGNMENT: usize = 128;

/// Bytes whose first is on a cache line, so that a row that is read alone touches no more lines than it must.
#[derive(Debug, Default)]
pub struct Aligned {
    storage: Vec<u8>,
    start: usize,
}

impl Aligned {
    /// `len` bytes, within those that `allocate` makes when it is told how many.
    pub fn new(len: usize, allocate: impl FnOnce(usize) -> Vec<u8>) -> Self {
        let mut storage = allocate(len + ALIGNMENT);
        let start = storage.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        storage.truncate(start + len);
        Self { storage, start }
    }

    /// `len` zeros.
    pub fn zeroed(len: usize) -> Self {
        Self::new(len, bytemuck::zeroed_vec)
    }
}

impl From<&[u8]> for Aligned {
    fn from(bytes: &[u8]) -> Self {
        let mut copy = Self::zeroed(bytes.len());
        copy.copy_from_slice(bytes);
        copy
    }
}

impl Clone for Aligned {
    fn clone(&self) -> Self {
        Self::from(&self[..])
    }
}

impl PartialEq for Aligned {
    fn eq(&self, other: &Self) -> bool {
        self[..] == other[..]
    }
}

impl Deref for Aligned {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        &self.storage[self.start..]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.storage[self.start..]
    }
}
