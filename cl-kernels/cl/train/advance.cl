// Takes a split with no word from the host: writes the task and the totals of the next step. The host takes
// the same decision from the report.
//
// In growth by levels, the next step's task `n` splits this level's node `n`, and each node is written with
// its leaf value. In a sprint, tasks take the next free place, and a table says which one a node has.

// Places on the board. `tasks` is NONE if the host makes the next step.
typedef struct {
    uint tasks, totals;
    uint least_gains;    // by tree
    uint first_node;     // the first of this level, or of the table
    uint cleared_cells;  // of each built slot: all, or none if the next step clears its own
    // Levels.
    uint nodes, values;  // by node id
    uint trees;
    uint masks, mask_words;  // the next level's first feature set; NONE for all features
    // Sprints. `task_of` is NONE in growth by levels.
    uint task_of;
    uint tallies;  // for this step and then the next: its tasks, and those of the sprint's steps before it
    uint capacity;
    uint slots, slot_count, first_child;
} Next;

// What taking a node's split needs. It is all read before anything is written, so that the reads overlap.
typedef struct {
    Task task;
    long2 total, last_total;  // of the first plane and of the last
    float4 penalty;
    float2 leaf_factors;
    float least_gain;
    uint earlier_tasks;
} Prospect;

inline void read_prospect(Prospect *prospect, global uint *board, Next next, Task task, Node node) {
    prospect->task = task;
    prospect->total = node.totals[0], prospect->last_total = node.totals[PLANES - 1];
    prospect->penalty = widest_penalty(node.rules);
    prospect->leaf_factors = vload2(0, node.rules->leaf_factors);
    prospect->least_gain = ON_BOARD(const float, next.least_gains)[task.tree];
    prospect->earlier_tasks = next.task_of == NONE ? 0 : board[next.tallies] + board[next.tallies + 1];
}

inline void set_leaf(global uint *board, Next next, Prospect prospect, uint id, long2 sums) {
    const BinNode leaf = {NONE, 0, 0, id};
    const float weight = leaf_weight(convert_float2(sums), prospect.penalty);
    ON_BOARD(BinNode, next.nodes)[id] = leaf;
    board[next.values + id] = as_uint(leaf_value(weight, prospect.leaf_factors));
}

// A place among the next step's tasks; NONE if it has no room, or the sprint no slot.
inline uint claim_task(global uint *board, Next next, uint earlier_tasks) {
    const uint index = atomic_inc(board + next.tallies + 2);
    if (index < min(next.capacity, next.slot_count - earlier_tasks)) return index;
    atomic_dec(board + next.tallies + 2);
    return NONE;
}

// `left` is what the split sends left, of the first plane and then of the last. Returns the slot to build, or
// NONE.
inline uint advance(global uint *board, Next next, Prospect prospect, uint entry, float score, BinNode test,
                    long4 left) {
    const Task task = prospect.task;
    const Child own = entry % 2 ? task.children[1] : task.children[0];
    const uint id = task.node.left + entry % 2;
    if (task.parent == NONE && entry % 2 == 1) return NONE;
    const long4 right = (long4)(prospect.total, prospect.last_total) - left;
    const bool gains =
        test.feature != NONE &&
        score - leaf_gain(convert_float2(prospect.total), prospect.penalty) >= prospect.least_gain;
    uint index = id - next.first_node;
    Child built = {BUILT, 0, own.mask};
    if (next.task_of == NONE) {
        test.left = next.trees + 2 * id;
        // The levels so far have used as many slots as this one has nodes.
        built.slot = next.first_node + next.trees + index;
        built.mask = next.masks == NONE ? NONE : next.masks + task.tree * next.mask_words;
        if (task.parent == NONE) set_leaf(board, next, prospect, id, prospect.total);
        if (gains) {
            ON_BOARD(BinNode, next.nodes)[id] = test;
            set_leaf(board, next, prospect, test.left, left.lo);
            set_leaf(board, next, prospect, test.left + 1, right.lo);
        }
    } else {
        if (entry == 0) board[next.tallies + 3] = prospect.earlier_tasks;
        index = gains ? claim_task(board, next, prospect.earlier_tasks) : NONE;
        board[next.task_of + id - next.first_node] = index;
        if (index == NONE) return NONE;
        test.left = next.first_child + 2 * (prospect.earlier_tasks + index);
        built.slot = board[next.slots + prospect.earlier_tasks + index];
    }

    // Written in place, these nested initialisers crash the compiler of Mesa 22.3.
    const Child absent = {ABSENT, 0, NONE}, derived = {DERIVED, own.slot, built.mask};
    Task made = {task.tree, id, {NONE, 0, 0, test.left}, {absent, absent}};
    if (gains) {
        global long2 *totals = ON_BOARD(long2, next.totals) + 2 * index * PLANES;
        totals[0] = left.lo, totals[PLANES] = right.lo;
        if (PLANES > 1) totals[1] = left.hi, totals[PLANES + 1] = right.hi;
        made.node = test;
        made.children[0] = left.w <= right.w ? built : derived;
        made.children[1] = left.w <= right.w ? derived : built;
    }
    ON_BOARD(Task, next.tasks)[index] = made;
    return gains ? built.slot : NONE;
}
