//! Puts errors on a draft's functions, and on the products and sums that a compiler may fuse or regroup.

use std::hash::{BuildHasher, Hash};

use clscope_builtins::collective::Combiner;
use clscope_builtins::float::Precision;
use clscope_builtins::{Elementwise, Scalar};
use clscope_ir::builtin::{Common, Math, Operation, Relational};
use clscope_ir::{BinaryOp, FloatMode};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::smallvec;

use super::copies::Copies;
use super::noise::{self, Bound, Draw, Errors, Formula, Function, Grid, Largest, Product, Residual, Sum};
use super::{Editor, Perturbation, bounds, edit_steps, permits_flush};
use crate::lanes::op::LaneOp;
use crate::prepare::code::{AtomicAction, CollectiveOp, GroupAction, ItemFunction, Op, SiteId, SubGroupOp};
use crate::prepare::draft::{Action, Draft, Slot, Step};
use crate::prepare::opcode::{Computation, Opcode};
use crate::prepare::subnormals::Subnormals;

/// The allowance for the order of a reduction or scan, which each operand and each result get.
const COLLECTIVE_ULPS: f64 = 8.0;
/// The largest bound of `length`, `distance` and `normalize` of `double` vectors.
const DOUBLE_GEOMETRIC_ULPS: f64 = 13.5;

/// Splits each operation that may be fused into a product and a sum.
pub(super) fn unfuse(draft: &mut Draft) {
    edit_steps(draft, |editor, step| {
        let Action::Compute(Computation { opcode, float_mode }) = step.action else { return };
        let scalar = match opcode {
            Opcode::MulAdd(scalar) => scalar,
            Opcode::Builtin(function) => match function.operation() {
                Operation::Math(Math::Mad) => function.result().to_ir(),
                Operation::Math(Math::Fma) if float_mode.contains(FloatMode::REASSOCIATE) => {
                    function.result().to_ir()
                }
                _ => return,
            },
            _ => return,
        };
        let action = |op| Action::Compute(Computation { opcode: Opcode::Float(op, scalar), float_mode });
        let product = editor.slot(scalar.bits());
        let (outputs, inputs) = (smallvec![product], step.inputs[..2].into());
        editor.before.push(Step { action: action(BinaryOp::FMul), site: step.site, outputs, inputs });
        (step.action, step.inputs) = (action(BinaryOp::FAdd), smallvec![product, step.inputs[2]]);
    });
}

pub(super) fn perturb(draft: &mut Draft, copies: &Copies, perturbation: Perturbation) {
    let sums = || draft.steps().filter(|step| opcode(step).is_some_and(is_sum));
    let roots = draft.steps().filter(|step| matches!(opcode(step), Some(Opcode::RootOfSquares(_))));
    let mut pass = Pass {
        perturbation,
        terms: copies.sources(sums().flat_map(|step| step.inputs.iter().copied())),
        partial_sums: copies.of(sums().map(|step| step.outputs[0])),
        has_atomics: draft.effects.has_atomics,
        atomic_sums: draft.atomic_sums.iter().copied().collect(),
        geometric_sites: roots.map(|step| step.site).collect(),
        largest_terms: FxHashMap::default(),
    };
    edit_steps(draft, |editor, step| match step.action {
        Action::Compute(computation) => {
            pass.flush(editor, step, computation);
            pass.computation(editor, step, computation);
        }
        Action::Run(_) => pass.operation(editor, step),
        Action::Move => {}
    });
}

fn opcode(step: &Step) -> Option<Opcode> {
    if let Action::Compute(computation) = step.action { Some(computation.opcode) } else { None }
}

fn is_sum(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::Float(BinaryOp::FAdd | BinaryOp::FSub, _))
}

/// The type of an opcode's result, if that is a floating-point one which it computes.
pub(super) fn result_precision(opcode: Opcode) -> Option<Precision> {
    let is_real = match opcode {
        Opcode::Float(..) | Opcode::MulAdd(_) | Opcode::Negate(_) | Opcode::Normalize => true,
        Opcode::Cast { to, .. } => to.is_float(),
        Opcode::Convert(conversion) => matches!(conversion.to, Scalar::Float(_)),
        Opcode::Builtin(function) => matches!(function.result(), Scalar::Float(_)),
        _ => false,
    };
    Precision::of_bits(opcode.result_bits()).filter(|_| is_real)
}

