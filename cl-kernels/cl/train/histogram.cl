// Builds the histograms of all of a step's built children.
//
// The children's segments are laid end to end, each with a fixed charge for its flush, and the total is
// cut into equal ranges, so that work-groups finish together however uneven the nodes are.
//
// Grid: strips, by planes, by ranges. THREADS  the size of a work-group.

typedef struct {
    uint limbs;                      // 0 to record the segments and build nothing
    uint least_charge, most_charge;  // what starting on a node and flushing it costs, in rows
    // A run skips local memory if it has no more rows than the first, of a node with no more than the second.
    uint direct_rows, direct_node_rows;
} Tuning;

// A row that skips local memory costs as much as this many that do not.
#define DIRECT_COST 4

inline uint cost_of(uint2 segment, Tuning tuning) {
    const uint rows = segment.y - segment.x;
    return rows +
           min(tuning.most_charge, tuning.least_charge + (DIRECT_COST - 1) * min(rows, tuning.most_charge));
}

// Sums `value` over the threads before this one; `scratch[0]` is left holding the sum over all.
inline uint sum_before(local uint *scratch, uint value, uint active) {
    const uint thread = get_local_id(0);
    uint from = 1, through = value;
    scratch[from + thread] = value;
    for (uint distance = 1; distance < active; distance *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread >= distance) through += scratch[from + thread - distance];
        from = from == 1 ? 1 + THREADS : 1;
        scratch[from + thread] = through;
    }
    if (thread == active - 1) scratch[0] = through;
    barrier(CLK_LOCAL_MEM_FENCE);
    return through - value;
}

// The place of a work-group among the step's entries. Its range of the cost is `low..high`.
typedef struct {
    uint entry, start, low, high;
} Cursor;

// A work-group's part of one child: `first..end` of the list of its tree.
typedef struct {
    uint tree, slot, first, end;
    bool found, listed, whole, direct;
} Part;

// Moves on to the next child that has rows in the range.
inline Part next_part(Cursor *cursor, global uint *board, Map map, Growth growth, Tuning tuning,
                      global const uint2 *segments, global const uint *counts) {
    const uint low = cursor->low, high = cursor->high;
    Part part = {0};
    for (; !part.found && cursor->start < high; cursor->entry++) {
        const Task task = ON_BOARD(const Task, map.tasks)[cursor->entry / 2];
        const Child child = cursor->entry % 2 ? task.children[1] : task.children[0];
        if (child.origin != BUILT) continue;
        const uint2 segment = child_segment(board, map, growth, segments, counts, task, cursor->entry % 2);
        const uint length = segment.y - segment.x, begins = cursor->start;
        const uint ends = cursor->start = begins + cost_of(segment, tuning);

        // The charge comes first, and then the rows.
        const bool whole = is_built_whole(task, growth, segments);
        const uint first = whole ? 0 : sub_sat(low, ends - length);
        const uint end = whole ? length : min(sub_sat(high, ends - length), length);
        part.found = whole ? begins >= low : first < end;
        part.tree = task.tree, part.slot = child.slot;
        part.first = segment.x + first, part.end = segment.x + end;
        part.listed = task.parent != NONE || growth.listed_roots;
        part.whole = whole;
        part.direct = end - first <= tuning.direct_rows && length <= tuning.direct_node_rows;
    }
    return part;
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void histogram(
    global uint *board, Map map, Growth growth, Tuning tuning, global const Strip *strips,
    global const uint *first_members, global const Member *members, global const uint *restrict symbols,
    global const ulong *restrict offsets, global const float2 *restrict gradients,
    global const uint *restrict lists, global uint2 *segments, global const uint *counts,
    global long2 *pool) {
    local uint counters[2 * LOCAL_BINS] __attribute__((aligned(16)));
    global const Task *tasks = ON_BOARD(const Task, map.tasks);
    const uint thread = get_local_id(0), plane = get_group_id(1), rows = growth.page.rows;
    const Source source =
        source_of(strips[get_group_id(0)], symbols, offsets, growth.page.stride, first_members, members);

    // Each thread measures a few tasks. One work-group also records the new segments for the next step.
    const uint task_count = tasks_in(board, map), each = task_count / THREADS + 1, own = thread * each;
    const bool records = get_group_id(0) == 0 && plane == 0 && get_group_id(2) == 0;
    uint cost = 0;
    for (uint index = own; index < min(own + each, task_count); index++) {
        const Task task = tasks[index];
        for (uint side = 0; side < 2; side++) {
            const uint origin = (side ? task.children[1] : task.children[0]).origin;
            if (origin == ABSENT) continue;
            const uint2 segment = child_segment(board, map, growth, segments, counts, task, side);
            if (records) segments[task.node.left + side] = segment;
            if (origin == BUILT && tuning.limbs > 0) cost += cost_of(segment, tuning);
        }
    }
    const uint before = sum_before(counters, cost, task_count / each + 1);
    const ulong total = counters[0];
    const uint low = total * get_group_id(2) / get_num_groups(2),
               high = total * (get_group_id(2) + 1) / get_num_groups(2);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (before <= low && low - before < cost) vstore2((uint2)(own, before), 0, counters);
    barrier(CLK_LOCAL_MEM_FENCE);
    Cursor cursor = {low < high ? 2 * counters[0] : 0, low < high ? counters[1] : high, low, high};
    barrier(CLK_LOCAL_MEM_FENCE);

    // One pass of one part at a time. PoCL 5 cannot compile barriers in branches or in nested loops here.
    Part part = next_part(&cursor, board, map, growth, tuning, segments, counts);
    uint limb = 0;
    while (part.found) {
        const bool direct = part.direct || source.strip.kind == DIRECT, counts_rows = plane == map.width;
        Run run;
        run.list = part.listed ? lists + (ulong)part.tree * rows : 0;
        run.first = part.first, run.end = part.end;
        const uint output = growth.first_output + part.tree * map.width + plane;
        run.pairs = counts_rows ? 0 : gradients + (ulong)output * rows;
        run.factors = counts_rows ? (float2)(1, 1) : factors_of(rules_of(board, map, part.tree) + plane);
        run.limb = limb, run.limbs = counts_rows || direct ? 1 : tuning.limbs;
        run.sums = (global long *)histogram_of(pool, map, part.slot, plane);

        if (part.whole && limb == 0) clear_strip(source, run);
        for (uint i = thread; i < (direct ? 0 : LOCAL_BINS / 2); i += THREADS) {
            ((local uint4 *)counters)[i] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (direct) add_directly(source, run);
        else count_rows(source, run, counters);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!direct) flush(source, run, counters);

        limb = limb + 1 < run.limbs ? limb + 1 : 0;
        if (limb == 0) part = next_part(&cursor, board, map, growth, tuning, segments, counts);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
