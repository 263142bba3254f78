//! A program's source with the headers that it includes, in a form that can be moved to another machine.

mod headers;
mod macros;
mod search;
mod tokens;
mod variables;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;

use clscope_opencl::build_options;
use headers::{Copies, Files};
use macros::Macros;
use search::Search;
pub use search::WorkingFolder;

/// The options without a value that the specification defines.
const STANDARD_OPTIONS: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-opt-disable",
    "-cl-single-precision-constant",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "-g",
    "-w",
];

fn is_standard(option: &str) -> bool {
    STANDARD_OPTIONS.contains(&option) || option.starts_with("-cl-std=")
}

/// What one `clBuildProgram` or `clCompileProgram` compiled.
pub struct Source {
    pub text: Vec<u8>,
    /// The standard build options, without those that name folders.
    pub options: String,
    /// The options that only some compilers know.
    pub vendor_options: Vec<String>,
    pub headers: Copies,
    lasting_state: OnceLock<Option<String>>,
    fingerprint: OnceLock<u64>,
}

impl Source {
    /// Reads the headers that `text` includes when it is built with `options` and the `embedded` headers.
    pub fn gather(
        text: &[u8],
        options: &str,
        embedded: &[(String, Vec<u8>)],
        working_folder: WorkingFolder,
    ) -> Result<Self, String> {
        let options =
            build_options::split(options).map_err(|error| format!("in its build options, {error}"))?;
        let folders = options.iter().filter(|option| option.name == "-I").flat_map(|option| &option.value);
        let search = Search { embedded, include_folders: folders.map(Into::into).collect(), working_folder };
        let mut files = Files::new(text, search, Macros::new(&options));
        let (mut kept, mut vendor_options) = (Vec::new(), Vec::new());
        for option in &options {
            match (option.name.as_str(), &option.value) {
                ("-I", _) => {}
                // The simulator defines this itself, to tell the binaries of different devices apart.
                ("-D", Some(definition)) if definition.starts_with("__CLSCOPE_DEVICE=") => {}
                // A replay has another compiler, whose warnings must not stop it.
                (name, _) if name.starts_with("-Werror") => {}
                ("-include", Some(name)) => {
                    kept.push(format!(
                        "-include \"{}\"",
                        files.force_include(name)?.as_ref().unwrap_or(name)
                    ));
                }
                (name, None) if !is_standard(name) => vendor_options.push(option.spelling.to_owned()),
                _ => kept.push(option.spelling.to_owned()),
            }
        }
        let (text, headers) = files.finish()?;
        let (lasting_state, fingerprint) = Default::default();
        Ok(Self { text, options: kept.join(" "), vendor_options, headers, lasting_state, fingerprint })
    }

    /// A number that is the same, in any process, for sources with the same text and options.
    pub fn fingerprint(&self) -> u64 {
        *self.fingerprint.get_or_init(|| {
            let mut hasher = DefaultHasher::new();
            (&self.text, &self.options).hash(&mut hasher);
            hasher.finish()
        })
    }

    /// Words for what one launch can leave behind for the next, if the source has anything of the kind.
    pub fn lasting_state(&self) -> Option<&str> {
        let find = || {
            let options = build_options::split(&self.options).ok()?;
            let language = options.iter().rev().find_map(|option| option.name.strip_prefix("-cl-std="));
            // OpenCL C 1.x, which is the default, has no such variables.
            let language = language.filter(|language| !language.to_uppercase().starts_with("CL1"))?;
            let files: Vec<_> =
                [&self.text].into_iter().chain(self.headers.values()).map(Vec::as_slice).collect();
            match variables::find(&files, Macros::new(&options)) {
                Ok(Some(name)) => Some(format!("the program-scope variable `{name}`")),
                Ok(None) if !language.contains("++") => None,
                _ => Some("a program-scope variable".to_owned()),
            }
        };
        self.lasting_state.get_or_init(find).as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::{Source, WorkingFolder};

    #[test]
    fn options_that_only_some_compilers_know_are_set_apart() {
        let options = "-cl-mad-enable -fno-rtti -D A=1 -cl-nv-verbose -cl-std=CL1.2";
        let source = Source::gather(b"", options, &[], WorkingFolder::Unknown).unwrap();
        assert_eq!(source.options, "-cl-mad-enable -D A=1 -cl-std=CL1.2");
        assert_eq!(source.vendor_options, ["-fno-rtti", "-cl-nv-verbose"]);
    }
}
