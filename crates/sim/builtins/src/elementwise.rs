//! The built-ins whose vector forms work on each component by itself, found by name and operand types.

use crate::float::Precision;
use crate::integer::{self, IntegerFn};
use crate::math::shortcut::{self, Shortcut};
use crate::math::{self, PatternFn, RealFn, TestFn};
use crate::{Conversion, Integer, Scalar};

/// The most operands that an elementwise function takes.
pub const MAX_OPERANDS: usize = 3;

/// One overload of a math, integer, common or relational function, or a conversion.
#[derive(Clone, Copy, Debug)]
pub struct Elementwise {
    operation: Operation,
    /// Those past the function's own repeat the first.
    operands: [Scalar; MAX_OPERANDS],
    result: Scalar,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Real(RealFn),
    /// A `float` function that has a quicker form for ordinary arguments.
    RealWithShortcut(RealFn, Shortcut),
    Pattern(PatternFn, Precision),
    /// A relational function, and the pattern that stands for true.
    Test(TestFn, Precision, u64),
    Integer(IntegerFn, Integer),
    Convert(Conversion),
    Nan(Precision),
    /// `select`, and the bits of the condition that decide.
    Select(u64),
    Bitselect,
}

impl Elementwise {
    /// The overload of `name` for operands with these component types. A pointer for a second result is
    /// not an operand: see [`Elementwise::find_stored`].
    ///
    /// `vector` tells whether the call is on vectors, where truth is the top bit and true is all bits set.
    pub fn find(name: &str, operands: &[Scalar], vector: bool) -> Option<Self> {
        let name = math::full_precision_name(name);
        let first = *operands.first()?;
        let (arity, operation, result) = match (name, first) {
            ("bitselect", _) => (3, Operation::Bitselect, first),
            ("select", _) => {
                let deciding = if vector { 1 << (first.bits() - 1) } else { first.mask() };
                (3, Operation::Select(deciding), first)
            }
            _ if name.starts_with("convert_") => {
                let conversion = Conversion::from_name(name, first)?;
                (1, Operation::Convert(conversion), conversion.to)
            }
            (_, Scalar::Int(integer)) => of_integers(name, integer)?,
            (_, Scalar::Float(precision)) => of_floats(name, precision, vector)?,
        };
        (arity == operands.len()).then(|| Self::new(operation, operands, result))
    }

    /// The second result of `fract`, `frexp`, `lgamma_r`, `modf`, `remquo` or `sincos`, which they store
    /// through their last parameter.
    pub fn find_stored(name: &str, operands: &[Scalar]) -> Option<Self> {
        let (arity, is_int, function) = math::find_stored(name)?;
        let first = *operands.first()?;
        let operation = match (name, first) {
            (_, Scalar::Int(_)) => return None,
            ("sincos", Scalar::FLOAT) => Operation::RealWithShortcut(function, shortcut::find("cos")?),
            _ => Operation::Real(function),
        };
        (arity == operands.len())
            .then(|| Self::new(operation, operands, if is_int { Scalar::INT } else { first }))
    }

    fn new(operation: Operation, operands: &[Scalar], result: Scalar) -> Self {
        let operands = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(operands[0]));
        Self { operation, operands, result }
    }

    /// The type of the result's components.
    pub fn result(&self) -> Scalar {
        self.result
    }

    /// The result for one component of each operand. Patterns past the last operand are ignored.
    pub fn evaluate(&self, patterns: [u64; MAX_OPERANDS]) -> u64 {
        let [x, y, z] = patterns;
        let [x_type, y_type, z_type] = self.operands;
        let real = |function: RealFn| {
            self.result.encode_real(function([
                x_type.decode_real(x),
                y_type.decode_real(y),
                z_type.decode_real(z),
            ]))
        };
        match self.operation {
            Operation::Real(function) => real(function),
            Operation::RealWithShortcut(function, shortcut) => {
                let quick = shortcut(f32::from_bits(x as u32), f32::from_bits(y as u32));
                if quick.is_nan() { real(function) } else { quick.to_bits().into() }
            }
            Operation::Pattern(function, precision) => function(precision, patterns),
            Operation::Test(function, precision, truth) => {
                if function(precision, precision.decode(x), precision.decode(y)) { truth } else { 0 }
            }
            Operation::Integer(function, integer) => {
                // The second operand of `upsample` is unsigned whatever the first is.
                let second = if let Scalar::Int(second) = y_type { second } else { integer };
                function(integer, [integer.decode(x), second.decode(y), integer.decode(z)]) as u64
                    & self.result.mask()
            }
            Operation::Convert(conversion) => conversion.apply(x),
            Operation::Nan(precision) => precision.quiet_nan(x),
            Operation::Select(deciding) => {
                if z & deciding == 0 {
                    x
                } else {
                    y
                }
            }
            Operation::Bitselect => x & !z | y & z,
        }
    }
}

impl From<Conversion> for Elementwise {
    fn from(conversion: Conversion) -> Self {
        Self::new(Operation::Convert(conversion), &[conversion.from], conversion.to)
    }
}

/// The number of operands, operation and result type of a function whose first operand is an integer.
fn of_integers(name: &str, integer: Integer) -> Option<(usize, Operation, Scalar)> {
    if name == "nan" {
        let formats = [Precision::Half, Precision::Single, Precision::Double];
        let precision = formats.into_iter().find(|precision| precision.bits() == integer.bits)?;
        return Some((1, Operation::Nan(precision), Scalar::Float(precision)));
    }
    let (arity, function) = integer::find(name)?;
    let result = match name {
        "abs" | "abs_diff" => Integer { signed: false, ..integer },
        "upsample" if integer.bits == 64 => return None,
        "upsample" => Integer { bits: 2 * integer.bits, ..integer },
        _ => integer,
    };
    Some((arity, Operation::Integer(function, integer), Scalar::Int(result)))
}

/// The same for a function whose first operand is floating-point.
fn of_floats(name: &str, precision: Precision, vector: bool) -> Option<(usize, Operation, Scalar)> {
    let operand = Scalar::Float(precision);
    if let Some((arity, function)) = math::find_pattern(name) {
        return Some((arity, Operation::Pattern(function, precision), operand));
    }
    if let Some((arity, function)) = math::find_test(name) {
        let result =
            if vector { Scalar::Int(Integer { bits: precision.bits(), signed: true }) } else { Scalar::INT };
        let truth = if vector { result.mask() } else { 1 };
        return Some((arity, Operation::Test(function, precision, truth), result));
    }
    let (arity, function) = math::find_real(name)?;
    let operation = match shortcut::find(name) {
        Some(shortcut) if precision == Precision::Single => Operation::RealWithShortcut(function, shortcut),
        _ => Operation::Real(function),
    };
    Some((arity, operation, if name == "ilogb" { Scalar::INT } else { operand }))
}
