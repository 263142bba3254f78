//! The properties that a device reports and that change nothing in how the simulator runs a kernel.

use clscope_opencl as cl;

use crate::property::properties;

/// Queries that vendors' drivers answer, and that the Khronos registry lacks.
pub(crate) mod unregistered {
    pub const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: u32 = 0x4007;
    pub const CL_DEVICE_PCI_BUS_ID_NV: u32 = 0x4008;
    pub const CL_DEVICE_PCI_SLOT_ID_NV: u32 = 0x4009;
    pub const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400A;
    pub const CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD: u32 = 0x404D;
    pub const CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD: u32 = 0x404E;
}

properties! {
    /// Programs choose their kernels and sizes by these. A vendor's query is answered only if the device lists
    /// the extension that has it.
    pub struct Reported {
        max_clock_frequency: u32 = 1000 => cl::CL_DEVICE_MAX_CLOCK_FREQUENCY;
        // The default has the form that the specification asks for, but no date: nothing has been submitted to Khronos.
        latest_conformance_version_passed: String = "v0000-01-01-00".into() => cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED;
        profiling_timer_resolution: usize = 1 => cl::CL_DEVICE_PROFILING_TIMER_RESOLUTION;
        preferred_interop_user_sync: bool = true => cl::CL_DEVICE_PREFERRED_INTEROP_USER_SYNC;
        error_correction_support: bool = false => cl::CL_DEVICE_ERROR_CORRECTION_SUPPORT;
        local_mem_type: u32 = cl::CL_LOCAL => cl::CL_DEVICE_LOCAL_MEM_TYPE;
        min_data_type_align_size: u32 = 128 => cl::CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE;
        global_mem_cache_type: u32 = cl::CL_READ_WRITE_CACHE => cl::CL_DEVICE_GLOBAL_MEM_CACHE_TYPE;
        global_mem_cacheline_size: u32 = 64 => cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE;
        global_mem_cache_size: u64 = 1 << 20 => cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE;
        global_variable_preferred_total_size: usize = 16 << 20 => cl::CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE;
        preferred_platform_atomic_alignment: u32 = 0 => cl::CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT;
        preferred_global_atomic_alignment: u32 = 0 => cl::CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT;
        preferred_local_atomic_alignment: u32 = 0 => cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT;

        preferred_vector_width_char: u32 = 1 => cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR;
        preferred_vector_width_short: u32 = 1 => cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT;
        preferred_vector_width_int: u32 = 1 => cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT;
        preferred_vector_width_long: u32 = 1 => cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG;
        preferred_vector_width_half: u32 = 1 => cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF;
        preferred_vector_width_float: u32 = 1 => cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT;
        preferred_vector_width_double: u32 = 1 => cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE;
        native_vector_width_char: u32 = 1 => cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR;
        native_vector_width_short: u32 = 1 => cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT;
        native_vector_width_int: u32 = 1 => cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_INT;
        native_vector_width_long: u32 = 1 => cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG;
        native_vector_width_half: u32 = 1 => cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF;
        native_vector_width_float: u32 = 1 => cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT;
        native_vector_width_double: u32 = 1 => cl::CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE;

        compute_capability_major_nv: u32 = 0 => cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV;
        compute_capability_minor_nv: u32 = 0 => cl::CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV;
        registers_per_block_nv: u32 = 0 => cl::CL_DEVICE_REGISTERS_PER_BLOCK_NV;
        gpu_overlap_nv: bool = false => cl::CL_DEVICE_GPU_OVERLAP_NV;
        kernel_exec_timeout_nv: bool = false => cl::CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV;
        integrated_memory_nv: bool = false => cl::CL_DEVICE_INTEGRATED_MEMORY_NV;
        async_engine_count_nv: u32 = 0 => unregistered::CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV;

        board_name_amd: String = String::new() => cl::CL_DEVICE_BOARD_NAME_AMD;
        pcie_id_amd: u32 = 0 => cl::CL_DEVICE_PCIE_ID_AMD;
        gfxip_major_amd: u32 = 0 => cl::CL_DEVICE_GFXIP_MAJOR_AMD;
        gfxip_minor_amd: u32 = 0 => cl::CL_DEVICE_GFXIP_MINOR_AMD;
        simd_per_compute_unit_amd: u32 = 0 => cl::CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD;
        simd_width_amd: u32 = 0 => cl::CL_DEVICE_SIMD_WIDTH_AMD;
        simd_instruction_width_amd: u32 = 0 => cl::CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD;
        preferred_work_group_size_amd: usize = 0 => cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD;
        preferred_constant_buffer_size_amd: usize = 0 => cl::CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD;
        global_mem_channels_amd: u32 = 0 => cl::CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD;
        global_mem_channel_banks_amd: u32 = 0 => cl::CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD;
        global_mem_channel_bank_width_amd: u32 = 0 => cl::CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD;
        local_mem_size_per_compute_unit_amd: u32 = 0 => cl::CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD;
        local_mem_banks_amd: u32 = 0 => cl::CL_DEVICE_LOCAL_MEM_BANKS_AMD;
        available_async_queues_amd: u32 = 0 => cl::CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD;
        max_real_time_compute_queues_amd: u32 = 0 => unregistered::CL_DEVICE_MAX_REAL_TIME_COMPUTE_QUEUES_AMD;
        max_real_time_compute_units_amd: u32 = 0 => unregistered::CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD;

        ip_version_intel: u32 = 0 => cl::CL_DEVICE_IP_VERSION_INTEL;
        id_intel: u32 = 0 => cl::CL_DEVICE_ID_INTEL;
        num_slices_intel: u32 = 0 => cl::CL_DEVICE_NUM_SLICES_INTEL;
        num_sub_slices_per_slice_intel: u32 = 0 => cl::CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL;
        num_eus_per_sub_slice_intel: u32 = 0 => cl::CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL;
        num_threads_per_eu_intel: u32 = 0 => cl::CL_DEVICE_NUM_THREADS_PER_EU_INTEL;
        feature_capabilities_intel: u64 = 0 => cl::CL_DEVICE_FEATURE_CAPABILITIES_INTEL;

        page_size_qcom: usize = 0 => cl::CL_DEVICE_PAGE_SIZE_QCOM;
        ext_mem_padding_in_bytes_qcom: usize = 0 => cl::CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM;
        compute_units_bitfield_arm: u64 = 0 => cl::CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM;
    }
}

properties! {
    /// What a real device may report, and the simulated one never has. They are read only to say what is left out.
    pub(crate) struct Unsimulated {
        max_pipe_args: u32 = 0 => cl::CL_DEVICE_MAX_PIPE_ARGS;
        max_on_device_queues: u32 = 0 => cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES;
        built_in_kernels: String = String::new() => cl::CL_DEVICE_BUILT_IN_KERNELS;
        address_bits: u32 = 64 => cl::CL_DEVICE_ADDRESS_BITS;
    }
}

impl Unsimulated {
    /// The names of those that the device has, each with the key that tells.
    pub fn names(&self) -> [(&'static str, &'static str, bool); 4] {
        [
            ("pipes", "max_pipe_args", self.max_pipe_args > 0),
            ("device-side queues", "max_on_device_queues", self.max_on_device_queues > 0),
            ("built-in kernels", "built_in_kernels", !self.built_in_kernels.trim().is_empty()),
            ("32-bit addresses", "address_bits", self.address_bits != 64),
        ]
    }
}
