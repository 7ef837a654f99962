// Each column's counts and extremes. See `clboost_core::data::sketch::Tally`.
//
// `tallies` is `copies` sets of all columns, which the host merges. Work-groups take turns among them, so
// that few add to the same place.

typedef struct {
    long present;
    long counted;
    int lowest;
    int highest;
    uint codes;
    uint codes_high_word;
} Tally;

void take_key(Tally* tally, int key, bool counted, bool categorical) {
    if (key == MISSING) return;
    tally->present++;
    if (categorical) tally->codes = max(tally->codes, codes_for(key));
    if (!counted) return;
    tally->counted++;
    tally->lowest = min(tally->lowest, key);
    tally->highest = max(tally->highest, key);
}

void merge_tally(global Tally* into, Tally tally) {
    if (!tally.present) return;
    add64(&into->present, tally.present);
    add64(&into->counted, tally.counted);
    atomic_min(&into->lowest, tally.lowest);
    atomic_max(&into->highest, tally.highest);
    if (tally.codes) atomic_max(&into->codes, tally.codes);
}

// `lanes` threads for each column.
kernel void tally_dense(CELLS, global const int* weights, global const uchar* categorical,
                        global Tally* tallies, uint copies, uint lanes) {
    const uint2 place = column_and_lane(shape, shape.columns, lanes);
    if (place.x >= shape.columns || place.y >= lanes) return;
    const bool has_codes = categorical[place.x];
    Tally tally = {0, 0, INT_MAX, MISSING, 0, 0};
    for (uint row = place.y; row < shape.rows; row += lanes) {
        const int key = key_of(values[row * shape.row_step + place.x * shape.column_step]);
        take_key(&tally, key, counts(weights, row), has_codes);
    }
    merge_tally(tallies + get_group_id(0) % copies * shape.columns + place.x, tally);
}

// `lanes` threads for each row.
kernel void tally_sparse(CELLS, global const int* weights, global const uchar* categorical,
                         global Tally* tallies, uint copies, uint lanes) {
    const uint row = get_global_id(0) / lanes;
    if (row >= shape.rows) return;
    for (uint at = offsets[row] + get_global_id(0) % lanes; at < offsets[row + 1]; at += lanes) {
        Tally tally = {0, 0, INT_MAX, MISSING, 0, 0};
        take_key(&tally, key_of(values[at]), counts(weights, row), categorical[indices[at]]);
        merge_tally(tallies + get_group_id(0) % copies * shape.columns + indices[at], tally);
    }
}
