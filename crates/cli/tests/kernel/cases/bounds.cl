// Bounds, by the object that a pointer came from, in every address space.

// RUN 8/4 <size=28 fill=0 dump>
// GIVES 1 1 1 1 1 1 1
kernel void one_item_too_many(global int *out) {
  out[get_global_id(0)] = 1; //~ out-of-bounds
}

// RUN 4/4 <size=16 fill=5> <size=16 fill=9 dump>
// GIVES 0 5 5 5
kernel void before_the_start(global int *in, global int *out) {
  int i = get_global_id(0);
  out[i] = in[i - 1]; //~ out-of-bounds
}

// RUN 1/1 <size=16 fill=0> <size=16 fill=0 dump>
// GIVES 0 0 0 0
kernel void lands_exactly_in_another_buffer(global int *a, global int *b) {
  long distance = ((long)b - (long)a) / 4;
  a[distance] = 7; //~ out-of-bounds
}

// RUN 1/1 <size=24 fill=1> <size=16 fill=0>
kernel void vector_across_the_end(global float4 *in, global float4 *out) {
  out[0] = in[1]; //~ out-of-bounds
}

// RUN 1/1 <size=20 fill=1> <size=12 fill=0>
kernel void vload3_across_the_end(global float *in, global float *out) {
  float3 v = vload3(1, in); //~ out-of-bounds
  vstore3(v, 0, out);
}

// RUN 2/2 <size=24 range=1:1:6> <size=24 fill=0 dump>
// GIVES 1 2 3 4 5 6
kernel void vload3_up_to_the_end(global float *in, global float *out) {
  vstore3(vload3(get_global_id(0), in), get_global_id(0), out);
}

