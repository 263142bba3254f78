//! Saves a few work-groups of a launch that `verify` has saved, with only the data that they use.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use clscope_output::replace;
use clscope_simfile::{Data, Object};
use clscope_verdict::Excerpt;

use super::arguments::Plan;
use super::judge::owners;
use super::results::Results;
use crate::output::files_under;

/// A launch with less data than this is small enough as it is.
const SMALL: u64 = 64 << 10;
/// An excerpt keeps at most one in so many of the launch's bytes.
const LEAST_REDUCTION: u64 = 4;
/// A buffer is cut at a multiple of the largest type's size.
const GRAIN: usize = 128;

/// Writes the excerpt into `folder`, unless it would be of little use. `results` are those of the whole launch.
pub fn save(folder: &Path, plan: &Plan, results: &Results, excerpt: &Excerpt) -> Result<()> {
    let size = |position: usize| plan.file.arguments[position].size as usize;
    let kept: Vec<(usize, Range<usize>)> = owners(plan)
        .zip(&excerpt.objects)
        .map(|(position, object)| match can_be_cut(plan, position) {
            true => (
                position,
                object.used.start..object.used.end.max(1).next_multiple_of(GRAIN).min(size(position)),
            ),
            false => (position, 0..size(position)),
        })
        .collect();
    let whole = owners(plan).map(size).sum::<usize>() as u64;
    if whole < SMALL
        || kept.iter().map(|(_, range)| range.len() as u64).sum::<u64>() > whole / LEAST_REDUCTION
    {
        return Ok(());
    }

    copy_sources(plan.file.folder(), folder)?;
    let mut file = plan.file.clone();
    (file.offset, file.global, file.local) = (excerpt.offset, excerpt.global, Some(excerpt.local));
    for ((position, range), object) in kept.into_iter().zip(&excerpt.objects) {
        let mut bytes = plan.bytes(&plan.entries[position])?.context("an object has no contents")?;
        bytes.truncate(range.end);
        bytes[..range.start].fill(0);
        let argument = &mut file.arguments[position];
        let name = argument.data.file().context("an object has no file")?.to_owned();
        replace(&folder.join(&name), &bytes)?;
        (argument.size, argument.data) = (bytes.len() as u64, Data::File(name.clone()));
        let Some(after) = &results.contents[position] else { continue };
        argument.results = Some(name.clone());
        if !object.stored.is_empty() {
            object.stored.iter().for_each(|run| bytes[run.clone()].copy_from_slice(&after[run.clone()]));
            replace(&folder.join(argument.results.insert(name.with_extension("results.bin"))), &bytes)?;
        }
    }
    let name = plan.file.path.file_name().context("the launch has no name")?;
    Ok(replace(&folder.join(name), file.to_string().as_bytes())?)
}

/// An image has its size in its shape, and other headers or pointers may lead past the part that is used.
fn can_be_cut(plan: &Plan, position: usize) -> bool {
    let is_parent = plan.file.arguments.iter().any(|other| plan.parent(other) == Some(position));
    plan.file.arguments[position].object == Object::Plain && !is_parent
}

/// Copies all that a saved launch has besides its data and its `.sim` file.
fn copy_sources(from: &Path, to: &Path) -> Result<()> {
    let is_data = |path: &Path| path.extension().is_some_and(|ending| ending == "bin" || ending == "sim");
    for file in files_under(from)? {
        let name = file.strip_prefix(from)?;
        if !is_data(name) || name.components().count() > 1 {
            replace(&to.join(name), &fs::read(&file)?)?;
        }
    }
    Ok(())
}
