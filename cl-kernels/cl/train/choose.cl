// Picks each child's best candidate, and reports it with its left sums and its category set.
//
// Grid: any number of groups of 256 threads, which share the entries.

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void choose(global uint *board, Map map,
                                                                    Search search, Next next,
                                                                    global const Feature *features,
                                                                    global long2 *pool,
                                                                    global Candidate *candidates) {
    local Candidate scratch[256];
    local long2 sums[256];
    local uint built;
    const uint thread = get_local_id(0), entries = 2 * tasks_in(board, map);
    for (uint entry = get_group_id(0); entry < entries; entry += get_num_groups(0)) {
        Candidate best = {0, NONE, 0, 0};
        for (uint i = thread; i < search.features + 2 * search.categorical_features; i += 256) {
            const Candidate other = candidates_of(candidates, search, entry)[i];
            if (is_better(other, best)) best = other;
        }
        const Node node = node_of(board, map, search, pool, entry, map.keep);
        Prospect prospect;
        read_prospect(&prospect, board, next, ON_BOARD(const Task, map.tasks)[entry / 2], node);
        const uint report = map.reports + entry * map.report_words, set = report + 4 + 4 * PLANES;
        for (uint word = thread; word < search.category_words; word += 256) board[set + word] = 0;
        barrier(CLK_GLOBAL_MEM_FENCE);
        best = best_of(scratch, best, 256);

        const bool found = best.score != 0;
        const Feature feature = features[found ? best.feature : 0];
        const bool one_hot = feature.categorical && feature.bins < search.max_cat_to_onehot;
        const uint end = one_hot ? best.ordinal % 2 : best.ordinal >= feature.bins;
        Choice choice = {-INFINITY, NONE, 0, 0};
        if (found) {
            choice.score = ordered_value(best.score), choice.feature = best.feature;
            choice.default_left = feature.categorical ? !end : end;
            if (!feature.categorical) choice.bin = end ? 2 * feature.bins - 1 - best.ordinal : best.ordinal;
        }
        const ulong last =
            found && feature.categorical && !one_hot ? category_rank(node, feature, best.category, end) : 0;

        long4 left = 0;
        for (uint plane = 0; plane < (found ? PLANES : 0); plane++) {
            // The side that has no missing values.
            long2 own = 0;
            for (uint bin = thread; bin < feature.bins; bin += 256) {
                bool right = bin >= choice.bin;
                if (feature.categorical) {
                    right = one_hot ? bin == best.category
                                    : (category_rank(node, feature, bin, end) <= last) != end;
                    if (right && plane == 0) atomic_or(board + set + bin / 32, 1u << (bin % 32));
                }
                if (right == choice.default_left) own += bin_of(node, plane, feature.first_bin + bin);
            }
            sums[thread] = own;
            barrier(CLK_LOCAL_MEM_FENCE);
            for (uint other = thread + 16; thread < 16 && other < 256; other += 16) own += sums[other];
            if (thread < 16) sums[thread] = own;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (thread == 0) {
                for (uint other = 1; other < 16; other++) own += sums[other];
                left.hi = choice.default_left ? node.totals[plane] - own : own;
                if (plane == 0) left.lo = left.hi;
                ON_BOARD(long2, report + 4)[plane] = left.hi;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }

        if (thread == 0) {
            *ON_BOARD(Choice, report) = choice;
            const BinNode test = {choice.feature, feature.categorical ? set : choice.bin, choice.default_left,
                                  0};
            const bool advances = WIDTH == 1 && next.tasks != NONE;
            built = advances ? advance(board, next, prospect, entry, choice.score, test, left) : NONE;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint slot = built;
        for (uint cell = thread; cell < next.cleared_cells && slot != NONE; cell += 256)
            histogram_of(pool, map, slot, 0)[cell] = 0;
    }
}
