//! Reads a stored recording, in memory that does not grow with its length.

use std::cell::Cell;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;

use super::decode::{BATCH_WORDS, Decoder, Source};
use super::merge;
use crate::layout::{FIRST_RECORD, Head, MAX_RECORD_BYTES, STREAM_MAGIC, StreamHeader};
use crate::os::{self, Holder};
use crate::{Ending, Error, Event, Origin, Run, VERSION};

/// A stored recording. It can be read any number of times.
pub struct Recording {
    pub run: Run,
    /// Each stream's file with its length.
    files: Vec<(PathBuf, u64)>,
}

/// What is missing from a recording that has been read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Integrity {
    /// The files that have lost their ends.
    pub truncated: Vec<PathBuf>,
    /// How many streams have no file.
    pub missing_streams: u32,
    /// How many calls could not be recorded, and the error that was the cause.
    pub dropped: u64,
    pub failure: Option<String>,
    /// How the program ended, if anyone saw it.
    pub ending: Option<Ending>,
}

impl Integrity {
    /// Whether the recording is whole, and of a program that was not killed.
    pub fn is_complete(&self) -> bool {
        self.remarks().is_empty()
    }

    /// A sentence for each thing that is missing.
    pub fn remarks(&self) -> Vec<String> {
        let cut =
            |file: &PathBuf| format!("the recording is truncated: {} was read up to the cut", file.display());
        let mut remarks: Vec<_> = self.truncated.iter().map(cut).collect();
        if self.missing_streams > 0 {
            remarks.push(format!(
                "the recording is incomplete: {} of its files are missing",
                self.missing_streams
            ));
        }
        if let Some(failure) = &self.failure {
            remarks.push(format!("recording stopped early: {failure}; {} calls were dropped", self.dropped));
        } else if self.dropped > 0 {
            remarks.push(dropped_in_handlers(self.dropped));
        }
        match self.ending {
            Some(Ending::Killed(signal)) => {
                remarks.push(format!("the program was killed by signal {signal}"))
            }
            None if remarks.is_empty() => remarks
                .push("the recording is incomplete: the run was cut off, or is still going on".to_owned()),
            _ => {}
        }
        remarks
    }
}

/// Explains the calls that were dropped from a run that did not fail.
pub fn dropped_in_handlers(calls: u64) -> String {
    format!("{calls} calls were dropped: signal handlers made them while one of clscope's locks was held")
}

impl Recording {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let run = Run::load(folder)?;
        if run.options().transient {
            return Err(Error::NotARecording(folder.to_owned()));
        }
        Ok(Self { run, files: stream_files(folder).map_err(Error::io(folder))? })
    }

    /// The size of all its records.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|(_, bytes)| bytes).sum()
    }

    /// Hands every event to `visit`, in order.
    pub fn read(&self, visit: impl FnMut(&Origin, Event)) -> Result<Integrity, Error> {
        self.read_while(visit, |_| true)
    }

    /// As [`read`](Self::read). Every few thousand events `goes_on` is told how many of the
    /// [`bytes`](Self::bytes) have been read, and may stop the reading by giving `false`.
    pub fn read_while(
        &self,
        mut visit: impl FnMut(&Origin, Event),
        mut goes_on: impl FnMut(u64) -> bool,
    ) -> Result<Integrity, Error> {
        let mut integrity = Integrity {
            truncated: self.run.is_cut.then(|| self.run.folder().join("run")).into_iter().collect(),
            missing_streams: 0,
            dropped: self.run.dropped(),
            failure: self.run.failure().map(|error| error.to_string()),
            ending: self.run.end().map(|(_, ending)| ending),
        };
        let progress = Cell::new(0);
        let mut streams = Vec::new();
        for (path, bytes) in &self.files {
            streams.extend(
                StreamFile::open(path, *bytes, &progress)?.map(|(file, origin)| Decoder::new(file, origin)),
            );
        }
        // A writer that is killed while it makes its file leaves one that the run does not count.
        integrity.missing_streams =
            self.run.shared().streams_made.load(SeqCst).saturating_sub(streams.len() as u32);
        if integrity.missing_streams > 0 {
            let stubs = self
                .files
                .iter()
                .filter(|(_, bytes)| *bytes < FIRST_RECORD)
                .take(integrity.missing_streams as usize);
            let stubs: Vec<_> = stubs.map(|(path, _)| path.clone()).collect();
            integrity.missing_streams -= stubs.len() as u32;
            integrity.truncated.extend(stubs);
        }

        let mut was_stopped = false;
        merge::merge(&mut streams, &mut visit, || {
            was_stopped = !goes_on(progress.get());
            !was_stopped
        })?;
        if !was_stopped {
            merge::finish(&mut streams, &mut visit, |_| false);
        }
        integrity.truncated.extend(
            streams.iter().filter(|stream| stream.source.is_cut).map(|stream| stream.source.path.to_owned()),
        );
        Ok(integrity)
    }
}

