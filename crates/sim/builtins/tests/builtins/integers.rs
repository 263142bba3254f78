//! The integer functions against the standard library's, for every type.

use clscope_builtins::Scalar;
use proptest::prelude::any;

use crate::{call, samples};

/// Triples of edge values and random ones, for a type of this size.
fn operands(bits: u32) -> Vec<[u64; 3]> {
    let edges = [0, 1, u64::MAX, 1 << (bits - 1), (1 << (bits - 1)) - 1];
    let mut triples = samples(any::<[u64; 3]>(), 300);
    triples.extend((0..125).map(|index| [index % 5, index / 5 % 5, index / 25].map(|pick| edges[pick])));
    triples
}

macro_rules! agree_with_std {
    ($($test:ident: $scalar:ident $int:ty, $wide:ty;)*) => {$(
        #[test]
        fn $test() {
            let scalar = Scalar::$scalar;
            for patterns in operands(<$int>::BITS) {
                let [x, y, z] = patterns.map(|pattern| pattern as $int);
                let operands = patterns.map(|pattern| (scalar, pattern & scalar.mask()));
                let check = |name: &str, arity: usize, expected: $int| {
                    assert_eq!(call(name, &operands[..arity]), expected as u64 & scalar.mask(), "{name}({x}, {y}, {z})");
                };
                let product = x as $wide * y as $wide;
                let high = (product >> <$int>::BITS) as $int;
                check("abs", 1, x.abs_diff(0) as $int);
                check("clz", 1, x.leading_zeros() as $int);
                check("ctz", 1, x.trailing_zeros() as $int);
                check("popcount", 1, x.count_ones() as $int);
                check("abs_diff", 2, x.abs_diff(y) as $int);
                check("add_sat", 2, x.saturating_add(y));
                check("sub_sat", 2, x.saturating_sub(y));
                check("hadd", 2, (x >> 1) + (y >> 1) + (x & y & 1));
                check("rhadd", 2, (x >> 1) + (y >> 1) + ((x | y) & 1));
                check("max", 2, x.max(y));
                check("min", 2, x.min(y));
                check("mul_hi", 2, high);
                check("rotate", 2, x.rotate_left(y as u32));
                check("clamp", 3, x.max(y).min(z));
                check("mad_hi", 3, high.wrapping_add(z));
                check("mad_sat", 3, (product + z as $wide).clamp(<$int>::MIN as $wide, <$int>::MAX as $wide) as $int);
                check("bitselect", 3, x ^ ((x ^ y) & z));
            }
        }
    )*};
}

agree_with_std! {
    chars: CHAR i8, i16;
    uchars: UCHAR u8, u16;
    shorts: SHORT i16, i32;
    ushorts: USHORT u16, u32;
    ints: INT i32, i64;
    uints: UINT u32, u64;
    longs: LONG i64, i128;
    ulongs: ULONG u64, u128;
}

#[test]
fn upsample_does_not_extend_the_sign_of_the_low_half() {
    assert_eq!(call("upsample", &[(Scalar::CHAR, 0x81), (Scalar::UCHAR, 0xf2)]), 0x81f2);
    assert_eq!(call("upsample", &[(Scalar::INT, 1), (Scalar::UINT, 0xffff_ffff)]), 0x1_ffff_ffff);
}

#[test]
fn mad24_wraps_to_32_bits() {
    let int = |value: i32| (Scalar::INT, value.cast_unsigned().into());
    assert_eq!(call("mad24", &[int(-0x80_0000), int(0x201), int(5)]), 0xff80_0005);
}
