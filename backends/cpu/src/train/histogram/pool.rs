//! The histograms that are kept in slots.

use clboost_core::train::grow::{Slot, Sums};
use parking_lot::{Mutex, MutexGuard};

use super::band::{Band, View};

/// One band of a slot.
#[derive(Default)]
pub struct Kept {
    /// By plane and then cell.
    sums: Vec<Sums>,
    cells: usize,
    /// The parts of the node's rows that have been added, while some are still to come.
    arrived: usize,
}

impl Kept {
    pub fn view(&self) -> View<'_> {
        View { sums: &self.sums, stride: self.cells, occupied: None }
    }

    /// Takes in one of `parts` parts of a histogram, and tells whether it was the last.
    #[inline(always)]
    pub fn receive(&mut self, part: View<'_>, cells: usize, planes: usize, parts: usize) -> bool {
        if self.arrived == 0 {
            self.cells = cells;
            self.sums.clear();
            self.sums.reserve_exact(planes * cells);
            (0..planes).for_each(|plane| self.sums.extend_from_slice(&part.plane(plane)[..cells]));
        } else {
            self.combine(part, |sum, term| sum + term);
        }
        self.arrived = (self.arrived + 1) % parts;
        self.arrived == 0
    }

    /// Replaces each sum by `operation` of it and the other histogram's.
    #[inline(always)]
    pub fn combine(&mut self, other: View<'_>, operation: impl Fn(Sums, Sums) -> Sums) {
        for (plane, sums) in self.sums.chunks_exact_mut(self.cells).enumerate() {
            let terms = other.plane(plane);
            if let Some(occupied) = other.occupied {
                for cell in occupied.iter().map(|&cell| usize::from(cell)) {
                    sums[cell] = operation(sums[cell], terms[cell]);
                }
            } else {
                sums.iter_mut().zip(terms).for_each(|(sum, &term)| *sum = operation(*sum, term));
            }
        }
    }
}

/// The slots. Only those that hold a histogram take memory, and a released one's is used again.
#[derive(Default)]
pub struct Pool {
    slots: Vec<Option<Vec<Mutex<Kept>>>>,
    released: Vec<Vec<Mutex<Kept>>>,
}

impl Pool {
    pub fn holds(&self, slot: Slot) -> bool {
        self.slots.get(slot as usize).is_some_and(Option::is_some)
    }

    fn place(&mut self, slot: Slot) -> &mut Option<Vec<Mutex<Kept>>> {
        self.slots.resize_with(self.slots.len().max(slot as usize + 1), || None);
        &mut self.slots[slot as usize]
    }

    /// Gives a slot memory for a histogram.
    pub fn claim(&mut self, slot: Slot, bands: usize) {
        if !self.holds(slot) {
            let memory =
                self.released.pop().unwrap_or_else(|| (0..bands).map(|_| Mutex::default()).collect());
            *self.place(slot) = Some(memory);
        }
    }

    pub fn release(&mut self, slot: Slot) {
        let memory = self.place(slot).take();
        self.released.extend(memory);
    }

    pub fn release_all(&mut self) {
        self.released.extend(self.slots.drain(..).flatten());
    }

    pub fn swap(&mut self, a: Slot, b: Slot) {
        self.place(a.max(b));
        self.slots.swap(a as usize, b as usize);
    }

    /// One band of a slot that has been claimed.
    pub fn band(&self, slot: Slot, band: usize) -> MutexGuard<'_, Kept> {
        self.slots[slot as usize].as_deref().unwrap_or_default()[band].lock()
    }

    /// Calls `visit` with the sums of each plane and feature in a slot.
    pub fn visit(&self, slot: Slot, bands: &[Band], mut visit: impl FnMut(usize, usize, &mut [Sums])) {
        for (index, band) in bands.iter().enumerate() {
            for (plane, sums) in self.band(slot, index).sums.chunks_exact_mut(band.cells()).enumerate() {
                for member in &band.members {
                    visit(plane, member.feature as usize, &mut sums[member.cells()]);
                }
            }
        }
    }
}
