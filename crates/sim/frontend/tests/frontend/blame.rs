//! A program's own error is told from the simulator's failure to build a valid one.

use std::os::unix::fs::symlink;

use clscope_frontend::{Error, Source};

use crate::{clangs, compiler_for};

fn error(clang: &str, body: &str, options: &str) -> Error {
    let (before, body) = body.split_once('@').unwrap_or(("", body));
    let text = format!("{before}\nkernel void k(global int *p) {{ {body} }}");
    compiler_for(clang).build(&Source::new(text.as_bytes()), options).map(|built| built.log).unwrap_err()
}

/// The text before an `@` goes before the kernel.
#[test]
fn what_other_devices_build_is_unsupported() {
    let brackets = format!("*p = {}1{};", "(".repeat(600), ")".repeat(600));
    let programs = [
        (r#"asm("mov.u32 %0, %laneid;" : "=r"(*p));"#, ""),
        (r#"__asm__("mov.u32 %0, %tid.x;" : "=r"(*p));"#, ""),
        (r#"__asm__("s_nop 0" ::: "vcc");"#, ""),
        ("*p = __builtin_amdgcn_readfirstlane(*p);", ""),
        ("*p = __builtin_cbrtf(*p);", ""),
        ("*p = intel_sub_group_shuffle(*p, 0);", ""),
        ("#ifndef cl_khr_mipmap_image\n#error no mipmaps\n#endif@", "-cl-std=CL2.0"),
        ("enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *p = 1; });", "-cl-std=CL2.0"),
        ("kernel void other(read_only pipe int in) {}@", "-cl-std=CL3.0"),
        (&brackets, ""),
        ("#pragma clang __debug crash@", ""),
        ("", "-cl-std=CLC++2021"),
    ];
    for clang in clangs() {
        for (body, options) in programs {
            let error = error(&clang, body, options);
            assert!(matches!(error, Error::Unsupported(_)), "{clang}: {body}: {error:?}");
            assert!(error.leaves_program_unchecked());
        }
    }
}

#[test]
fn what_no_device_builds_is_the_programs_error() {
    let programs = [
        ("*p = plasma; // error: in asm", ""),
        ("#error no asm for __builtin_x here@", ""),
        ("#include \"absent.h\"@", ""),
        ("*p == 1;", "-Werror"),
        ("*p = N;", "-DN=]"),
        ("struct S; int __attribute__((overloadable)) mine(struct S *);@ *p = mine(0);", ""),
        ("int __mine(int);@ *p = __mine(1);", ""),
    ];
    for clang in clangs() {
        for (body, options) in programs {
            let error = error(&clang, body, options);
            assert!(matches!(error, Error::Failed(_)), "{clang}: {body}: {error:?}");
            assert!(!error.leaves_program_unchecked());
        }
    }
}

#[test]
fn a_pointer_in_a_struct_parameter_is_the_programs_error_only_where_the_language_forbids_it() {
    let source = |space| format!("typedef struct {{ {space} int *p; }} S; kernel void s(S s) {{}}");
    for clang in clangs() {
        for (space, options) in [("global", "-cl-std=CL1.2"), ("private", "-cl-std=CL2.0")] {
            let error = error(&clang, &format!("{}@", source(space)), options);
            assert!(matches!(error, Error::Failed(_)), "{clang}: {space}: {error:?}");
        }
        match compiler_for(&clang).build(&Source::new(source("const global").as_bytes()), "-cl-std=CL2.0") {
            Ok(_) => {}
            Err(Error::Unsupported(log)) => assert!(log.contains("Use a later clang"), "{clang}: {log}"),
            Err(error) => panic!("{clang}: {error:?}"),
        }
    }
}

#[test]
fn a_compiler_that_rejects_its_arguments_is_not_the_programs_fault() {
    let dir = tempfile::tempdir().unwrap();
    let impostor = dir.path().join("clang");
    symlink("/usr/bin/cc", &impostor).unwrap();
    assert!(error(impostor.to_str().unwrap(), "", "").leaves_program_unchecked());
}
