/* Work that the program enqueues and abandons, or that the simulator cannot do. It is checked, or it fails the run. */
#include "harness.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define INCOMPLETE "error[incomplete]"
#define REFUSAL INCOMPLETE " warning[api]"
#define OVERFLOW "error[out-of-bounds]"

static void CL_CALLBACK nothing(void *unused) { (void)unused; }

static volatile cl_int *may_end;

static void *let_it_end_later(void *unused)
{
    usleep(500000);
    *may_end = 1;
    return unused;
}

static void exit_has_begun(void) { start_thread(let_it_end_later, NULL); }

/* Keeps the queue's later commands from running until the process is well into its exit. */
static void hold_up(void)
{
    cl_kernel kernel = kernel_from("kernel void spin(volatile global int *p) { while (!*p) {} }", "spin", NULL);
    may_end = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *may_end, 0);
    *may_end = 0;
    OK(clSetKernelArgSVMPointer(kernel, 0, (void *)may_end));
    launch(queue, kernel, 1, NULL);
    atexit(exit_has_begun);
}

/* A kernel that writes buffer[buffer[0]]. */
static cl_kernel indirect(cl_mem buffer)
{
    cl_kernel kernel = kernel_from("kernel void indirect(global int *p) { p[p[0]] = 1; }", "indirect", NULL);
    SET(kernel, 0, buffer);
    return kernel;
}

static void write_int(cl_mem buffer, const cl_int *value)
{
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof *value, value, 0, NULL, NULL));
}

FINDS(exit_behind_a_write_from_the_stack, OVERFLOW, "2 launches checked")
{
    cl_int index = COUNT;
    cl_mem buffer = zeros();
    cl_kernel kernel = indirect(buffer);
    hold_up();
    write_int(buffer, &index);
    launch(queue, kernel, 1, NULL);
}

FINDS(exit_behind_a_round_trip_through_the_host, OVERFLOW, "2 launches checked")
{
    static cl_int relay[2];
    cl_int indices[2] = {0, COUNT};
    cl_mem from = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof indices, indices, NULL), to = zeros();
    cl_kernel kernel = indirect(to);
    hold_up();
    OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, sizeof relay, relay, 0, NULL, NULL));
    write_int(to, &relay[1]);
    launch(queue, kernel, 1, NULL);
}

static cl_int lent[COUNT], read_back;
static void (*at_the_end)(void);

/* It runs after the platform's own exit handler, as a static destructor would. */
__attribute__((destructor)) static void late(void)
{
    if (at_the_end)
        at_the_end();
}

static void nothing_is_written_until_it_is_awaited(void)
{
    if (lent[0] != 0 || read_back != 0 || clFinish(queue) != CL_SUCCESS || lent[7] != 1 || read_back != 1)
        _exit(3);
}

static void exit_with_work_on_the_programs_memory(void)
{
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, lent, NULL);
    cl_kernel first = put(buffer, 0), second = indirect(buffer);
    hold_up();
    launch(queue, first, 1, NULL);
    launch(queue, second, 1, NULL);
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 7 * 4, 4, &read_back, 0, NULL, NULL));
}

FINDS(exit_spares_the_programs_memory, "", "3 launches checked")
{
    exit_with_work_on_the_programs_memory();
    at_the_end = nothing_is_written_until_it_is_awaited;
}

FINDS(exit_behind_a_user_event, INCOMPLETE, "`put`") { launch(queue, put(zeros(), 0), 1, clCreateUserEvent(context, NULL)); }

