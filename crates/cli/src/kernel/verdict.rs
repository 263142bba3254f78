//! Gives a launch its verdict, from its findings and the comparison of its results, and puts that into words.

use std::fmt::Write;
use std::path::Path;

use clscope_findings::{Arithmetic, Detail, Kind, Report, Severity, Summary, counted};
use clscope_output::terminal::escape;
use clscope_verdict::{Comparison, Difference, Fault, Findings, Judgement, Source, Verdict};

/// The longest line of source that is quoted whole.
const MAX_QUOTED: usize = 120;

/// A judgement, with the part of its text that the findings of the run do not show already.
pub struct Explained {
    pub judgement: Judgement,
    pub listing: String,
}

impl From<Judgement> for Explained {
    fn from(judgement: Judgement) -> Self {
        Self { judgement, listing: String::new() }
    }
}

fn kind(report: &Report<'_>) -> Kind {
    report.lead.finding.kind()
}

/// Whether a finding is an error, whatever `--error` and `--warn` say, after which the results may be anything.
fn is_error(report: &Report<'_>) -> bool {
    let is_about_results =
        !matches!(kind(report), Kind::NonFinite | Kind::Leak | Kind::Api) && !kind(report).is_gap();
    is_about_results && report.lead.finding.detail.severity() == Severity::Error
}

/// Whether a finding is about the object or the line of a value.
fn is_near(report: &Report<'_>, value: &Difference) -> bool {
    report.others.iter().chain([&report.lead]).any(|group| {
        let (object, line) = (group.finding.detail.object(), group.finding.location().map(|it| it.line));
        object.is_some_and(|object| object.name == value.argument)
            || value.source.as_ref().is_some_and(|source| Some(source.line) == line)
    })
}

/// Whether a finding can have made the `worst` value differ.
fn can_explain(report: &Report<'_>, worst: Option<&Difference>) -> bool {
    match report.lead.finding.detail {
        // Hashes overflow in many kernels, and devices wrap as the simulator does unless they optimise on it.
        Detail::Arithmetic(Arithmetic::Overflow { .. }) => {
            worst.is_some_and(|worst| worst.is_integer || is_near(report, worst))
        }
        _ => is_error(report) || matches!(kind(report), Kind::Arithmetic | Kind::UndefinedResult),
    }
}

/// What the simulator must know of the findings in order to compare results.
pub fn findings(summary: &Summary) -> Findings {
    match summary.totals.suppressed {
        _ if summary.reports().iter().any(is_error) => Findings::Faulty,
        0 => Findings::Clean,
        _ => Findings::Suppressed,
    }
}

