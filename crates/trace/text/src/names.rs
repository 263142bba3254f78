//! Stable names for handles: `mem#3` is the third memory object that its process made.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use clscope_handles::Handles;
use clscope_opencl::{Class, Function, ObjectKind, Pass, Token, Type};
use clscope_record::{Call, Extra, Origin};
use rustc_hash::FxHashMap;

/// How many released objects keep their names. A program may still mention one, rightly or by mistake.
const REMEMBERED: usize = 1 << 16;

/// An object's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    pub kind: ObjectKind,
    pub number: u64,
    /// A kernel's function.
    pub label: Option<Arc<KernelName>>,
}

/// The name of a kernel's function.
#[derive(Debug, PartialEq, Eq)]
pub struct KernelName {
    /// As the program gave it to OpenCL.
    pub symbol: String,
    /// As people read it.
    pub shown: String,
}

impl KernelName {
    fn new(symbol: &[u8]) -> Self {
        let symbol = String::from_utf8_lossy(symbol).into_owned();
        Self { shown: clscope_names::display_name(&symbol).into_owned(), symbol }
    }
}

impl fmt::Display for Object {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}#{}", self.kind.label(), self.number)?;
        self.label.iter().try_for_each(|label| write!(out, "<{}>", label.shown))
    }
}

#[derive(Clone)]
struct Named {
    object: Object,
    /// The object that had this handle before, for a release of it that returns late.
    predecessor: Option<Object>,
}

/// Memory that the driver gave out by address.
#[derive(Clone, Copy)]
struct Region {
    /// `svm` or `map`.
    word: &'static str,
    number: u64,
    bytes: u64,
}

/// The names of the objects of every process of a run.
#[derive(Default)]
pub struct RunNames {
    processes: FxHashMap<u32, ProcessNames>,
}

impl RunNames {
    /// Notes what `call` created or released, and gives the names of its process's objects. Every call must
    /// come here, in the recording's order, hidden ones too.
    #[inline]
    pub fn observe(&mut self, origin: &Origin, call: &Call) -> &ProcessNames {
        if origin.parent != 0 && !self.processes.contains_key(&origin.process) {
            let inherited = self.processes.get(&origin.parent).cloned().unwrap_or_default();
            self.processes.insert(origin.process, inherited);
        }
        let table = self.processes.entry(origin.process).or_default();
        while let Some(address) = table.ended_regions.pop() {
            table.regions.remove(&address);
        }
        if call.succeeded() {
            table.observe(call);
        } else if let Some(Type::Object(kind)) = call.function.row().returns {
            // A link that fails still makes a program, which has the log.
            table.add(call, kind, call.result, 0);
        }
        table
    }

    /// Drops the names of a process that has ended.
    pub fn forget(&mut self, origin: &Origin) {
        self.processes.remove(&origin.process);
    }
}

/// The names of the objects of one process.
#[derive(Clone, Default)]
pub struct ProcessNames {
    entries: Handles<Named>,
    made: [u64; ObjectKind::COUNT],
    /// Handles with the times at which their objects were created, in the order of their release.
    released: VecDeque<(u64, u64)>,
    regions: BTreeMap<u64, Region>,
    /// Regions that the last call freed or unmapped. They keep their names until that call has been printed.
    ended_regions: Vec<u64>,
    allocations_made: u64,
    mappings_made: u64,
}

impl ProcessNames {
    /// The object that has `handle` now.
    #[inline]
    pub fn get(&self, handle: u64) -> Option<&Object> {
        self.entries.get(handle).map(|entry| &entry.value.object)
    }

    /// The object that `call` meant by `handle`. Before a release returns, another thread may have been given
    /// the same handle for a new object.
    #[inline]
    pub fn meant_by(&self, call: &Call, handle: u64) -> Option<&Object> {
        let entry = self.entries.get(handle)?;
        let is_late = call.function.is(Class::RELEASE) && !entry.existed_at(call.start_ns);
        Some(entry.value.predecessor.as_ref().filter(|_| is_late).unwrap_or(&entry.value.object))
    }

