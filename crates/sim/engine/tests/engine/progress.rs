//! Work-items that wait for each other get on, and those that cannot are a hang.

use std::sync::LazyLock;

use clscope_engine::{NdRange, Program};
use clscope_findings::Kind;

use crate::{buffer, found, program, run, threads, words};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    program(
        "kernel void never(global atomic_int *flag, global uint *out) { while (!atomic_load(flag)) {} }
        kernel void counting(volatile global int *flag, global uint *out) { while (!*flag) atomic_inc(out); }
        kernel void downwards(global int *n, global uint *out) { for (uint i = *n; i >= 0; i--) atomic_inc(out); }
        kernel void too_narrow(global int *n, global uint *out) { for (uchar i = 0; i < 300 + *n; i++) {} }
        void lock(global atomic_int *l) { int free = 0; while (!atomic_compare_exchange_strong(l, &free, 1)) free = 0; }
        kernel void locked(global atomic_int *l, global uint *out) { lock(l); *out += 1; atomic_store(l, 0); }
        kernel void last_first(global atomic_int *turn, global uint *out) {
          while (atomic_load(turn) != get_global_size(0) - 1 - get_global_id(0)) {}
          *out += 1;
          atomic_fetch_add(turn, 1);
        }
        kernel void all_meet(global atomic_int *arrived, global uint *out) {
          if (get_local_id(0) == 0) {
            atomic_fetch_add(arrived, 1);
            while (atomic_load(arrived) < get_num_groups(0)) {}
          }
          barrier(CLK_LOCAL_MEM_FENCE);
          atomic_inc(out);
        }
        kernel void slow_in_memory(global uint *count, global uint *out) {
          uint steps[2] = {0, 0};
          while (*count < 20000) ++*count;
          while (steps[*out] < 20000) steps[*out]++;
          *out = 1;
        }",
    )
});

#[test]
fn loops_that_cannot_end_are_hangs() {
    for (name, line) in [("never", 1), ("counting", 2), ("downwards", 3), ("too_narrow", 4)] {
        for (range, count) in [(NdRange::linear(2, 2), 1), (NdRange::linear(1, 1), 2)] {
            let outcome = run(&PROGRAM, name, range, &[&buffer(&[0]), &buffer(&[0])], threads(count));
            assert_eq!((found(&outcome), outcome.aborted), (vec![(Kind::Hang, line)], true), "{name}");
        }
    }
    let outcome =
        run(&PROGRAM, "never", NdRange::linear(600, 150), &[&buffer(&[0]), &buffer(&[0])], threads(2));
    assert_eq!(found(&outcome), [(Kind::Hang, 1)]);
}

#[test]
fn waiting_for_other_work_items_ends() {
    let launches =
        [("locked", 1200, 300), ("last_first", 24, 4), ("all_meet", 1600, 200), ("slow_in_memory", 1, 1)];
    for (name, global, local) in launches {
        for count in [1, 2] {
            let out = buffer(&[0]);
            let outcome =
                run(&PROGRAM, name, NdRange::linear(global, local), &[&buffer(&[0]), &out], threads(count));
            assert_eq!((found(&outcome), words(&out)), (vec![], vec![global as u32]), "{name}");
        }
    }
}
