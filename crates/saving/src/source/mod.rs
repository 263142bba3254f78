//! A program's source with the headers that it includes, in a form that can be moved to another machine.

mod headers;
mod macros;
mod search;
mod spirv;
mod tokens;
mod variables;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;

use clscope_opencl::build_options;
use clscope_spirv::{Module, SpecializationError, is_spirv};
use headers::{Copies, Files};
use macros::Macros;
use search::Search;
pub use search::WorkingFolder;

use self::spirv::Writer;

/// The bytes that `clSetProgramSpecializationConstant` has given, by the id of the constant.
pub type Constants = BTreeMap<u32, Vec<u8>>;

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
    /// OpenCL C, or a SPIR-V module.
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

    /// A SPIR-V module as it is built with `options` and these values of its specialisation constants.
    pub fn of_spirv(module: &[u8], constants: &Constants, options: &str) -> Result<Self, String> {
        let mut module = Module::from_bytes(module).map_err(|damage| format!("at {damage}"))?;
        for (&id, value) in constants {
            match module.specialize(id, value) {
                // A driver that has accepted a value for no constant has had no use for it.
                Ok(()) | Err(SpecializationError::NoSuchId) => {}
                Err(error) => return Err(format!("specialisation constant {id} cannot be saved: {error}")),
            }
        }
        Ok(Self {
            text: module.to_bytes(),
            ..Self::gather(b"", options, &[], WorkingFolder::AfterIncludeFolders)?
        })
    }

    /// The extension of its file.
    pub(crate) fn extension(&self) -> &'static str {
        if is_spirv(&self.text) { "spv" } else { "cl" }
    }

    /// Why a launch of `kernel` cannot be repeated from its arguments alone, if it cannot. `has_run` says whether one
    /// of the program's kernels has been launched since the build.
    pub fn hidden_input(&self, kernel: &str, has_run: bool) -> Option<String> {
        let state = match Module::from_bytes(&self.text)
            .ok()
            .map(|module| spirv::variable_of(&module, kernel))
        {
            Some(Some((name, Writer::Host))) => {
                return Some(format!(
                    "it uses the program-scope variable `{name}`, which the host can write unseen; keep the value in a \
                     buffer or in USM"
                ));
            }
            _ if !has_run => return None,
            Some(variable) => format!("the program-scope variable `{}`", variable?.0),
            None => self.lasting_state()?.to_owned(),
        };
        Some(format!(
            "an earlier launch may have changed {state}, which the host cannot read; capture the program's first \
             launch, or keep the value in a buffer"
        ))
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
    fn lasting_state(&self) -> Option<&str> {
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
