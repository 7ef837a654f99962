// What the kernels that explain share: their work, and the sums that they add to. It follows keys.cl.
//
// A thread takes one job for one row, or for one row and one background row. Work-groups of THREADS threads
// take one task after another; neighbouring groups have the same rows, so that their sums stay in the cache.
// The sums are fixed point, so the order of the adds does not matter. They lie by output, cell and then row.

// The value of 1 in a sum. No finished sum is greater than 2, and one that wraps on the way does no harm.
#define ONE 0x1p60f

// The first NEAR_LEVELS levels of a stack, at most 16, are private. Deeper ones lie by level and then thread.
#define FAR(level) far[(size_t)((level) - NEAR_LEVELS) * get_global_size(0) + get_global_id(0)]

// `clboost_core::explain::Job`.
typedef struct {
    uint root;
    uint output;
    uint first;
    uint end;
    uint rule;
} Job;

typedef struct {
    ulong tasks;
    uint jobs;
    uint rows;
    // The background rows, or 1.
    uint others;
    // The sums of a row and output.
    uint cells;
    // The cell of the bias, which follows the features'.
    uint bias;
    KeyLayout layout;
} Piece;

#define EACH_TASK(task, piece) for (ulong task = get_group_id(0); task < (piece).tasks; task += get_num_groups(0))

// This thread's row, plus its background row times the number of rows.
ulong lane_of(Piece piece, ulong task) {
    return task / piece.jobs * THREADS + get_local_id(0);
}

// Where the first sum of a row and output lies.
global long* sums_of(global long* sums, Piece piece, Job job, uint row) {
    return sums + (size_t)job.output * piece.cells * piece.rows + row;
}

void add_term(global long* sums, Piece piece, uint cell, float term) {
    if (term != 0.0f) add64(sums + (size_t)cell * piece.rows, convert_long(term * ONE));
}

// Turns the sums into floats that lie by row. One thread takes each.
kernel void gather_sums(global const long* restrict sums, uint rows, uint cells, global float* restrict out) {
    const size_t at = get_global_id(0), row = at / cells;
    if (row < rows) out[at] = convert_float(sums[at % cells * rows + row]) * (1.0f / ONE);
}
