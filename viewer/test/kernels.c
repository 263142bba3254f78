/* Launches the two kernels of kernels.cl, which it is given, the first in two sizes. */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 512, LAUNCHES = 4 };

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "kernels: a call failed with %d\n", status);
        exit(1);
    }
}

static void launch(cl_command_queue queue, cl_program program, const char *name, cl_mem *buffers, size_t global)
{
    const size_t local = 64;
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status);
    for (cl_uint index = 0; index < 2; index++)
        check(clSetKernelArg(kernel, index, sizeof *buffers, &buffers[index]));
    for (int round = 0; round < LAUNCHES; round++)
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    check(clFinish(queue));
    check(clReleaseKernel(kernel));
}

int main(int argc, char **argv)
{
    static char text[4096];
    static float zeros[SIDE * SIDE];
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 2;

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, &status);
    check(status);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_mem buffers[2];
    for (int index = 0; index < 2; index++) {
        buffers[index] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &status);
        check(status);
    }

    launch(queue, program, "columns", buffers, SIDE);
    launch(queue, program, "columns", buffers, SIDE / 2);
    launch(queue, program, "_ZTS4RowsIfE", buffers, SIDE);

    for (int index = 0; index < 2; index++)
        check(clReleaseMemObject(buffers[index]));
    check(clReleaseProgram(program));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
    return 0;
}
