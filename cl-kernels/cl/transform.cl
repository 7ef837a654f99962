// Turns one row's margins into its prediction, as `clboost_core::forest::Transform` does.
//
// It follows formulas printed from Rust: `each(kind, margin)`, `reciprocal_of(sum)`, and the kinds
// SOFTMAX, ARG_MAX, SORT and ASCEND.

// An integer in the total order of floats.
int order_of(float value) {
    return as_int(value) < 0 ? as_int(value) ^ INT_MAX : as_int(value);
}

// Shell's sort: margins come nearly in order, and few rows have many.
void sort_row(global float* row, uint count, ulong stride) {
    for (uint gap = count / 3 + 1;; gap = (gap + 1) / 3) {
        for (uint next = gap; next < count; next++) {
            const float value = row[next * stride];
            uint at = next;
            for (; at >= gap && order_of(value) < order_of(row[(at - gap) * stride]); at -= gap) {
                row[at * stride] = row[(at - gap) * stride];
            }
            row[at * stride] = value;
        }
        if (gap == 1) return;
    }
}

// A row's values are `stride` apart in both arrays, which may be the same.
void transform_row(uint kind, float slope, global const float* from, global float* to, uint outputs,
                   ulong stride) {
    const ulong end = outputs * stride;
    if (kind == SOFTMAX) {
        float greatest = from[0], total = 0.0f;
        for (ulong i = stride; i < end; i += stride) greatest = greatest < from[i] ? from[i] : greatest;
        for (ulong i = 0; i < end; i += stride) total += each(SOFTMAX, from[i] - greatest);
        const float share = reciprocal_of(total);
        for (ulong i = 0; i < end; i += stride) to[i] = each(SOFTMAX, from[i] - greatest) * share;
    } else if (kind == ARG_MAX) {
        uint best = 0;
        for (uint i = 1; i < outputs; i++) best = from[best * stride] < from[i * stride] ? i : best;
        to[0] = best;
    } else if (kind == ASCEND) {
        to[0] = from[0];
        for (ulong i = stride; i < end; i += stride) to[i] = to[i - stride] + each(ASCEND, from[i]);
    } else {
        for (ulong i = 0; i < end; i += stride) to[i] = each(kind, from[i] * slope);
        if (kind == SORT) sort_row(to, outputs, stride);
    }
}
