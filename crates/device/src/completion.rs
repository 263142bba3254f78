//! Completes what a description says of a device with the values of the nearest preset.

use clscope_opencl as cl;

use crate::consistency::{first_bad_value, set_listed};
use crate::extensions::IL_PROGRAM;
use crate::fact::{Facts, ReadError};
use crate::field::Value;
use crate::image_formats::ImageFormats;
use crate::presets::Preset;
use crate::profile::DeviceProfile;
use crate::property::Property;

/// How many missing properties a note names.
const MAX_NAMED: usize = 8;

/// Words in the names of a device, its vendor or its platform, and the preset that each points to.
const VENDOR_WORDS: &[(&str, &str)] = &[
    ("nvidia", "nvidia"),
    ("geforce", "nvidia"),
    ("apple", "apple"),
    ("advanced micro devices", "amd"),
    ("radeon", "amd"),
    ("gfx", "amd"),
    ("intel(r)", "intel"),
    ("qualcomm", "adreno"),
    ("adreno", "adreno"),
    ("mali", "mali"),
];

/// A device that has been read, and what the user should know of how.
#[derive(Clone, Debug)]
pub struct Described {
    /// The device as the simulator poses as it.
    pub profile: DeviceProfile,
    /// Sentences about the description, such as what it lacks.
    pub notes: Vec<String>,
}

/// What kind of description some facts come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A profile, which can give every property.
    Profile,
    /// The answers of a driver, which say nothing of its compiler's macros and the like.
    Queries,
}

/// The device that `facts` describe.
pub(crate) fn complete(mut facts: Facts, origin: Origin) -> Result<Described, ReadError> {
    let mut stated = DeviceProfile::default();
    facts.apply(&mut stated)?;
    let preset = nearest_preset(&facts, &stated);
    let base = preset.real_device();
    let mut device = base.clone();
    if facts.has("max_compute_units") {
        device.set_compute_units(stated.max_compute_units.max(1));
    }
    if facts.has("extensions") {
        device.left_out.clear();
    }
    if facts.has("name") {
        (device.description, device.source) = (stated.name.clone(), String::new());
    }
    if !has_same_driver(&facts, &stated, &base) {
        forget_driver(&mut device, &stated);
    }
    let unsimulated = facts.apply(&mut device)?;
    for (name, _, is_present) in unsimulated.names().into_iter().filter(|(_, key, _)| facts.has(key)) {
        set_listed(&mut device.left_out, name, is_present);
    }
    infer_missing(&facts, &mut device, &base);
    if let Some((key, cause)) = first_bad_value(&device) {
        let inferred = || ReadError::new(None, format!("{key} {cause}"));
        return Err(facts.get(key).map_or_else(inferred, |fact| fact.error(cause)));
    }
    device.make_consistent();

    let missing = missing_keys(&facts, &device, origin);
    if !missing.is_empty() {
        let more = missing.len().saturating_sub(MAX_NAMED);
        let rest = if more > 0 { format!(" and {more} more") } else { String::new() };
        let named = missing[..missing.len() - more].join(", ");
        facts.notes.push(format!("what is missing comes from the preset `{}`: {named}{rest}", preset.name));
    }
    Ok(Described { profile: device, notes: facts.notes })
}

/// The preset of the device's vendor, or else the one that agrees with the most facts.
fn nearest_preset(facts: &Facts, stated: &DeviceProfile) -> Preset {
    let names = ["vendor", "name", "platform_vendor", "platform_name"].map(|key| facts.get(key));
    let names = names.into_iter().flatten().map(|fact| fact.value.text().to_lowercase());
    let mut by_word = names.filter_map(|name| VENDOR_WORDS.iter().find(|(word, _)| name.contains(word)));
    let is_64_wide = || {
        let width = if facts.has("sub_group_size") { stated.sub_group_size } else { 0 };
        let is_rdna = stated.name.starts_with("gfx1") || stated.reported.gfxip_major_amd >= 10;
        width == 64
            || width == 0 && !is_rdna && stated.preferred_work_group_size_multiple == 64
            || width == 0 && stated.name.starts_with("gfx") && !is_rdna
    };
    let agreement = |preset: &Preset| {
        let device = preset.real_device();
        let pairs = device.fields().zip(stated.fields()).filter(|((property, _), _)| facts.has(property.key));
        pairs.filter(|((_, ours), (_, theirs))| ours.to_toml(None) == theirs.to_toml(None)).count()
    };
    let of_vendor = match by_word.next() {
        Some((_, "amd")) if is_64_wide() => Preset::find("amd-gcn"),
        Some((_, name)) => Preset::find(name),
        None => None,
    };
    let most_alike = || Preset::ALL.iter().rev().copied().max_by_key(agreement);
    of_vendor.or_else(most_alike).expect("there are presets")
}

