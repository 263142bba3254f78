//! Options, threads and what a launch gives back.

use std::sync::LazyLock;

use clscope_engine::{Allocation, Argument, Binding, Checks, Engine, Launch, NdRange, Options, Program};
use clscope_findings::{Detail, Kind};

use crate::{bound, buffer, found, program, run, threads, words};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    program(
        r#"kernel void spread(global uint *in, global uint *out) { out[2 * get_global_id(0)] = in[1]; }
        kernel void racy(global uint *cell, global uint *out) {
          if (get_global_id(0) == 30000) *cell = 1;
          out[get_global_id(0)] = *cell;
        }
        kernel void third(global float *x) { x[0] = x[0] / 3; x[1] = x[1] / 4; }
        kernel void chat(void) { printf("%d", (int)get_global_id(0)); printf(","); }
        kernel void last_sums(global uint *parts, global uint *done) {
          parts[get_global_id(0)] = 1;
          mem_fence(CLK_GLOBAL_MEM_FENCE);
          if (atomic_inc(done) != get_global_size(0) - 1) return;
          mem_fence(CLK_GLOBAL_MEM_FENCE);
          for (uint i = 1; i < get_global_size(0); i++) parts[0] += parts[i];
        }
        kernel void stored(global uint *a, global uint *b) {
          global uint *kept[2] = {a + ((ulong)b - (ulong)a) / 4, b};
          *kept[1 - b[0]] = 0;
          *kept[b[0]] = 5;
        }
        kernel void half_set(global uint *junk, global uint *out) {
          uint id = get_global_id(0), a = id | (*junk & 0x100u << id), b = 7 * id;
          for (uint i = 0; i < out[id]; i++) { uint kept = a; a = b; b = kept; }
          out[id] = b & 0xff;
        }"#,
    )
});

#[test]
fn footprints_hold_exactly_the_bytes_touched() {
    let (input, output) = (buffer(&[0, 7, 0]), Allocation::new(8 * 600).unwrap());
    let options = Options { footprints: true, ..threads(2) };
    let outcome = run(&PROGRAM, "spread", NdRange::linear(600, 100), &[&input, &output], options);
    let [read, written] = &outcome.footprints[..] else { panic!("{outcome:?}") };
    assert!(read.read.ranges().eq(std::iter::once(4..8)) && read.written.is_empty());
    assert!(
        written.written.ranges().eq((0..600).map(|item| 8 * item..8 * item + 4)) && written.read.is_empty()
    );
    assert!(!output.undefined_bits(8, &mut [0; 4]) && output.undefined_bits(12, &mut [0; 4]));
}

#[test]
fn quick_runs_two_groups_and_excuses_the_rest() {
    let (input, output) = (buffer(&[0, 7]), Allocation::new(8 * 4).unwrap());
    let options = Options { max_groups: 2, ..Options::default() };
    let outcome = run(&PROGRAM, "spread", NdRange::linear(4, 1), &[&input, &output], options);
    assert_eq!((outcome.skipped_groups, words(&output)), (2, vec![7, 0, 0, 0, 0, 0, 7, 0]));
    assert!(!output.undefined_bits(0, &mut [0; 32]));
}

#[test]
fn an_unchecked_launch_reports_nothing_and_still_stays_in_bounds() {
    let (input, whole) = (buffer(&[0, 7]), buffer(&[0; 4]));
    let mut arguments = bound(&[&input]);
    arguments.push(Argument::Buffer(Binding { window: 0..8, ..Binding::whole(whole.clone()) }));
    let options = Options { checks: Checks::NONE, ..Options::default() };
    let outcome =
        Engine::new().run(&Launch { options, ..Launch::new(&PROGRAM, 0, NdRange::linear(2, 2), &arguments) });
    assert_eq!((found(&outcome), words(&whole)), (vec![], vec![7, 0, 0, 0]));
}

#[test]
fn a_race_between_groups_is_shown_alike_on_any_number_of_threads() {
    for count in [1, 2, 5] {
        let (cell, out) = (buffer(&[0]), Allocation::new(4 << 15).unwrap());
        let outcome = run(&PROGRAM, "racy", NdRange::linear(1 << 15, 1), &[&cell, &out], threads(count));
        assert_eq!(found(&outcome), [(Kind::DataRace, 4)]);
        let Detail::DataRace { other, .. } = &outcome.findings[0].detail else { unreachable!() };
        assert_eq!((other.stack[0].location.line, other.work_item.unwrap().global[0]), (3, 30000));
    }
}

#[test]
fn fences_order_thousands_of_work_items_on_any_number_of_threads() {
    for count in [1, 3] {
        let (parts, done) = (Allocation::new(4 * 4096).unwrap(), buffer(&[0]));
        let outcome = run(&PROGRAM, "last_sums", NdRange::linear(4096, 64), &[&parts, &done], threads(count));
        assert_eq!((found(&outcome), words(&parts)[0]), (vec![], 4096));
    }
}

#[test]
fn printing_follows_the_order_of_the_work_items() {
    let outcome = run(&PROGRAM, "chat", NdRange::linear(2000, 40), &[], threads(3));
    let expected: String = (0..2000).map(|item| format!("{item},")).collect();
    assert_eq!(String::from_utf8(outcome.printed).unwrap(), expected);
}

#[test]
fn a_stored_pointer_keeps_its_object_when_it_points_into_another() {
    let (a, b) = (buffer(&[0]), buffer(&[0]));
    let outcome = run(&PROGRAM, "stored", NdRange::linear(1, 1), &[&a, &b], Options::default());
    assert_eq!((found(&outcome), words(&b)), (vec![(Kind::OutOfBounds, 18)], vec![0]));
}

#[test]
fn partly_undefined_values_keep_their_defined_bits_when_moved() {
    let (junk, out) = (Allocation::new(4).unwrap(), buffer(&[3; 8]));
    let outcome = run(&PROGRAM, "half_set", NdRange::linear(8, 8), &[&junk, &out], Options::default());
    assert_eq!((found(&outcome), words(&out)), (vec![], (0..8).collect()));
}

#[test]
fn one_engine_serves_launches_of_different_shapes_and_arguments() {
    let mut engine = Engine::new();
    for (value, global, local) in [(1, 8, 4), (2, 6, 3), (3, 8, 8), (4, 7, 4), (5, 8, 4)] {
        let (input, output) = (buffer(&[0, value]), buffer(&[0; 16]));
        let outcome =
            engine.run(&Launch::new(&PROGRAM, 0, NdRange::linear(global, local), &bound(&[&input, &output])));
        assert_eq!((found(&outcome), words(&output).iter().sum()), (vec![], value * global as u32));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_programs_floating_point_mode_has_no_effect_and_is_kept() {
    const ROUND_DOWN_AND_FLUSH: u32 = 0x1f80 | 0x2000 | 0x8040;
    let exchange = |mode: u32| {
        let mut old = 0u32;
        // SAFETY: both operands point to a `u32`, and no reserved bit is set.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode)
        };
        old
    };
    let (program, numbers) = (&*PROGRAM, buffer(&[1f32.to_bits(), f32::MIN_POSITIVE.to_bits()]));
    let usual = exchange(ROUND_DOWN_AND_FLUSH);
    run(program, "third", NdRange::linear(1, 1), &[&numbers], Options::default());
    assert_eq!(exchange(usual), ROUND_DOWN_AND_FLUSH);
    assert_eq!(words(&numbers), [0x3eaa_aaab, 0x0020_0000]);
}
