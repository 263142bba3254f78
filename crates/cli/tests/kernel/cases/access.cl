// Ended scopes, alignment and access flags.

// RUN 1/1 <size=4 fill=0>
int *address_of_a_variable(int value) {
  int variable = value;
  int *p = &variable;
  return p;
}
kernel void after_the_function_returned(global int *out) {
  out[0] = *address_of_a_variable(1); //~ use-after-free
}

// RUN 1/1 <size=4 fill=0>
kernel void write_after_the_block(global int *out) {
  int *p;
  {
    int inner[2] = {1, 2};
    p = inner;
  }
  p[1] = 3; //~ use-after-free
}

// RUN 1/1 <size=4 fill=0>
kernel void after_the_loop(global int *out) {
  int *last = 0;
  for (int i = 0; i < 2; i++) {
    int value = i;
    last = &value;
  }
  out[0] = *last; //~ use-after-free
}

// RUN 4/4 <size=16 fill=0 dump>
// GIVES 0 0 1 3
kernel void scopes_that_end_at_different_times(global int *out) {
  int sum = 0;
  for (int i = 0; i < get_global_id(0); i++) {
    int pair[2] = {i, 0};
    if (i == 7)
      break;
    sum += pair[0] + pair[i & 1] * 0;
  }
  out[get_global_id(0)] = sum;
}

// RUN 2/2 <size=8 fill=0 dump>
// GIVES 2 3
kernel void jump_past_a_declaration(global int *out) {
  switch (get_global_id(0)) {
    int values[2];
  case 0:
    values[0] = 2;
    out[0] = values[0];
    break;
  default:
    values[1] = 3;
    out[1] = values[1];
  }
}

// RUN 1/1 <size=16 fill=0>
kernel void int_at_an_odd_byte(global char *bytes) {
  *(global int *)(bytes + 1) = 1; //~ misaligned
}

// RUN 1/1 <size=32 fill=1> <size=16 fill=0>
kernel void vector_at_a_scalar_offset(global float *in, global float4 *out) {
  out[0] = *(global float4 *)(in + 1); //~ misaligned
}

// RUN 1/1 <size=32 range=0:1:7> <size=16 fill=0 dump>
// GIVES 1 2 3 4
kernel void vload_needs_only_the_scalar_alignment(global float *in, global float4 *out) {
  out[0] = vload4(0, in + 1);
}

// RUN 1/1 <size=32 fill=0> <size=16 fill=0>
kernel void vload_needs_the_scalar_alignment(global char *in, global float4 *out) {
  out[0] = vload4(0, (global float *)(in + 2)); //~ misaligned
}

// RUN 1/1 <size=32 ushort fill=0> <size=16 fill=0>
kernel void vloada_half_needs_the_vector_alignment(global half *in, global float4 *out) {
  out[0] = vloada_half4(0, in + 1); //~ misaligned
}

// RUN 1/1 <size=16>
kernel void misaligned_in_local_memory(local int *scratch) {
  *(local long *)(scratch + 1) = 1; //~ misaligned
}

// RUN 1/1 <size=16 fill=0>
kernel void misaligned_atomic(global short *words) {
  atomic_inc((global int *)(words + 1)); //~ misaligned
}

typedef struct __attribute__((packed)) { char tag; int value; } Packed;

// RUN 2/2 <size=10 uchar fill=0 dump>
// GIVES 0 7 0 0 0 0 7 0 0 0
kernel void packed_struct(global Packed *records) {
  records[get_global_id(0)].value = 7;
}

// RUN 1/1 <size=4 fill=3 ro dump>
// GIVES 1
kernel void write_to_a_read_only_buffer(global int *in) {
  in[0] = 1; //~ access-violation
}

// RUN 1/1 <size=4 fill=3 wo dump>
// GIVES 4
kernel void update_of_a_write_only_buffer(global int *out) {
  out[0] += 1; //~ access-violation
}

// RUN 1/1 <size=4 fill=3 ro>
kernel void atomic_on_a_read_only_buffer(global int *in) {
  atomic_inc(in); //~ access-violation
}

// RUN 1/1 <size=4 fill=3 wo>
kernel void atomic_on_a_write_only_buffer(global int *out) {
  atomic_inc(out); //~ access-violation
}

// RUN 1/1 <size=16 fill=0 wo dump>
// GIVES 0 5 6 0
kernel void components_of_a_write_only_vector(global float4 *out) {
  out[0].yz = (float2)(5, 6);
}

// RUN 2/2 <size=8 range=1:1:2 ro> <size=8 noinit wo dump>
// GIVES 2 4
kernel void flags_that_are_honoured(global const int *in, global int *out) {
  out[get_global_id(0)] = 2 * in[get_global_id(0)];
}
