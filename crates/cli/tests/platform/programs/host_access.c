/* The host writes memory that the device or a command owns. Each fault is followed by its mended twin. */
#include "harness.h"

static cl_int array[COUNT];

static cl_mem over(void *memory, size_t size) { return clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, memory, NULL); }

static cl_int *map(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size)
{
    cl_int *pointer = clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, 0, NULL, NULL, &status);
    OK(status);
    return pointer;
}

static void unmap(cl_mem buffer, void *pointer) { OK(clEnqueueUnmapMemObject(queue, buffer, pointer, 0, NULL, NULL)); }

static cl_kernel on_svm(const char *name, void *pointer)
{
    cl_kernel kernel = kernel_from(common_source, name, NULL);
    OK(clSetKernelArgSVMPointer(kernel, 0, pointer));
    return kernel;
}

TWINS(an_array_changes_between_launches, "error[host-access]", "wrote byte 12 of `mem#1` (256 bytes, global) without")
{
    cl_mem buffer = over(array, BYTES);
    cl_kernel bump = on("bump", buffer);
    launch(queue, bump, COUNT, NULL);
    OK(clFinish(queue));
    cl_int *pointer = mended ? map(buffer, CL_MAP_WRITE, 0, BYTES) : array;
    pointer[3] = 50;
    if (mended)
        unmap(buffer, pointer);
    launch(queue, bump, COUNT, NULL);
    EXPECT(peek(buffer, 3) == 51);
}

TWINS(an_array_is_filled_after_its_buffer_is_made, "error[host-access]", "without mapping it")
{
    cl_mem buffer = over(array, BYTES);
    array[5] = 1;
    if (mended)
        OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 20, 4, &array[5], 0, NULL, NULL));
    EXPECT(peek(buffer, 5) == 1);
}

TWINS(a_change_counts_in_the_launch_that_reads_it, "error[host-access]", "byte 160 ")
{
    cl_mem buffer = over(array, BYTES);
    array[40] = 1;
    run(put(buffer, 0));
    run(get(buffer, 20));
    if (mended)
        run(put(buffer, 40));
    run(get(buffer, 40));
}

TWINS(a_map_would_undo_the_change, "error[host-access]", "without mapping it")
{
    cl_mem buffer = over(array, BYTES);
    array[1] = 1;
    unmap(buffer, map(buffer, mended ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_WRITE, 0, BYTES));
    EXPECT(peek(buffer, 1) == 1);
}

TWINS(a_small_array_is_freed_before_the_launch, "error[host-access]", "without mapping it")
{
    cl_int *values = calloc(COUNT, sizeof *values);
    cl_kernel kernel = get(over(values, BYTES), 0);
    if (!mended)
        free(values);
    run(kernel);
}

CLEAN(an_array_is_reused_after_its_last_command)
{
    cl_mem buffer = over(array, BYTES);
    run(put(buffer, 0));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, array, 0, NULL, NULL));
    memset(array, 1, BYTES);
    OK(clReleaseMemObject(buffer));
    run(get(over(array, BYTES), 0));
}

/* After so many small launches, the array is no longer compared in full before each. */
TWINS(the_middle_of_a_huge_array_is_written, "error[host-access]", "without mapping it")
{
    size_t size = 64 << 20, middle = size / 8;
    cl_int *values = calloc(size, 1);
    cl_mem buffer = over(values, size);
    for (int round = 0; round < 20; round++)
        run(get(buffer, middle));
    if (!mended)
        values[middle] = 1;
    run(get(buffer, middle));
}

TWINS(what_a_small_launch_updates_in_a_huge_array_is_written, "error[host-access]", "without mapping it")
{
    size_t size = 64 << 20;
    cl_int *values = calloc(size, 1), middle = size / 8;
    cl_mem buffer = over(values, size);
    cl_kernel kernel = kernel_from("kernel void k(global int *p, int at) { p[at] += 1; }", "k", NULL);
    SET(kernel, 0, buffer);
    SET(kernel, 1, middle);
    for (int round = 0; round < 20; round++)
        run(kernel);
    if (!mended)
        values[middle] = -1;
    run(kernel);
}

TWINS(coarse_svm_is_written, "error[host-access]", "`svm#1` (256 bytes, global SVM) without mapping it")
{
    cl_int *values = clSVMAlloc(context, 0, BYTES, 0);
    if (mended)
        OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, values, BYTES, 0, NULL, NULL));
    values[0] = 5;
    if (mended)
        OK(clEnqueueSVMUnmap(queue, values, 0, NULL, NULL));
    run(on_svm("bump", values));
}

TWINS(svm_behind_a_pointer_is_written, "error[host-access]", "`svm#1`")
{
    cl_int *values = clSVMAlloc(context, mended ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0, BYTES, 0);
    cl_int **table = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *table, 0);
    *table = values, *values = 5;
    cl_kernel kernel = kernel_from("kernel void k(global int *global *t) { **t += 1; }", "k", "-cl-std=CL3.0");
    OK(clSetKernelArgSVMPointer(kernel, 0, table));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values));
    run(kernel);
}

TWINS(a_mapping_for_reading_is_written, "error[host-access]", "byte 8 of `mem#1` (256 bytes, global) through a mapping")
{
    cl_mem buffer = zeros();
    cl_int *pointer = map(buffer, CL_MAP_READ | (mended ? CL_MAP_WRITE : 0), 0, BYTES);
    pointer[2] = 1;
    unmap(buffer, pointer);
    EXPECT(peek(buffer, 2) == 1);
}

