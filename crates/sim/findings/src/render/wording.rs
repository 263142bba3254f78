//! clscope's own words for each kind of fault.

use super::phrases::{action, described, name, position, saying, who};
use super::{Explanation, counted, host_faults, kernel_faults, triple};
use crate::{
    Access, AccessKind, Arithmetic, AsyncFault, Bounds, Command, Detail, Difference, Divergence,
    EarlierStore, Effect, Finding, Hang, Harmless, HostRole, Lifetime, Mistake, Object, ObjectKind, Origin,
    RaceScope, Site, Space, SyncKind, Use, Violation,
};

/// Words a finding.
pub(crate) fn explain(finding: &Finding) -> Explanation<'_> {
    let mut explanation = match &finding.detail {
        Detail::OutOfBounds { access, object, bounds } => out_of_bounds(access, object.as_ref(), *bounds),
        Detail::UseAfterFree { access, object, lifetime } => {
            use_after_free(access.as_ref(), object, lifetime)
        }
        Detail::Misaligned { access, object, alignment } => misaligned(access, object.as_ref(), *alignment),
        Detail::AccessViolation { access, object, violation } => access_violation(access, object, *violation),
        Detail::DataRace { access, object, other_access, other, scope, harmless } => {
            let barrier = missing_barrier(finding, object);
            data_race(access, object, (*other_access, other), *scope, harmless.as_ref(), barrier)
        }
        Detail::QueueRace { object, offset, size, command, other, atomics: false } => {
            queue_race(object, *offset, *size, command, other)
        }
        Detail::QueueRace { object, offset, size, command, other, atomics: true } => {
            queue_race(object, *offset, *size, command, other).note(
                "both use atomics, but between two launches the specification makes those indivisible only on SVM",
            )
        }
        Detail::Uninitialized { usage, origin } => uninitialized(usage, origin.as_ref()),
        Detail::Divergence { sync, operation, divergence } => diverged(*sync, operation, divergence),
        Detail::InvalidOperation { function, reason } => {
            saying(format!("this call of `{function}` is invalid: {reason}"))
        }
        Detail::AsyncCopy(fault) => async_copy(*fault),
        Detail::Hang(Hang::Kernel) => saying("the kernel can never finish")
            .label("nothing can change the outcome of this loop")
            .note("every unfinished work-item is waiting or looping; the launch was stopped"),
        Detail::Hang(Hang::WithinSubGroup) => {
            saying("on this device the kernel can never finish: a work-item waits for another of its sub-group")
                .label("no other work-item of the sub-group goes on until this loop has ended")
                .note("the device does not promise independent forward progress within a sub-group")
                .note(
                    "do the work inside the loop, as in `while (!done) if (try_lock()) { ...; unlock(); done = true; }`, \
                     or wait with a barrier",
                )
                .note("the launch was then allowed to finish, so that the rest of it is checked")
        }
        Detail::Hang(Hang::TooManyGroups { resident }) => {
            saying("on this device the kernel can never finish: a work-group waits for one that cannot start")
                .label("the groups that have started all wait, and keep their places")
                .note(format!("the device promises room for only {resident} of these work-groups at once"))
                .note("launch no more groups than that, or end the kernel here and go on in a second launch")
                .note("the launch was then allowed to finish, so that the rest of it is checked")
        }
        Detail::Hang(Hang::Host { function, reason }) => {
            saying(format!("`{function}` can never return: {reason}"))
                .note("every thread of the program is blocked, and no command can run")
        }
        Detail::Trap if finding.kernel().is_some_and(clscope_names::is_sycl_kernel) => {
            saying("the kernel reached a failed `assert`, a trap, or code marked as unreachable").note("the launch was stopped")
        }
        Detail::Trap => {
            saying("the kernel reached a trap, or code marked as unreachable").note("the launch was stopped")
        }
        Detail::Unsupported { what } => saying(format!("clscope cannot simulate {what}"))
            .note("this is clscope's shortcoming, not a fault of the program; what follows it is unchecked"),
        Detail::Incomplete { what, remedy } | Detail::Suspicious { what, remedy } => saying(what).note(remedy),
        Detail::Arithmetic(fault) => arithmetic(fault),
        Detail::Api { function, error, reason } if reason.is_empty() => {
            saying(format!("`{function}` failed with {error}"))
        }
        Detail::Api { function, error, reason } => {
            saying(format!("`{function}` failed with {error}: {reason}"))
        }
        Detail::Host { fault, object } => {
            let (named, size) = object.as_ref().map(|it| (described(it), it.size)).unwrap_or_default();
            host_faults::explain(fault, &named, size)
        }
        Detail::Kernel { fault, object } => {
            kernel_faults::explain(fault, &object.as_ref().map_or("an object".to_owned(), described))
        }
        Detail::Plugin { plugin, message, .. } => {
            saying(message).note(format!("reported by the plugin {plugin}"))
        }
    };
    if finding.cause.is_some_and(|cause| cause.mistake == Mistake::UnorderedHandOver) {
        explanation.notes.push(
            "an atomic hands this memory over, but does not order it: that needs a fence before the giver's atomic \
             and one after the taker's, or release and acquire"
                .to_owned(),
        );
    }
    let parted = finding.parted.as_ref().map(|frame| &frame.location);
    explanation = explanation.place("parted", parted, "the work-items part here".to_owned());
    if !finding.arguments.is_empty() {
        let values = finding
            .arguments
            .iter()
            .map(|it| format!("`{} = {}` (argument {})", it.name, it.value, it.index));
        explanation
            .notes
            .push(format!("the address was computed from {}", values.collect::<Vec<_>>().join(", ")));
    }
    if let Some(frame) = finding.site.stack.first()
        && finding.site.stack.iter().all(|frame| frame.location.line == 0)
    {
        let function = &frame.function;
        explanation
            .notes
            .push(format!("this is in `{function}`; build the kernel with `-g` to see the line"));
    }
    explanation.notes.extend(finding.effect.as_ref().map(effect));
    explanation.notes.extend(finding.notes.iter().cloned());
    explanation
}