/// The verdict on `device`'s results.
pub fn rule(comparison: &Comparison, summary: &Summary, device: &str) -> Explained {
    let &Comparison { values, differing, wrong, unjudged, skipped, sample, ref worst, .. } = comparison;
    let reports = summary.reports();
    let first = |is_wanted: &dyn Fn(Kind) -> bool| reports.iter().find(|report| is_wanted(kind(report)));
    let gap = first(&Kind::is_gap).map(|report| report.lead.finding.message());
    let culprit = culprit(&reports, worst.first());
    let stopped =
        first(&|kind| matches!(kind, Kind::Hang | Kind::Trap)).filter(|_| comparison.obstacle.is_some());
    let is_blamed = |report: &&Report<'_>| {
        if is_error(report) {
            differing > 0 && wrong + unjudged > 0
        } else {
            wrong > 0 && comparison.obstacle.is_none()
        }
    };
    let culprit = stopped.or(culprit.filter(is_blamed));
    let non_finite = first(&|kind| kind == Kind::NonFinite).filter(|_| !culprit.is_some_and(is_error));

    let differ = format!("the simulator and {device} differ in {differing} of {}", counted(values, "value"));
    let doubt = comparison.doubt.as_deref().unwrap_or_default();
    let object = comparison
        .unjudged_object
        .as_ref()
        .map_or(String::new(), |name| format!(", among them most of `{name}`"));
    let reason = match &comparison.obstacle {
        Some(obstacle) => Some(gap.unwrap_or_else(|| obstacle.clone())),
        None if wrong > 0 => {
            gap.map(|gap| format!("{differ}, but the kernel may have a bug that was not looked for: {gap}"))
        }
        None => comparison
            .is_mostly_unjudged()
            .then(|| format!("{differ}, and {unjudged} cannot be judged{object}: {doubt}")),
    };
    let blame = |report: &Report<'_>| {
        let place =
            report.lead.finding.location().map_or(String::new(), |it| format!(" at {}:{}", it.file, it.line));
        format!("the `{}`{place}", kind(report))
    };
    let judged =
        if unjudged > 0 { format!("{} of them ", differing.saturating_sub(unjudged)) } else { String::new() };
    let (verdict, blamed, mut line) = match (non_finite, culprit, &reason) {
        (Some(report), ..) if wrong == 0 || culprit.is_some() => {
            (Verdict::NonFinite, Some(report), report.lead.finding.message())
        }
        (_, Some(report), _) if stopped.is_some() => (
            Verdict::ProgramBug,
            culprit,
            format!("{} keeps the launch from ending on the simulator", blame(report)),
        ),
        (_, Some(report), _) => {
            let is_sure = worst.first().is_some_and(|worst| is_near(report, worst));
            let explains = if is_sure { "explains" } else { "may explain" };
            (Verdict::ProgramBug, culprit, format!("{differ}, which {} {explains}", blame(report)))
        }
        (.., Some(reason)) => (Verdict::Unchecked, None, reason.clone()),
        _ if wrong > 0 => {
            let are = if wrong == 1 { "is" } else { "are" };
            (Verdict::Differs, None, format!("{differ}, and {wrong} {are} not permitted"))
        }
        _ if comparison.is_reordered => {
            (Verdict::Schedule, None, format!("{differ}, {judged}as the order of atomics permits"))
        }
        _ if differing > 0 => {
            (Verdict::Rounding, None, format!("{differ}, {judged}as the specification permits"))
        }
        _ => (Verdict::Same, None, format!("the simulator and {device} agree on all {values} values")),
    };
    if unjudged > 0 && !matches!(verdict, Verdict::Unchecked | Verdict::ProgramBug) {
        let _ = write!(line, "; {unjudged} cannot be judged: {doubt}");
    }
    if skipped > 0 {
        let _ =
            write!(line, "; this leaves out {skipped} that hold addresses, unset bytes or others' writes");
    }
    if let Some(sample) = sample.filter(|_| verdict != Verdict::Unchecked) {
        let _ = write!(line, "; this is a sample of {} of the {} work-groups", sample.run, sample.total);
    }

    let listing = if verdict.fails() {
        listing(worst, if wrong > 0 { wrong } else { unjudged })
    } else {
        String::new()
    };
    let stored_at = worst.iter().find_map(|it| it.source.as_ref()).filter(|_| verdict.fails());
    let place = match blamed {
        Some(report) => report.lead.finding.location().map(|location| (location.file.clone(), location.line)),
        None => stored_at.map(|source| (source.file.clone(), source.line)),
    };
    let (file, line_number) = place.unzip();
    let judgement = Judgement {
        verdict,
        summary: line,
        reason: reason.filter(|_| verdict == Verdict::Unchecked),
        file,
        line: line_number,
        finding: blamed.map(|report| kind(report).name().to_owned()),
        values,
        differing,
        wrong,
        unjudged,
        groups: sample,
        text: blamed.map(Report::text).unwrap_or_default() + &listing,
    };
    Explained { judgement, listing }
}

/// The finding that best explains the `worst` value: an error before a warning, and then one that is about the
/// value's own object or line.
fn culprit<'a>(reports: &'a [Report<'a>], worst: Option<&Difference>) -> Option<&'a Report<'a>> {
    let rank = |report: &&Report<'_>| (!is_error(report), !worst.is_some_and(|worst| is_near(report, worst)));
    reports.iter().filter(|report| can_explain(report, worst)).min_by_key(rank)
}

