// Launches the kernel `run` of a file several times, and prints a sum of what its first launch wrote.
//
// usage: host FILE.cl [LAUNCHES]
//
// The file's first line gives the global size, the local size and the arguments:
//     // 1024x1024 16x16 floats:1M uints:1M:256 out-floats:1M out-uints:256 42
// `floats` are random numbers below 1, and `uints` below the bound that follows. Outputs start as zeros.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, status);
        exit(1);
    }
}

static size_t number(char **text) {
    size_t value = strtoul(*text, text, 10);
    if (**text == 'K' || **text == 'M') value <<= *(*text)++ == 'K' ? 10 : 20;
    if (**text) ++*text;
    return value;
}

static cl_uint sizes(char *text, size_t *values) {
    cl_uint count = 0;
    while (*text && count < 3) values[count++] = number(&text);
    return count;
}

static cl_uint random_bits(void) {
    static cl_ulong state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 40;
}

int main(int argc, char **argv) {
    static char source[1 << 16], header[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    if (!file || !fread(source, 1, sizeof source - 1, file)) check(-1, "reading the file");
    memcpy(header, source, strcspn(source, "\n"));

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, NULL);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "run", &status);
    check(status, "clCreateKernel");

    size_t global[3], local[3], output_count = 0;
    cl_uint dimensions = sizes(strtok(header + 2, " "), global), index = 0, buffer_count = 0;
    sizes(strtok(NULL, " "), local);
    cl_mem buffers[32], output = NULL;
    int output_is_float = 0;
    for (char *word; index < 32 && (word = strtok(NULL, " ")); index++) {
        char *rest = strchr(word, ':');
        if (!rest++) {
            check(clSetKernelArg(kernel, index, sizeof(cl_int), &(cl_int){number(&word)}), "clSetKernelArg");
            continue;
        }
        size_t count = number(&rest), bound = number(&rest);
        int is_output = !strncmp(word, "out-", 4), is_float = strstr(word, "floats") != NULL;
        union { cl_uint bits; float value; } *data = calloc(count, 4);
        for (size_t i = 0; i < count && !is_output; i++) {
            if (is_float) data[i].value = random_bits() / 16777216.0f;
            else data[i].bits = random_bits() % bound;
        }
        cl_mem buffer = buffers[buffer_count++] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4 * count, data, NULL);
        free(data);
        check(clSetKernelArg(kernel, index, sizeof buffer, &buffer), "clSetKernelArg");
        if (is_output) output = buffer, output_count = count, output_is_float = is_float;
    }

    for (int launch = 0; launch < (argc > 2 ? atoi(argv[2]) : 20); launch++) {
        status = clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL);
        check(status, "clEnqueueNDRangeKernel");
        if (launch > 0 || !output) continue;
        union { cl_uint bits; float value; } *data = malloc(4 * output_count);
        check(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, 4 * output_count, data, 0, NULL, NULL), "the read");
        double sum = 0;
        for (size_t i = 0; i < output_count; i++) sum += output_is_float ? data[i].value : data[i].bits;
        printf("%.9g\n", sum);
        free(data);
    }
    check(clFinish(queue), "clFinish");
    while (buffer_count) clReleaseMemObject(buffers[--buffer_count]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    return clReleaseContext(context);
}
