// Multiplies two square matrices with CLBlast, twenty times.
//
// usage: gemm SIDE

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

enum { ROW_MAJOR = 101, AS_IT_IS = 111 };

// Declared here so that the library's runtime package is enough.
int CLBlastSgemm(int layout, int a_transpose, int b_transpose, size_t m, size_t n, size_t k, float alpha, cl_mem a,
                 size_t a_offset, size_t a_step, cl_mem b, size_t b_offset, size_t b_step, float beta, cl_mem c,
                 size_t c_offset, size_t c_step, cl_command_queue *queue, cl_event *event);

int main(int argc, char **argv) {
    size_t n = argc > 1 ? strtoul(argv[1], NULL, 10) : 2048;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    float *data = malloc(n * n * sizeof(float));
    for (size_t i = 0; i < n * n; i++) data[i] = i % 7;
    cl_mem m[3];
    for (int i = 0; i < 3; i++) m[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, n * n * sizeof(float), data, NULL);
    for (int i = 0; i < 20; i++) {
        if (CLBlastSgemm(ROW_MAJOR, AS_IT_IS, AS_IT_IS, n, n, n, 1, m[0], 0, n, m[1], 0, n, 0, m[2], 0, n, &queue, NULL))
            return 1;
    }
    return clFinish(queue) != CL_SUCCESS;
}
