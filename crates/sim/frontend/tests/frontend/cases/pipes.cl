// OPTIONS: -cl-std=CL2.0
// ERROR: in kernel `k`: .. does not support pipes
kernel void k(read_only pipe int in, global int *out) { read_pipe(in, out); }
