// 256K 256 floats:32M out-floats:1K 32M
kernel void run(global const float *in, global float *out, int n) {
    local float sums[256];
    int id = get_local_id(0);
    float sum = 0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0)) sum += in[i];
    sums[id] = sum;
    for (int s = 128; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < s) sums[id] += sums[id + s];
    }
    if (id == 0) out[get_group_id(0)] = sums[0];
}
