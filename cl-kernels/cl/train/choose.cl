// Picks each child's best candidate, and reports it with its left sums and its category set.
//
// In growth by levels it then takes the split: it writes the node, the children's leaf values, and the
// task and totals of the next level, whose task `n` splits this level's node `n`.
//
// Grid: one work-group of 256 threads for each entry.

// Places on the board. `tasks` is NONE in growth step by step.
typedef struct {
    uint tasks, totals;  // of the next level
    uint nodes, values;  // by node id
    uint trees;
    uint first_node;         // of this level, which is also the number of nodes before it
    uint masks, mask_words;  // the next level's first feature set; NONE for all features
} NextLevel;

inline void set_leaf(global uint *board, NextLevel next, Node node, uint id, long2 sums) {
    const float weight = leaf_weight(convert_float2(sums), widest_penalty(node.rules));
    const BinNode leaf = {NONE, 0, 0, id};
    ON_BOARD(BinNode, next.nodes)[id] = leaf;
    ON_BOARD(float, next.values)
    [id] = leaf_value(weight, (float2)(node.rules->leaf_factors[0], node.rules->leaf_factors[1]));
}

// `test` is the chosen split. The host takes the same decision from the report.
inline void take_split(global uint *board, Map map, NextLevel next, Node node, uint entry, float score,
                       BinNode test, global const long2 *left) {
    const Task task = ON_BOARD(const Task, map.tasks)[entry / 2];
    const uint id = task.node.left + entry % 2, index = id - next.first_node;
    if (task.parent == NONE && entry % 2 == 1) return;
    if (task.parent == NONE) set_leaf(board, next, node, id, node.totals[0]);

    // Written in place, these nested initialisers crash the compiler of Mesa 22.3.
    const Child absent = {ABSENT, 0, NONE};
    Task made = {task.tree, id, {NONE, 0, 0, next.trees + 2 * id}, {absent, absent}};
    const float min_gain = ON_BOARD(const TreeRules, map.tree_rules)[task.tree].min_gain;
    if (test.feature != NONE &&
        score - leaf_gain(convert_float2(node.totals[0]), widest_penalty(node.rules)) >= min_gain) {
        test.left = made.node.left;
        ON_BOARD(BinNode, next.nodes)[id] = made.node = test;
        set_leaf(board, next, node, test.left, left[0]);
        set_leaf(board, next, node, test.left + 1, node.totals[0] - left[0]);
        global long2 *totals = ON_BOARD(long2, next.totals) + 2 * index * PLANES;
        for (uint plane = 0; plane < PLANES; plane++) {
            totals[plane] = left[plane];
            totals[PLANES + plane] = node.totals[plane] - left[plane];
        }
        // The levels so far have used as many slots as this one has nodes.
        const uint mask = next.masks == NONE ? NONE : next.masks + task.tree * next.mask_words;
        const Child built = {BUILT, next.first_node + next.trees + index, mask};
        const Child derived = {DERIVED, (entry % 2 ? task.children[1] : task.children[0]).slot, mask};
        const bool left_is_smaller = totals[PLANES - 1].y <= totals[2 * PLANES - 1].y;
        made.children[0] = left_is_smaller ? built : derived;
        made.children[1] = left_is_smaller ? derived : built;
    }
    ON_BOARD(Task, next.tasks)[index] = made;
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void choose(global uint *board, Map map,
                                                                    Search search, NextLevel next,
                                                                    global const Feature *features,
                                                                    global long2 *pool,
                                                                    global Candidate *candidates) {
    local Candidate scratch[256];
    local long4 sums[256];
    const uint thread = get_local_id(0), entry = get_group_id(0),
               report = map.reports + entry * map.report_words;
    const bool absent = ON_BOARD(const Task, map.tasks)[entry / 2].children[entry % 2].origin == ABSENT;
    const Node node = node_of(board, map, search, pool, entry, map.keep);
    global long2 *left = ON_BOARD(long2, report + 4);
    const uint set = report + 4 + 4 * PLANES;

    Candidate best = {0, NONE, 0, 0};
    const uint count = absent ? 0 : search.features + 2 * search.categorical_features;
    for (uint i = thread; i < count; i += 256) {
        const Candidate other = candidates_of(candidates, search, entry)[i];
        if (is_better(other, best)) best = other;
    }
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

    for (uint plane = 0; plane < (found ? PLANES : 0); plane++) {
        // The present values that go left, and those that go right.
        long4 own = 0;
        for (uint bin = thread; bin < feature.bins; bin += 256) {
            bool right = bin >= choice.bin;
            if (feature.categorical) {
                right =
                    one_hot ? bin == best.category : (category_rank(node, feature, bin, end) <= last) != end;
                if (right && plane == 0) atomic_or(board + set + bin / 32, 1u << (bin % 32));
            }
            const long2 term = bin_of(node, plane, feature.first_bin + bin);
            own += right ? (long4)(0, 0, term) : (long4)(term, 0, 0);
        }
        sums[thread] = own;
        for (uint step = 128; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (thread < step) sums[thread] += sums[thread + step];
        }
        if (thread == 0) left[plane] = choice.default_left ? node.totals[plane] - sums[0].zw : sums[0].xy;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (thread == 0) {
        *ON_BOARD(Choice, report) = choice;
        const BinNode test = {choice.feature, feature.categorical ? set : choice.bin, choice.default_left, 0};
        if (next.tasks != NONE) take_split(board, map, next, node, entry, choice.score, test, left);
    }
}
