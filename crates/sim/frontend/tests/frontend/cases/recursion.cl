int odd(int n);
int even(int n) { return n == 0 || odd(n - 1); }
int odd(int n) { return n != 0 && even(n - 1); } // ERROR: does not allow recursion: `even` calls `odd` calls `even`
kernel void k(global int *out) { *out = even(*out); }
