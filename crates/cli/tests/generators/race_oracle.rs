//! Every race of a [`RacyKernel`], found the slow way: a vector clock for each work-item and address
//! space, and the whole history of each byte.
//!
//! All ordering runs from earlier statements to later ones, so going statement by statement sees it all.

use std::collections::{BTreeSet, HashMap};

use crate::racy_kernel::{Kind, RacyKernel, Space, Statement};

/// For each work-item, how many of its statements are known to have happened.
type Clock = Vec<usize>;

struct Event {
    item: usize,
    statement: usize,
    kind: Kind,
}

fn join(into: &mut Clock, other: &Clock) {
    for (ours, theirs) in into.iter_mut().zip(other) {
        *ours = (*ours).max(*theirs);
    }
}

/// Two statements that race.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Race {
    /// The earlier comes first.
    pub statements: (usize, usize),
    /// Whether more than two work-items read the byte, or more than two change it atomically.
    pub is_crowded: bool,
}

fn is_crowded(history: &[Event]) -> bool {
    let items = |kind| {
        history.iter().filter(|event| event.kind == kind).map(|event| event.item).collect::<BTreeSet<_>>()
    };
    items(Kind::Read).len() > 2 || items(Kind::Atomic).len() > 2
}

pub fn races(kernel: &RacyKernel) -> BTreeSet<Race> {
    let (items, group_size) = (kernel.launch.items(), kernel.launch.group_size());
    let mut clocks = [Space::Global, Space::Local].map(|_| vec![vec![0; items]; items]);
    let mut histories: HashMap<_, Vec<Event>> = HashMap::new();
    let mut races = BTreeSet::new();
    for (statement, contents) in kernel.statements.iter().enumerate() {
        for (item, clock) in clocks.iter_mut().flat_map(|space| space.iter_mut().enumerate()) {
            clock[item] = statement;
        }
        match *contents {
            Statement::Barrier(spaces) => {
                for &space in spaces {
                    for group in clocks[space as usize].chunks_mut(group_size) {
                        let mut all = vec![0; items];
                        group.iter().for_each(|clock| join(&mut all, clock));
                        group.fill(all);
                    }
                }
            }
            Statement::HandOver { from, to, orders: true } => {
                let released = clocks[Space::Global as usize][from].clone();
                join(&mut clocks[Space::Global as usize][to], &released);
            }
            Statement::HandOver { .. } => {}
            Statement::Access(ref access) => {
                for (item, clock) in clocks[access.space() as usize].iter().enumerate() {
                    let Some(start) = access.start(item, group_size) else { continue };
                    let copy = (access.space() == Space::Local).then_some(item / group_size);
                    for byte in start..start + access.size {
                        let place = (access.buffer, copy, byte);
                        let history = histories.entry(place).or_default();
                        let conflicts =
                            |event: &&Event| event.kind != access.kind || event.kind == Kind::Write;
                        let unordered =
                            |event: &&Event| event.item != item && event.statement >= clock[event.item];
                        races.extend(
                            history
                                .iter()
                                .filter(conflicts)
                                .filter(unordered)
                                .map(|e| (place, (e.statement, statement))),
                        );
                        history.push(Event { item, statement, kind: access.kind });
                    }
                }
            }
        }
    }
    races
        .into_iter()
        .map(|(place, statements)| Race { statements, is_crowded: is_crowded(&histories[&place]) })
        .collect()
}
