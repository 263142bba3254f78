//! Shows an observer the state of a team.

use clscope_findings::{Detail, Object, WorkItem};
use clscope_ir::{Handle, Type, Variable};

use super::batch::{Batch, Batches};
use super::context::Context;
use super::team::TeamState;
use crate::lanes::{Mask, Reg};
use crate::memory::Request;
use crate::observe::{Bits, Holding, Member, StackFrame, Value, View};
use crate::prepare::code::{SiteId, Tag};

/// What an event has to show besides the team.
#[derive(Clone, Copy, Default)]
pub(super) struct Subject<'e> {
    pub lanes: Mask,
    /// For each operand, its type and its first register in `inputs`.
    pub operands: &'e [(Type, usize)],
    pub inputs: &'e [Reg],
    pub request: Option<&'e Request>,
}

pub(super) struct TeamView<'v> {
    context: &'v Context<'v>,
    team: &'v TeamState,
    batches: Batches<'v>,
    /// The lanes of the running batch that are active, and where they are.
    running: (Mask, SiteId),
    subject: Subject<'v>,
    active: Vec<Member>,
    reports: Vec<(usize, Detail)>,
}

impl<'v> TeamView<'v> {
    pub fn new(
        context: &'v Context<'v>,
        team: &'v TeamState,
        batches: Batches<'v>,
        running: (Mask, SiteId),
        subject: Subject<'v>,
    ) -> Self {
        let active = subject.lanes.iter().map(|lane| batches.running.first_member + lane).collect();
        Self { context, team, batches, running, subject, active, reports: Vec::new() }
    }

    /// The faults that the observer has reported, each with its lane in the running batch.
    pub fn into_reports(self) -> Vec<(usize, Detail)> {
        self.reports
    }

    /// A member's batch and lane.
    fn find(&self, member: Member) -> Option<(&Batch, usize)> {
        let width = self.context.plan().geometry.width;
        let batch = self.batches.iter().nth(member / width)?;
        batch.present.contains(member % width).then_some((batch, member % width))
    }

    fn active_lane(&self, member: Member) -> Option<usize> {
        self.active.binary_search(&member).ok().map(|_| member - self.batches.running.first_member)
    }

    /// The objects in memory that exist for a member.
    fn tags(&self, member: Member) -> impl Iterator<Item = Tag> {
        let (plan, found) = (self.context.plan(), self.find(member));
        let exists =
            move |index: &u32| found.is_some_and(|(batch, lane)| batch.private.scope(*index).contains(lane));
        let privates = (0..plan.code.objects.privates.len() as u32).filter(exists).map(Tag::Private);
        let locals = (0..).zip(plan.objects.locals()).filter(|(_, local)| local.size != 0);
        let regions = plan.objects.regions().filter(|(_, region)| !region.binding.released);
        privates
            .chain(locals.map(|(index, _)| Tag::Local(index)))
            .chain(regions.map(|(index, _)| Tag::Global(index)))
    }
}

fn value(batch: &Batch, lane: usize, ty: Type, registers: &[Reg]) -> Value {
    let data = registers[..ty.width.into()].iter().map(|&reg| batch.registers.datum(reg, lane));
    let components = data.map(|datum| Bits { value: datum.bits, undefined: datum.unset() });
    Value { scalar: ty.scalar, components: components.collect() }
}

