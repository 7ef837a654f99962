//! Growing trees: what backends are told, the formulas of gain, and the choice of leaves to split.

mod bin_forest;
pub use bin_forest::{BinForest, BinNode, BinTree};

pub mod gain;

mod grove;
pub use grove::{Grove, PlaneRules, TreeRules};

mod sprint;
pub use sprint::Sprint;

mod step;
pub use step::{Child, Choice, Found, Levels, NONE, NodeId, Origin, Slot, Step, Task};

mod sums;
pub use sums::Sums;

mod columns;
pub use columns::ColumnRules;

mod convoy;
pub use convoy::Convoy;

mod grower;
pub use grower::Grower;

mod harvest;
mod nursery;
mod order;
mod pool;
mod stepper;

mod sizes;
pub use sizes::TreeSizes;

mod units;
