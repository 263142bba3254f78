//! Reads the option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::fmt::Write;

use clscope_device::{DeviceProfile, Version, matches_option};
use clscope_ir::FloatMode;
use clscope_opencl::build_options::{self, BuildOption};

use crate::error::Error;

/// Options that clang takes as they are.
const FOR_CLANG: &[&str] = &[
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-single-precision-constant",
    "-cl-uniform-work-group-size",
];

/// What each option for floating-point arithmetic says. The simulator's own results stay exact.
const FLOAT_MODES: &[(&str, FloatMode)] = &[
    ("-cl-denorms-are-zero", FloatMode::FLUSH_SUBNORMALS),
    ("-cl-fast-relaxed-math", FloatMode::FINITE.union(FloatMode::UNSAFE)),
    ("-cl-finite-math-only", FloatMode::FINITE),
    ("-cl-fp32-correctly-rounded-divide-sqrt", FloatMode::CORRECTLY_ROUNDED_DIVIDE_SQRT),
    ("-cl-mad-enable", FloatMode::CONTRACT),
    // The specification spells this one both ways.
    ("-cl-no-signed-zeroes", FloatMode::NO_SIGNED_ZEROS),
    ("-cl-no-signed-zeros", FloatMode::NO_SIGNED_ZEROS),
    ("-cl-unsafe-math-optimizations", FloatMode::UNSAFE),
];

/// Standard options that steer an optimiser, or ask for what is always so.
const WITHOUT_EFFECT: &[&str] =
    &["-cl-kernel-arg-info", "-cl-no-subgroup-ifp", "-cl-opt-disable", "-cl-strict-aliasing", "-g"];

/// The options that `clLinkProgram` takes, beside those for libraries.
const FOR_LINKER: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-no-signed-zeroes",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-unsafe-math-optimizations",
];

/// Arm's option that gives OpenCL C 1.x the non-uniform work-groups of 2.0.
const NON_UNIFORM: &str = "-cl-arm-non-uniform-work-group-size";

/// Checked options for a compilation.
#[derive(Clone, Debug, Default)]
pub(crate) struct CompileOptions {
    /// From `-cl-std`. Without it, the device chooses.
    pub language: Option<Version>,
    /// Arguments for clang, other than the language and the folders to search.
    pub arguments: Vec<String>,
    pub include_dirs: Vec<String>,
    /// `-w`: the log of a successful build shows no warnings.
    pub quiet: bool,
    pub float_mode: FloatMode,
    /// Lines for the build log.
    pub notes: String,
}

impl CompileOptions {
    pub fn parse(text: &str, device: &DeviceProfile) -> Result<Self, Error> {
        let mut options = Self::default();
        for BuildOption { name: word, value, .. } in split(text, device)? {
            options.float_mode |= float_mode(&word);
            if let Some(value) = value {
                options.add_valued(&word, value)?;
            } else if let Some(name) = word.strip_prefix("-cl-std=") {
                options.language = Some(language(name, device)?);
            } else if word == NON_UNIFORM && matches_option(&device.build_options, &word) {
                // It takes effect when the program is linked.
            } else if word == "-w" {
                options.quiet = true;
            } else if FOR_CLANG.contains(&word.as_str()) || is_warning_option(&word) {
                options.arguments.push(word);
            } else if !WITHOUT_EFFECT.contains(&word.as_str()) && float_mode(&word).is_empty() {
                ignore_vendor_option(&word, device, &mut options.notes)?;
            }
        }
        if options.quiet {
            options.arguments.retain(|argument| !argument.starts_with("-Werror"));
        }
        Ok(options)
    }

    pub fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|argument| argument == option)
    }

    /// Whether the options make the warning `-W<name>` an error.
    pub fn makes_error_of(&self, name: &str) -> bool {
        let is_asked_for =
            self.has("-Werror") && !self.has("-Wno-error") || self.has(&format!("-Werror={name}"));
        is_asked_for && !self.has(&format!("-Wno-error={name}"))
    }

    fn add_valued(&mut self, flag: &str, value: String) -> Result<(), Error> {
        match flag {
            "-I" => self.include_dirs.push(value),
            "-include" => self.arguments.push(format!("--include={value}")),
            _ if value.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
                self.arguments.push(format!("{flag}{value}"));
            }
            _ => return Err(invalid(format!("`{flag}` needs a macro's name, not `{value}`"))),
        }
        Ok(())
    }
}

