// 2M 256 floats:2M out-floats:2M
kernel void run(global const float *in, global float *out) {
    uint i = get_global_id(0);
    float x = in[i];
    if (i / 256 % 2) {
        for (int step = 0; step < 16; step++) x = sin(x) + 0.5f;
    } else {
        for (int step = 0; step < 16; step++) x = log(x + 2);
    }
    out[i] = x;
}
