//! The extensions and features that the simulator implements.
//!
//! A profile lists what its real device has. Whatever has no row here is left out of the simulated device, so a
//! program is never promised something that the simulator cannot do.

/// Which devices list an extension or a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListedBy {
    /// The default device, and every profile that names it.
    Default,
    /// Only the profiles that name it. On the default device, a vendor's extension would send programs down that
    /// vendor's path.
    Profiles,
}

/// The extensions that add to the kernel language.
const LANGUAGE_EXTENSIONS: &[(&str, ListedBy)] = &[
    ("cl_amd_printf", ListedBy::Profiles),
    ("cl_arm_non_uniform_work_group_size", ListedBy::Profiles),
    ("cl_nv_pragma_unroll", ListedBy::Profiles),
    ("cles_khr_int64", ListedBy::Profiles),
    ("cl_khr_3d_image_writes", ListedBy::Default),
    ("cl_khr_byte_addressable_store", ListedBy::Default),
    ("cl_khr_depth_images", ListedBy::Default),
    ("cl_khr_expect_assume", ListedBy::Default),
    ("cl_khr_extended_bit_ops", ListedBy::Default),
    ("cl_khr_fp16", ListedBy::Default),
    ("cl_khr_fp64", ListedBy::Default),
    ("cl_khr_global_int32_base_atomics", ListedBy::Default),
    ("cl_khr_global_int32_extended_atomics", ListedBy::Default),
    ("cl_khr_image2d_from_buffer", ListedBy::Default),
    ("cl_khr_int64_base_atomics", ListedBy::Default),
    ("cl_khr_int64_extended_atomics", ListedBy::Default),
    ("cl_khr_integer_dot_product", ListedBy::Default),
    ("cl_khr_local_int32_base_atomics", ListedBy::Default),
    ("cl_khr_local_int32_extended_atomics", ListedBy::Default),
    ("cl_khr_subgroup_ballot", ListedBy::Default),
    ("cl_khr_subgroup_clustered_reduce", ListedBy::Default),
    ("cl_khr_subgroup_extended_types", ListedBy::Default),
    ("cl_khr_subgroup_non_uniform_arithmetic", ListedBy::Default),
    ("cl_khr_subgroup_non_uniform_vote", ListedBy::Default),
    ("cl_khr_subgroup_rotate", ListedBy::Default),
    ("cl_khr_subgroup_shuffle", ListedBy::Default),
    ("cl_khr_subgroup_shuffle_relative", ListedBy::Default),
    ("cl_khr_subgroups", ListedBy::Default),
    ("cl_ext_float_atomics", ListedBy::Default),
    ("cl_amd_media_ops", ListedBy::Profiles),
    ("cl_amd_media_ops2", ListedBy::Profiles),
    ("cl_arm_integer_dot_product_accumulate_int16", ListedBy::Profiles),
    ("cl_arm_integer_dot_product_accumulate_int8", ListedBy::Profiles),
    ("cl_arm_integer_dot_product_accumulate_saturate_int8", ListedBy::Profiles),
    ("cl_arm_integer_dot_product_int8", ListedBy::Profiles),
    // Without it, SYCL's runtime tells programs that a sub-group has one work-item.
    ("cl_intel_required_subgroup_size", ListedBy::Default),
    ("cl_intel_subgroup_buffer_prefetch", ListedBy::Profiles),
    ("cl_intel_subgroup_local_block_io", ListedBy::Profiles),
    ("cl_intel_subgroups", ListedBy::Profiles),
    ("cl_intel_subgroups_char", ListedBy::Profiles),
    ("cl_intel_subgroups_long", ListedBy::Profiles),
    ("cl_intel_subgroups_short", ListedBy::Profiles),
    ("cl_qcom_dot_product8", ListedBy::Profiles),
    ("cl_qcom_reqd_sub_group_size", ListedBy::Profiles),
    ("cl_qcom_subgroup_shuffle", ListedBy::Profiles),
];

