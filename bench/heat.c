/* A simulation that keeps a device busy, for verify_cost.py: heat spreads over a square plate.
 *
 *   heat SIDE STEPS STEPS_PER_READ
 *
 * Each step is two launches. After so many steps the host reads a value back, and at the end it prints that.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *source =
    "#define AT(x, y) from[clamp(y, 0, side - 1) * side + clamp(x, 0, side - 1)]\n"
    "kernel void spread(global const float *from, global float *to, int side) {\n"
    "  int x = get_global_id(0), y = get_global_id(1);\n"
    "  to[y * side + x] = 0.6f * AT(x, y) + 0.1f * (AT(x - 1, y) + AT(x + 1, y) + AT(x, y - 1) + AT(x, y + 1));\n"
    "}\n"
    "kernel void warm(global const float *from, global float *to, int side) {\n"
    "  int x = get_global_id(0), y = get_global_id(1);\n"
    "  to[y * side + x] = 0.999f * AT(x, y) + exp(-(float)(x + y) / side) * (1.5f + sin(0.1f * x));\n"
    "}\n";

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "an OpenCL call failed with %d\n", status);
        exit(2);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return fputs("usage: heat SIDE STEPS STEPS_PER_READ\n", stderr), 2;
    const cl_int side = atoi(argv[1]);
    const long steps = atol(argv[2]), steps_per_read = atol(argv[3]);
    const size_t global[] = {side, side}, local[] = {16, 16}, bytes = sizeof(float) * side * side;
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));

    cl_mem plates[2];
    cl_kernel kernels[2];
    float value = 0;
    for (int i = 0; i < 2; i++) {
        plates[i] = clCreateBuffer(context, 0, bytes, NULL, &status);
        check(status);
        check(clEnqueueFillBuffer(queue, plates[i], &value, sizeof value, 0, bytes, 0, NULL, NULL));
    }
    for (int i = 0; i < 2; i++) {
        kernels[i] = clCreateKernel(program, i ? "spread" : "warm", NULL);
        check(clSetKernelArg(kernels[i], 0, sizeof(cl_mem), &plates[i]));
        check(clSetKernelArg(kernels[i], 1, sizeof(cl_mem), &plates[1 - i]));
        check(clSetKernelArg(kernels[i], 2, sizeof side, &side));
    }
    for (long step = 1; step <= steps; step++) {
        for (int i = 0; i < 2; i++)
            check(clEnqueueNDRangeKernel(queue, kernels[i], 2, NULL, global, local, 0, NULL, NULL));
        if (step % steps_per_read == 0 || step == steps)
            check(clEnqueueReadBuffer(queue, plates[0], CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    }
    printf("the corner is at %.9g\n", value);
    return 0;
}
