//! Finds the expression that a location stands for, since the compiler gives only one column of it.

use std::ops::Range;

use clscope_ir::{Location, Module, Op};
use clscope_workload::Excerpt;

use crate::short_name;
use crate::steps::Step;

/// The most characters of an expression.
const MAX_TEXT: usize = 80;

/// What is at a location.
#[derive(Clone, Copy)]
pub enum Syntax {
    Access,
    /// The write of an assignment of a struct, which has the location of what is assigned.
    CopyTarget,
    Branch,
    /// Whatever the line holds.
    Line,
}

impl Syntax {
    pub fn of_access(step: &Step<'_>, writes: bool) -> Self {
        if writes && matches!(step.op(), Some(Op::Copy { .. })) { Self::CopyTarget } else { Self::Access }
    }
}

/// The lines of a module's files.
pub struct Sources<'m> {
    module: &'m Module,
    lines: Vec<Vec<&'m str>>,
}

impl<'m> Sources<'m> {
    pub fn new(module: &'m Module) -> Self {
        let files = module.files.items().iter();
        Self {
            module,
            lines: files.map(|file| lines_of(file.text.as_deref().unwrap_or("")).collect()).collect(),
        }
    }

    /// The line of a location, or nothing if its text is not known.
    pub fn line(&self, at: Location) -> &'m str {
        let lines = &self.lines[at.file.index()];
        (at.line as usize).checked_sub(1).and_then(|index| lines.get(index)).copied().unwrap_or_default()
    }

    pub fn excerpt(&self, at: Location, syntax: Syntax) -> Excerpt {
        let line = self.line(at);
        let column = (at.column as usize).checked_sub(1).filter(|&column| column < line.len());
        let found = column.and_then(|column| match syntax {
            Syntax::Access => access(line.as_bytes(), column),
            Syntax::CopyTarget => access(line.as_bytes(), line.get(..=column)?.rfind('=').unwrap_or(column)),
            Syntax::Branch => statement_head(line.as_bytes(), column),
            Syntax::Line => None,
        });
        let found = found.filter(|range| !range.is_empty() && line.get(range.clone()).is_some());
        let range = found.unwrap_or(line.len() - line.trim_start().len()..line.len());
        Excerpt {
            file: short_name(&self.module.files[at.file]).to_owned(),
            line: at.line,
            column: if line.is_empty() { at.column } else { range.start as u32 + 1 },
            text: shortened(line[range].trim_end(), MAX_TEXT),
        }
    }
}

/// The lines of a text, without a byte order mark or the empty lines that a host may have added at the end.
pub fn lines_of(text: &str) -> std::str::Lines<'_> {
    text.trim_start_matches('\u{feff}').trim_end().lines()
}

/// `text`, with an ellipsis for what is past `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The end of the brackets that open at `start`, or the end of the line if they go on past it.
fn after_brackets(line: &[u8], start: usize) -> usize {
    let mut depth = 0;
    let closes = |&index: &usize| {
        depth += i32::from(b"([".contains(&line[index])) - i32::from(b")]".contains(&line[index]));
        depth == 0
    };
    (start..line.len()).find(closes).map_or(line.len(), |index| index + 1)
}

/// The end of the names, subscripts, calls and members from `at` on.
fn postfix_end(line: &[u8], mut at: usize) -> usize {
    loop {
        at = match line[at..] {
            [b'(' | b'[', ..] => after_brackets(line, at),
            [b'-', b'>', ..] => at + 2,
            [byte, ..] if is_word(byte) || byte == b'.' => at + 1,
            _ => return at,
        };
    }
}

/// The start of the names, subscripts, calls and members that end at `at`.
fn postfix_start(line: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    loop {
        at -= match line[..at] {
            [.., b')' | b']'] => {
                depth += 1;
                1
            }
            [.., b'(' | b'['] if depth > 0 => {
                depth -= 1;
                1
            }
            [.., b'-', b'>'] => 2,
            [.., byte] if depth > 0 || is_word(byte) || byte == b'.' => 1,
            _ => return at,
        };
    }
}

