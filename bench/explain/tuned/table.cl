// 16M 256 uints:16M:256 floats:256 out-floats:16M
kernel void run(global const uint *in, global const float *table, global float *out) {
    out[get_global_id(0)] = table[in[get_global_id(0)]];
}
