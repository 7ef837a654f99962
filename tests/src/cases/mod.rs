//! The cases, one file for each concept.

use crate::harness::Case;

mod growth;

mod runtime;

/// Every case.
pub fn all() -> Vec<Case> {
    let mut all = Vec::new();

    all.extend(growth::cases());

    all.extend(runtime::cases());

    all
}
