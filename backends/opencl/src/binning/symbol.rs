//! Cuts, as the binning kernels read them.

use bytemuck::{Pod, Zeroable};
use clboost_core::Result;
use clboost_core::data::{Cuts, Field, Key, key_of};

use crate::runtime::{Buffer, Queue};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Feature {
    column: u32,
    first_bin: u32,
    pub bins: u32,
    categorical: u32,
    pub word: u32,
    shift: u32,
    mask: u32,
    pub first_in_piece: u32,
}

/// Each column's feature. The sparse layout has no `fields`.
pub fn features(cuts: &Cuts, fields: &[Field]) -> Vec<Feature> {
    let feature = |column: usize| {
        let field = fields.get(column).copied().unwrap_or_default();
        Feature {
            column: column as u32,
            first_bin: cuts.offsets()[column],
            bins: cuts.bins(column).len() as u32,
            categorical: cuts.is_categorical(column).into(),
            word: field.byte / 4,
            shift: field.byte % 4 * 8 + u32::from(field.shift),
            mask: field.mask.into(),
            first_in_piece: 0,
        }
    };
    (0..cuts.features()).map(feature).collect()
}

/// The key of every bin's lower bound.
pub fn upload_bounds(cuts: &Cuts, queue: &Queue) -> Result<Buffer<Key>> {
    let keys = queue.device().buffer(cuts.total_bins())?;
    queue.upload(&keys, .., 1, |start, part| {
        for (key, &bound) in part.iter_mut().zip(&cuts.all_lower_bounds()[start..]) {
            *key = key_of(bound, f32::NAN);
        }
    })?;
    Ok(keys)
}
