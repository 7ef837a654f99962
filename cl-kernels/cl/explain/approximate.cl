// Saabas's method: each split on a row's path gets the change that it makes to the mean leaf.
// It follows sums.cl.

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void follow_path(Piece piece, global const Job* restrict jobs, global const uint2* restrict nodes,
                 global const uint* restrict slot_features, global const uint* restrict all_keys,
                 global long* all_sums, global const float* restrict means) {
    EACH_TASK(task, piece) {
        const uint row = lane_of(piece, task);
        if (row >= piece.rows) continue;
        const Job job = jobs[task % piece.jobs];
        global const uint* keys = all_keys + first_word(piece.layout, row);
        global long* sums = sums_of(all_sums, piece, job, row);
        float above = means[job.first];
        for (uint at = job.root; nodes[at].y != at;) {
            const uint slot = slot_of(piece.layout, nodes[at]);
            at = child_of(piece.layout, nodes, nodes[at], KEY_IN(piece.layout, keys, slot));
            const float mean = means[job.first + (at - job.root)];
            add_term(sums, piece, slot_features[slot], mean - above);
            above = mean;
        }
    }
}
