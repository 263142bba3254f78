/* Adds two vectors on the first device, and marks its phases for the profiler. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <clscope.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16 };

static const char *source =
    "kernel void add(global const float *a, global const float *b, global float *sum)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    sum[i] = a[i] + b[i];\n"
    "}\n";

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d; `clscope trace -Z` shows which call failed\n", status);
        exit(1);
    }
}

int main(void)
{
    static float a[COUNT], b[COUNT], sum[COUNT];
    for (int i = 0; i < COUNT; i++)
        a[i] = i, b[i] = 2 * i;

    clscope_range_begin("set up");
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "add", NULL);
    clscope_range_end();

    clscope_range_begin("add");
    cl_mem buffers[] = {
        clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof a, a, NULL),
        clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof b, b, NULL),
        clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof sum, NULL, NULL),
    };
    for (cl_uint i = 0; i < 3; i++)
        check(clSetKernelArg(kernel, i, sizeof buffers[i], &buffers[i]));
    const size_t count = COUNT;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, sizeof sum, sum, 0, NULL, NULL));
    clscope_range_end();

    int right = 0;
    for (int i = 0; i < COUNT; i++)
        right += sum[i] == 3 * i;
    printf("%d sums are right\n", right);

    for (int i = 0; i < 3; i++)
        clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return right != COUNT;
}