/// A host call's `role` in the findings file, and the words that introduce it.
pub(super) fn host_role(role: HostRole) -> (&'static str, &'static str) {
    match role {
        HostRole::Call => ("host-call", "called"),
        HostRole::Launch => ("host-launch", "launched"),
        HostRole::Created => ("host-created", "created"),
        HostRole::Released => ("host-released", "released"),
        HostRole::Mapped => ("host-mapped", "mapped"),
        HostRole::OtherCommand => ("host-other-command", "the other command was enqueued"),
        HostRole::Argument(_) => ("host-argument", "an argument was set"),
    }
}

fn out_of_bounds<'a>(access: &Access, object: Option<&'a Object>, bounds: Bounds) -> Explanation<'a> {
    let action = action(access);
    let within = object.map_or(String::new(), |object| format!(" in {}", described(object)));
    match (bounds, object) {
        (Bounds::Outside, Some(object)) => {
            let past = i128::from(access.offset) - i128::from(object.size);
            let side = match past {
                _ if access.offset < 0 && access.offset.unsigned_abs() == access.size => {
                    "just before the start".into()
                }
                _ if access.offset < 0 => {
                    format!("at {} before the start", counted(access.offset.unsigned_abs(), "byte"))
                }
                ..0 => "across the end".to_owned(),
                0 => "just past the end".to_owned(),
                _ => format!("at {} past the end", counted(past as u64, "byte")),
            };
            saying(format!("{action} {side} of {}", described(object))).label(position(access, object))
        }
        (Bounds::Null, _) => {
            let argument = object.filter(|object| !object.name.is_empty());
            let pointer =
                argument.map_or("a null pointer".to_owned(), |it| format!("the null pointer {}", name(it)));
            saying(format!("{action} through {pointer}")).label(format!("address {:#x}", access.address))
        }
        (Bounds::Wild | Bounds::Outside, _) => saying(format!("{action} through a pointer to no object"))
            .label(format!("{} address {:#x}", access.space, access.address)),
        (Bounds::Index { index, length }, _) => {
            saying(format!("index {index} is outside an array of {}{within}", counted(length, "element")))
                .label(format!("element {index} of {length}"))
        }
        (Bounds::Pixel { coordinate, extent, dimensions }, _) => {
            let used = usize::from(dimensions).clamp(1, 3);
            let pixel = coordinate.map(|value| value.to_string())[..used].join(",");
            let size = extent.map(|value| value.to_string())[..used].join(" x ");
            let image = object.map_or("an image".to_owned(), name);
            saying(format!("{} of pixel ({pixel}) outside {image} ({size} pixels)", access.kind))
        }
    }
}

