//! From a table to binned pages: matrices, schemas, targets, cuts and the ELLPACK layout.

mod cuts;
pub use cuts::Cuts;

mod dataset;
pub use dataset::{Dataset, Targets};

mod layout;
pub use layout::{ColumnUse, DenseLayout, Field, LANES_PER_PIECE, Layout, PIECE_BYTES};

mod matrix;
pub use matrix::{Matrix, Storage, Values};

mod schema;
pub use schema::{Categories, Column, ColumnKind, Schema};

mod shared;
pub use shared::Shared;

mod page;
pub use page::{Page, Symbols};
