//! Build options, the build log, and finding clang.

use clscope_frontend::{Error, Source};

use crate::{build, clangs, compiler_for, failure, module, refusal};

const EMPTY: &str = "kernel void k(void) {}";

#[test]
fn macros_arrive_however_they_are_spelt() {
    let source = r#"
#if A != 1 || B != 2 || SUM != 3 || SEPARATOR != ',' || F(4) != 4 || defined GONE || QUOTED != 5
#error
#endif
_Static_assert(sizeof(TEXT) == 4, "");
kernel void k(void) {}"#;
    let options = r#" -DA  -D B=2 -D "SUM=(1 + 2)" -DSEPARATOR=',' -D F(x)=x -DGONE -U GONE '-DQUOTED=(2 + 3)'
        -DTEXT=\"a\ b\" "#;
    assert_eq!(module(build(source, options)).kernels.len(), 1);
}

#[test]
fn every_standard_option_is_accepted_silently() {
    let options = "-cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt \
                   -cl-opt-disable -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-mad-enable \
                   -cl-no-signed-zeros -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math \
                   -Werror -cl-kernel-arg-info -g -I nowhere";
    let source = b"#ifndef __FAST_RELAXED_MATH__\n#error\n#endif\nkernel void k(global float *p) { *p = -sin(*p) / 3.0; }";
    for clang in clangs() {
        assert_eq!(compiler_for(&clang).build(&Source::new(source), options).unwrap().log, "");
    }
}

#[test]
fn invalid_options_are_told_from_compile_errors() {
    for (options, reason) in [
        ("-invalid", "unknown option `-invalid`"),
        ("-cl-fast", "unknown option `-cl-fast`"),
        ("-Xclang -load", "unknown option `-Xclang`"),
        ("-Wp,-v", "unknown option `-Wp,-v`"),
        ("stray", "unknown option `stray`"),
        ("-cl-std=CL1.5", "the languages are"),
        ("-D", "`-D` needs a value"),
        ("-D -w", "needs a macro's name"),
        ("-I \"open", "never closed"),
    ] {
        let result = build(EMPTY, options).map(|built| built.log);
        assert!(
            matches!(&result, Err(Error::InvalidOptions(text)) if text.contains(reason)),
            "{options}: {result:?}"
        );
    }
}

#[test]
fn vendor_options_are_noted_whether_or_not_the_build_succeeds() {
    let note = "note: ignoring the vendor-specific option `-cl-nv-verbose`\n";
    assert_eq!(build(EMPTY, "-cl-nv-verbose").unwrap().log, note);
    assert!(failure(build("oops", "-cl-nv-verbose")).starts_with(note));
}

#[test]
fn warnings_are_logged_hidden_or_fatal() {
    let source = "kernel void k(global int *p) { *p == 1; }";
    assert!(build(source, "").unwrap().log.starts_with("input.cl:1:35: warning: "));
    assert_eq!(build(source, "-w -Werror").unwrap().log, "");
    assert!(failure(build(source, "-Werror")).starts_with("input.cl:1:35: error: "));
}

#[test]
fn what_drivers_only_warn_of_builds_on_every_clang() {
    let source =
        Source::new(b"void f(global uint *p) {} kernel void k(global float *p) { f(p); long n = p; }");
    for clang in clangs() {
        assert_eq!(compiler_for(&clang).build(&source, "").unwrap().log.matches("warning: ").count(), 2);
    }
}

#[test]
fn a_missing_or_broken_clang_comes_with_advice() {
    let source = Source::new(EMPTY.as_bytes());
    for missing in ["clang-none", "/", "/no/such/clang"] {
        let result = compiler_for(missing).build(&source, "").map(|built| built.log);
        assert!(
            matches!(&result, Err(Error::NoCompiler(text)) if text.contains("Install clang 14")),
            "{result:?}"
        );
    }
    assert!(refusal(compiler_for("true").build(&source, "")).contains("gave no result"));
}
