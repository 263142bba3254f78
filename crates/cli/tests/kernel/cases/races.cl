// Data races, with the barriers and atomics of OpenCL C 1.2.

// RUN 4/4 <size=4 fill=0>
kernel void unsynchronised_sum(global int *sum) {
  *sum += get_global_id(0) + 1; //~ data-race
}

// RUN 2/1 <size=4 fill=0>
kernel void writes_from_two_groups(global int *cell) {
  *cell = get_global_id(0) + 1; //~ data-race
}

// RUN 8/4 <size=4 fill=0 dump>
// GIVES 1
kernel void all_write_the_same_value(global int *flag) {
  *flag = 1;
}

// RUN 8/4 <size=4 fill=0>
// FLAGS --uniform-writes
kernel void the_same_value_when_asked_for(global int *flag) {
  *flag = 1; //~ data-race
}

// RUN 4/4 <size=4 fill=0>
// FLAGS --no-data-races
kernel void with_the_check_off(global int *sum) {
  *sum += get_global_id(0) + 1;
}

// RUN 4/4 <size=16 fill=0>
kernel void missing_barrier(global int *out) {
  local int shared[4];
  int i = get_local_id(0);
  shared[i] = i;          //~ data-race
  out[i] = shared[3 - i]; //~ data-race
}

// RUN 8/4 <size=32 fill=0 dump>
// GIVES 3 2 1 0 3 2 1 0
kernel void barrier_in_place(global int *out) {
  local int shared[4];
  int i = get_local_id(0);
  shared[i] = i;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = shared[3 - i];
}

// RUN 4/4 <size=16 fill=0>
kernel void global_fence_for_local_memory(global int *out) {
  local int shared[4];
  int i = get_local_id(0);
  shared[i] = i; //~ data-race
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[i] = shared[3 - i]; //~ data-race
}

// RUN 4/4 <size=16 fill=0> <size=16 fill=0>
kernel void local_fence_for_global_memory(global int *shared, global int *out) {
  int i = get_local_id(0);
  shared[i] = i; //~ data-race
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = shared[3 - i]; //~ data-race
}

// RUN 4/4 <size=16 fill=0> <size=16 fill=0 dump>
// GIVES 3 2 1 0
kernel void global_fence_for_global_memory(global int *shared, global int *out) {
  int i = get_local_id(0);
  shared[i] = i;
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[i] = shared[3 - i];
}

// RUN 4/4 <size=16 fill=0>
kernel void a_fence_is_not_a_barrier(global int *out) {
  local int shared[4];
  int i = get_local_id(0);
  shared[i] = i; //~ data-race
  mem_fence(CLK_LOCAL_MEM_FENCE);
  out[i] = shared[3 - i]; //~ data-race
}

// RUN 4/4 <size=16 fill=0>
kernel void missing_barrier_at_the_end_of_a_loop(global int *out) {
  local int tile[4];
  int i = get_local_id(0), sum = 0;
  for (int step = 0; step < 2; step++) {
    tile[i] = step + i; //~ data-race
    barrier(CLK_LOCAL_MEM_FENCE);
    sum += tile[3 - i]; //~ data-race
  }
  out[i] = sum;
}

// RUN 8/8 <size=4 fill=0>
kernel void reduction_that_trusts_lock_step(global int *out) {
  volatile local int sums[8];
  int i = get_local_id(0);
  sums[i] = i;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int half_size = 4; half_size > 0; half_size /= 2)
    if (i < half_size)
      sums[i] += sums[i + half_size]; //~ data-race
}

// RUN 1024/512 <size=8 fill=0 dump>
// GIVES 512 512
kernel void reduction_in_a_large_group(global int *out) {
  local int sums[512];
  int i = get_local_id(0);
  sums[i] = 1;
  for (int half_size = 256; half_size > 0; half_size /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < half_size)
      sums[i] += sums[i + half_size];
  }
  if (i == 0)
    out[get_group_id(0)] = sums[0];
}

