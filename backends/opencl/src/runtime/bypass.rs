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

/// Copies some `rows` among `records` of `size` bytes each to `to`, which a device will read next.
pub(crate) fn gather_for_device((records, size): (&[u8], usize), rows: &[u32], to: &mut [u8]) {
    let record = |row: u32| &records[row as usize * size..][..size];
    #[cfg(target_arch = "x86_64")]
    if let Ok(places) = bytemuck::try_cast_slice_mut::<_, i64>(to)
        && size.is_multiple_of(8)
    {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch, _mm_sfence, _mm_stream_si64};

        // About as many cache lines as a core can wait for at once.
        let ahead = 48 / size.div_ceil(64) + 1;
        for at in 0..rows.len() + ahead {
            // SAFETY: every x86-64 processor has SSE2, and the fence comes before any other access to `places`.
            unsafe {
                let lines = rows.get(at).into_iter().flat_map(|&row| record(row).chunks(64));
                lines.for_each(|line| _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()));
                let Some(at) = at.checked_sub(ahead) else { continue };
                for (to, from) in places[at * (size / 8)..].iter_mut().zip(record(rows[at]).as_chunks().0) {
                    _mm_stream_si64(to, i64::from_ne_bytes(*from));
                }
            }
        }
        // SAFETY: as above.
        return unsafe { _mm_sfence() };
    }
    to.chunks_exact_mut(size).zip(rows).for_each(|(place, &row)| place.copy_from_slice(record(row)));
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
    use super::{copy_for_device, gather_for_device};

    #[test]
    fn a_gather_takes_the_named_rows_at_every_alignment_and_size() {
        let records: Vec<u8> = (0..40_000u32).map(|at| (at % 251) as u8).collect();
        for (size, offset, count) in
            [(8, 0, 90), (16, 8, 1), (144, 0, 70), (144, 4, 70), (12, 0, 9), (8, 0, 0)]
        {
            let rows: Vec<u32> = (0..count).map(|at| 3 * at + at % 2).collect();
            let mut words = vec![0u64; 2000];
            let found = &mut bytemuck::cast_slice_mut(&mut words)[offset..][..rows.len() * size];
            gather_for_device((&records, size), &rows, found);
            let expected = rows.iter().flat_map(|&row| &records[row as usize * size..][..size]);
            assert!(found.iter().eq(expected), "{size} {offset} {count}");
        }
    }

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
