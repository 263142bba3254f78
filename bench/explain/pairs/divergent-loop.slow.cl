// 1M 256 floats:1M out-floats:1M
float relax(float x) { return x * (1.5f - 0.5f * x * x); }

kernel void run(global const float *in, global float *out) {
    uint i = get_global_id(0), n = get_global_size(0);
    float x = in[i];
    for (int step = i % 16 == 0 ? 1024 : 16; step > 0; step--)
        x = relax(x);
    out[i] = x;
}
