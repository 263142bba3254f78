//! clscope's own words for the faults in how the host program shares memory and objects with the device.

use super::{Explanation, counted};
use crate::{AliasOrder, AliasRule, HostFault, HostWrite};

const FOUND_LATER: &str =
    "the write itself came earlier; it shows only when the memory is next used or given up";

/// Words `fault`. `object` is how a message names the object that it concerns, and `size` is that object's.
pub(super) fn explain<'a>(fault: &HostFault, object: &str, size: u64) -> Explanation<'a> {
    let (message, notes): (String, &[&str]) = match fault {
        HostFault::Write { how, offset } => return write(*how, object, (*offset, size)),
        HostFault::DeviceUsmTouched { offset } => (
            format!("the host reads or writes byte {offset} of {object}, which only the device can reach"),
            &["on a GPU this crashes; use a copy or a fill, or allocate shared memory instead"],
        ),
        HostFault::ChangedDestination { function } => (
            format!(
                "the host changed or freed the destination of a non-blocking `{function}` before it was done"
            ),
            &["that memory belongs to the command until the program has waited for it"],
        ),
        HostFault::SharedHostMemory { writer, offset } => (
            format!(
                "{object} is used after `{writer}`, which has the same host memory, changed its byte {offset}"
            ),
            &[
                "a driver may keep a copy for each CL_MEM_USE_HOST_PTR object, and then one misses the other's writes",
                "use one buffer, with sub-buffers for its parts",
            ],
        ),
        HostFault::Aliasing { written, other, offset, rule, order } => {
            let message = format!(
                "the arguments `{written}` and `{other}` share memory, and the launch writes it through `{written}`"
            );
            let notes = aliasing_notes(*rule, *order).iter().map(|&note| note.to_owned());
            let place = format!("both touch byte {offset} of {object}");
            return Explanation {
                message,
                notes: [place].into_iter().chain(notes).collect(),
                ..Default::default()
            };
        }
        HostFault::UnwrittenRead { function, offset, size } => (
            format!(
                "`{function}` gives the host {} at offset {offset} of {object} that nothing has written",
                counted(*size, "byte")
            ),
            &[
                "on a device they hold whatever was there before; if the host uses them, fill the buffer first",
            ],
        ),
        HostFault::UndeclaredSvm | HostFault::UndeclaredUsm => (
            format!("the kernel follows a pointer into {object}, which is neither an argument nor declared"),
            &[
                "a driver makes only the allocations that it knows of available to a launch",
                match fault {
                    HostFault::UndeclaredSvm => {
                        "list it with `clSetKernelExecInfo` and CL_KERNEL_EXEC_INFO_SVM_PTRS"
                    }
                    _ => {
                        "list it with `clSetKernelExecInfo` and CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, or allow \
                          indirect access to its kind"
                    }
                },
            ],
        ),
        HostFault::ForeignSvm { function, owner, user } => (
            format!("`{function}` uses {object} in `{user}`, but it was allocated in `{owner}`"),
            &["an allocation is shared only with the devices of the context in which it was made"],
        ),
        HostFault::Leak { noun, release, count } => {
            let verb = if *count == 1 { "is" } else { "are" };
            let message = format!("{} from this call {verb} never released", counted(*count, noun));
            let notes = vec![format!("call `{release}` on each when the program is done with it")];
            return Explanation { message, notes, ..Explanation::default() };
        }
    };
    with_notes(message, notes)
}

fn with_notes<'a>(message: String, notes: &[&str]) -> Explanation<'a> {
    Explanation {
        message,
        notes: notes.iter().map(|&note| note.to_owned()).collect(),
        ..Explanation::default()
    }
}

fn write<'a>(how: HostWrite, object: &str, (offset, size): (i64, u64)) -> Explanation<'a> {
    let place = match u64::try_from(offset) {
        Err(_) => format!("before the start of {object}"),
        Ok(offset) if offset >= size => format!("past the end of {object}"),
        Ok(offset) => format!("byte {offset} of {object}"),
    };
    let (circumstance, remedy) = match how {
        HostWrite::WithoutMap => (
            " without mapping it",
            "a device may work on a copy, which only an unmap or a write brings up to date; map the memory for \
             writing first",
        ),
        HostWrite::ToDeviceUsm => (
            ", which only the device can reach",
            "on a GPU this crashes; write it with a copy or a fill, or allocate shared memory instead",
        ),
        HostWrite::ThroughReadOnlyMap => (
            " through a mapping for reading",
            "a driver does not copy such a mapping back to the device; map it with CL_MAP_WRITE too",
        ),
        HostWrite::ThroughReadOnlyStagingMap => (
            " through a mapping for reading",
            "no command has used the buffer so far, and one that does may miss the change; map it with \
             CL_MAP_WRITE too",
        ),
        HostWrite::OutsideMap => (
            ", outside the bytes that it had mapped",
            "the pointer of a map is good only for the bytes that were asked for",
        ),
        HostWrite::AfterUnmap => (
            " through a pointer that it had unmapped",
            "a driver may free or reuse that memory as soon as the unmap is enqueued; map the object again",
        ),
    };
    with_notes(format!("the host wrote {place}{circumstance}"), &[FOUND_LATER, remedy])
}

fn aliasing_notes(rule: AliasRule, order: AliasOrder) -> &'static [&'static str] {
    match (rule, order) {
        (AliasRule::Restrict, AliasOrder::ReadFirst) => &[
            "`restrict` lets the compiler reorder the two accesses; here every read came before the write",
            "remove `restrict` from a kernel that is to work in place",
        ],
        (AliasRule::Restrict, AliasOrder::WriteFirst) => &[
            "`restrict` lets the compiler reorder the two accesses, or reuse a value that has since been overwritten",
            "pass separate memory, or remove `restrict`",
        ],
        (AliasRule::Constant, _) => &[
            "a device may copy or cache `constant` memory, which must not change during a launch",
            "pass separate memory, or declare the parameter `global const`",
        ],
        (AliasRule::Image, _) => &[
            "images have caches and layouts of their own, which other arguments' accesses bypass",
            "write to a second object, or pass one `read_write` image",
        ],
        (AliasRule::ReadOnly, _) => &[
            "a device may copy or cache an object that was created with CL_MEM_READ_ONLY",
            "pass separate memory, or the same object for both arguments",
        ],
        (AliasRule::HostMemory, _) => &[
            "a driver may keep a copy for each CL_MEM_USE_HOST_PTR object, and then one misses the other's writes",
            "use one buffer, with sub-buffers for its parts",
        ],
    }
}
