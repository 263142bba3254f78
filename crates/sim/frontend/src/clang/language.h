// The types and constants of OpenCL C, for a clang that comes without its own header. language.rs adds the vector
// types and the rows of constants that follow a pattern.
//
// The values that the specification leaves open are those of SPIR, which the simulator reads.

#pragma clang system_header

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
typedef __INTPTR_TYPE__ intptr_t;
typedef __UINTPTR_TYPE__ uintptr_t;

#define NULL ((void *)0)
#define __kernel_exec(__size, __type) \
  __kernel __attribute__((work_group_size_hint(__size, 1, 1))) __attribute__((vec_type_hint(__type)))
#define kernel_exec(__size, __type) __kernel_exec(__size, __type)

// clang's table of built-in functions tests these two.
#ifndef __opencl_c_generic_address_space
#define __opencl_c_named_address_space_builtins 1
#endif
#if defined cl_khr_subgroups || defined cl_intel_subgroups || defined __opencl_c_subgroups
#define __opencl_subgroup_builtins 1
#endif

// Integers.
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define CHAR_MIN SCHAR_MIN
#define CHAR_MAX SCHAR_MAX
#define UCHAR_MAX 255
#define SHRT_MIN (-32768)
#define SHRT_MAX 32767
#define USHRT_MAX 65535
#define INT_MIN (-2147483647 - 1)
#define INT_MAX 2147483647
#define UINT_MAX 0xffffffff
#define LONG_MIN (-0x7fffffffffffffffL - 1)
#define LONG_MAX 0x7fffffffffffffffL
#define ULONG_MAX 0xffffffffffffffffUL

// Floating-point numbers. The prelude defines NAN.
#define MAXFLOAT FLT_MAX
#define INFINITY (__builtin_inff())
#define HUGE_VALF INFINITY
#define HUGE_VAL (__builtin_inf())
#define FP_ILOGB0 INT_MIN
#define FP_ILOGBNAN INT_MAX

// Fences and atomics.
typedef uint cl_mem_fence_flags;
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2

#if __OPENCL_C_VERSION__ >= 200
#define CLK_IMAGE_MEM_FENCE 4
#define ATOMIC_FLAG_INIT 0
#define ATOMIC_VAR_INIT(__value) (__value)

typedef enum memory_scope {
  memory_scope_work_item = __OPENCL_MEMORY_SCOPE_WORK_ITEM,
  memory_scope_work_group = __OPENCL_MEMORY_SCOPE_WORK_GROUP,
  memory_scope_device = __OPENCL_MEMORY_SCOPE_DEVICE,
#ifdef __opencl_c_atomic_scope_all_devices
  memory_scope_all_svm_devices = __OPENCL_MEMORY_SCOPE_ALL_SVM_DEVICES,
#if __OPENCL_C_VERSION__ >= 300
  memory_scope_all_devices = memory_scope_all_svm_devices,
#endif
#endif
#ifdef __opencl_subgroup_builtins
  memory_scope_sub_group = __OPENCL_MEMORY_SCOPE_SUB_GROUP,
#endif
} memory_scope;

typedef enum memory_order {
  memory_order_relaxed = __ATOMIC_RELAXED,
  memory_order_acquire = __ATOMIC_ACQUIRE,
  memory_order_release = __ATOMIC_RELEASE,
  memory_order_acq_rel = __ATOMIC_ACQ_REL,
#ifdef __opencl_c_atomic_order_seq_cst
  memory_order_seq_cst = __ATOMIC_SEQ_CST,
#endif
} memory_order;

// Device-side enqueue and pipes. A program that uses them must compile, so that it is reported as unsupported.
typedef int kernel_enqueue_flags_t;
typedef int clk_profiling_info;
#define MAX_WORK_DIM 3
#ifdef __opencl_c_device_enqueue
typedef struct {
  uint __dimensions;
  size_t __offsets[MAX_WORK_DIM], __global_sizes[MAX_WORK_DIM], __local_sizes[MAX_WORK_DIM];
} ndrange_t;
#endif
#define CLK_NULL_QUEUE 0
#define CLK_NULL_EVENT (__builtin_astype(__SIZE_MAX__, clk_event_t))
#define CLK_NULL_RESERVE_ID (__builtin_astype((void *)__SIZE_MAX__, reserve_id_t))
#define CLK_ENQUEUE_FLAGS_NO_WAIT 0
#define CLK_ENQUEUE_FLAGS_WAIT_KERNEL 1
#define CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP 2
#define CLK_PROFILING_COMMAND_EXEC_TIME 1
#define CL_COMPLETE 0
#define CL_RUNNING 1
#define CL_SUBMITTED 2
#define CL_QUEUED 3
#define CLK_SUCCESS 0
#define CLK_OUT_OF_RESOURCES (-5)
#define CLK_INVALID_ARG_SIZE (-51)
#define CLK_INVALID_EVENT_WAIT_LIST (-57)
#define CLK_EVENT_ALLOCATION_FAILURE (-100)
#define CLK_ENQUEUE_FAILURE (-101)
#define CLK_INVALID_QUEUE (-102)
#define CLK_INVALID_NDRANGE (-160)
#define CLK_DEVICE_QUEUE_FULL (-161)

#define CLK_sRGB 0x10BF
#define CLK_sRGBx 0x10C0
#define CLK_sRGBA 0x10C1
#define CLK_sBGRA 0x10C2
#define CLK_ABGR 0x10C3
#endif

// Samplers.
#define CLK_NORMALIZED_COORDS_FALSE 0
#define CLK_NORMALIZED_COORDS_TRUE 1
#define CLK_ADDRESS_NONE 0
#define CLK_ADDRESS_CLAMP_TO_EDGE 2
#define CLK_ADDRESS_CLAMP 4
#define CLK_ADDRESS_REPEAT 6
#define CLK_ADDRESS_MIRRORED_REPEAT 8
#define CLK_FILTER_NEAREST 0x10
#define CLK_FILTER_LINEAR 0x20

#if __OPENCL_C_VERSION__ >= 120
int printf(__constant const char *, ...) __attribute__((__format__(__printf__, 1, 2)));
#endif
