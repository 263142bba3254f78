//! The functions of sub-groups against a model that was written from the specifications: at every size, with some
//! work-items inactive, and in every order that lanes can run in.

use std::sync::LazyLock;

use clscope_engine::observe::{Event, Observer, View};
use clscope_engine::{Engine, Launch, NdRange, Options, Outcome};

use crate::{Buffer, Kernels, kinds};

/// A sub-group as one of its work-items sees it.
struct Lane<'a> {
    id: i64,
    /// `get_max_sub_group_size`.
    size: i64,
    /// The `x` of each work-item that is active.
    values: &'a [Option<i32>],
}

impl Lane<'_> {
    fn at(&self, id: i64) -> Option<i32> {
        *self.values.get(usize::try_from(id).ok()?)?
    }

    /// The ids and values of the active work-items whose ids pass a test.
    fn active(&self, test: impl Fn(i64) -> bool) -> impl Iterator<Item = (i64, i32)> {
        (0..self.size).filter(move |&id| test(id)).filter_map(|id| Some((id, self.at(id)?)))
    }

    fn values(&self, test: impl Fn(i64) -> bool) -> impl Iterator<Item = i32> {
        self.active(test).map(|(_, value)| value)
    }

    /// The ids of the active work-items with an odd `x`.
    fn odd(&self) -> impl Iterator<Item = i32> {
        self.active(|_| true).filter(|(_, value)| value & 1 != 0).map(|(id, _)| id as i32)
    }

    /// What the kernel's `digest` makes of a ballot with these bits.
    fn digest(&self, has_bit: impl Fn(i64) -> bool) -> Option<i32> {
        let weighted =
            (0..self.size).filter(|&id| has_bit(id)).map(|id| (2 * (id / 32) as i32 + 1) << (id % 32));
        Some(weighted.fold(0, i32::wrapping_add))
    }

    /// The size of the kernel's clusters.
    fn cluster(&self) -> i64 {
        if self.size < 4 { 1 } else { 4 }
    }

    fn in_cluster(&self, id: i64) -> bool {
        id / self.cluster() == self.id / self.cluster()
    }
}

