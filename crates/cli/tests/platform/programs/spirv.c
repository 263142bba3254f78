/* Programs in SPIR-V. */
#include "harness.h"

static uint32_t words[1024];
static size_t size;

/* Assembles a module whose kernel `k` stores `%value` at the index `%n`, which is the specialization constant 7. */
static void assemble_with(const char *capabilities, const char *element, const char *value)
{
    FILE *file = fopen("k.spvasm", "w");
    fprintf(file,
            "%s OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL\n"
            "OpEntryPoint Kernel %%k \"k\" OpDecorate %%n SpecId 7\n"
            "%%void = OpTypeVoid %%int = OpTypeInt 32 0 %%n = OpSpecConstant %%int 3\n"
            "%%int3 = OpTypeVector %%int 3 %%record = OpTypeStruct %%int %%int3 %%zeros = OpConstantNull %%int3\n"
            "%%pointer = OpTypePointer CrossWorkgroup %s %%signature = OpTypeFunction %%void %%pointer\n"
            "%%k = OpFunction %%void None %%signature %%p = OpFunctionParameter %%pointer %%entry = OpLabel\n"
            "%%at = OpPtrAccessChain %%pointer %%p %%n %%value = %s OpStore %%at %%value OpReturn OpFunctionEnd\n",
            capabilities, element, value);
    fclose(file);
    EXPECT(system("spirv-as --target-env spv1.2 k.spvasm -o k.spv") == 0);
    file = fopen("k.spv", "rb");
    size = fread(words, 1, sizeof words, file);
    fclose(file);
}

/* The kernel's buffer holds ints, and the value is the constant itself. */
static void assemble(const char *capabilities) { assemble_with(capabilities, "%int", "OpCopyObject %int %n"); }

static cl_program from_words(void)
{
    cl_program program = clCreateProgramWithIL(context, words, size, &status);
    OK(status);
    return program;
}

static cl_program specialized(cl_int value)
{
    assemble("");
    cl_program program = from_words();
    OK(clSetProgramSpecializationConstant(program, 7, sizeof value, &value));
    return program;
}

static cl_program built(cl_program program)
{
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    return program;
}

static cl_mem result_of(cl_program program)
{
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = zeros();
    SET(kernel, 0, buffer);
    run(kernel);
    return buffer;
}

CLEAN(the_extension_and_the_queries_agree)
{
    char text[4096];
    OK(clGetDeviceInfo(device, CL_DEVICE_IL_VERSION, sizeof text, text, NULL));
    EXPECT(!strcmp(text, "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4"));
    clCreateProgramWithILKHR_fn create = clGetExtensionFunctionAddressForPlatform(platform, "clCreateProgramWithILKHR");
    assemble("");
    cl_program program = built(create(context, words, size, NULL));
    size_t length;
    OK(clGetProgramInfo(program, CL_PROGRAM_IL, sizeof text, text, &length));
    EXPECT(length == size && !memcmp(text, words, size));
    OK(clGetProgramInfo(from_source(common_source), CL_PROGRAM_IL, 0, NULL, &length));
    EXPECT(length == 0 && peek(result_of(program), 3) == 3);
}

CLEAN(a_constant_outlasts_linking_and_a_binary)
{
    cl_program object = specialized(9);
    OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &object, NULL, NULL, NULL);
    unsigned char bytes[8192], *binary = bytes;
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    EXPECT(size <= sizeof bytes);
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL);
    EXPECT(peek(result_of(built(loaded)), 9) == 9);
}

FINDS(a_finding_without_a_line_says_how_to_get_one, "error[out-of-bounds]", "in `k`; build the kernel with `-g`")
{
    result_of(built(specialized(COUNT)));
}

CLEAN(padding_is_known_without_debug_information)
{
    assemble_with("", "%record", "OpCompositeConstruct %record %n %zeros");
    cl_kernel kernel = clCreateKernel(built(from_words()), "k", NULL);
    cl_mem buffer = undefined();
    SET(kernel, 0, buffer);
    run(kernel);
    cl_int record[8];
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 3 * sizeof record, sizeof record, record, 0, NULL, NULL));
    EXPECT(record[0] == 3);
}

FINDS(a_stored_undef_is_reported_in_optimised_code, "error[uninitialized]", "clscope: the SPIR-V is optimised")
{
    assemble_with("", "%int", "OpUndef %int");
    result_of(built(from_words()));
}

FINDS(wrong_constants_are_refused, "warning[api]", "no specialization constant with that id")
{
    cl_program program = specialized(1);
    cl_long value = 1;
    FAILS(clSetProgramSpecializationConstant(program, 8, 4, &value), CL_INVALID_SPEC_ID, "spec_id is 8");
    FAILS(clSetProgramSpecializationConstant(program, 7, 8, &value), CL_INVALID_VALUE, "a size of 4");
    FAILS(clSetProgramSpecializationConstant(from_source(common_source), 7, 4, &value), CL_INVALID_PROGRAM, "SPIR-V");
}

FINDS(damage_is_named_by_its_word, "warning[api]", "word 5 of the SPIR-V module")
{
    assemble("");
    REFUSED(clCreateProgramWithIL(context, common_source, 32, &status), CL_INVALID_VALUE, "word 0");
    REFUSED(clCreateProgramWithIL(context, words, size - 1, &status), CL_INVALID_VALUE, "ends in the middle");
    words[5] &= 0xffff;
    cl_program program = from_words();
    EXPECT(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    char log[512];
    OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    EXPECT(strstr(log, "word 5 of the SPIR-V module: OpCapability has a length of 0 words"));
}

FINDS(a_lacking_capability_is_unsupported, "error[unsupported]", "the capability Pipes")
{
    assemble("OpCapability Pipes");
    EXPECT(clBuildProgram(from_words(), 0, NULL, NULL, NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
}
