// Correct kernels that -O2 gives a load, an undefined value or an overflow that the source does not have, and the
// faults that must still be found in their like. The marks are those of `cases/`.

// RUN 4/4 <size=32 fill=0>
kernel void load_before_its_condition(global int *out) {
  local int shared;
  int l = get_local_id(0), x = 0;
  if (l == 0)
    shared = 5;
  out[l] += 1;
  if (out[l + 4] == 7)
    x = shared;
  out[l] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[l + 4] = shared;
}

// RUN 4/4 <size=32 fill=0> <size=4> 2
kernel void load_before_its_loop(global int *out, int n) {
  local int shared;
  int l = get_local_id(0);
  if (l == 0)
    shared = out[0];
  for (int i = 0; i < n; i++)
    if (out[l + 4] == 7 + i)
      out[l] += shared;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[l + 4] = shared;
}

// RUN 4/4 <size=16 fill=0 dump>
// GIVES 1 2 0 0
kernel void choice_of_two_loads(global int *out) {
  local int a, b;
  int l = get_local_id(0);
  if (l == 0)
    a = 1;
  if (l == 1)
    b = 2;
  out[l] = l == 0 ? a : l == 1 ? b : 0;
}

// RUN 2/2 <size=8 int dump> 2147483647 4
// GIVES 0 17
kernel void overflow_that_is_discarded(global int *out) {
  int x = out[get_global_id(0)];
  out[get_global_id(0)] = x < 1000 ? x * x + 1 : 0;
}

// RUN 2/2 <size=16 int dump> 1 0 9 9
// GIVES 1 0 9 0
kernel void variable_that_is_set_and_used_under_one_condition(global int *out) {
  int i = get_global_id(0), is_wanted = out[i], x;
  if (is_wanted)
    x = out[i + 2];
  barrier(CLK_GLOBAL_MEM_FENCE);
  out[i + 2] = is_wanted ? x : 0;
}

typedef struct { char tag; int value; } Padded;

// RUN 1/1 <size=16 char noinit>
kernel void copy_with_padding(global Padded *out) {
  Padded item;
  item.tag = 1;
  item.value = get_global_id(0);
  out[0] = item;
  out[1] = out[0];
}

// RUN 4/4 <size=16 fill=0>
kernel void race_that_stays(global int *out) {
  local int tile[4];
  int l = get_local_id(0);
  tile[l] = l;          //~ data-race
  out[l] = tile[3 - l]; //~ data-race
}

// RUN 1/1 <size=8 int> 2147483647 0
kernel void overflow_that_is_used(global int *out) {
  out[1] = out[0] * out[0]; //~ warning:arithmetic
}

// RUN 1/1 <size=8 fill=2>
int element(global int *p, int at) {
  return p[at]; //~ out-of-bounds
}
kernel void overrun_in_an_inlined_function(global int *out) {
  out[1] = element(out, out[0]);
}
