//! The output of `clinfo`, as people paste it.

use clscope_device::{DeviceProfile, read_text};
use clscope_opencl as cl;

use crate::{differences, preset, read, refusal};

const PLAIN: &str = include_str!("h200.txt");
const RAW: &str = include_str!("h200.raw.txt");
const JSON: &str = include_str!("h200.json");

/// The same output for a device with other values, so that a value which is not read shows.
fn altered(text: &str) -> String {
    let changes = [
        ("49152", "12288"),
        ("32764", "4352"),
        ("cl_khr_int64_base_atomics", "cl_khr_subgroups"),
        ("H200", "X1"),
    ];
    changes.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn each_format_gives_the_preset() {
    for text in [PLAIN, RAW, JSON] {
        let described = read(text);
        assert_eq!((differences(&described.profile, &preset("nvidia")), described.notes), (vec![], vec![]));
    }
}

#[test]
fn pasting_changes_nothing() {
    type Paste = fn(&str) -> String;
    let pastes: [(&str, Paste); 12] = [
        ("CRLF", |text| text.replace('\n', "\r\n")),
        ("a report", |text| {
            format!(
                "Device Name is wrong? It crashes.\nGPU: mine\n\n```console\n$ clinfo\n{text}```\nImage support is broken\n"
            )
        }),
        ("tags", |text| {
            format!("<details><summary>clinfo</summary><pre><code>{}</code></pre></details>", text.trim())
        }),
        ("quoted", |text| each_line(text, |line| format!("> > {line}"))),
        ("indented", |text| each_line(text, |line| format!("\t    {line}"))),
        ("a log", |text| each_line(text, |line| format!("2025-03-01T10:00:00.5Z {line}"))),
        ("collapsed spaces", |text| {
            each_line(text, |line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        }),
        ("no-break spaces", |text| text.replace(' ', "\u{a0}")),
        ("empty lines", |text| text.replace('\n', "\n\n")),
        ("one line", |text| text.split_whitespace().collect::<Vec<_>>().join(" ") + "\n"),
        ("twice", |text| text.repeat(2)),
        ("a narrow terminal", |text| {
            text.replace("cl_khr_byte_addressable_store cl", "cl_khr_byte_addressable_store\ncl")
        }),
    ];
    let expected = read(&altered(PLAIN)).profile;
    assert!(expected.local_mem_size == 12288 && expected.has("cl_khr_subgroups"));
    for (format, text) in [("plain", PLAIN), ("raw", RAW), ("JSON", JSON)] {
        for (name, paste) in
            pastes.iter().filter(|(name, _)| (format, *name) != ("JSON", "a narrow terminal"))
        {
            let Ok(described) = read_text(&paste(&altered(text)), None) else { panic!("{format}, {name}") };
            assert_eq!(differences(&described.profile, &expected), [""; 0], "{format}, {name}");
            assert!(
                !described.notes.iter().any(|note| note.contains("missing")),
                "{format}, {name}: {:?}",
                described.notes
            );
        }
    }
}

#[test]
fn a_name_that_a_terminal_broke_is_joined() {
    for gap in ["\n", "                    "] {
        let text = PLAIN.replace("cl_khr_fp64 cl_khr_3d", &format!("cl_khr_f{gap}p64 cl_khr_3d"));
        assert_eq!(differences(&read(&text).profile, &preset("nvidia")), [""; 0]);
    }
}

#[test]
fn a_text_that_is_cut_short_gives_no_wrong_value() {
    let whole = preset("nvidia");
    for text in [PLAIN, RAW, JSON] {
        let mut read_count = 0;
        for end in (0..text.len()).step_by(347) {
            match read_text(&text[..end], None) {
                Ok(described) => {
                    let different = differences(&described.profile, &whole);
                    assert_eq!(different, [""; 0], "cut after `{}`", &text[end - 40..end]);
                    read_count += 1;
                }
                Err(error) => assert!(read_count == 0, "cut after `{}`: {error}", &text[end - 40..end]),
            }
        }
        assert!(read_count > 15);
    }
    let notes = read(&PLAIN[..PLAIN.find("49152").unwrap() + 3]).notes.join("\n");
    assert!(notes.contains("may be cut short") && notes.contains("the preset `nvidia`: "), "{notes}");
    assert!(notes.contains("local_mem_size"), "{notes}");
}

#[test]
fn an_unreadable_value_is_refused_with_its_line() {
    for (text, bad) in
        [(PLAIN, "48 KiB"), (RAW, "lots"), (RAW, "48 KByte"), (JSON, "\"lots\""), (JSON, "49x152")]
    {
        let text = text.replace(", \"", ",\n\"");
        let line = text[..text.find("49152").unwrap()].lines().count();
        let error = refusal(&text.replace("49152", bad));
        assert!(error.starts_with(&format!("line {line}: ")), "{error}");
    }
}

const TWO_PLATFORMS: &str = "\
Number of platforms 2
  Platform Name Portable Computing Language
  Platform Vendor The pocl project
  Platform Version OpenCL 1.2 pocl 1.6
  Platform Name rusticl
  Platform Vendor Mesa/X.org
  Platform Version OpenCL 3.0

  Platform Name Portable Computing Language
Number of devices 1
  Device Name pthread-Some CPU
  Device Vendor GenuineIntel
  Device Version OpenCL 1.2 pocl
  Device Type CPU
  Max compute units 8
  Max work group size 4096

  Platform Name rusticl
Number of devices 2
  Device Name AMD Radeon RX 580
  Device Vendor AMD
  Device Version OpenCL 3.0
  Device Type GPU
  Preferred work group size multiple (device) 64
  Device Extensions cl_khr_byte_addressable_store cl_khr_gl_sharing

  Device Name AMD Radeon RX 6600
  Device Vendor AMD
  Device Version OpenCL 3.0
  Device Type Default, GPU
  Preferred work group size multiple (device) 32
  Max compute units 28

NULL platform behavior
    Platform Name rusticl
    Device Name AMD Radeon RX 580
";

#[test]
fn a_device_is_picked_among_several() {
    let pick = |wanted| read_text(TWO_PLATFORMS, wanted).map(|described| described.profile);
    let facts = |device: DeviceProfile| (device.name, device.platform_version, device.sub_group_size);
    let gpu = read(TWO_PLATFORMS);
    assert!(
        gpu.notes[0].starts_with("of its 3 devices, number 1 is used: AMD Radeon RX 580"),
        "{:?}",
        gpu.notes
    );
    assert!(
        gpu.profile.macros.is_empty() && gpu.profile.intrinsics.is_empty(),
        "Mesa has a compiler of its own"
    );
    assert_eq!(facts(gpu.profile), ("AMD Radeon RX 580".into(), "OpenCL 3.0 ".into(), 64));
    assert_eq!(facts(pick(Some("6600")).unwrap()), ("AMD Radeon RX 6600".into(), "OpenCL 3.0 ".into(), 32));
    for wanted in ["0", "some cpu", "portable"] {
        let cpu = pick(Some(wanted)).unwrap();
        assert_eq!(
            (cpu.device_type, &*cpu.platform_vendor),
            (Some(cl::CL_DEVICE_TYPE_CPU), "The pocl project")
        );
        assert_eq!((cpu.max_work_item_sizes, cpu.resident_groups), ([4096; 3], Some(8)));
    }
    let error = pick(Some("3")).unwrap_err().to_string();
    assert!(error.ends_with("\n  2: AMD Radeon RX 6600 (rusticl)"), "{error}");
}

#[test]
fn json_gives_each_platform_its_devices() {
    let device = |name: &str, kind: u64| {
        format!(
            r#"{{ "CL_DEVICE_NAME": "{name}", "CL_DEVICE_TYPE": {{ "raw": {kind} }}, "CL_DEVICE_VENDOR": "V",
                  "CL_DEVICE_MAX_COMPUTE_UNITS": 3 }}"#
        )
    };
    let text = format!(
        r#"{{ "platforms": [ {{ "CL_PLATFORM_NAME": "A" }}, {{ "CL_PLATFORM_NAME": "B" }}, {{ "CL_PLATFORM_NAME": "C" }} ],
              "devices": [ {{ "online": [ {} ] }}, {{ "online": [ ] }}, {{ "online": [ {} ] }} ] }}"#,
        device("first", cl::CL_DEVICE_TYPE_CPU),
        device("second", cl::CL_DEVICE_TYPE_GPU)
    );
    let device = read(&text).profile;
    assert_eq!((&*device.name, &*device.platform_name), ("second", "C"));
}

