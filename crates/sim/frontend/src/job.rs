//! One compilation: clang's command line, the files it needs, and the headers it turned out to read.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use xxhash_rust::xxh3::Xxh3;

use crate::binary::Unit;
use crate::cache::{self, Entry};
use crate::clang::{Clang, Scratch, scratch_error};
use crate::llvm::Overrun;
use crate::options::CompileOptions;
use crate::{Error, Source, features};

/// `-O1` without its passes, unlike `-O0`, keeps lifetime markers and the bodies of plain `inline`
/// functions. No optimiser may run, since it would remove the very bugs that are looked for.
const CODE_GENERATION: &[&str] = &[
    "-S",
    "-emit-llvm",
    "-O1",
    "-Xclang",
    "-disable-llvm-passes",
    "-Xclang",
    "-disable-llvm-verifier",
    "-U__OPTIMIZE__",
    "-g",
    "-fdebug-compilation-dir=.",
    // The default of clang 22 is more than its stack holds.
    "-fbracket-depth=512",
    // Otherwise a struct that its function returns is built in the caller's memory, and has no name.
    "-fno-elide-constructors",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-cl-kernel-arg-info",
    "-Wno-spir-compat",
];

/// Later clangs make errors of these, while drivers build such programs.
const LENIENCE: &[&str] =
    &["-Wno-error=implicit-int", "-Wno-error=incompatible-pointer-types", "-Wno-error=int-conversion"];

/// With these in a program, the same files can compile differently tomorrow.
const UNCACHEABLE_WORDS: &[&str] = &["__has_include", "__has_embed", "__DATE__", "__TIME__", "__TIMESTAMP__"];

/// Where the source and the embedded headers go. The depth leaves room for names that start with `../`.
const SOURCE_DIR: &str = "embedded/1/2/3/4/5/6/7";
const SOURCE_FILE: &str = "clscope-program.cl";

/// Mends the constants in which clang's own header departs from the specification: its `NAN` is no constant
/// expression, and older ones lack a channel type. This `NAN` has the same bits.
const PRELUDE: &str = r#"#pragma clang system_header
#line 1 "<built-in>"
#undef NAN
#define NAN (__builtin_nanf("0x3fffff"))
#if __OPENCL_C_VERSION__ >= 300 && !defined CLK_UNORM_INT_101010_2
#define CLK_UNORM_INT_101010_2 0x10E0
#endif
"#;

/// Put around a whole program, these give every function internal linkage and mark the kernels as used, so
/// that clang generates code only for what kernels call. For hashcat, whose headers define thousands of
/// functions, that takes a third of the time and gives a twenty-fifth of the output.
const PRUNING: [&str; 2] = [
    "#pragma clang attribute push(__attribute__((internal_linkage)), apply_to = function)\n\
     #define __kernel __kernel __attribute__((used))\n\
     #define kernel __kernel\n",
    "\n\n#pragma clang attribute pop\n",
];

/// A source that is shorter and includes nothing has too little unused code to be worth pruning.
const PRUNING_THRESHOLD: usize = 64 << 10;

/// The most that a source and its embedded headers may have together.
const MAX_SOURCE_BYTES: usize = 256 << 20;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// A source with its options.
pub(crate) struct Job<'a> {
    source: &'a Source<'a>,
    arguments: Vec<OsString>,
    search_dirs: Vec<PathBuf>,
    prunes: bool,
}

impl<'a> Job<'a> {
    /// Unless it `exports` them, the functions that no kernel calls may be left out.
    pub fn new(source: &'a Source<'a>, options: &CompileOptions, exports: bool) -> Result<Self, Error> {
        let sizes = source.headers.iter().map(|header| header.text.len());
        if source.text.len() + sizes.sum::<usize>() > MAX_SOURCE_BYTES {
            return Err(Error::Failed("error: the source is over the limit of 256 MiB\n".into()));
        }
        let mut arguments: Vec<OsString> =
            features::clang_arguments(options.language).into_iter().map(OsString::from).collect();
        arguments.extend(CODE_GENERATION.iter().map(OsString::from));
        if !options.arguments.iter().any(|argument| argument == "-Werror") {
            arguments.extend(LENIENCE.iter().map(OsString::from));
        }
        arguments.extend(options.arguments.iter().map(OsString::from));
        let beside = source.directory.filter(|dir| !dir.as_os_str().is_empty()).map(Path::to_path_buf);
        let named = options.include_dirs.iter().map(PathBuf::from);
        let search_dirs = beside.into_iter().chain(named).chain([PathBuf::from(".")]).collect();
        let is_large =
            source.text.len() > PRUNING_THRESHOLD || memmem::find(source.text, b"#include").is_some();
        Ok(Self { source, arguments, search_dirs, prunes: is_large && !exports })
    }

    /// A hash of everything but the headers on disk.
    pub fn key(&self, clang: &Clang) -> u128 {
        let mut hasher = Xxh3::new();
        let mut add = |bytes: &[u8]| {
            hasher.update(&bytes.len().to_le_bytes());
            hasher.update(bytes);
        };
        add(env!("CARGO_PKG_VERSION").as_bytes());
        add(PRELUDE.as_bytes());
        add(clang.identity.as_bytes());
        add(format!("{:?} {:?} {}", self.arguments, self.search_dirs, self.prunes).as_bytes());
        for (name, text) in self.texts() {
            add(name.as_bytes());
            add(text);
        }
        hasher.digest128()
    }

    /// The source and the embedded headers, by name.
    fn texts(&self) -> impl DoubleEndedIterator<Item = (&'a str, &'a [u8])> {
        let headers = self.source.headers.iter().map(|header| (header.name, header.text));
        std::iter::once((self.source.name, self.source.text)).chain(headers)
    }

