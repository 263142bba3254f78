//! The single accesses and branches that waste something, for `--line-counts`.

use std::collections::BTreeMap;

use clscope_ir::Module;
use clscope_workload::{Excerpt, Memory, Requests, Splits};

use super::excerpt::{Sources, Syntax};
use super::tally::{Requested, Steps};
use crate::steps::Step;

/// The weights of each access and branch, over all launches.
#[derive(Default)]
pub struct Weights {
    /// By place, by `read`, `write` or `atomic`, and by whether it is to local memory.
    accesses: BTreeMap<(Excerpt, &'static str, bool), Requests>,
    branches: BTreeMap<Excerpt, Splits>,
}

/// One row of the list.
pub struct Waste<'w> {
    /// Sectors, passes or instructions beyond those that it would need without its fault.
    pub excess: f64,
    pub at: &'w Excerpt,
    pub kind: &'static str,
    pub summary: String,
}

impl Weights {
    /// Adds the counts of a launch.
    pub fn add(&mut self, module: &Module, steps: &Steps) {
        let sources = Sources::new(module);
        for step in Step::all(module) {
            let counts = steps[step.position].lock();
            for Requested { kind, memory, requests, stride } in &counts.requested {
                let key = (
                    sources.excerpt(step.location(), Syntax::of_access(&step, *kind == "write")),
                    *kind,
                    *memory == Memory::Banks,
                );
                self.accesses
                    .entry(key)
                    .or_default()
                    .add(&Requests { stride: stride.usual(), ..*requests }, 1.0);
            }
            if counts.costs.divergent.all > 0 {
                let splits = Splits {
                    runs: counts.costs.divergent.all as f64,
                    count: counts.costs.divergent.slow as f64,
                    ..counts.splits
                };
                self.branches
                    .entry(sources.excerpt(step.location(), Syntax::Branch))
                    .or_default()
                    .add(&splits, 1.0);
            }
        }
    }

    /// Those that waste anything, the worst first.
    pub fn ranked(&self, sub_group_size: u32) -> Vec<Waste<'_>> {
        let accesses = self.accesses.iter().map(|((at, kind, is_local), requests)| {
            let (memory, excess) = match is_local {
                true => (Memory::Banks, requests.passes - requests.ideal_passes),
                false => (Memory::Sectors, requests.sectors - requests.ideal_sectors),
            };
            Waste { excess, at, kind, summary: requests.describe(memory, sub_group_size) }
        });
        let branches = (self.branches.iter()).map(|(at, splits)| Waste {
            excess: splits.idle_issues,
            at,
            kind: "branch",
            summary: splits.describe(),
        });
        let mut ranked: Vec<_> = accesses.chain(branches).filter(|waste| waste.excess >= 0.5).collect();
        ranked.sort_by(|one, other| other.excess.total_cmp(&one.excess));
        ranked
    }
}
