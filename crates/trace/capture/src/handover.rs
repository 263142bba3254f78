//! Reads a launch's memory just before it starts, writes its files, and then lets it start.

use std::ffi::c_void;
use std::fs::{DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use clscope_loader::info;
use clscope_opencl::{self as cl, Dispatch, Function};

use crate::describe::Launch;
use crate::objects::words;
use crate::reader::Reader;
use crate::{Args, Fate, Request};

/// A launch that is being saved. The caller has one reference to its parts and each read has one, and
/// whichever goes last writes the files.
pub struct Handover {
    parts: Arc<Parts>,
    /// The index of the wait list among the call's arguments.
    wait_list: usize,
    function: Function,
}

struct Parts {
    api: &'static Dispatch,
    request: &'static Request,
    launch: Launch,
    /// What the driver reads into, one for each of the launch's reads.
    contents: Vec<Vec<u8>>,
    /// The user event that holds the kernel back.
    gate: cl::cl_event,
    /// Set once the driver has accepted the launch.
    sizes: OnceLock<Sizes>,
    has_failed: AtomicBool,
}

// SAFETY: OpenCL's objects may be used from any thread.
unsafe impl Send for Parts {}
// SAFETY: as above.
unsafe impl Sync for Parts {}

struct Sizes {
    dimensions: u32,
    offset: [u64; 3],
    global: [u64; 3],
    local: Option<[u64; 3]>,
}

fn failed(what: &str) -> impl Fn(i32) -> String {
    move |status| format!("{what} failed with {}", cl::status_name(status).unwrap_or("an unknown error"))
}

impl Handover {
    /// Enqueues the reads.
    ///
    /// # Safety
    /// `args` must be the program's arguments to `function`, and the launch's objects alive.
    pub unsafe fn start(
        api: &'static Dispatch,
        request: &'static Request,
        launch: Launch,
        function: Function,
        args: &Args,
    ) -> Result<Self, String> {
        let (queue, wait_list) = (args[0] as cl::cl_command_queue, function.params().len() - 2);
        let mut contents = Vec::new();
        for read in &launch.reads {
            let mut bytes = Vec::new();
            bytes
                .try_reserve_exact(read.bytes as usize)
                .map_err(|_| format!("there is no memory for a copy of {} bytes", read.bytes))?;
            bytes.resize(read.bytes as usize, 0);
            contents.push(bytes);
        }
        let targets: Vec<_> = contents.iter_mut().map(|bytes| bytes.as_mut_ptr().cast::<c_void>()).collect();

        // SAFETY: the driver checks the queue and the wait list. Each target has its read's size, and is kept
        // by the reference that the read's callback drops.
        unsafe {
            let context =
                info::value(|n, v, r| api.clGetCommandQueueInfo(queue, cl::CL_QUEUE_CONTEXT, n, v, r))
                    .map_err(failed("asking for the context"))?;
            let mut status = 0;
            let gate = api.clCreateUserEvent(context, &raw mut status);
            info::check(status).map_err(failed("clCreateUserEvent"))?;
            let parts = Arc::new(Parts {
                api,
                request,
                launch,
                contents,
                gate,
                sizes: OnceLock::new(),
                has_failed: AtomicBool::new(false),
            });

            let reader = Reader {
                api,
                context,
                queue,
                count: args[wait_list - 1] as u32,
                after: args[wait_list] as _,
            };
            for (read, target) in parts.launch.reads.iter().zip(targets) {
                let event = reader.enqueue(read, target).map_err(failed("reading its memory"))?;
                // If this fails, the reference is never dropped, and the driver can still write to the target.
                let status = api.clSetEventCallback(
                    event,
                    cl::CL_COMPLETE,
                    Some(on_read),
                    Arc::into_raw(parts.clone()).cast_mut().cast(),
                );
                api.clReleaseEvent(event);
                info::check(status).map_err(failed("clSetEventCallback"))?;
            }
            api.clFlush(queue);
            Ok(Self { parts, wait_list, function })
        }
    }

    /// Makes the launch with `call`, waiting for the gate too.
    ///
    /// # Safety
    /// `args` must be those that `start` was given, with a readable wait list.
    pub unsafe fn launch(&self, args: &Args, call: impl Fn(&Args) -> i32) -> i32 {
        let (count, list) = (args[self.wait_list - 1], args[self.wait_list]);
        if (count == 0) != (list == 0) {
            return call(args);
        }
        // SAFETY: the caller vouches for the wait list, and the sizes are read after the driver has accepted them.
        unsafe {
            let events = [words(list, count), &[self.parts.gate as u64]].concat();
            let mut gated = *args;
            (gated[self.wait_list - 1], gated[self.wait_list]) = (count + 1, events.as_ptr() as u64);
            let status = call(&gated);
            if status == cl::CL_SUCCESS {
                let _ = self.parts.sizes.set(sizes(self.function, args));
                self.parts.request.ledger.note(&self.parts.launch.stem, &Fate::Waiting);
            }
            status
        }
    }
}

unsafe fn sizes(function: Function, args: &Args) -> Sizes {
    if function == Function::clEnqueueTask {
        return Sizes { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
    }
    let array = |index: usize, rest: u64| {
        // SAFETY: the caller vouches that the driver has accepted the arrays.
        let given = unsafe { words(args[index], args[2]) };
        [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(rest))
    };
    Sizes {
        dimensions: args[2] as u32,
        offset: array(3, 0),
        global: array(4, 1),
        local: (args[5] != 0).then(|| array(5, 1)),
    }
}

unsafe extern "C-unwind" fn on_read(_: cl::cl_event, status: i32, parts: *mut c_void) {
    // SAFETY: this is the reference that `start` made for this callback.
    let parts = unsafe { Arc::from_raw(parts.cast_const().cast::<Parts>()) };
    parts.has_failed.fetch_or(status != cl::CL_COMPLETE, SeqCst);
}

impl Drop for Parts {
    fn drop(&mut self) {
        if let Some(sizes) = self.sizes.take() {
            let fate = match catch_unwind(AssertUnwindSafe(|| {
                (!self.has_failed.load(SeqCst)).then(|| self.write(sizes))
            })) {
                Ok(Some(Ok(()))) => Fate::Saved(self.launch.sources.doubts.join("; ")),
                Ok(Some(Err(error))) => {
                    Fate::Refused(format!("cannot write to {}: {error}", self.request.folder.display()))
                }
                Ok(None) => Fate::Refused("a command that it waited for failed".to_owned()),
                Err(_) => Fate::Refused("clscope failed while saving it".to_owned()),
            };
            self.request.ledger.note(&self.launch.stem, &fate);
        }
        // SAFETY: the gate is ours, and is opened once.
        unsafe {
            self.api.clSetUserEventStatus(self.gate, cl::CL_COMPLETE);
            self.api.clReleaseEvent(self.gate);
        }
    }
}

impl Parts {
    /// The `.sim` file comes last, so one that exists is whole.
    fn write(&self, Sizes { dimensions, offset, global, local }: Sizes) -> io::Result<()> {
        let Launch { stem, file, sources, reads } = &self.launch;
        let folder = &self.request.folder;
        write_private(&folder.join(&file.program), &sources.text)?;
        for (name, text) in &sources.headers {
            write_private(&folder.join(format!("{stem}.headers")).join(name), text)?;
        }
        for (read, bytes) in reads.iter().zip(&self.contents) {
            write_private(&folder.join(&read.file), bytes)?;
        }
        let file = clscope_simfile::SimFile { dimensions, offset, global, local, ..file.clone() };
        write_private(&folder.join(format!("{stem}.sim")), file.to_string().as_bytes())
    }
}

/// Captures hold the program's source and data, so only the user may read them.
fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path)?.write_all(bytes)
}
