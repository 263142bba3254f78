//! Splits a file into words and angle brackets, and counts its lines.

use std::borrow::Cow;

use crate::Fault;

#[derive(Debug, PartialEq)]
pub(crate) enum Token<'a> {
    Open,
    Close,
    /// Without its quotation marks and escapes.
    Word(Cow<'a, str>),
    End,
}

#[derive(Clone)]
pub(crate) struct Scanner<'a> {
    rest: &'a str,
    /// The line of the token last returned.
    pub line: usize,
}

/// Whether a character outside quotation marks ends a word.
pub(crate) fn ends_word(c: char) -> bool {
    c.is_whitespace() || matches!(c, '<' | '>' | '#')
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn fault(&self, cause: impl Into<String>) -> Fault {
        Fault::new(self.line, cause)
    }

    /// At the end, `line` stays that of the last token.
    pub fn next(&mut self) -> Result<Token<'a>, Fault> {
        let line = self.skip_blanks();
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        self.line = line;
        if let '<' | '>' = first {
            self.rest = &self.rest[1..];
            return Ok(if first == '<' { Token::Open } else { Token::Close });
        }
        let mut word = Cow::Borrowed(self.take_until(|c| ends_word(c) || c == '"'));
        while self.rest.starts_with('"') {
            self.quoted(word.to_mut())?;
            word.to_mut().push_str(self.take_until(|c| ends_word(c) || c == '"'));
        }
        Ok(Token::Word(word))
    }

    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(stop).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Skips white space and comments, and returns the line reached.
    fn skip_blanks(&mut self) -> usize {
        let mut line = self.line;
        loop {
            let blanks = self.take_until(|c| !c.is_whitespace());
            // A line ends in LF, CR LF or CR.
            line += blanks.matches(['\n', '\r']).count() - blanks.matches("\r\n").count();
            if !self.rest.starts_with('#') {
                return line;
            }
            self.take_until(|c| c == '\n' || c == '\r');
        }
    }

    fn quoted(&mut self, word: &mut String) -> Result<(), Fault> {
        let mut chars = self.rest[1..].chars();
        loop {
            match chars.next() {
                Some('"') => break,
                Some('\\') => match chars.next() {
                    Some('n') => word.push('\n'),
                    Some('r') => word.push('\r'),
                    Some(c @ ('"' | '\\')) => word.push(c),
                    _ => {
                        return Err(
                            self.fault(r#"between quotation marks a backslash starts only \\, \", \n or \r"#)
                        );
                    }
                },
                None | Some('\n' | '\r') => return Err(self.fault("a quotation mark is not closed")),
                Some(c) => word.push(c),
            }
        }
        self.rest = chars.as_str();
        Ok(())
    }
}
