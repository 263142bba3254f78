extern constant int table[];
kernel void k(global int *out) {
  *out = table[1];             // ERROR: `table` is declared, but never defined
}
