// 4M 256 uints:4M:1M out-uints:4M
kernel void run(global const uint *in, global uint *out) {
    uint h = in[get_global_id(0)];
    for (int round = 0; round < 128; round++) h = rotate(h * 0x9e3779b1u, 13u) ^ round;
    out[get_global_id(0)] = h;
}
