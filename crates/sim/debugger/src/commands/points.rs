//! The commands that set, list and delete breakpoints and watchpoints.

use super::{Pause, number};
use crate::Result;
use crate::breakpoints::{Breakpoint, Target};
use crate::expression::Expression;
use crate::watchpoints::Watchpoint;

/// Splits `PLACE if CONDITION`.
fn split_condition(text: &str) -> (&str, Option<&str>) {
    let is_keyword = |&(at, _): &(usize, &str)| {
        text[..at].chars().next_back().is_none_or(char::is_whitespace)
            && text[at + 2..].chars().next().is_none_or(|next| next.is_whitespace() || next == '(')
    };
    match text.match_indices("if").find(is_keyword) {
        Some((at, _)) => (text[..at].trim(), Some(text[at + 2..].trim())),
        None => (text, None),
    }
}

impl Pause<'_, '_> {
    pub(super) fn set_breakpoint(&mut self, text: &str) -> Result<()> {
        let (place, condition) = split_condition(text);
        let place = self.place(place)?;
        let (file, outline) = (&self.module().files[place.file], &self.session.outline);
        let target = match place.function {
            Some(name) => Target::Function(name.to_owned()),
            None => {
                let line = outline.line_with_code(place.file, place.line).filter(|_| place.line != 0);
                let missing =
                    || format!("Invalid line number. {} has no code at line {}.", file.name, place.line);
                Target::Line(file.clone(), line.ok_or_else(missing)?)
            }
        };
        let mut breakpoint = Breakpoint { number: 0, target, condition: condition.map(str::to_owned) };
        for (_, trap) in breakpoint.traps(outline) {
            trap.condition.transpose().map_err(|error| format!("Invalid condition: {error}."))?;
        }
        breakpoint.number = self.session.desk.breakpoints.next_number();
        self.say(&breakpoint);
        self.session.desk.breakpoints.all.push(breakpoint);
        self.rearm();
        Ok(())
    }

    pub(super) fn watch(&mut self, text: &str) -> Result<()> {
        let watchpoint = Expression::parse(text, self.scope())
            .and_then(|expression| Watchpoint::new(text, expression, self.selected().function, &self.item()));
        let mut watchpoint = watchpoint.map_err(|error| format!("Cannot watch that: {error}."))?;
        watchpoint.number = self.session.desk.breakpoints.next_number();
        self.say(&watchpoint);
        self.session.watchpoints.push(watchpoint);
        Ok(())
    }

    pub(super) fn delete(&mut self, text: &str) -> Result<()> {
        let numbers = text.split_whitespace().map(|word| number(word, "breakpoint number"));
        let numbers: Vec<u32> = numbers.collect::<Result<_>>()?;
        let (desk, watchpoints) = (&mut self.session.desk, &mut self.session.watchpoints);
        let known: Vec<_> = desk
            .breakpoints
            .all
            .iter()
            .map(|it| it.number)
            .chain(watchpoints.iter().map(|it| it.number))
            .collect();
        if let Some(unknown) = numbers.iter().find(|number| !known.contains(number)) {
            return Err(format!("Breakpoint not found: {unknown}."));
        }
        let all = numbers.is_empty() && desk.console.confirm("Delete all breakpoints?");
        let stays = |number| !all && !numbers.contains(&number);
        desk.breakpoints.all.retain(|breakpoint| stays(breakpoint.number));
        watchpoints.retain(|watchpoint| stays(watchpoint.number));
        self.rearm();
        Ok(())
    }

    pub(super) fn list_points(&self) {
        let (breakpoints, watchpoints) = (&self.session.desk.breakpoints.all, &self.session.watchpoints);
        breakpoints.iter().for_each(|breakpoint| self.say(breakpoint));
        watchpoints.iter().for_each(|watchpoint| self.say(watchpoint));
        if breakpoints.is_empty() && watchpoints.is_empty() {
            self.say("No breakpoints or watchpoints.");
        }
    }

    fn rearm(&mut self) {
        self.session.traps = self.session.desk.breakpoints.traps(&self.session.outline);
    }
}
