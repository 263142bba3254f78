#include "scale.h"
typedef struct { char tag; float factor; } Pair;
kernel void assorted(global int *out, global int *again, global int *whole, global int *part, constant int *hidden,
                global int *absent, local long *scratch, long zero, Pair pair, short small,
                read_only image2d_t image, sampler_t sampler, global int *shared) {
  size_t i = get_global_id(0) - get_global_offset(0);
  if (get_local_id(0) == 0) scratch[0] = get_global_id(0);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[i] += again[i] + whole[i] + part[i] + hidden[i] + (absent == 0) + scratch[0] + zero + pair.tag * pair.factor
          + small + read_imagei(image, sampler, (int2)(i, 1)).y + shared[i] + SCALE * get_work_dim() + EXTRA;
}
