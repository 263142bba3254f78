// The modules beside this file were made from it with `clang-15 -g -O0 -fdebug-compilation-dir=.`, and
// `llvm-spirv --spirv-debug-info-version=NAME` of a later version than Debian's.
typedef struct { short low; float2 at; } Pair;
int twice(int v) {
  int w = v * 2;
  return w;
}
kernel void k(global int *c, int n) {
  int i = get_global_id(0), seen[2];
  Pair pair = {-1, (float2)(0.5f, 3)};
  for (int j = 0; j < n; j++)
    seen[j] = twice(i + j);
  c[i] = seen[1] + pair.low;
}
