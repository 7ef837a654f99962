// The types that all growth kernels share; core's `train::grow` says what they mean.
//
// Everything small lives in one buffer, the board, so that a step costs one write and one read.
// A pair of sums is a long2: gradient, then hessian.
//
// No kernel returns ahead of a barrier, even where all threads would: PoCL 3.1 then miscompiles what follows.

#define NONE 0xffffffffu

#define ABSENT 0
#define BUILT 1
#define DERIVED 2

typedef struct {
    uint feature, bin, default_left, left;
} BinNode;

typedef struct {
    uint origin, slot, mask;
} Child;

// A task whose node is a leaf, and which is no root, stands for a node that was not split.
typedef struct {
    uint tree, parent;
    BinNode node;
    Child children[2];
} Task;

typedef struct {
    float score;
    uint feature, bin, default_left;
} Choice;

typedef struct {
    float gradient_factor, hessian_factor, lambda, alpha, max_step;
    float gain_share, hessian_share, weight_share, leaf_factors[2];
} PlaneRules;

typedef struct {
    float min_hessian, min_gain;
} TreeRules;

typedef struct __attribute__((aligned(16))) {
    uint first_bin;
    uint place;  // dense: the first bit of its symbol in a row; sparse: the entry for an unknown category
    ushort bins;
    uchar bits, categorical;
    float direction;
} Feature;

// Where things are on the board, in words, and the sizes that every kernel needs.
typedef struct {
    uint plane_rules, tree_rules;
    uint root_counts;  // by tree: the rows that are not idle
    uint tasks, task_count;
    uint counted;  // the true number of tasks, where the host knows only a bound; otherwise NONE
    uint totals;   // by entry and plane
    uint bounds;   // by entry and output; NONE if every node has the widest
    uint masks, categories;
    uint reports, report_words;  // by entry: a Choice, the left sums by plane, a category set
    uint keep;
    uint width, planes, total_bins;
} Map;

#define ON_BOARD(type, place) ((global type *)(board + (place)))

inline uint tasks_in(global uint *board, Map map) {
    return map.counted == NONE ? map.task_count : board[map.counted];
}

inline global const PlaneRules *rules_of(global uint *board, Map map, uint tree) {
    return ON_BOARD(const PlaneRules, map.plane_rules) + tree * map.width;
}

inline float2 factors_of(global const PlaneRules *rules) {
    return (float2)(rules->gradient_factor, rules->hessian_factor);
}

inline global long2 *histogram_of(global long2 *pool, Map map, uint slot, uint plane) {
    return pool + ((ulong)slot * map.planes + plane) * map.total_bins;
}
