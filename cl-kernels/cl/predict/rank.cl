// Turns feature values into keys. It follows double.cl and keys.cl. All work-groups have 256 threads.
//
// DOUBLE: 1 if the values are in double precision, otherwise 0. Either way they are handled as integers.
// NARROW: 1 if keys are bytes.
// LINEAR: 1 if some slots hold the words of a value, for linear leaves.

#if DOUBLE
typedef ulong Bits;
#define INFINITY_BITS DOUBLE_INFINITY
#define AS_DOUBLE(bits) (bits)
#define ZERO_BITS 0x38aa95a5c0000000UL
#define ROWS_EACH 2
#else
typedef uint Bits;
#define INFINITY_BITS 0x7f800000u
#define AS_DOUBLE(bits) double_of(bits)
#define ZERO_BITS as_uint(1e-35f)
#define ROWS_EACH 4
#endif

#define SIGN_BIT ((Bits)1 << (8 * sizeof(Bits) - 1))
#define TILE_ROWS (BAND * ROWS_EACH)
#define TILE_SLOTS 32
#define LOCAL_EDGES (15 * 1024 / sizeof(Bits))

enum { RANK, RANK_UNLESS_ZERO, HIGH_WORD, LOW_WORD };

// A slot's edges are a heap, padded with the greatest place: the edge at `first + 1` is the median, and
// edge i has the children 2i and 2i + 1. Threads that search it together then read neighbouring words.
typedef struct __attribute__((aligned(16))) {
    uint feature;
    uint missing_key;
    uint first;
    // The levels of the heap times 4, plus the kind.
    uint shape;
} Slot;

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

// Sets `keys[i]` to the key of `values[i]`, for `n` values. `edges` is in the address space `space`.
// `end` is where an edge ends in the heap, in bytes. That form needs the fewest instructions for a level.
#define FIND_KEYS(space, edges, slot, values, keys, n)                                                  \
    {                                                                                                   \
        const uint levels = (slot).shape / 4, size = sizeof(Bits);                                      \
        space const uchar* heap = (space const uchar*)((edges) + (slot).first);                         \
        Bits places[n];                                                                                 \
        uint end[n];                                                                                    \
        EACH(i, n) places[i] = place_of((values)[i]), end[i] = 2 * size;                                \
        _Pragma("unroll 1") for (uint level = levels; level > 0; level--) {                             \
            EACH(i, n) {                                                                                \
                const Bits edge = ((space const Bits*)(heap + end[i]))[-1];                             \
                end[i] = 2 * end[i] - (edge < places[i] ? 0 : size);                                    \
            }                                                                                           \
        }                                                                                               \
        EACH(i, n) (keys)[i] = end[i] / size - (1u << levels) - 1;                                      \
        if (LINEAR && (slot).shape % 4 >= HIGH_WORD) EACH(i, n) (keys)[i] = word_of(slot, (values)[i]); \
        EACH(i, n) if (is_missing(slot, (values)[i])) (keys)[i] = (slot).missing_key;                   \
    }

Bits place_of(Bits value) {
    return value ^ (-(value >> (8 * sizeof(Bits) - 1)) | SIGN_BIT);
}

uint word_of(Slot slot, Bits value) {
    return (uint)(AS_DOUBLE(value) >> (slot.shape % 4 == HIGH_WORD ? 32 : 0));
}

// One comparison finds both NaN and, by wrapping, the magnitudes that count as zero.
bool is_missing(Slot slot, Bits value) {
    const Bits least = slot.shape % 4 == RANK_UNLESS_ZERO ? 2 * (ZERO_BITS + 1) : 0;
    return 2 * value - least > 2 * INFINITY_BITS - least;
}

typedef struct {
    // Cell (row, column) is at `start + row * row_step + column * column_step`.
    ulong start;
    ulong column_step;
    uint row_step;
    uint rows;
    uint slot_count;
    uint tiles_each;
} Dense;

// Reads the rows `quad`, `quad + 8`... of the tile at `first_row`, up to the row `end`.
void read_column(global const Bits* column, uint row_step, uint first_row, uint end, uint quad,
                 Bits* values) {
    column += (ulong)first_row * row_step;
    if (first_row + TILE_ROWS <= end) {
        EACH(i, TILE_ROWS / 8) values[i] = column[(ulong)(8 * i) * row_step];
    } else {
        EACH(i, TILE_ROWS / 8) {
            values[i] = first_row + quad + 8 * i < end ? column[(ulong)(8 * i) * row_step] : 0;
        }
    }
}

// Stores a word for each band of a tile that has some of `rows` rows.
void store_words(global uint* to, KeyLayout layout, uint rows, const uint* words) {
    EACH(i, ROWS_EACH) {
        if (BAND * i < rows) *to = words[i];
        to += layout.words * BAND;
    }
}

