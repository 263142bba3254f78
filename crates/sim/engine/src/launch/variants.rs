//! Other preparations of a launch's kernel, with which a device's results are judged: one that computes with the errors
//! that a device may make, and one that notes which operation stored each byte.

use std::sync::{Mutex, PoisonError};

use clscope_findings::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use super::engine::Engine;
use super::program::Program;
use super::request::{Launch, Outcome};
use crate::lanes::simd::DefaultFloatMode;
use crate::memory::Argument;
use crate::observe::{Event, Interest, Observer, Value, View};
use crate::prepare::{self, Atomics, GlobalAtomics, Markers, Perturbation, Setting, Store, StoreSites};

const PAGE: u64 = 1 << 10;
/// The most offered values that are remembered.
const MAX_OFFERS: usize = 1 << 22;

impl Launch<'_> {
    /// The launch's program with its kernel perturbed, or nothing if the perturbation would change no step. The two
    /// programs share their variables.
    pub fn perturbed(&self, perturbation: Perturbation) -> Result<Option<Program>, String> {
        let shape =
            |argument: &Argument| if let Argument::Image(_, shape) = argument { Some(*shape) } else { None };
        let (images, program): (Vec<_>, _) = (self.arguments.iter().map(shape).collect(), self.program);
        let (setting, _mode) =
            (Setting { device: program.subnormals(), images: &images }, DefaultFloatMode::enter());
        let (module, address_of) = (program.module(), |variable| program.address_of(variable));
        let code =
            prepare::perturbed(module, &module.kernels[self.kernel], (perturbation, setting), &address_of)?;
        Ok(code.map(|code| program.with_code(self.kernel, Markers::Omitted, code)))
    }
}

/// A kernel that is prepared to note its stores.
pub struct StoreRecorder {
    program: Program,
    sites: StoreSites,
    has_atomics: bool,
    watched: Option<u64>,
}

/// What the operations of one run stored in global memory.
#[derive(Default)]
pub struct StoreLog {
    /// For each byte, 0 or the position of its last store plus 1. The keys are addresses divided by [`PAGE`].
    pages: FxHashMap<u64, Box<[u32; PAGE as usize]>>,
    /// The least and the greatest address that each store began at.
    extents: FxHashMap<usize, [u64; 2]>,
    /// Each value that was offered, with its address.
    offers: FxHashSet<(u64, u64)>,
    /// How often each store offered each value.
    counts: FxHashMap<(usize, u64), usize>,
    author_of_watched: Option<[u64; 3]>,
}

impl StoreRecorder {
    /// Prepares the kernel of a launch, or says what about it is unsupported.
    pub fn new(Launch { program, kernel, .. }: &Launch<'_>, atomics: Atomics) -> Result<Self, String> {
        let (module, _mode) = (program.module(), DefaultFloatMode::enter());
        let address_of = |variable| program.address_of(variable);
        let (code, sites) = prepare::with_numbered_stores(
            module,
            &module.kernels[*kernel],
            (program.subnormals(), atomics),
            &address_of,
        )?;
        Ok(Self {
            has_atomics: code.effects.has_atomics,
            program: program.with_code(*kernel, Markers::Included, code),
            sites,
            watched: None,
        })
    }

    /// Has its runs also note which work-group stores the byte at `address`.
    pub fn watching(self, address: u64) -> Self {
        Self { watched: Some(address), ..self }
    }

    /// The operations that can write global memory.
    pub fn stores(&self) -> &[Store] {
        &self.sites.stores
    }

    /// What the kernel does with atomics in global memory.
    pub fn atomics(&self) -> GlobalAtomics {
        self.sites.atomics
    }

    /// Whether it has atomics in any memory.
    pub fn has_atomics(&self) -> bool {
        self.has_atomics
    }

    /// Whether it can tell how large its work-groups are.
    pub fn sees_groups(&self) -> bool {
        self.sites.sees_groups
    }

    /// Whether it can tell how large its sub-groups are.
    pub fn sees_sub_groups(&self) -> bool {
        self.sites.sees_sub_groups
    }

