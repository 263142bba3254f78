// Results that the specification leaves undefined. Each kernel that has one is followed by its mended twin.

// RUN 4/4 <size=16> 0.5 255.9 -0.9 306 <size=4 fill=0>
// SAYS `(uchar)306.0` has no defined result
kernel void cast_out_of_range(global float *in, global uchar *out) {
  out[get_global_id(0)] = (uchar)in[get_global_id(0)]; //~ warning:undefined-result
}

// RUN 4/4 <size=16> 0.5 255.9 -0.9 306 <size=4 fill=0 dump>
// GIVES 0 255 0 255
kernel void cast_out_of_range_mended(global float *in, global uchar *out) {
  out[get_global_id(0)] = convert_uchar_sat(in[get_global_id(0)]);
}

// RUN 1/1 <size=16> 2147483648 -1 255.5 0 <size=8> 1e19 <size=48 fill=0>
kernel void every_conversion(global float *in, double huge, global long *out) {
  out[0] = (int)in[0];                                   //~ warning:undefined-result
  out[1] = (uint)in[1];                                  //~ warning:undefined-result
  out[2] = convert_uchar_rte(in[2]);                     //~ warning:undefined-result
  out[3] = convert_int2((float2)(1, in[3] / in[3])).y;   //~ warning:undefined-result
  out[4] = (long)huge;                                   //~ warning:undefined-result
  out[5] = convert_short_rtn((double)in[0]);             //~ warning:undefined-result
}

// RUN 1/1 <size=16> -2147483648 -0.99 255.49 4294967040 <size=8> 1e19 <size=40 fill=0>
kernel void conversions_at_their_limits(global float *in, double huge, global ulong *out) {
  out[0] = (int)in[0];
  out[1] = (uint)in[1];
  out[2] = convert_uchar_rte(in[2]);
  out[3] = (uint)in[3];
  out[4] = (ulong)huge;
}

// RUN 4/4 <size=16> 1 0 0 2 <size=16 fill=0 dump>
// GIVES 8 0 0 4
kernel void result_that_is_discarded(global float *width, global int *out) {
  float w = width[get_global_id(0)];
  int bins = (int)(8 / w);
  int2 pair = convert_int2((float2)(w, 1 / w));
  if (w > 0) out[get_global_id(0)] = select(pair.y, bins, pair.x > 0);
}

// RUN 4/4 <size=16> 1 3e9 4e9 2 <size=16 fill=0>
// SAYS `(int)4000000000.0`
kernel void operands_are_those_of_the_item_that_uses_them(global float *in, global int *out) {
  int whole = (int)in[get_global_id(0)]; //~ warning:undefined-result
  if (get_global_id(0) != 1) out[get_global_id(0)] = whole;
}

// RUN 1/1 <size=4> 0 <size=8 dump> 0 0
// GIVES 1 0
kernel void access_with_such_an_address_is_performed(float zero, global int *counts) {
  int bin = (int)(zero / zero); //~ warning:undefined-result
  counts[bin]++;
}

// RUN 1/1 <size=4> 1e20 <size=4 fill=0>
kernel void result_decides_a_branch(float huge, global int *out) {
  int whole = (int)huge; //~ warning:undefined-result
  if (whole > 0) *out = 1;
}

// RUN 2/2 <size=8> 1 1e20 <size=4 fill=0>
// SAYS `(int)1e20`
kernel void result_passes_through_memory(global float *in, global int *out) {
  local int shared[2];
  int own[2] = {0, 0}, i = get_local_id(0);
  own[i] = (int)in[i]; //~ warning:undefined-result
  shared[i] = own[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0) *out = shared[1];
}

// RUN 1/1 <size=4> 1e20 <size=8 fill=0>
kernel void result_does_not_hide_an_unset_value(float huge, global int *out) {
  int unset, other;
  out[0] = (int)huge + unset;           //~ uninitialized
  out[1] = (int)huge > 0 ? other : 1;   //~ uninitialized
}

// RUN 1/1 <size=4> 1e20 <size=4 fill=0>
// FLAGS --no-uninitialized
kernel void result_without_the_check_of_definedness(float huge, global int *out) {
  *out = (int)huge; //~ warning:undefined-result
}

// RUN 1/1 <size=4> 1e20 <size=4 fill=0>
// FLAGS --no-arithmetic
kernel void result_with_the_check_off(float huge, global int *out) {
  *out = (int)huge;
}

// RUN 2/2 <size=4> 8388607 <size=16 fill=0>
kernel void factors_past_24_bits(int n, global int2 *out) {
  int i = get_global_id(0);
  out[i].x = mul24(n + i, 3);               //~ warning:undefined-result
  out[i].y = mad24(3u, 2u * (n + i), 1u);   //~ warning:undefined-result
}