/// The optional features of OpenCL C 3.0.
const FEATURES: &[(&str, ListedBy)] = &[
    ("__opencl_c_3d_image_writes", ListedBy::Default),
    ("__opencl_c_atomic_order_acq_rel", ListedBy::Default),
    ("__opencl_c_atomic_order_seq_cst", ListedBy::Default),
    ("__opencl_c_atomic_scope_all_devices", ListedBy::Default),
    ("__opencl_c_atomic_scope_device", ListedBy::Default),
    ("__opencl_c_ext_fp16_global_atomic_add", ListedBy::Default),
    ("__opencl_c_ext_fp16_global_atomic_load_store", ListedBy::Default),
    ("__opencl_c_ext_fp16_global_atomic_min_max", ListedBy::Default),
    ("__opencl_c_ext_fp16_local_atomic_add", ListedBy::Default),
    ("__opencl_c_ext_fp16_local_atomic_load_store", ListedBy::Default),
    ("__opencl_c_ext_fp16_local_atomic_min_max", ListedBy::Default),
    ("__opencl_c_ext_fp32_global_atomic_add", ListedBy::Default),
    ("__opencl_c_ext_fp32_global_atomic_min_max", ListedBy::Default),
    ("__opencl_c_ext_fp32_local_atomic_add", ListedBy::Default),
    ("__opencl_c_ext_fp32_local_atomic_min_max", ListedBy::Default),
    ("__opencl_c_ext_fp64_global_atomic_add", ListedBy::Default),
    ("__opencl_c_ext_fp64_global_atomic_min_max", ListedBy::Default),
    ("__opencl_c_ext_fp64_local_atomic_add", ListedBy::Default),
    ("__opencl_c_ext_fp64_local_atomic_min_max", ListedBy::Default),
    ("__opencl_c_fp64", ListedBy::Default),
    ("__opencl_c_generic_address_space", ListedBy::Default),
    ("__opencl_c_images", ListedBy::Default),
    ("__opencl_c_int64", ListedBy::Default),
    ("__opencl_c_integer_dot_product_input_4x8bit", ListedBy::Default),
    ("__opencl_c_integer_dot_product_input_4x8bit_packed", ListedBy::Default),
    ("__opencl_c_program_scope_global_variables", ListedBy::Default),
    ("__opencl_c_read_write_images", ListedBy::Default),
    ("__opencl_c_subgroups", ListedBy::Default),
    ("__opencl_c_work_group_collective_functions", ListedBy::Default),
];

/// Unified shared memory. The default device lists it, although it is a vendor's, because SYCL programs need it.
pub(crate) const USM: &str = "cl_intel_unified_shared_memory";

/// The extensions of the host API, and those that only add queries or build options.
const HOST_EXTENSIONS: &[&str] = &[
    "cl_amd_device_attribute_query",
    "cl_intel_device_attribute_query",
    USM,
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_icd",
    "cl_khr_pci_bus_info",
    "cl_khr_suggested_local_work_size",
    "cl_nv_compiler_options",
    "cl_nv_device_attribute_query",
];

pub(crate) const IL_PROGRAM: &str = "cl_khr_il_program";

/// The extensions that let a program be SPIR-V, or that add to what such a program may use.
const SPIRV_EXTENSIONS: &[(&str, ListedBy)] = &[
    (IL_PROGRAM, ListedBy::Default),
    ("cl_khr_spirv_extended_debug_info", ListedBy::Default),
    ("cl_khr_spirv_linkonce_odr", ListedBy::Default),
    ("cl_khr_spirv_no_integer_wrap_decoration", ListedBy::Default),
    ("cl_intel_spirv_subgroups", ListedBy::Profiles),
];

/// Whether this extension is one that OpenCL C does not see.
pub fn is_of_host(name: &str) -> bool {
    HOST_EXTENSIONS.contains(&name) || SPIRV_EXTENSIONS.iter().any(|row| row.0 == name)
}

/// Whether the simulator implements this extension or feature.
pub fn is_implemented(name: &str) -> bool {
    LANGUAGE_EXTENSIONS.iter().chain(FEATURES).any(|row| row.0 == name) || is_of_host(name)
}

/// The extensions of the default device.
pub(crate) fn default_extensions() -> Vec<String> {
    [listed_by_default(LANGUAGE_EXTENSIONS), listed_by_default(SPIRV_EXTENSIONS), vec![USM.to_owned()]]
        .concat()
}

/// The features of the default device.
pub(crate) fn default_features() -> Vec<String> {
    listed_by_default(FEATURES)
}

fn listed_by_default(rows: &[(&str, ListedBy)]) -> Vec<String> {
    rows.iter().filter(|row| row.1 == ListedBy::Default).map(|row| row.0.to_owned()).collect()
}
