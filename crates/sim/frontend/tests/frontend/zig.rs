//! Zig's clang, with the header that is written for it, compiles as a clang with its own header does.

use clscope_device::{DeviceProfile, Preset};
use clscope_frontend::{Compiler, Settings, Source};

use crate::{clangs, compiler_for, module, refusal, run_clang, words};

/// The constants that clang's header defines, apart from those of extensions that the simulator lacks.
fn constants(clang: &str, arguments: &[String]) -> Vec<String> {
    let macros = |flags: &str| {
        let output = run_clang(clang, &[arguments, &words(flags)].concat(), "");
        String::from_utf8(output)
            .unwrap()
            .lines()
            .map(|it| it.split(' ').nth(1).unwrap().to_owned())
            .collect()
    };
    let (mut names, predefined): (Vec<_>, Vec<_>) = (macros("-E -dM"), macros("-E -dM -cl-no-stdinc"));
    let is_number =
        |name: &str| name.starts_with(char::is_uppercase) && !name.contains(['(']) && !name.contains("NULL");
    names.retain(|name| is_number(name) && !predefined.contains(name) && !name.ends_with("_EXT"));
    names
}

#[test]
fn every_constant_has_the_same_value_and_size() {
    let clang = clangs().pop().unwrap();
    let mut devices = vec![DeviceProfile::default()];
    devices.extend(["nvidia", "mali"].map(|name| Preset::find(name).unwrap().profile()));
    for device in devices {
        let compiler =
            |clang| Compiler::new(Settings { device: device.clone(), clang, ..Settings::default() });
        let compilers = [clang.clone().into(), clscope_testkit::zig()].map(|it| compiler(Some(it)));
        for &language in device.languages.iter().filter(|&&language| language >= (1, 1, 0)) {
            let names = constants(&clang, &compilers[0].clang_arguments(language));
            assert!(names.len() > 100, "{names:?}");
            let values: String = names.iter().map(|name| format!("{name}, sizeof({name}),\n")).collect();
            let element = if device.has("cl_khr_fp64") { "double" } else { "float" };
            let source = format!(
                "#ifdef cl_khr_fp16
                 #pragma OPENCL EXTENSION cl_khr_fp16 : enable
                 #endif
                 #ifdef cl_khr_fp64
                 #pragma OPENCL EXTENSION cl_khr_fp64 : enable
                 #endif
                 constant {element} constants[] = {{{values}}};
                 kernel void k(global {element} *out) {{ *out = constants[get_global_id(0)]; }}"
            );
            let options = format!("-cl-std=CL{}.{}", language.0, language.1);
            let [expected, got] = [0, 1]
                .map(|it| module(compilers[it].build(&Source::new(source.as_bytes()), &options)).to_string());
            assert_eq!(got, expected, "{}, {options}", device.name);
        }
    }
}

#[test]
fn what_the_simulator_lacks_is_still_not_the_programs_fault() {
    let compiler = compiler_for(clscope_testkit::zig().to_str().unwrap());
    for (source, options) in [
        ("kernel void k(global uint *p) { *p = amd_bitalign(p[0], p[1], p[2]); }", ""),
        ("kernel void k(global int *p) { *p = intel_sub_group_shuffle(*p, 0); }", ""),
        ("kernel void k(read_only pipe int in, global int *p) { read_pipe(in, p); }", "-cl-std=CL3.0"),
        (
            "kernel void k(void) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{}); }",
            "-cl-std=CL3.0",
        ),
    ] {
        refusal(compiler.build(&Source::new(source.as_bytes()), options));
    }
}
