// An edge detector for grey images, in three passes.

float at(global const float *image, int x, int y)
{
    int width = get_global_size(0), height = get_global_size(1);
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

kernel void blur(global const float *in, global float *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            sum += at(in, x + dx, y + dy);
    out[y * get_global_size(0) + x] = sum / 9;
}

kernel void sobel(global const float *in, global float *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    float across = 0, down = 0;
    for (int side = -1; side <= 1; side++) {
        float weight = side == 0 ? 2 : 1;
        across += weight * (at(in, x + 1, y + side) - at(in, x - 1, y + side));
        down += weight * (at(in, x + side, y + 1) - at(in, x + side, y - 1));
    }
    out[y * get_global_size(0) + x] = sqrt(across * across + down * down);
}

kernel void tone_map(global const float *in, global float *out)
{
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] = sqrt(in[i] / (1 + in[i]));
}
