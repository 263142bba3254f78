//! Which bytes of each array a sample of work-groups touched, and from that how many the whole launch does.
//!
//! Bytes that several groups use must not be scaled by the number of groups. So the estimate goes on at the rate at
//! which the later half of the sample found new bytes, and stops at the part of the array that the sample spans.

use std::ops::Range;

use clscope_engine::observe::{Member, View};
use clscope_findings::Space;
use clscope_workload::Array;
use rustc_hash::FxHashMap;

use super::caches::LINE_BYTES;

/// Lines past this many are not remembered, and count as new each time.
const MAX_LINES: usize = 1 << 21;
/// A smaller sample says too little of where in an array the other groups go.
const MIN_SAMPLES_FOR_SPAN: usize = 8;

/// Bytes that have been touched. Each has the reads and then the writes.
#[derive(Clone, Copy, Default)]
struct Touched {
    /// In whole lines.
    moved: [u64; 2],
    used: [u64; 2],
}

pub struct Seen {
    pub name: String,
    /// Its addresses in the simulator.
    addresses: Range<u64>,
    is_local: bool,
    touched: Touched,
    /// What `touched` was after each team of work-groups.
    history: Vec<Touched>,
    /// The lowest and the highest of the offsets that were touched.
    span: Option<(u64, u64)>,
}

#[derive(Default)]
pub struct Arrays {
    pub seen: Vec<Seen>,
    /// For each line, a bit for each byte that was read, and the same for writes.
    lines: FxHashMap<u64, [u64; 2]>,
    teams: usize,
}

impl Arrays {
    /// The array that a member's `address` is in. `likely` is tried first.
    pub fn find(&mut self, view: &dyn View, member: Member, address: u64, likely: usize) -> Option<usize> {
        let holds = |seen: &Seen| seen.addresses.contains(&address);
        if self.seen.get(likely).is_some_and(holds) {
            return Some(likely);
        }
        self.seen.iter().position(holds).or_else(|| {
            let mut objects = view.objects(member).into_iter().filter(|(_, it)| it.space != Space::Private);
            let (start, object) =
                objects.find(|(start, object)| (*start..start + object.size).contains(&address))?;
            self.seen.push(Seen {
                name: object.name,
                addresses: start..start + object.size,
                is_local: object.space == Space::Local,
                touched: Touched::default(),
                history: vec![Touched::default(); self.teams],
                span: None,
            });
            Some(self.seen.len() - 1)
        })
    }

    /// Where the models take an array to start. That is aligned as on a device, and the same in every run.
    fn origin(array: usize) -> u64 {
        // Arrays are 1,280 bytes out of step with each other, so that they do not all compete for one set of a cache.
        (array as u64 + 1) * ((1 << 44) + 1280)
    }

    /// What to add to an address in `array` for the models.
    pub fn shift(&self, array: usize) -> u64 {
        Self::origin(array).wrapping_sub(self.seen[array].addresses.start)
    }

    /// Notes a request, whose addresses have been shifted.
    pub fn touch(&mut self, array: usize, sorted_addresses: &[u64], size: u64, is_write: bool) {
        let (Some(first), Some(last)) = (sorted_addresses.first(), sorted_addresses.last()) else { return };
        let (seen, direction) = (&mut self.seen[array], usize::from(is_write));
        let (low, high) = (first - Self::origin(array), last + size - Self::origin(array));
        seen.span = Some(seen.span.map_or((low, high), |span| (span.0.min(low), span.1.max(high))));
        let mut add = |(line, bytes): (u64, u64)| {
            let mut forgotten = [0; 2];
            let is_kept = self.lines.len() < MAX_LINES || self.lines.contains_key(&line);
            let known = if is_kept { self.lines.entry(line).or_default() } else { &mut forgotten };
            seen.touched.moved[direction] += if known[direction] == 0 { LINE_BYTES } else { 0 };
            seen.touched.used[direction] += u64::from((bytes & !known[direction]).count_ones());
            known[direction] |= bytes;
        };
        let mut current = (first / LINE_BYTES, 0);
        for &address in sorted_addresses {
            for line in address / LINE_BYTES..(address + size).div_ceil(LINE_BYTES) {
                let start = address.saturating_sub(line * LINE_BYTES);
                let end = (address + size - line * LINE_BYTES).min(LINE_BYTES);
                if line != current.0 {
                    add(std::mem::replace(&mut current, (line, 0)));
                }
                current.1 |= u64::MAX >> (LINE_BYTES - (end - start)) << start;
            }
        }
        add(current);
    }

    pub fn end_team(&mut self) {
        self.teams += 1;
        self.seen.iter_mut().for_each(|seen| seen.history.push(seen.touched));
    }

    /// The arrays in global memory, for a launch that is `scale` times the sample.
    pub fn estimate(&self, scale: f64) -> Vec<Array> {
        let estimate = |seen: &Seen| {
            let (low, high) = seen.span.filter(|_| !seen.is_local)?;
            let (size, teams) = ((seen.addresses.end - seen.addresses.start) as f64, self.teams as f64);
            let spanned = (high - low) as f64 * (1.0 + 2.0 / teams);
            let most = if self.teams < MIN_SAMPLES_FOR_SPAN { size } else { spanned.min(size) };
            let half = self.teams / 2;
            let earlier = half.checked_sub(1).map(|index| seen.history[index]).unwrap_or_default();
            let whole = |part: fn(&Touched) -> [u64; 2]| {
                let (now, then) = (part(&seen.touched), part(&earlier));
                [0, 1].map(|direction| {
                    let rate = (now[direction] - then[direction]) as f64 / (teams - half as f64);
                    (now[direction] as f64 + rate * teams * (scale - 1.0))
                        .min(most.max(now[direction] as f64))
                })
            };
            let ([read, written], used) = (whole(|touched| touched.moved), whole(|touched| touched.used));
            Some(Array {
                name: seen.name.clone(),
                footprint_bytes: read.max(written),
                moved_bytes: read + written,
                used_bytes: used[0].min(read) + used[1].min(written),
            })
        };
        self.seen.iter().filter_map(estimate).collect()
    }
}
