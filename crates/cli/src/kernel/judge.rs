//! The simulator's two functions that judge a launch: one keeps it as it starts, and one compares a device's results
//! with it.

use std::ffi::{CString, c_char, c_void};
use std::ptr::null;

use anyhow::{Context, Result};
use clscope_verdict::{Comparison, Findings, Object, Request};

use super::arguments::Plan;
use super::device::{Device, succeeded};
use super::memory::Objects;
use super::results::Results;
use crate::failure::Failure;

type KeepNextLaunch = unsafe extern "C-unwind" fn(*const c_char) -> i32;
type Answer = unsafe extern "C" fn(*mut c_void, *const u8, usize);
type JudgeLaunch = unsafe extern "C-unwind" fn(*const c_char, *const *const u8, Answer, *mut c_void) -> i32;

/// The positions of the headers that a request lists.
pub fn owners<'a>(plan: &'a Plan) -> impl Iterator<Item = usize> + 'a {
    (0..plan.entries.len()).filter(|&position| plan.entries[position].owns_memory())
}

fn lacking() -> Failure {
    Failure::internal("the simulator cannot judge launches")
}

/// Has the simulator keep its next launch, which is to run on `objects`. The request gets its list of them here.
pub fn keep_next_launch(simulator: &Device, plan: &Plan, objects: &Objects, request: Request) -> Result<()> {
    let object = |position: usize| {
        let entry = &plan.entries[position];
        let name = entry.parameter.name.clone();
        Some(Object { handle: objects.handle(position)?, name, is_concurrent: entry.argument.concurrent })
    };
    let objects = owners(plan).map(object).collect::<Option<_>>().context("a header has no object")?;
    let request = CString::new(serde_json::to_vec(&Request { objects, ..request })?)?;
    // SAFETY: the type is that of the simulator's function, which takes a C string.
    let status = unsafe {
        simulator.extension::<KeepNextLaunch>(c"clKeepNextLaunchCLSCOPE").ok_or_else(lacking)?(
            request.as_ptr(),
        )
    };
    succeeded("clKeepNextLaunchCLSCOPE", status)
}

/// Compares `results` with those of the kept launch, which has ended. This changes the contents of its objects.
///
/// The comparison says of each of the file's headers whether the kernel can write it.
pub fn compare(
    simulator: &Device,
    plan: &Plan,
    objects: &Objects,
    results: &Results,
    findings: Findings,
) -> Result<Comparison> {
    unsafe extern "C" fn keep(answer: *mut c_void, bytes: *const u8, length: usize) {
        // SAFETY: the context is the vector below, and the simulator passes that many bytes.
        unsafe { (*answer.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(bytes, length)) };
    }
    let contents = |position: usize| {
        results.contents[position].as_deref().map(|bytes| objects.localized(position, bytes))
    };
    let contents: Vec<_> = owners(plan).map(contents).collect();
    let starts: Vec<_> =
        contents.iter().map(|bytes| bytes.as_ref().map_or(null(), |bytes| bytes.as_ptr())).collect();
    let (findings, mut answer) = (CString::new(serde_json::to_vec(&findings)?)?, Vec::<u8>::new());
    // SAFETY: the type is that of the simulator's function. Each object of the request has its pointer, to as many
    // bytes as its header gives.
    let status = unsafe {
        let judge = simulator.extension::<JudgeLaunch>(c"clJudgeLaunchCLSCOPE").ok_or_else(lacking)?;
        judge(findings.as_ptr(), starts.as_ptr(), keep, (&raw mut answer).cast())
    };
    succeeded("clJudgeLaunchCLSCOPE", status).map_err(Failure::internal)?;
    let comparison: Comparison = serde_json::from_slice(&answer).map_err(Failure::internal)?;

    let mut writable = vec![true; plan.entries.len()];
    owners(plan)
        .zip(&comparison.writable)
        .for_each(|(position, &is_writable)| writable[position] = is_writable);
    for position in 0..writable.len() {
        writable[position] = writable[plan.parent(plan.entries[position].argument).unwrap_or(position)];
    }
    Ok(Comparison { writable, ..comparison })
}