fn use_after_free<'a>(access: Option<&Access>, object: &'a Object, lifetime: &Lifetime) -> Explanation<'a> {
    let usage = access.map_or("use of".to_owned(), |access| format!("{} in", action(access)));
    let described = described(object);
    match lifetime {
        Lifetime::ScopeEnded => saying(format!("{usage} {described} after its scope ended")).place(
            "declaration",
            object.declared.as_ref(),
            format!("{} is declared here", name(object)),
        ),
        Lifetime::Released => saying(format!("{usage} {described} after it was released")),
        Lifetime::ReleasedArgument { index } => {
            saying(format!("argument {index}, {described}, was released before the launch"))
                .note("`clSetKernelArg` does not retain the object that it is given")
        }
        Lifetime::ReleasedHandle { function } => {
            saying(format!("`{function}` was given {}, which has been released", name(object)))
        }
    }
}

fn misaligned<'a>(access: &Access, object: Option<&Object>, alignment: u64) -> Explanation<'a> {
    let place = match object {
        Some(object) => format!("byte {} of {}", access.offset, described(object)),
        None => format!("{} address {:#x}", access.space, access.address),
    };
    saying(format!("{} at {place} is not aligned to {alignment} bytes", action(access)))
        .label(format!("this type needs an address that is a multiple of {alignment}"))
}

fn access_violation<'a>(access: &Access, object: &Object, violation: Violation) -> Explanation<'a> {
    let why = match violation {
        Violation::ReadOnly => "which is read-only",
        Violation::WriteOnly => "which is write-only",
        Violation::ChannelType => "whose channel type does not suit this built-in",
        Violation::Mapped { for_writing: true, overlaps: true } => "which is mapped for writing",
        Violation::Mapped { for_writing: false, overlaps: true } => "which is mapped for reading",
        Violation::Mapped { for_writing: true, overlaps: false } => {
            "another part of which is mapped for writing"
        }
        Violation::Mapped { for_writing: false, overlaps: false } => {
            "another part of which is mapped for reading"
        }
    };
    let preposition = if access.kind.writes() { "to" } else { "from" };
    saying(format!("{} {preposition} {}, {why}", action(access), described(object)))
        .label(position(access, object))
}

/// The call that orders a work-group's accesses to `object`, in the language of the finding's kernel.
fn missing_barrier(finding: &Finding, object: &Object) -> &'static str {
    match object.space {
        _ if finding.kernel().is_some_and(clscope_names::is_sycl_kernel) => "sycl::group_barrier",
        Space::Local => "barrier(CLK_LOCAL_MEM_FENCE)",
        _ => "barrier(CLK_GLOBAL_MEM_FENCE)",
    }
}

