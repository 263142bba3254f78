//! Adds what a device computed to a launch that has been saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use clscope_output::replace;
use clscope_simfile::SimFile;

/// Writes `file` anew with `results`, each of which comes with the name of its memory's file of inputs. Memory that
/// has not changed gets no second file. It gives the number of bytes of results that were written.
pub fn add_results<'a>(
    folder: &Path,
    stem: &str,
    mut file: SimFile,
    results: impl Iterator<Item = (&'a str, &'a [u8])>,
) -> Result<u64, String> {
    let write_all = || {
        let mut written = 0;
        for (inputs, bytes) in results {
            let mut name = Path::new(inputs).to_owned();
            if !holds(&folder.join(inputs), bytes)? {
                name.set_extension("results.bin");
                replace(&folder.join(&name), bytes)?;
                written += bytes.len() as u64;
            }
            let owner = file.arguments.iter_mut().find(|it| it.data.file() == Some(inputs.as_ref()));
            owner.into_iter().for_each(|argument| argument.results = Some(name.clone()));
        }
        replace(&folder.join(format!("{stem}.sim")), file.to_string().as_bytes()).map(|()| written)
    };
    write_all()
        .map_err(|error: io::Error| format!("cannot write its results to {}: {error}", folder.display()))
}

/// Whether the file at `path` starts with `bytes`.
fn holds(path: &Path, bytes: &[u8]) -> io::Result<bool> {
    const CHUNK: usize = 256 << 10;
    let (mut file, mut buffer) = (File::open(path)?, vec![0; bytes.len().min(CHUNK)]);
    for chunk in bytes.chunks(CHUNK) {
        file.read_exact(&mut buffer[..chunk.len()])?;
        if buffer[..chunk.len()] != *chunk {
            return Ok(false);
        }
    }
    Ok(true)
}
