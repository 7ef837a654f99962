// Exact 64-bit sums from 32-bit local atomics, which are twice as quick as 64-bit ones.
//
// A counter is a signed number that wraps. The one thread whose term made it wrap can tell from what its
// atomic returned, and sends the lost 2^32 to global memory. Most terms have 20 bits, so that is rare.
// On a wide scale terms are cut into two limbs, added in separate passes. The few that are too large even
// so go straight to global memory.
//
// LOCAL_BINS  the pairs of counters in local memory.
// LANES       how many of them lie together: first their gradients, and then their hessians.

#define TERM_LIMIT (1 << 30)
#define LIMB_BITS 21

// The part of the bins that one work-group holds in local memory.
typedef struct {
    uint kind;
    uint piece, pieces;      // dense: the 16-byte pieces of a row that it reads
    uint first, length;      // the window of symbols, or for sparse rows of bins
    uint lanes, used_lanes;  // dense: where its lanes start in the table of first members, and how many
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
    const long2 high = (sums + (1 << (LIMB_BITS - 1))) >> LIMB_BITS;
    *limb = convert_int2(run.limb ? high : sums - (high << LIMB_BITS));
    return max(abs(high.x), abs(high.y)) <= TERM_LIMIT;
}

inline uint place_of(uint pair) {
    return pair + pair / LANES * LANES;
}

// Adds to a pair of counters. Each wrapped if its result is below the size of its term.
inline uint2 count(local uint *counter, int2 limb) {
    const uint2 held = (uint2)(atomic_add(counter, (uint)limb.x), atomic_add(counter + LANES, (uint)limb.y));
    return held + (as_uint2(max(limb, 0)) + 0x80000000u);
}

// Bit 0 says whether the gradient's counter wrapped, and bit 1 whether the hessian's did.
inline uint wraps_of(uint2 counted, int2 limb) {
    return (counted.x < abs(limb.x)) | (counted.y < abs(limb.y)) << 1;
}

inline long weight_of(Run run) {
    return run.limb ? 1L << LIMB_BITS : 1L;
}

// What those wraps lost.
inline long2 carry_of(Run run, int2 limb, uint wraps) {
    const long lost = weight_of(run) << 32;
    return (long2)(wraps & 1 ? (limb.x < 0 ? -lost : lost) : 0, wraps & 2 ? (limb.y < 0 ? -lost : lost) : 0);
}

inline long value_of(Run run, uint counter) {
    return (int)counter * weight_of(run);
}

inline void add_sums(global long *sums, uint bin, long2 term) {
    if (bin == NONE) return;
    if (term.x != 0) add64(sums + 2 * (ulong)bin, term.x);
    if (term.y != 0) add64(sums + 2 * (ulong)bin + 1, term.y);
}
