// 256x256 16x16 floats:1M floats:1M out-floats:1M 1024
kernel void run(global const float *a, global const float *b, global float *c, int n) {
    local float as[64][16], bs[16][64];
    int i = get_local_id(0), j = get_local_id(1);
    int x = get_group_id(0) * 64 + i, y = get_group_id(1) * 64 + j;
    float sum[4][4] = {{0}};
    for (int start = 0; start < n; start += 16) {
        for (int part = 0; part < 64; part += 16) {
            as[j + part][i] = a[(y + part) * n + start + i];
            bs[j][i + part] = b[(start + j) * n + x + part];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) {
            float column[4], row[4];
            for (int p = 0; p < 4; p++) column[p] = as[j + 16 * p][k], row[p] = bs[k][i + 16 * p];
            for (int p = 0; p < 4; p++)
                for (int q = 0; q < 4; q++) sum[p][q] += column[p] * row[q];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int p = 0; p < 4; p++)
        for (int q = 0; q < 4; q++) c[(y + 16 * p) * n + x + 16 * q] = sum[p][q];
}
