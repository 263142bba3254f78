//! The facts of kernel code that the specification leaves undefined, although it works on some devices.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use crate::{Access, Kind, Location, Severity, Space, Use};

/// What the kernel did. The object that it concerns is beside it in [`Detail::Kernel`](crate::Detail).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum KernelFault {
    /// The operation at the finding's site has a `flaw`, and its result had an effect at `used`.
    /// `operation` shows its operands, as in `mul24(20000000, 3)`, and `result` is what the simulator gave, or empty.
    Result { flaw: Flaw, operation: String, result: String, usage: Box<Use>, used: Box<Location> },
    /// An access `offset` bytes from the start of a struct's array member of `size` bytes, through a pointer to it.
    MemberOverrun { access: Access, offset: i64, size: u64 },
    /// An access that needs `needed` bytes of alignment, in a variable that is only promised `declared`.
    LuckyAlignment { access: Access, needed: u64, declared: u64 },
    /// A write to a variable that is declared `const`.
    ConstWrite { access: Access },
    /// An access through a pointer to another work-item's private variable.
    ForeignPrivate { access: Access },
    /// A pointer into the object was cast to the address space `to`, which the object is not in.
    WrongSpace { to: Space },
    /// An atomic function was applied to private memory.
    PrivateAtomic,
    /// A call of `function` that the specification forbids for `reason`, and that known devices tolerate.
    ToleratedCall { function: String, reason: String },
}

/// Why the result of an operation cannot be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Flaw {
    /// A floating-point value is converted to an integer type that cannot hold it.
    OutOfRange,
    /// A factor of `mul24` or `mad24` has more than 24 bits.
    WideFactor,
    /// The field of a `bitfield_` function does not lie within its integer.
    WideField,
    /// The lower bound of `clamp` is above the upper.
    CrossedBounds,
    /// The edges of `smoothstep` do not rise, or an operand is a NaN.
    FallingEdges,
    /// The weight of `mix` is not from 0 to 1.
    Extrapolation,
    /// An operand of `min` or `max` is a NaN.
    ExtremeOfNan,
    /// An operand of `min` or `max` is infinite.
    ExtremeOfInfinity,
    /// The angle of a `half_` or `native_` function is too large.
    LargeAngle,
    /// A `half_` or `native_` function is applied where its mathematical function has no value.
    OutsideDomain,
    /// The sum of the squares in `fast_normalize` overflows.
    HugeVector,
    /// Zero is raised to the power of zero, in a program that is built with unsafe math optimisations.
    RelaxedPower,
    /// The operation makes a NaN or an infinity, in a program that is built for finite math only.
    MakesNonFinite,
    /// The operation is given one, in such a program.
    TakesNonFinite,
    /// A signed integer overflows, in a vector or in optimised code.
    SignedOverflow,
    /// The operation makes a NaN or an infinity. That is well defined, and only reported on request.
    NonFinite,
}

impl Flaw {
    /// Whether correct programs have it in many places, with the same result on every known device.
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::Extrapolation | Self::ExtremeOfInfinity)
    }
}

impl KernelFault {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Result { flaw: Flaw::SignedOverflow, .. } => Kind::Arithmetic,
            Self::Result { flaw: Flaw::NonFinite, .. } => Kind::NonFinite,
            Self::Result { .. } => Kind::UndefinedResult,
            Self::MemberOverrun { .. } => Kind::OutOfBounds,
            Self::LuckyAlignment { .. } => Kind::Misaligned,
            Self::ConstWrite { .. }
            | Self::ForeignPrivate { .. }
            | Self::WrongSpace { .. }
            | Self::PrivateAtomic
            | Self::ToleratedCall { .. } => Kind::InvalidOperation,
        }
    }

    pub(crate) fn severity(&self) -> Severity {
        match self {
            Self::Result { .. }
            | Self::MemberOverrun { .. }
            | Self::LuckyAlignment { .. }
            | Self::ToleratedCall { .. } => Severity::Warning,
            Self::ConstWrite { .. }
            | Self::ForeignPrivate { .. }
            | Self::WrongSpace { .. }
            | Self::PrivateAtomic => Severity::Error,
        }
    }

    /// What tells it apart from other faults at the same site, without the values of this occurrence.
    pub(crate) fn variety(&self) -> impl std::hash::Hash {
        (discriminant(self), if let Self::Result { flaw, .. } = self { Some(*flaw) } else { None })
    }
}