struct Pass {
    perturbation: Perturbation,
    /// The slots whose values may become terms of a sum.
    terms: FixedBitSet,
    /// The slots that may hold the result of a sum.
    partial_sums: FixedBitSet,
    /// Atomics can decide in which order a sum gets its terms.
    has_atomics: bool,
    atomic_sums: FxHashMap<Slot, BinaryOp>,
    /// The calls of `length`, `distance` and `normalize`.
    geometric_sites: FxHashSet<SiteId>,
    /// For each sum that may be regrouped, the [`Largest`] of all the terms that have gone into it.
    largest_terms: FxHashMap<Slot, Slot>,
}

impl Pass {
    fn draw(&self, key: impl Hash) -> Draw {
        Draw::new(self.perturbation.errors, self.perturbation.seed, FxBuildHasher.hash_one(key))
    }

    /// Flushes the subnormal values that the pass for `float` arithmetic does not.
    fn flush(
        &self,
        editor: &mut Editor<'_>,
        step: &mut Step,
        Computation { opcode, float_mode }: Computation,
    ) {
        let (precision, operands) = match (opcode, result_precision(opcode)) {
            _ if self.perturbation.subnormals == Subnormals::Kept => return,
            (Opcode::Float(..), Some(precision)) => (precision, 2),
            (Opcode::Builtin(function), Some(precision))
                if matches!(function.operation(), Operation::Math(_)) =>
            {
                (precision, function.operands().iter().take_while(|&&it| it == function.result()).count())
            }
            _ => return,
        };
        let is_permitted = match precision {
            Precision::Half => true,
            Precision::Single => matches!(opcode, Opcode::Builtin(function) if bounds::may_flush(function)),
            Precision::Double => permits_flush(float_mode),
        };
        if is_permitted {
            for input in &mut step.inputs[..operands] {
                editor.change_input(input, noise::flush(precision), &[]);
            }
            editor.change_output(&mut step.outputs[0], noise::flush(precision), &[]);
        }
    }

    fn computation(&mut self, editor: &mut Editor<'_>, step: &mut Step, computation: Computation) {
        let Computation { opcode, float_mode: mode } = computation;
        // A flush may have taken over the slot that later steps know.
        let known_as = editor.after.last().map_or(step.outputs[0], |flush| flush.outputs[0]);
        let (errors, is_regrouped) = (self.perturbation.errors, mode.contains(FloatMode::REASSOCIATE));
        if let Opcode::Builtin(function) = opcode
            && mode.contains(FloatMode::NO_SIGNED_ZEROS)
        {
            self.change_zeros(editor, step, function);
        }
        if let (Opcode::Builtin(function), Some(precision)) = (opcode, result_precision(opcode)) {
            self.choose_zero(editor, step, function, precision);
        }
        let (bound, precision, operands) = match (opcode, result_precision(opcode)) {
            _ if errors == Errors::None => return,
            (Opcode::Float(BinaryOp::FMul, _), Some(precision)) => {
                // A `half` expression may be computed as a `float`, or rounded toward zero.
                if is_regrouped || precision == Precision::Half || self.terms.contains(known_as.index()) {
                    // A compiler may fuse a product in one place, and round the same one in another.
                    let (ulps, draw) = (errors.ulps(1.0, precision), self.draw(known_as).unbiased());
                    let op = Product { ulps, grid: Grid::new(precision), draw }.bind(precision);
                    editor.change_output(&mut step.outputs[0], op, &step.inputs);
                }
                return;
            }
            (Opcode::Float(BinaryOp::FDiv, _), Some(precision)) => {
                (bounds::of_division(precision, mode), precision, 2)
            }
            (Opcode::Float(op, _), Some(precision)) => {
                if is_regrouped || precision == Precision::Half || self.has_atomics {
                    self.regroup(editor, step, (op, precision), known_as);
                }
                return;
            }
            (Opcode::Builtin(function), Some(precision)) => {
                let operands = function.operands().iter().take_while(|&&it| it == function.result()).count();
                (bounds::of_function(function, precision, mode), precision, operands)
            }
            (Opcode::Builtin(function), None) if function.operation() == Operation::Math(Math::Remquo) => {
                // Only the sign and the low seven bits of the quotient are specified.
                let draw = self.draw(function);
                let op = LaneOp::each(&[32], 32, move |quotient, _, _| {
                    let (quotient, high) =
                        (quotient as i32, (draw.factor(0.0, quotient as f32).to_bits() >> 4 & 0xffff) << 7);
                    let changed = quotient.wrapping_add(quotient.signum() * high.cast_signed());
                    changed.cast_unsigned().into()
                });
                return editor.change_output(&mut step.outputs[0], op, &[]);
            }
            (Opcode::RootOfSquares(function), _) => {
                // The root is a `double` that stands for a `float`.
                let ulps =
                    errors.ulps(bounds::of_geometric(function), Precision::Single) * f64::from(1 << 29);
                let bound = Bound { ulps, ..Bound::default() };
                let op = Function { bound, grid: Grid::new(Precision::Double), draw: self.draw(function) };
                return editor.change_output(
                    &mut step.outputs[0],
                    op.bind(Precision::Double),
                    &[step.inputs[0]; 2],
                );
            }
            (Opcode::Normalize, Some(precision)) => {
                (Some(Bound { ulps: 2.0, ..Bound::default() }), precision, 1)
            }
            (Opcode::Convert(_), Some(Precision::Half)) if self.geometric_sites.contains(&step.site) => {
                (Some(Bound { ulps: 4.0, ..Bound::default() }), Precision::Half, 0)
            }
            _ => return,
        };
        if let Some(bound) = bound {
            self.add_error(
                editor,
                &mut step.outputs[0],
                &step.inputs[..operands],
                (bound, precision),
                opcode,
            );
        }
    }