TWINS(a_mapped_array_for_reading_is_written, "error[host-access]", "through a mapping for reading")
{
    cl_mem buffer = over(array, BYTES);
    cl_int *pointer = map(buffer, mended ? CL_MAP_WRITE : CL_MAP_READ, 0, BYTES);
    pointer[2] = 1;
    unmap(buffer, pointer);
    OK(clFinish(queue));
}

TWINS(pinned_memory_is_mapped_for_reading, "warning[host-access]", "no command has used the buffer so far")
{
    cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL), buffer = zeros();
    cl_int *pointer = map(pinned, mended ? CL_MAP_WRITE : CL_MAP_READ, 0, BYTES);
    run(put(buffer, 0));
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, pointer, 0, NULL, NULL));
    unmap(pinned, pointer);
    OK(clFinish(queue));
    OK(clReleaseMemObject(pinned));
}

TWINS(a_write_runs_past_the_mapping, "error[host-access]", "byte 32 of `mem#1` (256 bytes, global), outside")
{
    cl_mem buffer = zeros();
    cl_int *pointer = map(buffer, CL_MAP_WRITE, 16, mended ? 20 : 16);
    pointer[4] = 1;
    unmap(buffer, pointer);
    OK(clFinish(queue));
}

TWINS(a_zero_is_written_past_the_buffer, "error[host-access]", "past the end of `mem#1`")
{
    cl_mem buffer = undefined();
    cl_int *pointer = map(buffer, CL_MAP_WRITE, 0, BYTES);
    memset(pointer, 0, BYTES + (mended ? 0 : 4));
    unmap(buffer, pointer);
    OK(clFinish(queue));
}

TWINS(a_write_falls_between_the_rows_of_an_image, "error[host-access]", "outside the bytes that it had mapped")
{
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_R, CL_FLOAT}, &shape, array, NULL);
    size_t pitch;
    char *pointer = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_WRITE, SIZES(0, 0, 0), SIZES(2, 2, 1), &pitch, NULL,
                                      0, NULL, NULL, NULL);
    pointer[mended ? pitch : 8] = 1;
    unmap(image, pointer);
    OK(clFinish(queue));
}

CLEAN(neighbouring_mappings_are_written)
{
    cl_mem buffer = zeros();
    cl_int *low = map(buffer, CL_MAP_WRITE, 0, 128), *high = map(buffer, CL_MAP_WRITE, 128, 128);
    low[31] = high[0] = 1;
    unmap(buffer, low);
    high[1] = 2;
    unmap(buffer, high);
    launch(queue, on("bump", buffer), COUNT, NULL);
    EXPECT(peek(buffer, 33) == 3);
    OK(clReleaseMemObject(buffer));
}

TWINS(a_write_follows_the_unmap_at_once, "error[host-access]", "through a pointer that it had unmapped")
{
    cl_mem buffer = zeros();
    cl_kernel kernel = get(buffer, 0);
    cl_int *pointer = map(buffer, CL_MAP_WRITE, 0, BYTES);
    pointer[0] = 1;
    unmap(buffer, pointer);
    if (!mended)
        pointer[1] = 2;
    run(kernel);
}

TWINS(an_old_pointer_is_written_before_the_release, "error[host-access]", "through a pointer that it had unmapped")
{
    cl_mem buffer = zeros();
    cl_int *pointer = map(buffer, CL_MAP_WRITE, 0, BYTES);
    unmap(buffer, pointer);
    run(put(buffer, 0));
    if (!mended)
        pointer[0] = 2;
    OK(clReleaseMemObject(buffer));
}

TWINS(an_old_pointer_is_written_before_the_exit, "error[host-access]", "mapped from `map`")
{
    cl_mem buffer = zeros();
    cl_int *pointer = map(buffer, CL_MAP_WRITE, 0, BYTES);
    unmap(buffer, pointer);
    OK(clFinish(queue));
    if (!mended)
        pointer[0] = 2;
}

TWINS(a_destination_changes_before_the_read_runs, "error[host-access]", "destination of a non-blocking `clEnqueueReadB")
{
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueReadBuffer(queue, zeros(), CL_FALSE, 0, BYTES, array, 1, &gate, NULL));
    if (!mended)
        array[9] = 1;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    array[9] = 2;
}

TWINS(a_destination_changes_before_the_wait, "error[host-access]", "until the program has waited for it")
{
    cl_mem buffer = zeros();
    array[0] = 1;
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, array, 0, NULL, NULL));
    OK(mended ? clFinish(queue) : clFlush(queue));
    while (*(volatile cl_int *)array)
        usleep(1000);
    /* The blocking read on another queue can start only once the first read has ended. */
    cl_int value;
    OK(clEnqueueReadBuffer(new_queue(0), buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL));
    array[9] = 1;
    OK(clFinish(queue));
}

CLEAN(reads_and_writes_share_an_array_in_order)
{
    cl_mem buffer = zeros(), other = zeros();
    cl_kernel bump = on("bump", buffer);
    for (int step = 0; step < 5; step++) {
        launch(queue, bump, COUNT, NULL);
        OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, array, 0, NULL, NULL));
        OK(clEnqueueWriteBuffer(queue, other, CL_FALSE, 0, BYTES, array, 0, NULL, NULL));
    }
    EXPECT(peek(other, 0) == 5);
}
