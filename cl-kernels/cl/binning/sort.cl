// Sorts many lists of keys, and with them their weights unless `weights` is null.
//
// A list is cut into tiles, and a work-group takes one tile. `sort_tiles` sorts each in local memory. Each
// `merge_runs` then doubles the length of the sorted runs, writing them to other buffers.
//
// SORT_TILE: the keys in a tile; a power of two.

typedef struct {
    // The whole list.
    ulong start;
    uint length;
    // The tile's place in it.
    uint first;
} Tile;

kernel void sort_tiles(global const Tile* tiles, global int* keys, global int* weights) {
    local int own_keys[SORT_TILE], own_weights[SORT_TILE];
    const Tile tile = tiles[get_group_id(0)];
    const ulong start = tile.start + tile.first;
    const uint length = min(tile.length - tile.first, (uint)SORT_TILE), id = get_local_id(0);
    for (uint at = id; at < length; at += THREADS) {
        own_keys[at] = keys[start + at];
        if (weights) own_weights[at] = weights[start + at];
    }
    // A bitonic network in which every comparison puts the lesser key first, so that the places past the
    // end, which stand for the greatest keys, can be left out.
    uint run = 1, gap = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (run < length) {
        for (uint pair = id;; pair += THREADS) {
            const uint low = 2 * pair - (pair & (gap - 1));
            const uint high = gap == run ? low ^ (2 * run - 1) : low + gap;
            if (low >= length) break;
            if (high >= length) continue;
            const int first = own_keys[low], second = own_keys[high];
            if (first <= second) continue;
            own_keys[low] = second;
            own_keys[high] = first;
            if (!weights) continue;
            const int weight = own_weights[low];
            own_weights[low] = own_weights[high];
            own_weights[high] = weight;
        }
        run *= gap == 1 ? 2 : 1;
        gap = gap == 1 ? run : gap / 2;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (uint at = id; at < length; at += THREADS) {
        keys[start + at] = own_keys[at];
        if (weights) weights[start + at] = own_weights[at];
    }
}

// A key's place among two runs is its place in its own, plus the keys of the other that go before it.
kernel void merge_runs(global const Tile* tiles, uint run, global const int* keys, global const int* weights,
                       global int* merged_keys, global int* merged_weights) {
    const Tile tile = tiles[get_group_id(0)];
    const uint own = tile.first & ~(run - 1), other = min(own ^ run, tile.length);
    const uint other_length = min(run, tile.length - other);
    const uint end = min(tile.length, tile.first + SORT_TILE);
    global const int* others = keys + tile.start + other;
    for (uint at = tile.first + get_local_id(0); at < end; at += THREADS) {
        // Among equal keys, those of the first run go first. No key is the greatest integer.
        const int key = keys[tile.start + at], limit = key + (other < own);
        uint before = 0;
        for (uint step = run; step; step /= 2) {
            if (before + step <= other_length && others[before + step - 1] < limit) before += step;
        }
        const ulong place = tile.start + (at & ~run) + before;
        merged_keys[place] = key;
        if (weights) merged_weights[place] = weights[tile.start + at];
    }
}
