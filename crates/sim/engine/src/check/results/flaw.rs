//! Judges one lane's operands exactly, and writes them out for a finding.

use clscope_builtins::{Elementwise, Scalar};
use clscope_findings::Flaw;
use clscope_ir::FloatMode;
use clscope_ir::builtin::{Domain, Math, Operation};

use crate::lanes::formula::{Formula, Notation, real};

/// What one lane has computed.
#[derive(Clone, Copy, Default)]
pub(super) struct Evaluation {
    pub operands: [u64; 3],
    pub result: u64,
}

impl Evaluation {
    /// Why the specification gives it no result, if it gives none.
    pub fn flaw(&self, formula: &Formula) -> Option<Flaw> {
        self.outside_domain(formula).or_else(|| {
            let is_ruled_out = |value: f64| {
                let mode = formula.float_mode;
                value.is_nan() && mode.contains(FloatMode::NO_NANS)
                    || value.is_infinite() && mode.contains(FloatMode::NO_INFINITIES)
            };
            if self.reals(formula).any(is_ruled_out) {
                return Some(Flaw::TakesNonFinite);
            }
            real(formula.result, self.result).is_some_and(is_ruled_out).then_some(Flaw::MakesNonFinite)
        })
    }

    /// Whether it gives an infinity for finite operands, or a NaN for operands that are numbers.
    pub fn makes_non_finite(&self, formula: &Formula) -> bool {
        match real(formula.result, self.result) {
            Some(result) if result.is_nan() => !self.reals(formula).any(f64::is_nan),
            Some(result) if result.is_infinite() => self.reals(formula).all(f64::is_finite),
            _ => false,
        }
    }

    /// The operation with these operands, as OpenCL C would write it, and its result.
    pub fn describe(&self, formula: &Formula) -> (String, String) {
        let typed = formula.operands.iter().zip(self.operands);
        let shown: Vec<_> = typed.filter_map(|(&scalar, bits)| Some(number(scalar?, bits))).collect();
        let operation = match formula.notation {
            Notation::Operator(symbol) => shown.join(&format!(" {symbol} ")),
            Notation::MulAdd => format!("{} * {} + {}", shown[0], shown[1], shown[2]),
            Notation::Conversion(conversion) => format!("({}){}", type_name(conversion.to), shown[0]),
            Notation::Function(function) => {
                format!("{}({})", function.function().definition.name, shown.join(", "))
            }
            Notation::Field(function, _) => {
                format!("{}(..., {})", function.definition.name, shown.join(", "))
            }
            Notation::RootOfSquares(function) => format!("{}(...)", function.definition.name),
        };
        let result = match (real(formula.result, self.result), formula.result) {
            // These are only steps of a built-in, so showing their result as the built-in's would mislead.
            _ if matches!(formula.notation, Notation::RootOfSquares(_) | Notation::Field(..)) => {
                String::new()
            }
            (Some(value), _) if value.is_nan() => "a NaN".to_owned(),
            (Some(value), _) if value.is_infinite() => "an infinity".to_owned(),
            (_, scalar) => number(scalar.unwrap_or(Scalar::UINT), self.result),
        };
        (operation, result)
    }

    fn reals(&self, formula: &Formula) -> impl Iterator<Item = f64> {
        formula.operands.iter().zip(self.operands).filter_map(|(&scalar, bits)| real(scalar, bits))
    }

    fn outside_domain(&self, formula: &Formula) -> Option<Flaw> {
        let [x, y, _] = self.operands;
        match (formula.notation, formula.result) {
            (Notation::Operator(symbol), Some(Scalar::Int(integer))) => {
                let (x, y) = (integer.decode(x), integer.decode(y));
                let exact = match symbol {
                    "+" => x + y,
                    "-" => x - y,
                    _ => x * y,
                };
                (integer.saturate(exact) != exact).then_some(Flaw::SignedOverflow)
            }
            (Notation::Conversion(it), _) => (!it.is_defined_for(x)).then_some(Flaw::OutOfRange),
            (Notation::Function(function), _) => self.outside_function(function, formula),
            (Notation::Field(_, bits), _) => (x + y > bits.into()).then_some(Flaw::WideField),
            (Notation::RootOfSquares(function), _) => {
                let is_limited = function.definition.properties.domain == Domain::FiniteSquares;
                (is_limited && f64::from_bits(x) > f32::MAX.into()).then_some(Flaw::HugeVector)
            }
            _ => None,
        }
    }

    fn outside_function(&self, function: Elementwise, formula: &Formula) -> Option<Flaw> {
        let ([x, y, _], operation) = (self.operands, function.operation());
        if function.is_defined_for(self.operands) {
            let is_zero =
                |index: usize, bits| real(formula.operands[index], bits).map_or(bits == 0, |it| it == 0.0);
            let is_relaxed = formula.float_mode.contains(FloatMode::APPROXIMATE_FUNCTIONS)
                && matches!(operation, Operation::Math(Math::Pow | Math::Pown))
                && function.result() == Scalar::FLOAT;
            return (is_relaxed && is_zero(0, x) && is_zero(1, y)).then_some(Flaw::RelaxedPower);
        }
        Some(match function.function().definition.properties.domain {
            // Whichever bits a device keeps of the other factor, the product is 0.
            Domain::Factors24Bits if x == 0 || y == 0 => return None,
            Domain::Factors24Bits => Flaw::WideFactor,
            Domain::OrderedBounds => Flaw::CrossedBounds,
            Domain::RisingEdges => Flaw::FallingEdges,
            Domain::UnitWeight => Flaw::Extrapolation,
            Domain::Finite if self.reals(formula).any(f64::is_nan) => Flaw::ExtremeOfNan,
            Domain::Finite => Flaw::ExtremeOfInfinity,
            _ if matches!(operation, Operation::Math(Math::Sin | Math::Cos | Math::Tan)) => Flaw::LargeAngle,
            _ => Flaw::OutsideDomain,
        })
    }
}

fn number(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::Int(integer) => integer.decode(bits).to_string(),
        Scalar::DOUBLE => format!("{:?}", f64::from_bits(bits)),
        Scalar::Float(precision) => format!("{:?}", precision.decode(bits) as f32),
    }
}

fn type_name(scalar: Scalar) -> &'static str {
    let mut all = clscope_ir::Numeric::ALL.into_iter().filter(|&it| it != clscope_ir::Numeric::Bool);
    all.find(|&numeric| Scalar::of(numeric) == Some(scalar)).map_or("", |numeric| numeric.name())
}
