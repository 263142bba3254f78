//! The built-ins against independent oracles and the specification's edge cases.

mod accuracy;
mod conversions;
mod edge_cases;
mod images;
mod integers;
mod printf;
mod vectors;

use clscope_builtins::float::Precision;
use clscope_builtins::{Elementwise, Scalar};
use proptest::prelude::Strategy;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const PRECISIONS: [Precision; 3] = [Precision::Half, Precision::Single, Precision::Double];

/// The same `count` values of `strategy` on every run.
fn samples<S: Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = TestRunner::deterministic();
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// Calls a scalar overload on bit patterns.
fn call(name: &str, operands: &[(Scalar, u64)]) -> u64 {
    let types: Vec<_> = operands.iter().map(|&(scalar, _)| scalar).collect();
    let function = Elementwise::find(name, &types, false).unwrap_or_else(|| panic!("no {name}({types:?})"));
    function.evaluate(std::array::from_fn(|index| operands.get(index).map_or(0, |&(_, pattern)| pattern)))
}

/// Whether two values are the same, telling zeros apart and no NaN from another.
fn same(x: f64, y: f64) -> bool {
    x.to_bits() == y.to_bits() || (x.is_nan() && y.is_nan())
}
