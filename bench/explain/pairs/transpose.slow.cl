// 4096x4096 32x8 floats:16M out-floats:16M 4096
kernel void run(global const float *in, global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * n + y] = in[y * n + x];
}
