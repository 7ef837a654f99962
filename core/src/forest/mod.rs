//! Trained models: trees, and the forms in which they are applied and explained.

mod model;
pub use model::{Maker, Member, Model};

mod transform;
pub use transform::Transform;

mod tree;
pub use tree::{LinearLeaf, MissingKind, Node, Split, Test, Tree};
