// The slope from each pixel to the next. The last pixel has no next one.
kernel void slope(global const float *in, global float *out)
{
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    out[i] = in[i + 1] - in[i];
}
