// The histogram of a run of dense rows.
//
// Counters are [symbol][lane]. A thread reads one 16-byte piece of a row, and neighbouring threads start
// on different lanes, so no two of them meet in a bank. Symbols are counted by lane, and only turned into
// the bins of the lane's features when the counters are flushed.
//
// LANES  the byte lanes in local memory: 16, or 32. A strip of one piece then fills them twice over.

#define WIDE_LANES 8
#define DIRECT_ROWS 4  // that a thread fetches at once
#define HALVES (LANES / 16)

typedef struct {
    Strip strip;
    global const uint *restrict symbols;
    uint stride;
    global const uint *first_members;  // by lane, and then the end
    global const Member *members;
} Source;

inline Source source_of(Strip strip, global const uint *symbols, global const ulong *offsets, uint stride,
                        global const uint *first_members, global const Member *members) {
    const Source source = {strip, symbols, stride, first_members + strip.lanes, members};
    return source;
}

inline uint end_member(Source source) {
    return source.first_members[source.strip.used_lanes];
}

// The member's bin, among all, for this value of its lane; NONE if the strip has no such bin.
inline uint bin_for(Source source, Member member, uint lane_value) {
    const uint bin = (lane_value >> member.shift) & member.mask;
    return bin < member.bins && bin - source.strip.first < source.strip.length ? member.first_bin + bin
                                                                               : NONE;
}

inline uint bin_in_row(Source source, Member member, uint row) {
    const uint byte = 16 * source.strip.piece + member.lane * (source.strip.kind == NARROW ? 1 : 2);
    return bin_for(source, member, source.symbols[(ulong)row * source.stride + byte / 4] >> (byte % 4 * 8));
}

// Adds a term to a row's bins in the lanes `first..end`, in global memory.
inline void add_to_lanes(Source source, Run run, uint row, uint first, uint end, long2 term) {
    for (uint member = source.first_members[first]; member < source.first_members[end]; member++) {
        add_sums(run.sums, bin_in_row(source, source.members[member], row), term);
    }
}

inline void clear_strip(Source source, Run run) {
    for (uint index = source.first_members[0] + get_local_id(0) / 32; index < end_member(source);
         index += THREADS / 32) {
        const Member member = source.members[index];
        const uint end = min((uint)member.bins, source.strip.first + source.strip.length);
        for (uint bin = source.strip.first + get_local_id(0) % 32; bin < end; bin += 32) {
            ((global long2 *)run.sums)[member.first_bin + bin] = 0;
        }
    }
}

// Two neighbouring threads add a cell's gradient and hessian, which makes one request to memory.
inline void add_directly(Source source, Run run) {
    const uint first = source.first_members[0], members = end_member(source) - first;
    const uint across = min(members, THREADS / 2u), down = THREADS / 2 / across;
    const uint couple = get_local_id(0) / 2, component = get_local_id(0) % 2;
    for (uint index = couple % across; index < members && couple < across * down; index += across) {
        const Member member = source.members[first + index];
        for (uint place = run.first + couple / across; place < run.end; place += DIRECT_ROWS * down) {
            uint rows[DIRECT_ROWS], bins[DIRECT_ROWS];
            float2 pairs[DIRECT_ROWS];
#pragma unroll
            for (uint i = 0; i < DIRECT_ROWS; i++) rows[i] = row_at(run, min(place + i * down, run.end - 1));
#pragma unroll
            for (uint i = 0; i < DIRECT_ROWS; i++)
                bins[i] = bin_in_row(source, member, rows[i]), pairs[i] = pair_at(run, rows[i]);
#pragma unroll
            for (uint i = 0; i < DIRECT_ROWS; i++) {
                if (place + i * down >= run.end || bins[i] == NONE) continue;
                const long2 term = fixed_point(pairs[i], run.factors);
                add64(run.sums + 2 * (ulong)bins[i] + component, component ? term.y : term.x);
            }
        }
    }
}

// A piece's bytes in the order in which a thread takes them.
inline uint4 turned(uint4 piece, uint turn) {
    if (turn & 4) piece = piece.yxwz;
    if (turn & 8) piece = piece.zwxy;
    return rotate(piece, (uint4)(32 - 8 * (turn % 4)));
}

inline void count_narrow(Source source, Run run, local uint *counters, uint row, uint4 piece, float2 pair) {
    const uint half_index = get_local_id(0) % HALVES, turn = get_local_id(0) / HALVES;
    const uint first_lane = source.strip.pieces == 2 ? 16 * half_index : 0;
    int2 limb;
    if (!limb_of(run, pair, &limb)) {
        if (run.limb == 0)
            add_to_lanes(source, run, row, first_lane, first_lane + 16, fixed_point(pair, run.factors));
        return;
    }
    piece = turned(piece, turn);
    const uint words[4] = {piece.x, piece.y, piece.z, piece.w};

#define LANE(word, byte) (((4 * (word)) ^ (turn & 12)) + ((byte) + turn) % 4)
    uint wraps = 0;  // two bits for each byte
#pragma unroll
    for (uint word = 0; word < 4; word++) {
        // The addresses of two bytes' counters are worked out at once, in the halves of a word.
        uint addresses[2];
#pragma unroll
        for (uint odd = 0; odd < 2; odd++) {
            const uint lanes = 16 * half_index * 0x10001 + (LANE(word, odd) | LANE(word, odd + 2) << 16);
            addresses[odd] = (words[word] >> (8 * odd) & 0x00ff00ff) * (8 * LANES) | 4 * lanes;
        }
        uint2 counted[4], least = UINT_MAX;
#pragma unroll
        for (uint byte = 0; byte < 4; byte++) {
            const ushort address = addresses[byte % 2] >> (byte / 2 * 16);
            counted[byte] = count((local uint *)((local uchar *)counters + address), limb);
            least = min(least, counted[byte]);
        }
        if (least.x >= abs(limb.x) && least.y >= abs(limb.y)) continue;
#pragma unroll
        for (uint byte = 0; byte < 4; byte++) wraps |= wraps_of(counted[byte], limb) << (8 * word + 2 * byte);
    }
    while (wraps) {
        const uint byte = (31 - clz(wraps)) / 2, lane = first_lane + LANE(byte / 4, byte % 4);
        add_to_lanes(source, run, row, lane, lane + 1, carry_of(run, limb, wraps >> (2 * byte)));
        wraps &= ~(3u << (2 * byte));
    }
}