#[test]
fn a_last_line_of_extensions_is_used_if_it_ends_in_a_whole_name() {
    let extensions =
        |last: &str| read(&format!("{}{last}", TWO_PLATFORMS.split(" cl_khr_gl_sharing").next().unwrap()));
    assert_eq!(
        extensions(" cl_khr_fp16").profile.extensions,
        ["cl_khr_byte_addressable_store", "cl_khr_fp16"]
    );
    let cut = extensions(" cl_khr_f");
    assert!(
        cut.profile.has("cl_khr_fp64") && cut.notes.join("").contains("may be cut short"),
        "{:?}",
        cut.notes
    );
}

#[test]
fn amds_own_clinfo_is_read_too() {
    let text = "\
Number of platforms:\t\t\t\t 1
  Platform Profile:\t\t\t\t FULL_PROFILE
  Platform Version:\t\t\t\t OpenCL 2.1 AMD-APP (3581.0)
  Platform Name:\t\t\t\t AMD Accelerated Parallel Processing
  Platform Vendor:\t\t\t\t Advanced Micro Devices, Inc.

  Platform Name:\t\t\t\t AMD Accelerated Parallel Processing
Number of devices:\t\t\t\t 1
  Device Type:\t\t\t\t\t CL_DEVICE_TYPE_GPU
  Vendor ID:\t\t\t\t\t 1002h
  Board name:\t\t\t\t\t Radeon 780M
  Max compute units:\t\t\t\t 6
    Max work items[0]:\t\t\t\t 1024
    Max work items[1]:\t\t\t\t 512
    Max work items[2]:\t\t\t\t 256
  Max clock frequency:\t\t\t\t 2700Mhz
  Single precision floating point capability
    Denorms:\t\t\t\t\t No
  Local memory type:\t\t\t\t Scratchpad
  Local memory size:\t\t\t\t 32768
  Queue on Host properties:\t\t\t\t
    Out-of-Order:\t\t\t\t No
    Profiling :\t\t\t\t\t Yes
  Queue on Device properties:\t\t\t\t
    Out-of-Order:\t\t\t\t Yes
  Platform ID:\t\t\t\t\t 0x7f3d
  Name:\t\t\t\t\t\t gfx1103
  Vendor:\t\t\t\t\t Advanced Micro Devices, Inc.
  Version:\t\t\t\t\t OpenCL 2.0
  Extensions:\t\t\t\t\t cl_khr_fp64 cl_amd_device_attribute_query
";
    let device = read(text).profile;
    assert_eq!((&*device.name, &*device.platform_version), ("gfx1103", "OpenCL 2.1 AMD-APP (3581.0)"));
    assert_eq!((device.max_work_item_sizes, device.local_mem_size), ([1024, 512, 256], 32768));
    assert_eq!(
        (device.single_fp_config & cl::CL_FP_DENORM, device.queue_properties),
        (0, cl::CL_QUEUE_PROFILING_ENABLE)
    );
    assert_eq!(device.extensions, ["cl_khr_fp64", "cl_amd_device_attribute_query"]);
    assert!(device.macros.contains(&"__GFX11__".into()), "{:?}", device.macros);
}

