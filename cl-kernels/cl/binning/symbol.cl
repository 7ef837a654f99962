// A value's symbol. See `clboost_core::data::Layout`.

typedef struct {
    uint column;
    // Its first bin among all, which is also the place of its first bound.
    uint first_bin;
    uint bins;
    uint categorical;
    // In a dense row: the field's word, its lowest bit in that word, and its bits after shifting.
    uint word;
    uint shift;
    uint mask;
    // The place of its first bound among those of its piece of the row.
    uint first_in_piece;
} Feature;

// Defines a function for a key's symbol, given the keys of the feature's lower bounds in this address space.
#define DEFINE_SYMBOL_OF(name, space)                                                  \
    uint name(Feature feature, space const int* bounds, int key) {                     \
        if (key == MISSING) return feature.bins;                                       \
        if (feature.categorical) {                                                     \
            const uint code = codes_for(key) - 1;                                      \
            return code < feature.bins ? code : feature.bins + 1;                      \
        }                                                                              \
        uint bin = 0;                                                                  \
        for (uint open = feature.bins; open > 1; open -= open / 2) {                   \
            bin += bounds[bin + open / 2] <= key ? open / 2 : 0;                       \
        }                                                                              \
        return bin;                                                                    \
    }

DEFINE_SYMBOL_OF(symbol_of, global)
DEFINE_SYMBOL_OF(symbol_of_local, local)
