//! Reads a file's structure: the launch, and then its arguments.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::shown;
use crate::header::{self, Header};
use crate::scanner::{Scanner, Token};
use crate::{Argument, Data, Error, Fault, Limit, Lines, LinkedSource, Object, SimFile};

/// The newest version of the format. Version 1 is Oclgrind's.
const VERSION: u32 = 4;
/// The largest `.sim` file or program that is read. Data files may be of any size.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// The most headers in a file.
pub const MAX_HEADERS: usize = 4096;

/// The bytes of a `.sim` file or a program, unless there are more than [`MAX_FILE_BYTES`].
pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    // A pipe has no length until it has been read.
    if file.metadata()?.len() > MAX_FILE_BYTES
        || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
    {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// UTF-8, or what a byte-order mark says.
pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

impl SimFile {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let unreadable =
            |error| Error { path: path.to_owned(), line: None, cause: format!("cannot read it: {error}") };
        Self::parse(&to_text(&read_bytes(path).map_err(unreadable)?), path)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self, Error> {
        let mut scanner = Scanner::new(text);
        let parsed =
            launch(&mut scanner).and_then(|mut file| arguments(&mut scanner, &mut file).map(|()| file));
        match parsed {
            Ok(file) => Ok(Self { path: path.to_owned(), ..file }),
            Err(Fault { line, cause }) => Err(Error { path: path.to_owned(), line: Some(line), cause }),
        }
    }
}

/// Everything before the first argument.
fn launch(scanner: &mut Scanner) -> Result<SimFile, Fault> {
    let mut file = SimFile::new("", "", [1; 3], None);
    if scanner.clone().next()? == Token::Open {
        scanner.next()?;
        launch_header(Header::scan(scanner)?, &mut file)?;
        while scanner.clone().next()? == Token::Open {
            scanner.next()?;
            file.linked.push(link_header(Header::scan(scanner)?)?);
        }
    }
    file.program = word(scanner, "the program's path")?.into();
    let program = scanner.line;
    file.kernel = word(scanner, "the kernel's name")?;
    let kernel = scanner.line;
    if file.kernel.starts_with(|c: char| c.is_ascii_digit()) || file.kernel.contains(['.', '/', '\0']) {
        let advice = "a path with spaces needs quotation marks";
        return Err(
            scanner.fault(format!("expected the kernel's name, found {}; {advice}", shown(&file.kernel)))
        );
    }
    let global;
    (file.global, global) = sizes(scanner, "global", file.dimensions)?;
    let local = if scanner.clone().next()? == Token::Word("auto".into()) {
        scanner.next()?;
        scanner.line
    } else {
        let (sizes, line) = sizes(scanner, "local", file.dimensions)?;
        file.local = Some(sizes);
        line
    };
    if file.global.iter().zip(file.offset).any(|(size, offset)| size.checked_add(offset).is_none()) {
        return Err(Fault::new(global, "the global size plus the offset overflows 64 bits"));
    }
    Ok(SimFile { lines: Lines { program, kernel, global, local }, ..file })
}

fn launch_header(mut header: Header, file: &mut SimFile) -> Result<(), Fault> {
    // The version comes first, because a newer file may have words that are unknown here.
    let version = header.value("version", header::positive)?;
    match version.filter(|_| header.flag("launch")) {
        None => {
            return Err(Fault::new(header.line, "expected the program's path, or `<launch version=2 ...>`"));
        }
        Some(version) if version > VERSION.into() => {
            let cause = format!(
                "the file is in format {version}, and this clscope reads up to {VERSION}: upgrade it"
            );
            return Err(Fault::new(header.line, cause));
        }
        Some(_) => {}
    }
    let keys = ["dimensions", "offset", "options", "device-options", "device", "sub-group-size"];
    let keys = keys.into_iter().chain(Limit::ALL.map(Limit::word));
    header.allow_only(keys.map(|key| (key, true)))?;
    for limit in Limit::ALL {
        file.limits.extend(header.value(limit.word(), header::positive)?.map(|value| (limit, value)));
    }
    let dimensions = header.value("dimensions", |word| {
        word.parse()
            .ok()
            .filter(|count| (1..=3).contains(count))
            .ok_or_else(|| format!("{} is not 1, 2 or 3", shown(word)))
    })?;
    file.dimensions = dimensions.unwrap_or(3);
    file.offset = header.value("offset", |list| header::triple(list, header::number, 0))?.unwrap_or_default();
    file.build_options = header.value("options", header::text)?.unwrap_or_default();
    file.device_options = header.value("device-options", header::text)?.unwrap_or_default();
    file.device = header.value("device", header::text)?.map(Into::into);
    file.sub_group_size = header.value("sub-group-size", header::positive)?;
    if file.offset[file.dimensions as usize..].iter().any(|&offset| offset != 0) {
        return Err(Fault::new(
            header.line,
            format!("the offset has more than dimensions={} numbers", file.dimensions),
        ));
    }
    Ok(())
}

fn link_header(mut header: Header) -> Result<LinkedSource, Fault> {
    if !header.flag("link") {
        return Err(Fault::new(header.line, "expected the program's path, or `<link program=...>`"));
    }
    header.allow_only([("program", true), ("options", true)].into_iter())?;
    Ok(LinkedSource {
        program: header.required("program", header::text)?.into(),
        build_options: header.value("options", header::text)?.unwrap_or_default(),
        line: header.line,
    })
}

fn word(scanner: &mut Scanner, what: &str) -> Result<String, Fault> {
    let found = match scanner.next()? {
        Token::Word(word) => return Ok(word.into_owned()),
        Token::Open => "`<`",
        Token::Close => "`>`",
        Token::End => "the end of the file",
    };
    Err(scanner.fault(format!("expected {what}, found {found}")))
}

/// Three sizes, and the line of the last.
fn sizes(scanner: &mut Scanner, which: &str, dimensions: u32) -> Result<([u64; 3], usize), Fault> {
    let mut sizes = [1; 3];
    for (axis, size) in (0..).zip(&mut sizes) {
        let word = word(scanner, &format!("three {which} sizes"))?;
        *size =
            header::positive(&word).map_err(|cause| scanner.fault(format!("bad {which} size: {cause}")))?;
        if axis >= dimensions && *size != 1 {
            return Err(scanner
                .fault(format!("bad {which} size: past dimensions={dimensions} it must be 1, not {size}")));
        }
    }
    match sizes.into_iter().try_fold(1, u64::checked_mul) {
        Some(_) => Ok((sizes, scanner.line)),
        None => Err(scanner.fault(format!("the product of the {which} sizes overflows 64 bits"))),
    }
}

fn arguments(scanner: &mut Scanner, file: &mut SimFile) -> Result<(), Fault> {
    let mut value_line = 0;
    loop {
        match (scanner.next()?, file.arguments.len()) {
            (Token::End, _) => return Ok(()),
            (Token::Close, _) => return Err(scanner.fault("this `>` closes no header")),
            (Token::Open, MAX_HEADERS) => {
                return Err(scanner.fault(format!("more than the limit of {MAX_HEADERS} headers")));
            }
            (Token::Open, _) => {
                let mut argument = Header::scan(scanner)?.into_argument()?;
                link(&mut argument, file).map_err(|cause| Fault::new(argument.line, cause))?;
                value_line = argument.line;
                file.arguments.push(argument);
            }
            (Token::Word(word), 0) => {
                return Err(
                    scanner.fault(format!("expected a header such as `<size=4>`, found {}", shown(&word)))
                );
            }
            (Token::Word(word), count) => {
                add_value(&mut file.arguments[count - 1], &word, scanner.line - value_line)
                    .map_err(|cause| scanner.fault(cause))?;
                value_line = scanner.line;
            }
        }
    }
}

/// Appends a value that stands `line_breaks` lines below the one before.
fn add_value(argument: &mut Argument, word: &str, line_breaks: usize) -> Result<(), String> {
    let takes_values =
        !matches!(argument.object, Object::Null | Object::Sampler(_)) && argument.object.parent().is_none();
    if takes_values && argument.data == Data::Absent {
        argument.data = Data::Values(String::new());
    }
    let Data::Values(text) = &mut argument.data else {
        return Err(format!(
            "surplus value {}: the header on line {} takes none",
            shown(word),
            argument.line
        ));
    };
    if word.is_empty() || word.contains(|c| crate::scanner::ends_word(c) || c == '"') {
        return Err(format!("{} is not a number", shown(word)));
    }
    if line_breaks == 0 && !text.is_empty() {
        text.push(' ');
    }
    text.extend(std::iter::repeat_n('\n', line_breaks));
    text.push_str(word);
    Ok(())
}

/// Checks an argument's name and its reference to an earlier header, from which it may take its size.
fn link(argument: &mut Argument, file: &SimFile) -> Result<(), String> {
    if let Some(name) = argument.name.as_deref().filter(|name| file.position_of(name).is_some()) {
        return Err(format!("an earlier header already has the name {}", shown(name)));
    }
    let Some(name) = argument.object.parent() else { return Ok(()) };
    let position =
        file.position_of(name).ok_or_else(|| format!("no earlier header has the name {}", shown(name)))?;
    let parent = &file.arguments[position];
    let offset = match (&argument.object, &parent.object) {
        (Object::Same(_), _) => 0,
        (Object::Part { offset, .. }, Object::Plain | Object::Svm(_)) => *offset,
        (Object::Image { .. }, Object::Plain | Object::Part { .. }) => 0,
        _ => return Err(format!("{} is not a buffer that this can be a part of", shown(name))),
    };
    let room = parent.size.checked_sub(offset).filter(|&room| argument.size <= room);
    let room = room.ok_or_else(|| {
        format!(
            "{} bytes at offset {offset} do not fit in {}, which has {}",
            argument.size,
            shown(name),
            parent.size
        )
    })?;
    if argument.size == 0 {
        argument.size = room;
    }
    Ok(())
}
