// The kernels that measure a device's peaks. FLOATS and DOUBLES are its natural vectors, and WORDS its widest access.
// Each kernel stores a result, if only under a condition that the compiler cannot rule out, so that its work is kept.

#define PARAMETERS global uint *data, uint mask, uint rounds

kernel void nothing(PARAMETERS) {}

// Each work-group reads consecutive words, and wraps round at the end of the working set.
kernel void stream(PARAMETERS) {
    global const WORDS *words = (global const WORDS *)data;
    uint step = get_local_size(0), at = get_group_id(0) * rounds * step + get_local_id(0);
    WORDS a = 0, b = 0;
    mask /= sizeof(WORDS) / sizeof(uint);
    for (uint round = 0; round < rounds; round += 4, at += 4 * step) {
        a += words[at & mask] + words[(at + step) & mask];
        b += words[(at + 2 * step) & mask] + words[(at + 3 * step) & mask];
    }
    if (all(a == b + rounds)) data[0] = 1;
}

// Each store goes to another page, and over time to every word.
kernel void scatter(PARAMETERS) {
    uint step = get_local_size(0), at = get_group_id(0) * rounds * step + get_local_id(0);
    for (uint round = 0; round < rounds; round++, at += step) data[(at * 1057) & mask] = 0;
}

// Each read needs the one before for its address.
kernel void chase(PARAMETERS) {
    uint at = get_global_id(0);
    for (uint round = 0; round < rounds; round++) at = at * 1664525 + 1013904223 + data[(at >> 2) & mask];
    if (at == mask) data[0] = 1;
}

// The mask is 0, but the compiler does not know that and so cannot combine the operations.
kernel void contend(PARAMETERS) {
    for (uint round = 0; round < rounds; round++) atomic_add(data + (get_global_id(0) & mask), round);
}

kernel void local_memory(PARAMETERS) {
    local volatile uint words[512];
    uint own = get_local_id(0), sum = 0;
    words[own] = words[own + 256] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint round = 0; round < rounds; round += 8) {
        sum += words[own] + words[own + 32] + words[own + 64] + words[own + 96];
        sum += words[own + 128] + words[own + 160] + words[own + 192] + words[own + 224];
    }
    if (sum == mask) data[0] = 1;
}

// Ten independent chains hide the latency of a multiply-add. A round has four of each.
#define TURN a = a * x + y; b = b * x + y; c = c * x + y; d = d * x + y; e = e * x + y; \
             f = f * x + y; g = g * x + y; h = h * x + y; i = i * x + y; j = j * x + y;
#define ARITHMETIC(name, scalar, type)                                                             \
    kernel void name(PARAMETERS) {                                                                 \
        type x = (scalar)1 / (scalar)(rounds + 1), y = (scalar)(get_local_id(0) + 1);              \
        type a = y + ((global const type *)data)[mask], b = a + y, c = b + y, d = c + y, e = d + y; \
        type f = e + y, g = f + y, h = g + y, i = h + y, j = i + y;                                \
        for (uint round = 0; round < rounds; round++) { TURN TURN TURN TURN }                      \
        ((global type *)data)[1 + (get_global_id(0) & 1023)] = a + b + c + d + e + f + g + h + i + j; \
    }

ARITHMETIC(floats, float, FLOATS)
#ifdef DOUBLES
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
ARITHMETIC(doubles, double, DOUBLES)
#endif
