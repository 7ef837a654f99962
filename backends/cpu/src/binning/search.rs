//! Finding a value's symbol, with no branch that depends on the value.

use clboost_core::data::sketch::codes_for;
use clboost_core::data::{Cuts, Key, MISSING, key_of};
use rayon::prelude::*;

/// The keys in a node: one cache line, compared at once.
const FAN: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Node([Key; FAN]);

impl Node {
    /// The last place whose key is at most `key`. The first always is.
    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    fn place(&self, key: Key) -> usize {
        self.0.iter().map(|&bound| u32::from(bound <= key)).sum::<u32>() as usize - 1
    }

    /// The last place whose key is at most `key`. The first always is.
    ///
    /// Left to the compiler, a search of two levels took 1.6 to 9 ns on an AMD EPYC, depending on the
    /// instruction set. This takes 1.5.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn place(&self, key: Key) -> usize {
        use std::arch::x86_64::{
            __m128i, _mm_cmpgt_epi32, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32, _mm_set1_epi32,
        };

        let [a, b, c, d]: [__m128i; 4] = bytemuck::cast(self.0);
        // SAFETY: every x86-64 processor has SSE2.
        let above = unsafe {
            let key = _mm_set1_epi32(key);
            let low = _mm_packs_epi32(_mm_cmpgt_epi32(a, key), _mm_cmpgt_epi32(b, key));
            let high = _mm_packs_epi32(_mm_cmpgt_epi32(c, key), _mm_cmpgt_epi32(d, key));
            _mm_movemask_epi8(_mm_packs_epi16(low, high))
        };
        (above as u16).trailing_zeros() as usize - 1
    }
}

/// One feature's bins.
pub struct Search {
    /// The bounds as a tree, a level after another from the root. Each level has the first key of every
    /// node of the next. A categorical feature has none, and nor has an empty one.
    nodes: Box<[Node]>,
    /// Where the levels below the root start.
    levels: Box<[usize]>,
    /// The number of bins, which is the symbol of a missing value.
    pub bins: u32,
    categorical: bool,
}

impl Search {
    pub fn of_each(cuts: &Cuts) -> Vec<Self> {
        (0..cuts.features()).into_par_iter().map(|feature| Self::new(cuts, feature)).collect()
    }

    fn new(cuts: &Cuts, feature: usize) -> Self {
        let (bounds, categorical) = (cuts.lower_bounds(feature), cuts.is_categorical(feature));
        let (mut nodes, mut levels) = (Vec::new(), Vec::new());
        let bound = |bin: usize| match bounds.get(bin) {
            _ if bin == 0 => MISSING,
            Some(&bound) => key_of(bound, f32::NAN),
            None => Key::MAX,
        };
        let depth =
            if categorical || bounds.is_empty() { 0 } else { 1 + (bounds.len() - 1).max(1).ilog(FAN) };
        for step in (0..depth).rev().map(|level| FAN.pow(level)) {
            levels.extend((!nodes.is_empty()).then_some(nodes.len()));
            let node = |first: usize| Node(std::array::from_fn(|place| bound(first + place * step)));
            nodes.extend((0..bounds.len()).step_by(step * FAN).map(node));
        }
        Self { nodes: nodes.into(), levels: levels.into(), bins: bounds.len() as u32, categorical }
    }

    /// Whether a present value has a symbol other than the missing one.
    #[inline(always)]
    pub fn tells_apart(&self) -> bool {
        self.categorical || self.bins > 0
    }

    /// Replaces keys by their symbols.
    #[inline(always)]
    pub fn symbols(&self, keys: &mut [Key]) {
        let bins = self.bins;
        if self.categorical {
            for key in keys {
                let codes = codes_for(*key);
                *key = if codes == 0 {
                    bins
                } else if codes <= bins {
                    codes - 1
                } else {
                    bins + 1
                } as Key;
            }
            return;
        }
        match self.levels[..] {
            _ if bins == 0 => keys.fill(0),
            [] => self.descend(keys, &[]),
            [leaves] => self.descend(keys, &[leaves]),
            _ => self.descend(keys, &self.levels),
        }
    }

    #[inline(always)]
    fn descend(&self, keys: &mut [Key], levels: &[usize]) {
        let root = self.nodes[0];
        for key in keys {
            let mut bin = root.place(*key);
            for level in levels {
                bin = bin * FAN + self.nodes[level + bin].place(*key);
            }
            *key = std::hint::select_unpredictable(*key == MISSING, self.bins as Key, bin as Key);
        }
    }

    /// The symbol of one key.
    #[inline(always)]
    pub fn symbol(&self, key: Key) -> u32 {
        let mut keys = [key];
        self.symbols(&mut keys);
        keys[0] as u32
    }
}
