// Turns margins into predictions, with one thread for each row. It follows transform.cl.

typedef struct {
    ulong sums_start;
    ulong out_start;
    uint rows;
    uint outputs;
    uint kind;
    float scale;
    float slope;
    uint padding;
} Finish;

// The result replaces the sums, except that ARG_MAX writes to `out`.
kernel void finish(global float* sums, Finish job, global float* out) {
    if (get_global_id(0) >= job.rows) return;
    global float* row = sums + job.sums_start + get_global_id(0) * job.outputs;
    if (job.scale != 1.0f) {
        for (uint i = 0; i < job.outputs; i++) row[i] *= job.scale;
    }
    global float* result = job.kind == ARG_MAX ? out + job.out_start + get_global_id(0) : row;
    transform_row(job.kind, job.slope, row, result, job.outputs, 1);
}
