//! Finds the size of work-groups that a driver chose, which OpenCL gives no way to ask for.

use std::time::{Duration, Instant};

use clscope_engine::NdRange;

use crate::bytes::differing_bytes;
use crate::case::Runner;

/// How long sizes are tried.
const SEARCH_TIME: Duration = Duration::from_secs(10);

/// Gives `runner` the size whose results are nearest to the device's, of those with up to `most` work-items. Returns
/// whether the results depend on the size.
pub fn choose(runner: &mut Runner<'_>, results: &[Option<&[u8]>], most: u64) -> bool {
    let (own, start) = (runner.range, Instant::now());
    let divisors = |axis: usize| {
        (1..=most.min(own.global[axis])).filter(move |&size| own.global[axis].is_multiple_of(size))
    };
    let sizes = divisors(0).flat_map(|x| divisors(1).flat_map(move |y| divisors(2).map(move |z| [x, y, z])));
    let mut sizes: Vec<_> =
        sizes.filter(|local| local.iter().product::<u64>() <= most && *local != own.local).collect();
    // Drivers like long rows.
    sizes.sort_by_key(|local| (local[2], local[1], u64::MAX - local[0]));
    let mut tried = Vec::new();
    for local in [own.local].into_iter().chain(sizes) {
        runner.range = NdRange { local, ..own };
        if runner.run(runner.program, runner.options) {
            tried.push((differing_bytes(&runner.case.memories, results), local));
        }
        let is_found = tried.last().is_some_and(|&(bytes, _)| bytes == 0);
        if is_found || (tried.len() > 1 && start.elapsed() > SEARCH_TIME) {
            break;
        }
    }
    runner.range.local = tried.iter().min_by_key(|(bytes, _)| bytes).map_or(own.local, |&(_, local)| local);
    tried.iter().any(|&(bytes, _)| bytes != tried[0].0)
}
