// Exact sums of pairs of floats, in the limbs of `clboost_core::math::ExactSum`.
//
// A work-group of THREADS adds into local memory, and then once into global memory. Each limb has COPIES
// copies, in different banks, since most terms fall in the same one or two limbs.
//
// LIMBS: the integers of one sum.

#define COPIES 16
#define SLOTS (2 * LIMBS * COPIES)

// The low and the high words of each copy.
typedef struct {
    uint low[SLOTS];
    uint high[SLOTS];
} Limbs;

void clear_limbs(local Limbs* limbs) {
    for (uint slot = get_local_id(0); slot < SLOTS; slot += THREADS) limbs->low[slot] = limbs->high[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

void add_to_limb(local Limbs* limbs, uint limb, int term) {
    const uint slot = limb * COPIES + get_local_id(0) % COPIES;
    const uint carry = atomic_add(&limbs->low[slot], (uint)term) > ~(uint)term;
    const uint high = carry - (term < 0);
    if (high) atomic_add(&limbs->high[slot], high);
}

void add_term(local Limbs* limbs, uint first_limb, float term) {
    const uint bits = as_uint(term), field = bits >> 23 & 255;
    if (field == 255) {
        add_to_limb(limbs, first_limb + LIMBS - 2, term != -INFINITY);
        add_to_limb(limbs, first_limb + LIMBS - 1, term != INFINITY);
    } else if (field) {
        const int size = ((bits & 0x7fffff) | 0x800000) << (field & 7);
        add_to_limb(limbs, first_limb + (field >> 3), bits >> 31 ? -size : size);
    }
}

void add_pair(local Limbs* limbs, float2 pair) {
    add_term(limbs, 0, pair.x);
    add_term(limbs, LIMBS, pair.y);
}

// Adds the work-group's two sums to those at `sums`.
void publish_limbs(local Limbs* limbs, global long* sums) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const uint limb = get_local_id(0);
    if (limb < 2 * LIMBS) {
        ulong sum = 0;
        for (uint copy = 0; copy < COPIES; copy++) {
            const uint slot = limb * COPIES + (copy + limb) % COPIES;
            sum += upsample(limbs->high[slot], limbs->low[slot]);
        }
        if (sum) add64(sums + limb, sum);
    }
}
