//! The long tables, stored by column. A row's index is its id.

use clscope_opencl::Function;
use serde::{Serialize, Serializer};

use super::span::Span;
use super::texts::{Text, TextList};

/// Defines a row, and a table with one vector for each of the row's fields.
macro_rules! table {
    ($(#[$doc:meta])* $table:ident of $row:ident {
        $(#[$first_doc:meta])* $first:ident: $first_type:ty,
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $row {
            $(#[$first_doc])* pub $first: $first_type,
            $($(#[$field_doc])* pub $field: $type,)*
        }

        #[doc = concat!("A column for each field of [`", stringify!($row), "`]. All are equally long.")]
        #[derive(Debug, Default)]
        pub struct $table {
            pub $first: Vec<$first_type>,
            $(pub $field: Vec<$type>,)*
        }

        impl $table {
            pub fn len(&self) -> usize {
                self.$first.len()
            }

            pub fn is_empty(&self) -> bool {
                self.$first.is_empty()
            }

            /// Adds a row and gives its index.
            #[inline]
            pub fn push(&mut self, row: $row) -> u32 {
                self.$first.push(row.$first);
                $(self.$field.push(row.$field);)*
                (self.len() - 1) as u32
            }

            #[inline]
            pub fn get(&self, index: usize) -> $row {
                $row { $first: self.$first[index], $($field: self.$field[index],)* }
            }

            pub fn iter(&self) -> impl ExactSizeIterator<Item = $row> + Clone {
                (0..self.len()).map(|index| self.get(index))
            }
        }
    };
}

table! {
    /// A call of the API. Those of one lane nest.
    Calls of Call {
        lane: u32,
        function: Function,
        start_ns: u64,
        /// For a call that never returned, a time by which its thread had left it, or else the end of its run.
        end_ns: u64,
        /// Its error code, or 0.
        status: i32,
        /// Whether it returned.
        finished: bool,
        /// How many calls it is inside of, by way of callbacks.
        depth: u8,
        /// One for each parameter. Past the limit of [`Keep::Timeline`](super::Keep) there are none.
        arguments: TextList,
        /// As in `mem#1` or `NULL (CL_INVALID_VALUE)`. It is empty past that limit, and if the call never returned.
        result: Text,
        /// Its stack, one frame a line and innermost first, if stacks were recorded.
        stack: Text,
    }
}

table! {
    /// A command that was enqueued. Its times never decrease from `enqueue_ns` to `end_ns`.
    Commands of Command {
        /// The call that enqueued it. It means nothing under [`Keep::Totals`](super::Keep).
        call: u32,
        queue: u32,
        kind: CommandKind,
        /// The kernel's name, or else that of the function that enqueued it.
        name: Text,
        /// How many bytes a transfer moves.
        bytes: u64,
        /// An index into [`Model::launches`](super::Model), or [`Command::NO_LAUNCH`].
        launch: u32,
        /// A kernel's arguments in order, or the memory objects of a transfer.
        arguments: TextList,
        /// When its call began.
        enqueue_ns: u64,
        queued_ns: u64,
        submit_ns: u64,
        start_ns: u64,
        end_ns: u64,
        /// Unless [`Timing::has_span`] holds, the four times above are all `enqueue_ns`.
        timing: Timing,
        /// The error that ended it, or 0.
        status: i32,
    }
}

table! {
    /// A range that the program marked. One that was never closed ends with its run.
    Ranges of Range {
        lane: u32,
        name: Text,
        start_ns: u64,
        end_ns: u64,
        /// How many ranges of its thread it is inside of. It is 0 in a numbered lane.
        depth: u32,
    }
}

table! {
    /// A moment that the program marked.
    Marks of Mark {
        lane: u32,
        name: Text,
        time_ns: u64,
    }
}

table! {
    /// A time in which a process gave its devices nothing to do, and was not held up by a long call.
    Gaps of Gap {
        process: u32,
        start_ns: u64,
        end_ns: u64,
    }
}

impl Commands {
    /// A command's queued, submit, start and end times.
    #[inline]
    pub fn times(&self, index: usize) -> [u64; 4] {
        [self.queued_ns[index], self.submit_ns[index], self.start_ns[index], self.end_ns[index]]
    }

    #[inline]
    pub(crate) fn set_times(&mut self, index: usize, times: [u64; 4]) {
        [self.queued_ns[index], self.submit_ns[index], self.start_ns[index], self.end_ns[index]] = times;
    }
}

impl Command {
    /// The `launch` of a command that is not a kernel over a range of work-items.
    pub const NO_LAUNCH: u32 = u32::MAX;

    /// Its status, if it is known to have ended.
    pub fn known_status(&self) -> Option<i32> {
        matches!(self.timing, Timing::Timed | Timing::Failed).then_some(self.status)
    }

    /// When it ran.
    pub fn span(&self) -> Span {
        Span::new(self.start_ns, self.end_ns)
    }
}

/// Whether a command's times are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    Timed,
    /// It ended in the error that is its status.
    Failed,
    /// It was running when the recording ended. Its start and end are when it was first and last seen so.
    Running,
    /// The same on a driver that does not say when a command starts. It was submitted, and nothing held it back.
    Submitted,
    /// It had not started when the recording ended, or the driver gave no times.
    NotCollected,
    /// The recording is not a profile.
    NotAsked,
}

impl Timing {
    pub fn is_running(self) -> bool {
        matches!(self, Self::Running | Self::Submitted)
    }

    /// Whether the command is known to have run from its start to its end.
    pub fn has_span(self) -> bool {
        self == Self::Timed || self.is_running()
    }
}

/// What a command does. Buffers, images and shared memory have the same kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CommandKind {
    Kernel,
    CommandBuffer,
    Write,
    Read,
    Copy,
    Fill,
    Map,
    Unmap,
    Migrate,
    Marker,
    Barrier,
    Other,
}

impl CommandKind {
    /// Every kind, each at the index that `as usize` gives.
    pub const ALL: [Self; 12] = [
        Self::Kernel,
        Self::CommandBuffer,
        Self::Write,
        Self::Read,
        Self::Copy,
        Self::Fill,
        Self::Map,
        Self::Unmap,
        Self::Migrate,
        Self::Marker,
        Self::Barrier,
        Self::Other,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::CommandBuffer => "command-buffer",
            Self::Write => "write",
            Self::Read => "read",
            Self::Copy => "copy",
            Self::Fill => "fill",
            Self::Map => "map",
            Self::Unmap => "unmap",
            Self::Migrate => "migrate",
            Self::Marker => "marker",
            Self::Barrier => "barrier",
            Self::Other => "other",
        }
    }

    /// Whether its time counts as that of kernels.
    pub fn is_compute(self) -> bool {
        matches!(self, Self::Kernel | Self::CommandBuffer)
    }

    pub fn is_transfer(self) -> bool {
        (Self::Write..=Self::Migrate).contains(&self)
    }
}

impl Serialize for CommandKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The sizes of a kernel launch. Past `dimensions`, sizes are 1 and offsets 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Launch {
    /// From 1 to 3.
    pub dimensions: u8,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// `None` if the driver chose.
    pub local: Option<[u64; 3]>,
}

impl Launch {
    /// Sizes of this launch as text: `1024x768`.
    pub fn show(&self, sizes: [u64; 3]) -> String {
        sizes.iter().take(self.dimensions.into()).map(u64::to_string).collect::<Vec<_>>().join("x")
    }
}