/// The worst of `count` values, under the lines that stored them.
fn listing(worst: &[Difference], count: u64) -> String {
    let (mut text, mut sources) = (String::new(), Vec::new());
    for source in worst.iter().map(|it| &it.source) {
        if sources.contains(&source) {
            continue;
        }
        sources.push(source);
        let _ = writeln!(text, "{}", escape(heading(source.as_ref())));
        for Difference { place, fault, .. } in worst.iter().filter(|it| it.source == *source) {
            let _ = writeln!(text, "  {}: {}", escape(place), describe(fault));
        }
    }
    // A value that takes the place of another is listed twice.
    let listed = worst.iter().filter(|it| !matches!(it.fault, Fault::Surplus { .. })).count() as u64;
    if count > listed && !worst.is_empty() {
        let _ = writeln!(text, "  and {} more", count - listed);
    }
    text
}

fn heading(source: Option<&Source>) -> String {
    let Some(Source { file, line, text }) = source else {
        return "Not stored by the kernel on the simulator:".to_owned();
    };
    let text = text.clone().or_else(|| read_line(Path::new(file), *line)).unwrap_or_default();
    let text = text.trim().replace('\t', " ");
    let cut = if text.chars().count() > MAX_QUOTED { "..." } else { "" };
    let colon = if text.is_empty() { "" } else { ": " };
    format!("Stored at {file}:{line}{colon}{}{cut}", text.chars().take(MAX_QUOTED).collect::<String>())
}

/// A line of a file that the program names only in a `#line` directive.
fn read_line(path: &Path, line: u32) -> Option<String> {
    let bytes = clscope_simfile::read_bytes(Some(path).filter(|path| path.is_file())?).ok()?;
    clscope_simfile::to_text(&bytes).lines().nth(line.checked_sub(1)? as usize).map(str::to_owned)
}

fn describe(fault: &Fault) -> String {
    match fault {
        Fault::Outside { simulator, device, permitted: Some([least, most]) } => {
            format!("simulator {simulator}, device {device}; permitted {least} to {most}")
        }
        Fault::Outside { simulator, device, permitted: None } => {
            format!("simulator {simulator}, device {device}; no other value is permitted")
        }
        Fault::Unjudged { simulator, device } => {
            format!("simulator {simulator}, device {device}; cannot be judged")
        }
        Fault::Missing { value } => {
            format!("simulator {value}; any order is permitted, but the device has lost this value")
        }
        Fault::Surplus { value } => {
            format!("device {value}; any order is permitted, but the device has this value once too often")
        }
        Fault::Mismatched { value } => {
            format!("device {value}; any order is permitted, but in none does this fit the other values")
        }
    }
}

/// The verdict on two devices' results, which differ in the first of `counts` out of the second. `verdicts` has the
/// verdict on each by itself, unless they are the same.
pub fn between(
    [differing, values]: [u64; 2],
    [first, second]: [&str; 2],
    verdicts: Vec<Explained>,
) -> Explained {
    let lines: Vec<_> =
        verdicts.iter().map(|it| format!("{}: {}", it.judgement.verdict, it.judgement.summary)).collect();
    // The verdicts that fail come after those that pass, and one that says what is wrong beats `unchecked`.
    let gravity = |verdict: Verdict| (verdict.fails() && verdict != Verdict::Unchecked, verdict);
    let Some(Explained { judgement, listing }) =
        verdicts.into_iter().max_by_key(|it| gravity(it.judgement.verdict))
    else {
        let summary = format!("{first} and {second} agree on all {values} values");
        return Judgement { verdict: Verdict::Same, summary, values, ..Judgement::default() }.into();
    };
    let each: String = lines.iter().map(|line| format!("{}\n", escape(line))).collect();
    let judgement = Judgement {
        verdict: if differing > 0 { judgement.verdict.max(Verdict::Rounding) } else { judgement.verdict },
        summary: format!("{first} and {second} differ in {differing} of {}", counted(values, "value")),
        text: format!("{}{each}", judgement.text),
        values,
        differing,
        ..judgement
    };
    Explained { judgement, listing: listing + &each }
}
