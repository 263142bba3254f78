kernel void k(global const uint *in, global uint *out, global uint *counts) {
  uint i = get_global_id(0), place = i * 40503u & 1048575u;
  out[place] = in[place * 97u & 1048575u];
  atomic_add(&counts[place % 1021], i & 3);
}
