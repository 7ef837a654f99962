// The meetings of rows in LambdaMART: `Pairing` in `clboost_core::train::scoring`. It follows walk.cl.

typedef struct {
    uint rows;
    uint measure;
    uint damped;
    // The top rows, or the draws of each row.
    uint count;
} Meetings;

// A position's prediction, label and pair.
float4 entry_at(global const float4* records, global const float2* pairs, uint position) {
    return (float4)(records[position].xy, pair_at(pairs, position));
}

bool is_damped(Meetings meetings, global const float4* records, uint2 segment) {
    return meetings.damped && records[segment.x].x != records[segment.y - 1].x;
}

// One lane's sum over the positions from `other` to `end`.
__attribute__((always_inline)) float2 sum_lane(uint measure, bool damped, float4 own,
                                               global const float4* records, global const float2* pairs,
                                               uint other, uint end) {
    float2 sum = 0.0f;
    // A long query has few threads, which would each wait for every load and every operation in turn.
    for (; other + 3 * PAIR_LANES < end; other += 4 * PAIR_LANES) {
        const float4 a = entry_at(records, pairs, other), b = entry_at(records, pairs, other + PAIR_LANES);
        const float4 c = entry_at(records, pairs, other + 2 * PAIR_LANES);
        const float4 d = entry_at(records, pairs, other + 3 * PAIR_LANES);
        sum = sum + lambda(measure, own, a, damped) + lambda(measure, own, b, damped) +
              lambda(measure, own, c, damped) + lambda(measure, own, d, damped);
    }
    for (; other < end; other += PAIR_LANES) {
        sum += lambda(measure, own, entry_at(records, pairs, other), damped);
    }
    return sum;
}

// PAIR_LANES threads for each position: a top row's sum over the rows below it, and zeros for the others.
kernel void meet_below(Meetings meetings, global const uint2* segments, global const float4* records,
                       global const float2* pairs, global float2* sums) {
    local float2 parts[THREADS];
    const uint position = get_global_id(0) / PAIR_LANES, lane = get_local_id(0) % PAIR_LANES;
    float2 sum = 0.0f;
    if (position < meetings.rows) {
        const uint2 segment = segment_of(segments, position, meetings.rows);
        const uint rank = position - segment.x;
        if (rank < meetings.count) {
            const float4 own = entry_at(records, pairs, position);
            const bool damped = is_damped(meetings, records, segment);
            const uint first = position + 1 + (lane - rank - 1) % PAIR_LANES;
            // A constant measure leaves the loop with no branch.
            sum = meetings.measure == 0   ? sum_lane(0, damped, own, records, pairs, first, segment.y)
                  : meetings.measure == 1 ? sum_lane(1, damped, own, records, pairs, first, segment.y)
                                          : sum_lane(2, damped, own, records, pairs, first, segment.y);
        }
    }
    parts[get_local_id(0)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane == 0 && position < meetings.rows) {
        for (uint part = 1; part < PAIR_LANES; part++) sum += parts[get_local_id(0) + part];
        sums[position] = sum;
    }
}

// One thread for each position: adds its sum over the top rows above it.
kernel void meet_above(Meetings meetings, global const uint2* segments, global const float4* records,
                       global const float2* pairs, global float2* sums, global float2* magnitudes) {
    const uint position = get_global_id(0);
    if (position >= meetings.rows) return;
    const uint2 segment = segment_of(segments, position, meetings.rows);
    const float4 own = entry_at(records, pairs, position);
    const bool damped = is_damped(meetings, records, segment);
    const uint end = segment.x + min(meetings.count, position - segment.x);
    float2 sum = 0.0f;
    float magnitude = 0.0f;
    for (uint other = segment.x; other < end; other++) {
        const float2 pair = lambda(meetings.measure, entry_at(records, pairs, other), own, damped);
        sum += (float2)(-pair.x, pair.y);
        magnitude += fabs(pair.x);
    }
    sums[position] += sum;
    magnitudes[position] = (float2)(magnitude, 0.0f);
}

kernel void find_positions(uint rows, global const uint* sorted, global uint* positions) {
    const uint position = get_global_id(0);
    if (position < rows) positions[sorted[position]] = position;
}

// One thread for each place in the order of the labels, where `alike` has the runs of equal labels.
kernel void meet_drawn(Meetings meetings, ulong key, global const ulong2* runs, uint run_count,
                       global const uint2* segments, global const float4* records, global const float2* pairs,
                       global const uint* by_label, global const uint2* alike, global const uint* positions,
                       global long* sums) {
    const uint place = get_global_id(0);
    if (place >= meetings.rows) return;
    const uint2 segment = segment_of(segments, place, meetings.rows), run = alike[place];
    const uint row = by_label[place], own = positions[row], same = run.y - run.x + 1;
    const uint others = segment.y - segment.x - same;
    const bool damped = is_damped(meetings, records, segment);
    const ulong row_key = hash(key, number_of(runs, run_count, row));
    for (uint nth = 0; nth < meetings.count && others; nth++) {
        // The same choice as `draw_partner`.
        const uint pick = segment.x + mul_hi((uint)(hash(row_key, nth) >> 32), others);
        const uint other = positions[by_label[pick < run.x ? pick : pick + same]];
        const ulong above = min(own, other), below = max(own, other);
        const float4 upper = entry_at(records, pairs, above), lower = entry_at(records, pairs, below);
        const float2 pair = lambda(meetings.measure, upper, lower, damped);
        const long gradient = convert_long_sat(pair.x * PAIR_UNITS);
        const long hessian = convert_long_sat(pair.y * PAIR_UNITS);
        add64(sums + 2 * above, gradient);
        add64(sums + 2 * above + 1, hessian);
        add64(sums + 2 * below, -gradient);
        add64(sums + 2 * below + 1, hessian);
    }
}

kernel void from_units(uint rows, global const long2* sums, global float2* pairs) {
    const uint position = get_global_id(0);
    if (position < rows) pairs[position] = convert_float2_rte(sums[position]) * PAIR_UNIT;
}
