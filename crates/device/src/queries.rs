//! Which queries a device has, by its version and extensions, and what it answers.

use std::hash::{DefaultHasher, Hash, Hasher};

use clscope_opencl as cl;

use crate::answer::{Answer, Version, stated_version};
use crate::extensions::{IL_PROGRAM, USM};
use crate::profile::DeviceProfile;
use crate::reported::unregistered;

/// The version of OpenCL that added a query of the core API, for the queries that OpenCL 1.0 lacks.
pub fn version_of_query(query: u32) -> Option<Version> {
    let (major, minor) = match query {
        cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF..=cl::CL_DEVICE_OPENCL_C_VERSION
        | cl::CL_CONTEXT_NUM_DEVICES
        | cl::CL_MEM_ASSOCIATED_MEMOBJECT
        | cl::CL_MEM_OFFSET
        | cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE
        | cl::CL_KERNEL_PRIVATE_MEM_SIZE
        | cl::CL_EVENT_CONTEXT => (1, 1),
        cl::CL_DEVICE_LINKER_AVAILABLE..=cl::CL_DEVICE_PRINTF_BUFFER_SIZE
        | cl::CL_IMAGE_ARRAY_SIZE..=cl::CL_IMAGE_NUM_SAMPLES
        | cl::CL_PROGRAM_NUM_KERNELS
        | cl::CL_PROGRAM_KERNEL_NAMES
        | cl::CL_PROGRAM_BINARY_TYPE
        | cl::CL_KERNEL_ATTRIBUTES => (1, 2),
        cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT..=cl::CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | cl::CL_QUEUE_SIZE
        | cl::CL_MEM_USES_SVM_POINTER
        | cl::CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
        | cl::CL_PROFILING_COMMAND_COMPLETE => (2, 0),
        cl::CL_DEVICE_IL_VERSION..=cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS
        | cl::CL_PLATFORM_HOST_TIMER_RESOLUTION
        | cl::CL_QUEUE_DEVICE_DEFAULT
        | cl::CL_PROGRAM_IL => (2, 1),
        cl::CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | cl::CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => (2, 2),
        cl::CL_DEVICE_NUMERIC_VERSION
        | cl::CL_DEVICE_EXTENSIONS_WITH_VERSION..=cl::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | cl::CL_DEVICE_OPENCL_C_FEATURES..=cl::CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED
        | cl::CL_PLATFORM_NUMERIC_VERSION
        | cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION
        | cl::CL_QUEUE_PROPERTIES_ARRAY
        | cl::CL_MEM_PROPERTIES
        | cl::CL_SAMPLER_PROPERTIES => (3, 0),
        _ => return None,
    };
    Some((major, minor, 0))
}

/// The extension that adds a query.
fn extension_of_query(query: u32) -> Option<&'static str> {
    Some(match query {
        cl::CL_DEVICE_HALF_FP_CONFIG => "cl_khr_fp16",
        cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT | cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            "cl_khr_image2d_from_buffer"
        }
        cl::CL_DEVICE_NUMERIC_VERSION..=cl::CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION
        | cl::CL_PLATFORM_NUMERIC_VERSION
        | cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION => "cl_khr_extended_versioning",
        cl::CL_DEVICE_UUID_KHR..=cl::CL_DEVICE_NODE_MASK_KHR => "cl_khr_device_uuid",
        cl::CL_DEVICE_IL_VERSION | cl::CL_PROGRAM_IL => IL_PROGRAM,
        cl::CL_DEVICE_PCI_BUS_INFO_KHR => "cl_khr_pci_bus_info",
        cl::CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR
            ..=cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            "cl_khr_integer_dot_product"
        }
        cl::CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT..=cl::CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => {
            "cl_ext_float_atomics"
        }
        cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV..=unregistered::CL_DEVICE_PCI_DOMAIN_ID_NV => {
            "cl_nv_device_attribute_query"
        }
        cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD
            ..=unregistered::CL_DEVICE_MAX_REAL_TIME_COMPUTE_UNITS_AMD => "cl_amd_device_attribute_query",
        cl::CL_DEVICE_IP_VERSION_INTEL..=cl::CL_DEVICE_FEATURE_CAPABILITIES_INTEL => {
            "cl_intel_device_attribute_query"
        }
        cl::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => USM,
        cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL => "cl_intel_required_subgroup_size",
        cl::CL_DEVICE_PAGE_SIZE_QCOM | cl::CL_DEVICE_EXT_MEM_PADDING_IN_BYTES_QCOM => "cl_qcom_ext_host_ptr",
        cl::CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM => "cl_arm_core_id",
        _ => return None,
    })
}

