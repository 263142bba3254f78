//! Reads clang's log: who is to blame for a failure, and which warnings the program must not see.

use clscope_device::DeviceProfile;

/// Errors that come from a limit of clang's or from the target it is given here, and not from the program.
const NOT_THE_PROGRAMS: &[&str] = &[
    "__builtin_",
    "__nvvm_",
    "bracket nesting level exceeded",
    "cannot compile this",
    "is not supported on this target",
    "ran out of source locations",
    "translation unit is too large",
];

/// One warning or error, with the includes that led to it, its source lines and its notes.
struct Diagnostic<'a> {
    /// `FILE:LINE:COLUMN`, or empty or a program's name if it is about no source.
    place: &'a str,
    is_error: bool,
    message: &'a str,
    text: &'a str,
}

impl Diagnostic<'_> {
    /// Whether `-W<name>` controls it.
    fn is_warning(&self, name: &str) -> bool {
        !self.is_error && self.message.strip_suffix(']').is_some_and(|rest| rest.ends_with(name))
    }

    /// Whether it is an error only because the program says so.
    fn is_requested(&self) -> bool {
        self.text.contains("#error") || self.message.contains("[-Werror")
    }

    /// Whether it calls an extension unknown or unsupported that the device has. clang knows only some, and only
    /// in some versions of the language.
    fn denies_extension(&self, device: &DeviceProfile) -> bool {
        self.is_warning("ignored-pragmas")
            && self.message.contains("OpenCL extension")
            && self.message.split('\'').nth(1).is_some_and(|name| device.has(name))
    }
}

/// The place, the severity and the message of a diagnostic's main line.
fn headline(line: &str) -> Option<(&str, bool, &str)> {
    let starts = ["warning: ", "error: ", "fatal error: "].into_iter().filter_map(|severity| {
        let at = if line.starts_with(severity) { 0 } else { line.find(&format!(": {severity}"))? + 2 };
        Some((at, severity))
    });
    let (at, severity) = starts.min()?;
    let place = line[..at].trim_end_matches(": ");
    let is_located = place.ends_with(|c: char| c.is_ascii_digit()) && !line.starts_with(' ');
    // A quoted source line can hold the same words.
    (is_located || !place.contains(' '))
        .then(|| (place, severity != "warning: ", line[at + severity.len()..].trim_end()))
}

fn parse(log: &str) -> Vec<Diagnostic<'_>> {
    let mut diagnostics: Vec<Diagnostic<'_>> = Vec::new();
    // Where the latest diagnostic and the includes of the next one begin.
    let (mut start, mut includes, mut end) = (0, None, 0);
    for line in log.split_inclusive('\n') {
        let at = end;
        end += line.len();
        if line.starts_with("In file included from ") {
            includes = includes.or(Some(at));
        } else if let Some((place, is_error, message)) = headline(line) {
            start = includes.take().unwrap_or(at);
            diagnostics.push(Diagnostic { place, is_error, message, text: &log[start..end] });
        } else if let Some(latest) = diagnostics.last_mut().filter(|_| !line.ends_with(" generated.\n")) {
            (latest.text, includes) = (&log[start..end], None);
        }
    }
    diagnostics
}

fn first_error(log: &str) -> Option<Diagnostic<'_>> {
    parse(log).into_iter().find(|diagnostic| diagnostic.is_error)
}

/// The places of the warnings that `-W<name>` controls.
pub(super) fn warnings<'a>(log: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    parse(log).into_iter().filter(move |found| found.is_warning(name)).map(|warning| warning.place)
}

/// The log without the warnings about pragmas of extensions that the device has.
pub(super) fn without_false_warnings(log: String, device: &DeviceProfile) -> String {
    let (dropped, kept): (Vec<_>, Vec<_>) =
        parse(&log).into_iter().partition(|found| found.denies_extension(device));
    if dropped.is_empty() { log } else { kept.iter().map(|diagnostic| diagnostic.text).collect() }
}

/// Whether there is an error that is more than a warning made fatal.
pub(super) fn has_hard_error(log: &str) -> bool {
    parse(log).iter().any(|found| found.is_error && !found.message.contains("[-Werror"))
}

/// The message of the first error, unless the program has asked for that error.
pub(super) fn first_unrequested_error(log: &str) -> Option<&str> {
    first_error(log).filter(|error| !error.is_requested()).map(|error| error.message)
}

/// Whether the first error is about a pointer to global memory inside a kernel's struct parameter.
pub(super) fn rejects_pointer_in_parameter(log: &str) -> bool {
    first_error(log).is_some_and(|error| {
        error.message.contains("kernel parameters may not contain pointers")
            && error
                .text
                .lines()
                .any(|line| line.contains("illegal pointer type") && line.contains("__global "))
    })
}

/// Whether the first error is one that a real device's compiler would give too.
pub(super) fn blames_program(log: &str) -> bool {
    first_error(log).is_some_and(|error| {
        let is_in_program = error.place.contains(':') && !error.message.contains("opencl-c");
        is_in_program
            && (error.is_requested() || !NOT_THE_PROGRAMS.iter().any(|words| error.message.contains(words)))
    })
}
