//! A finding: what went wrong, where, and how often.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{
    Argument, Cause, Detail, Effect, Frame, Hang, HostRole, HostSite, Kind, Launch, Lifetime, Link, Location,
    Severity, Site,
};

/// One fault, with the facts needed to explain it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What went wrong.
    pub detail: Detail,
    /// Where in kernel code. Empty for a fault of the host program.
    pub site: Site,
    /// The launch that was running, if one was.
    pub launch: Option<Launch>,
    /// The host calls that led here.
    pub host: Vec<HostSite>,
    /// Further facts in words, each shown on a line of its own.
    pub notes: Vec<String>,
    /// How many times it happened.
    pub count: u64,
    /// What it shares with the findings that the same fix would remove. Without one it stands alone.
    pub cause: Option<Cause>,
    /// How it is related to that cause.
    pub link: Link,
    /// The severity that `--error` or `--warn` gives it. The reporter fills it in.
    pub chosen_severity: Option<Severity>,
    /// For a race, what came of running the launch in another order.
    pub effect: Option<Effect>,
    /// The path of a `.sim` file that reproduces it.
    pub saved: Option<String>,
    /// The flags that `clscope kernel` needs for that.
    pub replay_flags: Vec<String>,
    /// The devices on which it happened, if the run posed as several.
    pub devices: Vec<String>,
    /// For a divergence, the branch at which the two work-items went different ways.
    pub parted: Option<Frame>,
    /// For a bad address, the scalar arguments from which it was computed.
    pub arguments: Vec<Argument>,
    /// The id of the kernel's program, if that was built from strings. The reporter fills it in.
    pub program: Option<String>,
    /// The id of the pytest test that made the call at fault. The reporter fills it in.
    pub test: Option<String>,
}

impl Finding {
    /// A fault in kernel code that happened once.
    pub fn new(detail: Detail, site: Site) -> Self {
        Self {
            detail,
            site,
            launch: None,
            host: Vec::new(),
            notes: Vec::new(),
            count: 1,
            cause: None,
            link: Link::Direct,
            chosen_severity: None,
            effect: None,
            saved: None,
            replay_flags: Vec::new(),
            devices: Vec::new(),
            parted: None,
            arguments: Vec::new(),
            program: None,
            test: None,
        }
    }

    /// A fault of the host program that happened once.
    pub fn on_host(detail: Detail) -> Self {
        Self::new(detail, Site::default())
    }

    /// Work that went unchecked, at no place in a kernel. The arguments are those of [`Detail::Incomplete`].
    pub fn incomplete(what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::on_host(Detail::Incomplete { what: what.into(), remedy: remedy.into() })
    }

    /// The class of the fault.
    pub fn kind(&self) -> Kind {
        self.detail.kind()
    }

    /// Whether the fault fails the run.
    pub fn severity(&self) -> Severity {
        self.chosen_severity.unwrap_or_else(|| self.detail.severity())
    }

    /// Takes what came of running a race's launch in another order. A harmless race is not what changed the results:
    /// that is another race, or the order of the atomics.
    pub fn set_effect(&mut self, effect: &Effect) {
        if matches!(
            (&self.detail, effect),
            (Detail::DataRace { harmless: None, .. }, _) | (_, Effect::NoneSeen)
        ) {
            self.effect = Some(effect.clone());
        }
    }

    /// The kernel that was launched, if one was.
    pub fn kernel(&self) -> Option<&str> {
        self.launch.as_ref().map(|launch| launch.kernel.as_str())
    }

    /// That kernel's name as people read it.
    pub fn display_name(&self) -> Option<Cow<'_, str>> {
        self.kernel().map(clscope_names::display_name)
    }

    /// The place to blame: the operation in the kernel, or else the host's call if its line is known. That also
    /// stands for a kernel's code that the user did not write.
    pub fn location(&self) -> Option<&Location> {
        let location = match (self.site.location(), self.host_call().and_then(HostSite::location)) {
            (Some(_), Some(call)) if call.line > 0 && self.site.is_in_library() => Some(call),
            (operation, call) => operation.or(call),
        };
        location.filter(|location| location.line > 0)
    }

    /// The host call that is at fault or that enqueued the launch.
    pub(crate) fn host_call(&self) -> Option<&HostSite> {
        self.host.iter().find(|site| matches!(site.role, HostRole::Call | HostRole::Launch))
    }

    /// The OpenCL function that a fault of the host concerns. A suppression takes it for the innermost frame.
    pub(crate) fn opencl_call(&self) -> Option<&str> {
        match &self.detail {
            Detail::Api { function, .. }
            | Detail::UseAfterFree { lifetime: Lifetime::ReleasedHandle { function }, .. }
            | Detail::Hang(Hang::Host { function, .. }) => Some(function),
            Detail::QueueRace { command, .. } => Some(&command.name),
            _ => None,
        }
    }

    /// Every frame that the finding names, in the kernel and on the host.
    pub(crate) fn frames(&self) -> impl Iterator<Item = &Frame> {
        let other = self.detail.other_site().into_iter().flat_map(Site::frames);
        let host = self.host.iter().flat_map(|site| site.stack.iter().chain(&site.wrappers));
        self.site.frames().chain(other).chain(&self.parted).chain(host)
    }

    /// Every location whose line a message may quote.
    pub(crate) fn quoted_locations(&mut self) -> Vec<&mut Location> {
        let mut frames: Vec<&mut Frame> = self.site.stack.iter_mut().chain(&mut self.parted).collect();
        frames.extend(self.host.iter_mut().flat_map(|site| &mut site.stack));
        let mut locations: Vec<_> = frames.into_iter().map(|frame| &mut frame.location).collect();
        locations.extend(self.detail.locations_mut());
        locations
    }
}