    /// Runs a launch of the kernel.
    pub fn run(&self, engine: &mut Engine, launch: &Launch<'_>) -> (Outcome, StoreLog) {
        let listener =
            Listener { first_site: self.sites.first, watched: self.watched, log: Mutex::default() };
        let outcome = engine.run(&Launch { program: &self.program, observer: Some(&listener), ..*launch });
        (outcome, listener.log.into_inner().unwrap_or_else(PoisonError::into_inner))
    }
}

impl StoreLog {
    /// The position in [`StoreRecorder::stores`] of the last one that wrote a byte, if any did.
    pub fn last_store(&self, address: u64) -> Option<usize> {
        (self.pages.get(&(address / PAGE))?[(address % PAGE) as usize] as usize).checked_sub(1)
    }

    /// The work-group that last stored the byte of [`StoreRecorder::watching`].
    pub fn author_of_watched(&self) -> Option<[u64; 3]> {
        self.author_of_watched
    }

    /// The least and the greatest address at which the store at a position wrote, if it ran.
    pub fn extent(&self, store: usize) -> Option<[u64; 2]> {
        self.extents.get(&store).copied()
    }

    /// Whether this value was offered for an address. [`Atomics`] says which operations make offers.
    pub fn was_offered(&self, address: u64, value: u64) -> bool {
        self.offers.contains(&(address, value))
    }

    /// Whether there was room for every offer.
    pub fn has_all_offers(&self) -> bool {
        self.offers.len() < MAX_OFFERS
    }

    /// How often the store at a position in [`StoreRecorder::stores`] offered a value, for any address.
    pub fn times_offered(&self, store: usize, value: u64) -> usize {
        self.counts.get(&(store, value)).copied().unwrap_or(0)
    }

    fn note_offer(&mut self, store: usize, address: u64, value: &Value) {
        let addresses = (address..).step_by(value.scalar.size() as usize);
        for (address, bits) in
            addresses.zip(&value.components).take(MAX_OFFERS.saturating_sub(self.offers.len()))
        {
            self.offers.insert((address, bits.value));
            *self.counts.entry((store, bits.value)).or_default() += 1;
        }
    }

    fn note(&mut self, mut addresses: std::ops::Range<u64>, store: u32) {
        let extent = self.extents.entry(store as usize).or_insert([addresses.start; 2]);
        *extent = [extent[0].min(addresses.start), extent[1].max(addresses.start)];
        while !addresses.is_empty() {
            let page =
                self.pages.entry(addresses.start / PAGE).or_insert_with(|| Box::new([0; PAGE as usize]));
            let start = addresses.start % PAGE;
            let length = (addresses.end - addresses.start).min(PAGE - start);
            page[start as usize..][..length as usize].fill(store + 1);
            addresses.start += length;
        }
    }
}

struct Listener {
    first_site: u32,
    watched: Option<u64>,
    log: Mutex<StoreLog>,
}

impl Observer for Listener {
    fn interest(&self) -> Interest {
        Interest::SharedMemory
    }

    fn notify(&self, event: &Event<'_>, view: &mut dyn View) {
        let lock = || self.log.lock().unwrap_or_else(PoisonError::into_inner);
        match *event {
            Event::Access { kind, space: Space::Global, size } if kind.writes() => {
                let Some(store) = view.site().checked_sub(self.first_site) else { return };
                let mut log = lock();
                for (member, address) in view.active().iter().filter_map(|&it| Some((it, view.address(it)?)))
                {
                    log.note(address..address + size, store);
                    if self.watched.is_some_and(|watched| (address..address + size).contains(&watched)) {
                        log.author_of_watched = Some(view.work_item(member).group);
                    }
                }
            }
            Event::Before(_) => {
                let (store, mut log) = ((view.site() - self.first_site) as usize, lock());
                for &member in view.active() {
                    if let Some((address, value)) = view.operand(member, 0).zip(view.operand(member, 1)) {
                        log.note_offer(store, address.components[0].value, &value);
                    }
                }
            }
            _ => {}
        }
    }
}
