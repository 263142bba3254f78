//! The entry points: build, compile, link, load and import.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use clscope_device::{DeviceProfile, Version};
use clscope_ir::{Builtin, FloatMode, Module};

use crate::binary::{Binary, BinaryKind, Part, Recipe, Unit};
use crate::clang::{self, Clang, Inputs, Job};
use crate::error::Error;
use crate::options::{
    CompileOptions, LinkOptions, allow_non_uniform_groups, float_mode_of, require_uniform_groups,
};
use crate::source::Source;
use crate::{builder, llvm, spirv};

/// How a [`Compiler`] works.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The device, whose extensions and features kernels see.
    pub device: DeviceProfile,
    /// The clang to run, as a path or a name on `PATH`. By default, `clang` or the newest `clang-N`.
    pub clang: Option<PathBuf>,
    /// The folder in which a launcher may offer a fork server for clang.
    pub fork_server: Option<PathBuf>,
    /// Where to cache compiled programs, if anywhere.
    pub cache_dir: Option<PathBuf>,
    /// Where to save each compiled source as `.ll` and `.bc`. The build log names the files.
    pub dump_dir: Option<PathBuf>,
    /// The user's build options, which follow the program's own for every source.
    pub extra_options: String,
}

/// The result of a successful step.
#[derive(Clone, Debug)]
pub struct Built {
    /// The program binary.
    pub binary: Binary,
    /// The IR, if the binary is an executable.
    pub module: Option<Arc<Module>>,
    /// Warnings and notes.
    pub log: String,
}

impl Built {
    /// Fails if the program calls an overload of a built-in that does not exist. Only the engine knows which do,
    /// and an `overloadable` function that the program never defines can look like one.
    pub fn require_builtins(self, exists: impl Fn(&Builtin) -> bool) -> Result<Self, Error> {
        if let Some(module) = &self.module {
            builder::require_builtins(module, exists).map_err(|error| error.after(&self.log))?;
        }
        Ok(self)
    }
}

/// Compiles programs. Any number of threads may use one compiler at once.
#[derive(Debug)]
pub struct Compiler {
    settings: Settings,
    clang: OnceLock<Result<Clang, Error>>,
    dumps: AtomicU32,
}

impl Compiler {
    /// This is cheap, because clang is not looked for until it is needed.
    pub fn new(mut settings: Settings) -> Self {
        // A binary that the program stored as another device is then compiled again, as it is for other options.
        if settings.device.is_posed() {
            let hash = xxhash_rust::xxh3::xxh3_64(settings.device.to_toml().as_bytes());
            settings.extra_options += &format!(" -D__CLSCOPE_DEVICE={hash}");
        }
        Self { settings, clang: OnceLock::new(), dumps: AtomicU32::new(0) }
    }

    /// The clang in use, or advice on getting one.
    pub fn clang_path(&self) -> Result<&Path, Error> {
        self.clang().map(|clang| clang.path.as_path())
    }

    /// The arguments that make clang compile this version of OpenCL C for the device.
    pub fn clang_arguments(&self, language: Version) -> Vec<String> {
        clang::for_language(&self.settings.device, language)
    }

    fn clang(&self) -> Result<&Clang, Error> {
        let Settings { clang, fork_server, .. } = &self.settings;
        let find = || Ok(Clang::find(clang.as_deref())?.served_in(fork_server.clone()));
        self.clang.get_or_init(find).as_ref().map_err(Clone::clone)
    }

    /// `clBuildProgram` from source: gives an executable.
    pub fn build(&self, source: &Source<'_>, options: &str) -> Result<Built, Error> {
        // A dump must show the whole program, so nothing may be left out of it as unused.
        let kind = if self.settings.dump_dir.is_some() { BinaryKind::Object } else { BinaryKind::Executable };
        let (part, log) = self.translate(&Inputs::new(source), self.recipe(source, options), kind)?;
        self.executable(vec![part], FloatMode::empty(), log)
    }

    /// `clCompileProgram`: gives an object.
    pub fn compile(&self, source: &Source<'_>, options: &str) -> Result<Built, Error> {
        let kind = BinaryKind::Object;
        let (part, log) = self.translate(&Inputs::new(source), self.recipe(source, options), kind)?;
        Ok(Built { binary: Binary { kind, parts: vec![part] }, module: None, log })
    }

    /// `clBuildProgram` from SPIR-V: gives an executable.
    pub fn build_spirv(&self, module: &clscope_spirv::Module, options: &str) -> Result<Built, Error> {
        let (part, log) = self.spirv_part(module, options)?;
        self.executable(vec![part], FloatMode::empty(), log)
    }

