//! Cuts and binned rows.

use crate::harness::Case;

mod cuts;

mod pages;

mod table;

pub mod workers;

pub fn cases() -> Vec<Case> {
    cuts::cases().into_iter().chain(pages::cases()).collect()
}
