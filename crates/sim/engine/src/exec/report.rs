//! Turns faults into findings, one for each kind of fault and place.

use std::hash::BuildHasher;
use std::mem::{Discriminant, discriminant};

use clscope_findings::{
    self as findings, Access, AsyncFault, Detail, Finding, Frame, Kind, Object, ObjectKind, Origin,
    RaceScope, Severity, Space, Use,
};
use clscope_ir::{AddressSpace, DataKind, DataType, Handle, Location, Variable};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::access::{Request, Target};
use super::batch::Batch;
use super::context::Context;
use super::view::Subject;
use crate::code::SiteId;
use crate::emit::OriginId;
use crate::lanes::Mask;
use crate::observe::Event;
use crate::pointer::Tag;

/// What makes two faults one finding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    site: SiteId,
    variety: Variety,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Variety {
    /// With whether the access at fault, if there is one, writes.
    Fault(Kind, Severity, bool),
    Undefined(Discriminant<Use>, bool),
    /// The other access's site, and whether each access writes.
    Race {
        other: SiteId,
        writes: [bool; 2],
        same_group: bool,
    },
    /// The hash of a plugin's message.
    Message(u64),
}

impl Key {
    fn new(site: SiteId, detail: &Detail) -> Self {
        let fault = |writes| Variety::Fault(detail.kind(), detail.severity(), writes);
        let variety = match detail {
            Detail::Plugin { plugin, message, .. } => {
                Variety::Message(FxBuildHasher.hash_one((plugin, message)))
            }
            Detail::OutOfBounds { access, .. }
            | Detail::UseAfterFree { access: Some(access), .. }
            | Detail::Misaligned { access, .. }
            | Detail::AccessViolation { access, .. } => fault(access.kind.writes()),
            _ => fault(false),
        };
        Self { site, variety }
    }
}

/// A read of undefined memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub tag: Tag,
    pub site: SiteId,
}

/// The findings of one worker.
#[derive(Default)]
pub(crate) struct Log {
    /// Each finding with its team and its place among this worker's findings.
    findings: FxHashMap<Key, ((u64, usize), Finding)>,
    recorded: usize,
    /// The races in a group, by the group's number, that were first seen since its last barrier.
    provisional: Vec<(u64, Key)>,
    /// The origins after those that stand for variables.
    sources: Vec<Source>,
    origins: FxHashMap<Source, OriginId>,
}

impl Log {
    /// Counts a fault of which there is a finding already, and returns whether there is.
    fn count(&mut self, key: Key, count: u64) -> bool {
        self.findings.get_mut(&key).map(|known| known.1.count += count).is_some()
    }

    fn insert(&mut self, key: Key, team: u64, finding: Finding) {
        self.recorded += 1;
        self.findings.insert(key, ((team, self.recorded), finding));
    }

    /// Shows a race between groups from its other access, of `size` bytes if that is known. Which of the two
    /// came first is up to the threads, so such a race is always shown at the later place in the code.
    fn turn_round(&mut self, key: Key, size: Option<u64>) {
        if let Some((_, Finding { site, detail: Detail::DataRace { access, other_access, other, .. }, .. })) =
            self.findings.get_mut(&key)
        {
            std::mem::swap(site, other);
            std::mem::swap(&mut access.kind, other_access);
            let size = size.unwrap_or(access.size);
            let excess = if size > access.size { access.offset as u64 % size } else { 0 };
            (access.size, access.offset, access.address) =
                (size, access.offset - excess as i64, access.address - excess);
        }
    }

    /// Records a fault that is at no place in the kernel.
    pub fn add(&mut self, team: u64, detail: Detail) {
        self.insert(Key::new(0, &detail), team, Finding::on_host(detail));
    }

    /// Keeps the provisional races of these groups, which have met as they should or finished.
    pub fn confirm(&mut self, groups: std::ops::Range<u64>) {
        self.provisional.retain(|(group, _)| !groups.contains(group));
    }

    /// Drops the provisional races of a group that has diverged: they are the work of the skipped barrier.
    pub fn withdraw(&mut self, group: u64) {
        for (_, key) in self.provisional.extract_if(.., |entry| entry.0 == group) {
            self.findings.remove(&key);
        }
    }

    pub fn origin(&mut self, context: &Context<'_>, source: Source) -> OriginId {
        *self.origins.entry(source).or_insert_with(|| {
            self.sources.push(source);
            OriginId((context.module.variables.len() + self.sources.len()) as u32)
        })
    }

    fn explain(&self, context: &Context<'_>, origin: OriginId) -> Option<Origin> {
        let index = (origin.computed().0 as usize).checked_sub(1)?;
        let Some(source) = index.checked_sub(context.module.variables.len()) else {
            return Some(Origin { object: context.variable(Handle::new(index)), read: None });
        };
        let Source { tag, site } = self.sources[source];
        Some(Origin {
            object: context.object(tag)?,
            read: Some(context.location(context.code.sites[site as usize].location)),
        })
    }

    /// Gives away the faults that have been counted since the last time.
    pub fn hand_over(&mut self, sink: &dyn Fn(Finding)) {
        let is_provisional = |key: &Key| self.provisional.iter().any(|entry| entry.1 == *key);
        let fresh =
            self.findings.iter_mut().filter(|(key, entry)| entry.1.count != 0 && !is_provisional(key));
        let mut fresh: Vec<_> = fresh.map(|(_, entry)| entry).collect();
        fresh.sort_by_key(|entry| entry.0);
        for (_, finding) in fresh {
            sink(finding.clone());
            finding.count = 0;
        }
    }

