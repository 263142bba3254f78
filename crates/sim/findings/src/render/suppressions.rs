//! `--gen-suppressions`: a rule for each finding, with its message as a comment.

use std::collections::HashSet;
use std::path::Path;

use glob::Pattern;

use super::printable;
use crate::{Finding, Summary};

/// The text of the file.
pub(crate) fn suppressions(summary: &Summary) -> String {
    let mut written = HashSet::new();
    let mut text = String::new();
    for finding in summary.groups.iter().flat_map(|group| [&group.finding].into_iter().chain(&group.variants))
    {
        let rule = rule_for(finding);
        if written.insert(rule.clone()) {
            // A rule without conditions would also hide all work that goes unchecked in later runs.
            let off = if finding.kind().is_gap() && rule == finding.kind().name() { "# " } else { "" };
            text += &format!("# {}\n{off}{rule}\n", printable(&finding.message()));
        }
    }
    text
}

/// The rule names no line and no folder, so that it outlives edits and moves.
fn rule_for(finding: &Finding) -> String {
    let (frame, call) = (finding.site.stack.first(), finding.opencl_call());
    let function = call.or(frame.map(|frame| frame.function.as_str()));
    let located = call.is_some() || frame.is_none_or(|frame| frame.location.line > 0);
    let file =
        finding.location().filter(|_| located).and_then(|at| Path::new(&at.file).file_name()?.to_str());

    let mut rule = finding.kind().to_string();
    for (key, value) in
        [("kernel", finding.display_name().as_deref()), ("function", function), ("file", file)]
    {
        let Some(value) = value.filter(|value| !value.is_empty()) else { continue };
        let literal = Pattern::escape(value).replace(char::is_control, "?");
        rule += &format!(" {key}={}", shlex::try_quote(&literal).unwrap_or_default());
    }
    rule
}
