// Formulas over each row alone: gradients with their sampling and exponents, and the sums of metrics.
//
// Margins, labels and gradients are [column][row]. A work-group of THREADS takes `span` consecutive rows of
// one column. The formulas are printed from `clboost_core::train::scoring`.

#define EXPONENTS 256
#define MAGNITUDES (1 << (31 - MAGNITUDE_SHIFT))
// Threads spread their counts over this many tables, since most rows share two or three exponents.
#define TABLES 8

// The values of `Job.sample`.
#define UNIFORM 1
#define IMPORTANT 2

typedef struct {
    ulong key;
    // Of every column, unless the kernel is given a table of them.
    float2 settings;
    uint rows;
    uint span;
    uint groups_per_column;
    // 0 where all columns have the same labels, otherwise `rows`.
    uint label_stride;
    uint formula;
    uint transform;
    float slope;
    uint sample;
    float rate;
    uint runs;
} Job;

// One column's inputs. `weights` and `upper` may be null.
typedef struct {
    global const float* margins;
    global const float* labels;
    global const float* upper;
    global const float* weights;
    float2 settings;
    uint column;
    uint start;
    uint end;
} Share;

Share share_of(Job job, global const float* margins, global const float* labels, global const float* upper,
               global const float* weights, global const float2* settings) {
    Share share;
    share.column = get_group_id(0) / job.groups_per_column;
    share.start = get_group_id(0) % job.groups_per_column * job.span;
    share.end = share.start + min(job.span, job.rows - share.start);
    share.margins = margins + (ulong)share.column * job.rows;
    share.labels = labels ? labels + (ulong)share.column * job.label_stride : labels;
    share.upper = upper;
    share.weights = weights;
    share.settings = settings ? settings[share.column] : job.settings;
    return share;
}

float weight_of(global const float* weights, uint row) {
    return weights ? weights[row] : 1.0f;
}

// The margin, the label, the upper bound and the weight. Loops load them a turn ahead, to hide the wait.
float4 load_row(Share share, uint row) {
    if (row >= share.end) return 0.0f;
    const float upper = share.upper ? share.upper[row] : 0.0f;
    return (float4)(share.margins[row], share.labels[row], upper, weight_of(share.weights, row));
}

__attribute__((always_inline)) float2 pair_of(Job job, Share share, float4 row) {
    const float prediction = flushed(each(job.transform, row.x * job.slope));
    return formula(job.formula, prediction, flushed(row.y), flushed(row.z), share.column, share.settings);
}

kernel void total(Job job, global const float* margins, global const float* labels, global const float* upper,
                  global const float* weights, global const float2* settings, global long* sums) {
    local Limbs limbs;
    clear_limbs(&limbs);
    const Share share = share_of(job, margins, labels, upper, weights, settings);
    float4 next = load_row(share, share.start + get_local_id(0));
    for (uint row = share.start + get_local_id(0); row < share.end; row += THREADS) {
        const float4 own = next;
        next = load_row(share, row + THREADS);
        add_pair(&limbs, weigh(pair_of(job, share, own), own.w));
    }
    publish_limbs(&limbs, sums + (ulong)share.column * 2 * LIMBS);
}

void clear_counts(local uint* counts, uint size) {
    for (uint slot = get_local_id(0); slot < size; slot += THREADS) counts[slot] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Adds the work-group's `bins` counts, each spread over `tables`, to `totals`.
void publish_counts(local uint* counts, uint bins, uint tables, global long* totals) {
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = get_local_id(0); bin < bins; bin += THREADS) {
        uint count = 0;
        for (uint table = 0; table < tables; table++) {
            count += counts[bin * tables + (table + bin / 4) % tables];
        }
        if (count) add64(totals + bin, count);
    }
}

// A thread's latest bin, and how many of its values in a row fell there. Equal values need no atomics.
typedef uint2 Streak;

void end_streak(local uint* counts, Streak streak) {
    if (streak.x % EXPONENTS) atomic_add(counts + streak.x * TABLES + get_local_id(0) % TABLES, streak.y);
}