const ICD: &str = "cl_khr_icd";

fn extension_versions<'a>(names: impl Iterator<Item = &'a str>) -> Vec<u8> {
    let version = |name| match name {
        "cl_khr_integer_dot_product" => (2, 0, 0),
        USM => (1, 2, 0),
        _ => (1, 0, 0),
    };
    names.map(|name| (name, version(name))).collect::<Vec<_>>().to_bytes()
}

impl DeviceProfile {
    /// Whether the device's version or one of its extensions has this query, of any `clGet…Info` call.
    pub fn has_query(&self, query: u32) -> bool {
        let is_of_device = (cl::CL_DEVICE_TYPE..cl::CL_CONTEXT_REFERENCE_COUNT).contains(&query);
        let own = || if is_of_device { self.numeric_version() } else { self.platform_numeric_version() };
        match (version_of_query(query), extension_of_query(query)) {
            (None, None) => true,
            (version, extension) => {
                version.is_some_and(|version| version <= own())
                    || extension.is_some_and(|name| self.really_has(name))
            }
        }
    }

    /// The bytes that `clGetPlatformInfo` returns for `query`.
    pub fn platform_answer(&self, query: u32) -> Option<Vec<u8>> {
        // A loader takes no driver whose platform lacks this extension.
        let extensions =
            || (!self.has(ICD)).then_some(ICD).into_iter().chain(self.extensions.iter().map(|it| &**it));
        Some(match query {
            _ if query >= cl::CL_DEVICE_TYPE || !self.has_query(query) => return None,
            cl::CL_PLATFORM_PROFILE => self.profile.to_bytes(),
            cl::CL_PLATFORM_NUMERIC_VERSION => self.platform_numeric_version().to_bytes(),
            cl::CL_PLATFORM_EXTENSIONS => extensions().collect::<Vec<_>>().join(" ").to_bytes(),
            cl::CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(extensions()),
            _ => return self.stored_answer(query),
        })
    }

