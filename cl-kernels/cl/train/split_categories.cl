// Finds a child's best split on one categorical feature, with missing values on one side.
//
// A sorted partition needs only one end of the categories' order, so nothing is sorted whole. Each thread
// offers the next of its own categories; the offers that come before every thread's second-next are
// certainly the next in order, and are ranked and scored together.
//
// Grid: categorical features times 2 ends, by any number of groups that share the entries. Work-groups have
// 256 threads.

// One category goes right. End 0 sends missing values left, and end 1 sends them right.
inline void split_one_hot(Candidate *best, Node node, Feature feature, uint end) {
    for (uint category = get_local_id(0); category < feature.bins; category += 256) {
        float3 tallied = 0;
        for (uint index = 0; index < PLANES; index++) {
            const Plane plane = plane_of(node, index);
            long2 all = end ? 0 : plane.total;
            for (uint bin = 0; bin < (end ? feature.bins : 0); bin++)
                all += bin_of(node, index, feature.first_bin + bin);
            tallied = tally(tallied, node, plane, all - bin_of(node, index, feature.first_bin + category), 0);
        }
        consider(best, node, tallied, 2 * category + end, category);
    }
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void split_categories(
    global uint *board, Map map, Search search, global const Feature *features,
    global const uint *categorical, global long2 *pool, global Candidate *candidates) {
    local long2 scratch[2 * 256], passed[PLANES];
    local ulong offers[256], seconds[256], ranked[256];
    local uint taken;
    const uint thread = get_local_id(0), entries = 2 * tasks_in(board, map), end = get_group_id(0) % 2;

    for (uint entry = get_group_id(1); entry < entries; entry += get_num_groups(1)) {
        Candidate best = {0, categorical[get_group_id(0) / 2], 0, 0};
        const Feature feature = features[best.feature];
        const Node node = node_of(board, map, search, pool, entry, map.keep);
        const bool searched = may_use(board, map, entry, best.feature),
                   one_hot = feature.bins < search.max_cat_to_onehot;
        if (searched && one_hot) split_one_hot(&best, node, feature, end);

        const uint wanted =
            searched && !one_hot ? sub_sat(min(search.max_cat_threshold, (uint)feature.bins), 1u) : 0;
        const uint offering = min((uint)feature.bins, 256u);
        ulong next = 0, second = 0, last = 0;
        for (uint done = 0; done < wanted;) {
            if (next <= last) {
                next = second = ULONG_MAX;
#pragma unroll 4
                for (uint category = thread; category < feature.bins; category += 256) {
                    const ulong rank = category_rank(node, feature, category, end);
                    if (rank <= last) continue;
                    second = min(second, max(next, rank));
                    next = min(next, rank);
                }
            }
            offers[thread] = next, seconds[thread] = second;
            if (thread == 0) taken = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            uint place = 0;
            bool certain = next != ULONG_MAX;
            for (uint other = 0; other < offering; other++) {
                place += offers[other] < next;
                certain &= next < seconds[other];
            }
            if (certain && done + place < wanted) {
                ranked[place] = next;
                atomic_inc(&taken);
            }
            barrier(CLK_LOCAL_MEM_FENCE);

            const uint count = taken;
            const uint category = thread < count ? (uint)(end ? ~ranked[thread] : ranked[thread]) : 0;
            last = ranked[count - 1];
            float3 tallied = 0;
            for (uint index = 0; index < PLANES; index++) {
                const Plane plane = plane_of(node, index);
                long2 own = bin_of(node, index, feature.first_bin + category);
                if (thread == 0 && done > 0) own += passed[index];
                local const long2 *running = running_sums(scratch, own, 256, count);
                if (thread == 0) passed[index] = running[count - 1];
                tallied =
                    tally(tallied, node, plane, end ? running[thread] : plane.total - running[thread], 0);
            }
            if (thread < count) consider(&best, node, tallied, end * feature.bins + done + thread, category);
            done += count;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        best = best_of((local Candidate *)scratch, best, 256);
        if (thread == 0) candidates_of(candidates, search, entry)[search.features + get_group_id(0)] = best;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
