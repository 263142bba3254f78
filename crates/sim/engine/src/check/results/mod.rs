//! Finds results that the specification leaves undefined, and on request the NaNs and infinities that reach memory.
//!
//! If an operation is defined only for some operands, its vector loop raises a fault when it meets others.
//! Its lanes are then judged one by one, and a flawed result is marked as undefined, with an origin that
//! names the operation. So it is reported only if it decides a branch or an address, or reaches global
//! memory:
//!
//! ```c
//! int bin = (int)(x / width);       // no defined result if `width` is 0
//! if (width > 0) counts[bin]++;     // not reported, because it is not used then
//! ```
//!
//! Unlike an uninitialised value, such a result has a value that a device could give, so the kernel goes on
//! with it. Each operation is reported once in a launch, and is not marked after that, since marked values
//! are slow to compute with.
//!
//! A NaN or an infinity that `--nan` traces keeps its mark for as long as what is computed from it is not finite.
//!
//! It can miss a result that shares a word with uninitialised bytes, because a word has only one origin.

mod flaw;

use clscope_builtins::Scalar;
use clscope_builtins::float::Precision;
use clscope_findings::{Cause, Detail, Finding, Flaw, KernelFault, Mistake, Subject, Use};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use self::flaw::Evaluation;
use super::causes::Trace;
use super::fingerprint::hash;
use super::log::Signature;
use super::reporter::{Position, Reporter};
use crate::lanes::bits::low_bits;
use crate::lanes::datum::{Doubt, OriginId};
use crate::lanes::formula::{Formula, is_non_finite};
use crate::lanes::op::LaneOp;
use crate::lanes::taint::Undefined;
use crate::lanes::{Inactive, Mask, Reg, RegisterFile};
use crate::memory::{Elements, Target};
use crate::prepare::code::SiteId;

/// The calls in progress, outermost first.
type Calls = SmallVec<[SiteId; 4]>;

/// An operation that has given flawed results.
struct Source {
    site: SiteId,
    calls: Calls,
    flaw: Flaw,
    formula: Formula,
    /// For each member of a team, its last flawed result, with the number of the team that it belonged to
    /// then.
    latest: Vec<Option<(u64, Evaluation)>>,
}

/// What one thread knows of the flawed results of a launch.
#[derive(Default)]
pub(super) struct Results {
    sources: Vec<Source>,
    /// One site can have several operations, if they come from a macro. The address of the formula tells them apart.
    indices: FxHashMap<(SiteId, Calls, Flaw, usize), usize>,
    reported: FxHashSet<(SiteId, Flaw)>,
}

/// The check, at one position.
pub(crate) struct ResultCheck<'a> {
    pub(super) reporter: Reporter<'a>,
    pub(super) results: &'a mut Results,
}

