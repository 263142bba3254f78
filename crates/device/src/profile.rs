//! The table of a device's properties, with their values on clscope's own device.

use clscope_opencl as cl;

use crate::answer::{Version, dotted_version, stated_version};
use crate::compiler::Intrinsics;
use crate::extensions;
use crate::field::Field;
use crate::image_formats::ImageFormats;
use crate::property::{Property, properties};
use crate::reported::Reported;

const VERSION: &str = concat!("OpenCL 3.0 clscope ", env!("CARGO_PKG_VERSION"));
const FP_CONFIG: u64 = cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_ROUND_TO_NEAREST | cl::CL_FP_FMA;
const ALL_ROUNDINGS: u64 = FP_CONFIG | cl::CL_FP_ROUND_TO_ZERO | cl::CL_FP_ROUND_TO_INF;
const ATOMICS: u64 = cl::CL_DEVICE_ATOMIC_ORDER_RELAXED
    | cl::CL_DEVICE_ATOMIC_ORDER_ACQ_REL
    | cl::CL_DEVICE_ATOMIC_ORDER_SEQ_CST
    | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
    | cl::CL_DEVICE_ATOMIC_SCOPE_DEVICE
    | cl::CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;

// The documentation of a property is also its comment in the TOML that `clscope devices` prints.
properties! {
    /// All that can differ from one device to another. The default is clscope's own device.
    pub struct DeviceProfile {
        /// Which device this is, and where the facts are from.
        description: String = String::new();
        source: String = String::new();

        platform_name: String = "clscope".into() => cl::CL_PLATFORM_NAME;
        platform_vendor: String = "clscope".into() => cl::CL_PLATFORM_VENDOR;
        platform_version: String = VERSION.into() => cl::CL_PLATFORM_VERSION;
        platform_icd_suffix: String = "CLSCOPE".into() => cl::CL_PLATFORM_ICD_SUFFIX_KHR;
        platform_host_timer_resolution: u64 = 1 => cl::CL_PLATFORM_HOST_TIMER_RESOLUTION;
        name: String = "clscope simulator".into() => cl::CL_DEVICE_NAME;
        vendor: String = "clscope".into() => cl::CL_DEVICE_VENDOR;
        vendor_id: u32 = 0 => cl::CL_DEVICE_VENDOR_ID;
        // Without a type, the device is of the one that the program asks for.
        device_type: Option<u64> = None => cl::CL_DEVICE_TYPE;
        profile: String = "FULL_PROFILE".into() => cl::CL_DEVICE_PROFILE;
        version: String = VERSION.into() => cl::CL_DEVICE_VERSION;
        opencl_c_version: String = "OpenCL C 1.2 clscope".into() => cl::CL_DEVICE_OPENCL_C_VERSION;
        driver_version: String = env!("CARGO_PKG_VERSION").into() => cl::CL_DRIVER_VERSION;

        /// A kernel that needs an extension or a feature that is not listed here fails to build.
        extensions: Vec<String> = extensions::default_extensions() => cl::CL_DEVICE_EXTENSIONS;
        features: Vec<String> = extensions::default_features() => cl::CL_DEVICE_OPENCL_C_FEATURES;
        /// The driver's compiler accepts these too, although the device does not list them.
        unlisted_features: Vec<String> = Vec::new();
        /// The real device has these, and the simulator does not. They are left out of its answers.
        left_out: Vec<String> = Vec::new();

        // A device that lists 2.0 promises pipes and device-side enqueue, so the default does not.
        languages: Vec<Version> = vec![(1, 0, 0), (1, 1, 0), (1, 2, 0), (3, 0, 0)] => cl::CL_DEVICE_OPENCL_C_ALL_VERSIONS;
        /// The language of a program that is built without `-cl-std`.
        default_language: Version = (1, 2, 0);
        /// The macros that the driver's compiler predefines, each as `NAME` or `NAME=VALUE`.
        macros: Vec<String> = Vec::new();
        /// Whether it accepts inline PTX (`ptx`) or the `__builtin_amdgcn_*` functions (`amdgcn`).
        intrinsics: Vec<Intrinsics> = Vec::new();
        /// The build options that it accepts beside the standard ones. `*` stands for any ending, and after a
        /// space for any next word.
        build_options: Vec<String> = VENDOR_OPTIONS.iter().map(|&pattern| pattern.into()).collect();
        /// The options that it refuses, although they are standard or common.
        refused_options: Vec<String> = Vec::new();
        /// Whether a bad option gives CL_BUILD_PROGRAM_FAILURE, in place of CL_INVALID_BUILD_OPTIONS.
        bad_option_fails_build: bool = false;
        /// The versions of SPIR-V that it takes. A device that lists none refuses `clCreateProgramWithIL`.
        il_version: String = "SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4".into() => cl::CL_DEVICE_IL_VERSION;
        half_fp_config: u64 = FP_CONFIG => cl::CL_DEVICE_HALF_FP_CONFIG;
        single_fp_config: u64 = ALL_ROUNDINGS | cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT => cl::CL_DEVICE_SINGLE_FP_CONFIG;
        double_fp_config: u64 = ALL_ROUNDINGS => cl::CL_DEVICE_DOUBLE_FP_CONFIG;

        // Programs size launches by this, so the default is fixed and findings do not depend on the machine.
        max_compute_units: u32 = 2 => cl::CL_DEVICE_MAX_COMPUTE_UNITS;
        max_work_group_size: usize = 1024 => cl::CL_DEVICE_MAX_WORK_GROUP_SIZE;
        max_work_item_sizes: [usize; 3] = [1024; 3] => cl::CL_DEVICE_MAX_WORK_ITEM_SIZES;
        /// The limit for a kernel that has `reqd_work_group_size`.
        max_work_group_size_amd: usize = 0 => cl::CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD;
        /// What CL_KERNEL_WORK_GROUP_SIZE says at most, if that is less than a launch may have.
        kernel_work_group_size: Option<usize> = None;
        // Programs size groups by this, and the simulator runs wide ones faster.
        preferred_work_group_size_multiple: usize = 32 => cl::CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
        non_uniform_work_group_support: bool = true => cl::CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT;
        /// The work-items in a sub-group, warp or wavefront of a kernel that requires no size. It is a power of two.
        sub_group_size: u32 = 32;
        /// The sizes that a kernel may require.
        sub_group_sizes: Vec<u32> = vec![1, 2, 4, 8, 16, 32, 64, 128] => cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL;
        sub_group_independent_forward_progress: bool = true => cl::CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS;
        /// Whether the work-items of one sub-group make progress independently, so that one may wait for another.
        lane_forward_progress: bool = true;
        /// How many work-groups, and how many work-items, are sure to be resident at once. One group always is.
        resident_groups: Option<u32> = None;
        resident_work_items: Option<u64> = None;
        execution_capabilities: u64 = cl::CL_EXEC_KERNEL | cl::CL_EXEC_NATIVE_KERNEL => cl::CL_DEVICE_EXECUTION_CAPABILITIES;
        queue_properties: u64 = cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | cl::CL_QUEUE_PROFILING_ENABLE
            => cl::CL_DEVICE_QUEUE_ON_HOST_PROPERTIES;
        max_parameter_size: usize = 4096 => cl::CL_DEVICE_MAX_PARAMETER_SIZE;
        printf_buffer_size: usize = 64 << 20 => cl::CL_DEVICE_PRINTF_BUFFER_SIZE;

        /// Sizes are in bytes.
        global_mem_size: u64 = 4 << 30 => cl::CL_DEVICE_GLOBAL_MEM_SIZE;
        max_mem_alloc_size: u64 = 2 << 30 => cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE;
        local_mem_size: u64 = 64 << 10 => cl::CL_DEVICE_LOCAL_MEM_SIZE;
        max_constant_buffer_size: u64 = 16 << 20 => cl::CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE;
        max_constant_args: u32 = 64 => cl::CL_DEVICE_MAX_CONSTANT_ARGS;
        /// Whether a program's `constant` variables must fit in one constant buffer together, and not each in one.
        constants_share_a_buffer: bool = false;
        max_global_variable_size: usize = 16 << 20 => cl::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE;
        /// The origin of a sub-buffer must be a multiple of so many bits.
        mem_base_addr_align: u32 = 1024 => cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN;
        // Libraries that see unified memory share their own with the device, and its definedness cannot be tracked.
        host_unified_memory: bool = false => cl::CL_DEVICE_HOST_UNIFIED_MEMORY;
        svm_capabilities: u64 = cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER
            => cl::CL_DEVICE_SVM_CAPABILITIES;
        atomic_memory_capabilities: u64 = ATOMICS => cl::CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES;
        atomic_fence_capabilities: u64 = ATOMICS | cl::CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM => cl::CL_DEVICE_ATOMIC_FENCE_CAPABILITIES;

        image_support: bool = true => cl::CL_DEVICE_IMAGE_SUPPORT;
        /// Each channel order with its channel types, or "all" for all that the simulator has.
        image_formats: ImageFormats = ImageFormats::All;
        max_read_image_args: u32 = 128 => cl::CL_DEVICE_MAX_READ_IMAGE_ARGS;
        max_write_image_args: u32 = 64 => cl::CL_DEVICE_MAX_WRITE_IMAGE_ARGS;
        max_read_write_image_args: u32 = 64 => cl::CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS;
        max_samplers: u32 = 32 => cl::CL_DEVICE_MAX_SAMPLERS;
        image2d_max_width: usize = 16384 => cl::CL_DEVICE_IMAGE2D_MAX_WIDTH;
        image2d_max_height: usize = 16384 => cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT;
        image3d_max_width: usize = 2048 => cl::CL_DEVICE_IMAGE3D_MAX_WIDTH;
        image3d_max_height: usize = 2048 => cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT;
        image3d_max_depth: usize = 2048 => cl::CL_DEVICE_IMAGE3D_MAX_DEPTH;
        image_max_buffer_size: usize = 1 << 23 => cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE;
        image_max_array_size: usize = 2048 => cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
        image_pitch_alignment: u32 = 1 => cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT;
        image_base_address_alignment: u32 = 1 => cl::CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT;
    }
    and {
        /// The answers that change nothing else.
        pub reported: Reported,
        /// What makes an access cheap or costly.
        pub memory_model: MemoryModel,
        /// Whether it stands for a real device.
        pub identity: Identity,
    }
}