    /// `clCompileProgram` from SPIR-V: gives an object. Its functions are not looked at until it is linked.
    pub fn compile_spirv(&self, module: &clscope_spirv::Module, options: &str) -> Result<Built, Error> {
        let (part, log) = self.spirv_part(module, options)?;
        let checked = spirv::check(&part.unit, &self.settings.device);
        checked.map_err(|fault| fault.into_error(&Module::default()).after(&log))?;
        Ok(Built { binary: Binary { kind: BinaryKind::Object, parts: vec![part] }, module: None, log })
    }

    /// A module as a part of a binary, and the build log so far.
    fn spirv_part(&self, module: &clscope_spirv::Module, options: &str) -> Result<(Part, String), Error> {
        let extra_options = self.settings.extra_options.clone();
        let recipe = Recipe { options: options.to_owned(), extra_options, ..Recipe::default() };
        let (device, (major, minor)) = (&self.settings.device, module.version());
        let mut log = CompileOptions::parse(&recipe.all_options(), device)?.notes;
        // Intel's drivers take later versions than they list, so this cannot be an error.
        if !device.spirv_versions().contains(&(major.into(), minor.into(), 0)) {
            let listed = device.il_version.trim();
            log += &format!(
                "warning: the module is SPIR-V {major}.{minor}, and the device lists only {listed}\n"
            );
        }
        let unit = Arc::new(Unit { code: module.to_bytes(), files: Vec::new() });
        Ok((Part { unit, recipe: Some(recipe) }, log))
    }

    /// `clBuildProgram` from a binary of any kind: gives an executable.
    ///
    /// As in any driver, the options that act on the source have no effect. The user's extra options do.
    pub fn load(&self, binary: &Binary, options: &str) -> Result<Built, Error> {
        let parsed = CompileOptions::parse(
            &format!("{options} {}", self.settings.extra_options),
            &self.settings.device,
        )?;
        let parts = binary.parts.iter().map(|part| self.with_extra_options(part, options));
        let mut built =
            self.executable(parts.collect::<Result<_, _>>()?, parsed.float_mode, parsed.notes.clone())?;
        if let Some(module) = built.module.as_mut().filter(|_| parsed.has("-cl-uniform-work-group-size")) {
            Arc::make_mut(module).kernels.iter_mut().for_each(|kernel| kernel.uniform_groups = true);
        }
        Ok(built)
    }

    /// `clLinkProgram`: gives an executable, or with `-create-library` a library.
    pub fn link(&self, inputs: &[&Binary], options: &str) -> Result<Built, Error> {
        let options = LinkOptions::parse(options, &self.settings.device)?;
        let parts =
            inputs.iter().flat_map(|input| &input.parts).map(|part| self.with_extra_options(part, ""));
        let parts = parts.collect::<Result<_, _>>()?;
        if options.create_library {
            let binary = Binary { kind: BinaryKind::Library, parts };
            return Ok(Built { binary, module: None, log: options.notes });
        }
        self.executable(parts, options.float_mode, options.notes)
    }

    fn recipe(&self, source: &Source<'_>, options: &str) -> Recipe {
        Recipe {
            options: options.to_owned(),
            extra_options: self.settings.extra_options.clone(),
            directory: source.directory.map(Into::into),
            embedded_headers: source.headers.len(),
        }
    }

    /// A part of a binary as it is with this run's extra options. The program may have stored the binary in a run
    /// with others, and then its source is compiled again.
    fn with_extra_options(&self, part: &Part, build_options: &str) -> Result<Part, Error> {
        let extra = &self.settings.extra_options;
        let earlier_extra = part.recipe.as_ref().map_or("", |recipe| &recipe.extra_options);
        if earlier_extra.trim() == extra.trim() || part.unit.files.is_empty() {
            return Ok(part.clone());
        }
        let recipe = part.recipe.clone().or_else(|| self.infer_recipe(part, build_options)).ok_or_else(|| {
            Error::Unsupported(
                "error: --build-options or --like cannot be applied, because the program's binary does not record how it \
                 was compiled. Delete the binaries that the program has stored\n"
                    .into(),
            )
        })?;
        self.recompile(&part.unit, Recipe { extra_options: extra.clone(), ..recipe }).map_err(|error| match error {
            Error::Failed(log) => Error::Unsupported(format!(
                "{log}note: the program's binary was compiled again, because --build-options or --like has changed\n"
            )),
            other => other,
        })
    }

    /// Most programs build a binary with the options that they compiled it with. If those give the same code
    /// again, they are its recipe.
    fn infer_recipe(&self, part: &Part, options: &str) -> Option<Recipe> {
        let recipe = Recipe { options: options.to_owned(), ..Recipe::default() };
        let code = |unit: &Unit| Some(self.read(&[(unit, FloatMode::empty())]).ok()?.to_string());
        (code(&part.unit)? == code(&self.recompile(&part.unit, recipe.clone()).ok()?.unit)?).then_some(recipe)
    }

