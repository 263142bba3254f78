//! Element types: their values as text and as little-endian bytes.

use half::f16;

use crate::error::shown;

/// The base in which integers are read and printed. A number that starts with `0x` is hexadecimal in either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Radix {
    #[default]
    Decimal,
    Hexadecimal,
}

/// The type of an argument's values, named as in OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Element {
    /// Every type.
    pub const ALL: [Self; 11] = [
        Self::Char,
        Self::UChar,
        Self::Short,
        Self::UShort,
        Self::Int,
        Self::UInt,
        Self::Long,
        Self::ULong,
        Self::Half,
        Self::Float,
        Self::Double,
    ];

    /// Its name in a header.
    pub fn name(self) -> &'static str {
        ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"]
            [self as usize]
    }

    /// The type with this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.name() == name)
    }

    /// The default for a parameter whose type `clGetKernelArgInfo` calls `type_name`, such as `float4*`.
    pub fn of_parameter(type_name: &str) -> Option<Self> {
        let pointee = type_name.split(['*', '[']).next()?.split("__attribute__").next()?;
        let scalar = pointee.trim().trim_start_matches("_Atomic(").trim_end_matches(')');
        let scalar = scalar.trim_start_matches("atomic_").trim_end_matches(|c: char| c.is_ascii_digit());
        match scalar {
            "void" => Some(Self::UChar),
            "flag" if pointee.starts_with("atomic_") => Some(Self::Int),
            _ => Self::named(&scalar.replace("unsigned ", "u").replace("signed ", "")),
        }
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::Double => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// The bits of the element that `bytes` starts with.
    pub fn bits(self, bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..self.size()].copy_from_slice(&bytes[..self.size()]);
        u64::from_le_bytes(word)
    }

    /// The value of a floating-point element.
    pub fn to_float(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).to_f64(),
            Self::Float => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the floating-point element nearest to `value`.
    pub(crate) fn round(self, value: f64) -> u64 {
        match self {
            Self::Half => f16::from_f64(value).to_bits().into(),
            Self::Float => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The bits of a value.
    pub(crate) fn parse(self, word: &str, radix: Radix) -> Result<u64, String> {
        if !self.is_float() {
            return Ok(self.parse_integer(word, radix)? as u64);
        }
        let value = parse_float(word)?;
        let bits = match self {
            // Rounding twice, by way of a double, could give another float than the compiler's.
            Self::Float => word
                .trim_end_matches(['f', 'F'])
                .parse()
                .map_or(self.round(value), |it: f32| it.to_bits().into()),
            _ => self.round(value),
        };
        let meant_infinity = word.to_ascii_lowercase().contains("inf");
        if self.to_float(bits).is_infinite() && !meant_infinity {
            return Err(format!("{} is too large for `{}`", shown(word), self.name()));
        }
        Ok(bits)
    }

    /// An integer that fits. As in C, `-1` is the largest unsigned value, and hexadecimal gives any bits.
    pub(crate) fn parse_integer(self, word: &str, radix: Radix) -> Result<i128, String> {
        let (value, read_as) = parse_integer(word, radix).ok_or_else(|| {
            let base = if radix == Radix::Hexadecimal { "hexadecimal " } else { "" };
            format!("{} is not a {base}whole number, which `{}` needs", shown(word), self.name())
        })?;
        let span = 1_i128 << (8 * self.size());
        let end = if self.is_signed() && read_as == Radix::Decimal { span / 2 } else { span };
        if !(-span / 2..end).contains(&value) {
            return Err(format!("{} does not fit in `{}`", shown(word), self.name()));
        }
        Ok(value)
    }

    /// A value as a dump prints it.
    pub fn format(self, bits: u64, radix: Radix) -> String {
        let unused = 64 - 8 * self.size();
        if self.is_float() {
            six_digits(self.to_float(bits))
        } else if radix == Radix::Hexadecimal {
            format!("0x{bits:0digits$x}", digits = 2 * self.size())
        } else if self.is_signed() {
            ((bits << unused) as i64 >> unused).to_string()
        } else {
            bits.to_string()
        }
    }

    /// A value with all the digits that tell it from its neighbours.
    pub fn format_exactly(self, bits: u64, radix: Radix) -> String {
        match self {
            Self::Half | Self::Float => format!("{:?}", self.to_float(bits) as f32),
            Self::Double => format!("{:?}", self.to_float(bits)),
            _ => self.format(bits, radix),
        }
    }
}

/// A signed integer, and the base in which it was read.
pub(crate) fn parse_integer(word: &str, radix: Radix) -> Option<(i128, Radix)> {
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    let prefixed = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let radix = if prefixed.is_some() { Radix::Hexadecimal } else { radix };
    let digits = Some(prefixed.unwrap_or(unsigned)).filter(|digits| !digits.starts_with(['-', '+']))?;
    let magnitude = i128::from_str_radix(digits, if radix == Radix::Hexadecimal { 16 } else { 10 }).ok()?;
    Some((if word.starts_with('-') { -magnitude } else { magnitude }, radix))
}

/// A number as in C, `nan` and `inf` included.
pub(crate) fn parse_float(word: &str) -> Result<f64, String> {
    let without_suffix = || word.strip_suffix(['f', 'F'])?.parse().ok();
    word.parse().ok().or_else(without_suffix).ok_or_else(|| format!("{} is not a number", shown(word)))
}

/// C's `%g`.
fn six_digits(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if !value.is_finite() {
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    }
    let trimmed = |number: &str| match number.contains('.') {
        true => number.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => number.to_owned(),
    };
    let scientific = format!("{value:.5e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("`{:e}` prints an exponent");
    match exponent.parse::<i32>().expect("an exponent is a number") {
        exponent @ -4..6 => trimmed(&format!("{value:.decimals$}", decimals = (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}
