//! The macros that kernels see are exactly those of the feature table.

use std::collections::BTreeSet;

use clscope_frontend::Source;
use clscope_frontend::features::{EXTENSIONS, FEATURES, LANGUAGE_VERSIONS, clang_arguments};

use crate::{clangs, compiler_for, module, run_clang, words};

#[test]
fn predefined_macros_match_the_table() {
    for clang in clangs() {
        for language in LANGUAGE_VERSIONS.iter().copied().chain([(2, 0, 0)]) {
            let arguments = [clang_arguments(language), words("-E -dM")].concat();
            let macros = String::from_utf8(run_clang(&clang, &arguments, "")).unwrap();
            let names = macros.lines().filter_map(|line| line.split(' ').nth(1));
            let is_feature = |name: &&str| name.starts_with("cl_") || name.starts_with("__opencl_c_");
            let mut defined: BTreeSet<_> = names.filter(is_feature).collect();
            // clang's header steers itself with this one.
            defined.remove("__opencl_c_named_address_space_builtins");
            let features = if language.0 >= 2 { FEATURES } else { &[] };
            let mut expected: BTreeSet<_> =
                EXTENSIONS.iter().chain(features).map(|feature| feature.name).collect();
            if language.0 == 1 {
                expected.retain(|name| !name.starts_with("cl_khr_subgroup"));
                // clang knows that depth images need 1.2, and always has 64-bit integers.
                for name in ["cl_khr_depth_images", "__opencl_c_int64"] {
                    defined.remove(name);
                    expected.remove(name);
                }
            }
            if language.0 == 2 {
                // Older headers take these for granted.
                defined.retain(|name| !["__opencl_c_pipes", "__opencl_c_device_enqueue"].contains(name));
            }
            assert_eq!(defined, expected, "{clang}, OpenCL C {language:?}");
        }
    }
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

#[test]
fn without_sub_groups_their_names_are_the_programs() {
    let source = Source::new(
        b"#ifndef cl_khr_subgroup_extended_types
          short sub_group_reduce_add(short value) { return value; }
          uint get_sub_group_size(void) { return 1; }
          #endif
          kernel void k(global short *p) { p[0] = sub_group_reduce_add(p[1]) * get_sub_group_size(); }",
    );
    for clang in clangs() {
        for (options, builtins) in [("", 0), ("-cl-std=CL2.0", 2), ("-cl-std=CL3.0", 2)] {
            let module = module(compiler_for(&clang).build(&source, options));
            assert_eq!(module.builtins.len(), builtins, "{clang} {options}");
        }
    }
}
