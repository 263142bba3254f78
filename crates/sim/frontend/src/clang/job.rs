//! Compiles one source, with as many runs of clang as it takes. Most sources take one.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clscope_device::DeviceProfile;
use xxhash_rust::xxh3::Xxh3;

use super::arguments::{self, EVERY_EXTENSION, LIST_SUBSCRIPTS, PRELUDE, SUB_GROUP_DECLARATIONS};
use super::cache::{self, Entry, Slot};
use super::executable::Clang;
use super::inputs::{Inputs, SOURCE_DIR, SOURCE_FILE, dependencies, remapping};
use super::pruning;
use super::scratch::{Scratch, scratch_error};
use super::wide_vectors;
use super::{assembly, diagnostics};
use crate::binary::{BinaryKind, Unit};
use crate::error::Error;
use crate::llvm::{OverflowWarning, may_hide_subscripts};
use crate::options::CompileOptions;

/// With these in a program, the same files can compile differently tomorrow.
const UNCACHEABLE_WORDS: &[&str] = &["__has_include", "__has_embed", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// A program that has none of these in its options and files cannot turn off clang's warning of overflow.
const SILENCING_WORDS: &[&str] = &["integer-overflow", "-Weverything", "-Wno-everything", "system_header"];

/// clang 14's table of built-ins has the wrong pointers for the atomics of `half`, which gives this error. Its full
/// header is right, but slow to compile.
const AMBIGUOUS_ATOMIC: &str = "error: call to 'atomic_fetch_";
const FULL_HEADER: &[&str] = &["-cl-no-stdinc", "-Xclang", "-finclude-default-header"];

/// The most that a source and its embedded headers may have together.
const MAX_SOURCE_BYTES: usize = 256 << 20;

/// The ways in which one source may have to be compiled.
#[derive(Clone, Copy, Default)]
struct Attempt {
    prunes: bool,
    completes_sub_groups: bool,
    has_wide_vectors: bool,
    lists_subscripts: bool,
    has_every_extension: bool,
    adapts_constraints: bool,
    has_full_header: bool,
}

/// A source with its options.
pub(crate) struct Job<'a> {
    clang: &'a Clang,
    device: &'a DeviceProfile,
    inputs: &'a Inputs<'a>,
    options: &'a CompileOptions,
    arguments: Vec<String>,
    search_dirs: Vec<PathBuf>,
    prunes: bool,
}

impl<'a> Job<'a> {
    /// For an executable, the functions that no kernel calls may be left out.
    pub fn new(
        clang: &'a Clang,
        device: &'a DeviceProfile,
        inputs: &'a Inputs<'a>,
        options: &'a CompileOptions,
        kind: BinaryKind,
    ) -> Result<Self, Error> {
        if inputs.all().map(|file| file.text.len()).sum::<usize>() > MAX_SOURCE_BYTES {
            return Err(Error::Unsupported("error: the source is over the limit of 256 MiB\n".into()));
        }
        let beside = inputs.directory.filter(|dir| !dir.as_os_str().is_empty()).map(Path::to_path_buf);
        let named = options.include_dirs.iter().map(PathBuf::from);
        let search_dirs = beside.into_iter().chain(named).chain([PathBuf::from(".")]).collect();
        let prunes = kind == BinaryKind::Executable && pruning::is_worthwhile(inputs.source_text());
        let arguments = arguments::for_options(device, options);
        Ok(Self { clang, device, inputs, options, arguments, search_dirs, prunes })
    }

    /// Takes the result from the cache, or else compiles the source and stores the result there.
    pub fn run_or_recall(&self, cache_dir: Option<&Path>) -> Result<Entry, Error> {
        let slot = cache_dir.map(|dir| Slot::new(dir, self.key()));
        if let Some(entry) = slot.as_ref().and_then(Slot::load) {
            return Ok(entry);
        }
        let entry = self.run()?;
        if let Some(slot) = slot.filter(|_| entry.probes.is_some()) {
            // A cache that cannot be written only costs time.
            let _ = slot.store(&entry);
        }
        Ok(entry)
    }

    /// A hash of everything but the headers on disk.
    fn key(&self) -> u128 {
        let settings = (&self.clang.identity, &self.arguments, &self.search_dirs, self.prunes);
        let settings =
            format!("{settings:?} {} {}", self.inputs.embedded.len(), assembly::prelude(self.device));
        let fixed =
            [env!("CARGO_PKG_VERSION"), PRELUDE, SUB_GROUP_DECLARATIONS, pruning::SURROUNDINGS[0], &settings];
        let files = self.inputs.all().flat_map(|file| [file.name.as_bytes(), file.text]);
        let mut hasher = Xxh3::new();
        for bytes in fixed.map(str::as_bytes).into_iter().chain(files) {
            hasher.update(&bytes.len().to_le_bytes());
            hasher.update(bytes);
        }
        hasher.digest128()
    }

