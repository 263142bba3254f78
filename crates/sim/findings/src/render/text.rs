//! The layout of a finding on standard error: a heading, quoted lines with carets, and notes.

use std::path::Path;

use clscope_names::display_name;
use unicode_width::UnicodeWidthStr;

use super::{
    RelatedLocation, counted, explain, from_working_folder, host, printable, shortened, triple, wording,
};
use crate::excerpt::Excerpt;
use crate::{Finding, Frame, Location, Severity};

/// The most other lines of a cause that its report lists. The closing summary has the rest.
pub(crate) const LISTED: usize = 12;
/// Of each, only this many characters are shown.
const LISTED_CHARACTERS: usize = 90;

const RED: &str = "1;31";
const YELLOW: &str = "1;33";
const BLUE: &str = "1;34";
const BOLD: &str = "1";

/// Whether text is coloured.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Colors {
    None,
    Ansi,
}

/// A message that is being written.
struct Message {
    text: String,
    colors: Colors,
    /// The width of the longest line number.
    gutter: usize,
}

/// The whole message for a finding and the others of its cause, ending in an empty line.
pub(super) fn message(finding: &Finding, others: &[&Finding], colors: Colors) -> String {
    let explanation = explain(finding);
    let locations =
        finding.location().into_iter().chain(explanation.places.iter().map(|place| place.location));
    let gutter = locations.map(|location| location.line.to_string().len()).max().unwrap_or(1);
    let mut message = Message { text: String::new(), colors, gutter };

    let accent = if finding.severity() == Severity::Error { RED } else { YELLOW };
    let class = message.paint(accent, &format!("{}[{}]", finding.severity(), finding.kind()));
    message.text = format!("{class}{}\n", message.paint(BOLD, &format!(": {}", explanation.message)));
    if let Some(location) = finding.location() {
        message.quote("-->", location, accent, &format!("^ {}", explanation.label));
    }
    match finding.site.location().filter(|_| finding.site.is_in_library()) {
        Some(at) => {
            let file = at.file.rsplit('/').next().unwrap_or_default();
            message.note(&format!("this is in the library's own part of the kernel, at {file}:{}", at.line));
        }
        None => message.callers(finding.site.stack.get(1..).unwrap_or_default()),
    }
    // An undefined value that is read and used in one operation needs no second quotation.
    let adds_something =
        |place: &&RelatedLocation| place.role != "origin" || Some(place.location) != finding.location();
    for place in explanation.places.iter().filter(adds_something) {
        message.quote(":::", place.location, BLUE, &format!("- {}", place.label));
        message.callers(place.callers);
    }

    let launch = finding
        .launch
        .iter()
        .map(|it| format!("in kernel `{}`, launch {}", display_name(&it.kernel), it.number));
    let work_item = finding
        .site
        .work_item
        .map(|it| format!("work-item {}, group {}", triple(it.global), triple(it.group)));
    let context: Vec<String> = launch.chain(work_item).collect();
    if !context.is_empty() {
        message.note(&context.join(", "));
    }
    for note in &explanation.notes {
        message.note(note);
    }
    for rows in host::notes(finding) {
        message.note(&rows[0]);
        rows[1..].iter().for_each(|row| message.row("", "  ", &printable(row)));
    }
    if let Some(test) = &finding.test {
        message.note(&format!("in test {test}"));
    }
    if !finding.devices.is_empty() {
        message.note(&format!("on {}", finding.devices.join(", ")));
    }
    if let Some(path) = &finding.saved {
        let path = from_working_folder(Path::new(path)).to_string_lossy();
        let words = finding.replay_flags.iter().map(String::as_str).chain([&*path]);
        message.note(&format!(
            "to run this launch again: clscope kernel {}",
            shlex::try_join(words).unwrap_or_default()
        ));
    }
    message.list(finding, others);
    message.text + "\n"
}

impl Message {
    fn paint(&self, style: &str, text: &str) -> String {
        let text = printable(text);
        if self.colors == Colors::Ansi { format!("\x1b[{style}m{text}\x1b[0m") } else { text }
    }

    /// A line that starts with a number or blanks, and then a sign such as `|`.
    fn row(&mut self, number: &str, sign: &str, rest: &str) {
        let margin = self.paint(BLUE, &format!("{number:>width$}{sign}", width = self.gutter));
        self.text += format!("{margin} {rest}").trim_end();
        self.text.push('\n');
    }

    fn note(&mut self, note: &str) {
        self.row("", " =", &printable(note));
    }

    fn callers(&mut self, callers: &[Frame]) {
        for frame in callers {
            self.note(&format!("called from {}", host::frame_name(frame)));
        }
    }

    /// A line for each of the other findings of a cause: its source, or its message if it is of another kind.
    fn list(&mut self, lead: &Finding, others: &[&Finding]) {
        if others.is_empty() {
            return;
        }
        self.note(&format!(
            "{} {}:",
            wording::shared_cause(lead),
            counted(others.len() as u64, "more finding")
        ));
        let place = |other: &Finding| other.location().map_or(String::new(), |at| printable(&shortened(at)));
        let listed = &others[..others.len().min(LISTED)];
        let width = listed.iter().map(|other| place(other).width()).max().unwrap_or(0);
        for other in listed {
            let is_alike = (other.kind(), other.severity()) == (lead.kind(), lead.severity());
            let source = other.location().and_then(Location::excerpt);
            let text = match source.filter(|_| is_alike) {
                Some(Excerpt { before, after }) => {
                    window(&format!("{before}{after}"), before.len() as u32 + 1).to_owned()
                }
                None => format!("{}: {}", other.kind(), other.message()),
            };
            self.row("", "  ", &format!("  {:<width$}  {}", place(other), printable(&text)));
        }
        if let more @ 1.. = others.len() - listed.len() {
            self.row("", "  ", &format!("  and {more} more, which the summary lists"));
        }
    }

    /// `marker` is the caret and its label.
    fn quote(&mut self, arrow: &str, location: &Location, style: &str, marker: &str) {
        self.row("", arrow, &printable(&shortened(location)));
        let Some(excerpt) = location.excerpt() else {
            if let Some(label) = marker.get(2..).filter(|label| !label.is_empty()) {
                self.note(label);
            }
            return;
        };
        let (before, after) = (printable(&excerpt.before), printable(&excerpt.after));
        self.row("", " |", "");
        self.row(&location.line.to_string(), " |", &format!("{before}{after}"));
        let marker = self.paint(style, marker.trim_end());
        self.row("", " |", &format!("{}{marker}", " ".repeat(before.width())));
    }
}

/// A line without its indentation. Of a long one, only the part around a column is given.
fn window(line: &str, column: u32) -> &str {
    if line.trim().len() <= LISTED_CHARACTERS {
        return line.trim();
    }
    let start = line.floor_char_boundary((column as usize).saturating_sub(LISTED_CHARACTERS / 3));
    line[start..line.floor_char_boundary(start + LISTED_CHARACTERS)].trim()
}
