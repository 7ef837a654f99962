//! Copying into pinned memory past the processor's caches.
//!
//! An H100 reads 23 GB/s of what its host's cores have just written to their caches, and twice that from
//! the memory itself.

use bytemuck::Pod;

/// Copies `from` to `to`, which is as long, and which a device will read next.
pub(crate) fn copy_for_device<T: Pod>(from: &[T], to: &mut [T]) {
    assert_eq!(from.len(), to.len());
    copy_bytes(bytemuck::cast_slice(from), bytemuck::cast_slice_mut(to));
}

#[cfg(target_arch = "x86_64")]
fn copy_bytes(from: &[u8], to: &mut [u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    /// Below this, the fence costs more than the device gains.
    const LEAST_BYTES: usize = 4 << 10;

    if to.len() < LEAST_BYTES {
        return to.copy_from_slice(from);
    }
    let (head, middle, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(to);
    head.copy_from_slice(&from[..head.len()]);
    tail.copy_from_slice(&from[from.len() - tail.len()..]);
    // SAFETY: every x86-64 processor has SSE2, and the fence comes before any other access to `middle`.
    unsafe {
        for (to, from) in middle.iter_mut().zip(from[head.len()..].as_chunks::<16>().0) {
            _mm_stream_si128(to, bytemuck::cast(*from));
        }
        _mm_sfence();
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn copy_bytes(from: &[u8], to: &mut [u8]) {
    to.copy_from_slice(from);
}

#[cfg(test)]
mod tests {
    use super::copy_for_device;

    #[test]
    fn a_copy_is_exact_at_every_alignment_and_length() {
        let source: Vec<u8> = (0..5000u32).map(|at| (at % 251) as u8 + 1).collect();
        for (offset, len) in (0..17).flat_map(|offset| [0, 7, 4096, 4111, 4900].map(|len| (offset, len))) {
            let (from, mut found) = (&source[3..][..len], vec![0; 5000]);
            copy_for_device(from, &mut found[offset..][..len]);
            assert!(
                found == [&vec![0; offset], from, &vec![0; 5000 - offset - len]].concat(),
                "{offset} {len}"
            );
        }
    }
}
