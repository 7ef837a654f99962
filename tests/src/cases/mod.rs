//! The cases, one file for each concept.

use crate::harness::Case;

mod growth;

mod forests;

mod predict;

mod runtime;

/// Every case.
pub fn all() -> Vec<Case> {
    let mut all = Vec::new();

    all.extend(growth::cases());

    all.extend(predict::cases());

    all.extend(runtime::cases());

    all
}
