//! Integers that kernels add to and the host reads.

use bytemuck::Pod;
use clboost_core::Result;

use crate::runtime::{Buffer, Queue};

/// They are never cleared, which would take a command of its own: a result is what they have gained.
#[derive(Default)]
pub struct Counters {
    buffer: Buffer<i64>,
    /// Their values at the last reading.
    seen: Vec<i64>,
}

impl Counters {
    /// What `launch` adds to zeros, as `count` values that are made of `i64`s. It is given the counters.
    ///
    /// They are taken by value and handed back, so that after a failure nobody has the spoiled ones.
    pub fn gain<T: Pod>(
        mut self,
        queue: &Queue,
        count: usize,
        launch: impl FnOnce(&Buffer<i64>) -> Result<()>,
    ) -> Result<(Self, Vec<T>)> {
        let mut values = bytemuck::zeroed_vec(count);
        let gains: &mut [i64] = bytemuck::cast_slice_mut(&mut values);
        if self.seen.len() < gains.len() {
            self = Self { buffer: queue.zeros(gains.len())?, seen: vec![0; gains.len()] };
        }
        launch(&self.buffer)?;
        let mut reading = queue.read_later(&self.buffer, ..gains.len())?;
        for ((gain, seen), &now) in gains.iter_mut().zip(&mut self.seen).zip(reading.wait()?) {
            *gain = now.wrapping_sub(std::mem::replace(seen, now));
        }
        Ok((self, values))
    }
}
