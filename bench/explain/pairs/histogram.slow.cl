// 256K 256 uints:16M:256 out-uints:256 16M
kernel void run(global const uint *in, global uint *bins, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&bins[in[i]]);
}
