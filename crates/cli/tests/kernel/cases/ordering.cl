// Data races under the memory model of OpenCL C 2.0: orders, scopes and fences.
// OPTIONS -cl-std=CL2.0

#pragma OPENCL EXTENSION cl_khr_subgroups : enable

// RUN 2/1 <size=4 int fill=0> <size=4 fill=0> <size=4 fill=0 dump>
// GIVES 42
kernel void release_and_acquire(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 1) {
    *data = 42;
    atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
  } else {
    while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_device))
      ;
    *out = *data;
  }
}

// RUN 2/2 <size=4 fill=0> <size=4 fill=0> <size=4 fill=0 dump>
// GIVES 42
kernel void sequentially_consistent_by_default(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 0) {
    while (!atomic_load(flag))
      ;
    *out = *data;
  } else {
    *data = 42;
    atomic_store(flag, 1);
  }
}

// RUN 2/1 <size=4 int fill=0> <size=4 fill=0> <size=4 fill=0>
kernel void relaxed_store(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 0) {
    *data = 42; //~ data-race
    atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
  } else {
    while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_device))
      ;
    *out = *data; //~ data-race
  }
}

// RUN 2/1 <size=4 int fill=0> <size=4 fill=0> <size=4 fill=0>
kernel void relaxed_load(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 0) {
    *data = 42; //~ data-race
    atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
  } else {
    while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device))
      ;
    *out = *data; //~ data-race
  }
}

// RUN 2/1 <size=4 int fill=0> <size=4 fill=0> <size=4 fill=0>
kernel void write_after_the_release(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 0) {
    atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
    *data = 42; //~ data-race
  } else {
    while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_device))
      ;
    *out = *data; //~ data-race
  }
}

// RUN 2/1 <size=4 int fill=0> <size=4 fill=0> <size=4 fill=0 dump>
// GIVES 42
kernel void fences_around_relaxed_atomics(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 0) {
    *data = 42;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device);
    atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
  } else {
    while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device))
      ;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    *out = *data;
  }
}

// RUN 2/1 <size=4 int fill=0> <size=4 fill=0> <size=4 fill=0>
kernel void fences_for_the_wrong_memory(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 0) {
    *data = 42; //~ data-race
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_release, memory_scope_device);
    atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
  } else {
    while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device))
      ;
    atomic_work_item_fence(CLK_LOCAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
    *out = *data; //~ data-race
  }
}

// RUN 2/1 <size=4 int fill=0> <size=4 fill=0> <size=4 fill=0>
kernel void fences_of_too_small_a_scope(global atomic_int *flag, global int *data, global int *out) {
  if (get_global_id(0) == 0) {
    *data = 42; //~ data-race
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_work_group);
    atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_device);
  } else {
    while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_device))
      ;
    atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_work_group);
    *out = *data; //~ data-race
  }
}

// RUN 4/2 <size=4 int fill=0>
kernel void group_scope_between_groups(global atomic_int *counter) {
  atomic_fetch_add_explicit(counter, 1, memory_order_relaxed, memory_scope_work_group); //~ data-race
}

// RUN 4/2 <size=8 int fill=0 dump>
// GIVES 2 2
kernel void group_scope_within_a_group(global atomic_int *counters) {
  atomic_fetch_add_explicit(counters + get_group_id(0), 1, memory_order_relaxed, memory_scope_work_group);
}

// RUN 3/1 <size=8 int fill=0> <size=4 fill=0> <size=4 fill=0 dump>
// GIVES 42
kernel void order_is_transitive(global atomic_int *flags, global int *data, global int *out) {
  int i = get_global_id(0);
  if (i == 0)
    *data = 42;
  else
    while (!atomic_load_explicit(flags + i - 1, memory_order_acquire, memory_scope_device))
      ;
  if (i == 2)
    *out = *data;
  else
    atomic_store_explicit(flags + i, 1, memory_order_release, memory_scope_device);
}