// RUN 2/2 <size=4> 8388607 <size=32 fill=0>
kernel void factors_past_24_bits_mended(int n, global int4 *out) {
  int i = get_global_id(0);
  out[i] = (int4)((n + i) * 3, mad24(3u, 2u * n + i, 1u << 30), mul24(-n - i, 3), mul24(4 * n, 0));
}

// RUN 2/2 <size=4> 0 <size=32 fill=0>
kernel void crossed_bounds(int n, global float4 *out) {
  int i = get_global_id(0);
  out[i].x = clamp(i, 0, n - 1);                        //~ warning:undefined-result
  out[i].y = clamp((float)i, 1.0f, (float)n);           //~ warning:undefined-result
  out[i].z = clamp((uchar)i, (uchar)200, (uchar)n);     //~ warning:undefined-result
  out[i].w = clamp((long)i, (long)n, -1L);              //~ warning:undefined-result
}

// RUN 2/2 <size=4> 0 <size=32 fill=0 dump>
// GIVES 0 0 200 -1 0 1 200 0
kernel void crossed_bounds_mended(int n, global float4 *out) {
  int i = get_global_id(0);
  out[i] = (float4)(clamp(i, -1, n), clamp((float)i, 0.0f, 1.0f), clamp((uchar)(250 + i), (uchar)n, (uchar)200),
                    clamp(i * 9L - 5, -1L, (long)n));
}

// RUN 2/2 <size=8> 0.5 2 <size=32 fill=0>
kernel void common_functions(global float *in, global float4 *out) {
  float x = in[get_global_id(0)];
  out[get_global_id(0)].x = smoothstep(1.0f, 0.0f, x);   //~ warning:undefined-result
  out[get_global_id(0)].y = mix(1.0f, 2.0f, x);          //~ warning:undefined-result
  out[get_global_id(0)].z = min(sqrt(1 - x), 1.0f);      //~ warning:undefined-result
  out[get_global_id(0)].w = max(-INFINITY, x);           //~ warning:undefined-result
}

// RUN 2/2 <size=8> 0.5 2 <size=32 fill=0>
kernel void common_functions_mended(global float *in, global float4 *out) {
  float x = in[get_global_id(0)];
  out[get_global_id(0)] = (float4)(1 - smoothstep(0.0f, 1.0f, x), mix(1.0f, 2.0f, fmin(x, 1.0f)),
                                   fmin(sqrt(1 - x), 1.0f), fmax(-INFINITY, x));
}

// RUN 1/1 <size=4> 2 <size=8 fill=0>
kernel void an_accepted_flaw_hides_no_other(float x, global float *out) {
  out[0] = mix(1.0f, 2.0f, x); // clscope: allow(undefined-result)
  out[1] = mix(3.0f, 4.0f, x); //~ warning:undefined-result
}

// RUN 2/2 <size=8> 1 -1 <size=64 fill=0>
kernel void quick_functions(global float *in, global float8 *all) {
  float x = in[get_global_id(0)];
  global float *out = (global float *)&all[get_global_id(0)];
  out[0] = native_powr(x, 0.45f);                    //~ warning:undefined-result
  out[1] = half_powr(x, 2.0f);                       //~ warning:undefined-result
  out[2] = native_sqrt(x);                           //~ warning:undefined-result
  out[3] = native_log(x + 1);                        //~ warning:undefined-result
  out[4] = native_divide(1.0f, x + 1);               //~ warning:undefined-result
  out[5] = half_sin(x * 70000);                      //~ warning:undefined-result
  out[6] = native_cos(x * 70000);                    //~ warning:undefined-result
  out[7] = fast_normalize((float2)(x * 1e20f)).x;    //~ warning:undefined-result
}

// RUN 2/2 <size=8> 1 -1 <size=64 fill=0>
kernel void quick_functions_mended(global float *in, global float8 *out) {
  float x = in[get_global_id(0)];
  out[get_global_id(0)] = (float8)(native_powr(fmax(x, 0.0f), 0.45f), powr(x, 2.0f), half_sqrt(x), log(x + 1), 1 / (x + 1),
                                   half_sin(x * 65536), cos(x * 70000), normalize((float2)(x * 1e20f)).x);
}

// RUN 1/1 <size=4> 30 <size=8 fill=0>
kernel void field_past_the_end(uint offset, global uint *out) {
  out[0] = bitfield_extract_unsigned(out[0], offset, 3);   //~ warning:undefined-result
  out[1] = bitfield_insert(out[1], 5u, offset, -1);        //~ warning:undefined-result
}

// RUN 1/1 <size=4> 30 <size=8 fill=0>
kernel void field_past_the_end_mended(uint offset, global uint *out) {
  out[0] = bitfield_extract_unsigned(out[0], offset, 2);
  out[1] = bitfield_insert(out[1], 5u, offset + 2, 0);
}

