//! Finds the allocations that a launch can reach by following pointers.
//!
//! SYCL's runtime declares that each kernel may use every USM allocation. Which ones it can really use shows only in
//! the contents of its memory, which are not known when the launch is enqueued. So the others are read too, as
//! *candidates*, and only those that a chain of pointers leads to are saved.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use clscope_simfile::SimFile;

use crate::allocations::Allocation;

/// The most bytes of candidates to read for one launch, and the most of them.
const MAX_CANDIDATE_BYTES: u64 = 256 << 20;
const MAX_CANDIDATES: usize = 1024;

/// The name of each file of a launch's memory, with its bytes.
type Contents<'a> = Vec<(&'a str, &'a [u8])>;

/// The allocations that the launch may use although no argument points to them, by their first address.
#[derive(Default)]
pub struct Candidates(BTreeMap<u64, Candidate>);

struct Candidate {
    end: u64,
    /// The file of its contents, unless it is past the limits and is not read.
    file: Option<String>,
}

/// The aligned words of `bytes`, any of which may be a pointer.
pub fn words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word))
}

impl Candidates {
    /// Has `read` add as many of `allocations` as the limits allow, the small ones first. It gives the file's name.
    pub fn new(
        mut allocations: Vec<Allocation>,
        mut read: impl FnMut(Allocation) -> Result<String, String>,
    ) -> Result<Self, String> {
        allocations.sort_by_key(|allocation| allocation.bytes);
        let mut total = 0_u64;
        let candidates = allocations.into_iter().enumerate().map(|(count, allocation)| {
            total = total.saturating_add(allocation.bytes);
            let file = (count < MAX_CANDIDATES && total <= MAX_CANDIDATE_BYTES).then(|| read(allocation));
            Ok((
                allocation.start,
                Candidate { end: allocation.start + allocation.bytes, file: file.transpose()? },
            ))
        });
        candidates.collect::<Result<_, _>>().map(Self)
    }

    /// Takes the candidates that the launch cannot reach out of `file`, and out of the `contents` that were read for it.
    pub fn keep_reachable<'a>(
        &self,
        file: &mut SimFile,
        contents: Contents<'a>,
    ) -> Result<Contents<'a>, String> {
        let Some(((&lowest, _), (_, highest))) = self.0.first_key_value().zip(self.0.last_key_value()) else {
            return Ok(contents);
        };
        let names: HashSet<_> = self.0.values().filter_map(|candidate| candidate.file.as_deref()).collect();
        let (unreached, mut reached): (Vec<_>, Vec<_>) =
            contents.into_iter().partition(|(name, _)| names.contains(name));
        let (mut unreached, mut searched) = (HashMap::<_, _>::from_iter(unreached), 0);
        while let Some(&(_, bytes)) = reached.get(searched) {
            searched += 1;
            for address in words(bytes).filter(|address| (lowest..=highest.end).contains(address)) {
                let holder = self.0.range(..=address).next_back().filter(|(_, it)| address <= it.end);
                let Some((_, candidate)) = holder else { continue };
                let name = candidate.file.as_deref().ok_or_else(|| {
                    format!(
                        "a pointer in its memory leads to a USM allocation that was not read, since the limit for \
                         those that no argument points to is {} MiB or {MAX_CANDIDATES} allocations",
                        MAX_CANDIDATE_BYTES >> 20
                    )
                })?;
                reached.extend(unreached.remove_entry(name));
            }
        }
        let is_unreached = |path: &Path| path.to_str().is_some_and(|name| unreached.contains_key(name));
        file.arguments.retain(|argument| !argument.data.file().is_some_and(is_unreached));
        Ok(reached)
    }
}
