//! The steps that add an error to a result, and how large that error is.

use std::ops::{Add, Mul, Sub};

use clscope_builtins::float::Precision;

use crate::lanes::lane::Lane;
use crate::lanes::op::LaneOp;

/// An error is not magnified beyond these, which are both about a sixteenth of 0.1%.
const MOST_MAGNIFIED_ULPS: f64 = 512.0;
const MOST_MAGNIFIED: f64 = 1.0 / 16384.0;

/// How large the errors of a run are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errors {
    /// There are none.
    None,
    /// They are spread evenly up to half of each bound, as a real device's might be.
    Typical,
    /// Each is at least its bound. The small ones are multiplied by `factor`.
    Magnified {
        /// At least 1.
        factor: f64,
        /// The direction of the errors of functions. Those of sums and products are always random.
        signs: Signs,
    },
}

/// In which direction results err.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signs {
    /// The operands decide at random.
    Random,
    /// Each function errs in one direction, which is chosen at random.
    ByFunction,
    /// Toward positive infinity.
    Up,
    /// Toward negative infinity.
    Down,
    /// Away from zero.
    Outward,
    /// Toward zero.
    Inward,
}

impl Errors {
    /// The units in the last place to add for a bound of `ulps`.
    pub(super) fn ulps(self, ulps: f64, precision: Precision) -> f64 {
        // One unit of a `half` is already 0.1%.
        let most = if precision == Precision::Half { 1.0 } else { MOST_MAGNIFIED_ULPS };
        match self {
            Self::None => 0.0,
            // Half of this must still reach the next value.
            Self::Typical => ulps.max(2.0),
            Self::Magnified { factor, .. } => (ulps * factor).min(most).max(ulps),
        }
    }

    /// The same for an absolute or a relative bound.
    pub(super) fn magnified(self, bound: f64) -> f64 {
        (bound * self.factor()).min(MOST_MAGNIFIED).max(bound)
    }

    pub(super) fn factor(self) -> f64 {
        if let Self::Magnified { factor, .. } = self { factor } else { 1.0 }
    }
}

/// Draws the number by which a bound is multiplied.
#[derive(Clone, Copy)]
pub(super) struct Draw {
    salt: u32,
    /// Each of these three is the sign bit or 0.
    random: u32,
    outward: u32,
    flipped: u32,
    least: f32,
    spread: f32,
}

impl Draw {
    /// The draw for the steps that have this `key`, with the signs that the run asks for.
    pub fn new(errors: Errors, seed: u64, key: u64) -> Self {
        const SIGN: u32 = 1 << 31;
        let salt = fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed).u64(..) ^ key).u32(..);
        let (least, spread, signs) = match errors {
            Errors::None => (0.0, 0.0, Signs::Up),
            Errors::Typical => (0.0, 0.5, Signs::Random),
            Errors::Magnified { signs, .. } => (1.0, 0.125, signs),
        };
        let (random, outward, flipped) = match signs {
            Signs::Random => (SIGN, 0, 0),
            Signs::ByFunction => (0, salt << 31, salt & SIGN),
            Signs::Up => (0, 0, 0),
            Signs::Down => (0, 0, SIGN),
            Signs::Outward => (0, SIGN, 0),
            Signs::Inward => (0, SIGN, SIGN),
        };
        Self { salt, random, outward, flipped, least, spread: spread / 65536.0 }
    }

    /// The same with random signs, which is how roundings err.
    pub fn unbiased(self) -> Self {
        Self { random: 1 << 31, outward: 0, flipped: 0, ..self }
    }

    #[inline(always)]
    pub fn factor<T: Real>(&self, result: T, operand: T) -> T {
        let mut hash =
            (result.folded() ^ operand.folded().rotate_left(13) ^ self.salt).wrapping_mul(0x9e37_79b1);
        hash = (hash ^ hash >> 15).wrapping_mul(0x85eb_ca77);
        hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae3d);
        let sign = (hash & self.random) ^ (result.top_word() & self.outward) ^ self.flipped;
        let size = self.least + self.spread * (hash >> 15 & 0xffff).cast_signed() as f32;
        T::from(f32::from_bits(size.to_bits() | sign))
    }
}

