//! The race detector against an exact oracle.
//!
//! The detector keeps a summary of each byte's history, so it need not name every racing pair. But each
//! pair that it names must race, and it must name one for each buffer that has any. The exception
//! is one that it documents: of many readers it keeps two, and atomics may have ordered just those.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::racy_kernel::{RacyKernel, Statement};
use crate::{for_each_seed, race_oracle};

/// The two statements of a race, the earlier first.
fn pair(finding: &Value) -> Option<(usize, usize)> {
    let statement = |place: &Value| (place["line"].as_u64()? as usize).checked_sub(1);
    let (one, other) = (statement(finding)?, statement(&finding["related"][0])?);
    (finding["kind"] == "data-race").then_some((one.min(other), one.max(other)))
}

#[test]
fn reported_races_are_real_and_no_racy_buffer_is_missed() {
    let (mut racy_buffers, mut all_buffers) = (0, 0);
    for_each_seed("races", 0..40, |seed, sandbox| {
        let kernel = RacyKernel::random(seed);
        let mut flags = vec!["--build-options=-cl-std=CL3.0", "--no-uninitialized"];
        flags.extend((!kernel.stores_distinct_values()).then_some("--uniform-writes"));
        let (_, findings) = kernel.case().simulate(sandbox, seed, &flags)?;
        let real = race_oracle::races(&kernel);
        if let Some(wrong) = findings.iter().find(|finding| {
            !pair(finding).is_some_and(|pair| real.iter().any(|race| race.statements == pair))
        }) {
            return Err(format!("with {flags:?}, a false report: {wrong}"));
        }
        let buffer = |statement: usize| match &kernel.statements[statement] {
            Statement::Access(access) => Some(access.buffer),
            _ => None,
        };
        let reported: BTreeSet<_> = findings.iter().filter_map(|finding| buffer(pair(finding)?.0)).collect();
        racy_buffers += reported.len();
        all_buffers += (0..kernel.statements.len()).filter_map(buffer).collect::<BTreeSet<_>>().len();
        let findable = real.iter().filter(|race| !(race.is_crowded && kernel.hands_over()));
        match findable
            .map(|race| race.statements)
            .find(|race| buffer(race.0).is_some_and(|buffer| !reported.contains(&buffer)))
        {
            Some((first, second)) => {
                Err(format!("with {flags:?}, lines {} and {} race unreported", first + 1, second + 1))
            }
            None => Ok(()),
        }
    });
    assert!(0 < racy_buffers && racy_buffers < all_buffers, "{racy_buffers} of {all_buffers} buffers race");
}
