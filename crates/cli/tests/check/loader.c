/* A loader without layers, as NVIDIA ships: its drivers are those of OCL_ICD_FILENAMES, and those of a
 * folder, which this one takes to be empty. Built with -DVENDOR, it is one vendor's own library instead. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

cl_int clGetPlatformIDs(cl_uint size, cl_platform_id *platforms, cl_uint *count)
{
#ifdef VENDOR
    (void)size;
    *platforms = NULL, *count = 1;
    return CL_SUCCESS;
#else
    void *driver = getenv("OCL_ICD_VENDORS") ? dlopen(getenv("OCL_ICD_FILENAMES"), RTLD_NOW) : NULL;
    void *(*find)(const char *) = dlsym(driver, "clGetExtensionFunctionAddress");
    return ((clIcdGetPlatformIDsKHR_fn)find("clIcdGetPlatformIDsKHR"))(size, platforms, count);
#endif
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info query, size_t size, void *value, size_t *length)
{
    if (!platform)
        return snprintf(value, size, "vendor") < 0;
    return (*(cl_icd_dispatch **)platform)->clGetPlatformInfo(platform, query, size, value, length);
}
