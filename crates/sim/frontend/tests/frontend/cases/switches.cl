kernel void duff(global int *out, int n, char c) {
  switch (n & 3) {             // IR: Switch .. 0 b .. 3 b .. 2 b .. 1 b
  case 0: do { *out++ = 0;
  case 3: *out++ = 3;
  case 2: *out++ = 2;
  case 1: *out++ = 1;
          } while ((n -= 4) > 0);
  }
  switch (c) {                 // IR: Switch .. 4294967295 b
  case -1: case 7: *out = 1;
  }
}
// IR: loop