/// The default device accepts, and ignores, the options of every vendor.
const VENDOR_OPTIONS: &[&str] = &[
    "-O*",
    "-cl-amd-*",
    "-cl-arm-*",
    "-cl-ext=*",
    "-cl-intel-*",
    "-cl-nv-*",
    "-cl-qcom-*",
    "-fbin-*",
    "-fno-bin-*",
    "-nv-*",
    "-qcom-*",
    "-save-temps*",
    "-ze-*",
];

/// Whose device a profile is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Identity {
    /// clscope's own. What it lacks, the user's device may well have.
    #[default]
    Own,
    /// One that `--like` names. A program that needs what it lacks is at fault.
    Posed,
}

/// How a device serves the accesses that the work-items of a sub-group make together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryModel {
    /// Global memory is fetched in aligned pieces of this size.
    pub sector_bytes: u64,
    /// Local memory has so many banks, which hold consecutive words in turn.
    pub banks: usize,
    /// The size of a bank's word.
    pub bank_bytes: u64,
}

impl Default for MemoryModel {
    fn default() -> Self {
        Self { sector_bytes: 32, banks: 32, bank_bytes: 4 }
    }
}

impl DeviceProfile {
    /// The type of a device that is a CPU, a GPU and an accelerator at once.
    pub const EVERY_TYPE: u64 =
        cl::CL_DEVICE_TYPE_CPU | cl::CL_DEVICE_TYPE_GPU | cl::CL_DEVICE_TYPE_ACCELERATOR;

