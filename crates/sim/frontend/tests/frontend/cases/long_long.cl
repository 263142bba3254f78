// A literal with `LL` makes an expression 128 bits wide, which costs nothing where 64 are enough.
constant long long table[] = {-2};
// IR: @table: .. = [254, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255]
kernel void k(global ulong *out, ulong x, long y) {
  *out = x * 6364136223846793005ULL + 1; // IR: Mul %1, 6364136223846793005 // NOT: LShr // NOT: Compose
  *out = x % 1000000007ULL;    // IR: URem %1, 1000000007 // NOT: Select
  *out = y / 10LL;             // IR: SDiv %2, 10 // NOT: Select
  *out = table[x];
}