    fn run(&self) -> Result<Entry, Error> {
        let mut attempt = Attempt { prunes: self.prunes, ..Attempt::default() };
        loop {
            match self.attempt(attempt) {
                Ok(entry) if attempt.prunes && self.notices_pruning(&entry) => attempt.prunes = false,
                Ok(entry) if !attempt.lists_subscripts && may_hide_subscripts(&entry.unit.code) => {
                    attempt.lists_subscripts = true;
                }
                Ok(entry) => return self.finish(entry, attempt),
                Err(Error::Failed(log)) if !attempt.completes_sub_groups && self.lacks_sub_groups(&log) => {
                    attempt.completes_sub_groups = true;
                }
                Err(Error::Failed(log)) if !attempt.has_wide_vectors && self.lacks_wide_vectors(&log) => {
                    attempt.has_wide_vectors = true;
                }
                Err(Error::Failed(log))
                    if !attempt.adapts_constraints && assembly::rejects_constraint(&log, self.device) =>
                {
                    attempt.adapts_constraints = true;
                }
                Err(Error::Failed(log)) if !attempt.has_full_header && log.contains(AMBIGUOUS_ATOMIC) => {
                    attempt.has_full_header = true;
                }
                // Pruning upsets a few valid programs, such as one that declares `printf` again. What the user
                // is told must be about the program as it was written.
                Err(_) if attempt.prunes => attempt.prunes = false,
                Err(Error::Failed(log)) => return Err(self.assign_blame(log, attempt)),
                Err(error) => return Err(error),
            }
        }
    }

    /// The texts that the preprocessor has seen: the unit's files and the options.
    fn texts<'b>(&'b self, files: &'b [(String, Arc<str>)]) -> impl Iterator<Item = &'b str> {
        files.iter().map(|(_, text)| &**text).chain(self.options.arguments.iter().map(String::as_str))
    }

    fn mentions(&self, files: &[(String, Arc<str>)], words: &[&str]) -> bool {
        self.texts(files).any(|text| words.iter().any(|word| text.contains(word)))
    }

    fn notices_pruning(&self, entry: &Entry) -> bool {
        entry.log.contains("internal")
            || entry.log.contains(SOURCE_FILE)
            || self.texts(&entry.unit.files).any(pruning::is_tested_in)
            || pruning::has_leaked_into(&entry.unit.code)
    }

    /// Whether the errors may come from the lack of [`SUB_GROUP_DECLARATIONS`].
    fn lacks_sub_groups(&self, log: &str) -> bool {
        let is_missing = log.contains("memory_scope") && log.contains("sub_group")
            || log.contains("memory_scope not found")
            || log.contains("get_enqueued_num_sub_groups");
        is_missing && self.is_before_version_2() && self.device.has("cl_khr_subgroups")
    }

    fn is_before_version_2(&self) -> bool {
        self.options.language.unwrap_or(self.device.default_language).0 < 2
    }

    fn lacks_wide_vectors(&self, log: &str) -> bool {
        log.contains("float32") && wide_vectors::are_enabled(self.device, self.inputs.source_text())
    }

    /// Removes the false warnings of a successful run, and keeps those of overflow for the reader.
    fn finish(&self, mut entry: Entry, attempt: Attempt) -> Result<Entry, Error> {
        entry.log = diagnostics::without_false_warnings(entry.log, self.device);
        let has_ignored_pragma = diagnostics::warnings(&entry.log, "ignored-pragmas").next().is_some();
        if has_ignored_pragma && self.options.makes_error_of("ignored-pragmas") {
            return Err(Error::Failed(entry.log.replace(": warning: ", ": error: ")));
        }
        let is_silenced = self.mentions(&entry.unit.files, SILENCING_WORDS);
        let log = if is_silenced { &self.unsilenced_log(&entry.unit.files, attempt)? } else { &entry.log };
        let comments: String =
            diagnostics::warnings(log, "integer-overflow").map(OverflowWarning::comment).collect();
        Arc::make_mut(&mut entry.unit).code.extend(comments.bytes());
        Ok(entry)
    }

    /// What clang says of the program if no option and no pragma can turn a warning off.
    fn unsilenced_log(&self, files: &[(String, Arc<str>)], attempt: Attempt) -> Result<String, Error> {
        // The replacements have the same lengths, so no column changes.
        let disarm = |text: &str| {
            text.replace("-Winteger-overflow", "-Wunknown-pragmas ").replace("-Weverything", "-Wunknown   ")
        };
        let files: Vec<_> = files.iter().map(|(name, text)| (name.clone(), disarm(text).into())).collect();
        let inputs = Inputs::saved(&files, self.inputs.embedded.len(), self.inputs.directory)?;
        let mut options = self.options.clone();
        options.arguments.retain(|argument| !argument.starts_with("-Werror"));
        options.arguments.extend(["-Winteger-overflow", "-Wsystem-headers"].map(String::from));
        let job = Job::new(self.clang, self.device, &inputs, &options, BinaryKind::Object)?;
        // A pragma may have made some other warning an error. The log has the overflows even so.
        Ok(job.attempt(attempt).map_or_else(|error| error.to_string(), |entry| entry.log))
    }