// RUN 8/4 <size=4 int fill=0> <size=16 fill=0> <size=16 fill=0 dump>
// GIVES 1 2 3 4
kernel void one_item_publishes_for_its_group(global atomic_int *flag, global int *data, global int *out) {
  int i = get_local_id(0);
  if (get_group_id(0) == 0) {
    data[i] = i + 1;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    if (i == 0)
      atomic_store_explicit(flag, 1, memory_order_release, memory_scope_device);
  } else {
    if (i == 0)
      while (!atomic_load_explicit(flag, memory_order_acquire, memory_scope_device))
        ;
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
    out[i] = data[i];
  }
}

// RUN 16/4 <size=4 int fill=0> <size=4 fill=0 dump>
// GIVES 16
kernel void lock_from_a_flag(global atomic_flag *lock, global int *sum) {
  while (atomic_flag_test_and_set_explicit(lock, memory_order_acquire, memory_scope_device))
    ;
  *sum += 1;
  atomic_flag_clear_explicit(lock, memory_order_release, memory_scope_device);
}

// RUN 2/1 <size=8 int fill=0> <size=4 fill=0>
kernel void each_takes_its_own_lock(global atomic_flag *locks, global int *sum) {
  global atomic_flag *lock = locks + get_global_id(0);
  while (atomic_flag_test_and_set(lock))
    ;
  *sum += 1; //~ data-race
  atomic_flag_clear(lock);
}

// RUN 16/4 <size=4 float fill=0 dump>
// GIVES 8
kernel void compare_exchange_loop(global atomic_float *sum) {
  float seen = atomic_load(sum);
  while (!atomic_compare_exchange_weak(sum, &seen, seen + 0.5f))
    ;
}

// RUN 4/4 <size=4 fill=0>
kernel void atomic_init_is_not_atomic(global int *out) {
  local atomic_int counter;
  if (get_local_id(0) == 0)
    atomic_init(&counter, 0);    //~ data-race
  atomic_fetch_add(&counter, 1); //~ data-race
}

global int program_counter = 0;

// RUN 2/1 <size=4 fill=0>
kernel void variable_at_program_scope(global int *out) {
  program_counter++; //~ data-race
}

// RUN 2/2 <size=4 fill=0>
void bump(int *cell) {
  *cell = get_local_id(0); //~ data-race
}
kernel void through_a_generic_pointer(global int *out) {
  local int cell;
  bump(&cell);
}

// RUN 8/8 <size=32 fill=0 dump>
// FLAGS --sub-group-size 4
// GIVES 1 0 3 2 5 4 7 6
kernel void sub_group_barrier_within_a_sub_group(global int *out) {
  local int shared[8];
  int i = get_local_id(0);
  shared[i] = i;
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = shared[i ^ 1];
}

// RUN 8/8 <size=32 fill=0>
// FLAGS --sub-group-size 4
kernel void sub_group_barrier_between_sub_groups(global int *out) {
  local int shared[8];
  int i = get_local_id(0);
  shared[i] = i; //~ data-race
  sub_group_barrier(CLK_LOCAL_MEM_FENCE);
  out[i] = shared[i ^ 4]; //~ data-race
}

// RUN 8/8 <size=16 fill=0 dump> <size=4 int fill=0> <size=16 fill=0>
// FLAGS --sub-group-size 4
// GIVES 1 2 3 4
kernel void sub_group_barriers_as_fences_of_the_group(global int *out, global atomic_int *flag, global int *data) {
  int i = get_sub_group_local_id();
  if (get_sub_group_id() == 0) {
    data[i] = i + 1;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_work_group);
    if (i == 0)
      atomic_store_explicit(flag, 1, memory_order_relaxed, memory_scope_work_group);
  } else {
    if (i == 0)
      while (!atomic_load_explicit(flag, memory_order_relaxed, memory_scope_work_group))
        ;
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_work_group);
    out[i] = data[i];
  }
}