/// `f32` or `f64`. A `half` is computed as an `f32`.
pub(super) trait Real:
    Lane + From<f32> + PartialOrd + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    const SIGN: u64 = 1 << (Self::BITS - 1);
    const EXPONENT: u64;
    fn of(value: f64) -> Self;
    fn fused(self, factor: Self, addend: Self) -> Self;

    #[inline(always)]
    fn top_word(self) -> u32 {
        (self.to_raw() >> (Self::BITS - 32)) as u32
    }

    #[inline(always)]
    fn folded(self) -> u32 {
        self.to_raw() as u32 ^ (self.to_raw() >> 32) as u32
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        Self::from_raw(self.to_raw() & !Self::SIGN)
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self == Self::from(0.0)
    }

    #[inline(always)]
    fn is_number(self) -> bool {
        self.to_raw() & Self::EXPONENT != Self::EXPONENT
    }

    #[inline(always)]
    fn larger(self, other: Self) -> Self {
        if self < other { other } else { self }
    }
}

impl Real for f32 {
    const EXPONENT: u64 = Precision::Single.infinity();

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as Self
    }

    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

impl Real for f64 {
    const EXPONENT: u64 = Precision::Double.infinity();

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        self.mul_add(factor, addend)
    }
}

/// The spacing of a type's values.
#[derive(Clone, Copy)]
pub(super) struct Grid {
    epsilon: f64,
    least_normal: f64,
    /// The last bits of a value, as it is computed. They are 0 in the small integers and simple fractions whose sums
    /// are exact in any order.
    low_bits: u64,
}

impl Grid {
    pub fn new(precision: Precision) -> Self {
        let low_bits = match precision {
            Precision::Half => 0x7 << 13,
            Precision::Single => 0x3ff,
            Precision::Double => 0xf_ffff,
        };
        let bits = precision.fraction_bits();
        Self { epsilon: 1.0 / (1_u64 << bits) as f64, least_normal: precision.decode(1 << bits), low_bits }
    }

    /// So many units in the last place of `value`.
    #[inline(always)]
    fn ulps<T: Real>(&self, ulps: f64, value: T) -> T {
        T::from_raw(value.to_raw() & T::EXPONENT).larger(T::of(self.least_normal))
            * T::of(ulps * self.epsilon)
    }
}

/// A function of three values of one floating-point type.
pub(super) trait Formula: Copy + Send + Sync + 'static {
    fn apply<T: Real>(&self, first: T, second: T, third: T) -> T;

    fn bind(self, precision: Precision) -> LaneOp {
        match precision {
            Precision::Single => LaneOp::ternary(
                #[inline(always)]
                move |a: f32, b: f32, c: f32| self.apply(a, b, c),
            ),
            Precision::Double => LaneOp::ternary(
                #[inline(always)]
                move |a: f64, b: f64, c: f64| self.apply(a, b, c),
            ),
            Precision::Half => LaneOp::each(&[16; 3], 16, move |a, b, c| {
                let [a, b, c] = [a, b, c].map(|bits| precision.decode(bits) as f32);
                precision.encode(self.apply(a, b, c).into())
            }),
        }
    }
}

/// How far a function's result may be off. `size` stands for the larger magnitude of its first two operands.
#[derive(Clone, Copy, Default)]
pub(super) struct Bound {
    pub ulps: f64,
    /// Further units in the last place for each unit of `size`.
    pub ulps_by_size: f64,
    /// A part of the result.
    pub relative: f64,
    pub absolute: f64,
    /// A further absolute error for each unit of `size`.
    pub absolute_by_size: f64,
    /// The absolute errors grow with the square of the result by this factor, as those of a tangent do.
    pub steepness: f64,
    pub exactness: Exactness,
}

/// The results of a function that no device gets wrong, besides the 0 or 1 that it gives for an operand of 0.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Exactness {
    /// Any zero.
    #[default]
    Zeros,
    /// Any zero, and a quotient whose divisor is a power of two.
    Quotient,
    /// None, since a zero may be an underflow.
    Underflows,
}

/// The result of a function, its first operand, its second or else its first again -> the result with an error.
#[derive(Clone, Copy)]
pub(super) struct Function {
    pub bound: Bound,
    pub grid: Grid,
    pub draw: Draw,
}

