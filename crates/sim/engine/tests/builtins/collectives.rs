//! Work-group and sub-group collectives, on groups wider than a batch and on uneven ones.

use clscope_engine::{NdRange, Options};

use crate::{Buffer, Kernels, kinds};

#[test]
fn votes_reductions_and_scans() {
    let kernels = Kernels::new(
        "#define ALL(g) (int8)(g##_reduce_add(x), g##_reduce_min((float)x), g##_scan_inclusive_max((long)x), \\
             g##_scan_exclusive_add((double)x), g##_scan_exclusive_min(x), !!g##_any(x == 7), !!g##_all(x > -9), \\
             g##_broadcast(x, 1))
         kernel void k(global int *in, global int8 *groups, global int8 *sub_groups) {
             int i = get_global_id(0), x = in[i];
             groups[i] = ALL(work_group);
             sub_groups[i] = ALL(sub_group);
         }",
    );
    let values: Vec<i32> = (0..650).map(|index| index * 37 % 101 - 10).collect();
    let input = Buffer::of(&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>());
    let [groups, sub_groups] = [(); 2].map(|()| Buffer::undefined(32 * values.len()));
    kernels.run_clean(
        "k",
        NdRange::linear(650, 300),
        &[input.argument(), groups.argument(), sub_groups.argument()],
    );

    let expected = |members: &[i32]| -> Vec<i32> {
        let of_member = |index: usize| {
            [
                members.iter().sum(),
                *members.iter().min().unwrap(),
                *members[..=index].iter().max().unwrap(),
                members[..index].iter().sum(),
                *members[..index].iter().min().unwrap_or(&i32::MAX),
                members.contains(&7).into(),
                members.iter().all(|&x| x > -9).into(),
                members[1],
            ]
        };
        (0..members.len()).flat_map(of_member).collect()
    };
    assert_eq!(groups.read(i32::from_le_bytes), values.chunks(300).flat_map(expected).collect::<Vec<_>>());
    let members =
        values.chunks(300).flat_map(|group| group.chunks(Options::default().sub_group_size as usize));
    assert_eq!(sub_groups.read(i32::from_le_bytes), members.flat_map(expected).collect::<Vec<_>>());
}

#[test]
fn broadcast_names_its_source_by_local_id() {
    let kernels = Kernels::new(
        "kernel void k(global int *out) {
             int id = get_local_id(0) + 10 * get_local_id(1) + 100 * get_local_id(2), only_set_in_one;
             if (id == 12) only_set_in_one = 5000;
             out[get_global_linear_id()] = work_group_broadcast(id, 1, 2, 1) + work_group_broadcast(only_set_in_one, 2, 1);
         }",
    );
    let out = Buffer::undefined(4 * 7 * 3 * 2);
    kernels.run_clean(
        "k",
        NdRange { dimensions: 3, offset: [0; 3], global: [7, 3, 2], local: [4, 3, 2] },
        &[out.argument()],
    );
    assert_eq!(out.read(i32::from_le_bytes), [5121; 42]);
}

#[test]
fn definedness_and_divergence() {
    let cases: [(&str, &[&str]); 5] = [
        ("out[i] = work_group_scan_exclusive_add(last_unset);", &[]),
        ("out[i] = work_group_any(last_unset);", &[]),
        ("out[i] = work_group_all(last_unset | (i == 3 ? 0 : 1));", &["uninitialized"]),
        ("out[i] = work_group_broadcast(i, i);", &["divergence"]),
        ("if (i > 0) out[i] = sub_group_reduce_add(i);", &["divergence"]),
    ];
    check_kinds(&cases);
}

/// Runs each body on four work-items, the last of which has not set `last_unset`.
pub fn check_kinds(cases: &[(&str, &[&str])]) {
    let kernel = |(index, (body, _))| {
        format!(
            "kernel void k{index}(global int *out) {{ int i = get_local_id(0), last_unset; if (i < 3) last_unset = 1; {body} }}\n"
        )
    };
    let kernels = Kernels::new(&cases.iter().copied().enumerate().map(kernel).collect::<String>());
    for (index, (body, expected)) in cases.iter().copied().enumerate() {
        let outcome =
            kernels.run(&format!("k{index}"), NdRange::linear(4, 4), &[Buffer::undefined(16).argument()]);
        assert_eq!(kinds(&outcome), expected, "{body}");
    }
}
