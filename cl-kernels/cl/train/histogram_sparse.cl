// The histogram of a run of sparse rows. A strip is a window of bins, with a pair of counters for each.

#define ROW_THREADS 16

typedef struct {
    Strip strip;
    global const uint *restrict bins;
    global const ulong *restrict offsets;
} Source;

inline Source source_of(Strip strip, global const uint *symbols, global const ulong *offsets, uint stride,
                        global const uint *first_members, global const Member *members) {
    const Source source = {strip, symbols, offsets};
    return source;
}

inline void clear_strip(Source source, Run run) {
    for (uint bin = get_local_id(0); bin < source.strip.length; bin += THREADS) {
        ((global long2 *)run.sums)[source.strip.first + bin] = 0;
    }
}

// With no counters, adds every entry straight to global memory.
inline void count_rows(Source source, Run run, local uint *counters) {
    for (uint place = run.first + get_local_id(0) / ROW_THREADS; place < run.end;
         place += THREADS / ROW_THREADS) {
        const uint row = row_at(run, place);
        const float2 pair = pair_at(run, row);
        int2 limb;
        const bool counted = counters && limb_of(run, pair, &limb);
        if (!counted && run.limb > 0) continue;
        const long2 term = fixed_point(pair, run.factors);
        const ulong end = source.offsets[row + 1];
        for (ulong entry = source.offsets[row] + get_local_id(0) % ROW_THREADS; entry < end;
             entry += ROW_THREADS) {
            const uint bin = source.bins[entry], inside = bin - source.strip.first;
            if (inside >= source.strip.length) continue;
            const uint wraps = counted ? wraps_of(count(counters + place_of(inside), limb), limb) : 0;
            if (!counted || wraps) add_sums(run.sums, bin, counted ? carry_of(run, limb, wraps) : term);
        }
    }
}

inline void add_directly(Source source, Run run) {
    count_rows(source, run, 0);
}

inline void flush(Source source, Run run, local const uint *counters) {
    for (uint i = get_local_id(0); i < 2 * source.strip.length; i += THREADS) {
        const long sum = value_of(run, counters[place_of(i / 2) + i % 2 * LANES]);
        if (sum != 0) add64(run.sums + 2 * (ulong)source.strip.first + i, sum);
    }
}
