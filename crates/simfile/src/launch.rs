//! A launch as a `.sim` file states it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::{Element, Error, Image, Radix, Sampler};

/// One launch of one kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct SimFile {
    /// Where the file was read from. Relative paths in it start at its folder.
    pub path: PathBuf,
    /// The program's source or LLVM bitcode, as written in the file.
    pub program: PathBuf,
    /// The kernel's name.
    pub kernel: String,
    /// Options for the build. Relative include paths in them start at the file's folder.
    pub build_options: String,
    /// Options of one vendor's compiler, which a real device gets and the simulator does not.
    pub device_options: String,
    /// Further sources, which are compiled apart and linked with the program.
    pub linked: Vec<LinkedSource>,
    /// The limits that the launch needs of the simulator.
    pub limits: Limits,
    /// The profile of the device that the launch ran on, in a form that `--like` reads.
    pub device: Option<PathBuf>,
    /// The work-items in a sub-group, which that device may have chosen for this kernel alone.
    pub sub_group_size: Option<u64>,
    /// What `get_work_dim` returns. Sizes beyond it are 1, and offsets 0.
    pub dimensions: u32,
    /// The global offset.
    pub offset: [u64; 3],
    /// The global size.
    pub global: [u64; 3],
    /// The local size, unless the device is to choose it.
    pub local: Option<[u64; 3]>,
    /// The headers in order: one for each parameter, and any [`Argument::extra`] ones among them.
    pub arguments: Vec<Argument>,
    /// Where things stand in the file, for error messages.
    pub lines: Lines,
}

/// A `<link ...>` header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LinkedSource {
    /// The source, as written in the file.
    pub program: PathBuf,
    /// Options for compiling it.
    pub build_options: String,
    /// The line of the header's `<`. The writer ignores it.
    pub line: usize,
}

/// Limits that take the place of the simulator's defaults.
pub type Limits = BTreeMap<Limit, u64>;

/// A limit of the device that a file can state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    WorkGroupSize,
    LocalMemory,
    ConstantMemory,
    GlobalMemory,
    /// The pixels along a side of an image.
    ImageSide,
    /// What the origin of a sub-buffer must be a multiple of.
    BaseAlignment,
}

impl Limit {
    pub const ALL: [Self; 6] = [
        Self::WorkGroupSize,
        Self::LocalMemory,
        Self::ConstantMemory,
        Self::GlobalMemory,
        Self::ImageSide,
        Self::BaseAlignment,
    ];

    /// Its key in the launch's header, which is also the name of its flag.
    pub fn word(self) -> &'static str {
        match self {
            Self::WorkGroupSize => "max-wgsize",
            Self::LocalMemory => "local-mem-size",
            Self::ConstantMemory => "constant-mem-size",
            Self::GlobalMemory => "global-mem-size",
            Self::ImageSide => "max-image-size",
            Self::BaseAlignment => "mem-base-align",
        }
    }
}

/// Line numbers, from 1. The writer ignores them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lines {
    /// Of the program's path.
    pub program: usize,
    /// Of the kernel's name.
    pub kernel: usize,
    /// Of the global size.
    pub global: usize,
    /// Of the local size.
    pub local: usize,
}

/// A header and its values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Argument {
    /// What is passed.
    pub object: Object,
    /// It is memory that later headers or SVM pointers refer to, and stands for no parameter.
    pub extra: bool,
    /// What later headers call it.
    pub name: Option<String>,
    /// Its length in bytes. The reader works it out for images and aliases; 0 for `null` and samplers.
    pub size: u64,
    /// The type of its values, unless it is the parameter's.
    pub element: Option<Element>,
    /// Its initial contents.
    pub data: Data,
    /// A file with one byte for each of [`Data::File`]'s, which is not 0 where the contents count as never written.
    pub unset: Option<PathBuf>,
    /// A file with the contents that the device left in it. A header that uses another's memory has none.
    pub results: Option<PathBuf>,
    /// The host or other commands may have written to it during the launch, so its results say nothing of the bytes
    /// that the kernel did not store.
    pub concurrent: bool,
    /// What the kernel may do with it.
    pub access: Access,
    /// Print it after the run.
    pub dump: bool,
    /// How its integers are read and printed.
    pub radix: Radix,
    /// The line of the header's `<`. The writer ignores it.
    pub line: usize,
}

