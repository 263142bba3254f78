//! What is written is what is read.

use std::sync::Arc;
use std::time::Duration;

use clscope_record::{Follower, Options, Process, Run, Stream};
use proptest::{prop_assert, prop_assert_eq, proptest};

use crate::sample::{self, config, steps};

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn stored_streams_merge_by_time(steps in steps(300_000, 60), streams in 1..4_usize) {
        let folder = tempfile::tempdir().unwrap();
        let expected = sample::store(folder.path(), &steps, streams);
        let (found, integrity) = sample::read(folder.path()).unwrap();
        prop_assert_eq!(found, expected);
        prop_assert!(integrity.is_complete());
    }
}

proptest! {
    #![proptest_config(config(6))]

    #[test]
    fn a_follower_misses_nothing_and_a_ring_stays_small(steps in steps(1 << 20, 200), transient: bool) {
        let folder = tempfile::tempdir().unwrap();
        let run = Arc::new(Run::create(folder.path(), Vec::new(), Options { transient, ..Options::default() }).unwrap());
        let (mut expected, mut found) = (Vec::new(), Vec::new());
        let mut follower = Follower::new(&run);
        let mut stream = Stream::create(run.clone(), Process::new(&run, None)).unwrap();
        std::thread::scope(|scope| {
            let writer = scope.spawn(|| sample::write(&mut stream, &steps, 0, &mut 0, &mut expected));
            while !writer.is_finished() {
                follower.poll(|_, event| found.extend(sample::describe(event))).unwrap();
                follower.sleep(Duration::from_millis(1));
            }
        });
        follower.finish(|_, event| found.extend(sample::describe(event))).unwrap();
        prop_assert_eq!(found, expected);
        prop_assert!(!transient || folder.path().join("0.calls").metadata().unwrap().len() <= 5 << 20);
    }
}