// RUN 1/1 <size=16> 1 2147483647 2 3 <size=16> 4611686018427387904 1 <size=48 fill=0>
// SAYS 2147483647 + 1
kernel void overflow_in_a_vector(global int4 *in, global long2 *wide, global int4 *out) {
  out[0] = *in + 1;                                  //~ warning:arithmetic
  out[1].xy = -2 - vload2(0, (global int *)in);      //~ warning:arithmetic
  out[2].xyz = in->zyx * in->xyz;                    //~ warning:arithmetic
  *wide *= 2;                                        //~ warning:arithmetic
}

// RUN 1/1 <size=16> 1 2147483647 2 3 <size=16 fill=2147483647> <size=48 fill=0>
kernel void overflow_in_a_vector_mended(global int4 *in, global uint4 *bits, global int4 *out) {
  out[0] = as_int4(as_uint4(*in) + 1);
  out[1] = as_int4(convert_uint4(*in) * 3 + abs(*in));
  out[2].xzw = (*in + 1).xzw;
  *bits += (*bits << 1) + 7;
}

// RUN 2/2 <size=16> 1 2 3 4 30000 2 3 4 <size=8> 1 2 3 4 -128 12 3 4
// SAYS 30000 + 30000
kernel void overflow_in_a_narrow_vector(global short4 *shorts, global char4 *chars) {
  size_t i = get_global_id(0);
  shorts[i] += shorts[i];                           //~ warning:arithmetic
  chars[i].x = (chars[i] - (char)1).x;              //~ warning:arithmetic
  chars[i].y = (chars[i].yy * chars[i].yz).x;       //~ warning:arithmetic
}

// RUN 2/2 <size=16 dump> 1 2 3 4 30000 2 3 4 <size=8 dump> 1 2 3 4 -127 -11 3 4
// GIVES 2 4 6 8 -5536 4 6 8 0 1 4 9 -128 -112 4 9
kernel void overflow_in_a_narrow_vector_mended(global short4 *shorts, global char4 *chars) {
  size_t i = get_global_id(0);
  shorts[i] = as_short4(as_ushort4(shorts[i]) + as_ushort4(shorts[i]));
  char4 less = chars[i] - (char)1;
  chars[i] = (char4)(less.x, as_char3(as_uchar3(less.yzw) * as_uchar3(less.yzw)));
}

// RUN 4/4 <size=16> 1 2 0 4 <size=16 fill=0>
// FLAGS --nan
// SAYS `1.0 / 0.0` makes an infinity
kernel void first_source_of_an_infinity(global float *in, global float *out) {
  float inverse = 1 / in[get_global_id(0)]; //~ warning:non-finite
  float scaled = inverse * 2 + 1;
  out[get_global_id(0)] = -fabs(scaled - inverse);
}

// RUN 4/4 <size=16> 1 2 0 4 <size=16 fill=0>
kernel void infinity_without_the_flag(global float *in, global float *out) {
  out[get_global_id(0)] = 1 / in[get_global_id(0)];
}

// RUN 4/4 <size=16> 1 2 0 4 <size=64 fill=0>
// FLAGS --nan
kernel void infinity_that_does_not_reach_memory(global float *in, global float4 *out) {
  float x = in[get_global_id(0)], inverse = 1 / x;
  out[get_global_id(0)] = (float4)(exp(-inverse), fmin(inverse, 9.0f), x != 0 ? inverse : 0, isinf(inverse));
}

// RUN 2/2 <size=8> 1 0 <size=8 fill=0>
// FLAGS --nan
// SAYS `log(0.0)`
kernel void infinity_that_is_made_again(global float *in, global float *out) {
  float gone = exp(-1 / in[get_global_id(0)]);
  out[get_global_id(0)] = log(gone); //~ warning:non-finite
}

// RUN 1/1 <size=8> inf nan <size=12 fill=0>
// FLAGS --nan
kernel void non_finite_input_is_not_made(global float *in, global float *out) {
  out[0] = in[0] * 2;
  out[1] = in[1] + 1;
  out[2] = INFINITY;
}

// RUN 2/2 <size=8> 70000 -1 <size=4 fill=0> <size=16 fill=0> <size=4 fill=0>
// FLAGS --nan
kernel void other_ways_to_memory(global float *in, global half *narrow, global double *wide, global float *sum) {
  local float roots[2];
  int i = get_local_id(0);
  vstore_half(in[i], i, narrow);      //~ warning:non-finite
  wide[i] = exp((double)in[i]);       //~ warning:non-finite
  roots[i] = sqrt(in[i]);             //~ warning:non-finite
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0) *sum = roots[0] + roots[1];
}
