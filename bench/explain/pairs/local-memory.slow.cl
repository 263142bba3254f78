// 8M 64 floats:8M out-floats:8M
kernel void run(global const float *in, global float *out) {
    local float window[12000];
    int id = get_local_id(0);
    window[id] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = window[id] + window[(id + 1) % get_local_size(0)];
}
