// Operations that the specification forbids. Each kernel that has one is followed by its mended twin.
// OPTIONS -cl-std=CL2.0

constant sampler_t nearest = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
constant sampler_t normalized = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

// RUN 1/1 <image=2d extent=2,2 order=r channel=float fill=1 ro> <image=2d extent=2,2 order=r channel=unsigned_int8 fill=1 ro> <sampler addressing=repeat> <size=20 fill=0>
kernel void unsuitable_samplers(image2d_t reals, image2d_t integers, sampler_t repeating, global float *out) {
  out[0] = read_imagef(reals, linear, (int2)(0)).x;          //~ invalid-operation
  out[1] = read_imagef(reals, normalized, (int2)(0)).x;      //~ invalid-operation
  out[2] = read_imagef(reals, repeating, (int2)(0)).x;       //~ invalid-operation
  out[3] = read_imagef(reals, repeating, (float2)(0)).x;     //~ invalid-operation
  out[4] = read_imageui(integers, linear, (float2)(1)).x;    //~ invalid-operation
}

// RUN 1/1 <image=2d extent=2,2 order=r channel=float fill=1 ro> <image=2d extent=2,2 order=r channel=unsigned_int8 fill=1 ro> <sampler addressing=clamp> <size=16 fill=0>
kernel void unsuitable_samplers_mended(image2d_t reals, image2d_t integers, sampler_t clamping, global float *out) {
  out[0] = read_imagef(reals, linear, (float2)(0)).x;
  out[1] = read_imagef(reals, nearest, (int2)(0)).x;
  out[2] = read_imagef(reals, clamping, (int2)(0)).x;
  out[3] = read_imageui(integers, normalized, (float2)(0.5f)).x;
}

// RUN 2/2 <image=2d extent=2,2 order=r channel=float fill=1 ro> <size=8> 1 0
kernel void coordinate_that_is_no_place(image2d_t in, global float *w) {
  float x = w[get_global_id(0)];
  x = read_imagef(in, nearest, (float2)(0, x / x)).x + read_imagef(in, linear, (float2)(1, 1)).x; //~ invalid-operation
  w[get_global_id(0)] = read_imagef(in, linear, (float2)(x / w[get_global_id(0)], 0)).x;          //~ invalid-operation
}

// RUN 2/2 <image=2d extent=2,2 order=r channel=float fill=1 ro> <size=8> 1 0
kernel void coordinate_that_is_no_place_mended(image2d_t in, global float *w) {
  float x = w[get_global_id(0)];
  if (x != 0) w[get_global_id(0)] = read_imagef(in, nearest, (float2)(0, 1e30f / x)).x;
}

// RUN 4/2 <image=2d extent=4,1 order=r channel=float fill=1> <size=16 fill=0>
kernel void own_write_without_a_fence(read_write image2d_t image, global float *out) {
  int2 at = (int2)(get_global_id(0), 0);
  write_imagef(image, at, 2);
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[at.x] = read_imagef(image, at).x; //~ invalid-operation
}

// RUN 4/2 <image=2d extent=4,2 order=r channel=float fill=1> <size=16 fill=0 dump>
// GIVES 6 6 6 6
kernel void own_write_without_a_fence_mended(read_write image2d_t image, global float *out) {
  int2 at = (int2)(get_global_id(0), 0);
  write_imagef(image, at, read_imagef(image, at) + 1);
  float sum = read_imagef(image, at + (int2)(0, 1)).x;
  atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
  sum += read_imagef(image, at).x;
  write_imagef(image, at, 3);
  barrier(CLK_IMAGE_MEM_FENCE);
  out[at.x] = sum + read_imagef(image, at).x;
}

// RUN 1/1 <size=4 fill=0>
// SAYS `%d` is given a floating-point number
kernel void printing(global char *text) {
  printf("%d\n", 1.0f);                               //~ invalid-operation
  printf("%d %d\n", 1);                               //~ invalid-operation
  printf("%d %d\n", get_global_id(0), 1);             //~ invalid-operation
  printf("%v4f\n", (float4)(1));                      //~ invalid-operation
  printf("%v2hld\n", (int4)(1));                      //~ invalid-operation
  printf("%s\n", text);                               //~ invalid-operation
  printf("%d\n", get_global_id(0));                   //~ warning:invalid-operation
}

// RUN 1/1 <size=4 fill=0>
kernel void printing_mended(global char *text) {
  printf("%f %d %lu %v4hlf %v3hld %v2hhx\n", 1.0f, 1, get_global_id(0), (float4)(1), (int3)(1), (uchar2)(1));
  printf("%s %c %p 100%%\n", *text ? "one" : "other", 'c', text, "surplus");
}

// RUN 1/1 <size=4 fill=0> <size=4> 4
kernel void memory_orders(global atomic_int *a, int given) {
  int expected = atomic_load_explicit(a, memory_order_release);                                              //~ invalid-operation
  atomic_store_explicit(a, 1, memory_order_acquire);                                                         //~ invalid-operation
  atomic_store_explicit(a, 1, (memory_order)given);                                                          //~ invalid-operation
  atomic_flag_clear_explicit((global atomic_flag *)a, memory_order_acq_rel);                                 //~ invalid-operation
  atomic_compare_exchange_strong_explicit(a, &expected, 2, memory_order_acq_rel, memory_order_acq_rel);      //~ invalid-operation
  atomic_compare_exchange_weak_explicit(a, &expected, 2, memory_order_relaxed, memory_order_acquire);        //~ invalid-operation
  atomic_fetch_add_explicit(a, 1, memory_order_relaxed, memory_scope_work_item);                             //~ invalid-operation
  atomic_work_item_fence(0, memory_order_acquire, memory_scope_device);                                      //~ invalid-operation
}

