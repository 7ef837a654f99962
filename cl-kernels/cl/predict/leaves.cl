// Adds vector leaves and linear leaves to the margins, once walk.cl has listed each row's leaf in each tree.
// It follows double.cl and keys.cl. One thread for each row and output.

typedef struct {
    uint root, depth, least_depth, splits, has_sets, output, width, first_value;
} FlatTree;

typedef struct {
    ulong factor;
    ulong slot;
} Term;

typedef struct {
    ulong out_start;
    uint rows;
    uint trees;
    uint outputs;
    uint padding;
} Leaves;

// The value of a linear leaf with `count` terms, or `plain` if the row lacks one of its features.
float linear_value(global const Term* terms, uint count, global const uint* row, float plain) {
    if (count == 0) return plain;
    ulong sum = terms[0].factor;
    for (uint i = 1; i < count; i++) {
        const ulong value = upsample(row[terms[i].slot * BAND], row[(terms[i].slot + 1) * BAND]);
        if ((value & ~DOUBLE_SIGN) > DOUBLE_INFINITY) return plain;
        sum = double_sum(sum, double_product(terms[i].factor, value));
    }
    return single_of(sum);
}

// With no `term_starts` no leaf is linear. With no `base`, `out` holds each row's base margins.
kernel void add_leaves(global const uint* leaves, global const FlatTree* trees, global const float* values,
                       global const uint* term_starts, global const Term* terms, global const uint* keys,
                       KeyLayout layout, global const float* base, Leaves job, global float* out) {
    const uint row = (uint)get_global_id(0) / job.outputs, output = (uint)get_global_id(0) % job.outputs;
    if (row >= job.rows) return;
    out += job.out_start + get_global_id(0);
    float sum = base ? base[output] : *out;
    for (uint index = 0; index < job.trees; index++) {
        const uint part = output - trees[index].output, width = trees[index].width;
        if (part >= width) continue;
        const uint leaf = leaves[(ulong)row * job.trees + index];
        float value = values[trees[index].first_value + (leaf - trees[index].root) * width + part];
        if (term_starts) {
            const uint first = term_starts[leaf], count = term_starts[leaf + 1] - first;
            value = linear_value(terms + first, count, keys + first_word(layout, row), value);
        }
        sum += value;
    }
    *out = sum;
}
