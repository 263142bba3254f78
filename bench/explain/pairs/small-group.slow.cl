// 8M 8 floats:8M out-floats:8M
__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void run(global const float *in, global float *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)] + 1;
}
