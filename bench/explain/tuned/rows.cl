// 1M 256 floats:16M floats:4K out-floats:4K 4096
kernel void run(global const float *matrix, global const float *x, global float *y, int n) {
    local float sums[256];
    int id = get_local_id(0), row = get_group_id(0);
    float sum = 0;
    for (int k = id; k < n; k += 256) sum += matrix[row * n + k] * x[k];
    sums[id] = sum;
    for (int s = 128; s > 0; s /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < s) sums[id] += sums[id + s];
    }
    if (id == 0) y[row] = sums[0];
}
