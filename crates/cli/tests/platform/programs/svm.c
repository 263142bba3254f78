/* Shared virtual memory. */
#include "harness.h"

#define FREED "error[use-after-free]"

static cl_int *coarse(void) { return clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0); }
static void *fine(void) { return clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0); }

static cl_kernel with_pointer(cl_kernel kernel, void *pointer)
{
    OK(clSetKernelArgSVMPointer(kernel, 0, pointer));
    return kernel;
}

/* A kernel that increments target[at], which it reaches through a pointer in memory. */
static cl_kernel through_memory(cl_int *target, cl_int at)
{
    cl_int **cell = fine();
    *cell = target;
    cl_kernel kernel = kernel_from("typedef struct { global int *p; } Cell;\n"
                                   "kernel void follow(global Cell *cell, int at) { cell->p[at] += 1; }",
                                   "follow", "-cl-std=CL3.0");
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof target, &target));
    SET(kernel, 1, at);
    return with_pointer(kernel, cell);
}

CLEAN(coarse_grained)
{
    cl_int *block = coarse(), five = 5, copy[2];
    OK(clEnqueueSVMMemFill(queue, block, &five, 4, 8, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, block + 2, 4, 0, NULL, NULL));
    block[2] = 9;
    OK(clEnqueueSVMUnmap(queue, block + 2, 0, NULL, NULL));
    launch(queue, with_pointer(on("bump", NULL), block + 1), 2, NULL);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, copy, block + 1, 8, 0, NULL, NULL));
    EXPECT(copy[0] == 6 && copy[1] == 10);
    clSVMFree(context, block);
}

CLEAN(fine_grained_with_pointers_inside)
{
    cl_int *block = fine();
    block[3] = 1;
    run(through_memory(block, 3));
    EXPECT(block[3] == 2);
}

CLEAN(a_buffer_over_svm_shares_its_bytes)
{
    cl_int *block = coarse();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, block, NULL);
    cl_bool uses_svm;
    OK(clGetMemObjectInfo(buffer, CL_MEM_USES_SVM_POINTER, sizeof uses_svm, &uses_svm, NULL));
    run(put(buffer, 4));
    run(with_pointer(get(NULL, 4), block));
    EXPECT(uses_svm);
}

CLEAN(the_host_overwrites_what_was_read_into_a_mapping)
{
    cl_int *block = coarse();
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, block, BYTES, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, undefined(), CL_TRUE, 0, BYTES, block, 0, NULL, NULL));
    block[0] = 1;
    OK(clEnqueueSVMUnmap(queue, block, 0, NULL, NULL));
    run(with_pointer(get(NULL, 0), block));
}

FINDS(a_fine_grained_source_changed, "error[queue-race]", "clEnqueueSVMMemcpy")
{
    cl_int *block = fine();
    block[0] = 1;
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, coarse(), block, 4, 0, NULL, NULL));
    block[0] = 2;
    OK(clFinish(queue));
}

