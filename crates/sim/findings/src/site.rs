//! The places that a finding names: source locations, call stacks, work-items and the host's calls.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::excerpt::Excerpt;

/// A place in source code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Location {
    /// The file's name as the user should see it.
    pub file: String,
    /// The line, from 1; 0 if unknown.
    pub line: u32,
    /// The column in bytes, from 1; 0 if unknown.
    pub column: u32,
    /// The line as it was compiled. The reporter fills it in.
    pub text: Option<String>,
    /// Which of its program's files it is in. The units of a linked program all have one name.
    #[serde(skip)]
    pub file_index: Option<u32>,
    pub(crate) quotation: Option<Box<Quotation>>,
}

/// What the reporter has found out about a location, besides its text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Quotation {
    pub excerpt: Excerpt,
    pub relocation: Option<Relocation>,
}

/// A location's move from the string that was compiled to the file in which the user wrote it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Relocation {
    /// What the compiler calls it.
    pub from: Location,
    /// The line in the user's file, where it may be in quotation marks or have placeholders.
    pub written: String,
}

impl Location {
    /// A location whose text has not been looked up.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column, ..Self::default() }
    }

    /// Says which of its program's files it is in.
    pub fn in_file(self, index: usize) -> Self {
        Self { file_index: Some(index as u32), ..self }
    }

    /// The same place as the compiler knows it, before the reporter moved it to the user's file.
    pub fn as_compiled(&self) -> &Self {
        self.relocation().map_or(self, |relocation| &relocation.from)
    }

    pub(crate) fn relocation(&self) -> Option<&Relocation> {
        self.quotation.as_ref()?.relocation.as_ref()
    }

    /// What a message shows of the source.
    pub(crate) fn excerpt(&self) -> Option<Excerpt> {
        let chosen = self.quotation.as_ref().map(|quotation| quotation.excerpt.clone());
        chosen.or_else(|| Some(Excerpt::in_line(self.text.as_deref()?, self.column)))
    }

    /// A line of the user's is one location in all the programs that hold it, wherever it lies in each.
    fn identity(&self) -> (&str, u32, u32, Option<&str>) {
        (&self.file, self.line, self.column, self.text.as_deref())
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Location {}

impl Hash for Location {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.identity().hash(hasher);
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (0, _) => f.write_str(&self.file),
            (line, 0) => write!(f, "{}:{line}", self.file),
            (line, column) => write!(f, "{}:{line}:{column}", self.file),
        }
    }
}

/// One function on a call stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    /// The function's name in the source.
    pub function: String,
    /// Where in that function. For host code without line tables, the object file and line 0.
    pub location: Location,
}

/// A work-item's ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WorkItem {
    /// `get_global_id`.
    pub global: [u64; 3],
    /// `get_local_id`.
    pub local: [u64; 3],
    /// `get_group_id`.
    pub group: [u64; 3],
}

/// A work-item and its call stack, at one moment of a launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// The call stack, innermost first: the operation itself, then each caller up to the kernel.
    pub stack: Vec<Frame>,
    /// The frames that are left out of the stack because they are in SYCL's headers or a standard library. A
    /// suppression may name them.
    #[serde(skip)]
    pub wrappers: Vec<Frame>,
    /// The work-item, where one is known.
    pub work_item: Option<WorkItem>,
}

impl Site {
    /// The stack, and then the frames that are left out of it.
    pub(crate) fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.stack.iter().chain(&self.wrappers)
    }

    /// Whether none of the calls in progress is in the user's own code, as in the part of a SYCL reduction that
    /// stores the result.
    pub(crate) fn is_in_library(&self) -> bool {
        self.location().is_some_and(|at| at.line > 0 && clscope_names::is_library_file(&at.file))
    }

    /// Where the operation itself is.
    pub fn location(&self) -> Option<&Location> {
        self.stack.first().map(|frame| &frame.location)
    }
}

/// One run of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The kernel's name.
    pub kernel: String,
    /// Which launch of that kernel in its process, from 1, as `capture --launch` counts them.
    pub number: u64,
}

/// What a host call has to do with a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HostRole {
    /// The call at fault, or the one that enqueued the command at fault.
    Call,
    /// The call that enqueued the launch.
    Launch,
    /// The call that created the object.
    Created,
    /// The call that released the object.
    Released,
    /// The call that mapped the object.
    Mapped,
    /// The call that enqueued the other command of a race.
    OtherCommand,
    /// The call that set the kernel's argument of this index.
    Argument(u32),
}

/// A scalar argument from which a bad address was computed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Argument {
    /// Its position among the kernel's, from 0.
    pub index: u32,
    pub name: String,
    /// As it would be written in OpenCL C.
    pub value: String,
}

/// A call into OpenCL by the host program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostSite {
    /// Why it is named.
    pub role: HostRole,
    /// The program's frames, innermost first.
    pub stack: Vec<Frame>,
    /// The frames of bindings, interpreters and test runners. They are not shown, but a suppression may name them.
    #[serde(skip)]
    pub wrappers: Vec<Frame>,
    /// How many frames are shown, if the user has chosen that.
    pub depth: Option<usize>,
}

impl HostSite {
    /// Where the program made the call. Frames whose source cannot be read, or has been installed, belong to
    /// libraries, so this is the innermost of the others, if there is one.
    pub fn location(&self) -> Option<&Location> {
        let locations = || self.stack.iter().map(|frame| &frame.location);
        let readable = || locations().filter(|location| location.text.is_some());
        let is_installed = |location: &Location| {
            ["/site-packages/", "/dist-packages/", "/usr/include/", "/.cargo/registry/"]
                .iter()
                .any(|folder| location.file.contains(folder))
        };
        readable().find(|location| !is_installed(location)).or(readable().next()).or(locations().next())
    }
}