/// An expression of `x` and `id`, and its value unless that is undefined.
type Case = (&'static str, fn(&Lane) -> Option<i32>);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("sub_group_elect()", |l| Some((l.active(|id| id < l.id).count() == 0).into())),
    ("sub_group_non_uniform_all(x % 16)", |l| Some(l.values(|_| true).all(|x| x % 16 != 0).into())),
    ("sub_group_non_uniform_any(x % 16 == 0)", |l| Some(l.values(|_| true).any(|x| x % 16 == 0).into())),
    ("sub_group_non_uniform_all_equal(x > -45 ? (x & 1 ? 0.0f : -0.0f) : NAN)", |l| Some(l.values(|_| true).all(|x| x > -45).into())),
    ("sub_group_broadcast_first((double)x)", |l| l.values(|_| true).next()),
    ("sub_group_non_uniform_broadcast((short3)(0, 1, x), 5).z", |l| l.at(5)),
    ("digest(sub_group_ballot(x & 1))", |l| l.digest(|id| l.at(id).is_some_and(|x| x & 1 != 0))),
    ("sub_group_inverse_ballot(ODD)", |l| Some(l.at(l.id)? & 1)),
    ("sub_group_ballot_bit_extract(ODD, id + 1)", |l| Some(l.values.get(l.id as usize + 1)?.map_or(0, |x| x & 1))),
    ("sub_group_ballot_bit_count(~ODD)", |l| Some(l.size as i32 - l.odd().count() as i32)),
    ("sub_group_ballot_inclusive_scan(ODD)", |l| Some(l.odd().filter(|&id| id <= l.id as i32).count() as i32)),
    ("sub_group_ballot_exclusive_scan(ODD)", |l| Some(l.odd().filter(|&id| id < l.id as i32).count() as i32)),
    ("sub_group_ballot_find_lsb(ODD)", |l| l.odd().min()),
    ("sub_group_ballot_find_msb(ODD)", |l| l.odd().max()),
    ("digest(get_sub_group_eq_mask())", |l| l.digest(|id| id == l.id)),
    ("digest(get_sub_group_ge_mask())", |l| l.digest(|id| id >= l.id)),
    ("digest(get_sub_group_gt_mask())", |l| l.digest(|id| id > l.id)),
    ("digest(get_sub_group_le_mask())", |l| l.digest(|id| id <= l.id)),
    ("digest(get_sub_group_lt_mask())", |l| l.digest(|id| id < l.id)),
    ("sub_group_non_uniform_reduce_add((float)x)", |l| Some(l.values(|_| true).sum())),
    ("sub_group_non_uniform_reduce_mul((char)(x | 1))", |l| Some(l.values(|_| true).fold(1i8, |p, x| p.wrapping_mul(x as i8 | 1)).into())),
    ("sub_group_non_uniform_scan_inclusive_min((half)x)", |l| l.values(|id| id <= l.id).min()),
    ("sub_group_non_uniform_scan_exclusive_max((short)x)", |l| l.values(|id| id < l.id).chain([i16::MIN.into()]).max()),
    ("sub_group_non_uniform_scan_exclusive_and((long)x)", |l| Some(l.values(|id| id < l.id).fold(-1, |a, x| a & x))),
    ("sub_group_non_uniform_scan_inclusive_xor(x)", |l| Some(l.values(|id| id <= l.id).fold(0, |a, x| a ^ x))),
    ("sub_group_non_uniform_scan_exclusive_logical_and(x & 6)", |l| Some(l.values(|id| id < l.id).all(|x| x & 6 != 0).into())),
    ("sub_group_non_uniform_reduce_logical_xor(x & 6)", |l| Some(l.values(|_| true).filter(|x| x & 6 != 0).count() as i32 % 2)),
    ("sub_group_clustered_reduce_or(x, CLUSTER)", |l| Some(l.values(|id| l.in_cluster(id)).fold(0, |a, x| a | x))),
    ("sub_group_shuffle(x, x & 31)", |l| l.at((l.at(l.id)? & 31).into())),
    ("sub_group_shuffle_xor((long)x, 3)", |l| l.at(l.id ^ 3)),
    ("sub_group_shuffle_up(x, id & 1 ? 2 : -1)", |l| l.at(l.id - 2).filter(|_| l.id & 1 != 0)),
    ("sub_group_shuffle_down(x, id & 1 ? 2 : -1)", |l| l.at(l.id + 2).filter(|_| l.id & 1 != 0)),
    ("sub_group_rotate(x, -133)", |l| l.at((l.id - 133).rem_euclid(l.size))),
    ("sub_group_clustered_rotate(x, -3, CLUSTER)", |l| l.at(l.id - l.id % l.cluster() + (l.id - 3).rem_euclid(l.cluster()))),
    ("intel_sub_group_shuffle((float2)(1, x), 0).y", |l| l.at(0)),
    ("intel_sub_group_shuffle_down(x, -x, 5)", |l| l.at(l.id + 5).or_else(|| Some(-l.at(l.id + 5 - l.size)?))),
    ("intel_sub_group_shuffle_up(-x, x, 5)", |l| l.at(l.id - 5).or_else(|| Some(-l.at(l.id - 5 + l.size)?))),
    ("qcom_sub_group_shuffle_xor(x, 2, CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM, 99)", |l| l.at(l.id ^ 2).or(Some(99))),
    ("qcom_sub_group_shuffle_up(x, 1, CLK_SUB_GROUP_SHUFFLE_WIDTH_W4_QCOM, 99)", |l| l.at(l.id - 1).filter(|_| l.id % 4 > 0).or(Some(99))),
    ("qcom_sub_group_shuffle_down(x, 3, CLK_SUB_GROUP_SHUFFLE_WIDTH_W8_QCOM, 99)", |l| l.at(l.id + 3).filter(|_| l.id % 8 < 5).or(Some(99))),
    ("qcom_sub_group_shuffle_rotate_up(x, 1, CLK_SUB_GROUP_SHUFFLE_WIDTH_W4_QCOM, 99)", |l| l.at(l.id / 4 * 4 + (l.id + 3) % 4).or(Some(99))),
    ("qcom_sub_group_shuffle_rotate_down(x, 9, CLK_SUB_GROUP_SHUFFLE_WIDTH_W8_QCOM, 99)", |l| l.at(l.id / 8 * 8 + (l.id + 9) % 8).or(Some(99))),
];

