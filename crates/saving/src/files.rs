//! Writes the files of a launch: all of them, or none.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use clscope_output::replace;
use clscope_simfile::{Argument, Data, Element, LinkedSource, MAX_FILE_BYTES, Radix, SimFile};

use crate::source::Source;

/// How the names of a source and of its folder of headers begin.
fn source_stem(stem: &str, position: usize) -> String {
    if position == 0 { stem.to_owned() } else { format!("{stem}.{}", position + 1) }
}

/// A launch of `kernel` that names the files of its sources, and has no sizes or arguments yet.
pub fn sim_file(stem: &str, kernel: &str, sources: &[Arc<Source>]) -> Result<SimFile, String> {
    let mut linked = sources.iter().enumerate().map(|(position, source)| {
        let stem = source_stem(stem, position);
        let include = if source.headers.is_empty() { String::new() } else { format!("-I {stem}.headers") };
        let build_options = format!("{} {include}", source.options).trim().to_owned();
        LinkedSource { program: format!("{stem}.{}", source.extension()).into(), build_options, line: 0 }
    });
    let LinkedSource { program, build_options, .. } = linked.next().ok_or("its program has no source")?;
    let device_options = sources[0].vendor_options.join(" ");
    Ok(SimFile {
        build_options,
        device_options,
        linked: linked.collect(),
        ..SimFile::new(program, kernel, [1; 3], None)
    })
}

/// The header of a parameter that is passed by value.
pub fn value_header(bytes: &[u8]) -> Argument {
    let element = if bytes.len().is_multiple_of(4) { Element::UInt } else { Element::UChar };
    let radix = Radix::Hexadecimal;
    let values: Vec<_> = bytes
        .chunks(element.size())
        .map(|value| element.format_exactly(element.bits(value), radix))
        .collect();
    let (size, data) = (bytes.len() as u64, Data::Values(values.join(" ")));
    Argument { size, element: Some(element), radix, data, ..Argument::default() }
}

/// Writes `file`, the sources, and the `data` files with their names.
pub fn write<'a>(
    folder: &Path,
    stem: &str,
    sources: &[Arc<Source>],
    file: &SimFile,
    data: impl Iterator<Item = (&'a str, &'a [u8])>,
) -> Result<(), String> {
    let (sim, text) = (format!("{stem}.sim"), file.to_string());
    SimFile::parse(&text, sim.as_ref())
        .map_err(|error| format!("a .sim file cannot describe it: {}", error.cause))?;
    if sources.iter().any(|source| source.text.len() as u64 > MAX_FILE_BYTES) {
        return Err(format!("its source is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
    }
    // The files are written beside their places first, so that an earlier launch survives a full disk.
    let write_all = || {
        clscope_output::create_private_folder(folder)?;
        let draft = tempfile::Builder::new()
            .prefix(".capture")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(folder)?;
        let draft = draft.path();
        for (position, source) in sources.iter().enumerate() {
            let stem = source_stem(stem, position);
            replace(&draft.join(format!("{stem}.{}", source.extension())), &source.text)?;
            for (name, text) in &source.headers {
                replace(&draft.join(format!("{stem}.headers")).join(name), text)?;
            }
        }
        for (name, bytes) in data {
            replace(&draft.join(name), bytes)?;
        }
        replace(&draft.join(&sim), text.as_bytes())?;

        // The `.sim` file moves last, so one that exists has all that it names.
        let mut entries = fs::read_dir(draft)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(|entry| entry.file_name() == *sim);
        entries.iter().try_for_each(|entry| {
            let place = folder.join(entry.file_name());
            if entry.file_type()?.is_dir() && place.is_dir() {
                fs::remove_dir_all(&place)?;
            }
            fs::rename(entry.path(), place)
        })
    };
    write_all().map_err(|error: io::Error| format!("cannot write to {}: {error}", folder.display()))
}
