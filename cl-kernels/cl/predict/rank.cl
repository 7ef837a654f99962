// Turns feature values into keys. It follows double.cl and keys.cl. All work-groups have 256 threads.
//
// DOUBLE: 1 if the values are in double precision, otherwise 0. Either way they are handled as integers.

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

typedef struct __attribute__((aligned(16))) {
    uint feature;
    uint missing_key;
    uint first;
    uint shape;
} Slot;

// Sets `ranks[i]` to the number of the `count` edges below `places[i]`, for `n` places at once.
#define SEARCH(edges, count, places, ranks, n)                            \
    for (uint span = (count) + 1; span > 1; span -= span / 2) {           \
        _Pragma("unroll") for (int i = 0; i < (n); i++) {                 \
            const uint middle = (ranks)[i] + span / 2;                    \
            if (((edges) - 1)[middle] < (places)[i]) (ranks)[i] = middle; \
        }                                                                 \
    }

Bits place_of(Bits value) {
    return value & SIGN_BIT ? ~value : value | SIGN_BIT;
}

uint key_of(Slot slot, Bits value, uint rank) {
    const Bits size = value & ~SIGN_BIT;
    const uint kind = slot.shape % 4;
    if (kind >= HIGH_WORD) rank = (uint)(AS_DOUBLE(value) >> (kind == HIGH_WORD ? 32 : 0));
    return size > INFINITY_BITS || (kind == RANK_UNLESS_ZERO && size <= ZERO_BITS) ? slot.missing_key : rank;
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

// A work-group takes TILE_SLOTS slots, for `tiles_each` tiles of TILE_ROWS rows. Row-major values pass
// through local memory, so that threads read along a row but search along a slot. Each 32 threads then
// have four slots.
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
    global const Bits* restrict column = values + slots[min(lane, own_slots - 1)].feature;
#if NEAR_EDGES
    local Bits near_edges[LOCAL_EDGES + 1];
    const uint first_edge = slots[0].first;
    const uint edge_count = slots[own_slots - 1].first + slots[own_slots - 1].shape / 4 - first_edge;
    const bool near = edge_count <= LOCAL_EDGES;
    for (uint i = get_local_id(0); near && i < edge_count; i += 256) near_edges[i + 1] = edges[first_edge + i];
#endif

    for (uint first_row = group_start; first_row < group_end; first_row += TILE_ROWS) {
        if (by_row) {
#pragma unroll
            for (uint i = 0; i < TILE_ROWS / 8; i++) {
                const uint row = quad + 8 * i;
                cells[lane][row] = column[(ulong)min(first_row + row, dense.rows - 1) * dense.row_step];
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        uint packed[ROWS_EACH] = {0};
        for (uint index = 4 * quad; index < min(4 * quad + 4, own_slots); index++) {
            const Slot slot = slots[index];
            Bits own[ROWS_EACH], places[ROWS_EACH];
            uint ranks[ROWS_EACH] = {0};
#pragma unroll
            for (int i = 0; i < ROWS_EACH; i++) {
                const uint row = lane + BAND * i;
                own[i] = by_row ? cells[index][row]
                                : values[slot.feature * dense.column_step + min(first_row + row, dense.rows - 1)];
                places[i] = place_of(own[i]);
            }
#if NEAR_EDGES
            if (near) {
                SEARCH(near_edges + 1 + (slot.first - first_edge), slot.shape / 4, places, ranks, ROWS_EACH)
            } else
#endif
            SEARCH(edges + slot.first, slot.shape / 4, places, ranks, ROWS_EACH)
            const uint shift = layout.packing ? index % 4 * 8 : 0;
#pragma unroll
            for (int i = 0; i < ROWS_EACH; i++) packed[i] |= key_of(slot, own[i], ranks[i]) << shift;
            if (!layout.packing || index % 4 == 3 || index + 1 == own_slots) {
                global uint* word =
                    keys + first_word(layout, first_row + lane) + ((first_slot + index) >> layout.packing) * BAND;
#pragma unroll
                for (int i = 0; i < ROWS_EACH; i++) {
                    if (first_row + BAND * i < dense.rows) word[(ulong)i * layout.words * BAND] = packed[i];
                    packed[i] = 0;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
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
        const Bits place = place_of(values[at]);
        for (uint index = feature_starts[feature]; index < feature_starts[feature + 1]; index++) {
            const Slot slot = slots[index];
            uint rank = 0;
            SEARCH(edges + slot.first, slot.shape / 4, &place, &rank, 1)
            const uint key = key_of(slot, values[at], rank);
            if (layout.packing) {
                ((global uchar*)(keys + index / 4 * BAND))[index % 4] = (uchar)key;
            } else {
                keys[index * BAND] = key;
            }
        }
    }
}