/// A load is located at its expression's start or at its last member, and a store at its operator.
fn access(line: &[u8], column: usize) -> Option<Range<usize>> {
    let end = line[..column].trim_ascii_end().len();
    let follows_operand = line[..end].last().is_some_and(|&byte| is_word(byte) || b")]".contains(&byte));
    let is_store = matches!(
        line[column..],
        [b'=', ..]
            | [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..]
            | [b'<' | b'>', _, b'=', ..]
    );
    let is_step = matches!(line[column..], [b'+', b'+', ..] | [b'-', b'-', ..]);
    if is_store || is_step && follows_operand {
        let start = postfix_start(line, end);
        return Some(start - usize::from(line[..start].ends_with(b"*"))..end);
    }
    let is_member = line[..column].ends_with(b".") || line[..column].ends_with(b"->");
    let start = if is_member { postfix_start(line, column) } else { column + 2 * usize::from(is_step) };
    let stars = line[start..].iter().take_while(|&&byte| byte == b'*').count();
    Some(start..postfix_end(line, start + stars))
}

/// The `if (...)`, `for (...)`, `while (...)` or `switch (...)` that the column is in.
fn statement_head(line: &[u8], column: usize) -> Option<Range<usize>> {
    (0..=column).rev().filter(|&start| start == 0 || !is_word(line[start - 1])).find_map(|start| {
        let keywords = ["if", "for", "while", "switch"];
        let rest =
            keywords.iter().find_map(|word| line[start..].strip_prefix(word.as_bytes()))?.trim_ascii_start();
        let end = rest.starts_with(b"(").then(|| after_brackets(line, line.len() - rest.len()))?;
        (end > column).then_some(start..end)
    })
}

/// The floating-point literals of a line that have no suffix, and so are doubles.
pub fn double_literals(line: &str) -> Vec<String> {
    const CONSTANTS: [&str; 13] = [
        "M_E",
        "M_LOG2E",
        "M_LOG10E",
        "M_LN2",
        "M_LN10",
        "M_PI",
        "M_PI_2",
        "M_PI_4",
        "M_1_PI",
        "M_2_PI",
        "M_2_SQRTPI",
        "M_SQRT2",
        "M_SQRT1_2",
    ];
    let mut pieces = line.split("//").next().unwrap_or_default().split("/*");
    let first = pieces.next();
    let code: String =
        first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1))).collect();
    let in_number = |(index, byte): (usize, u8)| {
        let is_exponent = || {
            code.as_bytes()[..index].last_chunk().is_some_and(|&[digit, e]: &[u8; 2]| {
                (digit.is_ascii_digit() || digit == b'.') && e.eq_ignore_ascii_case(&b'e')
            })
        };
        if is_word(byte) || byte == b'.' || b"+-".contains(&byte) && is_exponent() {
            byte as char
        } else {
            ' '
        }
    };
    let words: String = code.bytes().enumerate().map(in_number).collect();
    let is_double = |word: &&str| {
        CONSTANTS.contains(word) || word.contains(['.', 'e', 'E']) && word.parse::<f64>().is_ok()
    };
    words.split_whitespace().filter(is_double).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::{access, double_literals, statement_head};

    #[test]
    fn an_access_is_found_from_any_column_that_clang_gives() {
        for (line, at, expected) in [
            ("sum += A[row * n + k] * B[k * n + col];", "B[", "B[k * n + col]"),
            ("  out[f(x)[1]].y -= 2;", "-=", "out[f(x)[1]].y"),
            ("a = 2 * p[i].pos.z + 1;", "z +", "p[i].pos.z"),
            ("x = node->next;", "next", "node->next"),
            ("for (;;) *(o + j) = 1;", "= 1", "*(o + j)"),
            ("x = 2 * *p;", "*p", "*p"),
            ("bins[v]++;", "++", "bins[v]"),
            ("++bins[v];", "++", "bins[v]"),
            ("atomic_inc(&bins[in[i]]);", "atomic", "atomic_inc(&bins[in[i]])"),
            ("x = a[i +", "a[", "a[i +"),
        ] {
            assert_eq!(&line[access(line.as_bytes(), line.find(at).unwrap()).unwrap()], expected);
        }
    }

    #[test]
    fn a_branch_is_the_head_of_its_statement() {
        let line = "for (int j = 0; j < n; j++) if (diff(j) && b) x = c ? 1 : 2;";
        let head = |at| statement_head(line.as_bytes(), line.find(at).unwrap()).map(|range| &line[range]);
        assert_eq!(head("for"), Some("for (int j = 0; j < n; j++)"));
        assert_eq!(head("&&"), Some("if (diff(j) && b)"));
        assert_eq!(head("c ?"), None);
    }

    #[test]
    fn only_literals_without_a_suffix_are_doubles() {
        let line = "y = 0.5 * v.s0 + 2.f - 1e-3 * M_PI + 3 + 1e-3f + e + M_PI_F * M_TILE /* 8.0 */; // 9.0";
        assert_eq!(double_literals(line), ["0.5", "1e-3", "M_PI"]);
    }
}
