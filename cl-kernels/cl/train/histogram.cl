// Builds the histograms of all of a step's built children.
//
// The children's segments are laid end to end, each with a fixed charge for its flush, and the total is
// cut into equal ranges, so that work-groups finish together however uneven the nodes are.
//
// Grid: strips, by planes, by ranges. THREADS  the size of a work-group: 256 or 512.

typedef struct {
    uint limbs;        // 0 to record the segments and build nothing
    uint node_charge;  // what a flush costs, in rows
    // A run skips local memory if it has no more rows than the first, of a node with no more than the second.
    uint direct_rows, direct_node_rows;
} Tuning;

// A row that skips local memory costs as much as this many that do not.
#define DIRECT_COST 4

inline uint cost_of(uint2 segment, Tuning tuning) {
    const uint rows = segment.y - segment.x;
    return rows + min(tuning.node_charge, 16 + (DIRECT_COST - 1) * min(rows, tuning.node_charge));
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

inline void build_run(Source source, Run run, bool direct, local uint *counters) {
    if (direct) add_directly(source, run);
    for (run.limb = 0; run.limb < (direct ? 0 : run.limbs); run.limb++) {
        for (uint i = get_local_id(0); i < (HESSIANS + LOCAL_BINS) / 4; i += THREADS)
            ((local uint4 *)counters)[i] = BIAS;
        barrier(CLK_LOCAL_MEM_FENCE);
        count_rows(source, run, counters);
        barrier(CLK_LOCAL_MEM_FENCE);
        flush(source, run, counters);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void histogram(
    global uint *board, Map map, Growth growth, Tuning tuning, global const Strip *strips,
    global const uint *first_members, global const Member *members, global const uint *restrict symbols,
    global const ulong *restrict offsets, global const float2 *restrict gradients,
    global const uint *restrict lists, global uint2 *segments, global const uint *counts,
    global long2 *pool) {
    local uint counters[HESSIANS + LOCAL_BINS] __attribute__((aligned(16)));
    global const Task *tasks = ON_BOARD(const Task, map.tasks);
    const uint thread = get_local_id(0), plane = get_group_id(1), rows = growth.page.rows;
    const Source source =
        source_of(strips[get_group_id(0)], symbols, offsets, growth.page.stride, first_members, members);

    // Each thread measures a few tasks. One work-group also records the new segments for the next step.
    const uint each = (map.task_count + THREADS - 1) / THREADS, own = thread * each;
    const bool records = get_group_id(0) == 0 && plane == 0 && get_group_id(2) == 0;
    uint cost = 0;
    for (uint index = own; index < min(own + each, map.task_count); index++) {
        const Task task = tasks[index];
        for (uint side = 0; side < 2; side++) {
            const uint origin = (side ? task.children[1] : task.children[0]).origin;
            if (origin == ABSENT) continue;
            const uint2 segment = child_segment(board, map, growth, segments, counts, task, side);
            if (records) segments[task.node.left + side] = segment;
            if (origin == BUILT && tuning.limbs > 0) cost += cost_of(segment, tuning);
        }
    }
    const uint before = sum_before(counters, cost, (map.task_count + each - 1) / each);
    const ulong total = counters[0];
    const uint low = total * get_group_id(2) / get_num_groups(2),
               high = total * (get_group_id(2) + 1) / get_num_groups(2);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (before <= low && low - before < cost) vstore2((uint2)(own, before), 0, counters);
    barrier(CLK_LOCAL_MEM_FENCE);
    uint entry = low < high ? 2 * counters[0] : 0, start = low < high ? counters[1] : high;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (; start < high; entry++) {
        const Task task = tasks[entry / 2];
        const Child child = entry % 2 ? task.children[1] : task.children[0];
        if (child.origin != BUILT) continue;
        const uint2 segment = child_segment(board, map, growth, segments, counts, task, entry % 2);
        const uint length = segment.y - segment.x, begins = start;
        start += cost_of(segment, tuning);

        // Rounding cannot lose a row, since both ranges at a boundary work it out alike.
        const bool whole = is_built_whole(task, growth, segments);
        const float rows_per_cost = native_divide((float)length, (float)(start - begins));
        const uint first = whole ? 0 : min((uint)(sub_sat(low, begins) * rows_per_cost), length);
        const uint end =
            whole || high >= start ? length : min((uint)((high - begins) * rows_per_cost), length);
        if (whole ? begins < low : first == end || start <= low) continue;

        Run run = {0,
                   segment.x + first,
                   segment.x + end,
                   0,
                   (float2)(1, 1),
                   0,
                   1,
                   (global long *)histogram_of(pool, map, child.slot, plane)};
        if (task.parent != NONE || growth.listed_roots) run.list = lists + (ulong)task.tree * rows;
        if (plane < map.width) {
            run.pairs = gradients + (ulong)(growth.first_output + task.tree * map.width + plane) * rows;
            run.factors = factors_of(rules_of(board, map, task.tree) + plane);
            run.limbs = tuning.limbs;
        }
        if (whole) clear_strip(source, run);
        barrier(CLK_GLOBAL_MEM_FENCE);
        const bool is_short = end - first <= tuning.direct_rows && length <= tuning.direct_node_rows;
        build_run(source, run, is_short || source.strip.kind == DIRECT, counters);
    }
}
