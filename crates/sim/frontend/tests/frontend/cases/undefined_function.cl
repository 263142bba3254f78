int elsewhere(int);
kernel void k(global int *out) {
  *out = elsewhere(1);         // ERROR: `elsewhere` is called, but never defined
}
