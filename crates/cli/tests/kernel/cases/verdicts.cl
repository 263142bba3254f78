// Kernels whose results on a device are judged. Each begins at a line `//: NAME GLOBAL LOCAL HEADERS`, and is built
// with the text above the first of those. A line `//= VERDICT [OPTIONS] [| CHANGES]` judges it once. The changes are
// further options, with which the simulator computes the results that stand for the device's.

#ifndef GAIN
#define GAIN 1.0f
#endif
// The one work-item that the device gets wrong.
#ifndef ODD_ONE
#define ODD_ONE -1
#endif

uint scramble(uint x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

// A value from 0 to 1 that every device gets exactly.
float noise(uint x) { return as_float(scramble(x) >> 9 | 0x3f800000) - 1.0f; }

// Moves a value by some units in the last place, in a direction that its bits decide.
float nudged(float x, int ulps) { return x == 0 ? x : as_float(as_int(x) + (scramble(as_uint(x)) & 1 ? ulps : -ulps)); }

#ifdef SLOPPY
float sloppy_sin(float x) { return nudged(sin(x), 3); }
float sloppy_exp(float x) { return nudged(exp(x), 2); }
#undef sin
#undef exp
#undef native_cos
#define sin sloppy_sin
#define exp sloppy_exp
#define native_cos(x) (cos(x) + 4e-4f * (2 * noise(as_uint(x)) - 1))
#endif
#ifdef UNFUSED
#pragma OPENCL FP_CONTRACT OFF
#endif

// The device takes its work-items in another order.
#ifdef SHUFFLED
#define ITEM ((int)(get_global_id(0) * 1237 % get_global_size(0)))
#else
#define ITEM ((int)get_global_id(0))
#endif

//: waves 16384 64 <size=65536 fill=0>
//= rounding | -DSLOPPY
//= differs | -DSLOPPY -DGAIN=1.001f
kernel void waves(global float *out) {
  float x = get_global_id(0) * 0.003f;
  out[get_global_id(0)] = GAIN * (sin(x) * exp(-x / 40) + native_cos(x));
}

//: determinant 8192 64 <size=32768 fill=0>
//= rounding | -DUNFUSED
//= differs | -DUNFUSED -DODD_ONE=4711
kernel void determinant(global float *out) {
  int i = get_global_id(0);
  float a = noise(i) + 1, b = noise(i + 1) + 1, c = i % 2 ? a : noise(i + 2) + 1;
  out[i] = a * b - c * b + (i == ODD_ONE ? 1e-4f : 0);
}

//: quantized 65536 64 <size=262144 fill=0> <size=65536 fill=0>
//= rounding | -DSLOPPY
//= differs | -DSLOPPY -DODD_ONE=4711
kernel void quantized(global int *level, global uchar *is_above) {
  int i = get_global_id(0);
  float s = sin(noise(i) * 3), c = sin(noise(i) * 3 + M_PI_2_F);
  level[i] = (int)(s * exp(noise(~i)) * 3000) + (i == ODD_ONE);
  is_above[i] = s * s + c * c > 1;
}

//: integers 65536 64 <size=262144 fill=0>
//= same
//= differs | -DODD_ONE=65535
kernel void integers(global int *out) {
  int i = get_global_id(0);
  out[i] = -2 - i + (i == ODD_ONE);
}

//: escape 4096 64 <size=16384 fill=0>
//= rounding | -DUNFUSED
kernel void escape(global int *out) {
  int i = get_global_id(0), n = 0;
  float cx = -0.76f + i % 128 * 3e-4f, cy = 0.08f + i / 128 * 3e-4f, x = 0, y = 0;
  for (; n < 300 && x * x + y * y < 4; n++) {
    float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  out[i] = n;
}

//: chaos 1024 64 <size=4096 fill=0> <size=8192 fill=0>
//= unchecked | -DSLOPPY
kernel void chaos(global float *out, global float2 *exact) {
  float x = noise(get_global_id(0));
  exact[get_global_id(0)] = x;
  for (int n = 0; n < 100; n++) x = sin(3.1f * x);
  out[get_global_id(0)] = x;
}

//: faint_chaos 256 64 <size=1024 fill=0> <size=2048 fill=0>
//= unchecked | -DGAIN=0
kernel void faint_chaos(global float *out, global float2 *large) {
  float x = noise(get_global_id(0) + 1);
  for (int n = 0; n < 100; n++) x = sin(3.1f * x);
  out[get_global_id(0)] = GAIN * x, large[get_global_id(0)] = 1e6f;
}

//: imaginary 256 64 <size=1024 fill=0> <size=2048 fill=0>
kernel void imaginary(global float *out, global float2 *real) {
  float x = noise(get_global_id(0)) + 1;
  out[get_global_id(0)] = exp(x) * exp(-x) - 1, real[get_global_id(0)] = x;
}

//: regrouped 256 64 <size=1024 fill=0>
//= rounding -cl-fast-relaxed-math | -DBACKWARDS
//= differs | -DBACKWARDS
//= differs -cl-fast-relaxed-math | -DBACKWARDS -DGAIN=1.001f
kernel void regrouped(global float *out) {
  int i = get_global_id(0);
  float sum = 0;
  for (int n = 0; n < 2048; n++) {
#ifdef BACKWARDS
    sum += i % 2 ? 0.1f : noise(i + (2047 - n) * 256) * 100;
#else
    sum += i % 2 ? 0.1f : noise(i + n * 256) * 100;
#endif
  }
  out[i] = GAIN * sum;
}

//: subnormal 256 64 <size=1024 fill=1e-30>
//= rounding -cl-denorms-are-zero | -DFLUSHED
//= differs | -DFLUSHED
kernel void subnormal(global float *data) {
  float tiny = data[get_global_id(0)] * (get_global_id(0) * 1e-10f);
#ifdef FLUSHED
  tiny = tiny < FLT_MIN ? 0 : tiny;
#endif
  data[get_global_id(0)] = tiny * 1e30f;
}

//: special 1 1 <size=12 fill=0>
//= rounding | -DOTHER
kernel void special(global float *out) {
#ifdef OTHER
  out[0] = as_float(0xffc00001), out[1] = -0.0f;
  out[2] = signbit(out[1]);
#else
  out[0] = NAN, out[1] = fmin(out[2], -out[2]);
  out[2] = signbit(out[1]);
#endif
}

//: quotient 64 64 <size=512 fill=0>
//= rounding | -DOTHER
kernel void quotient(global int2 *out) {
  int i = get_global_id(0), bits;
  remquo(i * 3.0f + 3, 0.5f, &bits);
#ifdef OTHER
  bits += i == 7 ? 1 << 20 : 0;
#endif
  out[i] = (int2)(bits & 127, bits > 127);
}

//: bytes 4096 64 <size=131072 fill=0> <size=131072 uchar fill=0> <size=8192 fill=0>
//= rounding | -DSLOPPY
//= differs | -DSLOPPY -DGAIN=1.001f
typedef struct { char tag; float3 position; } Particle;
kernel void bytes(global char *pool, global Particle *particles, global half *halves) {
  int i = get_global_id(0);
  float s = sin(noise(i) * 6 - 3);
  Particle particle;
  particle.tag = i, particle.position = (float3)(s, GAIN * s, 1);
  ((global Particle *)pool)[i] = particle;
  particles[i].tag = i, particles[i].position = s;
  vstore_half(s, i, halves);
}

//: pixels 4096 64 <image=2d extent=16,16 order=rgba channel=unorm_int16 ro range=0:64:65472> <image=2d extent=64,64 order=rgba channel=unorm_int8 wo fill=0>
//= rounding | -DCOARSE
//= differs | -DCOARSE -DODD_ONE=1000
kernel void pixels(read_only image2d_t in, write_only image2d_t out) {
  int i = get_global_id(0);
  float2 point = (float2)(noise(i), noise(~i)) * 16;
#ifdef COARSE
  point = rint(point * 256) / 256;
#endif
  float4 color = read_imagef(in, CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE, point);
  write_imagef(out, (int2)(i % 64, i / 64), color + (i == ODD_ONE ? 0.02f : 0));
}

//: weights 4096 64 <size=16384 fill=0> <image=2d extent=2,2 order=r channel=float ro range=0:1:3>
//= rounding | -DCOARSE
//= differs | -DCOARSE -DGAIN=1.1f
// NVIDIA's texture units round the weight of each element to 8 bits.
kernel void weights(global float *out, read_only image2d_t in) {
  int i = get_global_id(0);
  float2 at = (float2)(i % 64, i / 64) / 64;
  out[i] = read_imagef(in, CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP_TO_EDGE, at + 0.5f).x;
#ifdef COARSE
  out[i] = GAIN * dot((float3)(1, 2, 3), rint((float3)(at.x * (1 - at.y), at.y * (1 - at.x), at.x * at.y) * 256) / 256);
#endif
}

//: compaction 4096 64 <size=4 fill=0> <size=16384 fill=-1> <size=16384 fill=0>
//= schedule | -DSHUFFLED -DSLOPPY
//= differs | -DSHUFFLED -DODD_ONE=300
//= differs | -DSHUFFLED -DLOST=300
kernel void compaction(global int *count, global int *keys, global float *values) {
  int i = ITEM;
#ifdef LOST
  if (i == LOST) return;
#endif
  if (i % 3) return;
  int place = atomic_inc(count);
  keys[place] = i == ODD_ONE ? i + 3 : i;
  values[place] = sin(noise(i));
}

//: records 4096 64 <size=4 fill=0> <size=16384 fill=0> <size=16384 fill=0>
//= schedule | -DSHUFFLED
//= differs | -DSHUFFLED -DSWAPPED
kernel void records(global int *count, global int *keys, global uint *values) {
  int i = ITEM, place = atomic_inc(count);
  keys[place] = i;
#ifdef SWAPPED
  i ^= i < 2;
#endif
  values[place] = scramble(i);
}

//: two_queues 4096 64 <size=8 fill=0> <size=16384 fill=0> <size=16384 fill=0>
//= schedule | -DSHUFFLED
kernel void two_queues(global int *counts, global int *first, global int *second) {
  first[atomic_inc(counts)] = ITEM;
  second[atomic_inc(counts + 1)] = get_global_id(0);
}

//: partition 1024 64 <size=8 fill=0> <size=2048 fill=0> <size=2048 fill=0>
//= differs | -DGAIN=0
kernel void partition(global int *counts, global int *odd, global int *even) {
  if (ITEM % 2 == GAIN) odd[atomic_inc(counts)] = ITEM;
  else even[atomic_inc(counts + 1)] = ITEM;
}

//: overflow 4096 64 <size=4 fill=0> <size=400 fill=0> <size=256 fill=0> <size=256 fill=0>
//= schedule | -DSHUFFLED
//= differs | -DSHUFFLED -DODD_ONE=1237
kernel void overflow(global int *count, global int *out, global int *seen, global int *parents) {
  int i = ITEM, place = atomic_inc(count);
  if (place < 100) out[place] = i == ODD_ONE ? 0 : i;
  if (!atomic_xchg(seen + scramble(i) % 64, 1)) parents[scramble(i) % 64] = i;
}

//: lists 4096 64 <size=256 fill=-1> <size=16384 fill=0> <size=4 fill=0> <size=16384 fill=0> <size=4 fill=0>
//= schedule | -DSHUFFLED
//= differs | -DSHUFFLED -DODD_ONE=7
kernel void lists(global int *heads, global int *next, global int *used, global int *offsets, global int *last) {
  int i = ITEM;
  next[i] = atomic_xchg(heads + scramble(i) % 64, i);
  offsets[i] = atomic_add(used, 1 + scramble(i) % 100) + (i == ODD_ONE) * 1000000;
  atomic_xchg(last, i * 3);
}

//: atomic_sum 4096 64 <size=4096 fill=0>
//= rounding | -DSHUFFLED
//= differs | -DSHUFFLED -DGAIN=1.001f
kernel void atomic_sum(global float *sums) {
  int i = ITEM;
  volatile global uint *sum = (global uint *)sums + (i < 1024 ? 0 : i / 4);
  union { uint bits; float value; } old, new;
  do {
    old.bits = *sum;
    new.value = old.value + GAIN * exp2((float)(i % 5)) * (noise(i) + 0.1f);
  } while (atomic_cmpxchg(sum, old.bits, new.bits) != old.bits);
}

//: pairs 4096 64 <size=4 fill=0> <size=16384 fill=0> <size=16384 fill=0> <size=12288 fill=0>
//= schedule | -DSHUFFLED -DSLOPPY
//= differs | -DSHUFFLED -DSLOPPY -DODD_ONE=100
kernel void pairs(global int *count, global int *keys, global float *values, global int *packed) {
  int i = ITEM, place = atomic_inc(count);
  keys[place] = i;
  values[place ^ ((place & ~1) == ODD_ONE)] = exp(noise(i) + 1);
  global uchar *bytes = (global uchar *)packed + 3 * place;
  bytes[0] = i, bytes[1] = i >> 4, bytes[2] = scramble(i);
}

//: table 4096 64 <size=8192 fill=0> <size=8192 fill=0>
//= schedule | -DSHUFFLED
//= differs | -DSHUFFLED -DGAIN=1.001f
kernel void table(global int *keys, global int *sums) {
  int i = ITEM, key = scramble(i) % 1500 + 1, slot = scramble(key) % 2048, old = 0, seen;
  while ((seen = atomic_cmpxchg(keys + slot, 0, key)) && seen != key) slot = (slot + 1) % 2048;
  while ((seen = atomic_cmpxchg(sums + slot, old, as_int(as_float(old) + GAIN * (noise(i) * 1.1f)))) != old) old = seen;
}

//: tickets 1056 264 <size=4 fill=0> <size=12672 fill=0>
//= schedule | -DSHUFFLED
kernel void tickets(global int *count, global int *out) {
  for (int n = 0; n < 3; n++) out[atomic_inc(count)] = 3 * ITEM + n;
}

//: winners 1024 64 <size=4 fill=0> <size=4096 fill=0> <size=4 fill=0>
//= schedule | -DSHUFFLED
//= differs | -DSHUFFLED -DLAST=-7
//= differs | -DSHUFFLED -DFAR=1000000
#ifndef LAST
#define LAST ITEM
#endif
kernel void winners(global int *used, global int *offsets, global int *last) {
  int size = 1 + ITEM % 5, offset = atomic_add(used, size);
#ifdef FAR
  offset += offset + size == 3070 ? FAR : 0;
#endif
  offsets[ITEM] = offset;
  atomic_xchg(last, LAST);
}

//: residual 1024 64 <size=4096 fill=0> <size=4096 fill=0>
//= differs | -DGAIN=1e30f
kernel void residual(global int *hashes, global float *out) {
  int i = get_global_id(0);
  hashes[i] = (i + 100000) * 1103515245;
  out[i] = native_exp(noise(i)) * native_exp(-noise(i)) - GAIN;
}

//: spectrum 256 64 <size=1024 fill=0>
//= rounding | -DSLOPPY
kernel void spectrum(global float *out) {
  float sum = 0;
  for (int n = 0; n < 256; n++) sum += sin(n * 5 % 256 * M_PI_F / 128) * sin(n * get_global_id(0) % 256 * M_PI_F / 128);
  out[get_global_id(0)] = sum;
}

//: racy 256 64 <size=1028 fill=0>
//= program-bug | -DGAIN=2
kernel void racy(global int *data) {
  int i = get_global_id(0);
  data[i + 1] = data[i] + GAIN;
}

//: addresses 1 1 <size=16 fill=0>
//= same
kernel void addresses(global ulong *out) { out[1] = (ulong)out; }

//: aligned 64 64 <size=512 fill=0>
//= differs | -DODD_ONE=7
kernel void aligned(global long *out) {
  int i = get_global_id(0);
  out[i] = (size_t)(out + i) % 16 + (i == ODD_ONE);
}

//: seeded_by_address 64 64 <size=256 fill=0>
//= unchecked | -DGAIN=2
kernel void seeded_by_address(global uint *out) {
  global uint *own = out + get_global_id(0);
  *own = scramble((size_t)own % 4096 + GAIN);
}

//: partial_sums 512 8 <size=2048 fill=0>
kernel void partial_sums(global int *sums) {
  int i = get_global_id(0);
  atomic_add(sums + get_group_id(0), i + (i == ODD_ONE));
}

//: neighbours 1024 1 <size=4100 fill=1>
kernel void neighbours(global int *data) { data[get_global_id(0) + 1] += GAIN * data[get_global_id(0)]; }

//: functions 2048 64 <size=131072 fill=0>
kernel void functions(global float16 *out) {
  int i = get_global_id(0);
  float u = noise(i), x = ldexp(2 * u - 1, i % 16 - 9), p = ldexp(u + 1, i % 24 - 12);
  float3 v = (float3)(x, u, p);
  out[i] = GAIN * (float16)(sin(x * 100), tan(x), exp(x), log(1 + u), pow(p, 4 * u - 2), atan2(x, u), erf(x), rsqrt(p),
                            native_divide(x, p), native_log(p), half_cos(x), fast_normalize(v).y, dot(v, v.yzx),
                            mix(x, p, u), (int)(i * 3 / 3.0f), x * u - p * p);
}
