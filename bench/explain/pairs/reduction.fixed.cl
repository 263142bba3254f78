// 16M 256 floats:16M out-floats:64K
kernel void run(global const float *in, global float *out) {
    local float sums[256];
    uint id = get_local_id(0);
    sums[id] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint s = get_local_size(0) / 2; s > 0; s /= 2) {
        if (id < s)
            sums[id] += sums[id + s];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (id == 0) out[get_group_id(0)] = sums[0];
}
