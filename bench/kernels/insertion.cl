uint next(uint *state) { return *state = *state * 1664525u + 1013904223u; }

kernel void k(global uint *medians) {
  uint sorted[24], state = get_global_id(0);
  for (int count = 0; count < 24; count++) {
    uint value = next(&state) >> 8;
    int at = count;
    for (; at > 0 && sorted[at - 1] > value; at--) sorted[at] = sorted[at - 1];
    sorted[at] = value;
  }
  medians[get_global_id(0)] = sorted[12];
}
