// Puts every row in the root of each tree, and adds up the roots' sums.
//
// Grid: any number of groups of 256 threads, by trees. The totals and root counts start at zero.
// Gradients are [output][row]; positions and lists are [tree][row].

#define PLANT_ROWS 8

inline bool is_idle(global const float2 *pairs, global const PlaneRules *rules, uint rows, uint width,
                    uint row) {
    bool idle = true;
    for (uint output = 0; output < width; output++) {
        idle &= all(fixed_point(pairs[(ulong)output * rows + row], factors_of(rules + output)) == 0);
    }
    return idle;
}

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void plant(global uint *board, Map map, Growth growth,
                                                                   global const float2 *gradients,
                                                                   global POSITION *positions,
                                                                   global uint *lists, global uint *counts,
                                                                   uint nodes, global long2 *pool) {
    local long2 partial[256];
    local uint listed, first_place;
    const uint thread = get_local_id(0), tree = get_group_id(1), rows = growth.page.rows;
    global const float2 *pairs = gradients + (ulong)(growth.first_output + tree * map.width) * rows;
    global long *totals = ON_BOARD(long, map.totals) + 4 * tree * map.planes;
    global const PlaneRules *rules = rules_of(board, map, tree);
    positions += (ulong)tree * rows;

    const uint grid = get_global_size(0) * get_global_size(1);
    for (uint node = tree * get_global_size(0) + get_global_id(0); node < nodes; node += grid)
        counts[node] = 0;
    clear_slots(board, map, growth, 0, pool, 0, map.task_count);

    for (uint output = 0; output < map.width; output++) {
        const float2 factors = factors_of(rules + output);
        long2 sum = 0;
#pragma unroll 4
        for (uint row = get_global_id(0); row < rows; row += get_global_size(0)) {
            sum += fixed_point(pairs[(ulong)output * rows + row], factors);
            if (!growth.listed_roots) positions[row] = tree;
        }
        partial[thread] = sum;
        for (uint half_size = 128; half_size > 0; half_size /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (thread < half_size) partial[thread] += partial[thread + half_size];
        }
        if (thread == 0) {
            add64(totals + 2 * output, partial[0].x);
            add64(totals + 2 * output + 1, partial[0].y);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    const uint tile = 256 * PLANT_ROWS, listed_rows = growth.listed_roots ? rows : 0;
    for (uint first = get_group_id(0) * tile; first < listed_rows; first += get_num_groups(0) * tile) {
        if (thread == 0) listed = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint ranks[PLANT_ROWS];
#pragma unroll
        for (uint i = 0; i < PLANT_ROWS; i++) {
            const uint row = first + i * 256 + thread;
            ranks[i] =
                row < rows && !is_idle(pairs, rules, rows, map.width, row) ? atomic_inc(&listed) : NONE;
            if (row < rows) positions[row] = ranks[i] == NONE ? IDLE : tree;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread == 0) {
            first_place = atomic_add(board + map.root_counts + tree, listed);
            if (map.planes > map.width) add64(totals + 2 * map.width + 1, listed);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (uint i = 0; i < PLANT_ROWS; i++) {
            if (ranks[i] != NONE)
                lists[(ulong)tree * rows + first_place + ranks[i]] = first + i * 256 + thread;
        }
    }
}
