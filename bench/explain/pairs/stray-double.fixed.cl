// 4M 256 floats:4M out-floats:4M
kernel void run(global const float *in, global float *out) {
    float x = in[get_global_id(0)];
    for (int step = 0; step < 64; step++)
        x = x * 0.99f + 0.01f;
    out[get_global_id(0)] = x;
}
