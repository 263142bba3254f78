// Overflow in what is computed before any kernel runs.
// OPTIONS -Wno-integer-overflow -Wno-gnu-folding-constant -Werror

// RUN 1/1 <size=8 long fill=0>
constant int area = 65536 * 65536;     //~ warning:arithmetic
enum { LAST = INT_MAX + 1 };           //~ warning:arithmetic
kernel void constant_and_enum(global long *out) {
  int table[2][65536 * 65536 + 1];     //~ warning:arithmetic
  switch (*out) {
  case 65536 * 65536 + 1:              //~ warning:arithmetic
    return;
  case 2: out[65536 * 65536] = 0;
  }
  if (*out) out[65536 * 65536] = 0;
  else if (*out) table[0][0] = 65536 * 65536;
  *out = area + LAST;
}
