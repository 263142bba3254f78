//! Turns the profile of a real device into one that the simulator can pose as.
//!
//! Values that make no sense are refused. What the simulator cannot do moves to `left_out`. Properties that depend
//! on others are then made to agree, so that removing `cl_khr_fp64` from a profile is enough to remove `double`.

use std::collections::HashSet;

use clscope_opencl as cl;

use crate::answer::stated_version;
use crate::extensions::is_implemented;
use crate::profile::{DeviceProfile, Identity};
use crate::property::Property;

/// The most work-items in a group, and the most bytes of local memory, that the simulator can have.
const MAX_GROUP_SIZE: usize = 1 << 16;
const MAX_LOCAL_MEMORY: u64 = 1 << 30;
const MAX_SUB_GROUP_SIZE: u32 = 128;

/// What OpenCL C 2.0 always has, and 3.0 makes optional.
pub const FEATURES_OF_2_0: &[&str] = &[
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_generic_address_space",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_work_group_collective_functions",
];

const IMAGE_NAMES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_images",
    "__opencl_c_read_write_images",
    "cl_khr_3d_image_writes",
    "cl_khr_depth_images",
    "cl_khr_image2d_from_buffer",
];

/// Whether `name` can be the name of a macro, as those of extensions and features are.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Finds a value that no device has. Gives its key, and a clause that says what is wrong.
pub(crate) fn first_bad_value(device: &DeviceProfile) -> Option<(&'static str, &'static str)> {
    let is_version = |text: &str| stated_version(text).is_some_and(|version| version.0 > 0);
    let is_width = |size: &u32| size.is_power_of_two() && *size <= MAX_SUB_GROUP_SIZE;
    let is_macro = |definition: &String| definition.split('=').next().is_some_and(is_identifier);
    let is_language = |version| matches!(version, (1, 0..=2, _) | (2 | 3, 0, _));
    let (version, zero) = ("does not start with a version, such as `OpenCL 1.2`", "must be more than 0");
    let rules = [
        ("version", is_version(&device.version), version),
        ("platform_version", is_version(&device.platform_version), version),
        ("opencl_c_version", is_version(&device.opencl_c_version), "does not start like `OpenCL C 1.2`"),
        ("device_type", device.device_type != Some(0), "names no type"),
        ("default_language", is_language(device.default_language), "is not a version of OpenCL C"),
        ("macros", device.macros.iter().all(is_macro), "has an item that is not NAME or NAME=VALUE"),
        (
            "extensions",
            device.extensions.iter().all(|it| is_identifier(it)),
            "has an item that is not a name",
        ),
        ("features", device.features.iter().all(|it| is_identifier(it)), "has an item that is not a name"),
        (
            "unlisted_features",
            device.unlisted_features.iter().all(|name| is_implemented(name)),
            "has a name that the simulator does not implement",
        ),
        ("max_compute_units", device.max_compute_units > 0, zero),
        ("max_work_group_size", device.max_work_group_size > 0, zero),
        ("max_work_item_sizes", !device.max_work_item_sizes.contains(&0), "has a 0"),
        ("kernel_work_group_size", device.kernel_work_group_size != Some(0), zero),
        ("preferred_work_group_size_multiple", device.preferred_work_group_size_multiple > 0, zero),
        ("sub_group_size", is_width(&device.sub_group_size), "is not a power of two from 1 to 128"),
        ("resident_groups", device.resident_groups != Some(0), zero),
        ("resident_work_items", device.resident_work_items != Some(0), zero),
        ("global_mem_size", device.global_mem_size > 0, zero),
        ("max_mem_alloc_size", device.max_mem_alloc_size > 0, zero),
        ("mem_base_addr_align", device.mem_base_addr_align >= 8, "must be at least 8, since it counts bits"),
    ];
    rules.into_iter().find(|(_, holds, _)| !holds).map(|(key, _, cause)| (key, cause))
}

/// Puts `name` in `list` or takes it out.
pub(crate) fn set_listed(list: &mut Vec<String>, name: &str, is_listed: bool) {
    if !is_listed {
        list.retain(|other| other != name);
    } else if !list.iter().any(|other| other == name) {
        list.push(name.to_owned());
    }
}

impl DeviceProfile {
    /// Whether a property means anything on this device.
    pub(crate) fn has_property(&self, property: &Property) -> bool {
        let is_of_images = property.key.contains("image") && property.key != "image_support";
        match property.key {
            "sub_group_sizes" | "preferred_work_group_size_multiple" => true,
            "double_fp_config" => self.has("cl_khr_fp64"),
            key if !self.image_support && (is_of_images || key == "max_samplers") => false,
            _ => property.query.is_none_or(|(query, _)| self.has_query(query)),
        }
    }

    /// Makes it a device that the simulator can pose as.
    pub(crate) fn make_consistent(&mut self) {
        self.identity = Identity::Posed;
        for version in [&mut self.platform_version, &mut self.version, &mut self.opencl_c_version] {
            // The specification has a space after the number, which programs look for and pasting loses.
            if version.split_whitespace().last().is_some_and(|last| version.ends_with(last))
                && version.split_whitespace().filter(|word| *word != "C").count() == 2
            {
                version.push(' ');
            }
        }
        self.leave_out_unimplemented();
        self.settle_features();
        self.settle_languages();
        self.clear_absent_properties();
        self.max_mem_alloc_size = self.max_mem_alloc_size.min(self.global_mem_size);
        self.set_sub_group_size(self.sub_group_size);
    }