/// Whether the device is under the preset's driver. Mesa, for one, has its own for the same GPUs.
fn has_same_driver(facts: &Facts, stated: &DeviceProfile, base: &DeviceProfile) -> bool {
    let first_word = |text: &str| text.split([' ', '(']).next().map(str::to_lowercase);
    if facts.has("platform_name") {
        first_word(&stated.platform_name) == first_word(&base.platform_name)
    } else {
        !facts.has("vendor") || first_word(&stated.vendor) == first_word(&base.vendor)
    }
}

/// Takes out what only the preset's driver has. Nothing is known of this device's, so it refuses nothing.
fn forget_driver(device: &mut DeviceProfile, stated: &DeviceProfile) {
    let own = DeviceProfile::default();
    device.macros.clear();
    device.intrinsics.clear();
    device.unlisted_features.clear();
    device.refused_options.clear();
    (device.build_options, device.bad_option_fails_build) = (own.build_options, false);
    (device.default_language, device.image_formats) = (own.default_language, ImageFormats::All);
    (device.kernel_work_group_size, device.constants_share_a_buffer) = (None, false);
    device.extensions.retain(|name| name.starts_with("cl_khr_"));
    for name in [&mut device.platform_name, &mut device.platform_vendor] {
        name.clone_from(&stated.vendor);
    }
    device.platform_icd_suffix = own.platform_icd_suffix;
}

/// Changes the preset's values where they would contradict the facts, or where the facts tell them indirectly.
fn infer_missing(facts: &Facts, device: &mut DeviceProfile, base: &DeviceProfile) {
    let lacks = |key: &str| !facts.has(key);
    // Intel's CPU runtime has the extension's functions, and lists none of its features.
    let is_float_atomic = |name: &String| name.starts_with("__opencl_c_ext_fp");
    if lacks("unlisted_features")
        && device.has("cl_ext_float_atomics")
        && !device.features.iter().any(is_float_atomic)
    {
        device
            .unlisted_features
            .extend(DeviceProfile::default().features.into_iter().filter(is_float_atomic));
    }
    let (major, minor, _) = device.numeric_version();
    if device.numeric_version() != base.numeric_version() {
        if lacks("platform_version") {
            device.platform_version.clone_from(&device.version);
        }
        if lacks("opencl_c_version") {
            let (major, minor) = if major == 2 { (2, 0) } else { (major, minor).min((1, 2)) };
            device.opencl_c_version = format!("OpenCL C {major}.{minor}");
        }
    }
    for (key, extension) in [("half_fp_config", "cl_khr_fp16"), ("double_fp_config", "cl_khr_fp64")] {
        if let Some(fact) = facts.get(key).filter(|_| lacks("extensions")) {
            let config =
                if key == "half_fp_config" { device.half_fp_config } else { device.double_fp_config };
            set_listed(
                &mut device.extensions,
                extension,
                config != 0 || matches!(fact.value, Value::Flag { .. }),
            );
        }
    }
    if lacks("global_mem_size") {
        device.global_mem_size = device.global_mem_size.max(device.max_mem_alloc_size);
    }
    if lacks("max_work_item_sizes") && device.max_work_group_size > base.max_work_group_size {
        device.max_work_item_sizes = [device.max_work_group_size; 3];
    }
    if lacks("non_uniform_work_group_support") && base.numeric_version().0 < 3 {
        device.non_uniform_work_group_support = base.numeric_version().0 == 2;
    }
    infer_execution(facts, device, base);
    infer_spirv(facts, device);
    if lacks("macros") {
        // AMD's compiler defines the name of the processor, which is the device's up to its first option.
        let processor = device.name.split([':', '+']).next().unwrap_or_default();
        let is_known = processor.starts_with("gfx") && processor.chars().all(|c| c.is_ascii_alphanumeric());
        let family = |name: &str| name[..name.len().saturating_sub(2)].to_uppercase();
        let (own, renamed): (Vec<_>, Vec<_>) =
            (base.macros.iter().filter(|it| device.macros.contains(it)).cloned())
                .partition(|definition| !definition.to_lowercase().contains("gfx"));
        let rename =
            |it: String| it.replace(&base.name, processor).replace(&family(&base.name), &family(processor));
        device.macros = own.into_iter().chain(renamed.into_iter().filter(|_| is_known).map(rename)).collect();
        device.macros.sort_by_key(|it| base.macros.iter().position(|old| old == it).unwrap_or(usize::MAX));
    }
}

