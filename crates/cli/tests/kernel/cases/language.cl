// Correct kernels that use the corners of the language.
// OPTIONS -cl-std=CL3.0

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// RUN 4/4 <size=16 fill=0 dump>
// GIVES 12 11 12 11
kernel void loop_with_two_entries(global int *out) {
  int i = get_global_id(0), n = 0;
  if (i & 1)
    goto second;
first:
  n += 1;
second:
  n += 2;
  if (n < 10)
    goto first;
  out[i] = n;
}

// RUN 4/4 <size=16 fill=0 dump>
// GIVES 111 110 100 -1
kernel void switch_that_falls_through(global int *out) {
  int i = get_global_id(0), n = 0;
  switch (i) {
  case 0: n += 1;
  case 1: n += 10;
  case 2: n += 100; break;
  default: n = -1;
  }
  out[i] = n;
}

typedef struct { int base; int steps[2]; } Plan;

// RUN 2/2 <size=8 fill=0 dump> <size=12 int> 10 1 2
// GIVES 11 12
kernel void each_item_has_its_own_copy_of_a_value(global int *out, Plan plan) {
  int i = get_global_id(0);
  plan.base += plan.steps[i];
  out[i] = plan.base;
}

// RUN 1/1 <size=6 dump> 1.5 2.25 0 <size=8 dump> 0.1
// GIVES 1.5 2.25 3.375 0.01
kernel void half_and_double(global half *h, global double *d) {
  h[2] = h[0] * h[1];
  *d *= *d;
}

// RUN 3/3 <size=12 fill=0 dump>
// GIVES 1 2 3
int space_of(int *p) { return to_global(p) ? 1 : to_local(p) ? 2 : to_private(p) ? 3 : 0; }
kernel void generic_pointers_keep_their_space(global int *out) {
  local int shared;
  int own, i = get_global_id(0);
  int *pointers[3] = {out, &shared, &own};
  out[i] = space_of(pointers[i]);
}

global int seeds[3] = {4, 5, 6};
global int *global second_seed = &seeds[1];

// RUN 1/1 <size=8 fill=0 dump>
// GIVES 5 0
kernel void variables_at_program_scope(global int *out) {
  static global int starts_at_zero;
  out[0] = *second_seed;
  out[1] = starts_at_zero;
}

// RUN 2/2 <size=8 fill=0 dump>
// GIVES 7 7
kernel void inner_kernel(global int *out) { out[get_global_id(0)] = 7; }

// RUN 2/2 <size=8 fill=0 dump>
// GIVES 8 8
kernel void kernel_that_calls_a_kernel(global int *out) {
  inner_kernel(out);
  out[get_global_id(0)]++;
}

// RUN 4/4 <size=16 fill=0 dump> <size=16 fill=0 dump>
// GIVES 1 3 6 10 0 1 2 3
kernel void scans_and_ids(global int *sums, global int *ids) {
  int i = get_local_linear_id();
  sums[i] = work_group_scan_inclusive_add(i + 1);
  ids[i] = work_group_broadcast(i, 0) + get_global_linear_id();
}

// RUN 1/1 <size=16 fill=0 dump>
// GIVES 255 0 2 -3
kernel void conversions(global int *out) {
  out[0] = convert_uchar_sat(300);
  out[1] = convert_int_sat(NAN);
  out[2] = convert_int_rte(2.5f);
  out[3] = convert_int_rtn(-2.5f);
}

// RUN 1/1 <size=4 fill=0>
kernel void trap(global int *out) {
  __builtin_trap(); //~ trap
}

// RUN 2/2 <size=4 fill=0>
kernel void unreachable_code(global int *out) {
  if (get_global_id(0))
    __builtin_unreachable(); //~ trap
}
