// OPTIONS: -cl-std=CL2.0 -Werror
// What is optional in 3.0 is simply there.
global atomic_int counter;
kernel void k(global int *out, read_write image2d_t image, write_only image3d_t volume) {
  int *anywhere = out;
  *anywhere = work_group_reduce_add(1) + sub_group_broadcast(1, 0); // IR: work_group_reduce_add(int)
  atomic_store(&counter, 1);
  atomic_store_explicit(&counter, 1, memory_order_seq_cst, memory_scope_all_svm_devices);
  write_imagei(volume, (int4)0, read_imagei(image, (int2)0));
}