/// Makes the versions of SPIR-V and its extension agree, where the facts give only one of the two.
fn infer_spirv(facts: &Facts, device: &mut DeviceProfile) {
    // A profile without `il_version` may say in this way that its device takes SPIR-V.
    const LEFT_OUT: &str = "programs in SPIR-V";
    let is_listed = device.really_has(IL_PROGRAM) || device.really_has(LEFT_OUT);
    set_listed(&mut device.left_out, LEFT_OUT, false);
    match (facts.has("il_version"), facts.has("extensions")) {
        (false, _) if !is_listed => device.il_version.clear(),
        (false, _) if device.il_version.is_empty() => "SPIR-V_1.0".clone_into(&mut device.il_version),
        (true, false) if device.spirv_versions().is_empty() => {
            set_listed(&mut device.extensions, IL_PROGRAM, false)
        }
        _ => {}
    }
}

/// Works out the size of sub-groups and their progress, which few devices report.
fn infer_execution(facts: &Facts, device: &mut DeviceProfile, base: &DeviceProfile) {
    let lacks = |key: &str| !facts.has(key);
    let multiple = device.preferred_work_group_size_multiple;
    if lacks("sub_group_size") {
        if facts.has("sub_group_sizes") && !device.sub_group_sizes.contains(&device.sub_group_size) {
            let first = device.sub_group_sizes.iter().find(|size| size.is_power_of_two());
            device.sub_group_size = first.copied().unwrap_or(device.sub_group_size);
        } else if lacks("sub_group_sizes") && base.sub_group_sizes.len() == 1 && multiple.is_power_of_two() {
            device.sub_group_size = multiple.min(128) as u32;
        }
    }
    if lacks("sub_group_sizes") && base.sub_group_sizes.len() == 1 {
        device.sub_group_sizes = vec![device.sub_group_size];
    }
    if lacks("lane_forward_progress") {
        // NVIDIA's GPUs schedule the work-items of a warp independently since Volta.
        let is_nvidia = device.really_has("cl_nv_device_attribute_query");
        device.lane_forward_progress = is_nvidia && device.compute_capability().is_some_and(|it| it.0 >= 7);
    }
    if device.device_type.is_some_and(|kind| kind & cl::CL_DEVICE_TYPE_GPU == 0) {
        // A CPU runs one work-group on each thread, whatever its size.
        if lacks("resident_groups") {
            device.resident_groups = Some(device.max_compute_units.max(1));
        }
        if lacks("resident_work_items") {
            device.resident_work_items = None;
        }
    }
}

/// The properties that a whole description of this kind would give, and this one does not.
fn missing_keys(facts: &Facts, device: &DeviceProfile, origin: Origin) -> Vec<&'static str> {
    let is_expected = |property: &&Property| match (origin, property.query) {
        _ if ["description", "source", "left_out", "il_version"].contains(&property.key) => false,
        (Origin::Profile, _) => true,
        (Origin::Queries, None) => false,
        (Origin::Queries, Some((query, _))) => {
            let has_no_cache = device.reported.global_mem_cache_type == cl::CL_NONE;
            let is_of_cache = [cl::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, cl::CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE];
            let is_of_icd = query == cl::CL_PLATFORM_ICD_SUFFIX_KHR;
            device.has_query(query) && !is_of_icd && !(has_no_cache && is_of_cache.contains(&query))
        }
    };
    let expected =
        DeviceProfile::properties().filter(|property| device.has_property(property)).filter(is_expected);
    expected.map(|property| property.key).filter(|key| !facts.has(key)).collect()
}
