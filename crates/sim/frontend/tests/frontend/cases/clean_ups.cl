kernel void k(global int *out, global long *wide, int a, int b) {
  *out = a << b;               // IR: Shl %2, %3 // NOT: And
  *wide = *wide >> (a & 31);   // IR: And %2, 31
  out[a] = out[a + 1];         // NOT: SignExtend
  bool less = a < b;
  if (less) *out = 1;          // NOT: Truncate // NOT: CompareInt
  *out = (a ^ b) | (a ^ b) << 1; // IR: Xor %2, %3
  int never = 0;
  if (never) *out = 2;         // NOT: Store
}