impl Formula for Function {
    #[inline(always)]
    fn apply<T: Real>(&self, result: T, x: T, y: T) -> T {
        let (Bound { ulps, ulps_by_size, relative, absolute, absolute_by_size, steepness, exactness }, one) =
            (self.bound, T::from(1.0));
        let size = x.magnitude().larger(y.magnitude());
        let size = if size.is_number() { size } else { one };
        let relative = self.grid.ulps(ulps, result)
            + self.grid.ulps(ulps_by_size, result) * size
            + T::of(relative) * result.magnitude();
        let growth = one + T::of(steepness) * result * result;
        let error = relative + (T::of(absolute) + T::of(absolute_by_size) * size) * growth;
        let changed = result + self.draw.factor(result, x) * error;

        let is_relative = absolute + absolute_by_size == 0.0;
        let is_exact = (result.is_zero() & (x.is_zero() | (exactness != Exactness::Underflows)))
            | (x.is_zero() & (result.magnitude() == one))
            | ((exactness == Exactness::Quotient) & (y.to_raw() & !(T::SIGN | T::EXPONENT) == 0));
        if (is_relative & is_exact) | !result.is_number() | !error.is_number() {
            result
        } else if is_relative & ((changed.to_raw() ^ result.to_raw()) & T::SIGN != 0) {
            T::from_raw(result.to_raw() & T::SIGN)
        } else {
            changed
        }
    }
}

/// A product, its two factors -> the product with an error, unless it is exact. A fused product is not rounded, so
/// it lies between the results of two opposite errors.
#[derive(Clone, Copy)]
pub(super) struct Product {
    pub ulps: f64,
    pub grid: Grid,
    pub draw: Draw,
}

impl Formula for Product {
    #[inline(always)]
    fn apply<T: Real>(&self, product: T, x: T, y: T) -> T {
        let is_exact =
            x.fused(y, T::from(0.0) - product).is_zero() | product.is_zero() | !product.is_number();
        if is_exact {
            product
        } else {
            product + self.draw.factor(product, x) * self.grid.ulps(self.ulps, product)
        }
    }
}

/// A sum or difference, its two terms -> what rounding took from it, by Knuth's two-sum.
#[derive(Clone, Copy)]
pub(super) struct Residual {
    /// 1 for a sum, and -1 for a difference.
    pub sign: f32,
}

impl Formula for Residual {
    #[inline(always)]
    fn apply<T: Real>(&self, sum: T, x: T, y: T) -> T {
        let share_of_y = sum - x;
        (x - (sum - share_of_y)) + (T::from(self.sign) * y - share_of_y)
    }
}

/// Three values -> the largest magnitude, with the low bits of them all.
#[derive(Clone, Copy)]
pub(super) struct Largest(pub Grid);

impl Formula for Largest {
    #[inline(always)]
    fn apply<T: Real>(&self, x: T, y: T, z: T) -> T {
        let low_bits = (x.to_raw() | y.to_raw() | z.to_raw()) & self.0.low_bits;
        T::from_raw(x.magnitude().larger(y.magnitude()).larger(z.magnitude()).to_raw() | low_bits)
    }
}

/// A sum, its [`Residual`], its [`Largest`] term -> the sum as another grouping of its terms might give it.
///
/// A long sum of similar terms rounds the same way again and again, which random errors would not match. So the
/// residual is magnified too.
#[derive(Clone, Copy)]
pub(super) struct Sum {
    pub ulps: f64,
    pub residual_factor: f64,
    /// Whether terms that cancel exactly do so in any grouping.
    pub keeps_zero: bool,
    pub grid: Grid,
    pub draw: Draw,
}

impl Formula for Sum {
    #[inline(always)]
    fn apply<T: Real>(&self, sum: T, residual: T, largest: T) -> T {
        let error = self.draw.factor(sum, largest)
            * self.grid.ulps(self.ulps, largest.magnitude().larger(sum.magnitude()))
            + T::of(self.residual_factor) * residual;
        let is_simple = (largest.to_raw() & self.grid.low_bits == 0) | (self.keeps_zero & sum.is_zero());
        if (residual.is_zero() & is_simple) | !error.is_number() { sum } else { sum + error }
    }
}

/// The step that flushes a subnormal value to zero.
pub(super) fn flush(precision: Precision) -> LaneOp {
    let (sign, exponent) = (precision.sign_mask(), precision.infinity());
    LaneOp::each(
        &[precision.bits()],
        precision.bits(),
        move |x, _, _| if x & exponent == 0 { x & sign } else { x },
    )
}
