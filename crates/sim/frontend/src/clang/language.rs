//! The header with OpenCL C's own types and constants, for the clang inside Zig, which comes without one.

use std::f64::consts;
use std::fmt::Write;

/// The name under which clang looks for it.
pub(super) const FILE: &str = "opencl-c-base.h";

const ELEMENTS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "half"];

/// Each row's values count up from the number beside it, as those of the host's API do.
const IMAGE_FORMATS: [(u32, &str); 2] = [
    (0x10B0, "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL"),
    (
        0x10D0,
        "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 \
         SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT UNORM_INT24",
    ),
];

const NUMBERS: [(&str, f64); 13] = [
    ("E", consts::E),
    ("LOG2E", consts::LOG2_E),
    ("LOG10E", consts::LOG10_E),
    ("LN2", consts::LN_2),
    ("LN10", consts::LN_10),
    ("PI", consts::PI),
    ("PI_2", consts::FRAC_PI_2),
    ("PI_4", consts::FRAC_PI_4),
    ("1_PI", consts::FRAC_1_PI),
    ("2_PI", consts::FRAC_2_PI),
    ("2_SQRTPI", consts::FRAC_2_SQRT_PI),
    ("SQRT2", consts::SQRT_2),
    ("SQRT1_2", consts::FRAC_1_SQRT_2),
];

const LIMITS: [&str; 10] =
    ["RADIX", "DIG", "MANT_DIG", "MIN_EXP", "MAX_EXP", "MIN_10_EXP", "MAX_10_EXP", "MIN", "MAX", "EPSILON"];

pub(super) fn header() -> String {
    let mut text = include_str!("language.h").to_owned();
    let mut define = |name: &str, value: &str| _ = writeln!(text, "#define {name} {value}");
    for (first, names) in IMAGE_FORMATS {
        for (value, name) in (first..).zip(names.split(' ')) {
            define(&format!("CLK_{name}"), &value.to_string());
        }
    }
    for name in ["size_t", "ptrdiff_t", "intptr_t", "uintptr_t"] {
        text += &reinterpretation(name);
    }
    for element in ELEMENTS {
        text += &match element {
            "float" => vectors(element) + &constants("FLT", "_F", "f", FLOAT_LIMITS),
            "double" => {
                only_with("cl_khr_fp64", &vectors(element)) + &constants("DBL", "", "", DOUBLE_LIMITS)
            }
            "half" => {
                only_with("cl_khr_fp16", &(vectors(element) + &constants("HALF", "_H", "h", HALF_LIMITS)))
            }
            _ => vectors(element),
        };
    }
    text + "#define __half half\n#pragma OPENCL EXTENSION all : disable\n"
}

/// The values of [`LIMITS`].
const HALF_LIMITS: &str = "2 3 11 -13 16 -4 4 0x1p-14h 0x1.ffcp15h 0x1p-10h";
const FLOAT_LIMITS: &str = "2 6 24 -125 128 -37 38 0x1p-126f 0x1.fffffep127f 0x1p-23f";
const DOUBLE_LIMITS: &str = "2 15 53 -1021 1024 -307 308 0x1p-1022 0x1.fffffffffffffp1023 0x1p-52";

fn constants(limit_prefix: &str, number_suffix: &str, literal_suffix: &str, limits: &str) -> String {
    let limits = LIMITS.iter().zip(limits.split(' '));
    let limits = limits.map(|(name, value)| format!("#define {limit_prefix}_{name} {value}\n"));
    let numbers =
        NUMBERS.map(|(name, value)| format!("#define M_{name}{number_suffix} {value}{literal_suffix}\n"));
    limits.chain(numbers).collect()
}

fn vectors(element: &str) -> String {
    let vectors = [2, 3, 4, 8, 16].map(|width| {
        let name = format!("{element}{width}");
        format!(
            "typedef {element} {name} __attribute__((__ext_vector_type__({width})));\n{}",
            reinterpretation(&name)
        )
    });
    reinterpretation(element) + &vectors.concat()
}

fn reinterpretation(name: &str) -> String {
    format!("#define as_{name}(__value) __builtin_astype((__value), {name})\n")
}

fn only_with(extension: &str, text: &str) -> String {
    format!("#ifdef {extension}\n#pragma OPENCL EXTENSION {extension} : enable\n{text}#endif\n")
}
