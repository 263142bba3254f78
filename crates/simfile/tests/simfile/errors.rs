//! Bad files: each error names the line and the cause.

use std::fs::File;

use clscope_simfile::{MAX_FILE_BYTES, MAX_HEADERS, SimFile};

use crate::{LAUNCH, parse, values};

#[track_caller]
fn assert_refused(text: &str, line: usize, cause: &str) {
    let error = values(text).expect_err(text);
    assert!(error.starts_with(&format!("t.sim:{line}: ")) && error.contains(cause), "{text}\n{error}");
}

#[test]
fn a_bad_launch_is_refused() {
    for (text, line, cause) in [
        ("", 1, "expected the program's path, found the end of the file"),
        ("k.cl\n4 1 1\n", 2, "expected the kernel's name, found `4`"),
        ("my kernel.cl\nk\n", 1, "needs quotation marks"),
        ("k.cl\nk\n4 1 1\n2 1\n\n", 4, "expected three local sizes, found the end"),
        ("k.cl\nk\n4 0 1\n", 3, "bad global size: it must be at least 1"),
        ("k.cl\nk\n4 1 1\r\n-2 1 1", 4, "bad local size: `-2`"),
        ("k.cl\nk\n4294967296 4294967296 1", 3, "overflows"),
        ("k.cl\nk\n4 1 1\n2 1 1 1", 4, "expected a header"),
        ("\"k.cl\nk", 1, "quotation mark is not closed"),
        ("<launch version=5 novelty>", 1, "format 5"),
        ("<launch version=3>\n<size=4>", 2, "or `<link program=...>`"),
        ("<launch version=3>\n<link options=-w>", 2, "needs `program=...`"),
        ("<size=4>", 1, "expected the program's path"),
        ("<launch version=2 dimensions=1>\nk.cl k\n4 2 1", 3, "past dimensions=1"),
    ] {
        assert_refused(text, line, cause);
    }
}

#[test]
fn a_bad_argument_is_refused() {
    for (argument, line, cause) in [
        ("<svm=fine size=0>", 5, "bad `size`: it must be at least 1"),
        ("<fill=0>", 5, "needs `size="),
        ("<size=4 size=8>", 5, "given twice"),
        ("<size = 4>", 5, "without spaces"),
        ("<size=4\nbogus>", 6, "unknown word `bogus`"),
        ("<size=4 fill=0\n<size=4>", 5, "no closing `>`"),
        ("<size=4> 1 >", 5, "closes no header"),
        ("<size=4 ro wo>", 5, "`ro` and `wo` cannot"),
        ("<size=4 int float>", 5, "`int` and `float` cannot"),
        ("<size=4 fill=0 noinit>", 5, "`fill` and `noinit` cannot"),
        ("<null dump>", 5, "`dump` has no meaning for a null pointer"),
        ("<size=6 fill=0>", 5, "not a whole number of `int`"),
        ("<size=8>", 5, "takes 2 `int` values"),
        ("<size=8> 1", 5, "has only 1"),
        ("<size=8> 1\n# two\n2\n3", 8, "surplus value `3`"),
        ("<size=8 fill=0>\n1", 6, "surplus value `1`"),
        ("<size=8>\n1, 2", 6, "`1,` is not a whole number"),
        ("<size=4> 1.5", 5, "`1.5` is not a whole number"),
        ("<size=4> --1", 5, "`--1` is not a whole number"),
        ("<size=4> 2147483648", 5, "does not fit in `int`"),
        ("<size=1 uchar> 256", 5, "does not fit in `uchar`"),
        ("<size=4 float> 1e39", 5, "too large for `float`"),
        ("<size=4 float> 1,5", 5, "`1,5` is not a number"),
        ("<size=12 range=0:2:5>", 5, "would end at 4, not 5"),
        ("<size=12 float range=0:1:3>", 5, "would end at 2, not 3"),
        ("<size=12 range=0:2>", 5, "not START:STEP:END"),
        ("<size=4 file=missing.bin>", 5, "cannot read missing.bin"),
        ("<same=a>", 5, "no earlier header has the name `a`"),
        ("<size=8 noinit name=a>\n<in=a offset=4 size=8>", 6, "do not fit in `a`"),
        ("<image=2d extent=4 order=r channel=float>", 5, "takes 2 numbers"),
        ("<sampler filter=cubic>", 5, "not one of nearest, linear"),
    ] {
        assert_refused(&format!("{LAUNCH}{argument}"), line, cause);
    }
}

#[test]
fn the_limits_are_enforced() {
    let headers = |count| format!("{LAUNCH}{}", "<null>\n".repeat(count));
    assert_eq!(parse(&headers(MAX_HEADERS)).unwrap().arguments.len(), MAX_HEADERS);
    assert_refused(&headers(MAX_HEADERS + 1), MAX_HEADERS + 5, "limit of 4096 headers");

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("huge.sim");
    File::create(&path).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert!(SimFile::read(&path).unwrap_err().to_string().ends_with("larger than the limit of 256 MiB"));
}
