//! The memory that one run of a launch has left.

use anyhow::Result;
use clscope_simfile::{Element, Object};

use super::arguments::{Entry, Plan};
use super::memory::Objects;

/// The author of the simulator's results.
pub const SIMULATOR: &str = "the simulator";

/// The `float` infinities, and the NaNs that processors make.
const MADE_NON_FINITE: [u64; 5] = [0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0xffc0_0000, 0x7fff_ffff];

/// The contents of each header that has memory of its own, where they are known.
pub struct Results {
    /// Who computed them, as a message names it.
    pub author: String,
    pub contents: Vec<Option<Vec<u8>>>,
}

impl Results {
    pub fn read(author: &str, plan: &Plan, objects: &Objects) -> Result<Self> {
        let read = |(position, entry): (usize, &Entry)| {
            entry.owns_memory().then(|| objects.read(plan, position)).transpose()
        };
        Ok(Self {
            author: author.to_owned(),
            contents: plan.entries.iter().enumerate().map(read).collect::<Result<_>>()?,
        })
    }

    /// Those that the file holds.
    pub fn saved(author: &str, plan: &Plan) -> Result<Self> {
        let read = |entry: &Entry| Ok(plan.result_bytes(entry)?.filter(|_| entry.owns_memory()));
        Ok(Self {
            author: author.to_owned(),
            contents: plan.entries.iter().map(read).collect::<Result<_>>()?,
        })
    }

    /// The contents of any header. An image that lies in a buffer has all of that buffer's.
    pub fn of(&self, plan: &Plan, position: usize) -> Option<&[u8]> {
        let argument = plan.entries[position].argument;
        let Some(parent) = plan.parent(argument) else { return self.contents[position].as_deref() };
        let whole = self.of(plan, parent)?;
        match argument.object {
            Object::Part { offset, .. } => whole.get(offset as usize..)?.get(..argument.size as usize),
            _ => Some(whole),
        }
    }

    /// Whether an object has a NaN or an infinity that it did not have before the launch.
    pub fn has_new_non_finite(&self, plan: &Plan) -> Result<bool> {
        for (entry, after) in plan.entries.iter().zip(&self.contents) {
            let Some(after) = after else { continue };
            let (element, before) =
                (entry.element(), plan.bytes(entry)?.unwrap_or_else(|| vec![0; after.len()]));
            let size = if element.is_float() { element.size() } else { 4 };
            let is_non_finite = |bytes: &[u8]| match element {
                _ if element.is_float() => !element.to_float(element.bits(bytes)).is_finite(),
                // This may be a struct, whose negative integers look like NaNs.
                Element::Char | Element::UChar => MADE_NON_FINITE.contains(&Element::UInt.bits(bytes)),
                // The last of those is also `INT_MAX`.
                _ => MADE_NON_FINITE[..4].contains(&Element::UInt.bits(bytes)),
            };
            let mut pairs = after.chunks_exact(size).zip(before.chunks_exact(size));
            if pairs.any(|(after, before)| after != before && is_non_finite(after)) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
