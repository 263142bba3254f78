//! What all threads of a launch share: the objects that pointers can name, and their shadows.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use clscope_builtins::image::ImageDesc;
use clscope_findings::ObjectKind;
use clscope_ir::{AddressSpace, ImageAccess, Kernel, Module, ParameterKind};
use rustc_hash::FxHashMap;

use super::access::Place;
use super::geometry::Geometry;
use super::provenance::SharedPointers;
use super::replay::Replay;
use crate::check::order::{COPIERS, Rules};
use crate::check::shadow::SharedShadow;
use crate::check::stamp::Stamps;
use crate::code::Code;
use crate::pointer::Tag;
use crate::{Allocation, Argument, Binding, Checks, KernelAccess, Launch, OutOfMemory};

/// Every object in local memory starts at a multiple of this.
pub(crate) const LOCAL_ALIGNMENT: u64 = 16;
const MAX_THREADS: u64 = 1024;

/// An object in global or constant memory.
pub(crate) struct Region<'a> {
    pub binding: Cow<'a, Binding>,
    /// The address of the window's first byte, and its size.
    pub address: u64,
    pub size: u64,
    /// Where the window starts in the allocation.
    pub offset: u64,
    /// An index into [`Context::backings`].
    pub backing: usize,
    pub constant: bool,
    /// Whether any read, and any write, inside the window is allowed.
    pub open: [bool; 2],
    pub image: Option<ImageDesc>,
}

impl Region<'_> {
    /// Whether a write that is forbidden could do harm too: the program's own memory may be write-protected.
    pub fn is_immutable(&self) -> bool {
        self.constant || !self.binding.allocation.is_owned()
    }
}

/// An allocation, however many regions lie in it.
pub(crate) struct Backing {
    pub allocation: Arc<Allocation>,
    /// Whether the launch can write it.
    pub written: bool,
    /// Whether its contents can affect the course of a loop.
    pub steers: bool,
    /// Present if races on it are possible and wanted.
    pub shadow: Option<SharedShadow>,
}

/// An object in a group's local memory.
#[derive(Clone, Copy, Default)]
pub(crate) struct Local {
    pub offset: u64,
    pub size: u64,
}

/// A launch in progress.
pub(crate) struct Context<'a> {
    pub launch: &'a Launch<'a>,
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub checks: Checks,
    pub geometry: Geometry,
    /// The most threads that will take part.
    pub threads: usize,
    pub rules: Rules,
    /// By the index of a [`Tag::Global`].
    pub regions: Vec<Option<Region<'a>>>,
    pub backings: Vec<Backing>,
    /// By the index of a [`Tag::Local`].
    pub locals: Vec<Local>,
    /// The size of one group's local memory.
    pub local_bytes: usize,
    /// The regions' indices by rising address, for looking pointers up.
    pub by_address: OnceLock<Vec<(u64, u32)>>,
    pub stored_pointers: SharedPointers,
    pub printed_bytes: AtomicUsize,
    pub aborted: AtomicBool,
    pub replay: Replay,
}

impl<'a> Context<'a> {
    pub fn new(launch: &'a Launch<'a>, code: &'a Code, threads: usize) -> Result<Self, OutOfMemory> {
        let module = launch.program.module();
        let kernel = &module.kernels[launch.kernel];
        let (locals, local_bytes) = place_locals(launch, module, code);
        let geometry = Geometry::new(launch, code, local_bytes);

        let mut checks = launch.options.checks;
        let items =
            geometry.group_size as u64 + if code.traits.has_async_copies { COPIERS.into() } else { 0 };
        let stamps = Stamps::new(geometry.group_count, items, code.sites.len());
        checks.data_races &= stamps.is_some() && (geometry.group_count > 1 || items > 1);
        let synchronises = checks.data_races && code.traits.has_atomics && code.traits.has_ordering;
        let rules = Rules {
            stamps: stamps.unwrap_or_default(),
            group_size: geometry.group_size,
            sub_group_size: geometry.sub_group_size,
            has_local_memory: local_bytes != 0,
            releases: synchronises.then(Arc::default),
        };
        let mut context = Self {
            launch,
            module,
            kernel,
            code,
            checks,
            threads: threads.clamp(1, geometry.team_count.clamp(1, MAX_THREADS) as usize),
            geometry,
            rules,
            regions: Vec::with_capacity(launch.arguments.len() + code.objects.globals.len()),
            backings: Vec::new(),
            locals,
            local_bytes,
            by_address: OnceLock::new(),
            stored_pointers: SharedPointers::default(),
            printed_bytes: AtomicUsize::new(0),
            aborted: AtomicBool::new(false),
            replay: Replay::default(),
        };
        context.bind()?;
        if context.suits_replay() {
            context.replay = Replay::possible();
        }
        Ok(context)
    }

