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
                // clang knows that these need a later language, and always has 64-bit integers.
                for name in ["cl_khr_subgroups", "cl_khr_depth_images", "__opencl_c_int64"] {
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
