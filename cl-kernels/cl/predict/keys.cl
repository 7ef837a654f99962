// The layout of keys, and the decision at a split. See `clboost_core::forest::flat`.
//
// A row's keys take `words` 32-bit words: four narrow keys to a word, or one wide key. Rows are stored in
// bands of 32, by word and then row. So neighbouring threads that each read any key of their own row never
// share a bank of local memory.

#define BAND 32
#define SET_FLAG 0x80000000u

typedef struct {
    uint words;
    // 2 for narrow keys, 0 for wide ones.
    uint packing;
    uint slot_bits;
} KeyLayout;

// Where a row's first word lies; the next is BAND words on.
ulong first_word(KeyLayout layout, uint row) {
    return (ulong)(row / BAND) * layout.words * BAND + row % BAND;
}

// The key in a slot, from the row whose first word `words` points to, in any address space.
#define KEY_IN(layout, words, slot) key_from(layout, (words)[((slot) >> (layout).packing) * BAND], slot)

uint key_from(KeyLayout layout, uint word, uint slot) {
    return layout.packing ? word >> slot % 4 * 8 & 255 : word;
}

uint slot_of(KeyLayout layout, uint2 node) {
    return node.x & ((1u << layout.slot_bits) - 1);
}

// Where a row with this key goes from a numeric split or a leaf.
uint numeric_child(KeyLayout layout, uint2 node, uint key) {
    return node.y + (key << layout.slot_bits > node.x);
}

// Where a row with this key goes from any of `nodes`.
uint child_of(KeyLayout layout, global const uint2* nodes, uint2 node, uint key) {
    if (!(node.y & SET_FLAG)) return numeric_child(layout, node, key);
    const uint left = node.y ^ SET_FLAG;
    global const uint* set = (global const uint*)(nodes + left + 2);
    return left + (set[min(key / 32, node.x >> layout.slot_bits)] >> key % 32 & 1);
}
