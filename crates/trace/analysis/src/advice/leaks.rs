//! `leaked-object`: a process ran its exit handlers and still held references.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clscope_handles::Entry;
use clscope_opencl::ObjectKind;

use super::evidence::{Evidence, LocalAdvice, MAX_PLACES};
use crate::live_objects::{CountChange, LiveObject, LiveObjects, Name};
use crate::units::{bytes, count, counted};
use crate::{Advice, Instances, Rule};

/// How many objects have their histories told.
const MAX_HISTORIES: usize = 4;

pub fn find(evidence: &Evidence, objects: &LiveObjects) -> Option<LocalAdvice> {
    let mut leaked: Vec<_> = objects.unreleased().collect();
    // USM is all that a SYCL program frees itself.
    if !leaked.is_empty() && launches_sycl_kernels(evidence) {
        leaked.retain(|held| matches!(held.value.name, Name::Shared(_)));
    }
    leaked.sort_by_key(|held| {
        (Reverse(held.value.storage.own_bytes()), held.value.creation.place.span, name(held))
    });
    let mut kinds: BTreeMap<&str, u64> = BTreeMap::new();
    // One object of each kind is shown before a second of any kind.
    let rank_in_kind = |held| *kinds.entry(noun(held)).and_modify(|count| *count += 1).or_insert(1);
    let mut ranked: Vec<_> = leaked.iter().copied().map(rank_in_kind).zip(leaked.iter().copied()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);

    let total = leaked.len() as u64;
    let subject = match leaked.as_slice() {
        [] => return None,
        [only] => format!("{} was", name(only)),
        _ => {
            let kinds: Vec<_> = kinds.iter().map(|(noun, &count)| counted(count, noun)).collect();
            let at_least = if objects.has_overflowed { "at least " } else { "" };
            format!("{at_least}{} objects ({}) were", count(total), kinds.join(", "))
        }
    };
    let holding = match leaked.iter().map(|held| held.value.storage.own_bytes()).fold(0, u64::saturating_add)
    {
        0 => String::new(),
        total => format!(", holding {}", bytes(total)),
    };
    let mut instances = Instances::default();
    leaked.iter().for_each(|held| instances.add(held.value.creation.place));
    let advice = Advice {
        source: None,
        rule: Rule::LeakedObject,
        message: format!("{subject} never released{holding}"),
        evidence: ranked.iter().take(MAX_HISTORIES).flat_map(|(_, held)| history(evidence, held)).collect(),
        fix: "Release each object once for its creation and once for each retain. \
              An event that an enqueue returns counts too; pass NULL if it is not needed."
            .to_owned(),
        at_stake_ns: 0,
        count: total,
        places: ranked.iter().take(MAX_PLACES).map(|(_, held)| held.value.creation.place).collect(),
        instances: vec![instances],
    };
    Some(LocalAdvice { subject: String::new(), advice })
}

fn launches_sycl_kernels(Evidence { model, commands, .. }: &Evidence) -> bool {
    commands
        .clone()
        .any(|index| clscope_names::is_sycl_kernel(model.texts.symbol(model.commands.get(index).name)))
}

fn name(held: &Entry<LiveObject>) -> String {
    match &held.value.name {
        Name::Object(object) => object.to_string(),
        Name::Shared(number) => format!("svm#{number}"),
    }
}

fn noun(held: &Entry<LiveObject>) -> &'static str {
    match &held.value.name {
        Name::Object(object) if object.kind == ObjectKind::Memory => "memory object",
        Name::Object(object) => object.kind.label(),
        Name::Shared(_) => "SVM allocation",
    }
}

fn history(evidence: &Evidence, held: &Entry<LiveObject>) -> Vec<String> {
    let tell = |change: &CountChange| {
        format!("{} {}", change.function.name(), evidence.locate(change.place, change.stack))
    };
    let size = if held.value.storage.bytes > 0 {
        format!(" ({})", bytes(held.value.storage.bytes))
    } else {
        String::new()
    };
    let mut lines = vec![format!("{}{size}: made by {}", name(held), tell(&held.value.creation))];
    lines.extend(
        held.value.changes.iter().map(|change| format!("  {}: count {}", tell(change), change.references)),
    );
    if let untold @ 1.. = held.value.change_count - held.value.changes.len() as u64 {
        lines.push(format!("  {} later: count {}", counted(untold, "call"), held.references));
    }
    lines
}
