//! Classes of functions, by what they do and what they work on.

/// A set of classes. A function may be in several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(u16);

impl Class {
    /// Makes an object.
    pub const CREATE: Self = Self(1);
    /// Adds a reference to its first argument.
    pub const RETAIN: Self = Self(1 << 1);
    /// Drops a reference to its first argument.
    pub const RELEASE: Self = Self(1 << 2);
    /// Allocates shared memory, which is known by its address.
    pub const ALLOCATE: Self = Self(1 << 3);
    /// Frees shared memory.
    pub const FREE: Self = Self(1 << 4);
    /// Only asks for information.
    pub const QUERY: Self = Self(1 << 5);
    /// Puts a command in a queue.
    pub const ENQUEUE: Self = Self(1 << 6);
    /// Enqueues kernels.
    pub const LAUNCH: Self = Self(1 << 7);
    /// Enqueues a read, write, copy, fill, map or migration.
    pub const TRANSFER: Self = Self(1 << 8);
    /// Always waits for commands.
    pub const WAIT: Self = Self(1 << 9);
    /// Compiles or links a program.
    pub const BUILD: Self = Self(1 << 10);
    /// Works on a kernel.
    pub const KERNEL: Self = Self(1 << 11);
    /// Works on buffers, images or shared memory.
    pub const MEMORY: Self = Self(1 << 12);
    /// Works on events.
    pub const EVENT: Self = Self(1 << 13);
    /// Sets the argument of a kernel whose index is its second parameter, from its last.
    pub const SET_ARGUMENT: Self = Self(1 << 14);

    /// The classes under the names that users type.
    pub const NAMED: [(&str, Self); 12] = [
        ("create", Self::any_of(&[Self::CREATE, Self::ALLOCATE])),
        ("retain", Self::RETAIN),
        ("release", Self::any_of(&[Self::RELEASE, Self::FREE])),
        ("query", Self::QUERY),
        ("enqueue", Self::ENQUEUE),
        ("launch", Self::LAUNCH),
        ("transfer", Self::TRANSFER),
        ("wait", Self::WAIT),
        ("build", Self::BUILD),
        ("kernel", Self::KERNEL),
        ("memory", Self::MEMORY),
        ("event", Self::EVENT),
    ];

    /// The union of `classes`.
    pub const fn any_of(classes: &[Self]) -> Self {
        match classes {
            [] => Self(0),
            [first, rest @ ..] => Self(first.0 | Self::any_of(rest).0),
        }
    }

    /// Whether the two sets share a class.
    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Class {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
