//! Presets, and profiles in TOML.

use clscope_device::{DeviceProfile, Preset, is_implemented};
use clscope_opencl as cl;

use crate::{preset, read, refusal};

#[test]
fn a_printed_preset_reads_back_as_it_was() {
    for preset in Preset::ALL {
        let (device, described) = (preset.profile(), read(&preset.profile().to_toml()));
        assert_eq!((&described.profile, described.notes), (&device, Vec::new()), "{}", preset.name);
        assert!(!device.description.is_empty() && !device.source.is_empty());
    }
}

#[test]
fn presets_are_the_devices_that_their_names_promise() {
    let widths =
        ["nvidia", "amd", "amd-gcn", "intel", "adreno", "mali"].map(|name| preset(name).sub_group_size);
    assert_eq!(widths, [32, 32, 64, 16, 64, 16]);
    let names = |has: fn(&DeviceProfile) -> bool| -> Vec<_> {
        Preset::ALL.iter().filter(|preset| has(&preset.profile())).map(|preset| preset.name).collect()
    };
    assert_eq!(names(|device| device.has("cl_khr_fp64")), ["nvidia", "amd", "amd-gcn"]);
    assert_eq!(names(|device| device.lane_forward_progress), ["nvidia"]);
    assert_eq!(
        names(|device| device.single_fp_config & cl::CL_FP_DENORM == 0),
        ["adreno", "apple", "minimum"]
    );
}

#[test]
fn what_the_simulator_lacks_is_left_out() {
    for device in Preset::ALL.iter().map(|preset| preset.profile()) {
        assert!(device.extensions.iter().chain(&device.features).all(|name| is_implemented(name)));
    }
    let adreno = preset("adreno");
    for name in ["cl_khr_gl_sharing", "__opencl_c_pipes", "device-side queues", "SVM atomics"] {
        assert!(adreno.left_out.iter().any(|other| other == name) && !adreno.has(name), "{name}");
    }
    assert_eq!(adreno.svm_capabilities & cl::CL_DEVICE_SVM_ATOMICS, 0);
}

#[test]
fn taking_out_an_extension_takes_out_all_that_goes_with_it() {
    let device = read(&preset("nvidia").to_toml().replace("    \"cl_khr_fp64\",\n", "")).profile;
    assert!(!device.has("__opencl_c_fp64"));
    assert_eq!(device.answer(cl::CL_DEVICE_DOUBLE_FP_CONFIG), Some(vec![0; 8]));
    assert_eq!(device.answer(cl::CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE), Some(vec![0; 4]));
}

#[test]
fn a_few_lines_are_completed_from_the_nearest_preset() {
    let text = "name = \"gfx90a:sramecc+\"\nlocal_mem_size = 16384\ndevice_type = \"gpu\"\n";
    let fenced = format!("Try this:\n\n```toml\n{text}```\nThanks\n");
    for text in [text, &text.replace('\n', "\r\n"), &fenced] {
        let described = read(text);
        let device = described.profile;
        assert_eq!((device.local_mem_size, device.sub_group_size, device.vendor_id), (16384, 64, 0x1002));
        assert!(
            device.macros.contains(&"__gfx90a__".into()) && !device.macros.contains(&"__gfx906__".into())
        );
        assert!(
            described.notes[0].starts_with("what is missing comes from the preset `amd-gcn`: platform_name")
        );
    }
}

#[test]
fn a_bad_profile_is_refused_with_its_line() {
    for (line, cause) in [
        ("local_mem_sise = 1", "`local_mem_sise` is not a property"),
        ("local_mem_size = \"lots\"", "`lots`, the value of local_mem_size, is not a whole number"),
        ("local_mem_size = \"32 KiB\"", "is not a whole number"),
        ("local_mem_size = -1", "is not a whole number"),
        ("local_mem_size = ", ""),
        ("max_compute_units = 5000000000", "is more than 4294967295"),
        ("max_work_group_size = 0", "must be more than 0"),
        ("max_work_item_sizes = [1, 2]", "has fewer than 3 numbers"),
        ("mem_base_addr_align = 4", "must be at least 8"),
        ("sub_group_size = 48", "is not a power of two"),
        ("version = \"3.0\"", "does not start with a version"),
        ("device_type = \"fpga\"", "has `fpga`, which is none of"),
        ("image_support = \"perhaps\"", "is neither true nor false"),
        ("image_formats = [\"CL_R: CL_DOUBLE\"]", "`CL_DOUBLE`, which is not a channel type"),
        ("macros = [\"-include x\"]", "is not NAME or NAME=VALUE"),
        ("extensions = [\"a,+b\"]", "is not a name"),
        ("vendor = \"a\\u001b[2J\"", "has a control character"),
        (&format!("macros = [{}]", "'A',".repeat(1025)), "more than the limit of 1024 items"),
        ("[limits]", "`limits` is a table"),
    ] {
        let error = refusal(&format!("# A device\nname = \"mine\"\n{line}\n"));
        assert!(error.starts_with("line 3: ") && error.contains(cause), "{line}: {error}");
    }
    assert_eq!(refusal(" \n"), "it is empty");
    assert!(refusal("\nIt crashes on my GPU.\n").starts_with("line 2: no device is described"));
}

#[test]
fn a_device_answers_the_queries_of_its_version_and_its_vendor() {
    for (query, names) in [
        (cl::CL_DEVICE_SVM_CAPABILITIES, "nvidia amd amd-gcn intel adreno mali"),
        (cl::CL_DEVICE_MAX_NUM_SUB_GROUPS, "nvidia intel adreno mali"),
        (cl::CL_DEVICE_OPENCL_C_FEATURES, "nvidia intel adreno"),
        (cl::CL_DEVICE_NUMERIC_VERSION, "nvidia intel adreno mali"),
        (cl::CL_DEVICE_IMAGE_PITCH_ALIGNMENT, "nvidia amd amd-gcn intel adreno mali apple"),
        (cl::CL_DEVICE_WARP_SIZE_NV, "nvidia"),
        (cl::CL_DEVICE_WAVEFRONT_WIDTH_AMD, "amd amd-gcn"),
        (cl::CL_DEVICE_SUB_GROUP_SIZES_INTEL, "intel"),
        (cl::CL_DEVICE_PAGE_SIZE_QCOM, "adreno"),
        (cl::CL_DEVICE_COMPUTE_UNITS_BITFIELD_ARM, "mali"),
    ] {
        let answering = Preset::ALL.iter().filter(|preset| preset.profile().answer(query).is_some());
        assert_eq!(answering.map(|preset| preset.name).collect::<Vec<_>>().join(" "), names, "{query:#x}");
    }
}
