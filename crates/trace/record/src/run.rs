//! The file `run`: what was asked for, and the state that all processes of a run share.

use std::fs::{self, DirBuilder};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64};

use clscope_opencl::Function;
use memmap2::{MmapMut, MmapOptions, MmapRaw};
use serde::{Deserialize, Serialize};

use crate::os::{self, Holder};
use crate::{Error, VERSION};

const MAGIC: u64 = u64::from_le_bytes(*b"clscope\n");
const MAX_DESCRIPTION_BYTES: u64 = 16 << 20;

/// The start of the file. The description follows it, as JSON.
#[repr(C)]
pub(crate) struct Shared {
    magic: u64,
    version: u32,
    state: AtomicU32,
    start_ns: u64,
    start_unix_ns: u64,
    end_ns: AtomicU64,
    ending: AtomicU32,
    /// The `errno` that stopped the recording.
    failure: AtomicI32,
    dropped: AtomicU64,
    pub processes: AtomicU32,
    /// How many stream numbers have been given out.
    pub streams_claimed: AtomicU32,
    /// How many of those streams were made.
    pub streams_made: AtomicU32,
    reserved: [u32; 15],
    /// Changes when a writer waits for the follower. It is kept out of the cache line of `state`, which every call reads.
    pub doorbell: AtomicU32,
    pub follower_sleeps: AtomicU32,
    reserved_too: [u64; 15],
}
const _: () = assert!(size_of::<Shared>() == 256);

/// What a run records. Fields that a file lacks take their defaults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Each stream is a ring buffer that a follower empties as the program runs, so nothing is left to read later.
    pub transient: bool,
    /// Each call waits until the follower has printed it.
    pub lockstep: bool,
    /// The device and inode of the file that the follower prints to, in lockstep.
    pub shared_output: Option<(u64, u64)>,
    /// Commands are timed on their devices.
    pub profile: bool,
    /// Calls carry their stacks.
    pub stacks: bool,
    /// The names of the only functions to record.
    pub only: Option<Vec<String>>,
    /// The library to forward calls to, instead of the program's own loader.
    pub library: Option<PathBuf>,
    /// The only device to show: its platform's name, its own, and how many with those names precede it.
    pub device: Option<(String, String, usize)>,
    /// Launches are saved, and no call is recorded unless the run is a profile. The value is the capturer's request.
    pub capture: Option<serde_json::Value>,
}

impl Options {
    /// For each function's id, whether [`only`](Self::only) lets it through.
    pub fn selected(&self) -> [bool; Function::COUNT] {
        let mut selected = [true; Function::COUNT];
        if let Some(names) = &self.only {
            Function::all().for_each(|function| {
                selected[function as usize] = names.iter().any(|name| name == function.name())
            });
        }
        selected
    }
}

/// What was run, where and how.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub command: Vec<String>,
    pub host: String,
    pub rank: Option<u32>,
    /// The version of clscope that made the recording.
    pub clscope: String,
    pub options: Options,
}

/// Whether calls are being recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Recording = 0,
    /// Only the calls that later ones depend on are recorded, and those are marked as hidden.
    Paused = 1,
    /// Something failed. Calls are only counted, as dropped.
    Failed = 2,
    /// Nothing more is wanted, though the program may run on.
    Closed = 3,
}

/// How the program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    Killed(u8),
    /// It ran its exit handlers, and no launcher was there to see its status.
    Unobserved,
}

/// A process of a run.
#[derive(Clone, Copy, Debug)]
pub struct Process {
    pub(crate) number: u32,
    pub(crate) parent: u32,
}

impl Process {
    /// The launcher, which is not counted.
    pub const LAUNCHER: Self = Self { number: 0, parent: 0 };

    /// Numbers the calling process. `parent` is the one whose memory it has a copy of.
    pub fn new(run: &Run, parent: Option<Self>) -> Self {
        Self {
            number: run.shared().processes.fetch_add(1, SeqCst) + 1,
            parent: parent.map_or(0, |parent| parent.number),
        }
    }
}

