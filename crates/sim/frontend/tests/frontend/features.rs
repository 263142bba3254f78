//! Kernels see exactly the extensions and features of the device.

use std::collections::BTreeSet;

use clscope_device::{DeviceProfile, Preset};
use clscope_frontend::{Built, Compiler, Settings, Source};

use crate::{clangs, compiler_for, failure, module, run_clang, words};

#[test]
fn predefined_macros_match_the_device() {
    let device = DeviceProfile::default();
    for clang in clangs() {
        for language in device.languages.iter().copied().chain([(2, 0, 0)]) {
            let arguments = [compiler_for(&clang).clang_arguments(language), words("-E -dM")].concat();
            let macros = String::from_utf8(run_clang(&clang, &arguments, "")).unwrap();
            let names = macros.lines().filter_map(|line| line.split(' ').nth(1));
            let is_feature = |name: &&str| name.starts_with("cl_") || name.starts_with("__opencl_c_");
            let mut defined: BTreeSet<_> = names.filter(is_feature).collect();
            // clang's header steers itself with this one.
            defined.remove("__opencl_c_named_address_space_builtins");
            match language.0 {
                // clang always has 64-bit integers.
                1 => defined.retain(|&name| name != "__opencl_c_int64"),
                // Older headers take these for granted.
                2 => defined.retain(|name| !["__opencl_c_pipes", "__opencl_c_device_enqueue"].contains(name)),
                _ => {}
            }
            let features = device.features.iter().filter(|_| language.0 >= 2);
            let extensions = device.extensions.iter().filter(|name| !clscope_device::is_of_host(name));
            let expected: BTreeSet<_> = extensions.chain(features).map(String::as_str).collect();
            assert_eq!(defined, expected, "{clang}, OpenCL C {language:?}");
        }
    }
}

#[test]
fn another_device_gives_other_extensions_and_another_language() {
    let mut device = DeviceProfile { default_language: (1, 1, 0), ..DeviceProfile::default() };
    device.extensions.retain(|name| name != "cl_khr_fp16");
    device.extensions.push("cl_vendor_trick".into());
    let source = b"#pragma OPENCL EXTENSION cl_vendor_trick : enable
                   #if defined cl_khr_fp16 || !cl_vendor_trick || __OPENCL_C_VERSION__ != 110
                   #error
                   #endif
                   kernel void k(void) {}";
    let compiler =
        Compiler::new(Settings { device, clang: Some(clangs()[0].clone().into()), ..Settings::default() });
    assert_eq!(module(compiler.build(&Source::new(source), "-Werror")).kernels.len(), 1);
}

#[test]
fn each_language_says_what_it_is() {
    let source = Source::new(
        b"#if __OPENCL_C_VERSION__ != EXPECTED || __OPENCL_VERSION__ != 300 || defined __OPTIMIZE__
          #error
          #elif __IMAGE_SUPPORT__ != 1 || __ENDIAN_LITTLE__ != 1
          #error
          #endif
          kernel void k(global float *p) { p[get_global_id(0)] = sqrt(*p); }",
    );
    let languages = [
        "-DEXPECTED=120",
        "-cl-std=CL1.0 -DEXPECTED=100",
        "-cl-std=CL1.1 -DEXPECTED=110",
        "-cl-std=CL2.0 -DEXPECTED=200",
    ];
    for clang in clangs() {
        for options in languages {
            assert_eq!(module(compiler_for(&clang).build(&source, options)).builtins.len(), 2);
        }
    }
}

#[test]
fn the_specifications_constants_are_constant_expressions() {
    let source = Source::new(
        b"constant float scalars[] = {NAN, -NAN, INFINITY, HUGE_VALF, MAXFLOAT};
          constant double widened = NAN;
          constant float4 vector = (float4)(NAN, 0, 0, 0);
          #if __OPENCL_C_VERSION__ == 300 && CLK_UNORM_INT_101010_2 != 0x10E0
          #error
          #endif
          kernel void k(global int *p) { p[0] = as_int(NAN); p[1] = scalars[p[1]] + widened + vector.x; }",
    );
    for clang in clangs() {
        for options in ["-Werror", "-Werror -cl-std=CL3.0"] {
            let dump = module(compiler_for(&clang).build(&source, options)).to_string();
            assert!(dump.contains(&i32::MAX.to_string()), "{clang} {options}: {dump}");
        }
    }
}

const LANGUAGES: [&str; 4] = ["", "-cl-std=CL1.1", "-cl-std=CL2.0", "-cl-std=CL3.0"];

#[test]
fn every_listed_extension_can_be_enabled_and_used_under_werror() {
    let pragma = |name: &str| format!("#pragma OPENCL EXTENSION {name} : enable\n");
    let pragmas: String = DeviceProfile::default().extensions.iter().map(|name| pragma(name)).collect();
    let text = format!(
        "{pragmas}kernel void k(global short *p) {{
           sub_group_barrier(CLK_LOCAL_MEM_FENCE);
           sub_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_sub_group);
           p[0] = sub_group_reduce_add(p[1]) * get_sub_group_size() * get_enqueued_num_sub_groups();
         }}"
    );
    let unlisted = format!("{}{text}", pragma("cl_khr_gl_msaa_sharing"));
    for clang in clangs() {
        let build =
            |text: &str, options: &str| compiler_for(&clang).build(&Source::new(text.as_bytes()), options);
        for language in LANGUAGES {
            let built =
                build(&text, &format!("-Werror {language}")).inspect_err(|error| eprintln!("{error}"));
            let Built { module, log, .. } = built.unwrap();
            assert_eq!((module.unwrap().builtins.len(), &*log), (5, ""), "{clang} {language}");
        }
        let (warned, failed) = (build(&unlisted, "").unwrap().log, failure(build(&unlisted, "-Werror")));
        assert!(warned.starts_with("input.cl:1:26: warning: ") && !warned.contains("subgroup"), "{warned}");
        assert!(failed.starts_with("input.cl:1:26: error: "), "{failed}");
    }
}

#[test]
fn a_program_for_1_2_may_bring_its_own_sub_groups_and_scopes() {
    let source = Source::new(
        b"typedef enum { memory_scope_work_group } memory_scope;
          uint get_sub_group_size(void) { return 1; }
          uint get_enqueued_num_sub_groups(void) { return memory_scope_work_group; }
          kernel void k(global int *p) { p[0] = get_enqueued_num_sub_groups() * get_sub_group_size(); }",
    );
    for clang in clangs() {
        assert_eq!(module(compiler_for(&clang).build(&source, "")).builtins.len(), 0, "{clang}");
    }
}

/// NVIDIA's devices have no generic address space, so their built-ins take private pointers as such.
#[test]
fn a_private_pointer_in_a_symbol_leaves_the_later_parameters_readable() {
    let text = "kernel void k(global atomic_int *p) {
        int old = 0;
        atomic_compare_exchange_strong_explicit(p, &old, 1, memory_order_relaxed, memory_order_relaxed, memory_scope_work_group);
    }";
    for clang in clangs() {
        let device = Preset::find("nvidia").unwrap().profile();
        module(
            Compiler::new(Settings { clang: Some(clang.into()), device, ..Settings::default() })
                .build(&Source::new(text.as_bytes()), "-cl-std=CL3.0"),
        );
    }
}
