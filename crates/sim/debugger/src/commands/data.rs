//! The commands that print values.

use clscope_engine::observe::{self, Member};
use clscope_ir::{Numeric, Scalar};

use super::Pause;
use crate::Result;
use crate::expression::{Expression, Item, Number, Radix, Scope, show_numbers};
use crate::session::Ids;

/// Splits `/x EXPR`.
fn split_radix(text: &str) -> Result<(Radix, &str)> {
    let (radix, rest) = match text.strip_prefix('/').map(|rest| rest.split_once(' ').unwrap_or((rest, ""))) {
        None => (Radix::Decimal, text),
        Some(("x", rest)) => (Radix::Hexadecimal, rest.trim()),
        Some((other, _)) => return Err(format!("There is no format /{other}, only /x.")),
    };
    if rest.is_empty() { Err("Give an expression to print.".to_owned()) } else { Ok((radix, rest)) }
}

/// What a function has returned. The IR does not say whether an integer is signed, so both are shown.
pub fn show_result(value: &observe::Value) -> String {
    let read_as = |signed: bool| {
        let fits = |numeric: &Numeric| {
            numeric.scalar() == value.scalar && (numeric.is_signed() == signed || numeric.is_float())
        };
        let fallback = if value.scalar == Scalar::Bool { Numeric::Bool } else { Numeric::ULong };
        let numeric = Numeric::ALL.into_iter().find(fits).unwrap_or(fallback);
        let numbers =
            value.components.iter().map(|it| Number { numeric, bits: it.value, undefined: it.undefined });
        let radix = if value.scalar.is_pointer() { Radix::Hexadecimal } else { Radix::Decimal };
        show_numbers(&numbers.collect::<Vec<_>>(), radix)
    };
    match [true, false].map(read_as) {
        [signed, unsigned] if signed != unsigned => {
            format!("Value returned: {signed} ({unsigned} if unsigned)")
        }
        [either, _] => format!("Value returned: {either}"),
    }
}

impl Pause<'_, '_> {
    pub(super) fn print(&self, text: &str) -> Result<()> {
        let (radix, text) = split_radix(text)?;
        let parse = |text| Expression::parse(text, self.scope());
        // Oclgrind's `print a b[1]` prints each word.
        let is_operand = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || c == '_');
        let is_list = text.split_whitespace().all(is_operand) && parse(text).is_err();
        for text in if is_list { text.split_whitespace().collect() } else { vec![text] } {
            let shown = parse(text).and_then(|expression| self.item().print(&expression, radix));
            self.say(format_args!("{text} = {}", shown.unwrap_or_else(|error| error)));
        }
        Ok(())
    }

    pub(super) fn print_across_group(&self, text: &str) -> Result<()> {
        let (radix, text) = split_radix(text)?;
        let expression =
            Expression::parse(text, self.scope()).map_err(|error| format!("{text} = {error}"))?;
        let (group, function) = (self.view.work_item(self.member).group, self.selected().function);
        let value_in = |member: Member, id| {
            let stack = self.view.stack(member);
            if stack.is_empty() {
                "<finished>".to_owned()
            } else if !self.session.running.contains(&id) {
                "<not started>".to_owned()
            } else if stack.iter().all(|frame| frame.function != function) {
                format!("<not in {}>", self.module().functions[function].name)
            } else {
                Item { member, ..self.item() }
                    .print(&expression, radix)
                    .unwrap_or_else(|error| format!("<{error}>"))
            }
        };
        let items = self.view.members().into_iter().map(|member| (member, self.view.work_item(member)));
        let rows: Vec<_> = items
            .filter(|(_, item)| item.group == group)
            .map(|(member, item)| (Ids(item.global), value_in(member, item.global)))
            .collect();
        for alike in rows.chunk_by(|a, b| a.1 == b.1) {
            match alike {
                [(first, value), .., (last, _)] => {
                    self.say(format_args!("{first} to {last}: {text} = {value}"))
                }
                _ => self.say(format_args!("{}: {text} = {}", alike[0].0, alike[0].1)),
            }
        }
        Ok(())
    }

    /// The names and values of a frame's parameters, or else of its other variables that are in scope.
    pub(super) fn variables(&self, scope: Scope<'_>, parameters: bool) -> Vec<(String, String)> {
        let module = scope.module;
        let mut handles = scope.of_function();
        handles.retain(|&handle| module.variables[handle].parameter.is_some() == parameters);
        handles.sort_by_key(|&handle| {
            (module.variables[handle].parameter, module.variables[handle].declared.line)
        });
        let describe = |handle| {
            let shown = self.item().print(&Expression::Variable(handle), Radix::Decimal);
            (module.variables[handle].name.clone(), shown.unwrap_or_else(|error| format!("<{error}>")))
        };
        handles.into_iter().map(describe).collect()
    }

    pub(super) fn print_variables(&self, parameters: bool) {
        let variables = self.variables(self.scope(), parameters);
        variables.iter().for_each(|(name, value)| self.say(format_args!("{name} = {value}")));
        if variables.is_empty() {
            self.say(if parameters { "No arguments." } else { "No locals." });
        }
    }
}
