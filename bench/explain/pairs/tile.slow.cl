// 4096x1024 32x8 floats:16M out-floats:16M 4096
kernel void run(global const float *in, global float *out, int n) {
    local float tile[32 * 32];
    int i = get_local_id(0), j = get_local_id(1);
    int x = get_group_id(0) * 32, y = get_group_id(1) * 32;
    for (int k = j; k < 32; k += 8)
        tile[k * 32 + i] = in[(y + k) * n + x + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = j; k < 32; k += 8)
        out[(x + k) * n + y + i] = tile[i * 32 + k];
}
