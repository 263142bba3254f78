//! Reads the set of functions that `-e` names.

use std::collections::BTreeSet;

use clscope_opencl::{Class, Function};
use glob::{MatchOptions, Pattern};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{0}` matches no OpenCL function; give names, globs, or the classes all, {classes}", classes = class_names())]
pub struct SelectionError(String);

fn class_names() -> String {
    Class::NAMED.map(|(name, _)| name).join(", ")
}

/// The names of the functions in `set`: names, globs and classes, with commas between them. `!` takes an
/// item away, and at the very start it takes all of them away from everything, as in strace.
pub fn select(set: &str) -> Result<Vec<String>, SelectionError> {
    let set = set.strip_prefix("trace=").unwrap_or(set).trim();
    let is_inverted = set.starts_with('!');
    let mut chosen: BTreeSet<_> = Function::all().filter(|_| is_inverted).map(Function::name).collect();
    for item in set.split(',').map(str::trim) {
        for name in members(item.trim_start_matches('!'))? {
            if is_inverted || item.starts_with('!') {
                chosen.remove(name);
            } else {
                chosen.insert(name);
            }
        }
    }
    Ok(chosen.into_iter().map(str::to_owned).collect())
}

fn members(item: &str) -> Result<Vec<&'static str>, SelectionError> {
    let word = item.trim_start_matches(['%', '@']);
    let class = Class::NAMED.iter().find(|(name, _)| *name == word).map(|(_, class)| *class);
    let pattern = Pattern::new(if word == "all" { "*" } else { item }).ok();
    let is_member = |function: &Function| match (class, &pattern) {
        (Some(class), _) => function.is(class),
        (_, Some(pattern)) => pattern
            .matches_with(function.name(), MatchOptions { case_sensitive: false, ..MatchOptions::new() }),
        _ => false,
    };
    let members: Vec<_> = Function::all().filter(is_member).map(Function::name).collect();
    if members.is_empty() { Err(SelectionError(item.to_owned())) } else { Ok(members) }
}

#[cfg(test)]
mod tests {
    use super::{SelectionError, select};

    #[test]
    fn items_add_and_take_away() {
        assert_eq!(select("clFlush, clfinish").unwrap(), ["clFinish", "clFlush"]);
        assert_eq!(select("trace=%build,!clLink*").unwrap(), ["clBuildProgram", "clCompileProgram"]);
        assert_eq!(select("clEnqueue?[ei]??Buffer").unwrap(), ["clEnqueueFillBuffer", "clEnqueueReadBuffer"]);
    }

    #[test]
    fn a_class_goes_by_what_a_function_works_on() {
        assert_eq!(select("clCreateFrom*,clEnqueue*Objects*,!memory").unwrap(), [""; 0]);
        assert!(select("kernel").unwrap().iter().all(|name| !name.starts_with("clCreateProgram")));
    }

    #[test]
    fn a_leading_negation_covers_the_whole_set() {
        let (all, rest) = (select("all").unwrap(), select("!clFlush,clFinish").unwrap());
        let removed: Vec<_> = all.iter().filter(|name| !rest.contains(name)).collect();
        assert_eq!(removed, ["clFinish", "clFlush"]);
    }

    #[test]
    fn an_item_without_members_is_named() {
        assert_eq!(select("clFlush,clFinnish"), Err(SelectionError("clFinnish".into())));
        assert_eq!(select(""), Err(SelectionError(String::new())));
    }
}
