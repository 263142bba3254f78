//! `--inst-counts`: a launch's instructions by name, in Oclgrind's layout.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clscope_ir::{AddressSpace, Module};

use super::tally::{SPACES, Steps};
use crate::steps::Step;

#[derive(Default)]
struct Row {
    count: u64,
    bytes: Option<u64>,
}

pub fn render(module: &Module, kernel: &str, steps: &Steps) -> String {
    let mut rows: BTreeMap<String, Row> = BTreeMap::new();
    let mut add = |name: String, count: u64, size: Option<u64>| {
        let row = rows.entry(name).or_default();
        row.count += count;
        row.bytes = size.map(|size| size * count + row.bytes.unwrap_or(0));
    };
    for step in Step::all(module) {
        let counts = steps[step.position].lock();
        if counts.executions == 0 {
            continue;
        }
        if step.position.index == 0 {
            add("phi".to_owned(), counts.executions * step.block.phis.len() as u64, None);
        }
        let Some(name) = step.name() else { continue };
        match step.transfer().and_then(|(value, pointer)| Some((u64::from(value.size()), pointer.space()?))) {
            None => add(name.into_owned(), counts.executions, None),
            Some((size, AddressSpace::Generic)) => {
                for (space, bytes) in SPACES.iter().zip(counts.costs.bytes) {
                    add(format!("{name} {space}"), bytes / size, Some(size));
                }
            }
            Some((size, space)) => add(format!("{name} {}", space.name()), counts.executions, Some(size)),
        }
    }

    let mut rows: Vec<_> = rows.into_iter().filter(|(_, row)| row.count != 0).collect();
    rows.sort_by_key(|(_, row)| Reverse(row.count));
    let mut text = format!("Instructions executed for kernel '{kernel}':\n");
    for (name, Row { count, bytes }) in rows {
        let bytes = bytes.map(|bytes| format!(" ({bytes} bytes)")).unwrap_or_default();
        text += &format!("{count:16} - {name}{bytes}\n");
    }
    text + "\n"
}
