//! Trained models: trees, and the forms in which they are applied and explained.

mod attributes;

pub(crate) mod check;
pub use check::MAX_OUTPUTS;

mod decision;
pub use decision::{CATEGORY_LIMIT, LIGHTGBM_ZERO};

pub mod flat;

mod dump;
pub use dump::{DotStyle, DumpFormat, DumpOptions};

mod importance;
pub use importance::Importance;

mod model;
pub use model::{Maker, Member, Model};

mod node_table;
pub use node_table::{Condition, NodeRow, SplitRow};

mod notes;
pub(crate) use notes::Notes;

mod transform;
pub use transform::Transform;

mod tree;
pub use tree::{LinearLeaf, MissingKind, Node, Split, Test, Tree};
