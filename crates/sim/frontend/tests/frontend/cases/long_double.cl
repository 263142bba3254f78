// ERROR: does not support `long double`
kernel void k(global float *out) {
  *out *= 1.5L;
}
