//! Large arrays that are read at random.

use bytemuck::Zeroable;

/// `len` zeros, in huge pages where the system gives them on request.
///
/// The rows of a deep node lie pages apart, so with small pages each costs a walk of the page table.
pub fn zeroed<T: Zeroable>(len: usize) -> Vec<T> {
    let zeros: Vec<T> = bytemuck::zeroed_vec(len);
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        let first = zeros.as_ptr().cast::<u8>();
        let skipped = first.align_offset(HUGE_PAGE);
        let bytes = size_of_val(zeros.as_slice()).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            // SAFETY: the range lies in the allocation, and this advice changes no contents. A refusal
            // leaves small pages.
            unsafe { libc::madvise(first.add(skipped).cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
        }
    }
    zeros
}