/// What a header makes.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Object {
    /// A buffer, local memory or a value, whichever the parameter takes.
    #[default]
    Plain,
    /// A null pointer.
    Null,
    /// The very object of the earlier header with this name.
    Same(String),
    /// A sub-buffer of an earlier buffer, or a pointer into an earlier SVM allocation.
    Part { parent: String, offset: u64 },
    /// An allocation of shared virtual memory.
    Svm(Svm),
    /// An image. One with a `parent` keeps its pixels in that earlier buffer.
    Image { image: Image, parent: Option<String> },
    /// A sampler.
    Sampler(Sampler),
}

/// How an SVM allocation is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Svm {
    /// Whether it is a fine-grained buffer.
    pub fine_grained: bool,
    /// Where it was when captured. Pointers to there, stored in any SVM allocation, are moved on replay.
    pub address: Option<u64>,
}

/// Initial contents. Numbers stay text until their type is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Data {
    /// Nothing is given.
    #[default]
    Absent,
    /// Values separated by spaces and line breaks. The text starts on the header's line.
    Values(String),
    /// Every element has this value.
    Fill(String),
    /// From `start` to `end` inclusive.
    Range { start: String, step: String, end: String },
    /// Undefined contents.
    NoInit,
    /// The bytes of this file.
    File(PathBuf),
}

/// A memory object's access flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// No flag.
    #[default]
    ReadWrite,
    /// `ro`.
    ReadOnly,
    /// `wo`.
    WriteOnly,
}

impl SimFile {
    /// A three-dimensional launch with no options, offset or arguments yet.
    pub fn new(
        program: impl Into<PathBuf>,
        kernel: impl Into<String>,
        global: [u64; 3],
        local: Option<[u64; 3]>,
    ) -> Self {
        Self {
            path: PathBuf::new(),
            program: program.into(),
            kernel: kernel.into(),
            build_options: String::new(),
            device_options: String::new(),
            linked: Vec::new(),
            limits: Limits::new(),
            device: None,
            sub_group_size: None,
            dimensions: 3,
            offset: [0; 3],
            global,
            local,
            arguments: Vec::new(),
            lines: Lines::default(),
        }
    }

    /// The folder that holds the file.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Where a file that this one names is: beside it, or else in the working folder, where Oclgrind looks.
    pub fn locate(&self, named: &Path) -> PathBuf {
        let beside = self.folder().join(named);
        if beside.exists() || !named.exists() { beside } else { named.to_owned() }
    }

    /// The sources, the data and the device's profile that this file names, as it writes them.
    pub fn named_files(&self) -> impl Iterator<Item = &Path> {
        let sources = self.linked.iter().map(|source| &source.program).chain([&self.program]);
        let data = self.arguments.iter().flat_map(|argument| {
            [argument.data.file(), argument.unset.as_deref(), argument.results.as_deref()]
        });
        sources.chain(&self.device).map(PathBuf::as_path).chain(data.flatten())
    }

    /// Whether it holds what a device computed.
    pub fn has_results(&self) -> bool {
        self.arguments.iter().any(|argument| argument.results.is_some())
    }

    /// The position in `arguments` of the header with this name.
    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.arguments.iter().position(|argument| argument.name.as_deref() == Some(name))
    }

    /// An error at a line of this file.
    pub fn error(&self, line: usize, cause: impl Into<String>) -> Error {
        Error { path: self.path.clone(), line: Some(line), cause: cause.into() }
    }
}

impl Data {
    /// The file that holds the contents, if one does.
    pub fn file(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

impl Object {
    /// The name of the earlier header whose memory this uses.
    pub fn parent(&self) -> Option<&str> {
        match self {
            Self::Same(parent) | Self::Part { parent, .. } | Self::Image { parent: Some(parent), .. } => {
                Some(parent)
            }
            _ => None,
        }
    }
}
