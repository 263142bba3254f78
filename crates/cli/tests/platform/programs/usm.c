/* cl_intel_unified_shared_memory. */
#include "harness.h"

#include <signal.h>

#define FREED "error[use-after-free]"
#define OUTSIDE "error[out-of-bounds]"
#define UNSET "error[uninitialized]"
#define INVALID "error[invalid-operation]"
/* Calls a function of the extension. */
#define USM(name, ...) ((__typeof__(&name##INTEL))function(#name "INTEL"))(__VA_ARGS__)

static void *function(const char *name)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    EXPECT(address);
    return address;
}

static cl_int *on_host(void) { return USM(clHostMemAlloc, context, NULL, BYTES, 0, NULL); }
static cl_int *on_device(void) { return USM(clDeviceMemAlloc, context, device, NULL, BYTES, 0, NULL); }
static cl_int *shared(void) { return USM(clSharedMemAlloc, context, device, NULL, BYTES, 0, NULL); }

static cl_int *filled(cl_int *block, cl_int value)
{
    OK(USM(clEnqueueMemFill, queue, block, &value, sizeof value, BYTES, 0, NULL, NULL));
    OK(clFinish(queue));
    return block;
}

static cl_kernel with_pointer(cl_kernel kernel, void *pointer)
{
    OK(USM(clSetKernelArgMemPointer, kernel, 0, pointer));
    return kernel;
}

/* A kernel that increments target[at], which it gets inside a struct, as a SYCL kernel gets its lambda. */
static cl_kernel capturing(cl_int *target, cl_long at)
{
    struct {
        cl_int *p;
        cl_long at;
    } captured = {target, at};
    cl_kernel kernel = kernel_from("#if __clang_major__ > 16\n"
                                   "typedef struct { global int *p; long at; } Captured;\n"
                                   "#else /* These refuse a pointer in a parameter. */\n"
                                   "typedef struct { ulong p; long at; } Captured;\n"
                                   "#endif\n"
                                   "kernel void follow(Captured it) { ((global int *)it.p)[it.at] += 1; }",
                                   "follow", "-cl-std=CL3.0");
    SET(kernel, 0, captured);
    return kernel;
}

