// Bins rows into the sparse layout: first each cell's entry, where the cell lies, and then the rows' lists.

#define NO_ENTRY UINT_MAX

// ROW_THREADS threads for each row. `features` is by column, and `lengths` must start at zero.
kernel void find_entries(CELLS, global const Feature* features, global const int* bounds, uint total_bins,
                         global uint* entries, global uint* lengths) {
    const uint row = get_global_id(0) / ROW_THREADS;
    if (row >= shape.rows) return;
    const Span span = span_of(shape, offsets, row);
    uint found = 0;
    for (uint i = get_global_id(0) % ROW_THREADS; i < span.length; i += ROW_THREADS) {
        const uint at = span.first + i * span.step;
        const Feature feature = features[offsets ? indices[at] : i];
        const uint symbol = symbol_of(feature, bounds + feature.first_bin, key_of(values[at]));
        const uint entry = symbol < feature.bins ? feature.first_bin + symbol : total_bins + feature.column;
        entries[at] = symbol == feature.bins ? NO_ENTRY : entry;
        found += symbol != feature.bins;
    }
    if (found) atomic_add(lengths + row, found);
}

// Puts `entry` at `hole` of a heap with the greatest entry on top, or below it.
void sift_down(global uint* heap, uint length, uint hole, uint entry) {
    for (uint child; (child = 2 * hole + 1) < length; hole = child) {
        child += child + 1 < length && heap[child + 1] > heap[child];
        if (heap[child] <= entry) break;
        heap[hole] = heap[child];
    }
    heap[hole] = entry;
}

// A thread for each row, whose list begins at `starts[row]`. It is sorted only if it is not in order already.
kernel void list_entries(Shape shape, global const uint* offsets, global const uint* entries,
                         global const uint* starts, global uint* lists) {
    const uint row = get_global_id(0);
    if (row >= shape.rows) return;
    const Span span = span_of(shape, offsets, row);
    global uint* list = lists + starts[row];
    uint length = 0, last = 0;
    bool rising = true;
    for (uint i = 0; i < span.length; i++) {
        const uint entry = entries[span.first + i * span.step];
        if (entry == NO_ENTRY) continue;
        rising &= entry >= last;
        list[length++] = last = entry;
    }
    if (rising) return;
    for (uint hole = length / 2; hole--;) sift_down(list, length, hole, list[hole]);
    while (--length) {
        const uint entry = list[length];
        list[length] = list[0];
        sift_down(list, length, 0, entry);
    }
}