// RUN 1/1 <size=6 ushort fill=0>
kernel void vstore_half_past_the_end(global half *out) {
  vstore_half4((float4)(1), 0, out); //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0>
kernel void atomic_past_the_end(global int *counters) {
  atomic_inc(counters + 1); //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0>
kernel void result_pointer_of_a_built_in(global float *out) {
  out[0] = sincos(0.0f, out + 1); //~ out-of-bounds
}

// RUN 4/4 <size=16 fill=0> <size=12>
kernel void local_argument(global int *out, local int *scratch) {
  scratch[get_local_id(0)] = 1; //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0 dump> <size=4> 4
// GIVES 2
kernel void local_array_into_its_neighbour(global int *out, int i) {
  local int first[4], second[4];
  second[0] = 2;
  local int *p = first;
  p[i] = 1; //~ out-of-bounds
  out[0] = second[0];
}

constant int table[3] = {1, 2, 3};

// RUN 4/4 <size=16 fill=9 dump>
// GIVES 1 2 3 0
kernel void constant_table(global int *out) {
  out[get_global_id(0)] = table[get_global_id(0)]; //~ out-of-bounds
}

// RUN 1/1 <size=8 fill=1> <size=4 fill=0>
kernel void constant_argument(constant int *in, global int *out) {
  out[0] = in[2]; //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0> <size=4> 4
kernel void string_literal(global int *out, int i) {
  constant char *text = "abc";
  out[0] = text[i]; //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0> <size=4> 5
void clear(int *values, int count) {
  for (int i = 0; i < count; i++)
    values[i] = 0; //~ out-of-bounds
}
kernel void private_array_in_a_helper(global int *out, int count) {
  int values[4];
  clear(values, count); //~ out-of-bounds
  out[0] = values[0];
}

// RUN 1/1 <size=4 fill=0> <size=4> 1
kernel void past_a_private_scalar(global int *out, int i) {
  int x = 1;
  out[0] = (&x)[i]; //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0> <size=4> 5
kernel void inner_index_inside_the_whole(global int *out, int j) {
  local int tile[2][4];
  tile[0][j] = 1; //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0>
kernel void constant_inner_index(global int *out) {
  local int tile[2][4];
  tile[0][5] = 1; //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0> <size=4> -1
kernel void negative_inner_index(global int *out, int j) {
  int tile[2][2] = {{1, 2}, {3, 4}};
  out[0] = tile[1][j]; //~ out-of-bounds
}

typedef struct { int values[2]; int after; } Record;

// RUN 1/1 <size=24 int fill=0 dump> <size=4> 2
// GIVES 0 0 0 0 0 0
kernel void member_array_in_a_buffer(global Record *records, int i) {
  records[0].values[i] = 1; //~ out-of-bounds
}

// RUN 1/1 <size=20 int fill=0>
kernel void struct_copy_across_the_end(global Record *records) {
  records[1] = records[0]; //~ out-of-bounds
}

// RUN 1/1 <size=4 fill=0> <size=12 int> 1 2 3 <size=4> 2
kernel void member_array_of_a_value(global int *out, Record record, int i) {
  out[0] = record.values[i]; //~ out-of-bounds
}

// RUN 1/1 <null> <size=4 fill=0>
kernel void null_argument(global int *in, global int *out) {
  out[0] = in[3]; //~ out-of-bounds
}

// RUN 1/1 <null> <size=4 fill=0 dump>
// GIVES 7
kernel void null_argument_that_is_tested(global int *in, global int *out) {
  out[0] = in ? in[0] : 7;
}

// RUN 1/1 <size=4 fill=0>
kernel void literal_null(global int *out) {
  global int *p = 0;
  *p = 1; //~ out-of-bounds
}

// RUN 1/1 <size=8> 4096
kernel void pointer_from_a_wild_integer(ulong address) {
  *(global int *)address = 1; //~ out-of-bounds
}

// RUN 1/1 <size=16 fill=0 dump>
// GIVES 0 0 5 0
kernel void pointer_through_an_integer(global int *out) {
  *(global int *)((ulong)out + 8) = 5;
}

// RUN 1/1 <size=16 fill=0 dump>
// GIVES 1 1 1 1
kernel void pointers_may_leave_and_come_back(global int *out) {
  global int *one_based = out - 1;
  for (int i = 1; i <= 4; i++)
    one_based[i] = 1;
  global int *far = out + 100000;
  far[-100000] = 1;
}

// RUN 1/1 <size=4 fill=0 dump>
// GIVES 10
kernel void address_one_past_an_array(global int *out) {
  int values[4] = {1, 2, 3, 4}, sum = 0;
  for (int *p = &values[0]; p != &values[4]; p++)
    sum += *p;
  out[0] = sum;
}

// RUN 1/1 <size=4 fill=0 dump>
// GIVES 10
kernel void rows_walked_as_one_array(global int *out) {
  int tile[2][2] = {{1, 2}, {3, 4}}, sum = 0;
  int *flat = (int *)tile;
  for (int i = 0; i < 4; i++)
    sum += flat[i];
  out[0] = sum;
}

// RUN 2/2 <size=16 fill=0> <size=4 fill=0>
kernel void pointer_chosen_by_a_condition(global int *large, global int *small) {
  global int *p = get_global_id(0) ? small : large;
  p[2] = 1; //~ out-of-bounds
}

// RUN 1/1 <size=16 fill=0> <size=16 fill=0 dump> <size=4> 0
// GIVES 0 0 0 0
kernel void pointer_kept_in_memory(global int *a, global int *b, int i) {
  global int *pointers[2] = {a + ((long)b - (long)a) / 4, b};
  *pointers[i] = 1; //~ out-of-bounds
}

typedef struct { global int *data; int length; } View;

// RUN 1/1 <size=8 fill=0>
void put_last(View view) {
  view.data[view.length] = 1; //~ out-of-bounds
}
kernel void pointer_in_a_struct_by_value(global int *out) {
  View view = {out, 2};
  put_last(view);
}

// RUN 1/1 <size=16 fill=0> <size=8> 4611686018427387904
kernel void index_that_wraps_the_address(global int *out, long i) {
  out[i + 4] = 1; //~ out-of-bounds
}

// RUN 1/1 <size=16 fill=0> <size=4> 0
kernel void unsigned_index_minus_one(global int *out, uint i) {
  out[i - 1] = 1; //~ out-of-bounds
}

// RUN 16/8 <size=40 fill=1> <size=40 fill=0> <size=4> 10
kernel void guarded_by_short_circuit(global int *in, global int *out, int n) {
  int i = get_global_id(0);
  if (i < n && in[i] > 0)
    out[i] = i + 1 < n ? in[i + 1] : 0;
}

// RUN 4096/64 <size=16384 fill=0>
kernel void one_item_in_a_middle_group(global int *out) {
  size_t i = get_global_id(0);
  out[i == 2077 ? 4096 : i] = 1; //~ out-of-bounds
}

typedef struct { int length; int values[1]; } Packet;

// RUN 1/1 <size=16 int fill=0 dump>
// GIVES 3 0 1 2
kernel void trailing_array_of_one(global Packet *packet) {
  packet->length = 3;
  for (int i = 0; i < 3; i++)
    packet->values[i] = i;
}
