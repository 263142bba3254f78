// OPTIONS: -w
// Nothing that could be a fault is optimised away.
kernel void k(global int *out, global int2 *pair, int flag) {
  int maybe;
  if (flag) maybe = 8;
  *out = maybe;
  // IR: Phi .. undefined@maybe
  out[9];                      // IR: Load
  pair[9];                     // IR: i32x2 = Load
  7 / flag;                    // IR: SDiv 7
  flag + 1;                    // IR: Add nsw
  flag + 1;                    // IR: Add nsw
  *out = maybe * 0;            // IR: Mul nsw
  *out = 1 / 0;                // IR: Poison
  *pair = (int2)(1) / (int2)(0, 1); // IR: SDiv
  *pair = (int2)(flag, 1);     // NOT: Poison
  int zero = 0, most = INT_MAX, least = INT_MIN;
  *out = 5 % zero;             // IR: SRem 5, 0
  *out = most + 1;             // IR: Add nsw 2147483647, 1
  *out = least / -1;           // IR: SDiv
  *out = most - 1;             // IR: Store i32 .. 2147483646
  int *escaped;
  {
    int inner = flag;          // IR: LifetimeStart @inner
    escaped = &inner;
  }                            // IR: LifetimeEnd @inner
  *out = *escaped;             // IR: Load &@inner
  int single = 1;
  *out = (&single)[1];         // IR: Load &@single+4
  volatile int watched = 1;    // IR: Store volatile
  for (int i = 0; i < 2; i++) {
    int stale;
    if (i == 0) stale = 1;
    out[i] = stale;
    // IR: Phi .. undefined@stale
  }
}