// RUN 1024/1024 <size=4 fill=0>
kernel void far_apart_in_a_large_group(global int *out) {
  local int cell;
  if (get_local_id(0) == 3)
    cell = 1; //~ data-race
  if (get_local_id(0) == 3 + 768)
    cell = 2; //~ data-race
}

// RUN 8192/64 <size=32772 fill=1>
kernel void first_and_last_group(global int *data) {
  size_t i = get_global_id(0);
  if (i == 0)
    data[1] = data[8192]; //~ data-race
  if (i == 8191)
    data[8192] = 2; //~ data-race
}

// RUN 16/4 <size=68 range=0:1:16>
kernel void stencil_in_place(global int *data) {
  size_t i = get_global_id(0);
  int next = data[i + 1]; //~ data-race
  barrier(CLK_GLOBAL_MEM_FENCE);
  data[i] = next; //~ data-race
}

// RUN 4/4 <size=4 fill=0> <size=16 fill=0>
kernel void the_last_reader_writes(global int *cell, global int *out) {
  out[get_global_id(0)] = *cell; //~ data-race
  if (get_global_id(0) == 3)
    *cell = 5; //~ data-race
}

// RUN 4/4 <size=4 fill=0> <size=16 fill=0>
kernel void the_first_reader_writes(global int *cell, global int *out) {
  out[get_global_id(0)] = *cell; //~ data-race
  if (get_global_id(0) == 0)
    *cell = 5; //~ data-race
}

// RUN 8/4 <size=4 fill=0> <size=32 fill=0>
kernel void a_barrier_does_not_hide_another_groups_read(global int *cell, global int *out) {
  out[get_global_id(0)] = *cell; //~ data-race
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (get_global_id(0) == 7)
    *cell = 5; //~ data-race
}

// RUN 8/2 <size=8 fill=0 dump>
// GIVES 0 1 2 3 4 5 6 7
kernel void neighbouring_bytes(global uchar *out) {
  out[get_global_id(0)] += get_global_id(0);
}

// RUN 2/2 <size=4 fill=0>
kernel void a_byte_inside_a_word(global int *cell) {
  if (get_global_id(0) == 0)
    *cell = 0x01010101; //~ data-race
  else
    ((global char *)cell)[2] = 7; //~ data-race
}

// RUN 2/1 <size=28 fill=0>
kernel void vectors_that_overlap_by_one_element(global int *out) {
  int i = get_global_id(0);
  vstore4((int4)(i + 1), 0, out + 3 * i); //~ data-race
}

// RUN 2/2 <size=16 fill=1 dump>
// GIVES 2 2 3 3
kernel void halves_of_one_vector(global int4 *v) {
  if (get_global_id(0) == 0)
    v->lo += 1;
  else
    v->hi += 2;
}

// RUN 2/2 <size=16 fill=0>
kernel void swizzles_that_share_a_component(global int4 *v) {
  if (get_global_id(0) == 0)
    v->xy = 1; //~ data-race
  else
    v->yw = 2; //~ data-race
}

// RUN 4/4 <size=16 fill=0 dump>
// GIVES 0 1 2 3
kernel void components_by_a_variable_index(global int4 *v) {
  int i = get_global_id(0);
  (*v)[i] = i;
}

typedef struct { char a; short b; int c; } Fields;

// RUN 3/1 <size=8 uchar fill=0>
kernel void fields_of_one_struct(global Fields *f) {
  switch (get_global_id(0)) {
  case 0: f->a = 1; break;
  case 1: f->b = 2; break;
  default: f->c = 3;
  }
}

// RUN 2/1 <size=16 uchar fill=0>
kernel void struct_copy_against_a_field(global Fields *f) {
  if (get_global_id(0) == 0)
    f[1] = f[0]; //~ data-race
  else
    f[0].c = 3; //~ data-race
}

// RUN 2/2 <size=8 fill=0 name=both> <same=both>
kernel void one_buffer_as_two_arguments(global const int *in, global int *out) {
  int i = get_global_id(0);
  int value = in[1 - i]; //~ data-race
  out[i] = value + 1;    //~ data-race
}

