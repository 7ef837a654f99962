// Exact 64-bit sums from 32-bit local atomics, which are twice as quick as 64-bit ones.
//
// A counter starts at BIAS, and is safe while its top bit is clear. A term is at most 2^20, and a thread
// looks at what its atomics returned before it adds to the same counter again, so with fewer than 1,024
// threads on it a counter cannot get far from safety before one of them drains it into global memory.
// When a busy counter turns unsafe, every thread that meets it stops to drain it. So a few rows are
// lookouts, which drain counters that are only halfway there.
// Larger terms are cut into two limbs, added in separate passes; the rare rest go straight to global memory.
//
// LOCAL_BINS  the pairs of counters in local memory.
// LOCAL_PAD   words between the gradient and the hessian counters, which moves them to other banks.

#define BIAS 0x20000000u
#define MIDDLE 0x40000000u
#define UNSAFE 0x80000000u
#define HALFWAY 0xc0000000u

#define TERM_LIMIT (1 << 20)
#define LIMB_BITS 21
#define HESSIANS (LOCAL_BINS + LOCAL_PAD)

// The part of the bins that one work-group holds in local memory.
typedef struct {
    uint4 missing[2];  // byte lanes: the pieces of a row that has no values
    uint kind;
    uint piece, pieces;      // dense: the 16-byte pieces of a row that it reads
    uint first, length;      // the window of symbols, or for sparse rows of bins
    uint lanes, used_lanes;  // dense: where its lanes start in the table of first members, and how many
    uint padding;
} Strip;

#define NARROW 0  // byte lanes
#define WIDE 1    // 16-bit lanes, or sparse rows
#define DIRECT 2  // too many bins for local memory

// A feature that lies in a lane of a strip.
typedef struct {
    uint first_bin;
    ushort bins;
    uchar lane, shift;
    uint mask;
} Member;

// Some rows of one node, and the plane that they add to.
typedef struct {
    global const uint *list;  // null if the rows are consecutive
    uint first, end;
    global const float2 *pairs;  // null for a count plane
    float2 factors;
    uint limb, limbs;
    global long *sums;
} Run;

inline uint row_at(Run run, uint place) {
    return run.list ? run.list[place] : place;
}

inline float2 pair_at(Run run, uint row) {
    return run.pairs ? run.pairs[row] : (float2)(0, 1);
}

// This pass's limb of a row's sums. False if they need more limbs than there are passes.
inline bool limb_of(Run run, float2 pair, int2 *limb) {
    const float2 scaled = pair * run.factors;
    if (run.limbs == 1) {
        *limb = convert_int2_rte(scaled);
        if (pair.y > 0) limb->y = max(limb->y, 1);
        return fmax(fabs(scaled.x), fabs(scaled.y)) <= TERM_LIMIT;
    }
    const long2 sums = fixed_point(pair, run.factors);
    const long2 high = (sums + TERM_LIMIT) >> LIMB_BITS;
    *limb = convert_int2(run.limb ? high : sums - (high << LIMB_BITS));
    return max(abs(high.x), abs(high.y)) <= TERM_LIMIT;
}

// The bits of a counter for which the row at this place drains it. The lookouts move from warp to warp.
inline uint alarm_at(uint place) {
    return (place / 16 + place / 512) % 32 == 0 ? HALFWAY : UNSAFE;
}

// Adds to a pair of counters, and returns the bits that either had.
inline uint count(local uint *counter, int2 limb) {
    return atomic_add(counter, (uint)limb.x) | atomic_add(counter + HESSIANS, (uint)limb.y);
}

inline long value_of(Run run, uint counter) {
    return ((long)(int)(counter - MIDDLE) + (MIDDLE - BIAS)) * (run.limb ? 1L << LIMB_BITS : 1L);
}

// Takes out what a pair of counters holds, from those that raise the alarm.
inline long2 drain(Run run, local uint *counter, uint alarm) {
    const uint2 held = (uint2)(atomic_or(counter, 0), atomic_or(counter + HESSIANS, 0));
    return (long2)(held.x & alarm ? value_of(run, atomic_xchg(counter, BIAS)) : 0,
                   held.y & alarm ? value_of(run, atomic_xchg(counter + HESSIANS, BIAS)) : 0);
}

inline void add_sums(global long *sums, uint bin, long2 term) {
    if (bin == NONE) return;
    if (term.x != 0) add64(sums + 2 * (ulong)bin, term.x);
    if (term.y != 0) add64(sums + 2 * (ulong)bin + 1, term.y);
}
