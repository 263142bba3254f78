//! Checks the table against the installed Khronos headers, by having the C compiler compare them.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use clscope_opencl::{Dispatch, Function, Len, MAX_PARAMS, Pass, Token, Type, names, structs};

const PRELUDE: &str = "#define CL_TARGET_OPENCL_VERSION 300
#define CL_ENABLE_BETA_EXTENSIONS
#include <stddef.h>
#include <CL/cl_icd.h>
#include <CL/cl_ext.h>
#include <type_traits>
template <class T> constexpr int shape() { return std::is_pointer<T>() ? 8 : std::is_signed<T>() ? -(int)sizeof(T) : sizeof(T); }
template <> constexpr int shape<void>() { return 0; }
template <int...> struct Shapes {};
template <class R, class... P> Shapes<shape<R>(), shape<P>()...> shapes(R (*)(P...));
";

fn cpp(flags: &[&str], body: &str) -> String {
    let mut compiler = Command::new("c++");
    compiler
        .args(flags)
        .args(["-w", "-x", "c++", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = compiler.spawn().unwrap();
    write!(child.stdin.take().unwrap(), "{PRELUDE}{body}").unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A value's size, negative if it is signed.
fn shape(of: Type) -> i32 {
    let is_signed = matches!(of, Type::Int | Type::Status) || of == Type::Enum(&names::EXECUTION_STATUS);
    if is_signed { -4 } else { of.size() as i32 }
}

#[test]
fn signatures_and_dispatch_order_match() {
    let headers = cpp(&["-E"], "");
    let declares = |pattern: String| headers.contains(&pattern);
    let (mut body, mut signatures, mut slots) = (String::new(), 0, 0);
    for row in Function::all().map(Function::row) {
        let name = row.name;
        if let Some(slot) = row.slot.filter(|_| declares(format!("{name};"))) {
            writeln!(body, "static_assert(offsetof(cl_icd_dispatch, {name}) == {slot} * 8, \"{name}\");")
                .unwrap();
            slots += 1;
        }
        // Headers have either signature of a provisional function, depending on their age.
        let is_provisional = Function::all().any(|other| other.name() == name && other.row().until.is_some());
        if declares(format!("\n{name}(")) && !is_provisional {
            let params =
                row.params.iter().map(|param| if let Pass::Value(of) = param.pass { shape(of) } else { 8 });
            let shapes: Vec<_> = [row.returns.map_or(0, shape)]
                .into_iter()
                .chain(params)
                .map(|shape| shape.to_string())
                .collect();
            writeln!(
                body,
                "static_assert(std::is_same<decltype(shapes({name})), Shapes<{}>>(), \"{name}\");",
                shapes.join(", ")
            )
            .unwrap();
            signatures += 1;
        }
    }
    assert!(
        slots >= 149 && signatures >= 170,
        "only {slots} slots and {signatures} signatures were compared"
    );
    assert_eq!(size_of::<Dispatch>(), 8 * Dispatch::FUNCTIONS.len());
    cpp(&["-fsyntax-only"], &body);
}

#[test]
fn constants_and_layouts_match() {
    let groups = [
        &names::STATUS,
        &names::MEM_FLAGS,
        &names::MAP_FLAGS,
        &names::DEVICE_TYPE,
        &names::COMMAND_QUEUE_PROPERTIES,
        &names::BUILD_STATUS,
    ];
    let tokens = Token::all().iter().map(|token| (token.value.into(), token.name));
    let mut body = String::new();
    for (value, name) in groups.iter().flat_map(|group| group.0.iter().copied()).chain(tokens) {
        writeln!(body, "#ifdef {name}\nstatic_assert((long long){name} == {value}, \"{name}\");\n#endif")
            .unwrap();
    }
    for layout in structs::ALL {
        writeln!(body, "static_assert(sizeof({0}) == {1}, \"{0}\");", layout.name, layout.size).unwrap();
        for field in layout.fields {
            writeln!(
                body,
                "static_assert(offsetof({}, {1}) == {2}, \"{1}\");",
                layout.name, field.name, field.offset
            )
            .unwrap();
        }
    }
    cpp(&["-fsyntax-only"], &body);
}

#[test]
fn each_length_comes_from_a_parameter_that_can_give_one() {
    for function in Function::all() {
        let params = function.params();
        assert!(params.len() <= MAX_PARAMS);
        let is_number = |index: usize| matches!(params[index].pass, Pass::Value(Type::UInt | Type::Size));
        for (index, param) in params.iter().enumerate() {
            let is_sound = match param.pass {
                Pass::In { len, .. } | Pass::Out { len, .. } | Pass::Keyed { len, .. } => match len {
                    Len::Param(count) | Len::Bytes(count) => is_number(count),
                    Len::Written { capacity, count } => {
                        is_number(capacity)
                            && matches!(
                                params[count].pass,
                                Pass::Out { of: Type::UInt | Type::Size, len: Len::Fixed(1) }
                            )
                    }
                    Len::Fixed(_) | Len::AtMost(_) => true,
                },
                Pass::Bytes { size: count } | Pass::Texts { count, .. } => is_number(count),
                Pass::Callback => ["user_data", "args"].contains(&params[index + 1].name),
                _ => true,
            };
            assert!(is_sound, "{} of {}", param.name, function.name());
        }
    }
}

#[test]
fn an_images_limits_are_narrower_than_its_other_requirements() {
    let size = |token: u32| Token::find(token.into()).and_then(|token| token.selects).map(Type::size);
    assert_eq!(size(clscope_opencl::CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT), Some(4));
    assert_eq!(size(clscope_opencl::CL_IMAGE_REQUIREMENTS_SIZE_EXT), Some(8));
}

#[test]
fn the_ids_that_recordings_hold_never_change() {
    let released = Function::all().take(278).map(Function::name).collect::<Vec<_>>().join(" ");
    let digest =
        released.bytes().fold(0_u64, |digest, byte| digest.wrapping_mul(31).wrapping_add(byte.into()));
    assert_eq!(
        digest, 10_765_610_353_900_405_494,
        "functions may only be appended to xtask/overlay/functions.txt"
    );
}