/// A kernel for each case. The work-items whose `x` is a multiple of 5 are inactive, and only the wanted ones store.
static KERNELS: LazyLock<Kernels> = LazyLock::new(|| {
    let kernel = |(index, (expression, _)): (usize, &Case)| {
        format!(
            "kernel void k{index}(global int *in, global int *wanted, global int *out) {{
                 int i = get_global_id(0), x = in[i], id = get_sub_group_local_id();
                 if (x % 5 == 0) return;
                 int result = {expression};
                 if (wanted[i]) out[i] = result;
             }}\n"
        )
    };
    let helpers = "#define ODD sub_group_ballot(x & 1)
                   #define CLUSTER (get_max_sub_group_size() < 4 ? 1 : 4)
                   uint digest(uint4 ballot) { return ballot.x + 3 * ballot.y + 5 * ballot.z + 7 * ballot.w; }\n";
    Kernels::new(&CASES.iter().enumerate().map(kernel).fold(helpers.to_owned(), |all, one| all + &one))
});

/// Has each work-item run alone, as the debugger does.
struct Alone;

impl Observer for Alone {
    fn notify(&self, _: &Event<'_>, _: &mut dyn View) {}

    fn one_at_a_time(&self) -> bool {
        true
    }
}

fn run(launch: Launch<'_>, sub_group_size: usize, observer: Option<&dyn Observer>) -> Outcome {
    let options = Options { sub_group_size: sub_group_size as u32, ..Options::default() };
    Engine::new().run(&Launch { options, observer, ..launch })
}

fn ints(values: impl IntoIterator<Item = i32>) -> Buffer {
    Buffer::of(&values.into_iter().flat_map(i32::to_le_bytes).collect::<Vec<_>>())
}

fn compare_with_model(global: usize, local: usize, size: usize, observer: Option<&dyn Observer>) {
    let input: Vec<i32> = (0..global as i32).map(|index| index * 37 % 101 - 49).collect();
    let values: Vec<_> = input.iter().map(|&x| (x % 5 != 0).then_some(x)).collect();
    let sub_groups = || values.chunks(local).flat_map(|group| group.chunks(size));
    for (index, (expression, model)) in CASES.iter().enumerate() {
        let result = |values: &[Option<i32>], id: usize| match values[id] {
            Some(_) => model(&Lane { id: id as i64, size: size.min(local) as i64, values }),
            None => Some(0),
        };
        let expected: Vec<_> =
            sub_groups().flat_map(|values| (0..values.len()).map(move |id| result(values, id))).collect();
        let launch = |wanted: Buffer| {
            let (out, range) = (ints(vec![0; global]), NdRange::linear(global as u64, local as u64));
            let arguments = [ints(input.clone()).argument(), wanted.argument(), out.argument()];
            (run(KERNELS.launch(&format!("k{index}"), range, &arguments), size, observer), out)
        };
        let context = format!("{expression} in sub-groups of {size} and groups of {local}");
        let (outcome, out) = launch(ints(expected.iter().map(|value| value.is_some().into())));
        assert_eq!(outcome.findings, [], "{context}");
        let defined: Vec<_> = expected.iter().map(|value| value.unwrap_or(0)).collect();
        assert_eq!(out.read(i32::from_le_bytes), defined, "{context}");

        let undefined = expected.iter().filter(|value| value.is_none()).count() as u64;
        if undefined > 0 {
            let (outcome, _) = launch(ints(vec![1; global]));
            assert_eq!(kinds(&outcome), ["uninitialized"], "{context}");
            assert_eq!(outcome.findings[0].count, undefined, "{context}");
            assert!(expression.starts_with(&outcome.findings[0].detail.object().unwrap().name), "{context}");
        }
    }
}

#[test]
fn every_size_in_groups_wider_than_a_batch() {
    for size in [1, 2, 8, 32, 64, 128] {
        compare_with_model(330, 300, size, None);
    }
}

#[test]
fn small_groups_that_share_a_batch() {
    compare_with_model(100, 20, 16, None);
    compare_with_model(100, 20, 32, None);
    compare_with_model(210, 70, 128, None);
}

#[test]
fn work_items_that_run_one_at_a_time() {
    compare_with_model(40, 20, 16, Some(&Alone));
}

/// Work-items that left a long loop early, or skipped part of an iteration, must be waited for or left out.
#[test]
fn the_active_work_items_follow_the_control_flow() {
    let kernels = Kernels::new(
        "int active(void) { return sub_group_ballot(1).x; }
         kernel void k(global int4 *out) {
             int id = get_sub_group_local_id();
             int4 seen = 0;
             for (int i = 0; i < 3; i++) {
                 seen.x += active();
                 if (id == i) continue;
                 seen.y += active();
             }
             uint busy = 1;
             for (int i = 0; i < id * 9000; i++) busy = busy * 3 | 1;
             seen.z = sub_group_non_uniform_reduce_add(busy & 1);
             while (!seen.w) if (id / 2 == sub_group_broadcast_first(id / 2)) seen.w = id & 1 ? active() : -active();
             out[get_global_id(0)] = seen;
         }",
    );
    for observer in [None, Some(&Alone as &dyn Observer)] {
        let out = Buffer::undefined(16 * 4);
        assert_eq!(
            run(kernels.launch("k", NdRange::linear(4, 4), &[out.argument()]), 4, observer).findings,
            []
        );
        let expected = [[45, 24, 4, -1], [45, 25, 4, 2], [45, 27, 4, -4], [45, 38, 4, 8]];
        assert_eq!(out.read(i32::from_le_bytes), expected.as_flattened());
    }
}

#[test]
fn work_items_that_cannot_come_are_not_waited_for() {
    let kernels = Kernels::new(
        "kernel void k(global atomic_int *flag) {
             if (get_sub_group_local_id() < 2) atomic_store(flag, sub_group_ballot(1).x);
             else while (!atomic_load(flag)) {}
         }",
    );
    let flag = ints([0]);
    kernels.run_clean("k", NdRange::linear(4, 4), &[flag.argument()]);
    assert_eq!(flag.read(i32::from_le_bytes), [3]);
}