/// Gives back the space that writers reserved and did not use, and seals their files. The stream of a
/// process that is still alive is left as it is.
pub fn trim(folder: &Path) -> Result<(), Error> {
    for (path, bytes) in stream_files(folder).map_err(Error::io(folder))? {
        let progress = Cell::new(0);
        if os::is_held(&path, Holder::Writer) == Some(false)
            && let Some((mut stream, _)) = StreamFile::open(&path, bytes, &progress)?
        {
            stream.offset = stream.recent.max(FIRST_RECORD);
            let mut batch = Vec::new();
            while !stream.has_ended {
                stream.fill(&mut batch)?;
            }
            let length = stream.offset + 8;
            let seal = |file: File| {
                file.set_len(length)?;
                file.write_all_at(&length.to_le_bytes(), std::mem::offset_of!(StreamHeader, sealed) as u64)
            };
            os::open(&path).and_then(seal).map_err(Error::io(&path))?;
        }
    }
    Ok(())
}

/// The files in `folder` that belong to its recording, with `run` last.
pub fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let explanation = Some(folder.join(crate::EXPLANATION_FILE)).filter(|path| path.is_file());
    Ok(stream_files(folder)?
        .into_iter()
        .map(|(path, _)| path)
        .chain(explanation)
        .chain([folder.join("run")])
        .collect())
}

fn stream_files(folder: &Path) -> io::Result<Vec<(PathBuf, u64)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let number =
            path.file_name().and_then(|name| name.to_str()?.strip_suffix(".calls")?.parse::<u32>().ok());
        if let Some(number) = number.filter(|_| path.is_file()) {
            files.push((number, path.metadata()?.len(), path));
        }
    }
    files.sort();
    Ok(files.into_iter().map(|(_, bytes, path)| (path, bytes)).collect())
}

/// A stream's file. It is opened for each batch, since a run may have more streams than a process descriptors.
struct StreamFile<'a> {
    path: &'a Path,
    bytes: u64,
    sealed: u64,
    recent: u64,
    /// The start of the first record that has not been handed over.
    offset: u64,
    has_ended: bool,
    is_cut: bool,
    progress: &'a Cell<u64>,
}

impl<'a> StreamFile<'a> {
    /// Gives `None` for a file without a whole header.
    fn open(path: &'a Path, bytes: u64, progress: &'a Cell<u64>) -> Result<Option<(Self, Origin)>, Error> {
        if bytes < FIRST_RECORD {
            return Ok(None);
        }
        let mut words = [0; FIRST_RECORD as usize / 8];
        read_words(path, 0, &mut words)?;
        // SAFETY: a header is that many words, and any values are valid.
        let header = unsafe { std::mem::transmute::<[u64; FIRST_RECORD as usize / 8], StreamHeader>(words) };
        match (header.magic.into_inner(), header.version) {
            (STREAM_MAGIC, VERSION) => {}
            (0, _) if header.sealed == 0 => return Ok(None),
            (STREAM_MAGIC, version @ VERSION..) => {
                return Err(Error::Newer { path: path.to_owned(), version });
            }
            _ => {
                return Err(Error::Damaged {
                    path: path.to_owned(),
                    offset: 0,
                    what: "it does not start as a stream of calls does",
                });
            }
        }
        let origin =
            Origin { process: header.process, parent: header.parent, pid: header.pid, tid: header.pid };
        let (sealed, recent) = (header.sealed, header.recent.into_inner());
        Ok(Some((
            Self {
                path,
                bytes,
                sealed,
                recent,
                offset: FIRST_RECORD,
                has_ended: false,
                is_cut: false,
                progress,
            },
            origin,
        )))
    }
}

impl Source for StreamFile<'_> {
    fn fill(&mut self, batch: &mut Vec<u64>) -> Result<(), Error> {
        let left = (self.bytes.saturating_sub(self.offset) / 8) as usize;
        let mut wanted = BATCH_WORDS;
        while !self.has_ended {
            batch.resize(wanted.min(left), 0);
            read_words(self.path, self.offset, batch)?;
            let mut whole = 0;
            let stop = loop {
                match batch.get(whole).map(|&word| Head(word)) {
                    Some(head) if head.has_valid_length() && whole + head.words() <= batch.len() => {
                        whole += head.words()
                    }
                    stop => break stop,
                }
            };
            if whole > 0 {
                batch.truncate(whole);
                self.offset += whole as u64 * 8;
                self.progress.set(self.progress.get() + whole as u64 * 8);
                return Ok(());
            }
            match stop {
                Some(Head(0)) if self.offset + 8 < self.sealed => {
                    return Err(self.damage(0, "the records stop before the file's end"));
                }
                Some(Head(0)) => self.has_ended = true,
                Some(head) if !head.has_valid_length() => {
                    return Err(self.damage(0, "a record's length is impossible"));
                }
                Some(head) if head.words() <= left => wanted = head.words().min(MAX_RECORD_BYTES / 8),
                _ if self.sealed != 0 && self.bytes >= self.sealed => {
                    return Err(self.damage(0, "a record runs past the file's end"));
                }
                _ => (self.has_ended, self.is_cut) = (true, true),
            }
        }
        *batch = Vec::new();
        Ok(())
    }

    fn damage(&self, words: usize, what: &'static str) -> Error {
        Error::Damaged { path: self.path.to_owned(), offset: self.offset - words as u64 * 8, what }
    }
}

fn read_words(path: &Path, offset: u64, words: &mut [u64]) -> Result<(), Error> {
    // SAFETY: words are bytes, and any bytes are words.
    let bytes = unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) };
    File::open(path).and_then(|file| file.read_exact_at(bytes, offset)).map_err(Error::io(path))
}
