// A stable merge sort within segments, with one thread for each row in every kernel.
//
// An entry is a key above the row's starting position, so no two are equal. Each finds its own place by
// counting the entries below it: one by one in a first run of RUN, and then by a binary search in each of
// the other runs that a round merges, WAYS at a time. Neighbouring threads search along the same path, so
// the loads are shared. One long segment takes the passes of radix.cl in place of the runs and rounds.
//
// `segments` has the start and the end of each row's segment, or is null where all the rows are one.

uint2 segment_of(global const uint2* segments, uint position, uint rows) {
    return segments ? segments[position] : (uint2)(0, rows);
}

kernel void find_segments(uint rows, uint count, global const uint* starts, global uint2* segments) {
    const uint row = get_global_id(0);
    if (row >= rows) return;
    uint low = 0, high = count;
    while (high - low > 1) {
        const uint middle = low + (high - low) / 2;
        if (starts[middle] <= row) low = middle; else high = middle;
    }
    segments[row] = (uint2)(starts[low], starts[high]);
}

// `start` has the row at each starting position, or is null for the rows in their own order. It makes whole
// entries if there is room for them, and otherwise only keys.
kernel void make_keys(uint rows, uint order, ulong2 offsets, global const float* predictions,
                      global const float* labels, global const float* weights, global const uint* start,
                      global uint* keys, global ulong* entries) {
    const uint position = get_global_id(0);
    if (position >= rows) return;
    const uint row = start ? start[position] : position;
    const float weight = weights ? weights[row] : 1.0f;
    const uint bits = as_uint(sort_key(order, predictions[offsets.x + row], labels[offsets.y + row], weight));
    const uint key = bits >> 31 ? bits : bits ^ INT_MAX;
    if (entries) entries[position] = upsample(key, position); else keys[position] = key;
}

// `passed`, unless null, counts for each starting position the entries that overtake it.
kernel void sort_runs(uint rows, global const uint2* segments, global const uint* keys, global ulong* entries,
                      global uint* passed) {
    const uint position = get_global_id(0);
    if (position >= rows) return;
    const uint2 segment = segment_of(segments, position, rows);
    const uint first = position - (position - segment.x) % RUN, end = min(first + RUN, segment.y);
    const uint key = keys[position];
    uint stayed = 0, overtook = 0;
    for (uint other = first; other < end; other++) {
        const uint other_key = keys[other];
        stayed += other < position && other_key <= key;
        overtook += other > position && other_key < key;
    }
    entries[first + stayed + overtook] = upsample(key, position);
    if (passed) passed[position] = overtook;
}

// The first position in `low..high` whose entry is not below `entry`.
uint lower_bound(global const ulong* entries, uint low, uint high, ulong entry) {
    while (low < high) {
        const uint middle = low + (high - low) / 2;
        if (entries[middle] < entry) low = middle + 1; else high = middle;
    }
    return low;
}

// Merges sorted runs of `2^shift` entries.
kernel void merge_runs(uint rows, uint shift, global const uint2* segments, global const ulong* entries,
                       global ulong* merged, global uint* passed) {
    const uint position = get_global_id(0);
    if (position >= rows) return;
    const uint2 segment = segment_of(segments, position, rows);
    const ulong entry = entries[position];
    const uint own = (position - segment.x) >> shift;
    uint first = segment.x + ((own - own % WAYS) << shift), place = first, overtook = 0;
    for (uint way = 0; way < WAYS; way++) {
        const uint end = first + min(1u << shift, segment.y - first);
        const uint below = (way == own % WAYS ? position : lower_bound(entries, first, end, entry)) - first;
        place += below;
        if (way > own % WAYS) overtook += below;
        first = end;
    }
    merged[place] = entry;
    if (passed) passed[(uint)entry] += overtook;
}

// The row at each position; and where there is room for them, its run of equal keys and its count passed.
kernel void read_entries(uint rows, global const uint2* segments, global const ulong* entries,
                         global const uint* start, global const uint* passed, global uint* sorted,
                         global uint2* runs, global uint* sorted_passed) {
    const uint position = get_global_id(0);
    if (position >= rows) return;
    const ulong entry = entries[position];
    sorted[position] = start ? start[(uint)entry] : (uint)entry;
    if (passed) sorted_passed[position] = passed[(uint)entry];
    if (runs) {
        const uint2 segment = segment_of(segments, position, rows);
        const ulong least = entry >> 32 << 32, greatest = entry | UINT_MAX;
        uint first = position, end = position + 1;
        if (first > segment.x && entries[first - 1] >= least) {
            first = lower_bound(entries, segment.x, first, least);
        }
        if (end < segment.y && entries[end] < greatest) end = lower_bound(entries, end, segment.y, greatest);
        runs[position] = (uint2)(first, end - 1);
    }
}