    /// The allocation or mapping that holds `address`: its word, its number and the offset into it.
    pub fn region(&self, address: u64) -> Option<(&'static str, u64, u64)> {
        let (start, region) = self.regions.range(..=address).next_back()?;
        (address - start < region.bytes).then_some((region.word, region.number, address - start))
    }

    #[inline]
    fn observe(&mut self, call: &Call) {
        let function = call.function;
        if function.is(Class::RETAIN) {
            self.entries.retain(call.args[0]);
            return;
        }
        if function.is(Class::RELEASE) {
            return self.release(call);
        }
        if let Some(Type::Object(kind)) = function.row().returns {
            self.add(call, kind, call.result, 0);
        } else if function.is(Class::MEMORY) && call.result != 0 {
            self.add_region(call);
        } else if function.is(Class::FREE) || function == Function::clEnqueueUnmapMemObject {
            self.end_regions(call);
        }
        for (index, param) in function.params().iter().enumerate().filter(|&(index, _)| call.args[index] != 0)
        {
            let of = match param.pass {
                Pass::Out { of, .. } => Some(of),
                Pass::Keyed { key, .. } => Token::find(call.args[key]).and_then(|token| token.selects),
                _ => None,
            };
            if let Some(Type::Object(kind)) = of {
                for (position, handle) in
                    call.pointee(index).into_iter().flat_map(|part| part.words()).enumerate()
                {
                    if !function.is(Class::QUERY) || self.get(handle).is_none_or(|known| known.kind != kind) {
                        self.add(call, kind, handle, position);
                    }
                }
            }
        }
    }

    /// Names the object that is the `position`th that `call` gave out.
    fn add(&mut self, call: &Call, kind: ObjectKind, handle: u64, position: usize) {
        if handle == 0 {
            return;
        }
        let name = match call.function {
            Function::clCreateKernel => call.pointee(1),
            _ if kind == ObjectKind::Kernel => call.extras(Extra::KernelName).nth(position),
            _ => None,
        };
        self.made[kind as usize] += 1;
        let label = name.map(|name| Arc::new(KernelName::new(name.bytes)));
        let object = Object { kind, number: self.made[kind as usize], label };
        let predecessor = self.entries.remove(handle).map(|old| old.object);
        self.entries.insert(handle, Named { object, predecessor }, call.end_ns.unwrap_or(0));
    }

    fn release(&mut self, call: &Call) {
        // Releasing a root device does nothing, so a device is never forgotten.
        if let Some(entry) = self.entries.release(call.args[0], call.start_ns)
            && entry.references == 0
            && entry.value.object.kind != ObjectKind::Device
        {
            self.released.push_back((call.args[0], entry.created_ns));
        }
        if self.released.len() > REMEMBERED
            && let Some((handle, created_ns)) = self.released.pop_front()
            && self
                .entries
                .get(handle)
                .is_some_and(|entry| entry.created_ns == created_ns && entry.references == 0)
        {
            self.entries.remove(handle);
        }
    }

    fn add_region(&mut self, call: &Call) {
        let bytes = call.arg("size").unwrap_or(1).max(1);
        let is_in_allocation = self.region(call.result).is_some_and(|(word, ..)| word == "svm");
        let (word, made) = match call.function.row().returns {
            Some(Type::Address) if call.function.is(Class::ALLOCATE) => ("svm", &mut self.allocations_made),
            Some(Type::Address) if !is_in_allocation => ("map", &mut self.mappings_made),
            _ => return,
        };
        *made += 1;
        self.regions.insert(call.result, Region { word, number: *made, bytes });
    }

    /// Notes the memory that `call` freed or unmapped.
    fn end_regions(&mut self, call: &Call) {
        let listed = call.function.param("svm_pointers").and_then(|index| call.pointee(index));
        let single = ["svm_pointer", "ptr", "mapped_ptr"].iter().find_map(|name| call.arg(name));
        let word = if call.function.is(Class::FREE) { "svm" } else { "map" };
        let is_ended = |address: &u64| self.regions.get(address).is_some_and(|region| region.word == word);
        self.ended_regions =
            listed.into_iter().flat_map(|part| part.words()).chain(single).filter(is_ended).collect();
    }
}
