//! Every form in which a finding is shown.
//!
//! `wording` turns the facts into an [`Explanation`], which the text, JSON and SARIF forms share.
//! `oclgrind` words them again as that tool does. To add a file format, write one function from a
//! [`Summary`](crate::Summary) to text. To add a printed one, implement [`Layout`].

mod closing;
mod host;
mod host_faults;
mod json;
mod kernel_faults;
mod layout;
mod oclgrind;
mod phrases;
mod rules;
mod sarif;
mod suppressions;
mod text;
mod wording;

pub(crate) use self::wording::effect;

use std::collections::HashSet;
use std::path::Path;

pub(crate) use json::json_lines;
pub(crate) use layout::{Layout, layout, plain_layout};
pub(crate) use sarif::sarif;
pub(crate) use suppressions::suppressions;
pub(crate) use text::LISTED;
use wording::explain;

use crate::{Finding, Frame, Group, Location, Report};

/// A finding in words.
#[derive(Default)]
pub(crate) struct Explanation<'a> {
    /// The fault in one line.
    pub message: String,
    /// What stands beside the caret.
    pub label: String,
    /// Other places that are quoted with their source.
    pub places: Vec<RelatedLocation<'a>>,
    /// Lines of advice and further facts.
    pub notes: Vec<String>,
}

/// A location that a finding names besides its own.
#[derive(Clone)]
pub(crate) struct RelatedLocation<'a> {
    /// Its `role` in the findings file.
    pub role: &'static str,
    pub location: &'a Location,
    pub label: String,
    /// How execution got there, innermost first.
    pub callers: &'a [Frame],
}

impl Finding {
    /// The fault in one line, such as "write of 4 bytes just past the end of `c` (64 bytes, global)".
    pub fn message(&self) -> String {
        explain(self).message
    }
}

impl Report<'_> {
    /// The message as it was printed, without colours.
    pub fn text(&self) -> String {
        plain_layout()
            .report(&self.lead.finding, &Vec::from_iter(self.others.iter().map(|other| &other.finding)))
    }
}

/// Text from the user's program with nothing in it that a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    clscope_output::terminal::escape(text.replace('\t', "    "))
}

/// A location without the working folder at its start.
fn shortened(location: &Location) -> String {
    from_working_folder(Path::new(&location.to_string())).display().to_string()
}

fn from_working_folder(path: &Path) -> &Path {
    let folder = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
    folder.and_then(|folder| path.strip_prefix(folder).ok()).unwrap_or(path)
}

/// "1 launch", "2 launches".
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") || noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// "(1,0,0)".
fn triple([x, y, z]: [u64; 3]) -> String {
    format!("({x},{y},{z})")
}

/// Every other place that a group names, for the machine-readable forms.
fn related(group: &Group) -> Vec<RelatedLocation<'_>> {
    let finding = &group.finding;
    let mut places = explain(finding).places;
    places.extend(group.variants.iter().flat_map(|variant| explain(variant).places));
    let mut known = HashSet::new();
    places.retain(|place| known.insert((place.role, place.location)));
    let own_callers = finding.site.stack.iter().skip(1).map(|frame| ("caller", frame));
    let other_callers = places.iter().flat_map(|place| place.callers).map(|frame| ("other-caller", frame));
    let callers: Vec<_> = own_callers.chain(other_callers).collect();
    for (role, frame) in callers {
        let label = format!("called from `{}`", frame.function);
        places.push(RelatedLocation { role, location: &frame.location, label, callers: &[] });
    }
    for site in &finding.host {
        let role = wording::host_role(site.role).0;
        let location = site.location().filter(|&location| Some(location) != finding.location());
        places.extend(location.map(|location| RelatedLocation {
            role,
            location,
            label: host::introduction(finding, &[site.role]),
            callers: &[],
        }));
    }
    places
}
