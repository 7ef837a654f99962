// Subtracts for the derived children, and finds each child's best split on each numeric feature.
//
// A work-group takes one feature of one task, a tile of bins at a time. All threads move those bins into
// local memory with coalesced loads; then 32 threads for each child take a few consecutive bins each.
//
// Grid: features, by any number of groups that share the tasks. Work-groups have 64 threads.

// With several planes each bin has tallies in registers, and those of 8 bins spill on AMD gfx1100. The
// portable form takes the same shape, so that it is tested.
#if PLANES > 1 && (defined(__AMDGCN__) || !HAS_ATOMIC64)
#define OWN_BINS 4
#else
#define OWN_BINS 8
#endif
#define TILE_BINS (32 * OWN_BINS)
// With one plane no tally outlives its bin, so the loop need not be unrolled, which saves registers.
#define TALLIES (PLANES == 1 ? 1 : OWN_BINS)
// A gap after each thread's bins keeps the threads in different banks.
#define TILE_PLACE(bin) ((bin) + (bin) / OWN_BINS)

// Fills both children's tiles, and stores the derived one if asked to.
inline void load_tile(local long2 (*tiles)[TILE_PLACE(TILE_BINS)], global long2 *pool, Map map, Task task,
                      uint plane, uint first_bin, uint bins, bool store) {
    global long2 *left = histogram_of(pool, map, task.children[0].slot, plane) + first_bin;
    global long2 *right = histogram_of(pool, map, task.children[1].slot, plane) + first_bin;
    long2 lefts[TILE_BINS / 64], rights[TILE_BINS / 64];
#pragma unroll
    for (uint i = 0; i < TILE_BINS / 64; i++) {
        const uint bin = i * 64 + get_local_id(0);
        lefts[i] = bin < bins && task.children[0].origin != ABSENT ? left[bin] : 0;
        rights[i] = bin < bins && task.children[1].origin != ABSENT ? right[bin] : 0;
    }
#pragma unroll
    for (uint i = 0; i < TILE_BINS / 64; i++) {
        const uint bin = i * 64 + get_local_id(0);
        if (task.children[0].origin == DERIVED) {
            lefts[i] -= rights[i];
            if (store && bin < bins) left[bin] = lefts[i];
        } else if (task.children[1].origin == DERIVED) {
            rights[i] -= lefts[i];
            if (store && bin < bins) right[bin] = rights[i];
        }
        tiles[0][TILE_PLACE(bin)] = lefts[i];
        tiles[1][TILE_PLACE(bin)] = rights[i];
    }
}

kernel __attribute__((reqd_work_group_size(64, 1, 1))) void split_numbers(global uint *board, Map map,
                                                                          Search search,
                                                                          global const Feature *features,
                                                                          global long2 *pool,
                                                                          global Candidate *candidates) {
    local long2 tiles[2][TILE_PLACE(TILE_BINS)], scratch[2 * 64];
    // By side and plane: the sums of all bins, and of the tiles so far.
    local long2 present[2][PLANES], passed[2][PLANES];
    const uint side = get_local_id(0) / 32, lane = get_local_id(0) % 32;
    const Feature feature = features[get_group_id(0)];
    const uint tasks = tasks_in(board, map);
    for (uint turn = get_group_id(1); turn < tasks; turn += get_num_groups(1)) {
        const uint entry = 2 * turn + side;
        const Task task = ON_BOARD(const Task, map.tasks)[turn];
        const bool absent = task.children[0].origin == ABSENT && task.children[1].origin == ABSENT;

        const Node node = node_of(board, map, search, pool, entry, false);
        const bool searched = !feature.categorical && may_use(board, map, entry, get_group_id(0));
        const uint bins = feature.bins, tile_count = absent ? 0 : (bins + TILE_BINS - 1) / TILE_BINS;
        Candidate best = {0, get_group_id(0), 0, 0};

        // The missing values' sums are known only after all bins, so several tiles take two passes.
        for (uint visit = tile_count == 1; visit < 2 * tile_count; visit++) {
            const bool scores = visit >= tile_count;
            const uint first = (visit - (scores ? tile_count : 0)) * TILE_BINS;
            float3 missing_right[TALLIES], missing_left[TALLIES];
            bool has_missing = false;
            for (uint index = 0; index < PLANES; index++) {
                load_tile(tiles, pool, map, task, index, feature.first_bin + first, bins - first,
                          scores && map.keep);
                barrier(CLK_LOCAL_MEM_FENCE);
                local const long2 *own = tiles[side] + TILE_PLACE(lane * OWN_BINS);
                long2 sum = 0;
#pragma unroll
                for (uint i = 0; i < OWN_BINS; i++) sum += own[i];
                const long2 earlier = first == 0 ? 0 : passed[side][index];
                local const long2 *running = running_sums(scratch, sum, 32, 32) + 32 * side;
                if (lane == 0 && tile_count > 1) {
                    passed[side][index] = earlier + running[31];
                    if (!scores) present[side][index] = earlier + running[31];
                }

                if (scores && searched) {
                    const Plane plane = plane_of(node, index);
                    const long2 missing =
                        plane.total - (tile_count == 1 ? running[31] : present[side][index]);
                    has_missing |= missing.x != 0 || missing.y != 0;
                    long2 below = earlier + running[lane] - sum;
#if PLANES == 1
#pragma unroll 2
#else
#pragma unroll
#endif
                    for (uint i = 0; i < OWN_BINS; i++) {
                        const uint bin = first + lane * OWN_BINS + i;
                        const bool done = index == PLANES - 1 && bin < bins;
                        missing_right[i % TALLIES] =
                            tally(missing_right[i % TALLIES], node, plane, below, feature.direction);
                        if (done && bin > 0) consider(&best, node, missing_right[i % TALLIES], bin, 0);
                        if (PLANES > 1 || has_missing) {
                            missing_left[i % TALLIES] = tally(missing_left[i % TALLIES], node, plane,
                                                              below + missing, feature.direction);
                            if (done && has_missing)
                                consider(&best, node, missing_left[i % TALLIES], 2 * bins - 1 - bin, 0);
                        }
                        below += own[i];
                    }
                }
                barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
        best = best_of((local Candidate *)scratch, best, 32);
        if (lane == 0) candidates_of(candidates, search, entry)[get_group_id(0)] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