// RUN 64/8 <size=16 fill=0 dump>
// GIVES 16 16 16 16
kernel void histogram_with_atomics(global int *bins) {
  local int own[4];
  int i = get_local_id(0);
  if (i < 4)
    own[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_inc(&own[i % 4]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i < 4)
    atomic_add(&bins[i], own[i]);
}

// RUN 4/2 <size=4 fill=0> <size=16 fill=0>
kernel void plain_read_of_an_atomic_counter(global int *counter, global int *out) {
  atomic_inc(counter);              //~ data-race
  out[get_global_id(0)] = *counter; //~ data-race
}

// RUN 4/4 <size=4 fill=0>
kernel void counter_cleared_without_a_barrier(global int *out) {
  local int counter;
  if (get_local_id(0) == 0)
    counter = 0;        //~ data-race
  atomic_inc(&counter); //~ data-race
}

// RUN 16/4 <size=4 fill=0> <size=64 fill=0>
kernel void slots_from_an_atomic_counter(global int *next, global int *slots) {
  slots[atomic_inc(next)] = get_global_id(0);
}

// RUN 4/1 <size=4 fill=0> <size=16 fill=0> <size=4 fill=0 dump>
// GIVES 10
kernel void last_group_sums_after_fences(global int *done, global int *parts, global int *out) {
  parts[get_group_id(0)] = get_group_id(0) + 1;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  if (atomic_inc(done) == 3) {
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *out = parts[0] + parts[1] + parts[2] + parts[3];
  }
}

// RUN 16/4 <size=4 fill=0> <size=16 fill=0> <size=16 fill=0 dump>
// GIVES 1 2 3 4
kernel void last_group_passes_the_news_on(global int *done, global int *parts, global int *out) {
  local int is_last;
  if (get_local_id(0) == 0) {
    parts[get_group_id(0)] = get_group_id(0) + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    is_last = atomic_inc(done) == 3;
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (is_last)
    out[get_local_id(0)] = parts[get_local_id(0)];
}

// RUN 4/1 <size=4 fill=0> <size=16 fill=0> <size=4 fill=0>
kernel void last_group_sums_without_fences(global int *done, global int *parts, global int *out) {
  parts[get_group_id(0)] = get_group_id(0) + 1; //~ data-race
  if (atomic_inc(done) == 3)
    *out = parts[0] + parts[1] + parts[2] + parts[3]; //~ data-race
}

// RUN 8/4 <size=4 fill=0> <size=4 fill=0 dump>
// GIVES 8
kernel void spin_lock_with_fences(global int *lock, global int *sum) {
  while (atomic_cmpxchg(lock, 0, 1) != 0)
    ;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  *sum += 1;
  mem_fence(CLK_GLOBAL_MEM_FENCE);
  atomic_xchg(lock, 0);
}

// RUN 4,4/2,2 <size=64 fill=0>
kernel void index_that_forgets_a_dimension(global int *out) {
  out[get_global_id(0)] = get_global_id(1); //~ data-race
}

// RUN 2,2,2/2,1,2 <size=32 fill=0 dump>
// GIVES 0 1 2 3 4 5 6 7
kernel void index_with_all_dimensions(global int *out) {
  int i = get_global_id(0) + 2 * get_global_id(1) + 4 * get_global_id(2);
  out[i] += i;
}

// RUN 4/4 <size=4 fill=0>
kernel void allowed_on_its_line(global int *sum) {
  *sum += get_global_id(0) + 1; // clscope: allow(data-race)
}

// RUN 2/2 <size=4 fill=0> <size=4 fill=0>
kernel void allowed_above_the_other_access(global int *cell, global int *out) {
  if (get_global_id(0) == 0)
    /* clscope: allow(uninitialized, data-race) */
    *cell = 1;
  else
    *out = *cell;
}

// RUN 4/4 <size=4 fill=0>
kernel void another_kind_is_allowed(global int *sum) {
  // clscope: allow(out-of-bounds)
  *sum += get_global_id(0) + 1; //~ data-race
}
