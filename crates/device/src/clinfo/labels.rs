//! The labels that `clinfo` prints, and what follows each.

use clscope_opencl as cl;

use super::listing::PLATFORM_EXTENSIONS;

/// A heading whose lines have labels that mean something only there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Section {
    /// Each line says whether one flag of this property is set.
    Flags(&'static str),
    VectorWidths,
    AtomicAlignments,
}

/// What follows a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Meaning {
    /// The value of this property.
    Value(&'static str),
    /// Numbers for these properties, as in `16384x16384` or `9.0`.
    Numbers(&'static [&'static str]),
    /// Flags or a constant for this property, in the words of [`PHRASES`].
    Phrases(&'static str),
    /// The positions of the bits that are set in this property.
    Positions(&'static str),
    /// The size of a work-group in this dimension.
    ItemSize(usize),
    Heading(Section),
    /// Whether this flag of the section's property is set.
    Flag(u64),
    /// The start of the output, or of a platform's devices.
    Count,
    /// What follows the devices, where their names come again.
    Appendix,
    /// Nothing of use. Such a label ends the value before it, where lines have been joined.
    Other,
}

use Meaning::{Appendix, Count, Flag, Heading, ItemSize, Numbers, Other, Phrases, Positions, Value};

/// The words of the plain format for flags and constants, and the endings of their names.
pub(super) const PHRASES: &[(&str, &str)] = &[
    ("acquire/release", "ACQ_REL"),
    ("sequentially-consistent", "SEQ_CST"),
    ("work-item scope", "WORK_ITEM"),
    ("work-group scope", "WORK_GROUP"),
    ("all-devices scope", "ALL_DEVICES"),
    ("device scope", "SCOPE_DEVICE"),
    ("Read/Write", "READ_WRITE_CACHE"),
    ("Read-Only", "READ_ONLY_CACHE"),
    ("Read only", "READ_ONLY_CACHE"),
    ("Scratchpad", "LOCAL"),
];

pub(super) const LABELS: &[(&str, Meaning)] = &[
    ("Number of platforms", Count),
    ("Number of devices", Count),
    ("#PLATFORMS", Count),
    ("#DEVICES", Count),
    ("NULL platform behavior", Appendix),
    ("ICD loader properties", Appendix),
    ("Platform Name", Value("platform_name")),
    ("Platform Vendor", Value("platform_vendor")),
    ("Platform Version", Value("platform_version")),
    ("Platform Extensions", Value(PLATFORM_EXTENSIONS)),
    ("Platform Extensions function suffix", Value("platform_icd_suffix")),
    ("Platform Host timer resolution", Value("platform_host_timer_resolution")),
    ("Device Name", Value("name")),
    ("Device Vendor", Value("vendor")),
    ("Device Vendor ID", Value("vendor_id")),
    ("Device Version", Value("version")),
    ("Driver Version", Value("driver_version")),
    ("Device OpenCL C Version", Value("opencl_c_version")),
    ("Device OpenCL C all versions", Value("languages")),
    ("Device OpenCL C features", Value("features")),
    ("Latest conformance test passed", Value("latest_conformance_version_passed")),
    ("Latest comfornace test passed", Value("latest_conformance_version_passed")),
    ("Device Type", Value("device_type")),
    ("Device Board Name (AMD)", Value("board_name_amd")),
    ("Device PCI-e ID (AMD)", Value("pcie_id_amd")),
    ("Device Profile", Value("profile")),
    ("Max compute units", Value("max_compute_units")),
    ("Available core IDs", Positions("compute_units_bitfield_arm")),
    ("Available core IDs (ARM)", Positions("compute_units_bitfield_arm")),
    ("SIMD per compute unit (AMD)", Value("simd_per_compute_unit_amd")),
    ("SIMD width (AMD)", Value("simd_width_amd")),
    ("SIMD instruction width (AMD)", Value("simd_instruction_width_amd")),
    ("Max clock frequency", Value("max_clock_frequency")),
    ("Compute Capability (NV)", Numbers(&["compute_capability_major_nv", "compute_capability_minor_nv"])),
    ("Graphics IP (AMD)", Numbers(&["gfxip_major_amd", "gfxip_minor_amd"])),
    ("Device IP (Intel)", Value("ip_version_intel")),
    ("Device ID (Intel)", Value("id_intel")),
    ("Slices (Intel)", Value("num_slices_intel")),
    ("Sub-slices per slice (Intel)", Value("num_sub_slices_per_slice_intel")),
    ("EUs per sub-slice (Intel)", Value("num_eus_per_sub_slice_intel")),
    ("Threads per EU (Intel)", Value("num_threads_per_eu_intel")),
    ("Feature capabilities (Intel)", Value("feature_capabilities_intel")),
    ("Max work item sizes", Value("max_work_item_sizes")),
    ("Max work item size[0]", ItemSize(0)),
    ("Max work item size[1]", ItemSize(1)),
    ("Max work item size[2]", ItemSize(2)),
    ("Max work group size", Value("max_work_group_size")),
    ("Preferred work group size (AMD)", Value("preferred_work_group_size_amd")),
    ("Max work group size (AMD)", Value("max_work_group_size_amd")),
    ("Preferred work group size multiple", Value("preferred_work_group_size_multiple")),
    ("Preferred work group size multiple (device)", Value("preferred_work_group_size_multiple")),
    ("Preferred work group size multiple (kernel)", Value("preferred_work_group_size_multiple")),
    ("Warp size (NV)", Value("sub_group_size")),
    ("Wavefront width (AMD)", Value("sub_group_size")),
    ("Sub-group sizes (Intel)", Value("sub_group_sizes")),
    ("Preferred / native vector sizes", Heading(Section::VectorWidths)),
    ("Half-precision Floating-point support", Heading(Section::Flags("half_fp_config"))),
    ("Single-precision Floating-point support", Heading(Section::Flags("single_fp_config"))),
    ("Double-precision Floating-point support", Heading(Section::Flags("double_fp_config"))),
    ("Address bits", Numbers(&["address_bits"])),
    ("Global memory size", Value("global_mem_size")),
    ("Global memory channels (AMD)", Value("global_mem_channels_amd")),
    ("Global memory banks per channel (AMD)", Value("global_mem_channel_banks_amd")),
    ("Global memory bank width (AMD)", Value("global_mem_channel_bank_width_amd")),
    ("Error Correction support", Value("error_correction_support")),
    ("Max memory allocation", Value("max_mem_alloc_size")),
    ("Unified memory for Host and Device", Value("host_unified_memory")),
    ("Integrated memory (NV)", Value("integrated_memory_nv")),
    ("Shared Virtual Memory (SVM) capabilities", Heading(Section::Flags("svm_capabilities"))),
    ("Minimum alignment for any data type", Value("min_data_type_align_size")),
    ("Alignment of base address", Value("mem_base_addr_align")),
    ("Page size (QCOM)", Value("page_size_qcom")),
    ("External memory padding (QCOM)", Value("ext_mem_padding_in_bytes_qcom")),
    ("Preferred alignment for atomics", Heading(Section::AtomicAlignments)),
    ("Atomic memory capabilities", Phrases("atomic_memory_capabilities")),
    ("Atomic fence capabilities", Phrases("atomic_fence_capabilities")),
    ("Max size for global variable", Value("max_global_variable_size")),
    ("Preferred total size of global vars", Value("global_variable_preferred_total_size")),
    ("Global Memory cache type", Phrases("global_mem_cache_type")),
    ("Global Memory cache size", Value("global_mem_cache_size")),
    ("Global Memory cache line", Value("global_mem_cacheline_size")),
    ("Global Memory cache line size", Value("global_mem_cacheline_size")),
    ("Image support", Value("image_support")),
    ("Max number of samplers per kernel", Value("max_samplers")),
    ("Max size for 1D images from buffer", Value("image_max_buffer_size")),
    ("Max 1D or 2D image array size", Value("image_max_array_size")),
    ("Base address alignment for 2D image buffers", Value("image_base_address_alignment")),
    ("Pitch alignment for 2D image buffers", Value("image_pitch_alignment")),
    ("Max 2D image size", Numbers(&["image2d_max_width", "image2d_max_height"])),
    ("Max 3D image size", Numbers(&["image3d_max_width", "image3d_max_height", "image3d_max_depth"])),
    ("Max number of read image args", Value("max_read_image_args")),
    ("Max number of write image args", Value("max_write_image_args")),
    ("Max number of read/write image args", Value("max_read_write_image_args")),
    ("Max number of pipe args", Value("max_pipe_args")),
    ("Local memory type", Phrases("local_mem_type")),
    ("Local memory size", Value("local_mem_size")),
    ("Local memory size per CU (AMD)", Value("local_mem_size_per_compute_unit_amd")),
    ("Local memory syze per CU (AMD)", Value("local_mem_size_per_compute_unit_amd")),
    ("Local memory banks (AMD)", Value("local_mem_banks_amd")),
    ("Registers per block (NV)", Value("registers_per_block_nv")),
    ("Max number of constant args", Value("max_constant_args")),
    ("Max constant buffer size", Value("max_constant_buffer_size")),
    ("Preferred constant buffer size (AMD)", Value("preferred_constant_buffer_size_amd")),
    ("Max size of kernel argument", Value("max_parameter_size")),
    ("Queue properties", Heading(Section::Flags("queue_properties"))),
    ("Queue properties (on host)", Heading(Section::Flags("queue_properties"))),
    ("Max queues on device", Value("max_on_device_queues")),
    ("Prefer user sync for interop", Value("preferred_interop_user_sync")),
    ("Profiling timer resolution", Value("profiling_timer_resolution")),
    ("Execution capabilities", Heading(Section::Flags("execution_capabilities"))),
    ("Non-uniform work-groups", Value("non_uniform_work_group_support")),
    ("Sub-group independent forward progress", Value("sub_group_independent_forward_progress")),
    ("Kernel execution timeout (NV)", Value("kernel_exec_timeout_nv")),
    ("Concurrent copy and kernel execution (NV)", Value("gpu_overlap_nv")),
    ("Number of async copy engines", Value("async_engine_count_nv")),
    ("Number of async queues (AMD)", Value("available_async_queues_amd")),
    ("Max real-time compute queues (AMD)", Value("max_real_time_compute_queues_amd")),
    ("Max real-time compute units (AMD)", Value("max_real_time_compute_units_amd")),
    ("IL version", Value("il_version")),
    ("printf() buffer size", Value("printf_buffer_size")),
    ("Built-in kernels", Value("built_in_kernels")),
    ("Device Extensions", Value("extensions")),
    ("Built-in kernels with version", Other),
    ("Core Temperature (Altera)", Other),
    ("Device Available", Other),
    ("Device C++ for OpenCL Numeric Version", Other),
    ("Device Extensions with Version", Other),
    ("Device Numeric Version", Other),
    ("Device OpenCL C Numeric Version", Other),
    ("Device PCI bus info (KHR)", Other),
    ("Device Partition", Other),
    ("Device Topology (AMD)", Other),
    ("Device Topology (NV)", Other),
    ("Device UUID", Other),
    ("Half-precision Floating-point atomic capabilities", Other),
    ("ILs with version", Other),
    ("Motion Estimation accelerator version (Intel)", Other),
    ("Platform Command buffer capabilities", Other),
    ("Platform Extensions with Version", Other),
    ("Platform External memory handle types", Other),
    ("Platform Max metadata object keys (AMD)", Other),
    ("Platform Numeric Version", Other),
    ("Platform Profile", Other),
    ("Profiling timer offset since Epoch (AMD)", Other),
    ("Queue properties (on device)", Other),
    ("Required queue properties for command buffer", Other),
    ("SPIR versions", Other),
    ("Shared Virtual Memory (SVM) capabilities (ARM)", Other),
    ("Single-precision Floating-point atomic capabilities", Other),
];

/// The further labels of AMD's `clinfo`, each of which a colon follows. `rocminfo` has some of them too.
pub(super) const AMD_LABELS: &[(&str, Meaning)] = &[
    ("Name", Value("name")),
    ("Vendor", Value("vendor")),
    ("Vendor ID", Value("vendor_id")),
    ("Board name", Value("board_name_amd")),
    ("Version", Value("version")),
    ("Driver version", Value("driver_version")),
    ("Device OpenCL C version", Value("opencl_c_version")),
    ("Profile", Value("profile")),
    ("Extensions", Value("extensions")),
    ("Max work items[0]", ItemSize(0)),
    ("Max work items[1]", ItemSize(1)),
    ("Max work items[2]", ItemSize(2)),
    ("Kernel Preferred work group size multiple", Value("preferred_work_group_size_multiple")),
    ("Max number of images read arguments", Value("max_read_image_args")),
    ("Max number of images write arguments", Value("max_write_image_args")),
    ("Max image 2D width", Value("image2d_max_width")),
    ("Max image 2D height", Value("image2d_max_height")),
    ("Max image 3D width", Value("image3d_max_width")),
    ("Max image 3D height", Value("image3d_max_height")),
    ("Max image 3D depth", Value("image3d_max_depth")),
    ("Max samplers within kernel", Value("max_samplers")),
    ("Alignment (bits) of base address", Value("mem_base_addr_align")),
    ("Minimum alignment (bytes) for any datatype", Value("min_data_type_align_size")),
    ("Single precision floating point capability", Heading(Section::Flags("single_fp_config"))),
    ("Cache type", Phrases("global_mem_cache_type")),
    ("Cache line size", Value("global_mem_cacheline_size")),
    ("Cache size", Value("global_mem_cache_size")),
    ("Constant buffer size", Value("max_constant_buffer_size")),
    ("Max pipe arguments", Value("max_pipe_args")),
    ("Max global variable size", Value("max_global_variable_size")),
    ("Max read/write image args", Value("max_read_write_image_args")),
    ("Max on device queues", Value("max_on_device_queues")),
    ("Error correction support", Value("error_correction_support")),
    ("SVM capabilities", Heading(Section::Flags("svm_capabilities"))),
    ("Queue on Host properties", Heading(Section::Flags("queue_properties"))),
    ("Queue on Device properties", Other),
    ("Device Topology", Other),
];

const FLOAT_FLAGS: &[(&str, Meaning)] = &[
    ("Denormals", Flag(cl::CL_FP_DENORM)),
    ("Denorms", Flag(cl::CL_FP_DENORM)),
    ("Infinity and NANs", Flag(cl::CL_FP_INF_NAN)),
    ("Quiet NaNs", Flag(cl::CL_FP_INF_NAN)),
    ("Round to nearest", Flag(cl::CL_FP_ROUND_TO_NEAREST)),
    ("Round to nearest even", Flag(cl::CL_FP_ROUND_TO_NEAREST)),
    ("Round to zero", Flag(cl::CL_FP_ROUND_TO_ZERO)),
    ("Round to infinity", Flag(cl::CL_FP_ROUND_TO_INF)),
    ("Round to +ve and infinity", Flag(cl::CL_FP_ROUND_TO_INF)),
    ("IEEE754-2008 fused multiply-add", Flag(cl::CL_FP_FMA)),
    ("Support is emulated in software", Flag(cl::CL_FP_SOFT_FLOAT)),
    ("Correctly-rounded divide and sqrt operations", Flag(cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)),
];

const SVM_FLAGS: &[(&str, Meaning)] = &[
    ("Coarse-grained buffer sharing", Flag(cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)),
    ("Coarse grain buffer", Flag(cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)),
    ("Fine-grained buffer sharing", Flag(cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER)),
    ("Fine grain buffer", Flag(cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER)),
    ("Fine-grained system sharing", Flag(cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)),
    ("Fine grain system", Flag(cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)),
    ("Atomics", Flag(cl::CL_DEVICE_SVM_ATOMICS)),
];

const QUEUE_FLAGS: &[(&str, Meaning)] = &[
    ("Out-of-order execution", Flag(cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)),
    ("Out-of-Order", Flag(cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)),
    ("Profiling", Flag(cl::CL_QUEUE_PROFILING_ENABLE)),
];

const EXECUTION_FLAGS: &[(&str, Meaning)] = &[
    ("Run OpenCL kernels", Flag(cl::CL_EXEC_KERNEL)),
    ("Execute OpenCL kernels", Flag(cl::CL_EXEC_KERNEL)),
    ("Run native kernels", Flag(cl::CL_EXEC_NATIVE_KERNEL)),
    ("Execute native function", Flag(cl::CL_EXEC_NATIVE_KERNEL)),
];

const VECTOR_WIDTHS: &[(&str, Meaning)] = &[
    ("char", Numbers(&["preferred_vector_width_char", "native_vector_width_char"])),
    ("short", Numbers(&["preferred_vector_width_short", "native_vector_width_short"])),
    ("int", Numbers(&["preferred_vector_width_int", "native_vector_width_int"])),
    ("long", Numbers(&["preferred_vector_width_long", "native_vector_width_long"])),
    ("half", Numbers(&["preferred_vector_width_half", "native_vector_width_half"])),
    ("float", Numbers(&["preferred_vector_width_float", "native_vector_width_float"])),
    ("double", Numbers(&["preferred_vector_width_double", "native_vector_width_double"])),
];

const ATOMIC_ALIGNMENTS: &[(&str, Meaning)] = &[
    ("SVM", Value("preferred_platform_atomic_alignment")),
    ("Global", Value("preferred_global_atomic_alignment")),
    ("Local", Value("preferred_local_atomic_alignment")),
];

impl Section {
    /// The labels of its lines.
    pub fn labels(self) -> &'static [(&'static str, Meaning)] {
        match self {
            Self::Flags("svm_capabilities") => SVM_FLAGS,
            Self::Flags("queue_properties") => QUEUE_FLAGS,
            Self::Flags("execution_capabilities") => EXECUTION_FLAGS,
            Self::Flags(_) => FLOAT_FLAGS,
            Self::VectorWidths => VECTOR_WIDTHS,
            Self::AtomicAlignments => ATOMIC_ALIGNMENTS,
        }
    }
}
