kernel void k(global int *data, int launch) {
  int i = get_global_id(0);
  int error = 0;
#ifdef ON_DEVICE
  error = i == 700 && launch > 1;
#endif
  data[i] += 1 + error;
}
