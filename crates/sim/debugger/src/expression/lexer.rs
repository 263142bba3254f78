//! Cuts an expression into tokens.

use clscope_ir::Numeric;

use super::Number;
use crate::Result;

/// This also bounds the depth of recursion in parsing and evaluation.
const MAX_TOKENS: usize = 200;

/// The longer ones come first.
const SYMBOLS: [&str; 29] = [
    "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "%", "<", ">", "&", "|", "^",
    "~", "!", "?", ":", "(", ")", "[", "]", ".", "@",
];

#[derive(Clone, Copy)]
pub enum Token<'t> {
    Name(&'t str),
    Number(Number),
    Symbol(&'static str),
}

/// Each token with its text.
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, &str)>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        if tokens.len() == MAX_TOKENS {
            return Err(format!("an expression can have at most {MAX_TOKENS} tokens"));
        }
        let (token, length) =
            if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
                let word = &rest[..number_length(rest)];
                (Token::Number(number(word).ok_or_else(|| format!("`{word}` is not a number"))?), word.len())
            } else if is_word(first) {
                let word = &rest[..rest.find(|c| !is_word(c)).unwrap_or(rest.len())];
                (Token::Name(word), word.len())
            } else if let [b'\'', character, b'\'', ..] = rest.as_bytes() {
                (Token::Number(Number::integer(Numeric::Int, (*character).into())), 3)
            } else if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
                (Token::Symbol(symbol), symbol.len())
            } else if first == '=' {
                return Err("the debugger does not assign; `==` compares".to_owned());
            } else {
                return Err(format!("unexpected `{first}`"));
            };
        tokens.push((token, &rest[..length]));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

fn number_length(text: &str) -> usize {
    let is_decimal = !text.starts_with("0x") && !text.starts_with("0X");
    let belongs = |&(at, character): &(usize, char)| {
        let signs_exponent = is_decimal && matches!(character, '+' | '-') && text[..at].ends_with(['e', 'E']);
        is_word(character) || character == '.' || signs_exponent
    };
    text.char_indices().find(|next| !belongs(next)).map_or(text.len(), |(at, _)| at)
}

fn number(word: &str) -> Option<Number> {
    let word = word.to_ascii_lowercase();
    let hexadecimal = word.strip_prefix("0x");
    if hexadecimal.is_none() && word.contains(['.', 'e']) {
        let (digits, numeric) = match word.split_at_checked(word.len() - 1)? {
            (digits, "f") => (digits, Numeric::Float),
            (digits, "h") => (digits, Numeric::Half),
            _ => (word.as_str(), Numeric::Double),
        };
        return Some(Number::real(numeric, digits.parse().ok()?));
    }
    let radix = match hexadecimal {
        Some(_) => 16,
        None if word.starts_with('0') => 8,
        None => 10,
    };
    let digits = hexadecimal.unwrap_or(&word).trim_end_matches(['u', 'l']);
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let (is_unsigned, is_long) = (word.contains('u'), word.contains('l'));
    let allowed = [
        (Numeric::Int, !is_unsigned && !is_long),
        (Numeric::UInt, !is_long && (is_unsigned || radix != 10)),
        (Numeric::Long, !is_unsigned),
        (Numeric::ULong, true),
    ];
    let candidates = allowed.into_iter().filter(|(_, is_allowed)| *is_allowed);
    candidates.map(|(numeric, _)| Number::integer(numeric, value)).find(|number| number.as_integer() == value)
}
