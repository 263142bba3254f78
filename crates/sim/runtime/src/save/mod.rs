//! `--save`: writes the source of each program, and the launches that have findings.
//!
//! No file is ever replaced, since the folder may hold the user's own, and several processes may write to it.

mod describe;

use std::fs::{self, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clscope_engine::{Binding, Inputs, Launch};
use clscope_frontend::Binary;
use clscope_saving::{Constants, Source, WorkingFolder};
use clscope_source::{ProgramId, Text};

use crate::process;

/// The sources that were linked into a program, with their headers, or why they cannot be saved.
pub type Sources = Result<Vec<Arc<Source>>, String>;

/// The folder to save in, if the user has named one.
pub fn folder() -> Option<&'static Path> {
    process::settings().save.as_deref()
}

/// Writes the text of a program that is about to be built. Equal texts share a file.
pub fn program_text(text: &[u8]) {
    let Some(folder) = folder() else { return };
    let path = folder.join(format!("program-{}.cl", ProgramId::of(&[Text::decode(text).whole()])));
    let write =
        || clscope_output::create_private_folder(folder).and_then(|()| clscope_output::replace(&path, text));
    if !path.exists()
        && let Err(error) = write()
    {
        process::reporter().remark(&format!("cannot write {}: {error}", path.display()));
    }
}

/// Reads a program's headers. That is done when it is built, since they may be gone by the time of a launch.
pub fn sources(binary: &Binary) -> Sources {
    if let Some(modules) = binary.spirv_modules() {
        let keep = |(module, options): (&[u8], String)| Source::of_spirv(module, &Constants::new(), &options);
        return modules.into_iter().map(|module| keep(module).map(Arc::new)).collect();
    }
    let sources = binary.sources().ok_or("its program's binary does not record how it was compiled")?;
    let gather = |source: clscope_frontend::KeptSource<'_>| {
        let embedded: Vec<_> =
            source.embedded.iter().map(|(name, text)| (name.clone(), text.as_bytes().into())).collect();
        let own_folder = source
            .directory
            .map(|path| format!("-I \"{}\" ", Path::new(".").join(path).display()))
            .unwrap_or_default();
        let options = own_folder + &source.options;
        Source::gather(source.text.as_bytes(), &options, &embedded, WorkingFolder::AfterIncludeFolders)
            .map(Arc::new)
    };
    sources.into_iter().map(gather).collect()
}

/// Writes launch `number` of its kernel as it was before it ran, and returns the path of its `.sim` file. `blocks` is
/// the SVM that it has reached through pointers.
pub fn launch(
    folder: &Path,
    (launch, number): (&Launch<'_>, u64),
    sources: &Sources,
    (inputs, blocks): (&Inputs, &[Binding]),
) -> Result<PathBuf, String> {
    let sources = sources.as_ref().map_err(String::clone)?;
    if let Some(name) = launch.program.changed_variable(inputs) {
        return Err(format!("an earlier launch has changed the program-scope variable `{name}`"));
    }
    let kernel = &launch.program.module().kernels[launch.kernel].name;
    let (stem, path) = reserve(folder, &format!("{}-{number}", clscope_names::file_stem(kernel)))
        .map_err(|error| format!("cannot write to {}: {error}", folder.display()))?;
    let write = || {
        let file = clscope_saving::sim_file(&stem, kernel, sources)?;
        let (file, data) = describe::launch(file, &stem, launch, (inputs, blocks))?;
        clscope_saving::write(
            folder,
            &stem,
            sources,
            &file,
            data.iter().map(|(name, bytes)| (&**name, &**bytes)),
        )
    };
    write().inspect_err(|_| _ = fs::remove_file(&path)).map(|()| path)
}

/// Finds a stem with which no file's name begins, and takes it by creating its `.sim` file.
fn reserve(folder: &Path, wanted: &str) -> io::Result<(String, PathBuf)> {
    clscope_output::create_private_folder(folder)?;
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    let is_free =
        |stem: &String| !names.iter().any(|name| name.to_string_lossy().starts_with(&format!("{stem}.")));
    let stems = std::iter::once(wanted.to_owned()).chain((2..).map(|copy| format!("{wanted}-{copy}")));
    let mut attempts = stems.filter(is_free).map(|stem| {
        let path = folder.join(format!("{stem}.sim"));
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path).map(|_| (stem, path))
    });
    let is_taken = |error: &io::Error| error.kind() == io::ErrorKind::AlreadyExists;
    attempts.find(|attempt| !attempt.as_ref().is_err_and(is_taken)).expect("the stems never run out")
}