static cl_kernel allowing(cl_kernel kernel, cl_kernel_exec_info kind)
{
    OK(clSetKernelExecInfo(kernel, kind, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
    return kernel;
}

static cl_ulong asked(const void *pointer, cl_mem_info_intel name)
{
    cl_ulong answer = 0;
    OK(USM(clGetMemAllocInfo, context, pointer, name, sizeof answer, &answer, NULL));
    return answer;
}

CLEAN(data_goes_through_all_three_kinds)
{
    cl_int *in = on_host(), *work = on_device(), *out = shared(), result[2];
    cl_command_type type;
    cl_event copied;
    in[0] = 5, in[1] = 9;
    OK(USM(clEnqueueMemset, queue, work, 1, BYTES, 0, NULL, NULL));
    OK(USM(clEnqueueMemcpy, queue, CL_FALSE, work + 1, in, 8, 0, NULL, &copied));
    launch(queue, with_pointer(on("bump", NULL), work + 2), 2, NULL);
    OK(USM(clEnqueueMigrateMem, queue, out, 2 * BYTES, 0, 0, NULL, NULL));
    OK(USM(clEnqueueMemAdvise, queue, out, BYTES, 0, 0, NULL, NULL));
    OK(USM(clEnqueueMemcpy, queue, CL_FALSE, out, work, BYTES, 0, NULL, NULL));
    OK(USM(clEnqueueMemcpy, queue, CL_TRUE, result, work + 1, 8, 0, NULL, NULL));
    EXPECT(result[0] == 5 && result[1] == 10 && out[2] == 10 && out[3] == 0x01010102);
    OK(clGetEventInfo(copied, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    EXPECT(type == CL_COMMAND_MEMCPY_INTEL);
    OK(USM(clMemFree, context, in) | USM(clMemFree, context, work) | USM(clMemBlockingFree, context, out));
    OK(USM(clMemFree, context, NULL));
}

CLEAN(any_pointer_can_be_asked_about)
{
    cl_mem_properties_intel flags[] = {CL_MEM_ALLOC_FLAGS_INTEL, CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 0};
    cl_int *block = USM(clSharedMemAlloc, context, NULL, flags, BYTES, 4096, NULL), *freed = on_host();
    EXPECT((uintptr_t)block % 4096 == 0 && asked(block + 3, CL_MEM_ALLOC_BASE_PTR_INTEL) == (uintptr_t)block);
    EXPECT(asked(block, CL_MEM_ALLOC_SIZE_INTEL) == BYTES && asked(block, CL_MEM_ALLOC_FLAGS_INTEL) == flags[1]);
    EXPECT(asked(block, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_SHARED_INTEL);
    EXPECT(asked(freed, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_HOST_INTEL);
    EXPECT(asked(on_device(), CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_DEVICE_INTEL);
    EXPECT(!asked(block, CL_MEM_ALLOC_DEVICE_INTEL) && asked(shared(), CL_MEM_ALLOC_DEVICE_INTEL) == (uintptr_t)device);
    OK(USM(clMemFree, context, freed));
    const void *others[] = {NULL, flags, freed, block + COUNT, clSVMAlloc(context, 0, BYTES, 0)};
    for (int index = 0; index < 5; index++)
        EXPECT(asked(others[index], CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_UNKNOWN_INTEL &&
               !asked(others[index], CL_MEM_ALLOC_SIZE_INTEL));
}

FINDS(bad_calls, "warning[api]", "")
{
    cl_mem_properties_intel placed[] = {CL_MEM_ALLOC_FLAGS_INTEL, 2, 0}, both[] = {CL_MEM_ALLOC_FLAGS_INTEL, 6, 0};
    cl_int *block = on_device(), own[2];
    REFUSED(USM(clHostMemAlloc, context, NULL, 0, 0, &status), CL_INVALID_BUFFER_SIZE, "size is 0");
    REFUSED(USM(clHostMemAlloc, context, NULL, 8, 3, &status), CL_INVALID_VALUE, "power of two");
    REFUSED(USM(clHostMemAlloc, context, placed, 8, 0, &status), CL_INVALID_PROPERTY, "only a shared");
    REFUSED(USM(clSharedMemAlloc, context, device, both, 8, 0, &status), CL_INVALID_PROPERTY, "both");
    REFUSED(USM(clDeviceMemAlloc, context, NULL, NULL, 8, 0, &status), CL_INVALID_DEVICE, "NULL");
    FAILS(USM(clMemFree, context, block + 1), CL_INVALID_VALUE, "4 bytes into");
    FAILS(USM(clMemFree, context, own), CL_INVALID_VALUE, "in no SVM or USM");
    FAILS(USM(clMemFree, context, clSVMAlloc(context, 0, 8, 0)), CL_INVALID_VALUE, "only clSVMFree");
    FAILS(USM(clEnqueueMemFill, queue, block, own, 8, 12, 0, NULL, NULL), CL_INVALID_VALUE, "not a multiple");
    FAILS(USM(clEnqueueMemcpy, queue, CL_TRUE, block, block + 1, 8, 0, NULL, NULL), CL_MEM_COPY_OVERLAP, "apart");
    FAILS(USM(clEnqueueMigrateMem, queue, block, 8, 64, 0, NULL, NULL), CL_INVALID_VALUE, "migration flag");
    FAILS(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, block, 8, 0, NULL, NULL), CL_INVALID_VALUE, "cannot be mapped");
}

TWINS(a_kernel_overruns, OUTSIDE, "`p` (256 bytes, device USM)")
{
    run(with_pointer(put(NULL, COUNT - 1 - mended), on_device() + 1));
}

TWINS(a_captured_pointer_overruns, OUTSIDE, "(256 bytes, shared USM)")
{
    run(allowing(capturing(filled(shared(), 0), COUNT - mended), CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL));
}

FINDS(a_copy_overruns, OUTSIDE, "run past the end")
{
    cl_int values[COUNT + 1] = {0};
    EXPECT(USM(clEnqueueMemcpy, queue, CL_TRUE, on_device(), values, sizeof values, 0, NULL, NULL));
}

TWINS(a_kernel_follows_a_host_pointer, OUTSIDE, "the host's own memory")
{
    static cl_int own[COUNT];
    cl_kernel kernel = kernel_from("kernel void k(global int *p, int skips) { if (!skips) p[1] = 7; }", "k", NULL);
    SET(kernel, 1, mended);
    run(with_pointer(kernel, own));
    EXPECT(own[1] == 0);
}

TWINS(indirect_access_is_allowed_by_kind, INVALID, "CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL")
{
    run(allowing(capturing(filled(on_device(), 0), 0), mended ? CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
                                                              : CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL));
}

TWINS(a_list_replaces_the_one_before, INVALID, "neither an argument nor declared")
{
    cl_int *block = filled(on_host(), 1), *other = on_host();
    cl_kernel kernel = capturing(block, 0);
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof block, &block));
    OK(clSetKernelExecInfo(kernel, mended ? CL_KERNEL_EXEC_INFO_SVM_PTRS : CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
                           sizeof other, &other));
    run(kernel);
    EXPECT(block[0] == 2);
}

FINDS(of_another_context, INVALID, "allocated in `context#2`")
{
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_int *block = USM(clHostMemAlloc, other, NULL, BYTES, 0, NULL);
    EXPECT(asked(block, CL_MEM_ALLOC_TYPE_INTEL) == CL_MEM_TYPE_UNKNOWN_INTEL);
    filled(block, 0);
}

FINDS(used_after_its_free, FREED, "released")
{
    cl_int *block = shared();
    OK(USM(clMemBlockingFree, context, block));
    run(with_pointer(put(NULL, 0), block));
}

FINDS(freed_twice, FREED, "clMemBlockingFreeINTEL")
{
    cl_int *block = shared();
    OK(USM(clMemFree, context, block));
    EXPECT(USM(clMemBlockingFree, context, block) == CL_INVALID_VALUE);
}

static void *open_later(void *gate)
{
    usleep(20000);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

TWINS(only_a_blocking_free_waits, FREED, "")
{
    cl_int *direct = on_device(), *indirect = filled(on_device(), 0);
    cl_kernel kernels[] = {with_pointer(put(NULL, 0), direct),
                           allowing(capturing(indirect, 0), CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL)};
    for (int index = 0; index < 2; index++) {
        cl_event gate = clCreateUserEvent(context, NULL), done = launch(queue, kernels[index], 1, gate);
        pthread_t opener = start_thread(open_later, gate);
        cl_int *block = index ? indirect : direct;
        OK(mended ? USM(clMemBlockingFree, context, block) : USM(clMemFree, context, block));
        EXPECT(!mended || status_of(done) == CL_COMPLETE);
        pthread_join(opener, NULL);
        OK(clFinish(queue));
    }
}

TWINS(the_host_writes_device_memory, "error[host-access]", "which only the device can reach")
{
    cl_int *block = filled(mended ? shared() : on_device(), 0);
    block[2] = 1;
    run(with_pointer(get(NULL, 2), block));
}

TWINS(the_host_reads_device_memory, "error[host-access]", "the host reads or writes byte 8 of")
{
    cl_int *block = filled(mended ? shared() : on_device(), 7);
    run(with_pointer(get(NULL, 2), block));
    OK(clFinish(queue));
    EXPECT(block[2] == 7);
}

CLEAN(a_buffer_is_made_from_device_memory)
{
    cl_int *block = filled(on_device(), 7), value = 0;
    cl_mem copy = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, block, NULL);
    OK(clEnqueueReadBuffer(queue, copy, CL_TRUE, 4, 4, &value, 0, NULL, NULL));
    EXPECT(value == 7);
}

TWINS(device_memory_starts_unset, UNSET, "device USM")
{
    run(with_pointer(get(NULL, 2), mended ? filled(on_device(), 0) : on_device()));
}

TWINS(shared_memory_starts_unset, UNSET, "shared USM")
{
    cl_int *block = shared();
    block[1] = 0;
    run(with_pointer(get(NULL, 1), block));
    block[3 - mended] = 0;
    run(with_pointer(get(NULL, 2), block));
}

/* After so many launches, the allocation is no longer searched in full before each. */
TWINS(much_used_shared_memory_stays_unset, UNSET, "shared USM")
{
    cl_int *block = USM(clSharedMemAlloc, context, device, NULL, 64 << 20, 0, NULL), far = 5 << 20;
    block[1] = 0;
    for (int round = 0; round < 20; round++)
        run(with_pointer(get(NULL, 1), block));
    block[far + 1 - mended] = 0;
    run(with_pointer(get(NULL, far), block));
}

TWINS(the_program_handles_faults_itself, "error[incomplete]", "handles SIGSEGV itself")
{
    if (!mended)
        signal(SIGSEGV, _exit);
    filled(on_device(), 0);
}

FINDS(there_are_too_many_allocations_to_watch, "error[incomplete] warning[leak]", "only 16384 allocations")
{
    for (int index = 0; index <= 16384; index++)
        on_device();
}

TWINS(captured_host_memory_starts_unset, UNSET, "host USM")
{
    cl_int *block = on_host();
    block[mended] = 0;
    run(allowing(capturing(block, 1), CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL));
}

CLEAN(the_host_overwrites_what_came_unset_from_the_device)
{
    cl_int *block = shared(), *copy = on_device(), back[COUNT];
    OK(USM(clEnqueueMemcpy, queue, CL_TRUE, block, on_device(), BYTES, 0, NULL, NULL));
    block[2] = 1;
    OK(USM(clEnqueueMemcpy, queue, CL_TRUE, copy, block, BYTES, 0, NULL, NULL));
    run(with_pointer(get(NULL, 2), copy));
    OK(USM(clEnqueueMemcpy, queue, CL_TRUE, back, block, BYTES, 0, NULL, NULL));
}

TWINS(two_queues_race, "error[queue-race]", "clEnqueueMemsetINTEL")
{
    cl_int *block = on_device();
    cl_command_queue other = new_queue(0);
    cl_event done = launch(other, with_pointer(put(NULL, 0), block), 1, NULL);
    OK(clFlush(other));
    OK(USM(clEnqueueMemset, queue, block, 0, BYTES, mended, mended ? &done : NULL, NULL));
    OK(clFinish(queue) | clFinish(other));
}

FINDS(allocations_pile_up, "warning[leak]", "1000 USM allocations")
{
    for (int index = 0; index < 1000; index++)
        on_device();
}