    /// The small device that Oclgrind has. Scripts written for Oclgrind pick it by its names.
    pub fn oclgrind() -> Self {
        Self {
            platform_name: "Oclgrind (clscope)".into(),
            name: "Oclgrind Simulator (clscope)".into(),
            device_type: Some(Self::EVERY_TYPE | cl::CL_DEVICE_TYPE_DEFAULT),
            max_compute_units: 1,
            global_mem_size: 128 << 20,
            max_mem_alloc_size: 128 << 20,
            max_constant_buffer_size: 64 << 10,
            local_mem_size: 32 << 10,
            ..Self::default()
        }
    }

    /// Whether it stands for a real device.
    pub fn is_posed(&self) -> bool {
        self.identity == Identity::Posed
    }

    /// Whether it has this extension or feature.
    pub fn has(&self, name: &str) -> bool {
        self.extensions.iter().chain(&self.features).any(|own| own == name)
    }

    /// Whether the real device has this extension or feature, even if the simulator does not.
    pub fn really_has(&self, name: &str) -> bool {
        self.has(name) || self.left_out.iter().any(|other| other == name)
    }

    /// Whether it has unified shared memory.
    pub fn has_usm(&self) -> bool {
        self.has(extensions::USM)
    }

    /// The versions of SPIR-V that it lists.
    pub fn spirv_versions(&self) -> Vec<Version> {
        self.il_version
            .split_whitespace()
            .filter_map(|word| dotted_version(word.strip_prefix("SPIR-V_")?))
            .collect()
    }

