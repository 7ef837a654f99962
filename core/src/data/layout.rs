//! The ELLPACK layout: how binned rows lie in memory.
//!
//! A dense row is a run of *lanes*: bytes first, then little-endian 16-bit words. Each feature is a
//! bit field of one lane, and holds a *symbol*: the feature's bin, or its bin count for a missing value.
//! Features with few symbols share a byte. A histogram over a lane's 256 values then serves all of its
//! features, so packing saves time as well as memory.

use bytemuck::{Pod, Zeroable};

use super::Cuts;

/// Rows are made of pieces of this many bytes, each of only byte lanes or only 16-bit lanes.
pub const PIECE_BYTES: usize = 16;

/// The lanes in a piece of byte lanes, and in a piece of 16-bit lanes.
pub const LANES_PER_PIECE: [usize; 2] = [PIECE_BYTES, PIECE_BYTES / 2];

/// A sparse entry takes 4 bytes, and costs a histogram about as much as this many dense lanes.
const LANES_PER_SPARSE_ENTRY: u64 = 8;

/// What a set of rows asks of one column's storage.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColumnUse {
    /// How many rows have a value in it.
    pub present: u64,
    /// Whether some category code is not among the cuts. It takes the symbol after the missing one, and
    /// goes left at every split. Only rows that are not trained on, or that weigh nothing, can have one.
    pub strangers: bool,
}

/// Where one feature's symbol lies in a dense row: `(lane >> shift) & mask`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Field {
    /// The lane's first byte in the row.
    pub byte: u32,
    /// The field's lowest bit in the lane.
    pub shift: u16,
    /// The field's bits, after shifting. Above 255 the lane is a 16-bit one, and holds this field alone.
    pub mask: u16,
}

impl Field {
    /// The symbol in `row`.
    #[inline(always)]
    pub fn get(self, row: &[u8]) -> u16 {
        let at = self.byte as usize;
        if self.is_wide() {
            u16::from_le_bytes([row[at], row[at + 1]])
        } else {
            (u16::from(row[at]) >> self.shift) & self.mask
        }
    }

    /// Inverts those bits of the symbol in `row` that are set in `bits`.
    #[inline(always)]
    pub fn flip(self, row: &mut [u8], bits: u16) {
        let [low, high] = ((bits & self.mask) << self.shift).to_le_bytes();
        row[self.byte as usize] ^= low;
        if self.is_wide() {
            row[self.byte as usize + 1] ^= high;
        }
    }

    /// Whether the lane is a 16-bit one.
    #[inline(always)]
    pub fn is_wide(self) -> bool {
        self.mask > 0xff
    }
}

/// Rows of equal length with a field for every feature. Bits that no field covers are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct DenseLayout {
    /// Each feature's place.
    pub fields: Vec<Field>,
    /// The byte lanes in use, which start the row.
    pub narrow_lanes: usize,
    /// The 16-bit lanes in use, which start at [`Self::wide_start`].
    pub wide_lanes: usize,
}

impl DenseLayout {
    /// Packs features with these numbers of symbols, widest first, each into the fullest byte that fits.
    pub fn pack(symbols: &[usize]) -> Self {
        let bits = |feature: usize| symbols[feature].max(2).next_power_of_two().ilog2() as usize;
        let (wide, mut narrow): (Vec<_>, Vec<_>) = (0..symbols.len()).partition(|&feature| bits(feature) > 8);
        narrow.sort_by_key(|&feature| std::cmp::Reverse(bits(feature)));

        let mut fields = vec![Field::default(); symbols.len()];
        let mut lanes_by_free_bits: [Vec<u32>; 9] = Default::default();
        let mut narrow_lanes = 0;
        for feature in narrow {
            let bits = bits(feature);
            let free = (bits..8).find(|&free| !lanes_by_free_bits[free].is_empty()).unwrap_or(8);
            let byte = lanes_by_free_bits[free].pop().unwrap_or_else(|| {
                narrow_lanes += 1;
                narrow_lanes as u32 - 1
            });
            lanes_by_free_bits[free - bits].push(byte);
            fields[feature] = Field { byte, shift: 8 - free as u16, mask: (1 << bits) - 1 };
        }
        let mut layout = Self { fields, narrow_lanes, wide_lanes: wide.len() };
        for (lane, feature) in wide.into_iter().enumerate() {
            let byte = (layout.wide_start() + 2 * lane) as u32;
            layout.fields[feature] = Field { byte, shift: 0, mask: u16::MAX };
        }
        layout
    }

    /// The first byte of the 16-bit lanes.
    pub fn wide_start(&self) -> usize {
        self.narrow_lanes.next_multiple_of(PIECE_BYTES)
    }

    /// A row of missing symbols, each cut to the bits of its field.
    pub fn missing_row(&self, cuts: &Cuts) -> Vec<u8> {
        let mut row = vec![0; self.stride()];
        for (feature, field) in self.fields.iter().enumerate() {
            field.flip(&mut row, cuts.bins(feature).len() as u16);
        }
        row
    }

    /// The bytes in a row.
    pub fn stride(&self) -> usize {
        (self.wide_start() + 2 * self.wide_lanes).next_multiple_of(PIECE_BYTES)
    }
}

/// How a set of binned rows is stored. The choice never changes a result.
#[derive(Clone, Debug, PartialEq)]
pub enum Layout {
    /// A symbol for every cell.
    Dense(DenseLayout),
    /// For each row, the rising 32-bit numbers, among all bins, of its present values; and 64-bit row
    /// offsets. A stranger in feature `f` is the number of all bins plus `f`, and belongs in no histogram.
    Sparse,
}

impl Layout {
    /// The quicker layout for `rows` rows whose columns are used as described.
    pub fn choose(cuts: &Cuts, rows: u64, columns: &[ColumnUse]) -> Self {
        let entries: u64 = columns.iter().map(|column| column.present).sum();
        let symbols = columns.iter().enumerate().map(|(feature, column)| {
            cuts.bins(feature).len() + if column.strangers { 2 } else { usize::from(column.present < rows) }
        });
        let dense = DenseLayout::pack(&symbols.collect::<Vec<_>>());

        let sparse_cost = (entries + 2 * rows) * LANES_PER_SPARSE_ENTRY;
        if sparse_cost < rows * dense.stride() as u64 { Self::Sparse } else { Self::Dense(dense) }
    }
}
