// 4M 256 floats:4M floats:4M out-floats:4M
kernel void run(global const float *mass, global const float *x, global float *moment) {
    size_t i = get_global_id(0);
    moment[i] = mass[i] * x[i];
}