// A work-group takes TILE_SLOTS slots, for `tiles_each` tiles of TILE_ROWS rows. Row-major values pass
// through local memory, so that threads read along a row but search along a slot. Each 32 threads then
// have four slots. The slots' edges are copied to local memory too, if they fit.
kernel __attribute__((reqd_work_group_size(256, 1, 1)))
void rank_dense(global const Bits* restrict values, Dense dense, global const Slot* restrict slots,
                global const Bits* restrict edges, KeyLayout layout, global uint* restrict keys) {
    local Bits cells[TILE_SLOTS][TILE_ROWS + 1];
    const uint lane = get_local_id(0) % BAND, quad = get_local_id(0) / BAND;
    const uint slot_tiles = (dense.slot_count + TILE_SLOTS - 1) / TILE_SLOTS;
    const uint first_slot = (uint)get_group_id(0) % slot_tiles * TILE_SLOTS;
    const uint own_slots = min(dense.slot_count - first_slot, (uint)TILE_SLOTS);
    const uint group_start = (uint)get_group_id(0) / slot_tiles * dense.tiles_each * TILE_ROWS;
    const uint group_end = min(group_start + dense.tiles_each * TILE_ROWS, dense.rows);
    const bool by_row = dense.row_step > 1;
    values += dense.start;
    slots += first_slot;
    const uint own_feature = slots[min(lane, own_slots - 1)].feature;
    local Bits near_edges[LOCAL_EDGES];
    const uint first_edge = slots[0].first;
    const uint edge_count = slots[own_slots - 1].first + (1u << slots[own_slots - 1].shape / 4) - first_edge;
    const bool near = edge_count <= LOCAL_EDGES;
    for (uint i = get_local_id(0); near && i < edge_count; i += 256) near_edges[i] = edges[first_edge + i];

    global const Bits* column = values + (ulong)quad * dense.row_step + own_feature;
    for (uint first_row = group_start; first_row < group_end; first_row += TILE_ROWS) {
        const uint rows = dense.rows - first_row;
        if (by_row) {
            // Reading the next tile ahead is slower: its registers leave room for fewer work-groups.
            Bits read[TILE_ROWS / 8];
            read_column(column, dense.row_step, first_row, group_end, quad, read);
            EACH(i, TILE_ROWS / 8) cells[lane][quad + 8 * i] = read[i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        global uint* own_keys = keys + first_word(layout, first_row + lane);
        uint packed[ROWS_EACH] = {0};
        const uint end = min(4 * quad + 4, own_slots);
        for (uint index = 4 * quad; index < end; index++) {
            Slot slot = slots[index];
            Bits own[ROWS_EACH];
            uint found[ROWS_EACH];
            if (by_row) {
                EACH(i, ROWS_EACH) own[i] = cells[index][lane + BAND * i];
            } else {
                global const Bits* run = values + slot.feature * dense.column_step + first_row;
                EACH(i, ROWS_EACH) own[i] = run[min(lane + BAND * i, rows - 1)];
            }
            if (near) {
                slot.first -= first_edge;
                FIND_KEYS(local, near_edges, slot, own, found, ROWS_EACH)
            } else {
                FIND_KEYS(global, edges, slot, own, found, ROWS_EACH)
            }
            if (NARROW) EACH(i, ROWS_EACH) packed[i] += found[i] * (1u << index % 4 * 8);
            if (!NARROW) store_words(own_keys + (first_slot + index) * BAND, layout, rows, found);
        }
        if (NARROW && 4 * quad < end) {
            store_words(own_keys + (first_slot / 4 + quad) * BAND, layout, rows, packed);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

// Sets one key of the row whose first word `row` points to.
void set_key(KeyLayout layout, global uint* row, global const Slot* slots, uint index,
             global const Bits* edges, Bits value) {
    const Slot slot = slots[index];
    uint key;
    FIND_KEYS(global, edges, slot, &value, &key, 1)
    if (NARROW) {
        ((global uchar*)(row + index / 4 * BAND))[index % 4] = (uchar)key;
    } else {
        row[index * BAND] = key;
    }
}

// The same as rank_dense, for a batch too small to fill the device that way. One thread for each key.
kernel void rank_few(global const Bits* restrict values, Dense dense, global const Slot* restrict slots,
                     global const Bits* restrict edges, KeyLayout layout, global uint* restrict keys) {
    const uint thread = get_global_id(0), index = thread / BAND % dense.slot_count;
    const uint row = thread / BAND / dense.slot_count * BAND + thread % BAND;
    if (row >= dense.rows) return;
    const ulong cell = dense.start + (ulong)row * dense.row_step + slots[index].feature * dense.column_step;
    set_key(layout, keys + first_word(layout, row), slots, index, edges, values[cell]);
}

// Gives every row the keys of an empty sparse row. One thread for each word.
kernel void fill_absent(global const uint* absent, KeyLayout layout, uint words, global uint* keys) {
    const uint word = get_global_id(0);
    if (word < words) keys[word] = absent[word / BAND % layout.words];
}

typedef struct {
    uint first_row;
    uint rows;
    // The features that `feature_starts` covers.
    uint features;
} Sparse;

// Sets the keys of the entries that sparse rows have. 32 threads for each row.
kernel void rank_sparse(global const Bits* values, global const uint* offsets, global const uint* indices,
                        Sparse sparse, global const uint* feature_starts, global const Slot* slots,
                        global const Bits* edges, KeyLayout layout, global uint* keys) {
    const uint row = get_global_id(0) / 32;
    if (row >= sparse.rows) return;
    offsets += sparse.first_row + row;
    keys += first_word(layout, row);
    for (uint at = offsets[0] + get_global_id(0) % 32; at < offsets[1]; at += 32) {
        const uint feature = indices[at];
        if (feature >= sparse.features) continue;
        const Bits value = values[at];
        for (uint index = feature_starts[feature]; index < feature_starts[feature + 1]; index++) {
            set_key(layout, keys, slots, index, edges, value);
        }
    }
}
