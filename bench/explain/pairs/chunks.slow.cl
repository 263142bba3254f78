// 256K 256 floats:32M out-floats:256K 128
kernel void run(global const float *in, global float *out, int each) {
    int id = get_global_id(0), all = get_global_size(0);
    float sum = 0;
    for (int k = 0; k < each; k++)
        sum += in[id * each + k];
    out[id] = sum;
}
