//! Parses an expression by precedence climbing, and binds its names.

use clscope_ir::Numeric;

use super::lexer::{Token, tokens};
use super::{Expression, Number, Query, Scope, Type};
use crate::Result;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];

/// These say nothing about a value, and an address alone tells its space.
const QUALIFIERS: [&str; 8] =
    ["const", "volatile", "restrict", "global", "local", "constant", "private", "generic"];

impl Expression {
    pub fn parse(text: &str, scope: Scope<'_>) -> Result<Self> {
        let mut parser = Parser { rest: &tokens(text)?, scope };
        let expression = parser.conditional()?;
        if parser.rest.is_empty() { Ok(expression) } else { Err(parser.expected("an operator")) }
    }
}

struct Parser<'p> {
    rest: &'p [(Token<'p>, &'p str)],
    scope: Scope<'p>,
}

impl<'p> Parser<'p> {
    fn expected(&self, what: &str) -> String {
        match self.rest.first() {
            Some((_, text)) => format!("expected {what} before `{text}`"),
            None => format!("expected {what} at the end"),
        }
    }

    /// Takes the next token if `accept` makes something of it.
    fn take<T>(&mut self, accept: impl FnOnce(Token<'p>) -> Option<T>) -> Option<T> {
        let ((token, _), rest) = self.rest.split_first()?;
        accept(*token).inspect(|_| self.rest = rest)
    }

    fn symbol(&mut self, among: &[&str]) -> Option<&'static str> {
        self.take(|token| {
            if let Token::Symbol(symbol) = token { among.contains(&symbol).then_some(symbol) } else { None }
        })
    }

    fn name_if(&mut self, accept: impl FnOnce(&str) -> bool) -> Option<&'p str> {
        self.take(|token| if let Token::Name(name) = token { accept(name).then_some(name) } else { None })
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        self.symbol(&[symbol]).map(drop).ok_or_else(|| self.expected(&format!("`{symbol}`")))
    }

    fn enclosed(&mut self, closer: &str) -> Result<Expression> {
        let inner = self.conditional()?;
        self.expect(closer).map(|()| inner)
    }

    fn conditional(&mut self) -> Result<Expression> {
        let condition = self.binary(0)?;
        if self.symbol(&["?"]).is_none() {
            return Ok(condition);
        }
        Ok(Expression::Conditional(Box::new([condition, self.enclosed(":")?, self.conditional()?])))
    }

    fn binary(&mut self, loosest: usize) -> Result<Expression> {
        let mut left = self.unary()?;
        while let Some((level, operator)) =
            (loosest..LEVELS.len()).find_map(|level| Some((level, self.symbol(LEVELS[level])?)))
        {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Expression> {
        if let Some(operator) = self.symbol(&["-", "+", "!", "~", "*", "&"]) {
            return Ok(Expression::Unary(operator, Box::new(self.unary()?)));
        }
        if self.name_if(|name| name == "sizeof").is_some() {
            let size = |ty: Type| Number::integer(Numeric::ULong, ty.size(self.scope.module).into());
            return match self.peek_type() {
                Some((ty, rest)) => {
                    let size = size(ty);
                    self.rest = rest;
                    Ok(Expression::Literal(size))
                }
                None => Ok(Expression::SizeOf(Box::new(self.unary()?))),
            };
        }
        if let Some((ty, rest)) = self.peek_type() {
            self.rest = rest;
            return Ok(Expression::Cast(ty, Box::new(self.unary()?)));
        }
        self.postfix()
    }

    /// The type in parentheses that comes next, if one does, and the tokens after it.
    fn peek_type(&self) -> Option<(Type, &'p [(Token<'p>, &'p str)])> {
        let mut ahead = Parser { ..*self };
        ahead.symbol(&["("])?;
        let mut words = Vec::new();
        // A variable hides a type's name, but not a tag.
        let is_tag = |words: &[&str]| matches!(words.last(), Some(&("struct" | "union" | "enum")));
        while let Some(word) = ahead.name_if(|name| is_tag(&words) || self.scope.variable(name).is_none()) {
            words.push(word);
        }
        words.retain(|word| *word != "signed" && !QUALIFIERS.contains(&word.trim_start_matches("__")));
        let mut ty = match words[..] {
            ["void"] => None,
            ["unsigned"] => self.scope.named_type("uint"),
            ["unsigned", name] => Some(self.scope.named_type(&format!("u{name}"))?),
            _ => Some(self.scope.named_type(&words.join(" "))?),
        };
        while ahead.symbol(&["*"]).is_some() {
            ty = Some(Type::Pointer(ty.map(Box::new)));
        }
        ahead.symbol(&[")"])?;
        Some((ty?, ahead.rest))
    }

    fn postfix(&mut self) -> Result<Expression> {
        let mut operand = self.primary()?;
        while let Some(operator) = self.symbol(&["[", ".", "->"]) {
            if operator == "[" {
                operand = Expression::Index(Box::new([operand, self.enclosed("]")?]));
                continue;
            }
            if operator == "->" {
                operand = Expression::Unary("*", Box::new(operand));
            }
            let member = self.name_if(|_| true).ok_or_else(|| self.expected("a member's name"))?;
            operand = Expression::Member(Box::new(operand), member.to_owned());
        }
        Ok(operand)
    }

    fn primary(&mut self) -> Result<Expression> {
        if self.symbol(&["("]).is_some() {
            return self.enclosed(")");
        }
        if let Some(number) =
            self.take(|token| if let Token::Number(number) = token { Some(number) } else { None })
        {
            return Ok(Expression::Literal(number));
        }
        let name = self.name_if(|_| true).ok_or_else(|| self.expected("a value"))?;
        if self.symbol(&["("]).is_some() {
            let query = match name {
                "get_global_id" => Query::Global,
                "get_local_id" => Query::Local,
                "get_group_id" => Query::Group,
                _ => {
                    return Err(format!(
                        "cannot call `{name}`, only get_global_id, get_local_id and get_group_id"
                    ));
                }
            };
            return Ok(Expression::Query(query, Box::new(self.enclosed(")")?)));
        }
        let variable = self.scope.variable(name).map(Expression::Variable);
        let known = variable.or_else(|| self.scope.constant(name).map(Expression::Literal));
        known
            .ok_or_else(|| format!("not found: no `{name}` is in scope at line {}", self.scope.location.line))
    }
}
