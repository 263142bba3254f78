/* A program with one of everything that the timeline shows.
 *
 *   sample           the whole of it
 *   sample ranges    only ranges, and no OpenCL
 *   sample many      thousands of launches, with a pause in their middle
 *   sample slow MS   small transfers, launches that wait in their queue, and naps of about MS between launches
 */
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <clscope.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COUNT = 1 << 16, ROUNDS = 5, MANY = 4000, NAP_MS = 20, SMALL_WRITES = 300 };

static const char *SOURCE =
    "kernel void spin(global float *data, int turns) {\n"
    "  for (int i = 0; i < turns; i++) data[get_global_id(0)] = sqrt(data[get_global_id(0)] + i);\n"
    "}\n";

static float host[COUNT];

static void check(cl_int status)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "sample: a call failed with %d\n", status);
        exit(1);
    }
}

static void nap_for(long ms)
{
    nanosleep(&(struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000}, NULL);
}

static void nap(void)
{
    nap_for(NAP_MS);
}

static void mark_ranges(void)
{
    clscope_range_begin("outer");
    nap();
    clscope_range_begin("</script><img src=x onerror=\"document.title='broken'\"><!--");
    nap();
    clscope_range_end();
    clscope_mark("halfway");
    nap();
    clscope_range_end();
}

/* The first round waits for the host, so that its commands are seen waiting. */
static void run_rounds(cl_context context, cl_command_queue copies, cl_command_queue launches, cl_kernel spin,
                       cl_mem buffer)
{
    const size_t global = COUNT, local = 64, indivisible = 63;
    cl_event gate = clCreateUserEvent(context, NULL), last = gate;
    for (int round = 0; round < ROUNDS; round++) {
        cl_event written;
        check(clEnqueueWriteBuffer(copies, buffer, CL_FALSE, 0, sizeof host, host, 1, &last, &written));
        if (last != gate)
            check(clReleaseEvent(last));
        check(clEnqueueNDRangeKernel(launches, spin, 1, NULL, &global, &local, 1, &written, &last));
        check(clReleaseEvent(written));
    }
    clscope_range_begin("at the gate");
    nap();
    clscope_range_end();
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clEnqueueReadBuffer(copies, buffer, CL_TRUE, 0, sizeof host, host, 1, &last, NULL));
    check(clReleaseEvent(last));
    check(clReleaseEvent(gate));
    if (clEnqueueNDRangeKernel(launches, spin, 1, NULL, &global, &indivisible, 0, NULL, NULL) == CL_SUCCESS)
        exit(1);
}

static void launch_many(cl_command_queue queue, cl_kernel spin)
{
    const size_t one = 1;
    for (int launch = 0; launch < MANY; launch++) {
        const cl_int turns = launch % 3;
        check(clSetKernelArg(spin, 1, sizeof turns, &turns));
        check(clSetKernelArg(spin, 1, sizeof turns, &turns));
        check(clSetKernelArg(spin, 1, sizeof turns, &turns));
        check(clEnqueueNDRangeKernel(queue, spin, 1, NULL, &one, &one, 0, NULL, NULL));
        if (launch == MANY / 2) {
            check(clFinish(queue));
            clscope_pause();
            nap();
            clscope_resume();
        }
    }
    check(clFinish(queue));
}

/* A build whose callback outlasts every nap, as a slow compiler would. */
static void CL_CALLBACK built(cl_program program, void *ms)
{
    (void)program;
    nap_for(3 * *(long *)ms);
}

static void waste_time(cl_context context, cl_command_queue queue, cl_command_queue unordered, cl_kernel spin,
                       cl_mem buffer, long ms)
{
    const size_t global = 1024, local = 64;
    for (size_t at = 0; at < SMALL_WRITES; at++)
        check(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, at * 64, 64, host, 0, NULL, NULL));

    /* In each queue only the first waits for an event. The queue's order, or the barrier, holds up the others. */
    cl_event gate = clCreateUserEvent(context, NULL);
    check(clEnqueueFillBuffer(queue, buffer, host, sizeof *host, 0, sizeof host, 1, &gate, NULL));
    check(clEnqueueNDRangeKernel(queue, spin, 1, NULL, &global, &local, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof host, host, 0, NULL, NULL));
    check(clEnqueueBarrierWithWaitList(unordered, 1, &gate, NULL));
    check(clEnqueueMarkerWithWaitList(unordered, 0, NULL, NULL));
    check(clSetUserEventStatus(gate, CL_COMPLETE));
    check(clFinish(queue));
    check(clFinish(unordered));
    check(clReleaseEvent(gate));

    for (int round = 0; round < 4; round++) {
        clscope_range_begin(round == 2 ? "long nap" : "nap");
        nap_for(round == 2 ? 2 * ms : ms);
        clscope_range_end();
        if (round == 0) {
            cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
            check(clBuildProgram(program, 0, NULL, "-w", built, &ms));
            check(clReleaseProgram(program));
        }
        check(clEnqueueNDRangeKernel(queue, spin, 1, NULL, &global, &local, 0, NULL, NULL));
        check(clFinish(queue));
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    mark_ranges();
    if (!strcmp(mode, "ranges"))
        return 0;

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    const cl_queue_properties unordered[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue copies = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status);
    cl_command_queue launches = clCreateCommandQueueWithProperties(context, device, unordered, &status);
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
    check(status);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel spin = clCreateKernel(program, "spin", &status);
    check(status);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof host, NULL, &status);
    check(status);
    const cl_int turns = 37;
    check(clSetKernelArg(spin, 0, sizeof buffer, &buffer));
    check(clSetKernelArg(spin, 1, sizeof turns, &turns));

    if (!strcmp(mode, "many"))
        launch_many(copies, spin);
    else if (!strcmp(mode, "slow") && argc > 2)
        waste_time(context, copies, launches, spin, buffer, atol(argv[2]));
    else
        run_rounds(context, copies, launches, spin, buffer);

    check(clReleaseMemObject(buffer));
    check(clReleaseKernel(spin));
    check(clReleaseProgram(program));
    check(clReleaseCommandQueue(launches));
    check(clReleaseCommandQueue(copies));
    check(clReleaseContext(context));
    return 0;
}
