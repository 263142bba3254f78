//! When two findings are the same. The engine and the reporter both go by this module.
//!
//! There are three levels, from fine to coarse:
//!
//! - An *occurrence* has values of its own, such as the offset and the work-item. Only the first is kept.
//! - A *variant* is everything that a suppression or a message could tell apart: the [`Variety`] of the fault,
//!   the call stack, the kernel and the host's callers. Only a variant's first occurrence is looked up in
//!   sources, matched against suppressions and recorded. A repeat costs a hash and an atomic addition.
//! - A *group* is one kind of fault at one source location, which is what the user sees as one finding.
//!
//! Groups that have one [`Cause`] are printed together.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::mem::{discriminant, swap};

use crate::{Cause, Detail, Finding, Hang, Lifetime, Site, Subject, Use};

/// A hash that is the same in every process of a run.
pub(crate) fn hash(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// What tells two faults at one site apart. Faults of one variety at one site may be counted as one finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variety(u64);

impl Detail {
    /// The fault without the values of this occurrence.
    pub fn variety(&self) -> Variety {
        let mut hasher = DefaultHasher::new();
        (self.kind(), self.severity()).hash(&mut hasher);
        self.hash_subject(&mut hasher);
        // A rule or an `allow` comment can name any of these places.
        self.other_site().map(|site| &site.stack).hash(&mut hasher);
        self.object().map(|object| &object.declared).hash(&mut hasher);
        match self {
            Self::OutOfBounds { access, bounds, .. } => (access.kind, discriminant(bounds)).hash(&mut hasher),
            Self::UseAfterFree { access: Some(access), .. }
            | Self::Misaligned { access, .. }
            | Self::AccessViolation { access, .. } => access.kind.hash(&mut hasher),
            Self::DataRace { access, other_access, scope, .. } => {
                (access.kind, other_access, scope).hash(&mut hasher)
            }
            Self::Kernel { fault, .. } => fault.variety().hash(&mut hasher),
            Self::QueueRace { command, .. } => command.name.hash(&mut hasher),
            Self::Hang(Hang::Host { function, .. }) => function.hash(&mut hasher),
            Self::Uninitialized { usage, origin } => {
                (discriminant(usage), origin.as_ref().map(|origin| &origin.read)).hash(&mut hasher);
                if let Use::Address(access) = usage {
                    access.kind.hash(&mut hasher);
                }
            }
            _ => {}
        }
        Variety(hasher.finish())
    }

    /// Hashes what the fault is about. That keeps findings apart where they have no source location, or where
    /// the program makes all its calls through one wrapper.
    fn hash_subject(&self, hasher: &mut DefaultHasher) {
        match self {
            Self::Api { function, error, reason } => (function, error, without_numbers(reason)).hash(hasher),
            Self::QueueRace { command, other, .. } => {
                ((&command.name).min(&other.name), (&command.name).max(&other.name)).hash(hasher);
            }
            Self::UseAfterFree { lifetime: Lifetime::ReleasedHandle { function }, .. } => {
                function.hash(hasher)
            }
            Self::UseAfterFree { lifetime: Lifetime::ReleasedArgument { index }, .. } => index.hash(hasher),
            Self::Unsupported { what } | Self::Incomplete { what, .. } | Self::Suspicious { what, .. } => {
                what.hash(hasher)
            }
            Self::Host { fault, .. } => fault.subject().hash(hasher),
            Self::Plugin { plugin, message, .. } => (plugin, without_numbers(message)).hash(hasher),
            _ => {}
        }
    }
}

impl Finding {
    /// Shows a data race at the later of its two lines, so that the schedule does not decide which is blamed.
    ///
    /// `other_size` is the length of the other access in bytes, if that is known.
    pub fn orient_race(&mut self, other_size: Option<u64>) {
        let Detail::DataRace { access, other_access, other, .. } = &mut self.detail else { return };
        fn position(site: &Site) -> Option<(bool, &str, u32, u32)> {
            site.location().map(|at| (at.line > 0, at.file.as_str(), at.line, at.column))
        }
        if (position(other), other_access.writes()) <= (position(&self.site), access.kind.writes()) {
            return;
        }
        swap(other, &mut self.site);
        swap(other_access, &mut access.kind);
        // A longer access began earlier, at a multiple of its own size.
        let size = other_size.unwrap_or(access.size);
        let excess = if size > access.size { access.offset as u64 % size } else { 0 };
        (access.size, access.offset, access.address) =
            (size, access.offset - excess as i64, access.address - excess);
    }

    /// The key of its variant. `context` is what only the reporter knows, such as the host's callers.
    pub(crate) fn variant_key(&self, context: &impl Hash) -> u64 {
        hash(&(
            "variant",
            context,
            self.detail.variety(),
            &self.site.stack,
            &self.site.wrappers,
            self.kernel(),
        ))
    }

    /// The key of its group, once its source lines and host sites are filled in.
    ///
    /// A location includes its text, since programs built from strings all have the same file name.
    pub(crate) fn group_key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        ("group", self.kind(), self.severity(), self.location()).hash(&mut hasher);
        if self.site.location().is_none_or(|location| location.line == 0) || self.site.is_in_library() {
            let caller = self.host_call().and_then(|call| call.stack.first());
            (self.kernel(), self.site.stack.first(), caller).hash(&mut hasher);
        }
        self.detail.hash_subject(&mut hasher);
        hasher.finish()
    }
}

impl Cause {
    /// A number that stands for it among all the processes of a run.
    pub(crate) fn key(self, pid: u32) -> u64 {
        hash(&("cause", self, matches!(self.subject, Subject::Object(_)).then_some(pid)))
    }
}

/// Numbers and addresses are left out, or a loop over sizes, objects or pointers would make a finding of each turn.
fn without_numbers(text: &str) -> String {
    let mut parts = text.split("0x");
    let start = parts.next().unwrap_or_default().to_owned();
    let joined =
        parts.fold(start, |joined, part| joined + part.trim_start_matches(|c: char| c.is_ascii_hexdigit()));
    joined.replace(|c: char| c.is_ascii_digit(), "")
}
