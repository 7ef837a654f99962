//! Trained models: trees, and the forms in which they are applied and explained.

mod attributes;

pub(crate) mod check;
pub use check::{MAX_MODEL_COLUMNS, MAX_OUTPUTS};

mod decision;
pub use decision::{CATEGORY_LIMIT, LIGHTGBM_ZERO};

pub mod flat;

mod model;
pub use model::{Maker, Member, Model};

mod transform;
pub use transform::Transform;

mod tree;
pub use tree::{LinearLeaf, MissingKind, Node, Split, Test, Tree};