/// A run, either going on or stored.
pub struct Run {
    folder: PathBuf,
    /// The file's start while the run goes on, else a private copy of it.
    shared: MmapRaw,
    pub description: Description,
    /// Whether the file had lost its end.
    pub(crate) is_cut: bool,
}

impl Run {
    /// Starts a run in `folder`, which is made unless it is there. The caller counts as its launcher.
    pub fn create(folder: &Path, command: Vec<String>, options: Options) -> io::Result<Self> {
        Self::create_since(os::monotonic_ns(), folder, command, options)
    }

    /// The same for a program that has been running since `start_ns`.
    pub fn create_since(
        start_ns: u64,
        folder: &Path,
        command: Vec<String>,
        options: Options,
    ) -> io::Result<Self> {
        let start_unix_ns = os::unix_ns().saturating_sub(os::monotonic_ns() - start_ns);
        let folder = std::path::absolute(folder)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let (host, rank, clscope) =
            (clscope_host::name(), clscope_host::rank(), env!("CARGO_PKG_VERSION").to_owned());
        let description = Description { command, host, rank, clscope, options };

        let mut bytes = [MAGIC, VERSION.into(), start_ns, start_unix_ns].map(u64::to_le_bytes).concat();
        bytes.resize(size_of::<Shared>(), 0);
        serde_json::to_writer(&mut bytes, &description)?;
        let mut file = os::create(&folder.join("run"))?;
        os::reserve(&file, 0, bytes.len() as u64)?;
        file.write_all(&bytes)?;
        os::hold(&file, Holder::Launcher);
        let shared = MmapOptions::new().len(size_of::<Shared>()).map_raw(&file)?;
        Ok(Self { folder, shared, description, is_cut: false })
    }

    /// Joins a run that is going on, in order to write to it.
    pub fn join(folder: &Path) -> Result<Self, Error> {
        let mut run = Self::load(folder)?;
        let path = run.path();
        if run.is_cut {
            return Err(Error::Damaged { path, offset: 0, what: "it has lost its end" });
        }
        let file = os::open(&path).map_err(Error::io(&path))?;
        os::hold(&file, Holder::Writer);
        run.shared = MmapOptions::new().len(size_of::<Shared>()).map_raw(&file).map_err(Error::io(&path))?;
        Ok(run)
    }

    /// Reads the run as it stands now.
    pub(crate) fn load(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("run");
        fs::metadata(folder).map_err(Error::io(folder))?;
        if fs::metadata(&path)
            .map_or_else(|error| error.kind() != io::ErrorKind::PermissionDenied, |file| !file.is_file())
        {
            return Err(Error::NotARecording(folder.to_owned()));
        }
        let mut bytes = Vec::new();
        fs::File::open(&path)
            .and_then(|file| file.take(MAX_DESCRIPTION_BYTES).read_to_end(&mut bytes))
            .map_err(Error::io(&path))?;

        let (start, json) = bytes.split_at(bytes.len().min(size_of::<Shared>()));
        let mut copy = MmapMut::map_anon(size_of::<Shared>()).map_err(Error::io(&path))?;
        copy[..start.len()].copy_from_slice(start);
        let mut run = Self {
            folder: folder.to_owned(),
            shared: copy.into(),
            description: Description::default(),
            is_cut: false,
        };
        match (run.shared().magic, run.shared().version) {
            (MAGIC, VERSION) => {}
            (MAGIC, version @ VERSION..) => return Err(Error::Newer { path: folder.to_owned(), version }),
            _ => return Err(Error::NotARecording(folder.to_owned())),
        }
        match serde_json::from_slice(json) {
            Ok(description) => run.description = description,
            Err(error) if error.is_eof() => run.is_cut = true,
            Err(_) => {
                return Err(Error::Damaged {
                    path,
                    offset: start.len() as u64,
                    what: "the description is not valid",
                });
            }
        }
        Ok(run)
    }

    /// Whether `folder` holds a recording, of any version and in any state.
    pub fn is_at(folder: &Path) -> bool {
        !matches!(Self::load(folder), Err(Error::NotARecording(_) | Error::Io { .. }))
    }