impl View for TeamView<'_> {
    fn active(&self) -> &[Member] {
        &self.active
    }

    fn members(&self) -> Vec<Member> {
        self.batches
            .iter()
            .flat_map(|batch| batch.present.iter().map(|lane| batch.first_member + lane))
            .collect()
    }

    fn work_item(&self, member: Member) -> WorkItem {
        let geometry = &self.context.plan().geometry;
        let (group, item) = geometry.locate(self.team.number, member);
        geometry.work_item(group.min(geometry.groups_of(self.team.number).end - 1), item)
    }

    fn stack(&self, member: Member) -> Vec<StackFrame> {
        let Some((batch, lane)) = self.find(member).filter(|(batch, lane)| batch.flow.live().contains(*lane))
        else {
            return Vec::new();
        };
        let code = self.context.plan().code;
        let is_running = std::ptr::eq(batch, self.batches.running) && self.running.0.contains(lane);
        let waiting =
            batch.flow.places(&code.blocks).find(|place| place.1.contains(lane)).filter(|_| !is_running);
        let site = waiting.map_or(self.running.1, |(block, ..)| {
            let block = &code.blocks[block as usize];
            block.instructions.first().map_or(block.exit_site, |first| first.site)
        });
        let calls = batch.flow.calls().iter().rev().filter(|call| call.1.contains(lane)).map(|call| call.0);
        let sites = code.stack([site].into_iter().chain(calls));
        sites.map(|site| StackFrame { function: site.function, location: site.location }).collect()
    }

    fn site(&self) -> u32 {
        self.running.1
    }

    fn operand(&self, member: Member, index: usize) -> Option<Value> {
        let &(ty, first) = self.subject.operands.get(index)?;
        Some(value(self.batches.running, self.active_lane(member)?, ty, &self.subject.inputs[first..]))
    }

    fn address(&self, member: Member) -> Option<u64> {
        let (request, lane) = (self.subject.request?, self.active_lane(member)?);
        Some(self.batches.running.registers.get(request.pointer[0], lane).wrapping_add(request.skip))
    }

    fn variable(&self, member: Member, variable: Handle<Variable>) -> Option<Holding> {
        let (plan, (batch, lane)) = (self.context.plan(), self.find(member)?);
        if let Some((ty, registers)) = plan.code.promoted.get(&variable) {
            return Some(Holding::Value(value(batch, lane, *ty, registers)));
        }
        let tag = self.tags(member).find(|&tag| plan.variable_of(tag) == Some(variable))?;
        Some(Holding::Address(plan.objects.extent(tag)?.0))
    }

    fn read(&self, member: Member, address: u64, size: usize) -> Option<Vec<(u8, u8)>> {
        let (plan, (batch, lane)) = (self.context.plan(), self.find(member)?);
        let (tag, within) = self.tags(member).find_map(|tag| {
            let (start, length) = plan.objects.extent(tag)?;
            let within = address.checked_sub(start)?;
            (within <= length.checked_sub(size as u64)?).then_some((tag, within))
        })?;
        let (mut bytes, mut undefined) = (vec![0; size], vec![0; size]);
        match tag {
            Tag::Private(index) => {
                let start = (plan.code.objects.privates[index as usize].offset + within) as usize;
                for (at, offset) in (start..start + size).enumerate() {
                    let word = batch.registers.datum(batch.private.word(offset), lane);
                    [bytes[at], undefined[at]] =
                        [word.bits, word.unset()].map(|bits| (bits >> (offset % 4 * 8)) as u8);
                }
            }
            Tag::Local(index) => {
                let offset = (batch.local_starts[lane]
                    + plan.objects.locals()[index as usize].offset
                    + within) as usize;
                bytes.copy_from_slice(&self.team.local.bytes()[offset..][..size]);
                undefined.copy_from_slice(&self.team.local.undefined_bits()[offset..][..size]);
            }
            Tag::Global(index) => {
                let binding = &plan.objects.region(index)?.binding;
                binding.allocation.read(binding.window.start + within as usize, &mut bytes);
                binding.allocation.undefined_bits(binding.window.start + within as usize, &mut undefined);
            }
            Tag::Null | Tag::Unknown | Tag::Refused => return None,
        }
        let tracked = if plan.checks.uninitialized { !0 } else { 0 };
        Some(bytes.into_iter().zip(undefined.into_iter().map(|bits| bits & tracked)).collect())
    }

    fn objects(&self, member: Member) -> Vec<(u64, Object)> {
        let plan = self.context.plan();
        self.tags(member).filter_map(|tag| Some((plan.objects.extent(tag)?.0, plan.object(tag)?))).collect()
    }

    fn report(&mut self, member: Member, detail: Detail) {
        self.reports.push((self.active_lane(member).unwrap_or(0), detail));
    }

    fn abort(&mut self) {
        self.context.abort();
    }
}
