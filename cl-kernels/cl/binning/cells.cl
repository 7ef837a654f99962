// Reading a piece of a matrix as keys. See `clboost_core::data::Key`.
//
// A kernel takes a piece as `CELLS`. `offsets` is null unless the rows are compressed. Values are read as
// integers, so that subnormal numbers survive on every device.
//
// THREADS: the size of every work-group.
// ROW_THREADS: the threads that share a row, in kernels that go by rows.
// MAX_BINS: the most bins that a feature may have.

#define MISSING INT_MIN
#define NOT_A_CODE UINT_MAX

typedef struct {
    uint rows;
    uint columns;
    // How far apart the neighbours of a dense cell are.
    uint row_step;
    uint column_step;
} Shape;

#define CELLS Shape shape, global const int* values, global const uint* offsets, global const uint* indices

int key_of(int bits) {
    const int magnitude = bits & INT_MAX;
    return magnitude > 0x7f800000 ? MISSING : bits < 0 ? -magnitude : magnitude;
}

// The same function as `clboost_core::data::sketch::codes_for`.
uint codes_for(int key) {
    if (key == MISSING) return 0;
    if (key == 0) return 1;
    if (key < as_int(1.0f)) return NOT_A_CODE;
    if (key >= as_int((float)MAX_BINS)) return MAX_BINS + 1;
    const uint code = (uint)as_float(key);
    return as_int((float)code) == key ? code + 1 : NOT_A_CODE;
}

// Whether a row has a weight other than zero. `weights` is null if all have.
bool counts(global const int* weights, uint row) {
    return !weights || (weights[row] & INT_MAX);
}

// The stored cells of a row: `length` of them, `step` apart.
typedef struct {
    uint first;
    uint length;
    uint step;
} Span;

Span span_of(Shape shape, global const uint* offsets, uint row) {
    const Span dense = {row * shape.row_step, shape.columns, shape.column_step};
    if (!offsets) return dense;
    const Span compressed = {offsets[row], offsets[row + 1] - offsets[row], 1};
    return compressed;
}

// For kernels in which `lanes` threads share each of `columns` dense columns: this thread's column and lane,
// such that neighbouring threads read neighbouring cells. A spare thread has a lane or column out of range.
uint2 column_and_lane(Shape shape, uint columns, uint lanes) {
    const uint id = get_global_id(0);
    return shape.row_step == 1 ? (uint2)(id / lanes, id % lanes) : (uint2)(id % columns, id / columns);
}
