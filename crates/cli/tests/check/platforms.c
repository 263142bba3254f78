/* Prints each platform's name and the library that answered. With an argument, it opens that library;
 * built with -DLINKED, it uses the one it was linked against. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
#ifdef LINKED
    (void)argc, (void)argv;
    __typeof__(&clGetPlatformIDs) list = clGetPlatformIDs;
    __typeof__(&clGetPlatformInfo) ask = clGetPlatformInfo;
#else
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    if (!library)
        return puts(dlerror()), 3;
    __typeof__(&clGetPlatformIDs) list = dlsym(library, "clGetPlatformIDs");
    __typeof__(&clGetPlatformInfo) ask = dlsym(library, "clGetPlatformInfo");
#endif
    cl_platform_id platforms[8];
    cl_uint count = 0;
    Dl_info answered;
    list(8, platforms, &count);
    dladdr((void *)list, &answered);
    for (cl_uint i = 0; i < count; i++) {
        char name[256] = "";
        ask(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
        printf("%s\t%s\n", name, answered.dli_fname);
    }
    return 0;
}
