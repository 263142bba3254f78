kernel void k(global uint *values) {
  local uint sums[1024];
  uint me = get_local_id(0);
  sums[me] = values[get_global_id(0)];
  for (uint step = 1; step < 1024; step <<= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = me >= step ? sums[me - step] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    sums[me] += before;
  }
  values[get_global_id(0)] = sums[me];
}