    /// Whether kernels can ask about sub-groups.
    pub fn has_sub_groups(&self) -> bool {
        ["cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_subgroups"].iter().any(|name| self.has(name))
    }

    /// The version of OpenCL that the device has.
    pub fn numeric_version(&self) -> Version {
        stated_version(&self.version).unwrap_or((1, 0, 0))
    }

    /// The version of OpenCL that the platform has, which says what functions there are.
    pub fn platform_numeric_version(&self) -> Version {
        stated_version(&self.platform_version).unwrap_or((1, 0, 0))
    }

    /// Whether `-cl-std` may name this version of OpenCL C. The drivers of OpenCL 3.0 that have the generic address
    /// space accept 2.0, listed or not.
    pub fn accepts_language(&self, language: Version) -> bool {
        const GENERIC: &str = "__opencl_c_generic_address_space";
        let has_generic = self.has(GENERIC) || self.unlisted_features.iter().any(|name| name == GENERIC);
        self.languages.contains(&language)
            || language == (2, 0, 0) && self.numeric_version().0 >= 3 && has_generic
    }

    /// The compute capability of an NVIDIA device.
    pub fn compute_capability(&self) -> Option<(u32, u32)> {
        let Reported { compute_capability_major_nv: major, compute_capability_minor_nv: minor, .. } =
            self.reported;
        (major > 0).then_some((major, minor))
    }

    /// Gives it so many compute units, and room for work-groups to match.
    pub fn set_compute_units(&mut self, units: u32) {
        let scale =
            |room: u64| (room / u64::from(self.max_compute_units.max(1))).max(1).saturating_mul(units.into());
        self.resident_groups =
            self.resident_groups.map(|room| scale(room.into()).try_into().unwrap_or(u32::MAX));
        self.resident_work_items = self.resident_work_items.map(scale);
        self.max_compute_units = units;
    }

    /// Makes `size` the size of sub-groups.
    pub fn set_sub_group_size(&mut self, size: u32) {
        self.sub_group_size = size;
        self.sub_group_sizes.push(size);
        self.sub_group_sizes.sort_unstable();
        self.sub_group_sizes.dedup();
    }

    /// Every property, those that are only reported included.
    pub(crate) fn properties() -> impl Iterator<Item = &'static Property> {
        Self::PROPERTIES.iter().chain(Reported::PROPERTIES)
    }

    /// Every property with its value.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'static Property, &dyn Field)> {
        Self::properties().zip(self.own_fields().into_iter().chain(self.reported.own_fields()))
    }

    /// The field that has this key.
    pub(crate) fn field_mut(&mut self, key: &str) -> Option<&mut dyn Field> {
        if Reported::PROPERTIES.iter().any(|property| property.key == key) {
            self.reported.own_field_mut(key)
        } else {
            self.own_field_mut(key)
        }
    }
}
