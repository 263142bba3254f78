// OPTIONS: -cl-std=CL2.0
// Older clangs accept this, and then the simulator refuses it.
// ERROR: error
kernel void k(global int *out) {
  enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ *out = 1; });
}
