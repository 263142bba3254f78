//! Large launches are checked for races to their end, and one that cannot be says so.

use std::sync::LazyLock;

use clscope_engine::{Allocation, Engine, Launch, NdRange, Program};
use clscope_findings::Kind;

use crate::{bound, buffer, found, program, run, threads, words};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    program(
        "kernel void counted(global atomic_uint *count, global uint *parts, global uint *skip) {
          uint id = get_global_id(0), n = get_global_size(0), sum = 0;
          if (id != *skip) parts[id] = 1;
          bool is_last = atomic_fetch_add(count, 1) == n - 1;
          if (id == *skip) parts[id] = 1;
          if (is_last) for (uint i = 0; i < n; i++) sum += parts[i];
        }
        kernel void dominoes(global atomic_uint *flags, global uint *data, global uint *skip) {
          uint id = get_group_id(0);
          if (get_local_id(0)) return;
          if (id == 0) *data = 1; else while (!atomic_load_explicit(flags + id - 1, memory_order_relaxed));
          if (id != *skip) atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acquire, memory_scope_device);
          data[id + 1] = *data;
          atomic_store(flags + id, 1);
        }
        kernel void two_levels(global atomic_uint *counts, global uint *parts, global uint *skip) {
          uint id = get_global_id(0), n = get_global_size(0), sum = 0;
          parts[id] = 1;
          if (atomic_fetch_add(counts + 1 + id / 16, 1) != 15) return;
          memory_order order = id / 16 == *skip / 16 ? memory_order_acquire : memory_order_acq_rel;
          if (atomic_fetch_add_explicit(counts, 1, order) != n / 16 - 1) return;
          for (uint i = 0; i < n; i++) sum += parts[i];
        }
        kernel void total(global atomic_uint *counts, global uint *parts, global uint *skip) {
          uint id = get_global_id(0), half_way = get_global_size(0) / 2;
          if (id < half_way) {
            atomic_fetch_add_explicit(counts + 1, 1, memory_order_relaxed);
            atomic_fetch_add_explicit(counts, 1, id == *skip ? memory_order_relaxed : memory_order_release);
          } else {
            while (atomic_load(counts) < half_way);
            parts[id] = *(global uint *)(counts + 1);
          }
        }
        kernel void barriers(global uint *count) {
          local uint row[256];
          for (uint i = 0; i < *count; i++) { row[get_local_id(0)] = i; barrier(CLK_LOCAL_MEM_FENCE); }
          __builtin_trap();
        }
        kernel void fill(global uint *out) { out[get_global_id(0) ^ 1] = 1; }
        kernel void large_array(global uint *out) { uint array[100000]; array[*out] = 1; *out = array[*out]; }
        kernel void sweep(global uint *out, global uint *again) {
          uint id = get_global_id(0);
          out[id ^ 5]++;
          if (id == get_global_size(0) - 1) out[*again] += 2;
        }",
    )
});

fn zeros(words: usize) -> std::sync::Arc<Allocation> {
    buffer(&vec![0; words])
}

#[test]
fn one_missing_link_among_many_releases_is_found() {
    const ITEMS: usize = 1 << 12;
    for (name, local, line) in
        [("counted", 256, 6), ("dominoes", 64, 13), ("two_levels", 64, 22), ("total", 256, 31)]
    {
        for (skip, expected) in [(u32::MAX, vec![]), (50, vec![(Kind::DataRace, line)])] {
            for count in [1, 2] {
                let buffers = [&zeros(ITEMS), &zeros(ITEMS), &buffer(&[skip])];
                let outcome =
                    run(&PROGRAM, name, NdRange::linear(ITEMS as u64, local), &buffers, threads(count));
                assert_eq!(found(&outcome), expected, "{name} on {count} threads");
            }
        }
    }
}

#[test]
fn a_clock_that_runs_out_is_a_finding() {
    let kinds = |range, barriers| {
        let outcome = run(&PROGRAM, "barriers", range, &[&buffer(&[barriers])], threads(1));
        found(&outcome).into_iter().map(|(kind, _)| kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds(NdRange::linear(1 << 32, 256), 5000), [Kind::Trap]);
    assert_eq!(kinds(NdRange::linear(1 << 52, 256), 5000), [Kind::Trap, Kind::Incomplete]);
    assert_eq!(kinds(NdRange::linear(1 << 63, 256), 0), [Kind::Trap, Kind::Incomplete]);
}

#[test]
fn memory_that_cannot_be_had_is_a_finding() {
    let cases = [("fill", 1 << 18, Kind::Incomplete), ("large_array", 1, Kind::Unsupported)];
    for (name, items, kind) in cases {
        let kernel = PROGRAM.module().kernels.iter().position(|kernel| kernel.name == name).unwrap();
        let arguments = bound(&[&zeros(items)]);
        let launch = Launch::new(&PROGRAM, kernel, NdRange::linear(items as u64, 1), &arguments);
        let outcome = Engine::new().run(&Launch { memory_limit: 1 << 20, ..launch });
        assert_eq!((found(&outcome), outcome.aborted), (vec![(kind, 0)], kind == Kind::Unsupported));
    }
}

#[test]
fn pages_that_a_launch_has_left_take_less_memory_and_still_show_a_race() {
    const ITEMS: usize = 1 << 22;
    let kernel = PROGRAM.module().kernels.iter().position(|kernel| kernel.name == "sweep").unwrap();
    for (again, count) in [((ITEMS - 1) ^ 5, 1), (77, 1), (77, 2)] {
        let out = zeros(ITEMS);
        let arguments = bound(&[&out, &buffer(&[again as u32])]);
        let launch = Launch::new(&PROGRAM, kernel, NdRange::linear(ITEMS as u64, 256), &arguments);
        // Whole stamps would take 16 bytes for each work-item.
        let outcome =
            Engine::new().run(&Launch { memory_limit: 14 * ITEMS, options: threads(count), ..launch });
        let kinds: Vec<_> = found(&outcome).into_iter().map(|(kind, _)| kind).collect();
        assert_eq!(kinds, if again == 77 { vec![Kind::DataRace; 3] } else { vec![] });
        assert!((0..).zip(words(&out)).all(|(at, word)| word == if at == again { 3 } else { 1 }));
    }
}
