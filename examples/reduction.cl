// Each work-group sums its part of `values`. Without FIXED, a step may read what the step before has not yet
// written. Hardware that runs a group in lock-step hides that.
kernel void sum(global const int *values, global int *sums, local int *scratch)
{
    size_t id = get_local_id(0);
    scratch[id] = values[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (id < step)
            scratch[id] += scratch[id + step];
#ifdef FIXED
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
    }
    if (id == 0)
        sums[get_group_id(0)] = scratch[0];
}
