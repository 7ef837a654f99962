// The bookkeeping of the partition.
//
// Each tree has a list of `rows` row numbers, and each node a segment of it, inside its parent's: the
// left child's at the front and the right child's at the back. Only a built child's segment is filled,
// and only those rows are counted; its sibling's length is what remains.

typedef struct {
    PageShape page;
    uint first_output;
    uint listed_roots;  // 1 if idle rows are left out, and 0 if a root is simply rows 0, 1, 2…
    uint whole_rows;    // one work-group builds, and clears, the child of a node with fewer rows than this
    uint clears;        // 0 to add to what the slots hold
} Growth;

inline uint2 parent_segment(Task task, Growth growth, global const uint2 *segments) {
    return task.parent == NONE ? (uint2)(0, growth.page.rows) : segments[task.parent];
}

inline bool is_built_whole(Task task, Growth growth, global const uint2 *segments) {
    if (growth.whole_rows == 0) return false;
    const uint2 parent = parent_segment(task, growth, segments);
    return parent.y - parent.x < growth.whole_rows;
}

// Valid once the step's partition has run, for a child that is not absent.
inline uint2 child_segment(global uint *board, Map map, Growth growth, global const uint2 *segments,
                           global const uint *counts, Task task, uint side) {
    const uint2 parent = parent_segment(task, growth, segments);
    if (task.parent == NONE) {
        return (uint2)(0, growth.listed_roots ? board[map.root_counts + task.tree] : parent.y);
    }
    const bool counted = (side ? task.children[1] : task.children[0]).origin == BUILT;
    const uint count = counts[task.node.left + (counted ? side : 1 - side)];
    const uint rows = counted ? count : parent.y - parent.x - count;
    return side ? (uint2)(parent.y - rows, parent.y) : (uint2)(parent.x, parent.x + rows);
}

// Zeroes the slots that several work-groups will add to. The whole grid calls it.
inline void clear_slots(global uint *board, Map map, Growth growth, global const uint2 *segments,
                        global long2 *pool, uint first_task, uint tasks) {
    const uint groups = get_num_groups(0) * get_num_groups(1);
    const uint parts = max(groups / max(tasks, 1u), 1u);
    const ulong cells = (ulong)map.planes * map.total_bins;
    for (uint job = get_group_id(1) * get_num_groups(0) + get_group_id(0); job < tasks * parts;
         job += groups) {
        const Task task = ON_BOARD(const Task, map.tasks)[first_task + job / parts];
        for (uint side = 0; side < 2; side++) {
            const Child child = side ? task.children[1] : task.children[0];
            if (!growth.clears || child.origin != BUILT || is_built_whole(task, growth, segments)) continue;
            global long2 *slot = histogram_of(pool, map, child.slot, 0);
            const ulong step = (ulong)parts * get_local_size(0);
            for (ulong cell = job % parts * get_local_size(0) + get_local_id(0); cell < cells; cell += step) {
                slot[cell] = 0;
            }
        }
    }
}

// For a step that has no partition to do it. Grid: any.
kernel void clear(global uint *board, Map map, Growth growth, global long2 *pool) {
    clear_slots(board, map, growth, 0, pool, 0, map.task_count);
}

// A row's gradient and hessian in fixed point, as core's `Sums::of_row`.
inline long2 fixed_point(float2 pair, float2 factors) {
    const long2 rounded = convert_long2_rte(pair * factors);
    return (long2)(rounded.x, pair.y > 0 ? max(rounded.y, 1L) : rounded.y);
}
