//! Demangles a symbol, and takes the text apart into scopes and their template arguments.

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

/// A symbol can refer to its own earlier parts, so its text can grow exponentially. A longer text is given up.
const MAX_TEXT_BYTES: usize = 1 << 18;
/// How deep the parts of a symbol may nest. The library's own limit is too low for SYCL's reductions.
const MAX_NESTING: u32 = 256;

/// The operators whose signs would be taken for brackets. Of two that begin alike, the longer is first.
const OPERATORS: [&str; 13] =
    ["()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];

struct BoundedText(String);

impl fmt::Write for BoundedText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_TEXT_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// The text of a mangled symbol, without the namespaces that nobody writes.
pub fn demangle(symbol: &str) -> Option<String> {
    let symbol = symbol.starts_with("_Z").then_some(symbol)?;
    let parsed =
        Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(MAX_NESTING)).ok()?;
    let options = DemangleOptions::new().hide_expression_literal_types().recursion_limit(MAX_NESTING);
    let mut text = BoundedText(String::new());
    parsed.structured_demangle(&mut text, &options).ok()?;
    let text = text.0.strip_prefix("typeinfo name for ").unwrap_or(&text.0);
    Some(text.replace("(anonymous namespace)::", "").replace("sycl::_V1::", "sycl::"))
}

/// The bytes of `text` that no bracket encloses, with their positions. The outermost brackets are among them.
fn outermost(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut depth, mut operator_end) = (0_u32, 0);
    text.bytes().enumerate().filter(move |&(at, byte)| {
        if text.as_bytes()[..at].ends_with(b"operator") {
            let sign = OPERATORS.iter().find(|sign| text[at..].starts_with(**sign));
            operator_end = at + sign.map_or(0, |sign| sign.len());
        }
        match byte {
            _ if at < operator_end => false,
            b'<' | b'(' | b'{' | b'[' => {
                depth += 1;
                depth == 1
            }
            b'>' | b')' | b'}' | b']' => {
                depth = depth.saturating_sub(1);
                depth == 0
            }
            _ => depth == 0,
        }
    })
}

/// The pieces of `text` between the separators that no bracket encloses.
fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _) in outermost(text) {
        if at >= start && text.as_bytes()[at..].starts_with(separator.as_bytes()) {
            pieces.push(text[start..at].trim());
            start = at + separator.len();
        }
    }
    pieces.push(text[start..].trim());
    pieces
}

/// The items of a list of parameters or template arguments.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    split(list, ",").into_iter().filter(|item| !item.is_empty())
}

/// One part of a qualified name: a namespace, a class, a function or a lambda.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// For a lambda, the whole of `{lambda(int)#1}`.
    pub name: &'a str,
    /// What is between its angle brackets.
    pub template_arguments: &'a str,
    /// What is between its parentheses, if it is a function.
    pub parameters: Option<&'a str>,
    /// What follows the last bracket, such as `&`.
    pub suffix: &'a str,
}

impl<'a> Scope<'a> {
    fn new(text: &'a str) -> Self {
        let signs: Vec<_> = outermost(text).filter(|(_, byte)| b"<>()".contains(byte)).collect();
        let between = |open: u8, close: u8| {
            let pair = signs.windows(2).find(|pair| (pair[0].1, pair[1].1) == (open, close))?;
            Some(&text[pair[0].0 + 1..pair[1].0])
        };
        Self {
            name: text[..signs.first().map_or(text.len(), |&(at, _)| at)].trim().trim_end_matches(" const"),
            template_arguments: between(b'<', b'>').unwrap_or_default(),
            parameters: between(b'(', b')'),
            suffix: signs.last().map_or("", |&(at, _)| &text[at + 1..]),
        }
    }

    /// The parameters and the number of a lambda.
    pub fn lambda(self) -> Option<(&'a str, &'a str)> {
        self.name.strip_prefix("{lambda(")?.strip_suffix('}')?.rsplit_once(")#")
    }
}

/// The scopes of a qualified name, outermost first. The type that a function template returns is left out.
pub fn scopes(text: &str) -> Vec<Scope<'_>> {
    let words = split(text, " ");
    let is_start = |&index: &usize| {
        let follows_operator = index > 0 && words[index - 1].ends_with("operator");
        let is_qualifier = ["const", "volatile"].iter().any(|word| {
            words[index].strip_prefix(word).is_some_and(|rest| !rest.starts_with(is_in_identifier))
        });
        words[index].starts_with(is_in_identifier) && !is_qualifier && !follows_operator
    };
    let is_function = outermost(text).any(|(_, byte)| byte == b'(');
    let first = (0..words.len()).rfind(is_start).filter(|_| is_function).map_or(text, |index| words[index]);
    split(&text[first.as_ptr().addr() - text.as_ptr().addr()..], "::").into_iter().map(Scope::new).collect()
}

fn is_in_identifier(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
