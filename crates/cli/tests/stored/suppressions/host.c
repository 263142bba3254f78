/* Carries out its arguments in order. A number is a launch of four work-items with that `mode`. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *source = "kernel void k(global int *p, int mode) {\n"
                            "  int i = get_global_id(0);\n"
                            "  if (mode == 1)\n"
                            "    p[i] = 10;\n"
                            "  if (mode == 2)\n"
                            "    p[i + 1] = 20;\n"
                            "}\n"
                            "kernel void idle(global int *p) {\n"
                            "  p[0] = 1;\n"
                            "}\n";

int main(int count, char **actions)
{
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS)
        return 9;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    int data[4] = {1, 2, 3, 4};
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);

    for (int at = 1; at < count; at++) {
        const char *action = actions[at];
        if (!strcmp(action, "read")) {
            clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4, 4, data, 0, NULL, NULL);
        } else if (!strcmp(action, "map")) {
            void *bytes = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 8, 8, 0, NULL, NULL, NULL);
            clEnqueueUnmapMemObject(queue, buffer, bytes, 0, NULL, NULL);
        } else if (!strcmp(action, "misuse")) {
            clCreateKernel(program, "missing", NULL);
        } else if (!strcmp(action, "echo")) {
            char line[64] = "";
            printf("the program read: %s", fgets(line, sizeof line, stdin) ? line : "nothing\n");
        } else if (!strcmp(action, "fork")) {
            if (fork() == 0)
                exit(0);
            wait(NULL);
        } else if (!strcmp(action, "vanish")) {
            _exit(0);
        } else {
            int mode = atoi(action);
            size_t items = 4;
            clSetKernelArg(kernel, 1, sizeof mode, &mode);
            clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL);
        }
        clFinish(queue);
    }
    clReleaseKernel(kernel);
    return clReleaseMemObject(buffer);
}