    fn leave_out_unimplemented(&mut self) {
        // A profile that an earlier release printed may leave out what the simulator now has.
        let lists = [&mut self.extensions, &mut self.features, &mut self.left_out].map(std::mem::take);
        let mut seen = HashSet::new();
        for name in lists.into_iter().flatten().filter(|name| seen.insert(name.clone())) {
            match is_implemented(&name) {
                true if name.starts_with("__") => self.features.push(name),
                true => self.extensions.push(name),
                false => self.left_out.push(name),
            }
        }
        let excesses = [
            ("system SVM", self.svm_capabilities & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0),
            ("SVM atomics", self.svm_capabilities & cl::CL_DEVICE_SVM_ATOMICS != 0),
            (
                "sub-groups of more than 128",
                self.sub_group_sizes.iter().any(|&size| size > MAX_SUB_GROUP_SIZE),
            ),
            // PoCL lists every size, from 0.
            (
                "sub-groups whose size is no power of two",
                self.sub_group_sizes.iter().any(|it| !it.is_power_of_two()),
            ),
            ("work-groups of more than 65536", self.max_work_group_size > MAX_GROUP_SIZE),
            ("local memory of more than 1 GiB", self.local_mem_size > MAX_LOCAL_MEMORY),
        ];
        for (name, _) in excesses.into_iter().filter(|(_, applies)| *applies) {
            set_listed(&mut self.left_out, name, true);
        }
        self.svm_capabilities &= cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
        self.sub_group_sizes.retain(|&size| size.is_power_of_two() && size <= MAX_SUB_GROUP_SIZE);
        self.max_work_group_size = self.max_work_group_size.min(MAX_GROUP_SIZE);
        self.max_work_group_size_amd = self.max_work_group_size_amd.min(MAX_GROUP_SIZE);
        self.local_mem_size = self.local_mem_size.min(MAX_LOCAL_MEMORY);
    }

    fn settle_features(&mut self) {
        // Before OpenCL 3.0 a device lists no features. It has those of its language.
        if self.numeric_version().0 < 3 {
            let has_2_0 = stated_version(&self.opencl_c_version).is_some_and(|version| version.0 >= 2);
            self.features = FEATURES_OF_2_0.iter().filter(|_| has_2_0).map(|&name| name.into()).collect();
            self.left_out.retain(|name| !name.starts_with("__"));
            let implied = [
                ("__opencl_c_int64", self.profile == "FULL_PROFILE" || self.really_has("cles_khr_int64")),
                ("__opencl_c_3d_image_writes", self.has("cl_khr_3d_image_writes")),
                ("__opencl_c_subgroups", has_2_0 && self.has("cl_khr_subgroups")),
            ];
            implied.into_iter().for_each(|(name, has)| set_listed(&mut self.features, name, has));
            self.non_uniform_work_group_support = self.numeric_version().0 == 2;
        }
        let (has_double, has_half) = (self.has("cl_khr_fp64"), self.has("cl_khr_fp16"));
        set_listed(&mut self.features, "__opencl_c_fp64", has_double);
        set_listed(&mut self.features, "__opencl_c_images", self.image_support);
        for list in [&mut self.extensions, &mut self.features, &mut self.unlisted_features] {
            list.retain(|name| self.image_support || !IMAGE_NAMES.contains(&name.as_str()));
            list.retain(|name| has_double || !name.starts_with("__opencl_c_ext_fp64"));
            list.retain(|name| has_half || !name.starts_with("__opencl_c_ext_fp16"));
        }
        if !has_double {
            (self.reported.preferred_vector_width_double, self.reported.native_vector_width_double) = (0, 0);
        }
        // clang refuses a device of OpenCL C 3.0 that has only one of these two.
        let has_3d_writes = self.has("cl_khr_3d_image_writes");
        set_listed(&mut self.features, "__opencl_c_3d_image_writes", has_3d_writes);
    }

    fn settle_languages(&mut self) {
        if self.numeric_version().0 < 3 {
            let newest = stated_version(&self.opencl_c_version).unwrap_or((1, 0, 0));
            self.languages = [(1, 0, 0), (1, 1, 0), (1, 2, 0), (2, 0, 0)].to_vec();
            self.languages.retain(|&language| language <= newest);
        }
        if !self.accepts_language(self.default_language) {
            let newest_1_x = self.languages.iter().rfind(|language| language.0 == 1);
            self.default_language = *newest_1_x.unwrap_or(&(1, 2, 0));
        }
    }

    /// Gives 0 to the numbers that describe something which the device lacks.
    fn clear_absent_properties(&mut self) {
        let is_number = |property: &&Property| !["features", "languages"].contains(&property.key);
        let absent: Vec<_> =
            Self::properties().filter(is_number).filter(|it| !self.has_property(it)).collect();
        let (non_uniform, defaults) = (self.non_uniform_work_group_support, Self::default());
        for property in absent {
            // Each type of field takes a driver's answer of no bytes for zero.
            let nothing = crate::field::Value::Bytes(Vec::new());
            let _ = self.field_mut(property.key).map(|field| field.read(&nothing, None));
        }
        self.non_uniform_work_group_support = non_uniform;
        if self.numeric_version().0 == 2 {
            self.atomic_memory_capabilities = defaults.atomic_memory_capabilities;
            self.atomic_fence_capabilities = defaults.atomic_fence_capabilities;
        }
        if !self.has_query(cl::CL_DEVICE_PRINTF_BUFFER_SIZE) {
            self.printf_buffer_size = defaults.printf_buffer_size;
        }
    }
}
