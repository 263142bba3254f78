//! The tokens of LLVM assembly, read straight from the text.

use std::str::FromStr;

use crate::builder::{Result, malformed, unsupported};
use crate::lowering::MAX_NESTING;

/// The `N` of `!N`.
pub(crate) type NodeId = u32;

/// The depth one level further in, if that is allowed.
pub(crate) fn deeper(depth: u32) -> Result<u32> {
    if depth < MAX_NESTING {
        Ok(depth + 1)
    } else {
        unsupported(format_args!("types or constants nested more than {MAX_NESTING} deep"))
    }
}

/// A position in one statement. It only ever stops beside ASCII, so slicing is safe.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    depth: u32,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+')
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The next byte after any white space, or 0 at the end.
    pub fn peek(&mut self) -> u8 {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                Some(&byte) => return byte,
                None => return 0,
            }
        }
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { self.expected(&format!("`{}`", char::from(byte))) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let found: String = self.rest().trim().chars().take(60).collect();
        malformed(format_args!("expected {what} at `{found}`"))
    }

    /// The next keyword, number or bare name; empty if something else is next.
    pub fn peek_word(&mut self) -> &'a str {
        self.peek();
        let rest = self.rest();
        &rest[..rest.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(rest.len())]
    }

    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.at += word.len();
        word
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek();
        let after = self.rest().strip_prefix(word);
        let found = after.is_some_and(|after| !after.bytes().next().is_some_and(is_word_byte));
        if found {
            self.at += word.len();
        }
        found
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let before = *self;
        self.word().parse().or_else(|_| before.expected("a number"))
    }

    /// Reads `!N`.
    pub fn node_id(&mut self) -> Result<NodeId> {
        self.expect(b'!')?;
        self.number()
    }

    /// Reads a comma, unless attached metadata follows it.
    pub fn continues(&mut self) -> bool {
        let mut ahead = *self;
        ahead.eat(b',') && ahead.peek() != b'!' && self.eat(b',')
    }

    /// An alignment's number.
    pub fn alignment(&mut self) -> Result<u32> {
        let align: u32 = self.number()?;
        if align.is_power_of_two() { Ok(align) } else { malformed(format_args!("an alignment of {align}")) }
    }

    /// What is between quotes, still escaped.
    pub fn string(&mut self) -> Result<&'a str> {
        self.expect(b'"')?;
        let Some((contents, _)) = self.rest().split_once('"') else {
            return self.expected("a closing quote");
        };
        self.at += contents.len() + 1;
        Ok(contents)
    }

    /// A bare or quoted name, whose sigil has been read.
    pub fn name(&mut self) -> Result<&'a str> {
        match self.word() {
            "" => self.string(),
            word => Ok(word),
        }
    }

    /// A name with its sigil.
    pub fn name_after(&mut self, sigil: u8) -> Result<&'a str> {
        self.expect(sigil)?;
        self.name()
    }

    /// Reads up to the next comma or closing bracket that is outside all brackets and quotes.
    pub fn item(&mut self) -> &'a str {
        let rest = self.rest();
        let (mut depth, mut quoted) = (0_usize, false);
        let end = rest.bytes().position(|byte| {
            match byte {
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b',' | b')' | b']' | b'}' | b'>' if depth == 0 => return true,
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth -= 1,
                _ => {}
            }
            false
        });
        let end = end.unwrap_or(rest.len());
        self.at += end;
        rest[..end].trim_ascii()
    }

    /// Skips a list in parentheses, if one is next.
    pub fn skip_parentheses(&mut self) -> Result<()> {
        if self.eat(b'(') {
            self.list(b')', |cursor| Ok(cursor.item()))?;
        }
        Ok(())
    }

    /// Reads items separated by commas, and then `close`.
    pub fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(b',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Reads something that can nest, and counts the depth against the limit.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth = deeper(self.depth)?;
        let result = read(self);
        self.depth -= 1;
        result
    }
}

/// The bytes of a string, in which `\XX` is a byte in hexadecimal and `\\` a backslash.
pub(crate) fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let code = escape.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = if code.is_some() { &escape[2..] } else { escape.strip_prefix('\\').unwrap_or(escape) };
    }
    bytes.extend_from_slice(rest.as_bytes());
    bytes
}

/// The text of a name, in which every byte outside ASCII is escaped.
pub(crate) fn unescape_text(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}
