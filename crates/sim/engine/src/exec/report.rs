//! Turns the faults of a batch's lanes into findings.

use std::mem::discriminant;

use clscope_findings::{Access, AsyncFault, Detail, Finding, RaceScope, Use};

use super::access::{Request, Target};
use super::batch::Batch;
use super::describe::space;
use super::log::{Key, Variety};
use super::view::Subject;
use crate::emit::OriginId;
use crate::lanes::Mask;
use crate::observe::Event;

impl Batch<'_> {
    /// The number of a lane's group, and its linear id in that group.
    pub(super) fn identity(&self, lane: usize) -> (u64, usize) {
        let (member, size) = (self.state.first_member + lane, self.context.geometry.group_size);
        (self.team.first_group + (member / size) as u64, member % size)
    }

    pub(super) fn describe_access(&self, request: &Request, lane: usize) -> Access {
        let address = self.state.registers.get(request.pointer[0], lane).wrapping_add(request.skip);
        let tag = self.tag_of(request.pointer, lane);
        Access {
            kind: request.kind,
            space: self.context.space_of(tag).unwrap_or(space(request.space)),
            size: request.size,
            address,
            offset: self.context.extent(tag).map_or(0, |(start, _)| address.wrapping_sub(start) as i64),
        }
    }

    /// Counts a fault, and makes its finding if it is the first of its kind there. Returns whether it is.
    fn record(&mut self, key: Key, lane: usize, count: u64, make: impl FnOnce(&Self) -> Detail) -> bool {
        let is_new = !self.workspace.log.count(key, count);
        if is_new {
            let (group, item) = self.identity(lane);
            let calls = self.state.schedule.call_sites(&self.context.code.blocks, lane);
            let site = self.context.place([self.site].into_iter().chain(calls), group, item);
            let finding = Finding { count, ..Finding::new(make(self), site) };
            self.workspace.log.insert(key, self.team.number, finding.clone());
            self.notify(&Event::Finding(&finding), Subject { lanes: Mask::one(lane), ..Subject::default() });
        }
        is_new
    }

    /// Reports a fault of some lanes at the present site, with the first of them as the example.
    pub(super) fn report(&mut self, lanes: Mask, detail: Detail) {
        self.report_at(lanes.first().unwrap_or(0), lanes.count() as u64, detail);
    }

    pub(super) fn report_at(&mut self, lane: usize, count: u64, detail: Detail) {
        self.record(Key::new(self.site, &detail), lane, count, |_| detail);
    }

    pub(super) fn report_undefined(&mut self, lanes: Mask, origin: OriginId, usage: Use) {
        let (Some(lane), true) = (lanes.first(), self.context.checks.uninitialized) else { return };
        let writes = matches!(&usage, Use::Address(access) if access.kind.writes());
        let key = Key { site: self.site, variety: Variety::Undefined(discriminant(&usage), writes) };
        self.record(key, lane, lanes.count() as u64, |batch| {
            let origin = batch.workspace.log.explain(batch.context, origin);
            Detail::Uninitialized { usage, origin }
        });
    }

    #[cold]
    pub(super) fn report_conflicts(&mut self, target: &Target) {
        let (context, stamps) = (self.context, self.context.rules.stamps);
        let Some(object) = context.object(target.tag) else { return };
        for conflict in std::mem::take(&mut self.workspace.conflicts) {
            let (lane, earlier) = (conflict.lane, conflict.earlier);
            let group = self.identity(lane).0;
            let same_group = stamps.group(earlier) == group;
            if same_group && self.team.groups[(group - self.team.first_group) as usize].diverged {
                continue;
            }
            if conflict.in_flight {
                self.report_at(lane, conflict.count, Detail::AsyncCopy(AsyncFault::UsedBeforeWait));
                continue;
            }
            if !same_group {
                context.ask_for_replay();
            }
            let other_site = stamps.site(earlier);
            let (own, theirs) =
                ((self.site, target.request.kind.writes()), (other_site, conflict.earlier_kind.writes()));
            let (later, earliest) = (own.max(theirs), own.min(theirs));
            let variety = Variety::Race { other: earliest.0, writes: [later.1, earliest.1], same_group };
            let key = Key { site: later.0, variety };
            let is_new = self.record(key, lane, conflict.count, |batch| Detail::DataRace {
                access: batch.describe_access(&target.request, lane),
                object: object.clone(),
                other_access: conflict.earlier_kind,
                other: context.place([other_site], stamps.group(earlier), stamps.item(earlier) as usize),
                scope: if same_group { RaceScope::SameGroup } else { RaceScope::BetweenGroups },
            });
            if is_new && same_group {
                self.workspace.log.hold(group, key);
            } else if is_new && later != own {
                self.workspace.log.turn_round(key, context.code.access_size(other_site));
            }
        }
    }
}
