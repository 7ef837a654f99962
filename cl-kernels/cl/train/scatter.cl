// Splits nodes and builds their children's histograms in one pass, with global atomics. It is for dense pages
// so small that a second launch would cost more than those do. It keeps no segments, and clears no slots.
//
// Grid: SCATTER_THREADS for each row, in groups of 256, by trees. Two neighbouring threads add a cell's
// gradient and hessian, which makes one request to memory.

kernel void scatter(global uint *board, Map map, Growth growth, Batch batch, uint feature_count,
                    global const Feature *restrict features, global const uint *restrict symbols,
                    global const float2 *restrict gradients, global POSITION *restrict positions,
                    global long2 *restrict pool) {
    const uint tree = get_group_id(1), rows = growth.page.rows, tasks = tasks_in(board, map);
    const uint row = get_global_id(0) / SCATTER_THREADS, lane = get_local_id(0) % SCATTER_THREADS;
    global POSITION *position = positions + (ulong)tree * rows + row;
    uint index = row < rows ? *position - batch.first_node : NONE;
    barrier(CLK_GLOBAL_MEM_FENCE);

    if (index >= batch.nodes) return;
    if (batch.task_of != NONE) index = board[batch.task_of + index];
    if (index >= tasks) return;
    const Task task = ON_BOARD(const Task, map.tasks)[index];
    if (task.node.feature == NONE) return;
    const Route route = route_of(task.node, features);
    const uint side = side_of(route, fetch(route, symbols, 0, growth.page, row), board + map.categories);
    if (lane == 0) *position = route.left + side;

    const Child child = side ? task.children[1] : task.children[0];
    for (uint plane = 0; plane < map.planes && child.origin == BUILT; plane++) {
        const ulong output = growth.first_output + tree * map.width + plane;
        const long2 term = plane == map.width ? (long2)(0, 1)
                                              : fixed_point(gradients[output * rows + row],
                                                            factors_of(rules_of(board, map, tree) + plane));
        global long *sums = (global long *)histogram_of(pool, map, child.slot, plane) + lane % 2;
        for (uint first = lane / 2; first < feature_count; first += 2 * SCATTER_THREADS) {
            uint bins[4];
#pragma unroll
            for (uint i = 0; i < 4; i++) {
                const BinNode probe = {min(first + i * SCATTER_THREADS / 2, feature_count - 1), 0, 0, 0};
                const Route field = route_of(probe, features);
                const uint symbol = symbol_of(field, fetch(field, symbols, 0, growth.page, row));
                bins[i] = symbol < field.bins ? features[probe.feature].first_bin + symbol : NONE;
            }
#pragma unroll
            for (uint i = 0; i < 4; i++) {
                if (first + i * SCATTER_THREADS / 2 < feature_count && bins[i] != NONE)
                    add64(sums + 2 * bins[i], lane % 2 ? term.y : term.x);
            }
        }
    }
}
