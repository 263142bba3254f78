/* Handles that are invalid, released, or valid against appearances. */
#include "harness.h"

#define RELEASED "error[use-after-free]"

FINDS(released_argument, RELEASED, "")
{
    cl_mem buffer = zeros(); /* created */
    cl_kernel kernel = put(buffer, 0);
    OK(clReleaseMemObject(buffer)); /* released */
    cl_mem successor = zeros();
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL)); /* launched */
    EXPECT(peek(successor, 0) == 0);
}

FINDS(released_argument_kept_alive_by_a_command, RELEASED, "")
{
    cl_mem buffer = zeros();
    cl_kernel kernel = put(buffer, 0);
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, kernel, 1, gate);
    OK(clReleaseMemObject(buffer));
    launch(queue, kernel, 1, NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

FINDS(released_sampler_argument, RELEASED, "argument 0, `s`, was released before the launch")
{
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL);
    cl_kernel kernel = kernel_from("kernel void k(sampler_t s) {}", "k", NULL);
    SET(kernel, 0, sampler);
    OK(clReleaseSampler(sampler));
    run(kernel);
}

FINDS(every_kind_after_release, RELEASED, "has been released")
{
    cl_mem buffer = zeros();
    cl_command_queue other = new_queue(0);
    cl_kernel kernel = put(buffer, 0);
    cl_program program = from_source("");
    cl_event event = clCreateUserEvent(context, NULL);
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL);
    cl_context second = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    EXPECT(!clReleaseMemObject(buffer) && clReleaseMemObject(buffer) == CL_INVALID_MEM_OBJECT);
    EXPECT(!clReleaseCommandQueue(other) && clFinish(other) == CL_INVALID_COMMAND_QUEUE);
    EXPECT(!clReleaseKernel(kernel) && clRetainKernel(kernel) == CL_INVALID_KERNEL);
    EXPECT(!clReleaseProgram(program) && clRetainProgram(program) == CL_INVALID_PROGRAM);
    EXPECT(!clReleaseSampler(sampler) && clRetainSampler(sampler) == CL_INVALID_SAMPLER);
    EXPECT(!clReleaseContext(second) && clRetainContext(second) == CL_INVALID_CONTEXT);
    OK(clReleaseEvent(event));
    FAILS(clEnqueueMarkerWithWaitList(queue, 1, &event, NULL), CL_INVALID_EVENT_WAIT_LIST,
          "event_wait_list[0] is event#1, which has been released");
}

FINDS(released_long_ago, RELEASED, "clRetainMemObject")
{
    cl_mem first = undefined();
    OK(clReleaseMemObject(first));
    for (int step = 0; step < 5000; step++) {
        cl_mem later = undefined();
        EXPECT(later != first);
        OK(clReleaseMemObject(later));
    }
    EXPECT(clRetainMemObject(first) == CL_INVALID_MEM_OBJECT);
}

FINDS(released_once_too_often_while_a_child_lives, RELEASED, "clReleaseMemObject")
{
    cl_mem whole = zeros(), child = part(whole, 0, 16);
    OK(clReleaseMemObject(whole));
    EXPECT(clReleaseMemObject(whole) == CL_INVALID_MEM_OBJECT);
    EXPECT(peek(child, 0) == 0);
}

FINDS(never_a_handle, "warning[api]", "0x10, which is not a memory object")
{
    cl_kernel kernel = put(zeros(), 0);
    void *wild = (void *)16;
    EXPECT(clRetainMemObject(wild) == CL_INVALID_MEM_OBJECT);
    EXPECT(clFinish(NULL) == CL_INVALID_COMMAND_QUEUE);
    FAILS(clSetKernelArg(kernel, 0, sizeof wild, &wild), CL_INVALID_MEM_OBJECT, "argument 0 (`int* p`) of `put` is 0x10");
    FAILS(clSetKernelArg(kernel, 0, sizeof queue, &queue), CL_INVALID_MEM_OBJECT, "is queue#1, which is not a memory");
}

CLEAN(released_after_the_enqueue)
{
    cl_mem buffer = zeros(), copy = undefined();
    cl_kernel kernel = put(buffer, 2);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clReleaseEvent(launch(queue, kernel, 1, gate)));
    OK(clEnqueueCopyBuffer(queue, buffer, copy, 0, 0, BYTES, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT(peek(copy, 2) == 7);
}

CLEAN(a_released_argument_replaced_in_time)
{
    cl_mem first = zeros(), second = zeros();
    cl_kernel kernel = put(first, 0);
    OK(clReleaseMemObject(first));
    SET(kernel, 0, second);
    run(kernel);
    EXPECT(peek(second, 0) == 7);
}

/* The C++ bindings and pyopencl ask an object for its owner, and retain the answer. */
CLEAN(owners_are_reached_through_their_children)
{
    cl_kernel kernel = put(zeros(), 0);
    cl_event done = launch(queue, kernel, 1, NULL);
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    cl_program program;
    OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    OK(clGetEventInfo(done, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL));
    EXPECT(!clRetainProgram(program) && !clRetainCommandQueue(queue) && !clRetainContext(context));
    OK(clReleaseKernel(kernel));
    run(put(zeros(), 0));
    EXPECT(!clReleaseProgram(program) && !clReleaseCommandQueue(queue) && !clReleaseContext(context));
}

static char order[8];
static void CL_CALLBACK note_mem(cl_mem mem, void *name) { (void)mem, strcat(order, name); }
static void CL_CALLBACK note_context(cl_context gone, void *name) { (void)gone, strcat(order, name); }

CLEAN(destructors_run_latest_first_and_children_first)
{
    cl_mem whole = zeros(), child = part(whole, 0, 16);
    OK(clSetContextDestructorCallback(context, note_context, "x"));
    OK(clSetMemObjectDestructorCallback(whole, note_mem, "a"));
    OK(clSetMemObjectDestructorCallback(whole, note_mem, "b"));
    OK(clSetMemObjectDestructorCallback(child, note_mem, "c"));
    EXPECT(!clReleaseContext(context) && !clReleaseCommandQueue(queue) && !clReleaseMemObject(whole));
    EXPECT(!strcmp(order, ""));
    OK(clReleaseMemObject(child));
    EXPECT(!strcmp(order, "cbax"));
}
