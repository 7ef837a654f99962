// Shapley values against background rows, by the walk that the CPU backend's `interventional.rs` describes.
// It follows sums.cl.
//
// A thread takes one row and one background row down one tree, with a stack of the forks above it.

// A `Fork.other` once the walk has turned there. No node's child is node 0.
#define TURNED 0

// A split at which the two rows part ways.
typedef struct {
    uint feature;
    // Where the background row goes.
    uint other;
    // The features from the row, and the weight, above the fork.
    uint taken;
    float weight;
    // What the leaves on the row's side give to a feature from the row, and to one from the background.
    float2 gifts;
} Fork;

#define FORK(level) ((level) < NEAR_LEVELS ? forks[level] : FAR(level))
#define SET_FORK(level, fork) if ((level) < NEAR_LEVELS) forks[level] = fork; else FAR(level) = fork

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void fork_paths(Piece piece, global const Job* restrict jobs, global const uint2* restrict nodes,
                global const uint* restrict slot_features, global const uint* restrict all_keys,
                global long* all_sums, global const float* restrict means,
                global const uint* restrict background_keys, float row_weight, global Fork* restrict far) {
    Fork forks[NEAR_LEVELS];
    EACH_TASK(task, piece) {
        const ulong lane = lane_of(piece, task);
        if (lane / piece.rows >= piece.others) continue;
        const uint row = lane % piece.rows;
        const Job job = jobs[task % piece.jobs];
        global const uint* keys = all_keys + first_word(piece.layout, row);
        global const uint* other_keys = background_keys + first_word(piece.layout, lane / piece.rows);
        global long* sums = sums_of(all_sums, piece, job, row);
        uint at = job.root, depth = 0, taken = 0;
        float weight = row_weight;
        for (;;) {
            const uint2 node = nodes[at];
            if (node.y != at) {
                const uint slot = slot_of(piece.layout, node);
                const uint other = child_of(piece.layout, nodes, node, KEY_IN(piece.layout, other_keys, slot));
                at = child_of(piece.layout, nodes, node, KEY_IN(piece.layout, keys, slot));
                if (at == other) continue;
                const Fork fork = {slot_features[slot], other, taken, weight, (float2)0.0f};
                uint earlier = 0;
                while (earlier < depth && FORK(earlier).feature != fork.feature) earlier++;
                if (earlier == depth) {
                    SET_FORK(depth, fork);
                    weight *= (float)++taken / (float)++depth;
                } else if (FORK(earlier).other == TURNED) {
                    at = other;
                }
                continue;
            }

            const float leaf = weight * means[job.first + (at - job.root)];
            if (taken == 0) add_term(sums, piece, piece.bias, leaf);
            float2 gifts = leaf / (float2)((float)max(taken, 1u), (float)max(depth - taken, 1u));
            Fork fork;
            for (; depth > 0 && (fork = FORK(depth - 1)).other == TURNED; depth--) {
                add_term(sums, piece, fork.feature, fork.gifts.x - gifts.y);
                gifts += fork.gifts;
            }
            if (depth == 0) break;
            at = fork.other;
            taken = fork.taken;
            weight = fork.weight * (float)(depth - taken) / (float)depth;
            fork.other = TURNED;
            fork.gifts = gifts;
            SET_FORK(depth - 1, fork);
        }
    }
}