    /// Whether a launcher or a program is still recording into `folder`.
    pub fn is_going_on_at(folder: &Path) -> bool {
        [Holder::Launcher, Holder::Writer]
            .iter()
            .any(|&holder| os::is_held(&folder.join("run"), holder) == Some(true))
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Shared {
        // SAFETY: the mapping is a page-aligned `Shared`, and whatever changes in it is atomic.
        unsafe { &*self.shared.as_ptr().cast() }
    }

    fn path(&self) -> PathBuf {
        self.folder.join("run")
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    #[inline]
    pub fn options(&self) -> &Options {
        &self.description.options
    }

    /// When the run began, on the clock of its records.
    pub fn start_ns(&self) -> u64 {
        self.shared().start_ns
    }

    /// The same moment on the wall clock.
    pub fn start_unix_ns(&self) -> u64 {
        self.shared().start_unix_ns
    }

    /// When and how the program ended, if anyone saw it end.
    pub fn end(&self) -> Option<(u64, Ending)> {
        let ending = match self.shared().ending.load(SeqCst).to_le_bytes() {
            [status, 1, ..] => Ending::Exited(status),
            [signal, 2, ..] => Ending::Killed(signal),
            [_, 3, ..] => Ending::Unobserved,
            _ => return None,
        };
        Some((self.shared().end_ns.load(SeqCst), ending))
    }

    /// Notes that the program has ended.
    pub fn set_end(&self, ending: Ending) {
        let (value, how) = match ending {
            Ending::Exited(status) => (status, 1),
            Ending::Killed(signal) => (signal, 2),
            Ending::Unobserved => (0, 3),
        };
        self.shared().end_ns.store(os::monotonic_ns(), SeqCst);
        self.shared().ending.store(u32::from_le_bytes([value, how, 0, 0]), SeqCst);
    }

    #[inline]
    pub fn state(&self) -> State {
        match self.shared().state.load(Relaxed) {
            0 => State::Recording,
            1 => State::Paused,
            2 => State::Failed,
            _ => State::Closed,
        }
    }

    /// Gives `false` if the run was not recording.
    pub fn pause(&self) -> bool {
        self.change_state(State::Recording, State::Paused)
    }

    /// Gives `false` if the run was not paused.
    pub fn resume(&self) -> bool {
        self.change_state(State::Paused, State::Recording)
    }

    fn change_state(&self, from: State, to: State) -> bool {
        self.shared().state.compare_exchange(from as u32, to as u32, SeqCst, SeqCst).is_ok()
    }

    /// Ends the recording for good.
    pub fn close(&self) {
        self.shared().state.store(State::Closed as u32, SeqCst);
    }

    /// Stops recording because of `error`. The first error is the one that is kept.
    pub fn fail(&self, error: &io::Error) {
        let _ = self.shared().failure.compare_exchange(
            0,
            error.raw_os_error().unwrap_or(libc::EIO),
            SeqCst,
            SeqCst,
        );
        self.shared().state.fetch_max(State::Failed as u32, SeqCst);
    }

    /// What stopped the recording early.
    pub fn failure(&self) -> Option<io::Error> {
        Some(self.shared().failure.load(SeqCst)).filter(|&errno| errno != 0).map(io::Error::from_raw_os_error)
    }

    /// Counts a call that could not be recorded.
    pub fn drop_call(&self) {
        self.shared().dropped.fetch_add(1, Relaxed);
    }

    /// How many calls could not be recorded.
    pub fn dropped(&self) -> u64 {
        self.shared().dropped.load(SeqCst)
    }

    /// How many processes have recorded anything.
    pub fn processes(&self) -> u32 {
        self.shared().processes.load(SeqCst)
    }

    /// Whether any process that has joined the run is alive.
    pub fn has_writers(&self) -> bool {
        os::is_held(&self.path(), Holder::Writer) == Some(true)
    }

    pub(crate) fn has_lost_its_launcher(&self) -> bool {
        os::is_held(&self.path(), Holder::Launcher) == Some(false)
    }
}
