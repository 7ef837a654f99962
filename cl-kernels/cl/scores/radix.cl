// One pass of a stable radix sort of sort.cl's entries, by a byte of their keys. It is for one long segment.
//
// A work-group of THREADS, which is also the number of digits, takes `span` consecutive entries. `counts`
// is [group][digit]. `totals` is the same for teams of TEAM groups, and starts at zero. With the two levels,
// a group finds where its digits go in a few loads, and no launch is needed for a scan.

#define WORDS (THREADS / 32)

typedef struct {
    uint rows;
    uint span;
    // Of the digit, in an entry.
    uint shift;
    // Where this pass's totals start.
    uint first_total;
} Radix;

uint digit_of(Radix radix, ulong entry) {
    return (entry >> radix.shift) % THREADS;
}

kernel void count_digits(Radix radix, global const ulong* entries, global uint* counts, global uint* totals) {
    local uint seen[THREADS];
    const uint thread = get_local_id(0), group = get_group_id(0);
    const uint start = group * radix.span, end = start + min(radix.span, radix.rows - start);
    seen[thread] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint at = start + thread; at < end; at += THREADS) atomic_inc(seen + digit_of(radix, entries[at]));
    barrier(CLK_LOCAL_MEM_FENCE);
    counts[group * THREADS + thread] = seen[thread];
    if (seen[thread]) atomic_add(totals + radix.first_total + group / TEAM * THREADS + thread, seen[thread]);
}

kernel void place_digits(Radix radix, global const ulong* entries, global const uint* counts,
                         global const uint* totals, global ulong* placed) {
    // Where each digit's next entry goes, and a bit for each thread that holds that digit in this turn.
    local uint next[THREADS];
    local uint holders[WORDS][THREADS];
    const uint thread = get_local_id(0), group = get_group_id(0);
    const uint start = group * radix.span, end = start + min(radix.span, radix.rows - start);

    uint all = 0, earlier = 0;
    for (uint team = 0; team * TEAM < get_num_groups(0); team++) {
        const uint count = totals[radix.first_total + team * THREADS + thread];
        all += count;
        if (team < group / TEAM) earlier += count;
    }
    for (uint other = group - group % TEAM; other < group; other++) earlier += counts[other * THREADS + thread];
    next[thread] = all;
    barrier(CLK_LOCAL_MEM_FENCE);
    // The entries of lesser digits: those in this thread's sixteen, and then the sixteens before.
    for (uint digit = thread - thread % 16; digit < thread; digit++) all += next[digit];
    holders[0][thread] = all;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint last = 15; last < thread; last += 16) all += holders[0][last];
    barrier(CLK_LOCAL_MEM_FENCE);
    next[thread] = all - next[thread] + earlier;
    for (uint word = 0; word < WORDS; word++) holders[word][thread] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint first = start; first < end; first += THREADS) {
        const bool holds = first + thread < end;
        const ulong entry = holds ? entries[first + thread] : 0;
        const uint digit = digit_of(radix, entry), bit = 1u << thread % 32;
        if (holds) atomic_or(&holders[thread / 32][digit], bit);
        barrier(CLK_LOCAL_MEM_FENCE);
        uint place = next[digit] + popcount(holders[thread / 32][digit] & (bit - 1));
        for (uint word = 0; word < thread / 32; word++) place += popcount(holders[word][digit]);
        if (holds) placed[place] = entry;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint taken = 0;
        for (uint word = 0; word < WORDS; word++) {
            taken += popcount(holders[word][thread]);
            holders[word][thread] = 0;
        }
        next[thread] += taken;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
