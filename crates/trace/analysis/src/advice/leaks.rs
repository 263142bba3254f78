//! `leaked-object`: a process ran its exit handlers and still held references.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clscope_opencl::ObjectKind;

use super::{Evidence, Finding, MAX_PLACES};
use crate::read::{Held, Ledger, Name, Step};
use crate::units::{bytes, count, counted};
use crate::{Advice, Rule};

/// How many objects have their histories told.
const MAX_HISTORIES: usize = 4;

pub fn find(evidence: &Evidence, ledger: &Ledger) -> Option<Finding> {
    let mut leaked: Vec<_> = ledger.held().collect();
    leaked.sort_by_key(|held| (Reverse(held.storage.own_bytes()), held.birth.place.span, name(held)));
    let mut kinds: BTreeMap<&str, u64> = BTreeMap::new();
    // The first of each kind goes before the second of any.
    let rank_in_kind = |held| *kinds.entry(noun(held)).and_modify(|count| *count += 1).or_insert(1);
    let mut ranked: Vec<_> = leaked.iter().copied().map(rank_in_kind).zip(leaked.iter().copied()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);

    let total = leaked.len() as u64;
    let subject = match leaked.as_slice() {
        [] => return None,
        [only] => format!("{} was", name(only)),
        _ => {
            let kinds: Vec<_> = kinds.iter().map(|(noun, &count)| counted(count, noun)).collect();
            let at_least = if ledger.has_overflowed { "at least " } else { "" };
            format!("{at_least}{} objects ({}) were", count(total), kinds.join(", "))
        }
    };
    let holding = match leaked.iter().map(|held| held.storage.own_bytes()).fold(0, u64::saturating_add) {
        0 => String::new(),
        total => format!(", holding {}", bytes(total)),
    };
    let advice = Advice {
        rule: Rule::LeakedObject,
        message: format!("{subject} never released{holding}"),
        evidence: ranked.iter().take(MAX_HISTORIES).flat_map(|(_, held)| history(evidence, held)).collect(),
        fix: "Release each object once for its creation and once for each retain. \
              An event that an enqueue returns counts too; pass NULL if it is not needed."
            .to_owned(),
        at_stake_ns: 0,
        count: total,
        places: ranked.iter().take(MAX_PLACES).map(|(_, held)| held.birth.place).collect(),
    };
    Some(Finding { subject: String::new(), advice })
}

fn name(held: &Held) -> String {
    match &held.name {
        Name::Object(object) => object.to_string(),
        Name::Shared(number) => format!("svm#{number}"),
    }
}

fn noun(held: &Held) -> &'static str {
    match &held.name {
        Name::Object(object) if object.kind == ObjectKind::Memory => "memory object",
        Name::Object(object) => object.kind.label(),
        Name::Shared(_) => "SVM allocation",
    }
}

fn history(evidence: &Evidence, held: &Held) -> Vec<String> {
    let tell = |step: &Step| format!("{} {}", step.function.name(), evidence.locate(step.place, step.stack));
    let size =
        if held.storage.bytes > 0 { format!(" ({})", bytes(held.storage.bytes)) } else { String::new() };
    let mut lines = vec![format!("{}{size}: made by {}", name(held), tell(&held.birth))];
    lines.extend(held.steps.iter().map(|step| format!("  {}: count {}", tell(step), step.references)));
    if let untold @ 1.. = held.step_count - held.steps.len() as u64 {
        lines.push(format!("  {} later: count {}", counted(untold, "call"), held.references));
    }
    lines
}
