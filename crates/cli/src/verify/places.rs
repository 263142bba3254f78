//! A launch is repeated from a copy in a temporary folder, as the only launch of its run. This makes its judgement
//! speak of the user's files and of the launch's own number instead.

use std::path::{Path, PathBuf};

use clscope_source::{Position, Search, SourceMap, UNNAMED};
use clscope_verdict::Judgement;

fn replace(judgement: &mut Judgement, old: &str, new: &str) {
    let Judgement { summary, reason, file, text, .. } = judgement;
    for text in [summary, text].into_iter().chain(reason).chain(file) {
        *text = text.replace(old, new);
    }
}

pub fn renumber(judgement: &mut Judgement, number: u64) {
    judgement.text = judgement.text.replace("`, launch 1,", &format!("`, launch {number},"));
}

/// Gives the lines that the simulator has not found in the user's files the name of their `copy`, and makes the path of
/// one that it has found relative.
pub fn name_source(judgement: &mut Judgement, copy: &Path) {
    replace(judgement, &format!(" {UNNAMED}:"), &format!(" {}:", copy.display()));
    let Some(file) = judgement.file.as_deref().map(Path::new) else { return };
    let is_own = !copy.parent().is_some_and(|folder| file.starts_with(folder));
    let relative =
        std::env::current_dir().ok().filter(|_| is_own).and_then(|here| file.strip_prefix(here).ok());
    let file = if file == Path::new(UNNAMED) { copy } else { relative.unwrap_or(file) };
    judgement.file = Some(file.display().to_string());
}

/// Moves the judgement's line from the copy in `folder` to the file that the user wrote it in, if that can be found.
pub fn move_to_own_file(judgement: &mut Judgement, folder: &Path) -> Option<()> {
    let (copy, line) =
        judgement.file.clone().filter(|file| Path::new(file).starts_with(folder)).zip(judgement.line)?;
    let text = clscope_simfile::to_text(&clscope_simfile::read_bytes(copy.as_ref()).ok()?).into();
    let root = clscope_settings::flag_value("source-root", &|name: &str| std::env::var_os(name));
    let search = Search { root: root.map_or(PathBuf::from("."), PathBuf::from), callers: Box::new(Vec::new) };
    let map = SourceMap::new([(UNNAMED.to_owned(), Some(text))], Some(search));
    let place = map.place(Position { file: 0, line, column: 0, name: "" })?;
    let path = &place.file.path;
    let working_folder = std::env::current_dir().ok()?;
    let own =
        path.strip_prefix(".").or(path.strip_prefix(working_folder)).unwrap_or(path).display().to_string();
    if place.line == line {
        replace(judgement, &format!("{copy}:{line}"), &format!("{own}:{line}"));
    } else {
        // The excerpts have the copy's numbers, so they keep its name.
        judgement.text += &format!("{copy}:{line} is {own}:{}\n", place.line);
    }
    (judgement.file, judgement.line) = (Some(own), Some(place.line));
    Some(())
}

/// Makes the paths that lead into the temporary folder `from` lead into `to`, or be bare names.
pub fn move_to_folder(judgement: &mut Judgement, from: &Path, to: Option<&Path>) {
    let prefix = |folder: &Path| folder.join("").display().to_string();
    replace(judgement, &prefix(from), &to.map(prefix).unwrap_or_default());
}
