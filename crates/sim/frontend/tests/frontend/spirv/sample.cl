// Uses each family of instructions, for the fuzzer to damage.
typedef struct { int count; float3 at; char tag[3]; } Item;
constant Item first = {1, (float3)(1, 2, 3), "ab"};
constant int table[] = {3, 1, 4};
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
global int total = 2;
global int *global last = &total;

static Item moved(Item item, float by) {
  item.at.xz += by;
  return item;
}

kernel void values(global Item *items, global float4 *out, int n) {
  size_t i = get_global_id(0);
  int seen[4] = {0};
  Item item = moved(n ? items[i] : first, sqrt((float)n));
  for (int j = 0; j < n; j++) {
    switch (item.tag[j]) {
    case 1: seen[j] = table[j] / n; break;
    case 7: seen[0] <<= clz(j);
    default: out[j].wzy = item.at;
    }
  }
  out[i] = select(vload4(1, (global float *)out), (float4)(seen[n]), isnan(out[0]));
  items[i].count = convert_uchar_sat_rte(item.at.y) + any(as_int4(out[1]));
  printf("%d\n", *last);
}

kernel void together(global atomic_int *counter, global int *data, local int *tile) {
  local int sum;
  event_t copied = async_work_group_copy(tile, data, 4, 0);
  wait_group_events(1, &copied);
  sum = work_group_reduce_add(tile[get_local_id(0)]);
  barrier(CLK_LOCAL_MEM_FENCE);
  int *either = sum ? (int *)data : (int *)tile;
  *either = atomic_fetch_add_explicit(counter, sub_group_broadcast(sum, 0), memory_order_acq_rel);
  atomic_cmpxchg(to_global(either), 0, 1);
}

kernel void pixels(read_only image2d_t from, write_only image2d_t to) {
  int2 at = (int2)(get_global_id(0), get_image_height(from) - 1);
  write_imagef(to, at, read_imagef(from, nearest, at));
}
