//! What is fixed about a launch, and how findings and observers name its places and objects.

use clscope_findings::{self as findings, Access, Frame, Object, ObjectKind, Space};
use clscope_ir::{AddressSpace, DataKind, DataType, Handle, Kernel, Location, Module, Variable};

use super::memo::KernelMemo;
use crate::lanes::RegisterFile;
use crate::lanes::geometry::Geometry;
use crate::memory::{Junk, ObjectTable, Request};
use crate::prepare::code::{Code, Fenced, Op, Site, SiteId, Tag};
use crate::prepare::insight::Insight;

/// Which faults are reported. A bad access is never performed, and `hang`, `trap` and `unsupported`, which
/// cut a launch short, are always reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    /// Bounds, lifetimes, alignment and access flags.
    pub memory: bool,
    /// Divergence, and waits for async copies.
    pub divergence: bool,
    /// Data races.
    pub data_races: bool,
    /// Also the races in which both writers store the same value.
    pub uniform_writes: bool,
    /// Uses of undefined values. Without it, whatever a kernel writes counts as defined.
    pub uninitialized: bool,
    /// Division by zero, signed overflow, and other results that the specification leaves undefined.
    pub arithmetic: bool,
    /// Accesses through arguments that must not share memory.
    pub aliasing: bool,
    /// The operations that make a NaN or an infinity which reaches global memory.
    pub non_finite: bool,
}

impl Checks {
    /// The default: everything but `uniform_writes` and `non_finite`.
    pub const ALL: Self = Self {
        memory: true,
        divergence: true,
        data_races: true,
        uniform_writes: false,
        uninitialized: true,
        arithmetic: true,
        aliasing: true,
        non_finite: false,
    };

    /// Nothing, for running at full speed.
    pub const NONE: Self = Self {
        memory: false,
        divergence: false,
        data_races: false,
        uniform_writes: false,
        uninitialized: false,
        arithmetic: false,
        aliasing: false,
        non_finite: false,
    };
}

/// What runs, on which objects, and what to look for. All threads of a launch share it.
pub(crate) struct LaunchPlan<'a> {
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub geometry: Geometry,
    pub objects: ObjectTable<'a>,
    pub checks: Checks,
    /// The work-items of a sub-group are assumed to run in lock-step.
    pub in_lock_step: bool,
    /// What local and private memory hold before they are written.
    pub junk: Junk,
    pub memo: &'a KernelMemo,
}