// RUN 1/1 <size=4 fill=0> <size=4> 3
kernel void memory_orders_mended(global atomic_int *a, int given) {
  int expected = atomic_load_explicit(a, memory_order_acquire);
  atomic_store_explicit(a, 1, (memory_order)given);
  atomic_flag_clear((global atomic_flag *)a);
  atomic_compare_exchange_strong_explicit(a, &expected, 2, memory_order_acq_rel, memory_order_acquire);
  atomic_compare_exchange_weak(a, &expected, 2);
  atomic_fetch_add_explicit(a, 1, memory_order_acq_rel, memory_scope_work_group);
  atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
}

// RUN 1/1
kernel void atomic_in_private_memory(void) {
  int own = 0;
  atomic_fetch_add((atomic_int *)&own, 1); //~ invalid-operation
}

// RUN 1/1
kernel void atomic_in_private_memory_mended(void) {
  local atomic_int shared;
  atomic_init(&shared, 0);
  atomic_fetch_add(&shared, 1);
}

// RUN 1/1 <size=4 fill=0>
kernel void wrong_address_space(global int *out) {
  local int shared;
  int own, *generic_one = &shared;
  *(global int *)generic_one = 1;       //~ invalid-operation
  generic_one = out;
  *(local int *)generic_one = 1;        //~ invalid-operation
  *(global int *)(size_t)&own = 1;      //~ invalid-operation
  *(local int *)(size_t)out = 1;        //~ invalid-operation
}

// RUN 1/1 <size=4 fill=0>
kernel void wrong_address_space_mended(global int *out) {
  local int shared;
  int own, *generic_one = &shared;
  *(local int *)generic_one = 1;
  if (to_global(generic_one)) *(global int *)generic_one = 1;
  generic_one = 0;
  *out = (global int *)generic_one == 0;
  *(private int *)(size_t)&own = 1;
  *(global int *)(size_t)out += 1;
}

const global int limit = 3;
typedef struct { int first, rest[3]; } Row;
void set(int *to) { *to = 2; }
int get(const int *from) { return *from; }

// RUN 1/1 <size=4 fill=1>
kernel void writes_to_const(global int *data) {
  const int scale = *data;
  const Row row = {*data,
                   {1, 2}};
  const char text[3] = {'\'', /* { */ '{', *data};
  *(char *)text = 2;                     //~ invalid-operation
  *(int *)&scale = 2;                    //~ invalid-operation
  ((int *)row.rest)[*data] = 2;          //~ invalid-operation
  int *alias = (int *)&row.first;
  *alias = 2;                            //~ invalid-operation
  *(global int *)&limit = 4;             //~ invalid-operation
  *data = scale + row.first;
}

#define CONST_PAIR(name) const int name[2]
#define CONST_ROW(name, first) const Row name = {first, {1, 2}};

// RUN 1/1 <size=4 fill=1>
kernel void writes_to_const_from_a_macro(global int *data) {
  CONST_PAIR(pair) = {*data,
                      *data + 1};
  *(int *)&pair[*data] = 2;              //~ invalid-operation
  CONST_ROW(row,
            *data);
  *(int *)&row.first = 2;                //~ invalid-operation
  *data = pair[0] + row.first;
}

// RUN 1/1 <size=4 fill=1 dump>
// GIVES 12
kernel void writes_to_const_mended(global const int *const data) {
  int scale = *data;
  for (int i = 0; i < 2; i++) {
    const Row row = {*data, // Its comment has a semicolon; that does not end it.
                     {i}};
    const int table[40] = {scale, ({ int one = 1; one; }),
                           get(&row.first)};
    const char marks[3] = {'}', /* }; */ ';',
                           i};
    set((int *)(const int *)&scale);
    scale += get(&table[2]) + get(row.rest) + get(&limit) + 5;
  }
  *(global int *)data = scale;
}

// RUN 2/2 <size=8 fill=0>
kernel void private_memory_of_another(global int *out) {
  private int *local shared;
  int own = get_local_id(0);
  if (own == 0) shared = &own;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = *shared; //~ invalid-operation
}

// RUN 2/2 <size=8 fill=0 dump>
// GIVES 0 1
kernel void private_memory_of_another_mended(global int *out) {
  private int *local shared[2];
  int own = get_local_id(0);
  shared[own] = &own;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_local_id(0)] = *shared[own];
}

// RUN 2/2 <size=16 fill=1> <size=4> 0
kernel void stride_of_zero(global int *in, int stride) {
  local int tile[2];
  event_t copied = async_work_group_strided_copy(tile, in, 2, stride, 0); //~ invalid-operation
  wait_group_events(1, &copied);
}

// RUN 2/2 <size=16 fill=1> <size=4> 2
kernel void stride_of_zero_mended(global int *in, int stride) {
  local int tile[2];
  event_t copied = async_work_group_strided_copy(tile, in, 2, stride, 0);
  wait_group_events(1, &copied);
}
