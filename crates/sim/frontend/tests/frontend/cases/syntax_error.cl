kernel void k(global int *out) {
  *out = missing;              // ERROR: error: use of undeclared identifier 'missing'
}
