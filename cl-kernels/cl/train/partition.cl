// Splits a batch of nodes: moves each of their rows to a child, and lists the built children's rows.
//
// Rows are read in their stored order, whatever node they are in, so every byte fetched from memory is
// used. A tile counts its rows for each child in local memory, and then reserves room in the children's
// segments with one global atomic each. Tiles land in any order, which integer sums cannot notice.
//
// Grid: any number of groups of 256 threads, by the trees that the batch touches.
// PARTITION_TASKS  the most tasks in a batch.
// PARTITION_ROWS   the rows of a tile that each thread holds.

typedef struct {
    uint first_task, tasks, first_tree, trees;
    uint first_node, nodes;  // the range of ids in which the tasks' parents lie
    uint task_of;            // on the board, the task of each of those nodes; NONE if they are in order
} Batch;

kernel __attribute__((reqd_work_group_size(256, 1, 1))) void partition(
    global uint *board, Map map, Growth growth, Batch batch, global const Feature *features,
    global const uint *restrict symbols, global const ulong *restrict offsets,
    global POSITION *restrict positions, global uint *restrict lists, global const uint2 *segments,
    global uint *counts, global long2 *pool) {
    local Route routes[PARTITION_TASKS];
    local uint2 room[PARTITION_TASKS];
    local uint listed[2 * PARTITION_TASKS], places[2 * PARTITION_TASKS];
    const uint thread = get_local_id(0), tree = batch.first_tree + get_group_id(1), rows = growth.page.rows;
    positions += (ulong)tree * rows;
    lists += (ulong)tree * rows;

    batch.tasks = min(batch.tasks, tasks_in(board, map));
    const uint tile = 256 * PARTITION_ROWS;
    for (uint i = thread; i < batch.tasks && get_group_id(0) * tile < rows; i += 256) {
        const Task task = ON_BOARD(const Task, map.tasks)[batch.first_task + i];
        Route route = {0};
        if (task.tree == tree && task.node.feature != NONE) {
            route = route_of(task.node, features);
            route.flags |= (task.children[0].origin == BUILT ? LISTS_LEFT : 0) |
                           (task.children[1].origin == BUILT ? LISTS_LEFT << 1 : 0);
            room[i] = segments[task.parent];
        }
        routes[i] = route;
        listed[2 * i] = listed[2 * i + 1] = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint first = get_group_id(0) * tile; first < rows && batch.tasks > 0;
         first += get_num_groups(0) * tile) {
        // For each row: its task and then its entry, or NONE; and what was fetched and then its rank.
        uint targets[PARTITION_ROWS], held[PARTITION_ROWS];
#pragma unroll
        for (uint i = 0; i < PARTITION_ROWS; i++) {
            const uint row = first + i * 256 + thread;
            targets[i] = row < rows ? positions[row] - batch.first_node : NONE;
        }
#pragma unroll
        for (uint i = 0; i < PARTITION_ROWS; i++) {
            uint task = targets[i] < batch.nodes ? targets[i] : NONE;
            if (task != NONE && batch.task_of != NONE) task = board[batch.task_of + task] - batch.first_task;
            targets[i] = task < batch.tasks && routes[task].flags ? task : NONE;
            if (targets[i] != NONE) {
                held[i] = fetch(routes[task], symbols, offsets, growth.page, first + i * 256 + thread);
            }
        }
#pragma unroll
        for (uint i = 0; i < PARTITION_ROWS; i++) {
            if (targets[i] == NONE) continue;
            const Route route = routes[targets[i]];
            const uint side = side_of(route, held[i], board + map.categories);
            positions[first + i * 256 + thread] = route.left + side;
            targets[i] = route.flags & (LISTS_LEFT << side) ? 2 * targets[i] + side : NONE;
            if (targets[i] != NONE) held[i] = atomic_inc(listed + targets[i]);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint entry = thread; entry < 2 * batch.tasks; entry += 256) {
            const uint count = listed[entry];
            if (count == 0) continue;
            const uint before = atomic_add(counts + routes[entry / 2].left + entry % 2, count);
            places[entry] = entry % 2 ? room[entry / 2].y - before - count : room[entry / 2].x + before;
            listed[entry] = 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

#pragma unroll
        for (uint i = 0; i < PARTITION_ROWS; i++) {
            if (targets[i] != NONE) lists[places[targets[i]] + held[i]] = first + i * 256 + thread;
        }
    }
    clear_slots(board, map, growth, segments, pool, batch.first_task, batch.tasks);
}
