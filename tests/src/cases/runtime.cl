// Kernels for the cases in runtime.rs.

kernel void sum_hashes(ulong key, uint sums, global long* totals) {
    const uint i = get_global_id(0);
    add64(totals + i % sums, (long)hash(key, i) >> (i % 64));
}

kernel void multiply_add(global const float* a, global const float* b, global float* c) {
    const uint i = get_global_id(0);
    c[i] = a[i] * b[i] + c[i];
}

// Reverses each group's part of `values`, adding `constant_term` and, if there are any, `terms`.
kernel void reverse(global int* values, global const int* terms, int constant_term, local int* scratch) {
    const uint group = (get_group_id(2) * get_num_groups(1) + get_group_id(1)) * get_num_groups(0) + get_group_id(0);
    const uint thread = get_local_id(0), i = group * get_local_size(0) + thread;
    scratch[get_local_size(0) - 1 - thread] = values[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    values[i] = scratch[thread] + constant_term + (terms ? terms[i] : 0);
}

// Takes a while, and only then writes.
kernel void dawdle(uint steps, global ulong* result) {
    ulong state = 0;
    for (uint step = 0; step < steps; step++) state = hash(state, step);
    *result = state;
}
