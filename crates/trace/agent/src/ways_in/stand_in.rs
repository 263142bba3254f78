//! Stands in for `libOpenCL.so.1`, and forwards to the loader that the program would have had.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, ptr};

use clscope_loader::{Library, OpenError, redirect, search};
use clscope_opencl::{self as cl, Dispatch, Function};

use super::routes::{Route, Target, wrappers};
use crate::{remark, session, standalone};

macro_rules! first_wrappers {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $returns:ty;)*) => {
        static STAND_IN: Dispatch = Dispatch { $($name: Some(wrappers::$name::<0>),)* };
    };
}
cl::with_dispatch_functions!(first_wrappers);
clscope_loader::export_api!(STAND_IN);

/// Makes the route for the stand-in's `function`, opening the real loader at the first call.
#[cold]
pub(super) fn connect(function: Function) -> &'static Route {
    static LOADER: OnceLock<Option<Dispatch>> = OnceLock::new();
    // Threads race to open it. Waiting for one another could deadlock with the dynamic linker's own lock.
    if LOADER.get().is_none() {
        let opened = std::panic::catch_unwind(open).unwrap_or(Err(OpenError::NoLoader));
        let _busy = clscope_fork::busy();
        if let (Ok(()), Err(error)) = (LOADER.set(opened.as_ref().ok().map(|library| library.api)), opened) {
            remark(error);
        }
    }
    let (target, api) = match LOADER.get().and_then(Option::as_ref) {
        Some(api) if api.address(function).is_null() => (Target::Missing(cl::CL_INVALID_OPERATION), api),
        Some(api) => (Target::Address(api.address(function)), api),
        None => (Target::Missing(cl::CL_PLATFORM_NOT_FOUND_KHR), &Dispatch::EMPTY),
    };
    Route { function, target, api }.claim(0)
}

fn open() -> Result<Library, OpenError> {
    if let Some(library) = session::get().and_then(|session| session.run.options().library.as_ref()) {
        return Library::open(redirect::exempt(library));
    }
    if env::var_os(redirect::VARIABLE).is_some()
        && let Ok(requested) = Library::open(redirect::REQUESTED)
        && requested.symbol("clscope_agent_mark").is_null()
    {
        return Ok(requested);
    }
    let caller =
        clscope_stack::capture(&mut [0]).first().map_or(ptr::null(), |&address| address as *const c_void);
    let candidates = displaced_loaders().into_iter().chain(search::candidates(caller));
    let mut loaders = candidates
        .filter(|file| !is_agent(file))
        .filter_map(|file| Library::open(redirect::exempt(&file)).ok());
    loaders.next().ok_or(OpenError::NoLoader)
}

/// Loaders under other names whose calls a preloaded agent has taken, such as the one in pyopencl's wheel.
fn displaced_loaders() -> Vec<PathBuf> {
    let is_loader = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libOpenCL"))
    };
    let modules = if standalone::is_preloaded() { clscope_stack::modules() } else { Vec::new() };
    modules.into_iter().map(|module| module.path).filter(is_loader).collect()
}

fn is_agent(file: &Path) -> bool {
    fs::canonicalize(file).is_ok_and(|file| file.ends_with("libclscope_agent.so"))
}
