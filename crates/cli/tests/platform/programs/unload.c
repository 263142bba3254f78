/* Opens OpenCL at run time, and closes it again while commands are queued. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define CALL(name) ((__typeof__(name) *)dlsym(library, #name))

int main(void)
{
    for (int round = 0; round < 3; round++) {
        void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
        cl_device_id device;
        cl_int one = 1;
        if (!library || CALL(clGetDeviceIDs)(NULL, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
            return 3;
        cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
        cl_command_queue queue = CALL(clCreateCommandQueueWithProperties)(context, device, NULL, NULL);
        cl_mem buffer = CALL(clCreateBuffer)(context, 0, 1 << 22, NULL, NULL);
        for (int step = 0; step < 20; step++)
            if (CALL(clEnqueueFillBuffer)(queue, buffer, &one, 4, 0, 1 << 22, 0, NULL, NULL))
                return 3;
        dlclose(library);
        usleep(5000);
    }
    puts("passed");
    return 0;
}