impl ResultCheck<'_> {
    /// Marks the flawed results of an operation that has raised a fault. Its operands are still in their registers.
    #[cold]
    pub fn judge(
        &mut self,
        op: &LaneOp,
        (to, from): (Reg, &[Reg; 3]),
        lanes: Mask,
        registers: &mut RegisterFile,
    ) {
        let (Some(formula), checks) = (op.formula(), self.reporter.plan.checks) else { return };
        let mut flawed = SmallVec::<[(Flaw, Option<usize>, Mask); 2]>::new();
        for lane in lanes.iter().filter(|_| checks.arithmetic || checks.non_finite) {
            let result = registers.datum(to, lane);
            let inherited = (result.undefined != 0).then(|| result.origin.doubt());
            let evaluation =
                Evaluation { operands: from.map(|reg| registers.get(reg, lane)), result: result.bits };
            // An operand that is unset or flawed already explains the fault.
            if inherited.is_some_and(|doubt| doubt != Doubt::NonFinite) {
                continue;
            }
            let own = evaluation.flaw(formula).filter(|_| checks.arithmetic);
            let is_new = checks.non_finite && inherited.is_none() && evaluation.makes_non_finite(formula);
            for flaw in own.into_iter().chain(is_new.then_some(Flaw::NonFinite)) {
                let at = flawed.iter().position(|known| known.0 == flaw).unwrap_or_else(|| {
                    flawed.push((flaw, self.source_here(flaw, formula, lane), Mask::EMPTY));
                    flawed.len() - 1
                });
                if let (_, Some(source), marked) = &mut flawed[at] {
                    self.remember(*source, lane, evaluation);
                    marked.insert(lane);
                    break;
                }
            }
        }
        for (flaw, source, lanes) in flawed {
            let doubt = if flaw == Flaw::NonFinite { Doubt::NonFinite } else { Doubt::Unspecified };
            if let Some(source) = source {
                let origin = OriginId::of_result(doubt, source);
                registers.set_undefined(to, lanes, Undefined { bits: low_bits(op.result_bits()), origin });
            }
        }
    }

    /// Hears that some lanes have used a marked result. `complete` adds what would be slow to work out each time.
    pub(super) fn used(
        &mut self,
        lanes: Mask,
        origin: OriginId,
        usage: &Use,
        complete: impl FnOnce(&mut Use),
    ) {
        let is_stored = matches!(usage, Use::Store { .. });
        let Some(source) = self.results.sources.get(origin.result_index()) else { return };
        let flaw = source.flaw;
        let is_due = match flaw {
            Flaw::NonFinite => is_stored,
            _ => self.results.reported.insert(filing(source.site, flaw)),
        };
        if is_due {
            self.report(lanes, (origin, flaw), usage, complete);
        }
    }

    /// Reports the marked results among values that are being stored in memory that cannot keep their marks,
    /// and removes the marks.
    pub(super) fn stored(
        &mut self,
        target: &Target,
        from: Elements<'_>,
        lanes: Mask,
        registers: &mut RegisterFile,
    ) {
        let (plan, real) = (self.reporter.plan, Precision::of_bits(8 * from.size as u32).map(Scalar::Float));
        let mut marked = SmallVec::<[(Reg, Mask); 4]>::new();
        for &value in from.registers {
            let undefined = registers.undefined_lanes(value, &lanes).unwrap_or_default();
            let mut rest = undefined - registers.unset_lanes(value, &lanes);
            marked.push((value, rest));
            while let Some(lane) = rest.first() {
                let origin = registers.datum(value, lane).origin;
                let alike = rest.filter(|other| registers.datum(value, other).origin == origin);
                rest -= alike;
                let usage =
                    Use::Store { access: plan.access(&target.request, registers, lane), object: None };
                let name_object = |usage: &mut Use| {
                    if let Use::Store { object, .. } = usage {
                        *object = plan.object(target.tag);
                    }
                };
                if origin.doubt() == Doubt::Unspecified {
                    self.used(alike, origin, &usage, name_object);
                }
                // An undefined result can be the source of a NaN too.
                let is_traced = |lane| {
                    plan.checks.non_finite
                        && is_non_finite(real, registers.get(value, lane))
                        && self
                            .example(origin, lane)
                            .is_some_and(|(source, it)| it.makes_non_finite(&source.formula))
                };
                self.report(alike.filter(is_traced), (origin, Flaw::NonFinite), &usage, name_object);
            }
        }
        marked.into_iter().for_each(|(value, lanes)| registers.set_defined(value, &lanes, Inactive::Keep));
    }

    /// The index of the present operation's source, unless its flaw has been reported and need not be followed.
    fn source_here(&mut self, flaw: Flaw, formula: &Formula, lane: usize) -> Option<usize> {
        let (Position { site, calls, .. }, results) = (self.reporter.position, &mut *self.results);
        // A NaN that has been reported goes on unmarked, and would be blamed on each operation that it reaches.
        let is_known = flaw == Flaw::TakesNonFinite
            && results
                .reported
                .iter()
                .any(|known| matches!(known.1, Flaw::MakesNonFinite | Flaw::OutsideDomain));
        if is_known || results.reported.contains(&filing(site, flaw)) {
            return None;
        }
        let calls: Calls = calls.iter().filter(|call| call.1.contains(lane)).map(|call| call.0).collect();
        let key = (site, calls.clone(), flaw, std::ptr::from_ref(formula).addr());
        Some(*results.indices.entry(key).or_insert_with(|| {
            results.sources.push(Source { site, calls, flaw, formula: *formula, latest: Vec::new() });
            results.sources.len() - 1
        }))
    }

    fn remember(&mut self, source: usize, lane: usize, evaluation: Evaluation) {
        let Position { team, first_member, .. } = self.reporter.position;
        let (latest, member) = (&mut self.results.sources[source].latest, first_member + lane);
        latest.resize(latest.len().max(member + 1), None);
        latest[member] = Some((team, evaluation));
    }

    /// The operands and result to show for an origin. They are those of the lane's own work-item, or else
    /// those of another work-item from which the value may have come.
    fn example(&self, origin: OriginId, lane: usize) -> Option<(&Source, Evaluation)> {
        let Position { team, first_member, .. } = self.reporter.position;
        let source = self.results.sources.get(origin.result_index())?;
        let own = source.latest.get(first_member + lane).into_iter();
        let of_team = own.chain(&source.latest).flatten().find(|latest| latest.0 == team);
        Some((source, of_team.or_else(|| source.latest.iter().flatten().next())?.1))
    }

    /// Reports the operation behind an origin, and names the present position as the use of its result.
    fn report(
        &mut self,
        lanes: Mask,
        (origin, flaw): (OriginId, Flaw),
        usage: &Use,
        complete: impl FnOnce(&mut Use),
    ) {
        let Some(lane) = lanes.first() else { return };
        let Some((source, evaluation)) = self.example(origin, lane) else { return };
        let (site, formula, here) = (source.site, source.formula, self.reporter.position);
        let calls: Vec<_> = source.calls.iter().map(|&call| (call, lanes)).collect();
        let position = Position { site, calls: &calls, ..here };
        let reporter = &mut Reporter { plan: self.reporter.plan, position, log: self.reporter.log };
        let count = if flaw == Flaw::NonFinite { lanes.count() as u64 } else { 1 };
        reporter.report_lazily((Signature::Result(flaw), Trace::None), lane, count, |plan, place| {
            let ((operation, result), mut usage) = (evaluation.describe(&formula), usage.clone());
            complete(&mut usage);
            let (usage, used) = (Box::new(usage), Box::new(plan.location_of(here.site)));
            let fault = KernelFault::Result { flaw, operation, result, usage, used };
            let shared = Cause { mistake: Mistake::Code, subject: Subject::Code(hash(flaw)) };
            let finding = Finding::new(Detail::Kernel { fault, object: None }, place);
            (filing(site, flaw).0, Finding { cause: is_widespread(flaw).then_some(shared), ..finding })
        });
    }
}

/// Whether a program that has the flaw once is likely to have it everywhere, so that one report is enough.
fn is_widespread(flaw: Flaw) -> bool {
    flaw.is_harmless() || flaw == Flaw::TakesNonFinite
}

/// The key under which a flaw is reported only once in a launch. An infinity in finite math has one key for all
/// sites, since it goes on unmarked and would be blamed on each operation that it reaches.
fn filing(site: SiteId, flaw: Flaw) -> (SiteId, Flaw) {
    (if flaw == Flaw::TakesNonFinite { 0 } else { site }, flaw)
}
