// Walks rows' keys down trees, and adds up what the leaves hold or lists it. It follows keys.cl.
//
// A work-group has THREADS threads: `slices` for each of `tile_rows` rows. Each thread walks WALKS trees at
// once. With several slices the leaves meet in local memory, where the first slice adds them in tree order.
//
// LAYOUT: how the trees are stored.
//     LINKED: as the nodes of a flat forest, with their leaves' contents in an array of their own.
//     COMPLETE: padded to one depth, as heaps: word 1 is the root, word i has the children 2i and 2i + 1,
//         and the last level holds the leaves. A split has its key's offset in bytes from bit 9, and 255 less
//         its bound in the low byte, so adding the key sets bit 8 to go right.
//     PACKED: padded to one size, with a word for each node, and its contents half a tree further on. A node
//         has its key's offset from bit 19, and its left child from bit 8, into which adding the key carries.
//         A leaf is its own left child, and no other node has a low byte of 0.
// NARROW: 1 if keys are bytes.
// SETS: 1 if a linked split may be categorical.
// NEAR_KEYS: 1 to copy the rows' keys to local memory. Without it, `tile_rows` may also divide a band.
// NEAR_TREES: 1 to copy `batch` trees at a time to local memory. It needs one slice, and trees of one size.
// LOCAL_WORDS: the size of local memory, or 0 if it is an argument.

#define LINKED 0
#define COMPLETE 1
#define PACKED 2

#if NEAR_KEYS
#define KEY_SPACE local
#else
#define KEY_SPACE global
#endif

#if NEAR_TREES
#define TREE_SPACE local
#else
#define TREE_SPACE global
#endif

#define EACH_WALK _Pragma("unroll") for (uint w = 0; w < WALKS; w++)

typedef struct {
    // Where the first row's results go in `out`.
    ulong out_start;
    uint rows;
    uint tile_rows;
    uint slices;
    uint trees;
    // The trees that the group takes between barriers.
    uint batch;
    // A tree that is not linked takes 2 << depth words.
    uint depth;
    // The results for each row: its outputs, or its trees.
    uint columns;
    uint padding;
} Walk;

// `trees` has WALKS trees, end to end.
#define WORD_AT(w, bytes) \
    *(TREE_SPACE const uint*)((TREE_SPACE const uchar*)(trees + (w << (depth + 1))) + (bytes))

#if LAYOUT == COMPLETE
void find_leaves(TREE_SPACE const uint* trees, uint depth, KEY_SPACE const uint* row, uint* words) {
    // Each word's index times 256.
    uint at[WALKS];
    EACH_WALK at[w] = 256, words[w] = WORD_AT(w, 4);
    // A word is not used until the next turn. Otherwise compilers make the walks wait for memory one by one.
    for (uint level = 0; level < depth; level++) {
        EACH_WALK at[w] = at[w] << 1 | ((words[w] + ((KEY_SPACE const uchar*)row)[words[w] >> 9]) & 256);
        EACH_WALK words[w] = WORD_AT(w, at[w] >> 6);
    }
}
#elif LAYOUT == PACKED
void find_leaves(TREE_SPACE const uint* trees, uint depth, KEY_SPACE const uint* row, uint* leaves) {
    uint node[WALKS];
    EACH_WALK node[w] = WORD_AT(w, 0);
    for (uint any = 255; any & 255;) {
        _Pragma("unroll") for (int step = 0; step < 2; step++) EACH_WALK {
            node[w] = WORD_AT(w, (node[w] + ((KEY_SPACE const uchar*)row)[node[w] >> 19]) >> 6 & 0x1ffc);
        }
        any = 0;
        EACH_WALK any |= node[w];
    }
    EACH_WALK leaves[w] = WORD_AT(w, (node[w] >> 6 & 0x1ffc) + (4 << depth));
}
#else
void find_leaves(global const uint2* nodes, global const uint* roots, global const uint* contents,
                 KeyLayout layout, KEY_SPACE const uint* row, uint* leaves) {
    uint at[WALKS];
    uint2 node[WALKS];
    EACH_WALK node[w] = nodes[at[w] = roots[w]];
    for (bool done = false; !done;) {
        // A leaf leads to itself, so it is enough to look for the end after every second step.
        _Pragma("unroll") for (int step = 0; step < 2; step++) EACH_WALK {
            const uint slot = slot_of(layout, node[w]);
            const uint key =
                NARROW ? ((KEY_SPACE const uchar*)row)[slot / 4 * 4 * BAND | slot % 4] : row[slot * BAND];
            const uint next =
                SETS ? child_of(layout, nodes, node[w], key) : numeric_child(layout, node[w], key);
            node[w] = nodes[at[w] = next];
        }
        done = true;
        EACH_WALK done &= node[w].y == at[w];
    }
    EACH_WALK leaves[w] = contents[at[w]];
}
#endif

