// Turns margins into predictions, as `clboost_core::forest::Transform` does. One thread for each row.
//
// It follows formulas printed from Rust: `each(kind, margin)`, `reciprocal_of(sum)`, and the kinds
// SOFTMAX, ARG_MAX, SORT and ASCEND.

typedef struct {
    ulong sums_start;
    ulong out_start;
    uint rows;
    uint outputs;
    uint kind;
    float scale;
    float slope;
    uint padding;
} Finish;

// An integer in the total order of floats.
int order_of(float value) {
    return as_int(value) < 0 ? as_int(value) ^ INT_MAX : as_int(value);
}

// Shell's sort: margins come nearly in order, and few rows have many.
void sort(global float* row, uint count) {
    for (uint gap = count / 3 + 1;; gap = (gap + 1) / 3) {
        for (uint next = gap; next < count; next++) {
            const float value = row[next];
            uint at = next;
            for (; at >= gap && order_of(value) < order_of(row[at - gap]); at -= gap) row[at] = row[at - gap];
            row[at] = value;
        }
        if (gap == 1) return;
    }
}

// The result replaces the sums, except that ARG_MAX writes to `out`.
kernel void finish(global float* sums, Finish job, global float* out) {
    if (get_global_id(0) >= job.rows) return;
    global float* row = sums + job.sums_start + get_global_id(0) * job.outputs;
    if (job.scale != 1.0f) {
        for (uint i = 0; i < job.outputs; i++) row[i] *= job.scale;
    }
    if (job.kind == SOFTMAX) {
        float greatest = row[0], total = 0.0f;
        for (uint i = 1; i < job.outputs; i++) greatest = greatest < row[i] ? row[i] : greatest;
        for (uint i = 0; i < job.outputs; i++) total += each(SOFTMAX, row[i] - greatest);
        const float share = reciprocal_of(total);
        for (uint i = 0; i < job.outputs; i++) row[i] = each(SOFTMAX, row[i] - greatest) * share;
    } else if (job.kind == ARG_MAX) {
        uint best = 0;
        for (uint i = 1; i < job.outputs; i++) best = row[best] < row[i] ? i : best;
        out[job.out_start + get_global_id(0)] = best;
    } else if (job.kind == SORT) {
        sort(row, job.outputs);
    } else if (job.kind == ASCEND) {
        for (uint i = 1; i < job.outputs; i++) row[i] = row[i - 1] + each(ASCEND, row[i]);
    } else {
        for (uint i = 0; i < job.outputs; i++) row[i] = each(job.kind, row[i] * job.slope);
    }
}
