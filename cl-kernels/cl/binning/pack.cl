// Bins rows into the dense layout, from `first_row` of `symbols` on.
//
// LOCAL_BOUNDS: the bounds that fit in local memory; enough for any piece of byte lanes.
// PACK_ROWS: the rows that a work-group of `pack_dense` takes.

// A work-group writes one 16-byte piece of its rows, a row to a thread, and keeps that piece's bounds in
// local memory if they fit. `features` is in the order of the row; piece `p` starts at `piece_starts[p]`.
kernel void pack_dense(CELLS, global const Feature* features, global const int* bounds,
                       global const uint* piece_starts, uint pieces, global uint4* symbols, ulong first_row) {
    local int own_bounds[LOCAL_BOUNDS];
    const uint piece = get_group_id(0) % pieces, start = get_group_id(0) / pieces * PACK_ROWS;
    const uint first = piece_starts[piece], end = piece_starts[piece + 1];
    const bool fit = features[end - 1].first_in_piece + features[end - 1].bins <= LOCAL_BOUNDS;
    for (uint f = first; fit && f < end; f++) {
        const Feature feature = features[f];
        for (uint bin = get_local_id(0); bin < feature.bins; bin += THREADS) {
            own_bounds[feature.first_in_piece + bin] = bounds[feature.first_bin + bin];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint row = start + get_local_id(0); row < min(shape.rows, start + PACK_ROWS); row += THREADS) {
        uint4 words = 0;
        for (uint f = first; f < end; f++) {
            const Feature feature = features[f];
            const int key = key_of(values[row * shape.row_step + feature.column * shape.column_step]);
            const uint symbol = fit ? symbol_of_local(feature, own_bounds + feature.first_in_piece, key)
                                    : symbol_of(feature, bounds + feature.first_bin, key);
            const uint4 is_own_word = as_uint4((uint4)(feature.word % 4) == (uint4)(0, 1, 2, 3));
            words |= is_own_word & (symbol & feature.mask) << feature.shift;
        }
        symbols[(first_row + row) * pieces + piece] = words;
    }
}

// Makes every value of `rows` rows missing. ROW_THREADS threads for each row.
kernel void blank_rows(uint rows, global const uint4* blank, uint pieces, global uint4* symbols,
                       ulong first_row) {
    const uint row = get_global_id(0) / ROW_THREADS;
    if (row >= rows) return;
    for (uint piece = get_global_id(0) % ROW_THREADS; piece < pieces; piece += ROW_THREADS) {
        symbols[(first_row + row) * pieces + piece] = blank[piece];
    }
}

// Writes compressed rows over blank ones. ROW_THREADS threads for each row. `features` is by column.
kernel void pack_sparse(CELLS, global const Feature* features, global const int* bounds, uint pieces,
                        global uint* symbols, ulong first_row) {
    const uint row = get_global_id(0) / ROW_THREADS;
    if (row >= shape.rows) return;
    for (uint at = offsets[row] + get_global_id(0) % ROW_THREADS; at < offsets[row + 1]; at += ROW_THREADS) {
        const Feature feature = features[indices[at]];
        const uint change = symbol_of(feature, bounds + feature.first_bin, key_of(values[at])) ^ feature.bins;
        global uint* word = symbols + (first_row + row) * pieces * 4 + feature.word;
        atomic_xor(word, (change & feature.mask) << feature.shift);
    }
}
