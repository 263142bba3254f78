"""Blurs a signal many times. With clscope's wheel installed: clscope profile python blur.py"""

import clscope
import numpy as np
import pyopencl as cl

SOURCE = """
kernel void blur(global const float *in, global float *out)
{
    int i = get_global_id(0), last = get_global_size(0) - 1;
    out[i] = (in[max(i - 1, 0)] + in[i] + in[min(i + 1, last)]) / 3;
}
"""

with clscope.range("set up"):
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    blur = cl.Program(context, SOURCE).build().blur
    signal = np.zeros(4096, np.float32)
    signal[2048] = 1
    source = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=signal)
    target = cl.Buffer(context, cl.mem_flags.READ_WRITE, signal.nbytes)

for _ in range(1000):
    with clscope.range("step"):
        blur(queue, signal.shape, None, source, target)
        queue.finish()  # Needless: the queue runs its commands in order anyway.
        source, target = target, source

cl.enqueue_copy(queue, signal, source)
print(f"the peak is now {signal.max():.4f}")