    /// Takes in another worker's findings. Of two alike, the one from the earlier team is shown.
    pub fn absorb(&mut self, other: Self) {
        for (key, mut entry) in other.findings {
            if let Some(mut known) = self.findings.remove(&key) {
                if known.0 < entry.0 {
                    std::mem::swap(&mut known, &mut entry);
                }
                entry.1.count += known.1.count;
            }
            self.findings.insert(key, entry);
        }
    }

    /// The findings, in the order in which one thread would make them.
    pub fn into_findings(self) -> Vec<Finding> {
        let mut findings: Vec<_> = self.findings.into_values().filter(|entry| entry.1.count != 0).collect();
        findings.sort_by_key(|entry| entry.0);
        findings.into_iter().map(|entry| entry.1).collect()
    }
}

impl OriginId {
    /// The origin of a variable's first contents.
    pub fn of_variable(variable: Handle<Variable>) -> Self {
        Self(variable.index() as u32 + 1)
    }
}

fn space(space: AddressSpace) -> Space {
    match space {
        AddressSpace::Private => Space::Private,
        AddressSpace::Global => Space::Global,
        AddressSpace::Constant => Space::Constant,
        AddressSpace::Local => Space::Local,
        AddressSpace::Generic => Space::Generic,
    }
}

impl Context<'_> {
    fn location(&self, location: Location) -> findings::Location {
        let file = self.module.files.get(location.file).map_or("", |file| &file.name);
        findings::Location::new(file, location.line, location.column)
    }

    /// Where a work-item is, given a site and the sites of the calls in progress, innermost first.
    pub fn place(&self, sites: impl IntoIterator<Item = SiteId>, group: u64, item: usize) -> findings::Site {
        let stack = self.code.stack(sites).map(|site| Frame {
            function: self.module.functions[site.function].name.clone(),
            location: self.location(site.location),
        });
        // An async copy is shown as the work of the group's first work-item.
        let work_item =
            self.geometry.work_item(group, if item < self.geometry.group_size { item } else { 0 });
        findings::Site { stack: stack.collect(), work_item: Some(work_item) }
    }

    fn element_size(&self, ty: Option<Handle<DataType>>, of_pointee: bool) -> Option<u64> {
        let types = &self.module.data_types;
        match types[ty?].kind {
            DataKind::Array(element, _) => Some(types[element].size),
            DataKind::Pointer(_, pointee) if of_pointee => Some(types[pointee?].size),
            _ => None,
        }
        .filter(|&size| size != 0)
    }

    fn variable(&self, handle: Handle<Variable>) -> Object {
        let variable = &self.module.variables[handle];
        Object {
            name: variable.name.clone(),
            kind: ObjectKind::Variable,
            space: space(variable.space),
            size: variable.size,
            element_size: self.element_size(variable.data_type, false),
            declared: (variable.declared.line != 0).then(|| self.location(variable.declared)),
            id: None,
        }
    }

    /// The variable that a tag names, if it names one.
    pub fn variable_of(&self, tag: Tag) -> Option<Handle<Variable>> {
        let (objects, parameters) = (&self.code.objects, self.kernel.parameters.len());
        match tag {
            Tag::Private(index) => Some(objects.privates.get(index as usize)?.variable),
            Tag::Local(index) => objects.locals.get((index as usize).checked_sub(parameters)?).copied(),
            Tag::Global(index) => objects.globals.get((index as usize).checked_sub(parameters)?).copied(),
            Tag::Null | Tag::Unknown | Tag::Refused => None,
        }
    }

    /// The address space of an object.
    pub fn space_of(&self, tag: Tag) -> Option<Space> {
        match tag {
            Tag::Private(_) => Some(Space::Private),
            Tag::Local(_) => Some(Space::Local),
            Tag::Global(index) => {
                Some(if self.region(index)?.constant { Space::Constant } else { Space::Global })
            }
            Tag::Null | Tag::Unknown | Tag::Refused => None,
        }
    }

    /// What findings say of an object.
    pub fn object(&self, tag: Tag) -> Option<Object> {
        if let Some(variable) = self.variable_of(tag) {
            return Some(self.variable(variable));
        }
        let (Tag::Local(index) | Tag::Global(index)) = tag else { return None };
        let parameter = self.kernel.parameters.get(index as usize);
        let binding =
            self.region(index).filter(|_| matches!(tag, Tag::Global(_))).map(|region| &region.binding);
        let element_size = parameter.and_then(|parameter| {
            self.element_size(parameter.data_type, true)
                .or(parameter.element.map(|numeric| numeric.size().into()))
        });
        Some(Object {
            name: parameter.map_or(String::new(), |parameter| parameter.name.clone()),
            kind: binding.map_or(ObjectKind::Variable, |binding| binding.kind),
            space: self.space_of(tag)?,
            size: self.extent(tag)?.1,
            element_size,
            declared: None,
            id: binding.and_then(|binding| binding.id),
        })
    }
}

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
                self.workspace.log.provisional.push((group, key));
            } else if is_new && later != own {
                self.workspace.log.turn_round(key, context.code.access_size(other_site));
            }
        }
    }
}
