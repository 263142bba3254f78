//! A call and a command as the reader hands them to the totals and to the rules of advice.

use clscope_opencl::ObjectKind;
use clscope_record::{Call, KernelLimits};
use clscope_text::{Decoder, ProcessNames};

use crate::model::{CommandKind, Launch, Place, Text};

/// A call, with what the reader has worked out about it.
pub struct DecodedCall<'a> {
    pub call: &'a Call<'a>,
    pub names: &'a ProcessNames,
    /// Whether the call counts, or is here only for the objects that it concerns.
    pub is_shown: bool,
    pub lane: u32,
    pub place: Place,
    /// One frame a line, innermost first.
    pub stack: Text,
    /// How much of its time went into saving launches for `--explain`.
    pub saving_ns: u64,
}

impl<'a> DecodedCall<'a> {
    pub fn decoder(&self) -> Decoder<'a> {
        Decoder { call: self.call, names: self.names }
    }

    /// The handles or sizes that parameter `index` pointed to.
    #[inline]
    pub fn words(&self, index: usize) -> impl Iterator<Item = u64> + use<'a> {
        self.call.pointee(index).into_iter().flat_map(|part| part.words())
    }

    /// The name of the object with `handle`, which is of `kind`.
    pub fn name(&self, handle: u64, kind: ObjectKind) -> String {
        self.names.get(handle).map_or_else(|| format!("{}#?", kind.label()), ToString::to_string)
    }
}

/// A command that has been enqueued, whether or not the model keeps it.
pub struct EnqueuedCommand {
    /// Its index, if the model keeps it.
    pub index: Option<u32>,
    pub queue: u32,
    pub is_in_order: bool,
    pub kind: CommandKind,
    pub name: Text,
    pub bytes: u64,
    pub is_blocking: bool,
    /// The handle of the event that the program got for it, or 0.
    pub event: u64,
    /// The handle or address of a transfer's first memory, and the offset into it.
    pub memory: (u64, u64),
    pub launch: Option<Launch>,
    /// In a profile, what the kernel can do on the queue's device.
    pub limits: Option<KernelLimits>,
    /// That device's compute units, or 0 if they are not known.
    pub compute_units: u32,
}