    /// Tells a program's own error from one that another device would not give.
    fn assign_blame(&self, log: String, attempt: Attempt) -> Error {
        let log = diagnostics::without_false_warnings(log, self.device);
        if let Some(error) = assembly::blame(&log, self.device) {
            return error;
        }
        if !diagnostics::blames_program(&log) {
            return Error::Unsupported(log);
        }
        if !self.is_before_version_2() && diagnostics::rejects_pointer_in_parameter(&log) {
            let note =
                "note: OpenCL C allows this since 2.0, but clang 16 and older do not. Use a later clang";
            return Error::Unsupported(format!("{log}{note}\n"));
        }
        if !self.device.is_posed()
            && diagnostics::has_hard_error(&log)
            && self.attempt(Attempt { has_every_extension: true, ..attempt }).is_ok()
        {
            let note =
                "note: the program needs an extension or a feature that clscope's simulator does not have";
            return Error::Unsupported(format!("{log}{note}\n"));
        }
        Error::Failed(log)
    }

    /// Runs clang once.
    fn attempt(&self, attempt: Attempt) -> Result<Entry, Error> {
        let scratch = Scratch::new()?;
        let respelled = attempt.has_wide_vectors.then(|| wide_vectors::respell(self.inputs.source_text()));
        let inputs = self.inputs.with_source_text(respelled.as_deref().unwrap_or(self.inputs.source_text()));
        let input = inputs.write(&scratch, if attempt.prunes { pruning::SURROUNDINGS } else { ["", ""] })?;
        let started = fs::metadata(&input).and_then(|file| file.modified()).map_err(scratch_error)?;
        let dependency_file = scratch.path("dependencies");
        let mut arguments = self.command_line(&scratch, attempt)?;
        if attempt.adapts_constraints {
            arguments.extend(self.adapt_constraints(&arguments, &input, &scratch)?);
        }
        arguments.extend(["-MD", "-MT", "program", "-MF"].map(OsString::from));
        arguments.extend([dependency_file.clone().into(), input.into()]);
        let output = self.clang.run(&arguments, &scratch)?;

        let mut headers = dependencies(&fs::read(dependency_file).map_err(scratch_error)?);
        headers.retain_mut(|path| scratch.resolve_outside(path));
        let files = self.inputs.files_read(&headers);
        let is_repeatable = !self.mentions(&files, UNCACHEABLE_WORDS);
        let probes = is_repeatable.then(|| cache::probes(&headers, &self.search_dirs, started)).flatten();
        Ok(Entry { unit: Arc::new(Unit { code: output.stdout, files }), log: output.log, probes })
    }

    /// Finds every file that the source reads. Gives the arguments that make clang read a copy of each one that has
    /// a constraint which it would reject.
    fn adapt_constraints(
        &self,
        arguments: &[OsString],
        input: &Path,
        scratch: &Scratch,
    ) -> Result<Vec<OsString>, Error> {
        let listing = [arguments, &["-M".into(), "-w".into(), input.into()]].concat();
        let mut remappings = Vec::new();
        for (number, path) in dependencies(&self.clang.run(&listing, scratch)?.stdout).iter().enumerate() {
            let text = self.inputs.text_at(path).unwrap_or_default();
            if let Some(adapted) = assembly::with_general_registers(&text, self.device) {
                remappings.extend(remapping(path, &scratch.write(format!("adapted/{number}"), &adapted)?));
            }
        }
        Ok(remappings)
    }

    /// clang's arguments apart from its input and outputs. This writes the files that they name.
    fn command_line(&self, scratch: &Scratch, attempt: Attempt) -> Result<Vec<OsString>, Error> {
        let wide_vectors = attempt.has_wide_vectors.then(wide_vectors::declarations);
        let prelude = [
            PRELUDE,
            &assembly::prelude(self.device),
            if attempt.completes_sub_groups { SUB_GROUP_DECLARATIONS } else { "" },
            wide_vectors.as_deref().unwrap_or_default(),
        ]
        .concat();
        let mut arguments = vec!["-include".into(), scratch.write("prelude.h", prelude.as_bytes())?.into()];
        arguments.extend(self.arguments.iter().map(OsString::from));
        if attempt.lists_subscripts {
            arguments.extend(LIST_SUBSCRIPTS.iter().map(OsString::from));
        }
        if attempt.has_full_header {
            arguments.extend(FULL_HEADER.iter().map(OsString::from));
        }
        if attempt.has_every_extension {
            arguments.extend(EVERY_EXTENSION.iter().map(OsString::from));
        }
        for dir in std::iter::once(&scratch.path(SOURCE_DIR)).chain(&self.search_dirs) {
            arguments.extend(["-I".into(), dir.into()]);
        }
        arguments.extend(self.inputs.write_saved(scratch)?);
        Ok(arguments)
    }
}
