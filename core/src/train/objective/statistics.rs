//! Terms whose weighted means check labels and give base scores. Each comes with a count of 1.

use crate::math::{Real, equal, indicator, sqrt};
use crate::train::scoring::Cell;

#[inline(always)]
pub fn label<R: Real>(cell: Cell<R>) -> [R; 2] {
    [cell.label, 1.0.into()]
}

/// Whether the label is the column's class.
#[inline(always)]
pub fn in_class<R: Real>(cell: Cell<R>) -> [R; 2] {
    [indicator(equal(cell.label, cell.column)), 1.0.into()]
}

#[inline(always)]
pub fn root_residual<R: Real>(cell: Cell<R>) -> [R; 2] {
    [sqrt((cell.prediction - cell.label).abs()), 1.0.into()]
}

/// Whether the label is at most the first setting.
#[inline(always)]
pub fn at_most<R: Real>(cell: Cell<R>) -> [R; 2] {
    [indicator(cell.label.at_most(cell.settings[0])), 1.0.into()]
}

#[inline(always)]
fn is_inside<R: Real>(cell: Cell<R>) -> R::Bool {
    cell.settings[0].at_most(cell.label) & cell.label.at_most(cell.settings[1])
}

/// Whether the label is not between the settings.
#[inline(always)]
pub fn outside<R: Real>(cell: Cell<R>) -> [R; 2] {
    [indicator(!is_inside(cell)), 1.0.into()]
}

/// Whether the label is not a whole number between the settings, which are not negative.
#[inline(always)]
pub fn not_whole<R: Real>(cell: Cell<R>) -> [R; 2] {
    // From 2^23 on, every number is whole.
    let rounder = R::from(8_388_608.0);
    let is_whole = equal(cell.label + rounder - rounder, cell.label) | rounder.at_most(cell.label);
    [indicator(!(is_inside(cell) & is_whole)), 1.0.into()]
}