impl LaunchPlan<'_> {
    pub fn location(&self, location: Location) -> findings::Location {
        let file = self.module.files.get(location.file).map_or("", |file| &file.name);
        findings::Location::new(file, location.line, location.column).in_file(location.file.index())
    }

    /// Where the user's own code is at a site: the site itself, or the call that led into a library.
    pub fn location_of(&self, site: SiteId) -> findings::Location {
        let mut frames = self.code.stack([site]).flat_map(|site| self.frames(site));
        let own = frames.find(|&(function, location)| !self.is_in_library(function, location));
        self.location(own.map_or(self.code.sites[site as usize].location, |frame| frame.1))
    }

    /// The functions that a site is in, each with the place in it. There are several, from the innermost, if the
    /// producer of the module has inlined calls.
    fn frames(&self, site: &Site) -> impl Iterator<Item = (&str, Location)> {
        let calls = || self.module.inlined_calls(site.location);
        let functions =
            calls().map(|inlined| &*inlined.function).chain([&*self.module.functions[site.function].name]);
        functions.zip(std::iter::once(site.location).chain(calls().map(|inlined| inlined.call)))
    }

    /// Whether a place is in SYCL's headers or a standard library. The file decides if it is known, because an
    /// optimiser moves the user's code into a library's functions.
    fn is_in_library(&self, function: &str, location: Location) -> bool {
        match self.module.files.get(location.file).filter(|_| location.line > 0) {
            Some(file) => clscope_names::is_library_file(&file.name),
            None => clscope_names::is_library_function(function),
        }
    }

    /// The kernel's code, ready for questions. The first call takes as long as preparing the kernel.
    pub fn insight(&self) -> &Insight {
        self.memo.insight.get_or_init(|| Box::new(Insight::new(self.module, self.kernel)))
    }

    /// Which of the memories that fence flags name (local, global or image) holds an object that work-items
    /// share.
    #[inline(always)]
    pub fn memory_of(&self, tag: Tag) -> Fenced {
        match tag {
            Tag::Global(index) if self.objects.region(index).is_some_and(|region| region.image.is_some()) => {
                Fenced::Image
            }
            Tag::Global(_) => Fenced::Global,
            _ => Fenced::Local,
        }
    }

    /// The declared type of a variable, or that of the elements which a pointer argument leads to.
    pub fn element_type(&self, tag: Tag) -> Option<Handle<DataType>> {
        if let Some(variable) = self.variable_of(tag) {
            return self.module.variables[variable].data_type;
        }
        let (Tag::Local(index) | Tag::Global(index)) = tag else { return None };
        match self.module.data_types[self.kernel.parameters.get(index as usize)?.data_type?].kind {
            DataKind::Pointer(_, pointee) => pointee,
            _ => None,
        }
    }

    /// Where a work-item of a group is, given a site and the sites of the calls in progress, innermost first.
    pub fn site(
        &self,
        sites: impl IntoIterator<Item = SiteId>,
        (group, item): (u64, usize),
    ) -> findings::Site {
        let frames = self.code.stack(sites).flat_map(|site| self.frames(site));
        let (mut wrappers, mut stack): (Vec<_>, Vec<_>) =
            frames.partition(|&(function, location)| self.is_in_library(function, location));
        if stack.is_empty() {
            std::mem::swap(&mut stack, &mut wrappers);
        }
        let frame = |(function, location): (&str, _)| Frame {
            function: function.to_owned(),
            location: self.location(location),
        };
        let [stack, wrappers] = [stack, wrappers].map(|frames| frames.into_iter().map(frame).collect());
        findings::Site { stack, wrappers, work_item: Some(self.geometry.work_item(group, item)) }
    }

    /// What findings say of one lane's access.
    pub fn access(&self, request: &Request, registers: &RegisterFile, lane: usize) -> Access {
        let address = registers.get(request.pointer[0], lane).wrapping_add(request.skip);
        let tag = self.objects.tag_of(registers, request.pointer, lane);
        Access {
            kind: request.kind,
            space: self.space_of(tag).unwrap_or(space(request.space)),
            size: request.size,
            address,
            offset: self.objects.extent(tag).map_or(0, |(start, _)| address.wrapping_sub(start) as i64),
        }
    }

    /// What findings say of an object.
    pub fn object(&self, tag: Tag) -> Option<Object> {
        if let Some(variable) = self.variable_of(tag) {
            return Some(self.variable(variable));
        }
        let (Tag::Local(index) | Tag::Global(index)) = tag else { return None };
        let parameter = self.kernel.parameters.get(index as usize);
        let region = self.objects.region(index).filter(|_| matches!(tag, Tag::Global(_)));
        let element_size = parameter.and_then(|parameter| {
            let pointee = parameter.data_type.and_then(|ty| match self.module.data_types[ty].kind {
                DataKind::Pointer(_, pointee) => self.size_of(pointee?),
                _ => self.element_size(ty),
            });
            pointee.or(parameter.element.map(|numeric| numeric.size().into()))
        });
        Some(Object {
            name: parameter.map_or(String::new(), |parameter| parameter.name.clone()),
            kind: region.map_or(ObjectKind::Variable, |region| region.binding.kind),
            space: self.space_of(tag)?,
            size: self.objects.extent(tag)?.1,
            element_size,
            declared: None,
            id: region.and_then(|region| region.binding.id),
        })
    }

    /// What findings say of the result of the group operation at a site.
    pub fn call(&self, site: SiteId) -> Option<Object> {
        let mut instructions = self.code.blocks.iter().flat_map(|block| &block.instructions);
        let name = instructions.find_map(|instruction| match &instruction.op {
            Op::Group(op) if instruction.site == site && op.arguments > 0 => Some(op.name.to_string()),
            _ => None,
        })?;
        let (kind, space) = (ObjectKind::Call, Space::Private);
        Some(Object { name, kind, space, size: 0, element_size: None, declared: None, id: None })
    }

    pub fn variable(&self, handle: Handle<Variable>) -> Object {
        let variable = &self.module.variables[handle];
        Object {
            name: variable.name.clone(),
            kind: ObjectKind::Variable,
            space: space(variable.space),
            size: variable.size,
            element_size: variable.data_type.and_then(|ty| self.element_size(ty)),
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
            Tag::Global(index) if self.objects.region(index)?.is_constant => Some(Space::Constant),
            Tag::Global(_) => Some(Space::Global),
            Tag::Null | Tag::Unknown | Tag::Refused => None,
        }
    }

    /// The size of an array type's elements.
    fn element_size(&self, ty: Handle<DataType>) -> Option<u64> {
        let DataKind::Array(element, _) = self.module.data_types[ty].kind else { return None };
        self.size_of(element)
    }

    fn size_of(&self, ty: Handle<DataType>) -> Option<u64> {
        Some(self.module.data_types[ty].size).filter(|&size| size != 0)
    }
}

pub(super) fn space(space: AddressSpace) -> Space {
    match space {
        AddressSpace::Private => Space::Private,
        AddressSpace::Global => Space::Global,
        AddressSpace::Constant => Space::Constant,
        AddressSpace::Local => Space::Local,
        AddressSpace::Generic => Space::Generic,
    }
}
