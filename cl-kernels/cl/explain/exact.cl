// Exact Shapley values, and their interactions: the sweep that `clboost_core::explain::Step` describes.
// It follows sums.cl.
//
// All threads of a work-group take the same steps, each for its own row and for four points at once.
//
// PAIRS: 1 to add to the cells of pairs of features as well.
// DOWN, ACROSS, UP, TWIG; ABSENT, FIRST, SECOND: the numbers of the moves and of the ways.

#define LEAST_CHANCE 1e-9f

typedef struct {
    float4 points;
    float4 weights;
    float4 bias;
} Rule;

typedef struct __attribute__((aligned(16))) {
    uint node;
    uint level;
    uint previous;
    ushort action;
    ushort flip;
    float share;
    float cover;
    float2 leaves;
} Step;

// What is kept of a deep split while the sweep is below it. Shallow ones have an array for each field.
typedef struct {
    float4 reaches;
    float4 first_values;
    // The slope over the chance, toward the side that the sweep is on.
    float4 pulls;
    uint features;
    uint way;
} Frame;

#define LOAD(field, level) ((level) < NEAR_LEVELS ? field[level] : FAR(level).field)
#define STORE(field, level, value) if ((level) < NEAR_LEVELS) field[level] = value; else FAR(level).field = value
// The ways at all the shallow levels share one word.
#define WAY(level) ((level) < NEAR_LEVELS ? ways >> 2 * (level) & 3 : FAR(level).way)

float total(float4 terms) {
    return (terms.x + terms.y) + (terms.z + terms.w);
}

uint pair_cell(Piece piece, uint one, uint other) {
    const uint high = max(one, other);
    return piece.bias + 1 + high * (high - 1) / 2 + min(one, other);
}

kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void sweep(Piece piece, global const Job* restrict jobs, global const uint2* restrict nodes,
           global const uint* restrict slot_features, global const uint* restrict all_keys, global long* all_sums,
           global const Step* restrict steps, global const Rule* restrict rules, global Frame* restrict far) {
    float4 reaches[NEAR_LEVELS], first_values[NEAR_LEVELS];
#if PAIRS
    float4 pulls[NEAR_LEVELS];
    uint features[NEAR_LEVELS];
#endif
    EACH_TASK(task, piece) {
        const uint row = lane_of(piece, task);
        if (row >= piece.rows) continue;
        const Job job = jobs[task % piece.jobs];
        const float4 points = rules[job.rule].points, weights = rules[job.rule].weights;
        global const uint* keys = all_keys + first_word(piece.layout, row);
        global long* sums = sums_of(all_sums, piece, job, row);
        // The reach of the node that the sweep has just entered, or the value of the one it has just left.
        float4 carried = 1.0f;
        uint ways = 0;
        for (uint at = job.first; at < job.end; at++) {
            const Step step = steps[at];
            const uint2 node = nodes[step.node];
            const uint slot = slot_of(piece.layout, node), level = step.level;
            uint way;
            if (step.action == DOWN || step.action == TWIG) {
                const uint next = child_of(piece.layout, nodes, node, KEY_IN(piece.layout, keys, slot));
                way = next == (node.y & ~SET_FLAG) + step.flip ? FIRST : SECOND;
                if (step.previous && WAY(step.previous / 4) != step.previous % 4) way = ABSENT;
            } else {
                way = WAY(level);
            }
            const float lean = way == ABSENT ? 0.0f : (way == FIRST ? 1.0f : 0.0f) - step.share;
            float4 tilt = lean * points, slope = lean;
            if (step.cover != 1.0f) {
                const float4 over_held = 1.0f / (step.cover + (1.0f - step.cover) * points);
                tilt *= over_held;
                slope = lean * step.cover * over_held * over_held;
            }

            if (step.action == DOWN) {
                if (level < NEAR_LEVELS) ways = (ways & ~(3u << 2 * level)) | way << 2 * level;
                else FAR(level).way = way;
                const float4 chance = fmax(step.share + tilt, LEAST_CHANCE);
                STORE(reaches, level, carried);
                carried *= chance;
#if PAIRS
                STORE(pulls, level, slope / chance);
                STORE(features, level, slot_features[slot]);
#endif
            } else if (step.action == ACROSS) {
                const float4 chance = fmax(1.0f - step.share - tilt, LEAST_CHANCE);
                STORE(first_values, level, carried);
                carried = LOAD(reaches, level) * chance;
#if PAIRS
                STORE(pulls, level, -slope / chance);
#endif
            } else {
                float4 reach = carried, first = step.leaves.x, second = step.leaves.y;
                if (step.action != TWIG) {
                    reach = LOAD(reaches, level);
                    first = carried;
                }
                if (step.action == UP) {
                    second = carried;
                    first = LOAD(first_values, level);
                }
                const float4 gap = first - second, terms = weights * slope * reach * gap;
                const uint feature = slot_features[slot];
                carried = second + (step.share + tilt) * gap;
                add_term(sums, piece, feature, total(terms));
#if PAIRS
                for (uint upper = 0; upper < level; upper++) {
                    const uint partner = LOAD(features, upper);
                    if (partner == feature) continue;
                    add_term(sums, piece, pair_cell(piece, feature, partner), total(terms * LOAD(pulls, upper)));
                }
#endif
            }
        }
        add_term(sums, piece, piece.bias, total(carried * rules[job.rule].bias));
    }
}
