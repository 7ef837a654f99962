// Which way a binned row goes at a node.
//
// SPARSE          1 if rows are lists of bins with offsets, 0 if they are `stride` words of symbols.
// HAS_WIDE_LANES  1 if dense rows have 16-bit lanes.
// POSITION_BYTES  2 or 4: enough for any node id, and IDLE.

#if POSITION_BYTES == 2
#define POSITION ushort
#else
#define POSITION uint
#endif
#define IDLE ((POSITION)NONE)

typedef struct {
    uint rows, stride;
    uint row_step,
        byte_step;  // dense: where routing finds byte `b` of row `r`, in the rows or in a copy by columns
} PageShape;

// A test with all that is needed to read its feature.
typedef struct __attribute__((aligned(16))) {
    uint place, bin, left;
    ushort bins;
    uchar bits, flags;
#if SPARSE
    uint first_bin;
#endif
} Route;

#define DEFAULT_RIGHT 1
#define CATEGORICAL 2
#define LISTS_LEFT 4  // shifted by the side: the rows of that child go into its segment
#define ACTIVE 16

inline Route route_of(BinNode node, global const Feature *features) {
    const Feature feature = features[node.feature];
    const uchar flags =
        ACTIVE | (node.default_left ? 0 : DEFAULT_RIGHT) | (feature.categorical ? CATEGORICAL : 0);
    Route route = {feature.place, node.bin, node.left, feature.bins, feature.bits, flags};
#if SPARSE
    route.first_bin = feature.first_bin;
#endif
    return route;
}

// The first entry of a sparse row that is not below `least`; NONE if there is none.
inline uint first_entry(global const uint *entries, global const ulong *offsets, uint row, uint least) {
    ulong low = offsets[row];
    const ulong end = offsets[row + 1];
    for (ulong high = end; low < high;) {
        const ulong middle = (low + high) / 2;
        if (entries[middle] < least) low = middle + 1;
        else high = middle;
    }
    return low < end ? entries[low] : NONE;
}

// Dense rows give the lane of the symbol, so that several loads can be in flight before any is used.
inline uint fetch(Route route, global const uint *symbols, global const ulong *offsets, PageShape page,
                  uint row) {
#if SPARSE
    const uint symbol = first_entry(symbols, offsets, row, route.first_bin) - route.first_bin;
    if (symbol < route.bins) return symbol;
    return route.bins +
           ((route.flags & CATEGORICAL) && first_entry(symbols, offsets, row, route.place) == route.place);
#else
    global const uchar *lane = (global const uchar *)symbols + (ulong)row * page.row_step +
                               (ulong)(route.place / 8) * page.byte_step;
#if HAS_WIDE_LANES
    if (route.bits > 8) return lane[0] | lane[page.byte_step] << 8;
#endif
    return lane[0];
#endif
}

inline uint symbol_of(Route route, uint fetched) {
    return SPARSE ? fetched : (fetched >> (route.place % 8)) & ((1u << route.bits) - 1);
}

// 1 for right, 0 for left.
inline uint side_of(Route route, uint fetched, global const uint *categories) {
    const uint symbol = symbol_of(route, fetched);
    if (symbol == route.bins) return route.flags & DEFAULT_RIGHT;
    if (!(route.flags & CATEGORICAL)) return symbol >= route.bin;
    return symbol < route.bins ? (categories[route.bin + symbol / 32] >> (symbol % 32)) & 1 : 0;
}
