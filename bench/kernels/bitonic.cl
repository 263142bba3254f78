kernel void k(global uint *keys) {
  local uint mine[256];
  uint me = get_local_id(0);
  mine[me] = keys[get_global_id(0)] * 2654435761u;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint size = 2; size <= 256; size <<= 1)
    for (uint stride = size / 2; stride > 0; stride >>= 1) {
      uint other = me ^ stride;
      if (other > me && (mine[me] > mine[other]) == ((me & size) == 0)) {
        uint kept = mine[me];
        mine[me] = mine[other];
        mine[other] = kept;
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }
  keys[get_global_id(0)] = mine[me];
}