/// Checked options for linking.
#[derive(Debug, Default)]
pub(crate) struct LinkOptions {
    pub create_library: bool,
    pub float_mode: FloatMode,
    /// Lines for the build log.
    pub notes: String,
}

impl LinkOptions {
    pub fn parse(text: &str, device: &DeviceProfile) -> Result<Self, Error> {
        let mut options = Self::default();
        let mut enable_link_options = false;
        for option in split(text, device)? {
            match option.name.as_str() {
                "-create-library" => options.create_library = true,
                "-enable-link-options" => enable_link_options = true,
                word if FOR_LINKER.contains(&word) => options.float_mode |= float_mode(word),
                word => ignore_vendor_option(word, device, &mut options.notes)?,
            }
        }
        if enable_link_options && !options.create_library {
            return Err(invalid("`-enable-link-options` needs `-create-library`".into()));
        }
        Ok(options)
    }
}

/// What the options of a compilation, which have been checked then, say of floating-point arithmetic.
pub(crate) fn float_mode_of(text: &str) -> FloatMode {
    let options = build_options::split(text).unwrap_or_default();
    options.iter().fold(FloatMode::empty(), |mode, option| mode | float_mode(&option.name))
}

/// Whether such options allow a global size that is not a multiple of the local size, whatever the language is.
pub(crate) fn allow_non_uniform_groups(text: &str) -> bool {
    has_option(text, NON_UNIFORM)
}

/// Whether they forbid that.
pub(crate) fn require_uniform_groups(text: &str) -> bool {
    has_option(text, "-cl-uniform-work-group-size")
}

fn has_option(text: &str, name: &str) -> bool {
    build_options::split(text).unwrap_or_default().iter().any(|option| option.name == name)
}

fn float_mode(option: &str) -> FloatMode {
    FLOAT_MODES.iter().find(|entry| entry.0 == option).map_or(FloatMode::empty(), |entry| entry.1)
}

fn invalid(reason: String) -> Error {
    Error::InvalidOptions(reason)
}

/// `-Wp,`, `-Wl,` and `-Wa,` are not about warnings: they would pass any argument on to clang.
fn is_warning_option(word: &str) -> bool {
    word.len() > 2 && word.starts_with("-W") && !word.contains(',')
}

fn refusal(word: &str, device: &DeviceProfile) -> Error {
    invalid(format!("the compiler of {} does not accept `{word}`", device.name))
}

fn ignore_vendor_option(word: &str, device: &DeviceProfile, notes: &mut String) -> Result<(), Error> {
    if !matches_option(&device.build_options, word) {
        return Err(if device.is_posed() {
            refusal(word, device)
        } else {
            invalid(format!("unknown option `{word}`"))
        });
    }
    let _ = writeln!(notes, "note: ignoring the vendor-specific option `{word}`");
    Ok(())
}

fn language(name: &str, device: &DeviceProfile) -> Result<Version, Error> {
    let upper = name.to_ascii_uppercase();
    let has_cxx = !device.is_posed() || device.really_has("cl_ext_cxx_for_opencl");
    if upper.starts_with("CLC++") && has_cxx {
        return Err(Error::Unsupported(
            "error: clscope's simulator does not support C++ for OpenCL\n".into(),
        ));
    }
    let all = [(1, 0, 0), (1, 1, 0), (1, 2, 0), (2, 0, 0), (3, 0, 0)];
    let accepted: Vec<_> = all.into_iter().filter(|&language| device.accepts_language(language)).collect();
    let names: Vec<_> = accepted.iter().map(|(major, minor, _)| format!("CL{major}.{minor}")).collect();
    if let Some(position) = names.iter().position(|known| *known == upper) {
        return Ok(accepted[position]);
    }
    let list = match names.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    };
    Err(invalid(format!("`-cl-std={name}`: the languages are {list}")))
}

/// The options in `text`, none of which the device refuses. A vendor's option is joined with its value.
fn split<'a>(text: &'a str, device: &DeviceProfile) -> Result<Vec<BuildOption<'a>>, Error> {
    let mut words = build_options::split(text).map_err(|error| invalid(error.to_string()))?.into_iter();
    let mut options = Vec::new();
    while let Some(mut option) = words.next() {
        if matches_option(&device.refused_options, &option.name) {
            return Err(refusal(&option.name, device));
        }
        if device.build_options.iter().any(|pattern| pattern.strip_suffix(" *") == Some(&option.name)) {
            option.name.extend(words.next().into_iter().flat_map(|value| [" ", value.spelling]));
        }
        options.push(option);
    }
    Ok(options)
}
