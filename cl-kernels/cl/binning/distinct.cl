// The distinct values of some columns, in a hash set for each.
//
// A set is `slots` keys, a power of two above `limit`, and then the number of keys, counted up from MISSING.
// It takes no more keys once that passes `limit`. Atomics are slow where many threads meet, so a key is first
// looked for in `known`, an earlier copy of `sets` that nothing writes. The host makes that copy useful by
// first running over one row in `every`.

typedef struct {
    uint count;
    uint slots;
    uint limit;
    uint every;
} Sets;

uint home_of(int key, uint slots) {
    return mul_hi(((uint)key ^ (uint)key >> 15) * 0x9e3779b1u, slots);
}

bool is_past_limit(Sets plan, int count) {
    return (uint)count - (uint)MISSING > plan.limit;
}

// Returns whether the set can take more.
bool insert_key(Sets plan, global const int* known, global int* sets, uint set, int key) {
    const ulong first = (ulong)set * (plan.slots + 1);
    // A set within its limit has an empty slot.
    if (is_past_limit(plan, known[first + plan.slots])) return false;
    uint slot = home_of(key, plan.slots);
    for (int found; (found = known[first + slot]) != MISSING; slot = (slot + 1) & (plan.slots - 1)) {
        if (found == key) return true;
    }
    global int* count = sets + first + plan.slots;
    for (uint tries = 0; tries < plan.slots && !is_past_limit(plan, atomic_add(count, 0)); tries++) {
        const int found = atomic_cmpxchg(sets + first + ((slot + tries) & (plan.slots - 1)), MISSING, key);
        if (found == MISSING) atomic_inc(count);
        if (found == MISSING || found == key) return true;
    }
    return false;
}

// `lanes` threads for each set, whose column is in `columns`.
kernel void distinct_dense(CELLS, global const int* weights, global const uint* columns, Sets plan,
                           global const int* known, global int* sets, uint lanes) {
    const uint2 place = column_and_lane(shape, plan.count, lanes);
    if (place.x >= plan.count || place.y >= lanes) return;
    values += columns[place.x] * shape.column_step;
    for (uint row = place.y * plan.every; row < shape.rows; row += lanes * plan.every) {
        const int key = key_of(values[row * shape.row_step]);
        if (key != MISSING && counts(weights, row) && !insert_key(plan, known, sets, place.x, key)) return;
    }
}

// `lanes` threads for each row visited. `columns` gives each column's set, or a number past the last.
kernel void distinct_sparse(CELLS, global const int* weights, global const uint* columns, Sets plan,
                            global const int* known, global int* sets, uint lanes) {
    const uint row = get_global_id(0) / lanes * plan.every;
    if (row >= shape.rows || !counts(weights, row)) return;
    for (uint at = offsets[row] + get_global_id(0) % lanes; at < offsets[row + 1]; at += lanes) {
        const int key = key_of(values[at]);
        const uint set = columns[indices[at]];
        if (key != MISSING && set < plan.count) insert_key(plan, known, sets, set, key);
    }
}