CLEAN(a_fine_grained_source_changed_and_freed_in_queue_order)
{
    void *block = fine();
    cl_kernel kernel = with_pointer(on("count", NULL), block);
    for (int step = 0; step < 3; step++) {
        launch(queue, kernel, 1, NULL);
        OK(clEnqueueSVMMemcpy(queue, CL_FALSE, coarse(), block, 4, 0, NULL, NULL));
        usleep(3000);
    }
    OK(clEnqueueSVMFree(queue, 1, &block, NULL, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
}

CLEAN(freed_in_queue_order)
{
    void *block = coarse();
    launch(queue, with_pointer(put(NULL, 0), block), 1, NULL);
    OK(clEnqueueSVMFree(queue, 1, &block, NULL, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
}

static void CL_CALLBACK free_all(cl_command_queue where, cl_uint count, void **blocks, void *freed)
{
    EXPECT(where == queue);
    for (cl_uint index = 0; index < count; index++, ++*(int *)freed)
        clSVMFree(context, blocks[index]);
}

CLEAN(freed_by_a_callback)
{
    void *blocks[] = {coarse(), fine()};
    int freed = 0;
    launch(queue, with_pointer(put(NULL, 0), blocks[0]), 1, NULL);
    OK(clEnqueueSVMFree(queue, 2, blocks, free_all, &freed, 0, NULL, NULL));
    OK(clFinish(queue));
    EXPECT(freed == 2);
}

static void CL_CALLBACK release_queue(cl_command_queue where, cl_uint count, void **blocks, void *flags)
{
    (void)count, (void)blocks;
    await_flag(flags);
    OK(clReleaseCommandQueue(where));
    ((atomic_int *)flags)[1] = 1;
}

CLEAN(a_callback_releases_its_own_queue)
{
    static atomic_int flags[2];
    OK(clEnqueueSVMFree(queue, 0, NULL, release_queue, flags, 0, NULL, NULL));
    flags[0] = 1;
    await_flag(&flags[1]);
}

FINDS(kernel_overflow, "error[out-of-bounds]", "") { run(with_pointer(put(NULL, COUNT - 1), coarse() + 1)); }

FINDS(kernel_overflow_through_memory, "error[out-of-bounds]", "") { run(through_memory(fine(), COUNT)); }

FINDS(copy_overflow, "error[out-of-bounds]", "clEnqueueSVMMemcpy")
{
    cl_int host[COUNT] = {0};
    FAILS(clEnqueueSVMMemcpy(queue, CL_TRUE, coarse() + 1, host, BYTES, 0, NULL, NULL), CL_INVALID_VALUE,
          "256 bytes at dst_ptr, offset 4, run past the end of svm#1");
}

FINDS(never_written, "error[uninitialized]", "") { run(with_pointer(get(NULL, 0), coarse())); }

FINDS(launched_while_mapped, "error[access-violation]", "")
{
    cl_int *block = coarse();
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, block, BYTES, 0, NULL, NULL));
    run(with_pointer(put(NULL, 0), block));
}

FINDS(freed_before_the_launch, FREED, "")
{
    cl_int *block = coarse();
    cl_kernel kernel = with_pointer(put(NULL, 0), block);
    clSVMFree(context, block);
    run(kernel);
}

FINDS(freed_behind_a_pointer, FREED, "")
{
    cl_int *block = fine();
    cl_kernel kernel = through_memory(block, 0);
    clSVMFree(context, block);
    run(kernel);
}

FINDS(freed_without_waiting, FREED, "clSVMFree does not wait")
{
    cl_int *block = coarse();
    launch(queue, with_pointer(put(NULL, 0), block), 1, NULL);
    clSVMFree(context, block);
    OK(clFinish(queue));
}

static void free_right_after_the_unmap(cl_map_flags flags)
{
    cl_int *block = coarse();
    OK(clEnqueueSVMMemFill(queue, block, "", 1, BYTES, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, flags, block, BYTES, 0, NULL, NULL));
    OK(clEnqueueSVMUnmap(queue, block, 0, NULL, NULL));
    clSVMFree(context, block);
}

CLEAN(freed_right_after_a_mapping_for_reading) { free_right_after_the_unmap(CL_MAP_READ); }
FINDS(freed_right_after_a_mapping_for_writing, FREED, "clSVMFree does not wait") { free_right_after_the_unmap(CL_MAP_WRITE); }

/* The device frees a block a moment after clSVMFree has returned. These cases use it within that moment, and after it. */
#define USED_AFTER_FREE(name, block_to_free, use)                                                            \
    static void name(int device_catches_up)                                                                  \
    {                                                                                                        \
        cl_int *block = block_to_free;                                                                       \
        clSVMFree(context, block);                                                                           \
        if (device_catches_up)                                                                               \
            peek(zeros(), 0);                                                                                \
        use;                                                                                                 \
    }                                                                                                        \
    FINDS(name##_right_after_the_free, FREED, "1 error,") { name(0); }                                       \
    FINDS(name##_long_after_the_free, FREED, "1 error,") { name(1); }

static cl_int *mapped(cl_int *block, cl_map_flags flags)
{
    OK(clEnqueueSVMMap(queue, CL_TRUE, flags, block, BYTES, 0, NULL, NULL));
    return block;
}

static cl_int *filled(cl_int *block)
{
    OK(clEnqueueSVMMemFill(queue, block, "", 1, BYTES, 0, NULL, NULL));
    return block;
}

static void unmap(cl_int *block) { OK(clEnqueueSVMUnmap(queue, block, 0, NULL, NULL)); }

static void give_to_a_buffer(cl_int *block, cl_mem_flags flags)
{
    REFUSED(clCreateBuffer(context, flags, BYTES, block, &status), CL_INVALID_HOST_PTR, "has been released");
}

USED_AFTER_FREE(unmapped_for_writing, mapped(coarse(), CL_MAP_WRITE), unmap(block))
USED_AFTER_FREE(unmapped_for_reading, mapped(filled(coarse()), CL_MAP_READ), unmap(block))
USED_AFTER_FREE(unmapped_without_a_map, coarse(), unmap(block))
USED_AFTER_FREE(fine_unmapped, fine(), unmap(block))
USED_AFTER_FREE(coarse_mapped, coarse(), mapped(block, CL_MAP_WRITE))
USED_AFTER_FREE(fine_mapped, fine(), mapped(block, CL_MAP_WRITE))
USED_AFTER_FREE(copied_to_a_buffer, fine(), give_to_a_buffer(block, CL_MEM_COPY_HOST_PTR))
USED_AFTER_FREE(lent_to_a_buffer, fine(), give_to_a_buffer(block, CL_MEM_USE_HOST_PTR))

TWINS(fine_unmapped_while_another_queue_frees_it, "error[queue-race]", "`clEnqueueSVMFree`")
{
    void *block = fine();
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueSVMFree(new_queue(0), 1, &block, NULL, NULL, 1, &gate, NULL));
    unmap(block);
    if (mended)
        OK(clFinish(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

FINDS(freed_twice, FREED, "clSVMFree")
{
    cl_int *block = coarse();
    clSVMFree(context, block);
    clSVMFree(context, block);
}

FINDS(a_huge_block_migrated_after_it_was_freed, FREED, "clEnqueueSVMMigrateMem")
{
    void *block = clSVMAlloc(context, CL_MEM_READ_WRITE, 100 << 20, 0);
    clSVMFree(context, block);
    peek(zeros(), 0);
    OK(clEnqueueSVMMigrateMem(queue, 1, (const void **)&block, NULL, 0, 0, NULL, NULL));
}

FINDS(not_svm_at_all, "warning[api]", "")
{
    cl_int host[1];
    FAILS(clSetKernelArgSVMPointer(put(NULL, 0), 0, host), CL_INVALID_ARG_VALUE, "not in memory from clSVMAlloc");
}
