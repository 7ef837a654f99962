// Fills WORDS words of local memory with their positions, and returns the one at `position`.
// One work-group of any size.

kernel void local_memory_probe(uint position, global uint* result) {
    local uint words[WORDS];
    for (uint i = get_local_id(0); i < WORDS; i += get_local_size(0)) words[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *result = words[position];
}