    /// Gives `output` an error within `bound`. All steps with the same `key` err alike.
    fn add_error(
        &self,
        editor: &mut Editor<'_>,
        output: &mut Slot,
        operands: &[Slot],
        (bound, precision): (Bound, Precision),
        key: impl Hash,
    ) {
        let errors = self.perturbation.errors;
        let bound = Bound {
            ulps: errors.ulps(bound.ulps, precision),
            ulps_by_size: bound.ulps_by_size * errors.factor().min(2.0),
            relative: errors.magnified(bound.relative),
            absolute: errors.magnified(bound.absolute),
            absolute_by_size: errors.magnified(bound.absolute_by_size),
            ..bound
        };
        let op = Function { bound, grid: Grid::new(precision), draw: self.draw(key) }.bind(precision);
        editor.change_output(output, op, &[]);
        // Without operands of its own type, the exact result stands in for them.
        let (x, y) =
            (operands.first().unwrap_or(output), operands.get(1).or(operands.first()).unwrap_or(output));
        editor.after[0].inputs.extend([*x, *y]);
    }

    /// Gives zeros either sign where a function would show it.
    fn change_zeros(&self, editor: &mut Editor<'_>, step: &mut Step, function: Elementwise) {
        let shows_sign = matches!(
            function.operation(),
            Operation::Math(Math::Atan2 | Math::Atan2pi | Math::Copysign)
                | Operation::Relational(Relational::Signbit)
        );
        let Scalar::Float(precision) = function.operands()[0] else { return };
        for (input, position) in step.inputs.iter_mut().zip(0..).filter(|_| shows_sign) {
            let (bits, mask) = (precision.bits(), precision.sign_mask());
            let sign =
                if self.draw(position).unbiased().factor(0.0_f32, 0.0).is_sign_negative() { mask } else { 0 };
            let op = LaneOp::each(&[bits], bits, move |x, _, _| if x & !mask == 0 { sign } else { x });
            editor.change_input(input, op, &[]);
        }
    }

    /// Lets the least or the greatest of two zeros have either sign.
    fn choose_zero(
        &self,
        editor: &mut Editor<'_>,
        step: &mut Step,
        function: Elementwise,
        precision: Precision,
    ) {
        if matches!(
            function.operation(),
            Operation::Math(Math::Fmin | Math::Fmax) | Operation::Common(Common::Min | Common::Max)
        ) {
            let (bits, mask) = (precision.bits(), precision.sign_mask());
            let takes_first = self.draw(function).unbiased().factor(0.0_f32, 0.0).is_sign_negative();
            let op = LaneOp::each(&[bits; 3], bits, move |result, x, y| match (x | y) & !mask {
                0 if takes_first => x,
                0 => y,
                _ => result,
            });
            editor.change_output(&mut step.outputs[0], op, &step.inputs);
        }
    }

