//! A program's source with the headers that it includes, in a form that can be moved to another machine.
//!
//! Headers are found as a compiler would find them, without running one. Every `#include` is followed whatever
//! the conditions around it, and is rewritten to name the header's copy, on the same line.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Default)]
pub struct Sources {
    pub text: Vec<u8>,
    /// The build options, without those that name folders.
    pub options: Vec<String>,
    /// The copies, by their names.
    pub headers: BTreeMap<String, Vec<u8>>,
    /// What may keep the copy from building.
    pub doubts: Vec<String>,
}

struct Gatherer<'a> {
    sources: Sources,
    embedded: &'a [(String, Vec<u8>)],
    folders: Vec<PathBuf>,
    /// Object-like macros, for `#include NAME`.
    macros: HashMap<String, String>,
    /// The name of the copy of each header that has been met.
    copies: HashMap<PathBuf, String>,
}

impl Sources {
    /// Reads the headers that `text` includes when it is built with `options` and the `embedded` headers.
    pub fn gather(text: &[u8], options: &str, embedded: &[(String, Vec<u8>)]) -> Self {
        let mut gatherer = Gatherer {
            sources: Self::default(),
            embedded,
            folders: Vec::new(),
            macros: HashMap::new(),
            copies: HashMap::new(),
        };
        let mut words = split(options).into_iter();
        while let Some(word) = words.next() {
            let mut value = |flag: &str| {
                if word == flag { words.next() } else { word.strip_prefix(flag).map(str::to_owned) }
            };
            if let Some(folder) = value("-I") {
                gatherer.folders.push(folder.replace(['"', '\''], "").into());
            } else if let Some(definition) = value("-D") {
                let (name, body) = definition.split_once('=').unwrap_or((&definition, "1"));
                gatherer.macros.insert(name.to_owned(), body.replace("\\\"", "\""));
                gatherer.sources.options.push(format!("-D {definition}"));
            } else {
                gatherer.sources.options.push(word);
            }
        }
        gatherer.folders.push(".".into());
        gatherer.sources.text = gatherer.rewrite(text, None, 0);
        gatherer.sources
    }

    /// One program that stands for those that were linked. A `.sim` file names only one.
    pub fn link(parts: &[Arc<Self>]) -> Self {
        let mut whole = Self {
            options: parts.first().map(|first| first.options.clone()).unwrap_or_default(),
            ..Self::default()
        };
        for part in parts {
            whole.text.extend(part.text.iter().chain(b"\n"));
            whole.headers.extend(part.headers.clone());
            whole.doubts.extend(part.doubts.clone());
        }
        if parts.len() > 1 {
            whole.doubts.push(format!(
                "{} linked programs were joined into one, with the first one's options",
                parts.len()
            ));
        }
        whole
    }
}

