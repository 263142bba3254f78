//! A launch that races between groups gives what it gives on one thread.

use std::sync::LazyLock;

use clscope_engine::{Allocation, NdRange, Program};
use clscope_findings::Kind;

use crate::{buffer, found, program, run, threads, words};

/// The first work-item is slow, so other threads run the later groups before it goes on.
static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    program(
        r#"void race(global uint *first, global uint *last) {
          uint id = get_global_id(0);
          if (id == 0) { for (int i = 0; i < 300000; i++) id ^= i; *first = id + 7; }
          else if (id == get_global_size(0) - 1) { *last = 1;
            *last = 2; }
        }
        kernel void everything(global uint *cell, global uint *sums, global uint *fresh, global uint *count) {
          uint id = get_global_id(0);
          sums[id] += 1;
          if (fresh[id]) printf("%u,", id);
          fresh[id] = 1;
          atomic_inc(count);
          race(cell, cell);
        }
        kernel void misaligned(global uint *cell, global uint *sums) {
          if (get_global_id(0) == 300) *(global uint *)((global char *)sums + 1) += 1;
          race(cell, cell);
        }
        kernel void aliased(global uint *a, global uint *b, global uint *c) {
          uint id = get_global_id(0);
          if (id == 0) { for (int i = 0; i < 300000; i++) id ^= i; *a = id + 7; }
          else if (id == get_global_size(0) - 1) { *b = 1;
            *c = 2; }
        }"#,
    )
});

const ITEMS: usize = 3072;
const RANGE: NdRange =
    NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS as u64, 1, 1], local: [256, 1, 1] };

#[test]
fn findings_memory_and_output_are_those_of_one_thread() {
    for count in [1, 2, 5] {
        let (cell, sums, total) = (buffer(&[0]), buffer(&[5; ITEMS]), buffer(&[0]));
        // Its pages are defined in part, and not at all.
        let fresh = Allocation::new(4 * ITEMS).unwrap();
        fresh.write(4 * 1500, &[9, 0, 0, 0]);
        let outcome = run(&PROGRAM, "everything", RANGE, &[&cell, &sums, &fresh, &total], threads(count));
        assert_eq!(found(&outcome), [(Kind::Uninitialized, 10), (Kind::DataRace, 4), (Kind::DataRace, 5)]);
        assert_eq!((outcome.findings[0].count, outcome.aborted), (ITEMS as u64 - 1, false));
        assert_eq!(outcome.printed, b"1500,");
        assert_eq!([&cell, &sums, &total].map(|it| words(it)), [vec![2], vec![6; ITEMS], vec![ITEMS as u32]]);
    }
}

#[test]
fn one_buffer_in_several_arguments_counts_as_one() {
    for count in [1, 3] {
        let cell = buffer(&[0]);
        let outcome = run(&PROGRAM, "aliased", RANGE, &[&cell, &cell, &cell], threads(count));
        assert_eq!(found(&outcome), [(Kind::DataRace, 22), (Kind::DataRace, 23)]);
    }
}

#[test]
fn a_write_that_cannot_be_taken_back_happens_once() {
    let (cell, sums) = (buffer(&[0]), buffer(&[0, 0]));
    run(&PROGRAM, "misaligned", RANGE, &[&cell, &sums], threads(3));
    assert_eq!(words(&sums), [0x100, 0]);
}