    fn sum(&self, precision: Precision, ulps: f64, keeps_zero: bool) -> LaneOp {
        let errors = self.perturbation.errors;
        let residual_factor = errors.factor().min(if precision == Precision::Half { 2.0 } else { 4.0 });
        let (ulps, draw) = (errors.ulps(ulps, precision), self.draw(()).unbiased());
        Sum { ulps, residual_factor, keeps_zero, grid: Grid::new(precision), draw }.bind(precision)
    }

    /// Gives a sum the error of another grouping, if one of its terms is a sum too. A lone sum has only one.
    fn regroup(
        &mut self,
        editor: &mut Editor<'_>,
        step: &mut Step,
        (op, precision): (BinaryOp, Precision),
        known_as: Slot,
    ) {
        // A flush may have taken over the slots of the terms too.
        let original = |input: Slot| {
            editor.before.iter().find(|it| it.outputs[0] == input).map_or(input, |it| it.inputs[0])
        };
        let terms = [original(step.inputs[0]), original(step.inputs[1])];
        let [x, y] = terms.map(|term| self.largest_terms.get(&term).copied().unwrap_or(term));
        let largest = editor.slot(precision.bits());
        editor.before.push(editor.step(Largest(Grid::new(precision)).bind(precision), largest, &[x, y, y]));
        self.largest_terms.insert(known_as, largest);
        if precision == Precision::Half || terms.iter().any(|term| self.partial_sums.contains(term.index())) {
            let residual = editor.slot(precision.bits());
            editor.change_output(
                &mut step.outputs[0],
                self.sum(precision, 0.5, [x, y] == terms),
                &[residual, largest],
            );
            let inputs = [step.outputs[0], step.inputs[0], step.inputs[1]];
            editor.after.insert(0, editor.step(residual_of(op, precision), residual, &inputs));
        }
    }

    fn operation(&self, editor: &mut Editor<'_>, step: &mut Step) {
        let Action::Run(op) = &mut step.action else { return };
        match op {
            _ if self.perturbation.errors == Errors::None => {}
            Op::Atomic(atomic) => {
                if let (AtomicAction::Update(exact), Some(&op), Some(precision)) = (
                    &mut atomic.action,
                    self.atomic_sums.get(&step.outputs[0]),
                    Precision::of_bits(8 * atomic.size),
                ) {
                    let (plain, residual, sum) =
                        (exact.clone(), residual_of(op, precision), self.sum(precision, 0.5, false));
                    let (largest, bits) = (Largest(Grid::new(precision)).bind(precision), precision.bits());
                    *exact = LaneOp::each(&[bits; 2], bits, move |old, value, _| {
                        let new = plain.one(old, value, 0);
                        sum.one(new, residual.one(new, old, value), largest.one(old, value, value))
                    });
                    // This marks the draft as perturbed.
                    editor.slot(bits);
                }
            }
            Op::Group(group) => {
                let (GroupAction::Collective(CollectiveOp::Fold(_, combiner), _)
                | GroupAction::SubGroup(SubGroupOp::Fold(_, combiner), _)) = group.action
                else {
                    return;
                };
                if let Combiner::Add(Scalar::Float(precision)) | Combiner::Mul(Scalar::Float(precision)) =
                    combiner
                {
                    let ulps = if precision == Precision::Half { 2.0 } else { COLLECTIVE_ULPS };
                    let (sum, bits) = (self.sum(precision, ulps, true), precision.bits());
                    let op = LaneOp::each(&[bits], bits, move |value, _, _| sum.one(value, 0, value));
                    editor.change_input(&mut step.inputs[0], op.clone(), &[]);
                    editor.change_output(&mut step.outputs[0], op, &[]);
                }
            }
            Op::PerItem(op) if matches!(op.function, ItemFunction::Length | ItemFunction::Normalize) => {
                let bound = Bound { ulps: DOUBLE_GEOMETRIC_ULPS, ..Bound::default() };
                for output in &mut step.outputs {
                    self.add_error(editor, output, &[], (bound, Precision::Double), ());
                }
            }
            _ => {}
        }
    }
}

fn residual_of(op: BinaryOp, precision: Precision) -> LaneOp {
    Residual { sign: if op == BinaryOp::FSub { -1.0 } else { 1.0 } }.bind(precision)
}
