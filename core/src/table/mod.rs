//! From named columns to a [`Dataset`](crate::data::Dataset): which column is what, how categories and
//! classes are numbered, and what is to be learned.
//!
//! Nothing here knows a file format. A [`Source`] hands over chunks of columns, and a [`Table`] makes
//! the same data set of them wherever the chunks are cut.

mod assemble;

mod levels;

mod notes;
pub use notes::Notes;

mod plan;
pub use plan::Roles;

mod read;
pub use read::{Labelled, Table};

mod source;
pub use source::{
    Cells, Chunk, Chunks, Coded, Numbers, Precision, Reading, Request, Slots, Source, SparseRows,
    UNIX_EPOCH_DAY,
};

mod survey;

mod targets;

mod task;
pub use task::Task;
