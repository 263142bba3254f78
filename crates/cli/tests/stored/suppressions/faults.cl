int pick(global int *p, int at) { return p[at]; }

kernel void faults(global int *p, local int *tile, int big)
{
  int i = get_local_id(0), unset;
  tile[i] = pick(p, i + 1);
  int other = tile[3 - i];
  if (unset) other += big + i;
  p[0] = other + big;
  p[1] = i; // clscope: allow(data-race)
  if (i < 2) barrier(CLK_LOCAL_MEM_FENCE);
}
