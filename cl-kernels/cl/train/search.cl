// What the three kernels of split search share. Core's `Choice` fixes the candidates and their order.
//
// WIDTH, PLANES  the outputs of a tree, and the planes of a histogram.
// Core prints the formulas: children_gain, leaf_gain, leaf_weight and leaf_value.

typedef struct {
    uint features, categorical_features, category_words;
    uint min_rows, max_cat_to_onehot, max_cat_threshold;
} Search;

// The best split of one entry on one feature, or on one end of its categories' order.
typedef struct __attribute__((aligned(16))) {
    uint score;  // as an ordered key; 0 for none
    uint feature, ordinal;
    uint category;  // the last one that a sorted partition sets apart
} Candidate;

inline global Candidate *candidates_of(global Candidate *candidates, Search search, uint entry) {
    return candidates + (ulong)entry * (search.features + 2 * search.categorical_features);
}

// Keys compare as their floats do. Adding zero turns -0 into 0.
inline uint ordered_key(float value) {
    const uint bits = as_uint(value + 0.0f);
    return bits ^ ((int)bits < 0 ? NONE : 0x80000000u);
}

inline float ordered_value(uint key) {
    return as_float(key ^ ((int)key < 0 ? 0x80000000u : NONE));
}

inline bool is_better(Candidate one, Candidate other) {
    if (one.score != other.score) return one.score > other.score;
    return one.feature != other.feature ? one.feature < other.feature : one.ordinal < other.ordinal;
}

// The best of all threads' candidates, in blocks of `size` threads, for every thread of the block.
inline Candidate best_of(local Candidate *scratch, Candidate own, uint size) {
    const uint thread = get_local_id(0);
    scratch[thread] = own;
    for (uint step = size / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread % size < step && is_better(scratch[thread + step], own))
            scratch[thread] = own = scratch[thread + step];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch[thread / size * size];
}

// One child of a task, as the search sees it.
typedef struct {
    global const PlaneRules *rules;
    global const long2 *totals;
    global const float2 *bounds;  // null for the widest
    global long2 *slot;
    global const long2 *sibling;  // not null while the slot still holds the parent's histogram
    float min_hessian;
    uint min_rows, total_bins;
} Node;

// `derived` says whether `split_numbers` has already stored the derived histograms.
inline Node node_of(global uint *board, Map map, Search search, global long2 *pool, uint entry,
                    bool derived) {
    global const Task *task = ON_BOARD(const Task, map.tasks) + entry / 2;
    const Child child = task->children[entry % 2];
    const Node node = {
        rules_of(board, map, task->tree),
        ON_BOARD(const long2, map.totals) + entry * PLANES,
        map.bounds == NONE ? 0 : ON_BOARD(const float2, map.bounds) + entry * WIDTH,
        histogram_of(pool, map, child.slot, 0),
        child.origin == DERIVED && !derived ? histogram_of(pool, map, task->children[1 - entry % 2].slot, 0)
                                            : 0,
        ON_BOARD(const TreeRules, map.tree_rules)[task->tree].min_hessian,
        search.min_rows,
        map.total_bins,
    };
    return node;
}

inline bool may_use(global uint *board, Map map, uint entry, uint feature) {
    const Child child = ON_BOARD(const Task, map.tasks)[entry / 2].children[entry % 2];
    return child.origin != ABSENT &&
           (child.mask == NONE || (board[map.masks + child.mask + feature / 32] >> (feature % 32)) & 1);
}

inline long2 bin_of(Node node, uint plane, uint bin) {
    const ulong cell = (ulong)plane * node.total_bins + bin;
    return node.sibling ? node.slot[cell] - node.sibling[cell] : node.slot[cell];
}

// Lambda, alpha, and the least and the greatest weight.
inline float4 widest_penalty(global const PlaneRules *rules) {
    return (float4)(rules->lambda, rules->alpha, -rules->max_step, rules->max_step);
}

// What scoring a split needs of one plane.
typedef struct {
    uint index;
    long2 total;
    float4 penalty;
    float gain_share, hessian_share;
} Plane;

inline Plane plane_of(Node node, uint index) {
    global const PlaneRules *rules = node.rules + min(index, WIDTH - 1u);
    Plane plane = {index, node.totals[index], widest_penalty(rules), rules->gain_share, rules->hessian_share};
    if (node.bounds && index < WIDTH) plane.penalty.zw = node.bounds[index];
    return plane;
}

// Adds a plane to a split's tally of score, left hessian and right hessian, as core's `Grove::score`.
inline float3 tally(float3 so_far, Node node, Plane plane, long2 left, float direction) {
    const long2 right = plane.total - left;
    if (plane.index == WIDTH) return min(left.y, right.y) >= node.min_rows ? so_far : (float3)(0, 0, 0);
    const float4 sides = (float4)(convert_float2(left), convert_float2(right));
    const float3 own = (float3)(children_gain(sides, plane.penalty, direction), sides.y, sides.w);
    if (WIDTH == 1) return own;
    return (plane.index == 0 ? (float3)(0, 0, 0) : so_far) +
           own * (float3)(plane.gain_share, plane.hessian_share, plane.hessian_share);
}

// Keeps the split of a finished tally if it is allowed and better.
inline void consider(Candidate *best, Node node, float3 tallied, uint ordinal, uint category) {
    if (!(tallied.y >= node.min_hessian && tallied.z >= node.min_hessian && tallied.x > -INFINITY)) return;
    const uint score = ordered_key(tallied.x);
    if (score > best->score || (score == best->score && ordinal < best->ordinal)) {
        best->score = score, best->ordinal = ordinal, best->category = category;
    }
}

// Orders categories by core's `Grove::category_key` and then by code; from the other end if `end` is 1.
inline ulong category_rank(Node node, Feature feature, uint category, uint end) {
    float key = 0;
#pragma unroll 1
    for (uint plane = 0; plane < WIDTH; plane++) {
        const float4 penalty = widest_penalty(node.rules + plane);
        const float share = node.rules[plane].weight_share;
        const float weight =
            leaf_weight(convert_float2(bin_of(node, plane, feature.first_bin + category)), penalty) * share;
        key +=
            WIDTH == 1 ? weight : weight * (leaf_weight(convert_float2(node.totals[plane]), penalty) * share);
    }
    const ulong rank = upsample(ordered_key(key), category);
    return end ? ~rank : rank;
}

// Sums `value` over this thread and those before it, in blocks of `size` threads, the first `active` of
// which matter. `scratch` has two places for each thread. Returns the place of the results in `scratch`.
inline local long2 *running_sums(local long2 *scratch, long2 value, uint size, uint active) {
    const uint thread = get_local_id(0), threads = get_local_size(0);
    uint from = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    scratch[thread] = value;
    for (uint distance = 1; distance < active; distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread % size >= distance) value += scratch[from + thread - distance];
        from = threads - from;
        scratch[from + thread] = value;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return scratch + from;
}
