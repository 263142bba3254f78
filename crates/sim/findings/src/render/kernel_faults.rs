//! clscope's own words for kernel code that the specification leaves undefined.

use super::{Explanation, RelatedLocation, counted};
use crate::{Access, Flaw, KernelFault, Location, Use};

const FINITE_MATH: &str = "-cl-finite-math-only, which -cl-fast-relaxed-math includes, lets the compiler assume \
                           that there is none, so it may also remove `isnan` and `isinf`";

/// Words `fault`. `object` is how a message names the object that it concerns.
pub(super) fn explain<'a>(fault: &'a KernelFault, object: &str) -> Explanation<'a> {
    let action = |access: &Access| format!("{} of {}", access.kind, counted(access.size, "byte"));
    let (message, label, notes): (String, String, &[&str]) = match fault {
        KernelFault::Result { flaw, operation, result, usage, used } => {
            return flawed_result(*flaw, (operation, result), (usage, used));
        }
        KernelFault::MemberOverrun { access, offset, size } => (
            format!("{} leaves the array member that its pointer came from, in {object}", action(access)),
            format!("byte {offset} of a member of {}", counted(*size, "byte")),
            &[
                "it lands in another part of the same object; if that is meant, take the address of the whole struct",
            ],
        ),
        KernelFault::LuckyAlignment { access, needed, declared } => (
            format!("{} in {object} is aligned only by luck", action(access)),
            format!(
                "this type needs a multiple of {needed}, and the variable is only promised a multiple of {declared}"
            ),
            &[
                "declare it with `__attribute__((aligned(N)))` or in a union with the wider type, or use `vload` and `vstore`",
            ],
        ),
        KernelFault::ConstWrite { access } => (
            format!("{} to {object}, which is declared `const`", action(access)),
            String::new(),
            &[
                "a compiler may go on using its first value, or keep it in read-only memory; remove the `const`",
            ],
        ),
        KernelFault::ForeignPrivate { access } => (
            format!("{} in another work-item's {object}", action(access)),
            String::new(),
            &[
                "a pointer to private memory means nothing to other work-items; share the value in local or global memory",
            ],
        ),
        KernelFault::WrongSpace { to } => (
            format!("a pointer into {object} is cast to the {to} address space"),
            String::new(),
            &[
                "a GPU then accesses another memory; keep the pointer generic, or test it with `to_global`, `to_local` or `to_private`",
            ],
        ),
        KernelFault::PrivateAtomic => (
            format!("an atomic function is applied to {object}"),
            String::new(),
            &["atomics are defined only in local and global memory; use a plain variable"],
        ),
        KernelFault::ToleratedCall { function, reason } => (
            format!("this call of `{function}` is invalid: {reason}"),
            String::new(),
            &["the specification leaves that undefined, although devices usually do what was meant"],
        ),
    };
    Explanation { message, label, places: Vec::new(), notes: notes.iter().map(|&note| note.into()).collect() }
}

fn flawed_result<'a>(
    flaw: Flaw,
    (operation, result): (&str, &str),
    (usage, used): (&Use, &'a Location),
) -> Explanation<'a> {
    let undefined = |why: &str| format!("`{operation}` has no defined result: {why}");
    let (message, notes): (String, &[&str]) = match flaw {
        Flaw::OutOfRange => (
            undefined("the type cannot hold that value"),
            &[
                "some devices saturate and others wrap; use a `convert_` function with `_sat`, or clamp the value first",
            ],
        ),
        Flaw::WideFactor => (
            undefined("a factor does not fit in 24 bits"),
            &["some GPUs drop the upper bits, and CPUs keep them; use `*`"],
        ),
        Flaw::WideField => (
            undefined("the field does not lie within the integer"),
            &["keep the sum of the offset and the count within its number of bits"],
        ),
        Flaw::CrossedBounds => (
            undefined("the lower bound is above the upper"),
            &["devices differ in which bound wins; put the bounds in order"],
        ),
        Flaw::FallingEdges => (
            undefined("the first edge must be below the second, and no operand may be a NaN"),
            &["for a falling curve, write `1 - smoothstep(low, high, x)`"],
        ),
        Flaw::Extrapolation => (
            undefined("the weight is not from 0 to 1"),
            &["devices usually extrapolate; `x + (y - x) * a` is sure to"],
        ),
        Flaw::ExtremeOfNan => (
            undefined("an operand is a NaN"),
            &["some devices give the NaN and others the number; `fmin` and `fmax` always give the number"],
        ),
        Flaw::ExtremeOfInfinity => (
            undefined("an operand is infinite"),
            &["devices usually give the expected result; `fmin` and `fmax` are sure to"],
        ),
        Flaw::LargeAngle => (
            undefined("the angle is beyond 65536"),
            &["reduce the angle first, or use the function of full precision"],
        ),
        Flaw::OutsideDomain => (
            undefined("the function has no value there"),
            &[
                "keep the operand inside the domain, as with `fmax(x, 0.0f)`, or use the function of full precision",
            ],
        ),
        Flaw::HugeVector => {
            (undefined("the sum of the squares does not fit in a `float`"), &["use `normalize`"])
        }
        Flaw::RelaxedPower => (
            undefined("the program is built with unsafe math optimisations"),
            &[
                "a device may then compute `exp2(y * log2(x))`, which is a NaN here; treat a base of 0 separately",
            ],
        ),
        Flaw::MakesNonFinite => (
            format!("`{operation}` makes {result} in a program that is built for finite math only"),
            &[FINITE_MATH, "test the operands first, or build without the option"],
        ),
        Flaw::TakesNonFinite => (
            format!(
                "`{operation}` is given a NaN or an infinity in a program that is built for finite math only"
            ),
            &[FINITE_MATH, "use a finite value such as FLT_MAX, or build without the option"],
        ),
        Flaw::SignedOverflow => (
            format!("signed overflow: {operation} does not fit its type"),
            &["if it is meant to wrap, compute in an unsigned type"],
        ),
        Flaw::NonFinite => (format!("`{operation}` makes {result}, which reaches memory"), &[]),
    };
    let effect = match usage {
        Use::Branch => "the result decides this branch".to_owned(),
        Use::Address(access) => format!("the result is part of the address of this {}", access.kind),
        Use::Index => "the result is part of this index".to_owned(),
        Use::Argument { function } => format!("the result is passed to `{function}` here"),
        Use::Store { object, .. } | Use::Copy { object, .. } | Use::Part { object, .. } => match object {
            Some(object) if !object.name.is_empty() => format!("the result reaches `{}` here", object.name),
            _ => "the result reaches global memory here".to_owned(),
        },
    };
    let place = RelatedLocation { role: "use", location: used, label: effect, callers: &[] };
    Explanation {
        message,
        label: if flaw == Flaw::NonFinite || result.is_empty() {
            String::new()
        } else {
            format!("the simulator gave {result}")
        },
        places: (used.line > 0).then_some(place).into_iter().collect(),
        notes: notes.iter().map(|&note| note.into()).collect(),
    }
}
