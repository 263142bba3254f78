//! The names and call sites by which findings refer to objects, such as `mem#3`.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use clscope_findings::{ObjectKind, Space};
use clscope_opencl::{self as cl, cl_int};

use crate::call_site::CallSite;

static CREATED: [AtomicU64; Kind::COUNT] = [const { AtomicU64::new(0) }; Kind::COUNT];
static COMMANDS: AtomicU64 = AtomicU64::new(0);

/// Hears that the program has enqueued a command.
pub fn count_command() {
    COMMANDS.fetch_add(1, Ordering::Relaxed);
}

/// The sorts of object that the program can create.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Context,
    Queue,
    Mem,
    Sampler,
    Program,
    Kernel,
    Event,
    /// Named by its address rather than by a handle.
    Svm,
}

impl Kind {
    /// How many there are.
    pub const COUNT: usize = Self::Svm as usize + 1;

    /// How many objects of this sort have been created.
    pub fn created(self) -> u64 {
        CREATED[self as usize].load(Ordering::Relaxed)
    }

    /// The stem of its objects' names as `clscope trace` prints them, a description, and the error for a bad one.
    pub fn facts(self) -> (&'static str, &'static str, cl_int) {
        match self {
            Self::Context => ("context", "a context", cl::CL_INVALID_CONTEXT),
            Self::Queue => ("queue", "a command-queue", cl::CL_INVALID_COMMAND_QUEUE),
            Self::Mem => ("mem", "a memory object", cl::CL_INVALID_MEM_OBJECT),
            Self::Sampler => ("sampler", "a sampler", cl::CL_INVALID_SAMPLER),
            Self::Program => ("program", "a program", cl::CL_INVALID_PROGRAM),
            Self::Kernel => ("kernel", "a kernel", cl::CL_INVALID_KERNEL),
            Self::Event => ("event", "an event", cl::CL_INVALID_EVENT),
            Self::Svm => ("svm", "an SVM allocation", cl::CL_INVALID_VALUE),
        }
    }
}

/// What findings say of an object. It outlives the object.
#[derive(Debug)]
pub struct Label {
    /// Its sort.
    pub kind: Kind,
    /// Its rank among objects of its kind, from 1; 0 if it is forgotten.
    pub number: u64,
    /// The name of a program-scope variable, which has no rank.
    name: Option<Box<str>>,
    /// What sort of memory it is, and how many bytes.
    pub memory: Option<(ObjectKind, usize)>,
    /// The call that made it.
    pub created: CallSite,
    /// How many commands had been enqueued by then.
    pub step: u64,
    /// The call that gave up the program's last reference.
    pub released: OnceLock<CallSite>,
}

impl Label {
    /// The label of the next object of `kind`.
    pub fn next(kind: Kind, memory: Option<(ObjectKind, usize)>, created: CallSite) -> Arc<Self> {
        let number = CREATED[kind as usize].fetch_add(1, Ordering::Relaxed) + 1;
        let step = COMMANDS.load(Ordering::Relaxed);
        Arc::new(Self { kind, number, name: None, memory, created, step, released: OnceLock::new() })
    }

    /// The label of a deleted object whose call sites are forgotten.
    pub fn of_deleted(kind: Kind, number: u64, memory: Option<(ObjectKind, usize)>) -> Arc<Self> {
        Arc::new(Self::without_sites(kind, number, memory))
    }

    /// The label of a program-scope variable that the host copies.
    pub fn of_variable(name: &str, size: usize) -> Arc<Self> {
        let label = Self::without_sites(Kind::Mem, 0, Some((ObjectKind::Variable, size)));
        Arc::new(Self { name: Some(clscope_names::function_name(name).into()), ..label })
    }

    fn without_sites(kind: Kind, number: u64, memory: Option<(ObjectKind, usize)>) -> Self {
        let (created, released) = (CallSite::default(), CallSite::default().into());
        Self { kind, number, name: None, memory, created, step: 0, released }
    }

    /// The object as a finding shows it.
    pub fn describe(&self) -> clscope_findings::Object {
        let (kind, size) = self.memory.unwrap_or((ObjectKind::Handle, 0));
        clscope_findings::Object {
            name: self.to_string(),
            kind,
            space: Space::Global,
            size: size as u64,
            element_size: None,
            declared: None,
            id: Some(self.key()),
        }
    }

    /// The bytes of a memory object or an SVM block.
    pub fn size(&self) -> usize {
        self.memory.map_or(0, |(_, size)| size)
    }

    /// A number that no other object has.
    pub fn key(&self) -> u64 {
        self.number * Kind::COUNT as u64 + self.kind as u64
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            0 => formatter.write_str(self.name.as_deref().unwrap_or(self.kind.facts().0)),
            number => write!(formatter, "{}#{number}", self.kind.facts().0),
        }
    }
}
