// The steps of `clboost_core::train::scoring::Walk`, with one thread for each position. It follows sort.cl.
//
// A record is a position's prediction, label, weight and count passed. `pairs` is null before the first
// step, `runs` where ties do not count, and `asides`, which is read at each segment's end, where there are
// none.

kernel void gather(uint rows, ulong2 offsets, global const uint* sorted, global const float* predictions,
                   global const float* labels, global const float* weights, global const uint* passed,
                   global float4* records) {
    const uint position = get_global_id(0);
    if (position >= rows) return;
    const uint row = sorted[position];
    records[position] = (float4)(flushed(predictions[offsets.x + row]), flushed(labels[offsets.y + row]),
                                 weights ? flushed(weights[row]) : 1.0f,
                                 passed ? (float)passed[position] : 0.0f);
}

float2 pair_at(global const float2* pairs, uint position) {
    return pairs ? pairs[position] : (float2)(0.0f);
}

kernel void map(uint rows, uint formula, float4 settings, global const uint2* segments,
                global const uint2* runs, global const float4* records, global const float2* pairs,
                global const float2* asides, global float2* mapped) {
    const uint position = get_global_id(0);
    if (position >= rows) return;
    const uint2 segment = segment_of(segments, position, rows);
    const uint2 run = runs ? runs[position] : (uint2)(position);
    const float4 counts = (float4)((float)(position - segment.x), (float)(segment.y - segment.x),
                                   (float)(run.y - run.x + 1), pair_at(asides, segment.y - 1).x);
    const float2 before = run.x == segment.x ? (float2)(0.0f) : pair_at(pairs, run.x - 1);
    const float8 sums =
        (float8)(before, pair_at(pairs, run.x), pair_at(pairs, run.y), pair_at(pairs, segment.y - 1));
    const float2 own = pair_at(pairs, position);
    const float2 pair = place_formula(formula, records[position], counts, own, sums, settings);
    mapped[position] = (float2)(flushed(pair.x), flushed(pair.y));
}

float2 join_pairs(uint kind, float2 carry, float2 pair) {
    return (float2)(join(kind, carry.x, pair.x), join(kind, carry.y, pair.y));
}

// One round of a scan, with blocks of `2^shift` positions.
kernel void scan(uint rows, uint kind, uint backward, uint shift, global const uint2* segments,
                 global const float2* pairs, global float2* joined) {
    const uint position = get_global_id(0);
    if (position >= rows) return;
    const uint2 segment = segment_of(segments, position, rows);
    const uint own = (backward ? segment.y - 1 - position : position - segment.x) >> shift;
    float2 carry = 0.0f;
    for (uint block = own - own % SCAN_RADIX; block < own; block++) {
        const uint last = ((block + 1) << shift) - 1;
        carry = join_pairs(kind, carry, pairs[backward ? segment.y - 1 - last : segment.x + last]);
    }
    joined[position] = join_pairs(kind, carry, pairs[position]);
}

kernel void scatter(uint rows, global const uint* sorted, global const float2* pairs,
                    global float2* gradients) {
    const uint position = get_global_id(0);
    if (position < rows) gradients[sorted[position]] = pairs[position];
}

// A work-group takes `span` positions.
kernel void total_pairs(uint rows, uint span, uint slot, global const float2* pairs, global long* sums) {
    local Limbs limbs;
    clear_limbs(&limbs);
    const uint start = get_group_id(0) * span, end = start + min(span, rows - start);
    for (uint position = start + get_local_id(0); position < end; position += THREADS) {
        add_pair(&limbs, pairs[position]);
    }
    publish_limbs(&limbs, sums + (ulong)slot * 2 * LIMBS);
}
