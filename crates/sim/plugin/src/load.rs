//! Opens a library, and makes sure that it is a plugin for this clscope.

use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};

use libloading::os::unix::{self, RTLD_LOCAL, RTLD_NOW};

use crate::{Plugin, VERSION};

/// Why a plugin cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use the plugin {}: {cause}", path.display())]
pub struct LoadError {
    path: PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    Open(#[from] libloading::Error),
    #[error("it is no clscope plugin, since it does not define `clscope_plugin` (see clscope_plugin.h)")]
    NoPlugin,
    #[error(
        "it was written for Oclgrind, whose C++ interface no other program can offer; port it to clscope_plugin.h"
    )]
    ForOclgrind,
    #[error("its `clscope_plugin` has no version; set `version` to CLSCOPE_PLUGIN_VERSION")]
    NoVersion,
    #[error("it needs version {0} of the plugin interface, and this clscope has version {VERSION}")]
    Newer(u32),
    #[error("it says: {0}")]
    Declined(String),
}

/// A plugin's library. It stays in the process for good.
pub struct Library {
    path: PathBuf,
    name: String,
    plugin: &'static Plugin,
}

impl Library {
    /// Opens a plugin without calling any of its callbacks. A bare name is a file here, or else is searched for.
    pub fn open(path: &Path) -> Result<Self, LoadError> {
        let plugin = find_plugin(path).map_err(|cause| LoadError { path: path.to_owned(), cause })?;
        // SAFETY: the name is a C string or null.
        let name = unsafe { text(plugin.name) };
        let name =
            name.unwrap_or_else(|| path.file_name().unwrap_or_default().to_string_lossy().into_owned());
        Ok(Self { path: path.to_owned(), name, plugin })
    }

    /// What findings call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its callbacks.
    pub fn plugin(&self) -> &Plugin {
        self.plugin
    }

    /// Calls its `load`.
    pub fn start(&self) -> Result<(), LoadError> {
        // SAFETY: the user trusts the plugin, whose function returns a C string or null.
        let refusal = self.plugin.load.and_then(|load| unsafe { text(load()) });
        refusal.map_or(Ok(()), |why| Err(LoadError { path: self.path.clone(), cause: Cause::Declined(why) }))
    }

    /// Calls its `unload`.
    pub fn stop(self) {
        if let Some(unload) = self.plugin.unload {
            // SAFETY: the user trusts the plugin.
            unsafe { unload() };
        }
    }
}

/// The same library, by whatever paths.
impl PartialEq for Library {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.plugin, other.plugin)
    }
}

fn find_plugin(path: &Path) -> Result<&'static Plugin, Cause> {
    let file = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    // SAFETY: the user has asked for this library's code to run. Binding now shows a missing symbol early.
    let library = unsafe { unix::Library::open(Some(file), RTLD_NOW | RTLD_LOCAL)? };
    let library = std::mem::ManuallyDrop::new(library);
    // SAFETY: only the symbol's address is taken.
    let address = |name: &[u8]| unsafe { library.get::<*const c_void>(name).ok().map(|symbol| *symbol) };
    let Some(plugin) = address(b"clscope_plugin") else {
        return Err(if address(b"initializePlugins").is_some() {
            Cause::ForOclgrind
        } else {
            Cause::NoPlugin
        });
    };
    // SAFETY: every version of the struct starts with its version.
    match unsafe { plugin.cast::<u32>().read_unaligned() } {
        0 => Err(Cause::NoVersion),
        // SAFETY: this version's struct is `Plugin`, and the library is never closed.
        VERSION => Ok(unsafe { &*plugin.cast() }),
        newer => Err(Cause::Newer(newer)),
    }
}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller promises a C string.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}
