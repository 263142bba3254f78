// 4M 256 floats:16M out-floats:16M
kernel void run(global const float4 *restrict in, global float4 *restrict out) {
    size_t i = get_global_id(0);
    out[i].x = in[i].w;
    out[i].y = in[i].z;
    out[i].z = in[i].y;
    out[i].w = in[i].x;
}
