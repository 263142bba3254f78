//! The type of a value in memory: how far apart two such values are, how they sort, and how they are printed.

use clscope_builtins::Integer;
use clscope_builtins::float::Precision;

/// The type of a value. Its bits travel in the low bits of a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Number {
    /// An integer of so many bytes.
    Signed(u8),
    Unsigned(u8),
    /// A signed channel of an image, whose two least values both stand for -1.
    Normalized(u8),
    Float(Precision),
    /// Bytes that are probably a floating-point value, and may be an integer. A small negative integer has the bits
    /// of a NaN, so only the NaNs that processors make count as equal.
    FloatBits(Precision),
    /// A pixel of so many bytes, so many of whose bits hold its channels.
    Packed(u8, u8),
}

impl Number {
    pub fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Normalized(size) | Self::Unsigned(size) | Self::Packed(size, _) => {
                size.into()
            }
            Self::Float(precision) | Self::FloatBits(precision) => precision.bits() as usize / 8,
        }
    }

    pub fn precision(self) -> Option<Precision> {
        if let Self::Float(precision) | Self::FloatBits(precision) = self { Some(precision) } else { None }
    }

    fn integer(self) -> Integer {
        Integer {
            bits: 8 * self.size() as u32,
            signed: matches!(self, Self::Signed(_) | Self::Normalized(_)),
        }
    }

    /// One pattern for all that stand for the same value: the NaNs, the two zeros, and a channel's two forms of -1.
    pub fn canonical(self, bits: u64) -> u64 {
        let Some(precision) = self.precision() else {
            return bits + u64::from(matches!(self, Self::Normalized(size) if bits == 1 << (8 * size - 1)));
        };
        let (magnitude, nan) = (bits & !precision.sign_mask(), precision.quiet_nan(0));
        let is_made_nan = magnitude == nan || bits == precision.sign_mask() - 1;
        match self {
            _ if magnitude == 0 => 0,
            Self::Float(_) if magnitude > precision.infinity() => nan,
            _ if is_made_nan => nan,
            _ => bits,
        }
    }

    pub fn value(self, bits: u64) -> f64 {
        self.precision()
            .map_or_else(|| self.integer().decode(bits) as f64, |precision| precision.decode(bits))
    }

    /// How far `bits` lies above `reference`. It is not finite if they differ and one of them is not. An integer's
    /// signedness is not always known, so its distance wraps.
    pub fn deviation(self, bits: u64, reference: u64) -> f64 {
        match self.precision() {
            _ if bits == reference => 0.0,
            Some(precision) => precision.decode(bits) - precision.decode(reference),
            None => Integer { signed: true, ..self.integer() }.decode(bits.wrapping_sub(reference)) as f64,
        }
    }

    /// A key that sorts as the values do.
    pub fn rank(self, bits: u64) -> u64 {
        let sign = 1 << (8 * self.size() - 1);
        match self {
            Self::Float(_) | Self::FloatBits(_) if bits & sign != 0 => !bits & (sign - 1),
            Self::Float(_) | Self::FloatBits(_) | Self::Signed(_) | Self::Normalized(_) => bits ^ sign,
            Self::Unsigned(_) | Self::Packed(..) => bits,
        }
    }

    /// The furthest value of the type that lies no more than `distance` from `bits`, on that side of it.
    pub fn moved(self, bits: u64, distance: f64) -> u64 {
        let integer = self.integer();
        match self.precision() {
            Some(precision) => {
                let nearest = precision.encode(precision.decode(bits) + distance);
                let is_too_far = self.deviation(nearest, bits).abs() > distance.abs();
                let is_outwards = (nearest & precision.sign_mask() == 0) == (distance > 0.0);
                let step_back = u64::from(is_too_far);
                if is_outwards { nearest - step_back } else { nearest + step_back }
            }
            None => integer.wrap(integer.saturate(integer.decode(bits) + distance as i128)),
        }
    }

    /// The value with all the digits that tell it from its neighbours.
    pub fn format(self, bits: u64) -> String {
        match (self, self.precision()) {
            (_, Some(Precision::Double)) => format!("{:?}", self.value(bits)),
            (_, Some(_)) => format!("{:?}", self.value(bits) as f32),
            (Self::Packed(..), _) => format!("{bits:#x}"),
            _ => self.integer().decode(bits).to_string(),
        }
    }

    /// The name in OpenCL C.
    pub fn name(self) -> String {
        let integer = ["char", "short", "int", "long"][self.size().ilog2() as usize];
        match (self, self.precision()) {
            (_, Some(Precision::Half)) => "half".to_owned(),
            (_, Some(Precision::Single)) => "float".to_owned(),
            (_, Some(Precision::Double)) => "double".to_owned(),
            (Self::Signed(_) | Self::Normalized(_), _) => integer.to_owned(),
            _ => format!("u{integer}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use clscope_builtins::float::Precision;

    use super::Number;

    #[test]
    fn only_a_known_float_has_all_its_nans_equal() {
        let [float, bits] = [Number::Float, Number::FloatBits].map(|number| number(Precision::Single));
        assert_eq!(float.canonical(0xffff_fffe), float.canonical(0x7fc0_0000));
        assert_eq!(bits.canonical(0xffc0_0000), bits.canonical(0x7fff_ffff));
        assert_ne!(bits.canonical(0xffff_fffe), bits.canonical(0xffff_ffff));
        assert_eq!(float.canonical(0x8000_0000), 0);
        assert_eq!([Number::Normalized(1), Number::Signed(1)].map(|it| it.canonical(0x80)), [0x81, 0x80]);
    }

    #[test]
    fn the_end_of_a_range_lies_within_it() {
        let step = f64::from(f32::EPSILON);
        let end = |from: f32, distance| {
            f32::from_bits(Number::Float(Precision::Single).moved(from.to_bits().into(), distance) as u32)
        };
        for from in [1.5, -1.5] {
            for (steps, whole) in [(0.0, 0.0), (2.25, 2.0), (2.75, 2.0), (-2.75, -2.0), (-3.0, -3.0)] {
                assert_eq!(end(from, steps * step), from + whole * f32::EPSILON, "{from} by {steps}");
            }
        }
        assert_eq!(end(f32::MAX, 1e38), f32::MAX);
    }

    #[test]
    fn values_sort_by_their_ranks() {
        let floats =
            [f32::NEG_INFINITY, -2.0, -1e-40, 0.0, 1e-40, 3.0].map(|value| u64::from(value.to_bits()));
        assert!(floats.is_sorted_by_key(|&bits| Number::Float(Precision::Single).rank(bits)));
        assert!([0x80, 0xff, 0, 0x7f].is_sorted_by_key(|&bits| Number::Signed(1).rank(bits)));
    }
}