    fn bind(&mut self) -> Result<(), OutOfMemory> {
        let (launch, traits) = (self.launch, &self.code.traits);
        let mut backings = FxHashMap::default();
        for (index, (argument, parameter)) in launch.arguments.iter().zip(&self.kernel.parameters).enumerate()
        {
            let (binding, image) = match (argument, parameter.kind) {
                (Argument::Buffer(binding) | Argument::Pointer(binding, _), _) => {
                    (Cow::Borrowed(binding), None)
                }
                (Argument::Image(binding, image), _) => (Cow::Borrowed(binding), Some(*image)),
                (Argument::Bytes(bytes), ParameterKind::Struct { align, .. }) => {
                    let allocation = Allocation::owned(bytes.len(), align as usize, true)?;
                    allocation.write(0, bytes);
                    (Cow::Owned(Binding { kind: ObjectKind::Variable, ..Binding::whole(allocation) }), None)
                }
                _ => {
                    self.regions.push(None);
                    continue;
                }
            };
            let constant = matches!(
                parameter.kind,
                ParameterKind::Pointer(AddressSpace::Constant) | ParameterKind::Struct { .. }
            );
            let written = traits.written.contains(index)
                && !matches!(parameter.kind, ParameterKind::Image(_, ImageAccess::ReadOnly));
            self.add_region(&mut backings, binding, constant, written, image);
        }
        for &variable in &self.code.objects.globals {
            let constant = self.module.variables[variable].space == AddressSpace::Constant;
            let written = traits.writes_indirectly || traits.written.contains(self.regions.len());
            self.add_region(
                &mut backings,
                Cow::Borrowed(launch.program.binding(variable)),
                constant,
                written,
                None,
            );
        }
        if traits.follows_pointers {
            // An earlier kernel may have left a pointer to any variable of the program.
            let others =
                launch.program.bindings().filter(|other| !self.code.objects.globals.contains(&other.0));
            for binding in launch.indirect.iter().chain(others.map(|other| other.1)) {
                self.add_region(&mut backings, Cow::Borrowed(binding), false, traits.writes_indirectly, None);
            }
        }
        for backing in self.backings.iter_mut().filter(|backing| backing.written && self.checks.data_races) {
            backing.shadow = Some(SharedShadow::new(backing.allocation.size()));
        }
        Ok(())
    }

    fn add_region(
        &mut self,
        backings: &mut FxHashMap<*const Allocation, usize>,
        binding: Cow<'a, Binding>,
        constant: bool,
        written: bool,
        image: Option<ImageDesc>,
    ) {
        let Binding { allocation, window, access, .. } = &*binding;
        assert!(
            window.start <= window.end && window.end <= allocation.size(),
            "a window outside its allocation"
        );
        let backing = *backings.entry(Arc::as_ptr(allocation)).or_insert_with(|| {
            self.backings.push(Backing {
                allocation: Arc::clone(allocation),
                written: false,
                steers: false,
                shadow: None,
            });
            self.backings.len() - 1
        });
        let writable = !constant && *access != KernelAccess::ReadOnly;
        self.backings[backing].written |= written && writable;
        self.backings[backing].steers |=
            self.code.traits.steering.as_ref().is_none_or(|steering| steering.contains(self.regions.len()));
        let usual = !binding.released && binding.mappings.is_empty();
        self.regions.push(Some(Region {
            address: allocation.address() + window.start as u64,
            size: window.len() as u64,
            offset: window.start as u64,
            backing,
            constant,
            open: [usual && *access != KernelAccess::WriteOnly, usual && writable],
            image,
            binding,
        }));
    }

    /// Whether a change to this memory can end another team's loop.
    #[inline]
    pub fn steers(&self, place: Place) -> bool {
        matches!(place, Place::Global(backing) if self.backings[backing].steers)
    }

    #[inline]
    pub fn region(&self, index: u32) -> Option<&Region<'a>> {
        self.regions.get(index as usize)?.as_ref()
    }

    /// The address and size of an object.
    #[inline(always)]
    pub fn extent(&self, tag: Tag) -> Option<(u64, u64)> {
        match tag {
            Tag::Private(index) => {
                Some((tag.made_up_address(), self.code.objects.privates.get(index as usize)?.size))
            }
            Tag::Local(index) => Some((tag.made_up_address(), self.locals.get(index as usize)?.size)),
            Tag::Global(index) => self.region(index).map(|region| (region.address, region.size)),
            Tag::Null | Tag::Unknown | Tag::Refused => None,
        }
    }

    /// A component of a kernel argument; for a pointer, its address and then its tag.
    pub fn argument(&self, index: u32, component: u32) -> u64 {
        let function = &self.module.functions[self.kernel.function];
        let size = function.values[function.parameters[index as usize]].ty.scalar.size() as usize;
        let pointer = match (&self.launch.arguments[index as usize], self.region(index)) {
            (Argument::Pointer(_, offset), Some(region)) => {
                (region.address + *offset as u64, Tag::Global(index))
            }
            (_, Some(region)) => (region.address, Tag::Global(index)),
            (Argument::Local(_), _) => (Tag::Local(index).made_up_address(), Tag::Local(index)),
            (Argument::Sampler(sampler), _) => (sampler.to_bits().into(), Tag::Unknown),
            (Argument::Bytes(bytes), _) => {
                let bytes = bytes.iter().skip(component as usize * size).take(size);
                return bytes.rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
            }
            _ => (0, Tag::Null),
        };
        if component == 0 { pointer.0 } else { pointer.1.bits() }
    }

    /// Marks as defined whatever the work-groups that did not run could have written.
    pub fn assume_written(&self) {
        for (index, region) in self.regions.iter().enumerate() {
            let traits = &self.code.traits;
            let indirect = traits.writes_indirectly && index >= self.launch.arguments.len();
            if let Some(region) = region
                && self.backings[region.backing].written
                && (traits.written.contains(index) || indirect)
            {
                region.binding.allocation.mark_defined(region.binding.window.clone());
            }
        }
    }
}

/// Lays out a group's local memory, and returns its size too.
fn place_locals(launch: &Launch<'_>, module: &Module, code: &Code) -> (Vec<Local>, usize) {
    let arguments = launch.arguments.iter().map(|argument| match argument {
        Argument::Local(size) => *size as u64,
        _ => 0,
    });
    let variables = code.objects.locals.iter().map(|&variable| module.variables[variable].size);
    let mut end = 0u64;
    let locals = arguments.chain(variables).map(|size| {
        let offset = end;
        end = end.saturating_add(size.min(1 << 60).next_multiple_of(LOCAL_ALIGNMENT));
        Local { offset, size }
    });
    (locals.collect(), end as usize)
}