// One row's running sum. The trees are sorted by output, and those of output o end at `ends[o]`.
typedef struct {
    global float* margins;
    global const float* base;
    global const uint* ends;
    uint output;
    uint end;
    float sum;
} Adder;

// Stores the sums of the outputs whose trees end at `tree`, except the last output's.
void close_outputs(Adder* adder, uint tree, uint outputs) {
    while (tree == adder->end && adder->output + 1 < outputs) {
        adder->margins[adder->output++] = adder->sum;
        adder->sum = adder->base[adder->output];
        adder->end = adder->ends[adder->output];
    }
}

// `trees` and `roots` are padded to a multiple of WALKS trees. With no `ends` the leaves are listed. With no
// `base`, `out` holds each row's base margins.
kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void walk(global const uint* restrict keys, KeyLayout layout, global const uint* restrict trees,
          global const uint* restrict roots, global const uint* restrict contents,
          global const uint* restrict ends, global const float* base, Walk job, global float* out,
          local uint4* given_memory) {
#if LOCAL_WORDS
    local uint4 memory[LOCAL_WORDS / 4];
#else
    local uint4* memory = given_memory;
#endif
    if (NARROW) layout.slot_bits = 24;
    const uint thread = get_local_id(0), first_row = get_group_id(0) * job.tile_rows;
    const uint own_row = NEAR_TREES ? thread : thread % job.tile_rows;
    const uint slice = NEAR_TREES ? 0 : thread / job.tile_rows;
    const uint rows = min(job.tile_rows, job.rows - first_row);
    const bool walks = own_row < rows && slice < job.slices, adds = walks && slice == 0 && ends;
    keys += first_word(layout, first_row);
#if NEAR_KEYS
    const uint key_quads = (rows + BAND - 1) / BAND * layout.words * (BAND / 4);
#pragma unroll 4
    for (uint i = thread; i < key_quads; i += THREADS) memory[i] = ((global const uint4*)keys)[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    local const uint* row = (local const uint*)memory + (uint)first_word(layout, own_row);
    local uint* spare = (local uint*)memory + job.tile_rows * layout.words;
#else
    global const uint* row = keys + first_word(layout, own_row);
    local uint* spare = (local uint*)memory;
#endif
    out += job.out_start + (ulong)(first_row + own_row) * job.columns;
    Adder adder = {out, base ? base : out, ends, 0, 0, 0.0f};
    if (adds) {
        adder.sum = adder.base[0];
        adder.end = ends[0];
    }

    for (uint first = 0; first < job.trees; first += job.batch) {
        const uint count = min(job.batch, job.trees - first);
#if NEAR_TREES
        global const uint4* heaps = (global const uint4*)(trees + (first << (job.depth + 1)));
        const uint tree_quads = ((count + WALKS - 1) / WALKS * WALKS << (job.depth + 1)) / 4;
        for (uint i = thread; i < tree_quads; i += THREADS) ((local uint4*)spare)[i] = heaps[i];
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        for (uint own = slice * WALKS; walks && own < count; own += job.slices * WALKS) {
            const uint tree = first + own;
            uint leaves[WALKS];
#if NEAR_TREES
            find_leaves(spare + (own << (job.depth + 1)), job.depth, row, leaves);
#elif LAYOUT != LINKED
            find_leaves(trees + (tree << (job.depth + 1)), job.depth, row, leaves);
#else
            find_leaves((global const uint2*)trees, roots + tree, contents, layout, row, leaves);
#endif
            if (!ends) {
                EACH_WALK if (own + w < count) ((global uint*)out)[tree + w] = leaves[w];
            } else if (!NEAR_TREES && job.slices > 1) {
                EACH_WALK spare[(own + w) * job.tile_rows + own_row] = leaves[w];
            } else if (tree + WALKS <= adder.end) {
                EACH_WALK adder.sum += as_float(leaves[w]);
            } else {
                EACH_WALK if (own + w < count) {
                    close_outputs(&adder, tree + w, job.columns);
                    adder.sum += as_float(leaves[w]);
                }
            }
        }
#if !NEAR_TREES
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint own = 0; adds && job.slices > 1 && own < count;) {
            close_outputs(&adder, first + own, job.columns);
            const uint end = min(count, adder.end - first);
#pragma unroll 8
            for (; own < end; own++) adder.sum += as_float(spare[own * job.tile_rows + own_row]);
        }
#endif
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (adds) {
        close_outputs(&adder, job.trees, job.columns);
        out[adder.output] = adder.sum;
    }
}