    fn recompile(&self, unit: &Unit, recipe: Recipe) -> Result<Part, Error> {
        let directory = recipe.directory.clone().map(PathBuf::from);
        let inputs = Inputs::saved(&unit.files, recipe.embedded_headers, directory.as_deref())?;
        Ok(self.translate(&inputs, recipe, BinaryKind::Object)?.0)
    }

    /// Compiles a source for a binary of some kind. Gives the build log too.
    fn translate(
        &self,
        inputs: &Inputs<'_>,
        recipe: Recipe,
        kind: BinaryKind,
    ) -> Result<(Part, String), Error> {
        let Settings { device, cache_dir, dump_dir, .. } = &self.settings;
        let (options, clang) = (CompileOptions::parse(&recipe.all_options(), device)?, self.clang()?);
        let compile = |device: &DeviceProfile| {
            Job::new(clang, device, inputs, &options, kind)?.run_or_recall(cache_dir.as_deref())
        };
        let compiled = clang::compile_for(device, compile).map_err(|error| error.after(&options.notes))?;
        let mut log = options.notes.clone();
        if !options.quiet {
            log.push_str(&compiled.log);
        }
        if let Some(dir) = dump_dir {
            log.push_str(&self.dump(&compiled.unit, dir)?);
        }
        Ok((Part { unit: compiled.unit, recipe: Some(recipe) }, log))
    }

    /// Reads LLVM bitcode or assembly for the `spir64` target, and gives an object for loading or linking.
    pub fn import(&self, llvm: &[u8]) -> Result<Binary, Error> {
        let code =
            if clang::is_bitcode(llvm) { clang::disassemble(self.clang()?, llvm)? } else { llvm.to_vec() };
        let unit = Unit { code: String::from_utf8_lossy(&code).into_owned().into(), files: Vec::new() };
        Ok(Binary { kind: BinaryKind::Object, parts: vec![Part { unit: Arc::new(unit), recipe: None }] })
    }

    /// Saves a unit in both of LLVM's forms, and gives a note that says where.
    fn dump(&self, unit: &Unit, dir: &Path) -> Result<String, Error> {
        let number = self.dumps.fetch_add(1, Ordering::Relaxed) + 1;
        let stem = dir.join(format!("clscope_{}_{number}", std::process::id()));
        let bitcode = clang::assemble(self.clang()?, &unit.code)?;
        for (extension, contents) in [("ll", &unit.code), ("bc", &bitcode)] {
            let path = stem.with_extension(extension);
            clscope_output::replace(&path, contents)
                .map_err(|error| Error::System(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(format!("note: saved the program as {0}.ll and {0}.bc\n", stem.display()))
    }

    /// Gives the units to the reader of their language.
    fn read(&self, units: &[(&Unit, FloatMode)]) -> Result<Module, Error> {
        let read = match units.iter().filter(|(unit, _)| unit.is_spirv()).count() {
            0 => llvm::read,
            count if count == units.len() => spirv::read,
            _ => {
                return Err(Error::Unsupported(
                    "error: clscope's simulator does not support linking SPIR-V with OpenCL C\n".into(),
                ));
            }
        };
        builder::build(|builder| read(units, &self.settings.device, builder))
    }

    /// Links the parts. `float_mode` is what the last step's options add to each part's own.
    fn executable(&self, parts: Vec<Part>, float_mode: FloatMode, log: String) -> Result<Built, Error> {
        let own_mode = |recipe: &Recipe| float_mode_of(&recipe.all_options());
        let mode_of = |part: &Part| part.recipe.as_ref().map(own_mode).unwrap_or_default() | float_mode;
        let units: Vec<_> = parts.iter().map(|part| (&*part.unit, mode_of(part))).collect();
        let mut module = self.read(&units).map_err(|error| error.after(&log))?;
        let mut recipes = parts.iter().flat_map(|part| &part.recipe);
        if recipes.any(|recipe| allow_non_uniform_groups(&recipe.all_options())) {
            module.kernels.iter_mut().for_each(|kernel| kernel.uniform_groups = false);
        }
        // For OpenCL C, clang has recorded this option in the code.
        let mut of_spirv = parts.iter().filter(|part| part.unit.is_spirv()).flat_map(|part| &part.recipe);
        if of_spirv.any(|recipe| require_uniform_groups(&recipe.all_options())) {
            module.kernels.iter_mut().for_each(|kernel| kernel.uniform_groups = true);
        }
        Ok(Built {
            binary: Binary { kind: BinaryKind::Executable, parts },
            module: Some(Arc::new(module)),
            log,
        })
    }
}