inline void count_wide(Source source, Run run, local uint *counters, uint row, uint4 piece, float2 pair) {
    int2 limb;
    if (!limb_of(run, pair, &limb)) {
        if (run.limb == 0) add_to_lanes(source, run, row, 0, WIDE_LANES, fixed_point(pair, run.factors));
        return;
    }
    const ulong2 halves = as_ulong2(piece);
    uint wraps = 0;  // two bits for each lane
#pragma unroll
    for (uint i = 0; i < WIDE_LANES; i++) {
        const uint lane = (i + get_local_id(0)) % WIDE_LANES;
        const uint inside =
            (ushort)((lane < 4 ? halves.x : halves.y) >> (lane % 4 * 16)) - source.strip.first;
        if (inside >= source.strip.length || lane >= source.strip.used_lanes) continue;
        wraps |= wraps_of(count(counters + place_of(inside * WIDE_LANES + lane), limb), limb) << (2 * lane);
    }
    for (uint lane = 0; wraps; lane++, wraps >>= 2) {
        if (wraps & 3) add_to_lanes(source, run, row, lane, lane + 1, carry_of(run, limb, wraps));
    }
}

// The next row's data and the number of the one after it are fetched while a row is counted.
#define FOR_EACH_ROW(count_row, across)                                                         \
    const uint down = THREADS / (across);                                                       \
    global const uint4 *restrict pieces =                                                       \
        (global const uint4 *)source.symbols + source.strip.piece + get_local_id(0) % (across); \
    uint place = run.first + get_local_id(0) / (across);                                        \
    if (place >= run.end) return;                                                               \
    uint row = row_at(run, place), next_row = row_at(run, min(place + down, run.end - 1));      \
    uint4 piece = pieces[(ulong)row * (source.stride / 4)];                                     \
    float2 pair = pair_at(run, row);                                                            \
    for (; place < run.end; place += down) {                                                    \
        const uint4 next_piece = pieces[(ulong)next_row * (source.stride / 4)];                 \
        const float2 next_pair = pair_at(run, next_row);                                        \
        const uint later_row = row_at(run, min(place + 2 * down, run.end - 1));                 \
        count_row(source, run, counters, row, piece, pair);                                     \
        row = next_row, next_row = later_row, piece = next_piece, pair = next_pair;             \
    }

inline void count_rows(Source source, Run run, local uint *counters) {
    // The compiler of PoCL 5 crashes if it can tell that this is the same for every run.
    const volatile uint kind = source.strip.kind;
    if (kind == NARROW) {
        FOR_EACH_ROW(count_narrow, source.strip.pieces)
    } else {
        FOR_EACH_ROW(count_wide, 1)
    }
}

// Four neighbouring threads add the sums of two neighbouring bins, which is one 32-byte sector.
inline void flush(Source source, Run run, local const uint *counters) {
    const Strip strip = source.strip;
    const uint first = source.first_members[0], members = end_member(source) - first;
    const uint across = min(members, THREADS / 4u), down = THREADS / 4 / across;
    const uint quad = get_local_id(0) / 4, component = get_local_id(0) % 2;
    const bool doubled = strip.kind == NARROW && strip.pieces < HALVES;
    const uint lanes = strip.kind == NARROW ? LANES : WIDE_LANES;
    for (uint index = quad % across; index < members && quad < across * down; index += across) {
        const Member member = source.members[first + index];
        local const uint *halves = counters + component * LANES;
        const uint end = min((uint)member.bins, strip.first + strip.length);
        // The bits of the lane that belong to other features.
        const uint others = strip.kind == NARROW ? 0xff & ~(member.mask << member.shift) : 0;
        global long *sums = run.sums + 2 * (ulong)member.first_bin + component;
        const uint own = strip.first + quad / across * 2 + get_local_id(0) / 2 % 2;
        if (others == 0 && !doubled) {
#pragma unroll 4
            for (uint bin = own; bin < end; bin += 2 * down) {
                const long sum = value_of(run, halves[place_of((bin - strip.first) * lanes + member.lane)]);
                if (sum != 0) add64(sums + 2 * bin, sum);
            }
            continue;
        }
        for (uint bin = own; bin < end; bin += 2 * down) {
            long sum = 0;
            uint rest = 0;
            do {
                local const uint *counter =
                    halves + place_of((bin << member.shift | rest) * lanes + member.lane);
                sum += value_of(run, counter[0]) + (doubled ? value_of(run, counter[16]) : 0);
                rest = (rest - others) & others;
            } while (rest != 0);
            if (sum != 0) add64(sums + 2 * bin, sum);
        }
    }
}
