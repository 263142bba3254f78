// OPTIONS: -cl-std=CL2.0
int (^const twice)(int) = ^(int x) { return 2 * x; };
kernel void k(global int *out, int n) {
  int (^add)(int) = ^(int x) { return x + n; };
  *out = add(twice(1));        // IR: Call __k_block_invoke
}
