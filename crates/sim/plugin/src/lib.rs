//! `include/clscope_plugin.h` in Rust. The header describes each field, and the rules by which this may grow.
//!
//! A plugin is a `cdylib` that exports a [`Plugin`] named `clscope_plugin`. The feature `load` adds the other
//! side, which opens one.

#[cfg(feature = "load")]
mod load;

use std::ffi::{c_char, c_int, c_void};

#[cfg(feature = "load")]
pub use load::{Library, LoadError};

/// The version of the interface.
pub const VERSION: u32 = 1;

/// The severity that fails the run.
pub const ERROR: u32 = 0;
/// The severity that does not.
pub const WARNING: u32 = 1;

/// A work-item's own memory.
pub const PRIVATE: u32 = 0;
/// Buffers, images and program-scope variables.
pub const GLOBAL: u32 = 1;
/// Constant memory.
pub const CONSTANT: u32 = 2;
/// A work-group's memory.
pub const LOCAL: u32 = 3;

/// A plain read.
pub const LOAD: u32 = 0;
/// A plain write.
pub const STORE: u32 = 1;
/// An atomic read.
pub const ATOMIC_LOAD: u32 = 2;
/// An atomic store or read-modify-write.
pub const ATOMIC_UPDATE: u32 = 3;

/// A value of integers or truth values.
pub const INTEGER: u32 = 0;
/// A value of `half`, `float` or `double`.
pub const FLOAT: u32 = 1;
/// An address.
pub const POINTER: u32 = 2;

/// Memory has come to exist.
pub const ALLOCATED: u32 = 0;
/// Memory is about to go.
pub const RELEASED: u32 = 1;
/// The host has mapped memory, and may only read it.
pub const MAPPED_FOR_READING: u32 = 2;
/// The host has mapped memory, and may write it.
pub const MAPPED_FOR_WRITING: u32 = 3;
/// The host has unmapped memory.
pub const UNMAPPED: u32 = 4;
/// A read or a copy has read memory.
pub const HOST_READ: u32 = 5;
/// A write, a copy or a fill has written memory.
pub const HOST_WRITE: u32 = 6;

/// `clscope_host_t`: what a callback may ask of clscope. Each function takes the callback's own pointer.
#[repr(C)]
pub struct Host {
    pub report: unsafe extern "C" fn(host: *const Host, severity: u32, message: *const c_char),
    pub read: unsafe extern "C" fn(host: *const Host, address: u64, size: usize, into: *mut c_void) -> c_int,
}

/// `clscope_launch_t`: one run of a kernel.
#[repr(C)]
pub struct Launch {
    pub kernel: *const c_char,
    pub number: u64,
    pub dimensions: u32,
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
}

/// `clscope_group_t`: a work-group.
#[repr(C)]
pub struct Group {
    pub id: [u64; 3],
}

/// `clscope_barrier_t`: a work-group at a barrier.
#[repr(C)]
pub struct Barrier {
    pub group_id: [u64; 3],
    pub flags: u64,
}

/// `clscope_item_t`: a work-item.
#[repr(C)]
pub struct Item {
    pub global_id: [u64; 3],
    pub local_id: [u64; 3],
    pub group_id: [u64; 3],
}

/// `clscope_place_t`: a place in the source.
#[repr(C)]
pub struct Place {
    pub file: *const c_char,
    pub function: *const c_char,
    pub line: u32,
    pub column: u32,
}

/// `clscope_value_t`: a scalar or a vector.
#[repr(C)]
pub struct Value {
    pub kind: u32,
    pub bits: u32,
    pub width: u32,
    pub components: [u64; 16],
    pub undefined: [u64; 16],
}

/// `clscope_instruction_t`: an instruction with its operands, or with its result.
#[repr(C)]
pub struct Instruction {
    pub item: *const Item,
    pub place: *const Place,
    pub opcode: *const c_char,
    pub callee: *const c_char,
    pub value_count: usize,
    pub values: *const Value,
}

/// `clscope_access_t`: a work-item's access to memory.
#[repr(C)]
pub struct Access {
    pub item: *const Item,
    pub place: *const Place,
    pub kind: u32,
    pub space: u32,
    pub address: u64,
    pub size: u64,
    pub data: *const c_void,
}

/// `clscope_memory_t`: something that the host did to device memory.
#[repr(C)]
pub struct Memory {
    pub action: u32,
    pub allocation: u64,
    pub address: u64,
    pub size: u64,
    pub data: *const c_void,
}

/// `clscope_finding_t`: a finding that has been reported.
#[repr(C)]
pub struct Finding {
    pub severity: u32,
    pub kind: *const c_char,
    pub message: *const c_char,
    pub item: *const Item,
    pub place: *const Place,
}

/// A function that hears of events of type `E`, if the plugin has one.
pub type Callback<E> = Option<unsafe extern "C" fn(host: *const Host, event: *const E)>;

/// `clscope_plugin_t`: a plugin's name and callbacks.
#[repr(C)]
pub struct Plugin {
    pub version: u32,
    pub name: *const c_char,
    pub load: Option<unsafe extern "C" fn() -> *const c_char>,
    pub unload: Option<unsafe extern "C" fn()>,
    pub launch_begin: Callback<Launch>,
    pub launch_end: Callback<Launch>,
    pub group_begin: Callback<Group>,
    pub group_end: Callback<Group>,
    pub barrier: Callback<Barrier>,
    pub item_begin: Callback<Item>,
    pub item_end: Callback<Item>,
    pub before_instruction: Callback<Instruction>,
    pub after_instruction: Callback<Instruction>,
    pub access: Callback<Access>,
    pub memory: Callback<Memory>,
    pub finding: Callback<Finding>,
}

// SAFETY: the only pointer to data is the name, which is a constant.
unsafe impl Sync for Plugin {}

impl Plugin {
    /// A plugin without callbacks, to start from: `Plugin { access: Some(on_access), ..Plugin::named(c"mine") }`.
    pub const fn named(name: &'static std::ffi::CStr) -> Self {
        Self {
            version: VERSION,
            name: name.as_ptr(),
            load: None,
            unload: None,
            launch_begin: None,
            launch_end: None,
            group_begin: None,
            group_end: None,
            barrier: None,
            item_begin: None,
            item_end: None,
            before_instruction: None,
            after_instruction: None,
            access: None,
            memory: None,
            finding: None,
        }
    }
}
