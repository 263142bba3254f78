//! Suppression files, which list the findings that the user has accepted.
//!
//! A suppression is one line, `KIND [kernel=GLOB] [function=GLOB] [file=GLOB] [line=N]`, split into words
//! as a shell would. `function`, `file` and `line` must all fit one frame of any stack that the finding names.
//! A line of a program that was built from a string goes by its place in the user's file, and by that in `input.cl`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::{Error, Finding, Frame, Kind, Location};

/// A larger file is a mistake, such as /dev/zero.
const MAX_FILE_BYTES: u64 = 16 << 20;
/// `--gen-suppressions` writes two lines for each kind of finding in each function.
const MAX_LINES: usize = 1 << 18;
const MAX_LINE_BYTES: usize = 64 << 10;

/// The verdicts of `clscope verify` that fail a run, which a rule can name like kinds.
const VERDICTS: [&str; 6] = ["program-bug", "differs", "non-finite", "hang", "device-fault", UNCHECKED];
const UNCHECKED: &str = "unchecked";

#[derive(Debug, Default)]
struct Rule {
    kinds: Vec<Kind>,
    verdicts: Vec<&'static str>,
    kernel: Option<Pattern>,
    function: Option<Pattern>,
    file: Option<Pattern>,
    line: Option<u32>,
}

/// The rules of all suppression files.
#[derive(Debug, Default)]
pub struct Suppressions(Vec<Rule>);

impl Suppressions {
    /// Reads suppression files.
    pub fn load(paths: &[PathBuf]) -> Result<Self, Error> {
        let mut suppressions = Self::default();
        paths.iter().try_for_each(|path| suppressions.add_file(path).map(drop))?;
        Ok(suppressions)
    }

    /// Adds the rules of one file, and gives its contents.
    pub fn add_file(&mut self, path: &Path) -> Result<Vec<u8>, Error> {
        let bytes = read(path).map_err(Error::file("read", path))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let lines = || (1..).zip(text.lines().flat_map(|line| line.split('\r')));
        let at = |line| move |cause| Error::Suppression { path: path.to_owned(), line, cause };
        // Rules take far more memory than their text, so the limits come before the first is made.
        lines().try_for_each(|(number, line)| check_limits(number, line).map_err(at(number)))?;
        for (number, line) in lines() {
            self.0.extend(Rule::parse(line).map_err(at(number))?);
        }
        Ok(bytes)
    }

    /// Whether any rule covers the finding.
    pub fn cover(&self, finding: &Finding) -> bool {
        self.0.iter().any(|rule| rule.covers(finding))
    }

    /// Whether any rule covers a verdict of `clscope verify`. One that accepts unchecked work as a finding also
    /// accepts it as a verdict.
    pub fn cover_verdict(&self, verdict: &str, kernel: Option<&str>, location: Option<&Location>) -> bool {
        let frame = Frame {
            function: kernel.unwrap_or_default().to_owned(),
            location: location.cloned().unwrap_or_default(),
        };
        self.0.iter().any(|rule| {
            let is_named = rule.verdicts.contains(&verdict)
                || verdict == UNCHECKED && rule.kinds.iter().any(|it| it.is_gap());
            is_named && rule.is_for(kernel) && rule.fits(&frame)
        })
    }
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

fn check_limits(number: usize, line: &str) -> Result<(), String> {
    if number > MAX_LINES {
        Err(format!("more than the limit of {MAX_LINES} lines"))
    } else if line.len() > MAX_LINE_BYTES {
        Err(format!("the line is longer than the limit of {} KiB", MAX_LINE_BYTES >> 10))
    } else {
        Ok(())
    }
}

impl Rule {
    /// `None` for a blank line or a comment.
    fn parse(line: &str) -> Result<Option<Self>, String> {
        let words = shlex::split(line).ok_or("a quotation mark is not closed")?;
        let Some((kinds, conditions)) = words.split_first() else { return Ok(None) };
        let mut rule = Self::default();
        for name in kinds.split(',') {
            let pattern = glob(name)?;
            let fitting: Vec<_> = Kind::ALL.into_iter().filter(|kind| pattern.matches(kind.name())).collect();
            let verdicts: Vec<_> = VERDICTS.into_iter().filter(|verdict| pattern.matches(verdict)).collect();
            rule.kinds.extend(if fitting.is_empty() && verdicts.is_empty() {
                vec![name.parse()?]
            } else {
                fitting
            });
            rule.verdicts.extend(verdicts);
        }
        for condition in conditions {
            let repeated = match condition.split_once('=').filter(|(_, value)| !value.is_empty()) {
                Some(("kernel", value)) => rule.kernel.replace(glob(value)?).is_some(),
                Some(("function", value)) => rule.function.replace(glob(value)?).is_some(),
                Some(("file", value)) => rule.file.replace(glob(value)?).is_some(),
                Some(("line", value)) => {
                    let number = value.parse().map_err(|_| format!("`{value}` is not a line number"))?;
                    rule.line.replace(number).is_some()
                }
                _ => {
                    return Err(format!(
                        "`{condition}` is not kernel=GLOB, function=GLOB, file=GLOB or line=N"
                    ));
                }
            };
            if repeated {
                return Err(format!("`{condition}` repeats a condition; give each alternative its own line"));
            }
        }
        Ok(Some(rule))
    }

    fn is_for(&self, kernel: Option<&str>) -> bool {
        self.kernel
            .as_ref()
            .is_none_or(|pattern| kernel.is_some_and(|name| clscope_names::matches(pattern, name)))
    }

    fn covers(&self, finding: &Finding) -> bool {
        let anywhere = self.function.is_none() && self.file.is_none() && self.line.is_none();
        // The OpenCL function counts as being where the finding is, and in each wrapper that has passed the call on.
        let wrappers =
            finding.host_call().into_iter().flat_map(|site| site.stack.iter().take(1).chain(&site.wrappers));
        let places = [finding.location().cloned().unwrap_or_default()].into_iter();
        let mut calls = places
            .chain(wrappers.map(|frame| frame.location.clone()))
            .filter_map(|location| Some(Frame { function: finding.opencl_call()?.to_owned(), location }));
        self.kinds.contains(&finding.kind())
            && self.is_for(finding.kernel())
            && (anywhere
                || finding.frames().any(|frame| self.fits(frame))
                || calls.any(|call| self.fits(&call)))
    }

    fn fits(&self, Frame { function, location }: &Frame) -> bool {
        self.function.as_ref().is_none_or(|pattern| pattern.matches(function))
            && (self.is_at(location) || self.is_at(location.as_compiled()))
    }

    fn is_at(&self, location: &Location) -> bool {
        // A pattern may give the whole path or any tail of it that starts at a folder's or the file's name.
        let path = location.file.as_str();
        let tails = || [path].into_iter().chain(path.match_indices('/').map(|(slash, _)| &path[slash + 1..]));
        self.file.as_ref().is_none_or(|pattern| tails().any(|tail| pattern.matches(tail)))
            && self.line.is_none_or(|line| line == location.line)
    }
}

fn glob(text: &str) -> Result<Pattern, String> {
    Pattern::new(text).map_err(|error| format!("`{text}` is not a glob: {}", error.msg))
}
