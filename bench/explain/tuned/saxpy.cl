// 16M 256 floats:16M out-floats:16M 16M
kernel void run(global const float *x, global float *y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += 2.5f * x[i];
}
