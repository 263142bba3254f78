//! A cut recording reads up to the cut; a damaged one gets an error or reads, and never a panic.

use std::fs;
use std::path::Path;

use clscope_record::Error;
use proptest::collection::vec;
use proptest::prelude::{any, prop_oneof};
use proptest::sample::Index;
use proptest::{prop_assert, proptest};

use crate::sample::{self, Step, config, steps};

fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).unwrap();
    change(&mut bytes);
    fs::write(file, bytes).unwrap();
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn a_cut_stream_reads_up_to_the_cut_and_says_so(steps in steps(100, 20), cut: Index) {
        let folder = tempfile::tempdir().unwrap();
        let expected = sample::store(folder.path(), &steps, 1);
        edit(&folder.path().join("0.calls"), |bytes| bytes.truncate(cut.index(bytes.len())));
        let (mut found, integrity) = sample::read(folder.path()).unwrap();
        found.retain(|line| !line.contains("..None"));
        prop_assert!(expected.starts_with(&found));
        prop_assert!(integrity.remarks()[0].contains("truncated"));
    }

    #[test]
    fn no_damage_makes_more_events_than_there_is_room_for(
        steps in steps(100, 20),
        in_run_file in proptest::bool::weighted(0.2),
        changes in vec((any::<Index>(), prop_oneof![any::<u8>(), 0..12_u8, 254..=255_u8]), 1..6),
    ) {
        let folder = tempfile::tempdir().unwrap();
        sample::store(folder.path(), &steps, 1);
        edit(&folder.path().join(if in_run_file { "run" } else { "0.calls" }), |bytes| {
            changes.iter().for_each(|(place, byte)| *place.get_mut(bytes) = *byte);
        });
        let room = folder.path().join("0.calls").metadata().unwrap().len() as usize / 16;
        match sample::read(folder.path()) {
            Ok((found, _)) => prop_assert!(found.len() <= room),
            Err(error) => prop_assert!(!matches!(error, Error::Io { .. }), "{error}"),
        }
    }
}

fn after(file: &str, change: impl FnOnce(&mut Vec<u8>)) -> String {
    let folder = tempfile::tempdir().unwrap();
    sample::store(folder.path(), &vec![Step::Command(None); 3], 1);
    edit(&folder.path().join(file), change);
    match sample::read(folder.path()) {
        Ok((found, integrity)) => format!("{} events; {}", found.len(), integrity.remarks().concat()),
        Err(error) => error.to_string(),
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let second_record = 128 + 32;
    let outcomes = [
        (after("run", |bytes| bytes[8] = 2), "has format version 2, and this clscope reads up to 1"),
        (after("run", |bytes| bytes[0] = b'X'), "is not a clscope recording"),
        (after("run", |bytes| bytes.truncate(100)), "3 events; the recording is truncated"),
        (
            after("0.calls", |bytes| bytes[second_record + 7] = 0x7f),
            "at byte 160: a record's length is impossible",
        ),
        (
            after("0.calls", |bytes| bytes[second_record + 5] = 1),
            "at byte 160: a record runs past the file's end",
        ),
        (
            after("0.calls", |bytes| bytes[second_record..].fill(0)),
            "at byte 160: the records stop before the file's end",
        ),
        (
            after("0.calls", |bytes| bytes[second_record] = 3),
            "at byte 160: a record does not have the form of its kind",
        ),
        (after("0.calls", |bytes| bytes.fill(0)), "0 events; the recording is incomplete"),
        // A kind of record from a later version is passed over.
        (after("0.calls", |bytes| bytes[second_record] = 200), "2 events; "),
    ];
    for (outcome, expected) in outcomes {
        assert!(outcome.contains(expected), "`{outcome}` lacks `{expected}`");
    }
}
