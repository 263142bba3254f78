//! Conversion between any two scalar types, in any rounding mode, with or without saturation.

use crate::Scalar;
use crate::float::Rounding;

/// One of the `convert_` functions, or the conversion inside `vload_half` or `vstore_half`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conversion {
    /// The operand's type.
    pub from: Scalar,
    /// The result's type.
    pub to: Scalar,
    /// How a value that the result's type does not have is rounded.
    pub rounding: Rounding,
    /// Whether an integer outside the result's range saturates, rather than wraps.
    pub saturate: bool,
}

impl Conversion {
    /// The conversion that a cast does.
    pub fn cast(from: Scalar, to: Scalar) -> Self {
        let rounding = match to {
            Scalar::Int(_) => Rounding::TowardZero,
            Scalar::Float(_) => Rounding::NearestEven,
        };
        Self { from, to, rounding, saturate: false }
    }

    /// The conversion that a name such as `convert_uchar4_sat_rte` stands for.
    pub fn from_name(name: &str, from: Scalar) -> Option<Self> {
        let mut parts = name.strip_prefix("convert_")?.split('_');
        let to = Scalar::from_name(parts.next()?.trim_end_matches(|c: char| c.is_ascii_digit()))?;
        let mut conversion = Self::cast(from, to);
        for modifier in parts {
            match modifier {
                "sat" => conversion.saturate = true,
                mode => conversion.rounding = Rounding::from_suffix(mode)?,
            }
        }
        Some(conversion)
    }

    /// Converts one value.
    ///
    /// The specification leaves a floating-point value outside an integer's range to the implementation
    /// unless `_sat` is given. Here it saturates either way, and NaN becomes 0.
    pub fn apply(self, pattern: u64) -> u64 {
        match (self.from, self.to) {
            (Scalar::Int(from), Scalar::Int(to)) => {
                let value = from.decode(pattern);
                to.wrap(if self.saturate { to.saturate(value) } else { value })
            }
            (Scalar::Int(from), Scalar::Float(to)) => {
                let value = from.decode(pattern);
                to.round(value < 0, value.unsigned_abs() as u64, 0, self.rounding)
            }
            (Scalar::Float(from), Scalar::Int(to)) => {
                let value = from.decode(pattern);
                let whole = match self.rounding {
                    Rounding::NearestEven => value.round_ties_even(),
                    Rounding::TowardZero => value,
                    Rounding::TowardPositive => value.ceil(),
                    Rounding::TowardNegative => value.floor(),
                };
                let widened = if to.signed { i128::from(whole as i64) } else { i128::from(whole as u64) };
                to.wrap(to.saturate(widened))
            }
            (Scalar::Float(from), Scalar::Float(to)) => {
                to.encode_rounded(from.decode(pattern), self.rounding)
            }
        }
    }
}