FINDS(exit_behind_a_native_kernel, INCOMPLETE, "`put`")
{
    cl_kernel kernel = put(zeros(), 0);
    hold_up();
    OK(clEnqueueNativeKernel(queue, nothing, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    launch(queue, kernel, 1, NULL);
}

CLEAN(a_launch_that_the_program_cancels)
{
    cl_event gate = clCreateUserEvent(context, NULL);
    launch(queue, put(zeros(), 0), 1, gate);
    OK(clSetUserEventStatus(gate, -1));
}

/* Starts a launch that takes years in a child process, which then does `leave`. */
static void abandon(void (*leave)(void))
{
    pid_t child = fork();
    if (child == 0) {
        const char *source = "kernel void ages(global ulong *p) { ulong x = 1; for (ulong i = 0; i < 1ul << 60; i++) x = x * x + i; *p = x; }";
        cl_kernel kernel = kernel_from(source, "ages", NULL);
        cl_mem result = undefined();
        SET(kernel, 0, result);
        for (cl_event done = launch(queue, kernel, 1, NULL); status_of(done) != CL_RUNNING;)
            usleep(100);
        leave();
    }
    EXPECT(waitpid(child, NULL, 0) == child);
}

static void by_a_signal(void) { raise(SIGKILL); }
static void without_handlers(void) { _exit(0); }
static void by_exec(void) { execlp("true", "true", NULL); }
static void by_giving_up(void) { exit(1); }

FINDS(killed, INCOMPLETE, "`ages`") { abandon(by_a_signal); }
FINDS(cut_off_by_underscore_exit, INCOMPLETE, "`ages`") { abandon(without_handlers); }
FINDS(cut_off_by_exec, INCOMPLETE, "`ages`") { abandon(by_exec); }
FINDS(an_exit_with_a_failure_is_not_held_up, INCOMPLETE, "`ages`") { abandon(by_giving_up); }

/* The limits of the default device. */

static cl_int try_launch(cl_kernel kernel, size_t items)
{
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL);
}

static cl_kernel with_tile(const char *name, int size)
{
    char source[200];
    sprintf(source, "#define SIZE %d\nkernel void %s(int at) { volatile local int tile[SIZE]; tile[at] = 1; }", size, name);
    cl_kernel kernel = kernel_from(source, name, NULL);
    SET(kernel, 0, (cl_int){0});
    return kernel;
}

FINDS(too_much_local_memory, REFUSAL, "`--local-mem-size 80000`")
{
    run(with_tile("small", 10));
    EXPECT(try_launch(with_tile("large", 20000), 1) == CL_OUT_OF_RESOURCES);
}

FINDS(a_tuner_tries_tiles_of_all_sizes, "warning[api]", "")
{
    EXPECT(try_launch(with_tile("tiled", 40000), 1) == CL_OUT_OF_RESOURCES);
    OK(try_launch(with_tile("tiled", 10), 1));
    EXPECT(try_launch(with_tile("tiled", 20000), 1) == CL_OUT_OF_RESOURCES);
}

FINDS(too_large_a_group, REFUSAL, "`--max-wgsize 2048`")
{
    EXPECT(try_launch(on("count", zeros()), 2048) == CL_INVALID_WORK_GROUP_SIZE);
}

FINDS(the_group_is_halved_until_it_fits, "warning[api]", "")
{
    cl_kernel kernel = on("count", zeros());
    for (size_t items = 4096; try_launch(kernel, items) != CL_SUCCESS; items /= 2) {}
}

FINDS(too_large_a_constant_buffer, REFUSAL, "`--constant-mem-size 33554432`")
{
    cl_kernel kernel = kernel_from("kernel void k(constant int *p) {}", "k", NULL);
    cl_mem table = clCreateBuffer(context, 0, 32 << 20, NULL, NULL);
    SET(kernel, 0, table);
    EXPECT(try_launch(kernel, 1) == CL_OUT_OF_RESOURCES);
}

FINDS(too_large_a_buffer, REFUSAL, "`--global-mem-size 3221225472`")
{
    cl_kernel skipped = on("iota", NULL);
    EXPECT(skipped && !clCreateBuffer(context, 0, 3ul << 30, NULL, NULL));
    run(put(zeros(), 0));
}

FINDS(too_large_an_svm_block, REFUSAL, "`--global-mem-size 3221225472`") { EXPECT(!clSVMAlloc(context, 0, 3ul << 30, 0)); }

FINDS(the_buffer_is_halved_until_it_fits, "warning[api]", "")
{
    cl_kernel never_needed = on("iota", NULL);
    for (size_t size = 16ul << 30; never_needed && !clCreateBuffer(context, 0, size, NULL, NULL); size /= 2) {}
}

FINDS(a_probe_and_then_a_smaller_problem, "warning[api]", "")
{
    EXPECT(!clCreateBuffer(context, 0, 3ul << 30, NULL, NULL));
    run(put(zeros(), 0));
}

static void limit_addresses(rlim_t bytes) { EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}) == 0); }

FINDS(the_host_has_no_room, REFUSAL, "a machine with more memory")
{
    limit_addresses(1ul << 30);
    REFUSED(clCreateBuffer(context, 0, 2ul << 30, NULL, &status), CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot provide");
    EXPECT(!clSVMAlloc(context, 0, 2ul << 30, 0));
}

FINDS(too_much_freed_svm_to_remember, INCOMPLETE, "ulimit -v")
{
    limit_addresses(8ul << 30);
    for (int step = 0; step < 40; step++) {
        void *block = clSVMAlloc(context, 0, 256 << 20, 0);
        EXPECT(block && clEnqueueSVMFree(queue, 1, &block, NULL, NULL, 0, NULL, NULL) == CL_SUCCESS);
        OK(clFinish(queue));
    }
}

FINDS(a_valid_program_that_cannot_be_built, "error[unsupported]", "could not build")
{
    cl_program program = from_source("kernel void k(void) { __asm__ volatile(\"\"); }");
    EXPECT(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    EXPECT(!clCreateKernel(program, "k", NULL));
}

