// Integer operations without a defined result, and their defined neighbours.

// RUN 4/4 <size=16 fill=8>
kernel void division_in_one_item(global uint *data) {
  data[get_global_id(0)] /= (uint)get_global_id(0); //~ warning:arithmetic
}

// RUN 1/1 <size=8 fill=8> <size=8> 0
kernel void remainder_by_zero(global long *data, long zero) {
  *data %= zero; //~ warning:arithmetic
}

// RUN 1/1 <size=16 fill=8> <size=16> 1 2 0 4
kernel void division_in_one_component(global int4 *data, int4 by) {
  *data /= by; //~ warning:arithmetic
}

// RUN 1/1 <size=4 fill=8>
kernel void constant_division(global int *out) {
  *out = 1 / 0; //~ warning:arithmetic
}

// RUN 1/1 <size=4 fill=8> <size=4> 0
// FLAGS --no-arithmetic
kernel void with_the_check_off(global int *data, int zero) {
  *data /= zero;
}

// RUN 1/1 <size=20> -2147483648 65536 -2147483648 -2147483648 2147483647 <size=4> -1
kernel void every_signed_overflow(global int *data, int minus_one) {
  data[0] /= minus_one; //~ warning:arithmetic
  data[1] *= data[1];   //~ warning:arithmetic
  data[2] = -data[2];   //~ warning:arithmetic
  data[3] -= 1;         //~ warning:arithmetic
  data[4]++;            //~ warning:arithmetic
}

// RUN 1/1 <size=8> 9223372036854775807
kernel void overflow_of_a_long(global long *data) {
  *data += 1; //~ warning:arithmetic
}

// RUN 1/1 <size=4 dump> 4294967295 <size=1 dump> 127 <size=8 dump> 2147483647 1 <size=4 dump> 1 <size=4> 33
// GIVES 0 -128 2147483647 2 inf
kernel void defined_results(global uint *u, global char *c, global int *i, global float *f, int shift) {
  *u += 1;
  *c += 1;
  i[0] = add_sat(i[0], 1);
  i[1] <<= shift;
  *f /= shift - 33;
}

// RUN 4/4 <size=16 fill=6 dump>
// GIVES 0 6 3 2
kernel void guarded_division(global int *data) {
  int i = get_global_id(0);
  data[i] = i ? data[i] / i : 0;
}
