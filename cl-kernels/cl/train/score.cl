// Adds the leaves of some trees to the margins, in tree order.
//
// Grid: one thread for each row. Margins are [output][row]; positions are [tree][row], or null if every
// walk starts at its root.

typedef struct {
    uint root, output;
} BinTree;

// Places on the board.
typedef struct {
    uint trees, tree_count, nodes, categories, values, width;
} Forest;

kernel void score(global uint *board, Forest forest, PageShape page, global const Feature *features,
                  global const uint *restrict symbols, global const ulong *restrict offsets,
                  global const POSITION *restrict positions, global float *restrict margins) {
    const uint row = get_global_id(0);
    if (row >= page.rows) return;
    global const uint4 *nodes = ON_BOARD(const uint4, forest.nodes);
    for (uint index = 0; index < forest.tree_count; index++) {
        const BinTree tree = ON_BOARD(const BinTree, forest.trees)[index];
        global float *margin = margins + (ulong)tree.output * page.rows + row;
        const float before = *margin;
        const POSITION reached = positions ? positions[(ulong)index * page.rows + row] : IDLE;
        uint4 node = nodes[reached == IDLE ? tree.root : reached];
        while (node.x != NONE) {
            const BinNode test = {node.x, node.y, node.z, node.w};
            const Route route = route_of(test, features);
            node = nodes[test.left + side_of(route, fetch(route, symbols, offsets, page, row),
                                             board + forest.categories)];
        }
        global const float *values = ON_BOARD(const float, forest.values) + node.w;
        *margin = before + values[0];
        for (uint output = 1; output < forest.width; output++)
            margin[(ulong)output * page.rows] += values[output];
    }
}