fn data_race<'a>(
    access: &Access,
    object: &Object,
    (other_access, other): (AccessKind, &'a Site),
    scope: RaceScope,
    harmless: Option<&Harmless>,
    barrier: &str,
) -> Explanation<'a> {
    let article = if matches!(other_access, AccessKind::Read | AccessKind::Write) { "a" } else { "an" };
    let (party, advice) = match scope {
        RaceScope::SameSubGroup | RaceScope::SameGroup => {
            ("work-item of its group", format!("no `{barrier}` lies between the two"))
        }
        RaceScope::BetweenGroups => ("work-group", "barriers do not order different work-groups".to_owned()),
    };
    let preposition = if access.kind.writes() { "to" } else { "of" };
    let group = other.work_item.map_or(String::new(), |item| format!(", group {}", triple(item.group)));
    let subject = format!("{} {preposition} {}", access.kind, described(object));
    let race = saying(format!("{subject} races with {article} {other_access} by another {party}"))
        .label(format!("{} of {}", access.kind, position(access, object)))
        .other("other-access", other, format!("{other_access} by {}{group}", who(other)));
    match (harmless, scope) {
        (Some(Harmless::Guess), _) => race.note(
            "the plain read is only the guess of a compare-exchange that is tried again until it is right, so no \
             result depends on it; an atomic read, such as `atomic_or(p, 0)`, has no race",
        ),
        (Some(Harmless::Unused { part }), _) => {
            race.note(format!("only {part} of what is read races, and nothing uses it; read only the rest"))
        }
        (None, RaceScope::SameSubGroup) => race.note(advice).note(
            "both work-items are in one sub-group, so this code relies on lock-step, which OpenCL does not promise; \
             `--assume-lockstep` accepts that",
        ),
        (None, _) => race.note(advice),
    }
}

pub(crate) fn effect(effect: &Effect) -> String {
    let Effect::ChangesResults(difference) = effect else {
        return "the results were the same when the launch was run again in other orders".to_owned();
    };
    let Difference { object, offset, values: [first, second] } = &**difference;
    let place = match object.element_size.filter(|&size| size > 0 && offset.is_multiple_of(size)) {
        Some(size) => format!("element {}", offset / size),
        None => format!("byte {offset}"),
    };
    format!(
        "it changes the results: {place} of {} is {first} in one order, and {second} in another",
        name(object)
    )
}

/// The words before the number of the other findings that have the cause of `lead`.
pub(super) fn shared_cause(lead: &Finding) -> &'static str {
    match lead.cause.map(|cause| cause.mistake) {
        Some(Mistake::MissingBarrier) => "the same missing barrier causes",
        Some(Mistake::UnorderedHandOver) => "the same hand-over causes",
        Some(Mistake::UnorderedWrite) => "the same write causes",
        Some(Mistake::NeverWritten) => "the same missing value causes",
        Some(Mistake::Overrun) => "the same overrun causes",
        Some(Mistake::MissingGuard) => "the same work-items, which lie past the end of the data, cause",
        Some(Mistake::UnusableObject) => "the same object causes",
        Some(Mistake::Code) | None => "the same mistake causes",
    }
}

fn queue_race<'a>(
    object: &Object,
    offset: u64,
    size: u64,
    command: &Command,
    other: &Command,
) -> Explanation<'a> {
    let party = |command: &Command| match command.queue {
        Some(queue) if command.is_kernel => format!("kernel `{}` on queue {queue}", command.name),
        Some(queue) => format!("`{}` on queue {queue}", command.name),
        None => "the host".to_owned(),
    };
    let verb = |command: &Command| if command.writes { "writes" } else { "reads" };
    let advice = match command.queue.and(other.queue) {
        Some(_) => "no event, barrier, queue order or host wait orders the two commands",
        None => "the memory of a non-blocking command belongs to it until it has finished",
    };
    let subject = format!("{} {} {}", party(command), verb(command), described(object));
    saying(format!("{subject} while {} {} it", party(other), verb(other)))
        .note(format!("both touch {} at offset {offset}", counted(size, "byte")))
        .note(advice)
}

