//! `allocation-in-loop`: memory was freed and memory of about its size allocated again, over and over.
//!
//! Sizes count as alike up to a factor of two. Sub-buffers, and buffers over the program's own arrays, allocate
//! nothing and do not count.

use std::collections::BTreeMap;

use super::evidence::{Draft, Evidence, LocalAdvice, Occurrences};
use crate::Rule;
use crate::live_objects::Storage;
use crate::observed::DecodedCall;
use crate::units::{bytes, count, duration};

/// How often freeing must be followed by allocating.
const MIN_ROUNDS: u64 = 8;

/// The allocations of one class of sizes.
#[derive(Default)]
struct Class {
    /// How many have been freed, and not made up for by later allocations.
    spare: u64,
    was_last_freed: bool,
    rounds: u64,
    /// The allocations that could have reused a spare one.
    avoidable: Occurrences,
    bytes: u64,
    freeing_ns: u64,
}

#[derive(Default)]
pub struct Allocations {
    /// By the size's logarithm.
    classes: BTreeMap<u32, Class>,
}

impl Allocations {
    fn class(&mut self, decoded: &DecodedCall, storage: &Storage) -> Option<&mut Class> {
        let logarithm =
            storage.own_bytes().checked_ilog2().filter(|_| decoded.is_shown && !storage.is_borrowed)?;
        Some(self.classes.entry(logarithm).or_default())
    }

    pub fn allocated(&mut self, decoded: &DecodedCall, storage: &Storage) {
        if let Some(class) = self.class(decoded, storage).filter(|class| class.spare > 0) {
            class.spare -= 1;
            class.rounds += u64::from(std::mem::take(&mut class.was_last_freed));
            class.avoidable.add_call(decoded);
            class.bytes = class.bytes.saturating_add(storage.bytes);
        }
    }

    pub fn freed(&mut self, decoded: &DecodedCall, storage: &Storage) {
        if let Some(class) = self.class(decoded, storage) {
            class.spare += 1;
            class.was_last_freed = true;
            class.freeing_ns = class.freeing_ns.saturating_add(decoded.call.duration_ns());
        }
    }

    pub fn finish(self, evidence: &Evidence) -> Option<LocalAdvice> {
        let cost = |class: &Class| class.avoidable.host_ns.saturating_add(class.freeing_ns);
        let mut classes: Vec<_> =
            self.classes.into_values().filter(|class| class.rounds >= MIN_ROUNDS).collect();
        classes.sort_by_key(|class| std::cmp::Reverse(cost(class)));
        let mut all = classes.first()?.avoidable.clone();
        classes[1..].iter().for_each(|class| all.include_calls(&class.avoidable));
        let at_stake_ns = classes.iter().map(cost).fold(0, u64::saturating_add);
        let describe = |class: &Class| {
            let (number, size) = (count(class.avoidable.count), bytes(class.bytes / class.avoidable.count));
            format!("{number} of about {size}, which took {} to allocate and free", duration(cost(class)))
        };
        let draft = Draft {
            rule: Rule::AllocationInLoop,
            subject: String::new(),
            message: format!(
                "{} allocations replaced memory of about their size that had been freed",
                count(all.count)
            ),
            evidence: classes.iter().take(3).map(describe).collect(),
            fix: "Allocate before the loop and reuse the buffers, or keep a pool. \
                  Most drivers also spend time on a new buffer at its first use."
                .to_owned(),
            at_stake_ns,
        };
        evidence.matters(all.count, at_stake_ns).then(|| all.report(evidence, draft))
    }
}
