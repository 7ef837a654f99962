// Gathers each column's sample from the drawn rows. See `clboost_core::data::sketch::Draw`.
//
// ROW_THREADS threads for each drawn row. Where `starts` is null the kernel only counts, in `lengths`.
// Otherwise column `c` is written from `starts[c]` on, in any order, and `lengths` must start at zero.

typedef struct {
    uint row;
    uint ticket;
    float weight;
} Drawn;

kernel void gather_sample(CELLS, global const Drawn* draw, uint drawn_rows, global const uint* bars,
                          global uint* lengths, global const ulong* starts, global int* keys,
                          global float* weights) {
    if (get_global_id(0) / ROW_THREADS >= drawn_rows) return;
    const Drawn drawn = draw[get_global_id(0) / ROW_THREADS];
    const Span span = span_of(shape, offsets, drawn.row);
    for (uint i = get_global_id(0) % ROW_THREADS; i < span.length; i += ROW_THREADS) {
        const uint at = span.first + i * span.step, column = offsets ? indices[at] : i;
        if (drawn.ticket >= bars[column]) continue;
        const int key = key_of(values[at]);
        if (key == MISSING) continue;
        const uint place = atomic_inc(lengths + column);
        if (!starts) continue;
        keys[starts[column] + place] = key;
        if (weights) weights[starts[column] + place] = drawn.weight;
    }
}