Streak extend_streak(local uint* counts, Streak streak, uint first_bin, float value) {
    const uint bin = first_bin + (as_uint(value) >> 23 & 255);
    if (bin == streak.x) return (Streak)(bin, streak.y + 1);
    end_streak(counts, streak);
    return (Streak)(bin, 1);
}

// What sampling multiplies a row's gradients by.
float sample_factor(Job job, uint row, global const ulong2* runs, global const float* magnitudes) {
    if (job.sample != UNIFORM && job.sample != IMPORTANT) return 1.0f;
    const float draw = (float)((int)(hash(job.key, number_of(runs, job.runs, row)) >> 40) | 1) * 0x1p-24f;
    if (job.sample == IMPORTANT) return importance(draw, magnitudes[row], job.rate);
    return draw < job.rate ? 1.0f : 0.0f;
}

// With no labels, it takes the gradients as they are.
kernel void derive(Job job, global const float* margins, global const float* labels,
                   global const float* upper, global const float* weights, global const float2* settings,
                   global const ulong2* runs, global const float* magnitudes, global float2* gradients,
                   global long* exponents) {
    local uint counts[2 * EXPONENTS * TABLES];
    clear_counts(counts, 2 * EXPONENTS * TABLES);
    const Share share = share_of(job, margins, labels, upper, weights, settings);
    gradients += (ulong)share.column * job.rows;
    Streak gradient_streak = 0, hessian_streak = 0;
    float4 next = labels ? load_row(share, share.start + get_local_id(0)) : (float4)(0.0f);
    for (uint row = share.start + get_local_id(0); row < share.end; row += THREADS) {
        float2 pair;
        float weight;
        if (labels) {
            const float4 own = next;
            next = load_row(share, row + THREADS);
            pair = pair_of(job, share, own);
            weight = own.w;
        } else {
            pair = gradients[row];
            weight = flushed(weight_of(weights, row)) > 0.0f ? 1.0f : 0.0f;
        }
        pair = weigh(pair, weight * sample_factor(job, row, runs, magnitudes));
        gradients[row] = pair;
        gradient_streak = extend_streak(counts, gradient_streak, 0, pair.x);
        hessian_streak = extend_streak(counts, hessian_streak, EXPONENTS, pair.y);
    }
    end_streak(counts, gradient_streak);
    end_streak(counts, hessian_streak);
    publish_counts(counts, 2 * EXPONENTS, TABLES, exponents + (ulong)share.column * 2 * EXPONENTS);
}

// A work-group takes `span` rows with all their outputs.
kernel void measure(uint rows, uint span, uint outputs, global const float2* gradients,
                    global float* magnitudes, global long* totals) {
    local uint counts[2 * MAGNITUDES];
    clear_counts(counts, 2 * MAGNITUDES);
    const uint start = get_group_id(0) * span, end = start + min(span, rows - start);
    for (uint row = start + get_local_id(0); row < end; row += THREADS) {
        float square = 0.0f;
        for (ulong output = 0; output < outputs; output++) {
            square += magnitude_term(gradients[output * rows + row]);
        }
        const float magnitude = root(square);
        magnitudes[row] = magnitude;
        const uint bin = (as_uint(magnitude) >> MAGNITUDE_SHIFT) % MAGNITUDES;
        if (bin) atomic_inc(counts + 2 * bin + get_local_id(0) % 2);
    }
    publish_counts(counts, MAGNITUDES, 2, totals);
}

// One thread for each row.
kernel void chain(uint rows, uint outputs, global const float* margins, global float2* gradients) {
    const uint row = get_global_id(0);
    if (row >= rows) return;
    float2 sum = gradients[(ulong)(outputs - 1) * rows + row];
    for (ulong output = outputs - 1; output > 0; output--) {
        gradients[output * rows + row] = chained(sum, margins[output * rows + row]);
        sum += gradients[(output - 1) * rows + row];
    }
    gradients[row] = sum;
}

// One thread for each row.
kernel void predict(uint rows, uint outputs, uint transform, float slope, global const float* margins,
                    global float* predictions) {
    const uint row = get_global_id(0);
    if (row < rows) transform_row(transform, slope, margins + row, predictions + row, outputs, rows);
}