/// The words of build options, with their quotation marks, which drivers treat differently.
fn split(options: &str) -> Vec<String> {
    let (mut quote, mut is_escaped) = (None, false);
    let is_separator = |character: char| {
        let was_escaped = std::mem::replace(&mut is_escaped, character == '\\');
        if !was_escaped
            && ['"', '\''].contains(&character)
            && quote.take_if(|open| *open == character).is_none()
        {
            quote.get_or_insert(character);
        }
        character.is_whitespace() && quote.is_none()
    };
    options.split(is_separator).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Compilers give up at about this depth too.
const MAX_DEPTH: usize = 200;

impl Gatherer<'_> {
    /// `text`, which is in `folder`, with each `#include` naming a copy.
    fn rewrite(&mut self, text: &[u8], folder: Option<&Path>, depth: usize) -> Vec<u8> {
        let mut rewritten = Vec::with_capacity(text.len());
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let start = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_start();
            let directive =
                start.strip_prefix(b"#").map(|rest| String::from_utf8_lossy(rest.trim_ascii_start()));
            let directive = directive.as_deref().unwrap_or_default();
            if let Some((name, body)) =
                directive.strip_prefix("define").and_then(|rest| rest.trim().split_once(char::is_whitespace))
            {
                self.macros.insert(name.to_owned(), body.trim().to_owned());
            }
            match directive
                .strip_prefix("include")
                .filter(|_| depth < MAX_DEPTH)
                .and_then(|operand| self.include(operand, folder, depth))
            {
                Some(directive) => rewritten.extend(directive.bytes()),
                None => rewritten.extend(line),
            }
        }
        rewritten
    }

    /// Copies the header that `operand` names, and gives the line that includes the copy.
    fn include(&mut self, operand: &str, folder: Option<&Path>, depth: usize) -> Option<String> {
        let operand = operand.trim_start();
        let Some((name, rest)) = self.name_in(operand) else {
            self.sources.doubts.push(format!(
                "`#include {}` was not followed; copy that header beside the source",
                operand.trim()
            ));
            return None;
        };
        let (identity, contents) = match self.embedded.iter().find(|(known, _)| *known == name) {
            Some((_, contents)) => (PathBuf::from(&name), contents.clone()),
            None => {
                let mut places = folder.into_iter().chain(self.folders.iter().map(PathBuf::as_path));
                let file = places.find_map(|place| Some(place.join(&name)).filter(|file| file.is_file()))?;
                (fs::canonicalize(&file).ok()?, fs::read(file).ok()?)
            }
        };
        if !self.copies.contains_key(&identity) {
            let base = identity.file_name()?.to_string_lossy().replace(['"', '\\'], "_");
            let mut names =
                (1..).map(|count| if count == 1 { base.clone() } else { format!("{count}-{base}") });
            let copy = names.find(|name| !self.copies.values().any(|taken| taken == name))?;
            self.copies.insert(identity.clone(), copy.clone());
            let contents = self.rewrite(&contents, identity.parent(), depth + 1);
            self.sources.headers.insert(copy, contents);
        }
        Some(format!("#include \"{}\"{rest}", self.copies[&identity]))
    }

    /// The header's name in an operand, and what follows it. It may be a macro, or one that a macro turns into a string.
    fn name_in<'a>(&self, operand: &'a str) -> Option<(String, &'a str)> {
        let quoted = |text: &str| Some(text.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0.to_owned());
        if let Some(name) = quoted(operand) {
            let rest = &operand[name.len() + 2..];
            return Some((name, rest));
        }
        let (expression, rest) = operand.split_at(operand.find(char::is_whitespace).unwrap_or(operand.len()));
        let name = match expression.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some((_, path)) => {
                let expand = |part| self.macros.get(part).map_or(part, String::as_str).trim_matches('"');
                path.split('/').map(expand).collect::<Vec<_>>().join("/")
            }
            None => quoted(self.macros.get(expression)?.trim_matches('\''))?,
        };
        Some((name, rest))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::Sources;

    #[test]
    fn headers_are_copied_wherever_they_are_and_however_they_are_named() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().display();
        for (name, text) in [
            ("my dir/a.h", "#include \"../b/a.h\" // twin\r\n"),
            ("b/a.h", "#include \"a.h\"\n"),
            ("b/c.h", "int c;"),
        ] {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        let text = " # include <a.h>\n#include STR(ROOT/b/c.h)\n#include GIVEN\n#include \"absent.h\"\n#include UNKNOWN\n";
        let options = format!("-I \"{root}/my dir\" -DROOT={root} -D GIVEN=\\\"given.h\\\" -w");
        let sources = Sources::gather(text.as_bytes(), &options, &[("given.h".into(), b"int given;".into())]);

        let expected = "#include \"a.h\"\n#include \"c.h\"\n#include \"given.h\"\n#include \"absent.h\"\n#include UNKNOWN\n";
        assert_eq!(String::from_utf8(sources.text).unwrap(), expected);
        let headers: Vec<_> = sources
            .headers
            .iter()
            .map(|(name, text)| (name.as_str(), str::from_utf8(text).unwrap()))
            .collect();
        let twin = "#include \"2-a.h\" // twin\r\n";
        assert_eq!(
            headers,
            [("2-a.h", "#include \"2-a.h\"\n"), ("a.h", twin), ("c.h", "int c;"), ("given.h", "int given;")]
        );
        assert_eq!(
            sources.options,
            [format!("-D ROOT={root}"), "-D GIVEN=\\\"given.h\\\"".into(), "-w".into()]
        );
        assert_eq!(sources.doubts.len(), 1);
    }
}
