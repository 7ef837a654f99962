//! From a table to binned pages: matrices, schemas, targets, cuts and the ELLPACK layout.

mod align;

mod aligned;
pub use aligned::Aligned;

mod batches;

mod binned;

mod codebook;
pub(crate) use codebook::{Codebook, canonical};

mod cuts;
pub use cuts::{Cuts, MAX_BINS};

mod dataset;
pub use dataset::Dataset;

mod key;
pub use key::{Key, MISSING, key_of, value_of};

mod layout;
pub use layout::{ColumnUse, DenseLayout, Field, LANES_PER_PIECE, Layout, PIECE_BYTES};

mod matrix;
pub use matrix::{MAX_COLUMNS, Matrix, Number, Storage, Values};

mod schema;
pub use schema::{Categories, Column, ColumnKind, Schema};

mod select;

mod shared;
pub use shared::Shared;

mod page;
pub use page::{Page, Symbols};

pub mod sketch;

mod targets;
pub use targets::{Targets, offsets_of};
