// The start of every program.
//
// HAS_ATOMIC64: 1 where the device has 64-bit atomics on global memory, otherwise 0.

// A fused multiply-add rounds once where the CPU backend rounds twice.
#pragma OPENCL FP_CONTRACT OFF

#if HAS_ATOMIC64
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif

// Adds `term` to `*sum`, wrapping. The sum is exact once the kernel has ended, and not to be read before.
void add64(volatile global long* sum, long term) {
#if HAS_ATOMIC64
    atom_add(sum, term);
#else
    // Whichever add wraps the low word carries for it, so the order of the adds does not matter.
    volatile global uint* words = (volatile global uint*)sum;
    const uint low = (uint)term;
    const uint carry = atomic_add(words, low) > ~low;
    const uint high = (uint)((ulong)term >> 32) + carry;
    if (high) atomic_add(words + 1, high);
#endif
}

// The same function as `clboost_core::math::hash`.
ulong hash(ulong key, ulong value) {
    ulong x = key + (value + 1) * 0x9e3779b97f4a7c15UL;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
    return x ^ (x >> 31);
}
