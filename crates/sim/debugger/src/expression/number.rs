//! Scalars, with C's conversions and arithmetic.

use clscope_builtins::float::Precision;
use clscope_ir::Numeric;

use crate::Result;

/// A scalar of OpenCL C.
#[derive(Clone, Copy)]
pub struct Number {
    pub numeric: Numeric,
    /// The bit pattern, zero-extended.
    pub bits: u64,
    /// The bits of it that are undefined.
    pub undefined: u64,
}

fn precision(numeric: Numeric) -> Option<Precision> {
    match numeric {
        Numeric::Half => Some(Precision::Half),
        Numeric::Float => Some(Precision::Single),
        Numeric::Double => Some(Precision::Double),
        _ => None,
    }
}

/// The bits that a type has.
pub fn mask(numeric: Numeric) -> u64 {
    u64::MAX >> (64 - 8 * numeric.size())
}

/// C's integer promotion.
pub fn promoted(numeric: Numeric) -> Numeric {
    if numeric.is_float() || numeric.size() >= 4 { numeric } else { Numeric::Int }
}

/// C's usual arithmetic conversions.
pub fn common(left: Numeric, right: Numeric) -> Numeric {
    let rank = |numeric: &Numeric| (numeric.is_float(), numeric.size(), !numeric.is_signed());
    std::cmp::max_by_key(promoted(left), promoted(right), rank)
}

impl Number {
    /// `value` converted to `numeric`.
    pub fn integer(numeric: Numeric, value: i128) -> Self {
        match numeric {
            Numeric::Bool => Self { numeric, bits: (value != 0).into(), undefined: 0 },
            _ if numeric.is_float() => Self::real(numeric, value as f64),
            _ => Self { numeric, bits: value as u64 & mask(numeric), undefined: 0 },
        }
    }

    /// `value` converted to `numeric`.
    pub fn real(numeric: Numeric, value: f64) -> Self {
        match precision(numeric) {
            Some(precision) => Self { numeric, bits: precision.encode(value), undefined: 0 },
            None if numeric == Numeric::Bool => Self::integer(numeric, (value != 0.0).into()),
            None => Self::integer(numeric, value as i128),
        }
    }

    /// The value of an integer.
    pub fn as_integer(self) -> i128 {
        let unused = 64 - 8 * self.numeric.size();
        if self.numeric.is_signed() {
            ((self.bits << unused) as i64 >> unused).into()
        } else {
            self.bits.into()
        }
    }

    pub fn as_real(self) -> f64 {
        precision(self.numeric).map_or(self.as_integer() as f64, |precision| precision.decode(self.bits))
    }

    /// The same number, wholly undefined if any of `sources` is in part.
    pub fn tainted_by(self, sources: &[Self]) -> Self {
        let is_tainted = sources.iter().any(|source| source.undefined != 0);
        Self { undefined: if is_tainted { mask(self.numeric) } else { 0 }, ..self }
    }

    pub fn convert(self, to: Numeric) -> Self {
        if self.numeric.is_float() {
            return Self::real(to, self.as_real()).tainted_by(&[self]);
        }
        let converted = Self::integer(to, self.as_integer());
        if to.is_float() || to == Numeric::Bool {
            return converted.tainted_by(&[self]);
        }
        // Between integers, the undefined bits are cut or extended as the others are.
        Self {
            undefined: Self::integer(to, Self { bits: self.undefined, ..self }.as_integer()).bits,
            ..converted
        }
    }

    /// Applies a comparison, if `operator` is one, to numbers of one type.
    pub fn compare(self, operator: &str, other: Self) -> Option<bool> {
        let order = match self.numeric.is_float() {
            true => self.as_real().partial_cmp(&other.as_real()),
            false => Some(self.as_integer().cmp(&other.as_integer())),
        };
        Some(match operator {
            "==" => order.is_some_and(|order| order.is_eq()),
            "!=" => order.is_none_or(|order| order.is_ne()),
            "<" => order.is_some_and(|order| order.is_lt()),
            "<=" => order.is_some_and(|order| order.is_le()),
            ">" => order.is_some_and(|order| order.is_gt()),
            ">=" => order.is_some_and(|order| order.is_ge()),
            _ => return None,
        })
    }

    /// Applies an arithmetic operator to numbers of one type.
    pub fn apply(self, operator: &str, other: Self) -> Result<Self> {
        if self.numeric.is_float() {
            let (a, b) = (self.as_real(), other.as_real());
            let result = match operator {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                _ => return Err(format!("`{operator}` needs integers")),
            };
            return Ok(Self::real(self.numeric, result).tainted_by(&[self, other]));
        }
        let (a, b) = (self.as_integer(), other.as_integer());
        let count = b as u32 % (8 * self.numeric.size());
        let result = match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a.wrapping_mul(b),
            "/" | "%" if other.undefined != 0 => 0,
            "/" | "%" if b == 0 => return Err("division by zero".to_owned()),
            "/" => a / b,
            "%" => a % b,
            "<<" => a << count,
            ">>" => a >> count,
            "|" => a | b,
            "^" => a ^ b,
            _ => {
                // `&` with defined zeros is how the defined part of a value is picked out.
                let may_be_set = (self.bits | self.undefined) & (other.bits | other.undefined);
                let undefined = (self.undefined | other.undefined) & may_be_set;
                return Ok(Self { undefined, ..Self::integer(self.numeric, a & b) });
            }
        };
        Ok(Self::integer(self.numeric, result).tainted_by(&[self, other]))
    }
}