#[test]
fn definedness_uniformity_and_rules() {
    let cases: [(&str, &[&str]); 16] = [
        ("out[i] = sub_group_shuffle(last_unset, i / 2);", &[]),
        ("out[i] = sub_group_shuffle(last_unset, 3 - i);", &["uninitialized"]),
        ("int x = sub_group_shuffle(i, last_unset); if (i < 3) out[i] = x;", &[]),
        ("out[i] = sub_group_shuffle(i, last_unset);", &["uninitialized"]),
        ("out[i] = sub_group_ballot(last_unset).x & 7;", &[]),
        ("out[i] = sub_group_ballot(last_unset).x;", &["uninitialized"]),
        ("out[i] = sub_group_non_uniform_any(last_unset);", &[]),
        ("out[i] = sub_group_non_uniform_reduce_mul(last_unset);", &["uninitialized"]),
        ("if (i < 3) out[i] = sub_group_non_uniform_reduce_mul(last_unset);", &[]),
        ("if (i > 0) out[i] = sub_group_broadcast(i, 0);", &["divergence"]),
        ("out[i] = sub_group_non_uniform_broadcast(i, i / 2);", &["divergence"]),
        ("if (i > 1) out[i] = sub_group_non_uniform_broadcast(i, i / 2 + 1);", &[]),
        ("out[i] = sub_group_rotate(i, i);", &["divergence"]),
        ("out[i] = sub_group_inverse_ballot((uint4)i);", &["divergence"]),
        ("out[i] = sub_group_clustered_reduce_add(i, 3);", &["invalid-operation"]),
        ("sub_group_clustered_rotate(i, 0, 8);", &["invalid-operation"]),
    ];
    crate::collectives::check_kinds(&cases);
}

#[test]
fn qualcomms_wide_vectors_and_undocumented_functions() {
    let kernels = Kernels::new(
        "#pragma OPENCL EXTENSION cl_qcom_extra_vector_types : enable
         kernel void wide(global float32 *out) {
             float32 sv = (float32)(1);
             sv.hi.lo += 2; sv.sv = sv.sg + sv.sf;
             out[0] = sv;
             out[1] = out[0] * 2;
         }
         kernel void hidden(global uint *out) { *out = qcom_get_physical_sub_group_id(); }",
    );
    let out = Buffer::undefined(256);
    kernels.run_clean("wide", NdRange::linear(1, 1), &[out.argument()]);
    assert_eq!(out.read(f32::from_le_bytes)[32..], [&[2.0; 16][..], &[6.0; 8], &[2.0; 7], &[8.0]].concat());
    assert_eq!(kinds(&kernels.run("hidden", NdRange::linear(1, 1), &[out.argument()])), ["unsupported"]);
}