fn uninitialized<'a>(usage: &Use, origin: Option<&'a Origin>) -> Explanation<'a> {
    let source = origin.map_or(String::new(), |origin| format!(" from {}", name(&origin.object)));
    let value = format!("an uninitialised value{source}");
    let stored = |verb: &str, access: &Access, object: &Option<Object>| match object {
        Some(object) => {
            saying(format!("{value} is {verb} to {}", described(object))).label(position(access, object))
        }
        None => saying(format!("{value} is {verb} to {} memory", access.space)),
    };
    let explanation = match usage {
        Use::Branch => saying(format!("a branch depends on {value}")),
        Use::Address(access) => saying(format!("the address of this {} depends on {value}", access.kind)),
        Use::Index => saying(format!("an index depends on {value}")),
        Use::Store { access, object } => stored("written", access, object),
        Use::Copy { access, object } => stored("copied", access, object),
        Use::Part { access, object, part } => {
            let target = object.as_ref().map_or(format!("{} memory", access.space), described);
            saying(format!("a value{source} is written to {target} with {part} uninitialised"))
                .label(object.as_ref().map_or(String::new(), |object| position(access, object)))
                .note("that part is only stored so far; it is an error if a kernel uses it")
        }
        Use::Argument { function } => saying(format!("{value} is passed to `{function}`")),
    };
    let Some(Origin { object, read, stored }) = origin else { return explanation };
    if object.kind == ObjectKind::Call {
        return explanation
            .place("origin", read.as_ref(), format!("{} gives an undefined value here", name(object)))
            .note(
                "the call names a work-item that is inactive or does not exist, or a place outside an image",
            );
    }
    let declared = object.declared.as_ref().filter(|location| location.line > 0);
    match declared.filter(|_| object.kind == ObjectKind::Variable) {
        Some(_) => {
            explanation.place("origin", declared, format!("{} has no value from here on", name(object)))
        }
        None => explanation
            .place("origin", read.as_ref().or(declared), format!("the value comes from {}", name(object)))
            .note(match stored.as_deref() {
                Some(EarlierStore { kernel, source, .. }) => {
                    let source = if source.is_empty() { String::new() } else { format!(" from `{source}`") };
                    format!("kernel `{kernel}` stored an uninitialised value{source} there")
                }
                None => format!("nothing has written that part of {}", described(object)),
            }),
    }
}

fn diverged<'a>(sync: SyncKind, operation: &str, divergence: &'a Divergence) -> Explanation<'a> {
    let team = if sync == SyncKind::SubGroup { "sub-group" } else { "work-group" };
    let differing = |how: &str, other: &'a Site, label: &str| {
        saying(format!("work-items of a {team} reach `{operation}` {how}")).other(
            "other-work-item",
            other,
            format!("{} {label}", who(other)),
        )
    };
    match divergence {
        Divergence::Missing { arrived, expected, absent } => {
            let message = saying(format!(
                "only {arrived} of the {team}'s {expected} work-items reach this `{operation}`"
            ));
            match absent {
                Some(site) if site.stack.is_empty() => {
                    message.note(format!("{} has finished without it", who(site)))
                }
                Some(site) => message.other("other-work-item", site, format!("{} is here", who(site))),
                None => message,
            }
        }
        Divergence::CallPath { other } => differing("through different calls", other, "came another way"),
        Divergence::Iteration { other } => {
            differing("in different iterations of a loop", other, "is in another iteration")
        }
        Divergence::Arguments { other } => {
            differing("with different arguments", other, "passes other arguments")
        }
    }
}

fn async_copy<'a>(fault: AsyncFault) -> Explanation<'a> {
    match fault {
        AsyncFault::InvalidEvent => saying("this event belongs to no pending async copy"),
        AsyncFault::NotWaited => saying("the work-group finishes without waiting for this async copy")
            .note("pass its event to `wait_group_events`"),
        AsyncFault::UsedBeforeWait => saying("the memory of an async copy is used before the wait for it")
            .note("call `wait_group_events` first"),
    }
}

fn arithmetic<'a>(fault: &Arithmetic) -> Explanation<'a> {
    match fault {
        Arithmetic::DivisionByZero => saying("integer division by zero"),
        Arithmetic::Overflow { operator, left, right, bits } => {
            saying(format!("signed overflow: {left} {operator} {right} does not fit in {bits} bits"))
        }
        Arithmetic::Constant => saying("this constant expression divides by zero or overflows")
            .note("a conversion to an integer type that cannot hold the value counts as an overflow"),
    }
}