#[test]
fn a_gpu_before_volta_has_no_independent_lanes() {
    assert!(!read(&PLAIN.replace(" 9.0\n", " 6.1\n")).profile.lane_forward_progress);
}

#[test]
fn the_lines_of_other_drivers_are_read() {
    let text = "
  Device Name                      Intel(R) Some CPU
  Device Type                      CPU
  Preferred work group size multiple (kernel)  <getWGsizes:1504: create kernel : error -46>
  Sub-group sizes (Intel)          0, 3, 4, 8, 256
  Feature capabilities (Intel)     DP4A, DPAS
  Max size for global variable     (n/a)
  Queue properties (on host)
    Out-of-order execution         No
    Profiling                      No
  Device queue families            ccs           (1)
                                       Queue properties  Out-of-order execution, Profiling
  Address bits                     32, Little-Endian
";
    let described = read(text);
    let device = described.profile;
    assert_eq!((device.sub_group_size, device.sub_group_sizes), (4, vec![4, 8]));
    assert_eq!((device.queue_properties, device.max_global_variable_size), (0, 0));
    assert_eq!(device.reported.feature_capabilities_intel, 3);
    assert!(
        ["sub-groups of more than 128", "32-bit addresses"]
            .iter()
            .all(|&it| device.left_out.contains(&it.into()))
    );
    assert_eq!(described.notes.len(), 1, "{:?}", described.notes);
}
