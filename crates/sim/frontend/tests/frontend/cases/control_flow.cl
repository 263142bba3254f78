// The ways out of a scope go straight to their targets, and every cycle is a loop.
// NOT: Switch
kernel void exits(global int *out, int n) {
  for (int i = 0; i < n; i++) {
    int kept[2] = {i, n};
    {
      int inner = kept[n & 1];
      if (inner == 1) continue;
      if (inner == 2) break;
      if (inner == 3) return;
      if (inner == 4) goto done;
    }
    out[i] = 1;
  }
done:
  *out = 0;
}

kernel void several_ways_back(global int *out, int n) {
  while (n--) {
    if (n & 1) continue;
    do {
      if (*out) goto again;
    } while (out[1]);
  again:;
  }
}

kernel void irreducible(global int *out, int n) {
  if (n) goto second;
first:
  n += *out;
second:
  if (--n > 0) goto first;     // IR: Branch
  *out = n;
}

kernel void endless(global int *out) {
  for (;;) *out = 1;           // IR: Store
}

kernel void trap(int n) {
  if (n) __builtin_trap();     // IR: Unreachable
}
