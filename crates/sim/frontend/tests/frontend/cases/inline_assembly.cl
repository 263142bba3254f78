kernel void k(global int *out) {
  __asm__ volatile("nop");     // ERROR: does not support inline assembly
}