    /// The bytes that `clGetDeviceInfo` returns for `query`, if that asks for a part of the profile.
    pub fn answer(&self, query: u32) -> Option<Vec<u8>> {
        let extensions =
            || (!self.is_posed()).then_some(ICD).into_iter().chain(self.extensions.iter().map(|it| &**it));
        let versioned = |entries: Vec<(&str, Version)>| entries.to_bytes();
        Some(match query {
            _ if query < cl::CL_DEVICE_TYPE || !self.has_query(query) => return None,
            cl::CL_DEVICE_NUMERIC_VERSION => self.numeric_version().to_bytes(),
            cl::CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => stated_version(&self.opencl_c_version)?.to_bytes(),
            cl::CL_DEVICE_EXTENSIONS => extensions().collect::<Vec<_>>().join(" ").to_bytes(),
            cl::CL_DEVICE_EXTENSIONS_WITH_VERSION => extension_versions(extensions()),
            cl::CL_DEVICE_OPENCL_C_FEATURES => {
                versioned(self.features.iter().map(|name| (&**name, (3, 0, 0))).collect())
            }
            cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
                versioned(self.languages.iter().map(|&version| ("OpenCL C", version)).collect())
            }
            cl::CL_DEVICE_ILS_WITH_VERSION => {
                versioned(self.spirv_versions().into_iter().map(|version| ("SPIR-V", version)).collect())
            }
            cl::CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
                self.has("__opencl_c_work_group_collective_functions").to_bytes()
            }
            cl::CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
                self.has("__opencl_c_generic_address_space").to_bytes()
            }
            cl::CL_DEVICE_MAX_NUM_SUB_GROUPS => self.max_sub_groups().to_bytes(),
            _ => return self.extension_answer(query).or_else(|| self.stored_answer(query)),
        })
    }

    fn stored_answer(&self, query: u32) -> Option<Vec<u8>> {
        self.fields().find(|(property, _)| property.query.is_some_and(|own| own.0 == query))?.1.answer()
    }

    fn max_sub_groups(&self) -> u32 {
        let smallest =
            self.sub_group_sizes.first().filter(|_| self.is_posed()).unwrap_or(&self.sub_group_size);
        if self.has_sub_groups() { (self.max_work_group_size as u32).div_ceil(*smallest) } else { 0 }
    }

    /// The answers of extensions that follow from other properties. The device is the only one on PCI bus 1.
    fn extension_answer(&self, query: u32) -> Option<Vec<u8>> {
        let flag_if = |feature: &str, flag: u64| if self.has(feature) { flag } else { 0 };
        Some(match query {
            cl::CL_DEVICE_WARP_SIZE_NV | cl::CL_DEVICE_WAVEFRONT_WIDTH_AMD => self.sub_group_size.to_bytes(),
            cl::CL_DEVICE_UUID_KHR => uuid(&self.name),
            cl::CL_DRIVER_UUID_KHR => uuid(&self.driver_version),
            cl::CL_DEVICE_LUID_KHR | cl::CL_DEVICE_PROFILING_TIMER_OFFSET_AMD => 0_u64.to_bytes(),
            cl::CL_DEVICE_LUID_VALID_KHR
            | cl::CL_DEVICE_NODE_MASK_KHR
            | cl::CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD
            | unregistered::CL_DEVICE_PCI_SLOT_ID_NV
            | unregistered::CL_DEVICE_PCI_DOMAIN_ID_NV => 0_u32.to_bytes(),
            unregistered::CL_DEVICE_PCI_BUS_ID_NV => 1_u32.to_bytes(),
            cl::CL_DEVICE_PCI_BUS_INFO_KHR => [0_u32, 1, 0, 0].to_bytes(),
            // The kind of topology is PCIe, and its last three bytes are the bus, the device and the function.
            cl::CL_DEVICE_TOPOLOGY_AMD => [1_u32, 0, 0, 0, 0, 1 << 8].to_bytes(),
            cl::CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => {
                [self.global_mem_size >> 10, self.max_mem_alloc_size >> 10].to_bytes()
            }
            cl::CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => {
                let unpacked = cl::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR;
                let packed = cl::CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR;
                (flag_if("__opencl_c_integer_dot_product_input_4x8bit", unpacked) | packed).to_bytes()
            }
            cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
            | cl::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
                [true; 6].to_bytes()
            }
            cl::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL
                ..=cl::CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
                (cl::CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | cl::CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL)
                    .to_bytes()
            }
            cl::CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
            | cl::CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => 0_u64.to_bytes(),
            cl::CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => self.float_atomics(16).to_bytes(),
            cl::CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => self.float_atomics(32).to_bytes(),
            cl::CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => self.float_atomics(64).to_bytes(),
            _ => return None,
        })
    }

    /// The atomic operations that the features give floats of so many bits.
    fn float_atomics(&self, bits: u32) -> u64 {
        let operations = [
            ("global_atomic_load_store", cl::CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT),
            ("global_atomic_add", cl::CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT),
            ("global_atomic_min_max", cl::CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT),
            ("local_atomic_load_store", cl::CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT),
            ("local_atomic_add", cl::CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT),
            ("local_atomic_min_max", cl::CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT),
        ];
        // The loads and stores of `float` and `double` are in the core language, and have no feature.
        let is_core =
            |name: &str| name.ends_with("store") && (bits == 32 || bits == 64 && self.has("cl_khr_fp64"));
        let has = |name: &str| is_core(name) || self.has(&format!("__opencl_c_ext_fp{bits}_{name}"));
        operations.into_iter().filter(|(name, _)| has(name)).map(|(_, flag)| flag).sum()
    }
}

/// An identifier that is the same in every run, and that no real device has.
fn uuid(name: &str) -> Vec<u8> {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    [*b"clscope\0", hasher.finish().to_le_bytes()].concat()
}
