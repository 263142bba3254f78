// 4M 256 uints:8M:1 out-uints:8M
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void run(global const double *in, global double *out) {
    double x = in[get_global_id(0)];
    for (int step = 0; step < 256; step++) x = x * 0.99 + 0.01;
    out[get_global_id(0)] = x;
}