    pub fn run(&self, clang: &Clang) -> Result<Entry, Error> {
        // Pruning upsets a few valid programs, such as one that declares `printf` again. What the user is
        // told must be about the program as it was written.
        if self.prunes
            && let Ok(entry) = self.run_between(clang, PRUNING)
            && !is_upset_by_pruning(&entry)
        {
            return Ok(entry);
        }
        self.run_between(clang, ["", ""])
    }

    /// Compiles the source with some text before and after it.
    fn run_between(&self, clang: &Clang, surroundings: [&str; 2]) -> Result<Entry, Error> {
        let scratch = Scratch::new()?;
        let input = self.write_inputs(&scratch, surroundings)?;
        let started = fs::metadata(&input).and_then(|file| file.modified()).map_err(scratch_error)?;
        let dependency_file = scratch.path("dependencies");
        let mut arguments = vec!["-include".into(), scratch.write("prelude.h", PRELUDE.as_bytes())?.into()];
        arguments.extend(self.arguments.iter().cloned());
        for dir in std::iter::once(&scratch.path(SOURCE_DIR)).chain(&self.search_dirs) {
            arguments.extend(["-I".into(), dir.into()]);
        }
        arguments.extend(["-MMD", "-MT", "program", "-MF"].map(OsString::from));
        arguments.extend([dependency_file.clone().into(), input.into()]);
        let output = clang.run(&arguments, &scratch)?;

        let mut headers = dependencies(&fs::read(dependency_file).map_err(scratch_error)?);
        headers.retain(|path| !path.starts_with(scratch.root()));
        let mut files: Vec<_> = self.texts().map(|(name, text)| (name.to_owned(), decode(text))).collect();
        for path in &headers {
            files.extend(fs::read(path).map(|text| (path.to_string_lossy().into_owned(), decode(&text))));
        }
        let all_read = files.len() == self.texts().count() + headers.len();
        let probes = (all_read && self.is_repeatable(&files))
            .then(|| cache::probes(&headers, &self.search_dirs, started))
            .flatten();
        let mut assembly = String::from_utf8(output.stdout).map_err(|_| {
            Error::Failed(format!("error: the output of {} is not text\n", clang.path.display()))
        })?;
        assembly
            .extend(output.log.lines().filter_map(Overrun::from_warning).map(|overrun| overrun.to_comment()));
        Ok(Entry { unit: Arc::new(Unit { assembly, files }), log: output.log, probes })
    }

    /// Writes the source and the embedded headers, and gives the source's path.
    fn write_inputs(&self, scratch: &Scratch, [before, after]: [&str; 2]) -> Result<PathBuf, Error> {
        // Of two headers with one name, the first counts.
        for header in self.source.headers.iter().rev() {
            let path = embedded_path(header.name).ok_or_else(|| {
                Error::Failed(format!("error: `{}` cannot be the name of an embedded header\n", header.name))
            })?;
            scratch.write(path, &under_name(header.name, header.text))?;
        }
        let text =
            [before.as_bytes(), &under_name(self.source.name, self.source.text), after.as_bytes()].concat();
        scratch.write(Path::new(SOURCE_DIR).join(SOURCE_FILE), &text)
    }

    fn is_repeatable(&self, files: &[(String, Arc<str>)]) -> bool {
        let arguments = self.arguments.iter().map(|argument| argument.as_encoded_bytes());
        let mut texts = files.iter().map(|(_, text)| text.as_bytes()).chain(arguments);
        !texts.any(|text| UNCACHEABLE_WORDS.iter().any(|word| memmem::find(text, word.as_bytes()).is_some()))
    }
}

/// Whether clang had something to say about [`PRUNING`], or the program undid part of it.
fn is_upset_by_pruning(entry: &Entry) -> bool {
    let names_keyword = |rest: &str| rest.trim_start().trim_start_matches('_').starts_with("kernel");
    entry.log.contains("internal")
        || entry.log.contains(SOURCE_FILE)
        || entry.unit.files.iter().any(|(_, text)| text.split("undef").skip(1).any(names_keyword))
}

/// Where an embedded header goes, unless its name leads out of the scratch folder.
fn embedded_path(name: &str) -> Option<PathBuf> {
    let mut path = PathBuf::from(SOURCE_DIR);
    for component in Path::new(name).components() {
        match component {
            Component::Normal(part) => path.push(part),
            Component::CurDir => {}
            Component::ParentDir if path.pop() && path.starts_with("embedded") => {}
            _ => return None,
        }
    }
    Path::new(name).file_name().map(|_| path)
}

/// The text behind a `#line`, so that errors, `__FILE__` and debug information all show `name`.
fn under_name(name: &str, text: &[u8]) -> Vec<u8> {
    let quoted = name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r");
    [format!("#line 1 \"{quoted}\"\n").as_bytes(), text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)]
        .concat()
}

/// The text, with its lines ending where clang's do.
fn decode(text: &[u8]) -> Arc<str> {
    let text = String::from_utf8_lossy(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text));
    text.replace("\r\n", "\n").replace('\r', "\n").into()
}

/// The prerequisites in a make rule.
fn dependencies(rule: &[u8]) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    let mut path = Vec::new();
    let mut bytes = rule.iter().copied().skip_while(|&byte| byte != b':').skip(1).peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if bytes.peek() == Some(&b'\n') => {}
            b'\\' => path.push(bytes.next_if(|next| matches!(next, b' ' | b'#')).unwrap_or(byte)),
            b'$' => path.push(bytes.next_if_eq(&b'$').unwrap_or(byte)),
            b' ' | b'\n' if path.is_empty() => {}
            b' ' | b'\n' => paths.push(PathBuf::from(OsString::from_vec(std::mem::take(&mut path)))),
            _ => path.push(byte),
        }
    }
    paths
}
