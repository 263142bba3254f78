//! `--inst-counts` and `--line-counts`.

use clscope_testkit::Run;

use crate::{assert_in_order, with_host, with_launch};

#[test]
fn the_histogram_has_oclgrinds_layout_and_its_memory_rows() {
    let source = "kernel void k(global const float4 *a, global float *b, local float *l) {
        size_t i = get_global_id(0);
        l[get_local_id(0)] = dot(a[i], a[i + 1]);
        barrier(CLK_LOCAL_MEM_FENCE);
        b[i] = l[0] + l[1];
    }";
    let sandbox = with_launch(source, "64 1 1 16 1 1 <size=1040 fill=1> <size=256 fill=0> <size=64>");
    let ours = sandbox.clscope(&["kernel", "--inst-counts", "k.sim"]).run().expect_status(0).stdout;
    let mut oclgrind = sandbox.command("/usr/bin/oclgrind-kernel");
    let theirs = oclgrind.args(["--inst-counts", "k.sim"]).env("LC_ALL", "C").run().stdout;
    let comparable = |text: &str| {
        let is_kept = |line: &&str| {
            ["Instructions", "bytes)", "- ret", "- fadd"].iter().any(|part| line.contains(part))
        };
        let mut lines: Vec<_> = text.lines().filter(is_kept).map(str::to_owned).collect();
        lines.sort();
        lines
    };
    assert_eq!(comparable(&ours), comparable(&theirs));
    assert!(
        ours.contains("\n             128 - load global (2048 bytes)\n") && ours.ends_with("\n\n"),
        "{ours}"
    );
    let counts: Vec<u64> =
        ours.lines().filter_map(|line| line.split_once(" - ")?.0.trim().parse().ok()).collect();
    assert!(counts.len() > 8 && counts.is_sorted_by(|a, b| a >= b), "{ours}");
}

#[test]
fn generic_accesses_count_where_they_land_on_any_number_of_threads() {
    let source = "int get(int *p) { return *p; }
        kernel void k(global int *g) {
            int own = 1;
            g[get_global_id(0)] = get(&own) + get(g + get_global_id(0));
        }";
    let sandbox = with_launch(source, "8192 1 1 64 1 1 <size=32768 fill=0>");
    let on = |threads| {
        let flags = ["--inst-counts", "--build-options", "-cl-std=CL2.0", "--num-threads", threads, "k.sim"];
        sandbox.clscope(&["kernel"]).args(flags).run().expect_status(0).expect_stdout("16384 - call get()")
    };
    let one =
        on("1").expect_stdout("8192 - load private (32768 bytes)").expect_stdout("8192 - load global (");
    assert_eq!(one.stdout, on("4").stdout);
}

/// The cells beside the line that holds `code`, without the empty ones and the line's number.
fn cells(listing: &str, code: &str) -> String {
    let line = listing.lines().find(|line| line.contains(code)).unwrap_or_else(|| panic!("{listing}"));
    let mut cells: Vec<_> = line.split_once('|').unwrap().0.split_whitespace().collect();
    cells.pop();
    cells.join(" ")
}

#[test]
fn lines_show_traffic_divergence_and_slow_accesses() {
    let source = "kernel void k(global int *in, global int *out) {
        local int tile[64 * 32];
        int i = get_global_id(0), l = get_local_id(0);
        int near = in[i];
        int far = in[i * 16];
        tile[l * 32 + 1] = far;
        barrier(CLK_LOCAL_MEM_FENCE);
        tile[l] = near;
        if (l < 32)
            near += 1;
        if (l % 2) {
            near = 7;
        } else {
            near = 8;
        }
        for (int j = 0; j < 3; j++)
            near += j;
        if (i < 0)
            return;
        out[i] = near;
    }";
    let sandbox = with_launch(source, "128 1 1 64 1 1 <size=8192 fill=1> <size=512 fill=0>");
    let listing = sandbox.clscope(&["kernel", "--line-counts", "k.sim"]).run().expect_status(0).stdout;
    for (code, expected) in [
        ("local int tile", ""),
        ("in[i];", "128 512 0/4"),
        ("in[i * 16]", "128 512 4/4"),
        ("tile[l * 32", "128 512 4/4"),
        ("tile[l] =", "128 512 0/4"),
        ("if (l < 32)", "128 0/4"),
        ("near += 1", "64"),
        ("if (l % 2)", "128 4/4"),
        ("near = 7", "64"),
        ("} else {", ""),
        ("for (", "512 0/16"),
        ("near += j", "384"),
        ("return;", "0"),
    ] {
        assert_eq!(cells(&listing, code), expected, "at `{code}` in:\n{listing}");
    }
    assert_in_order(&listing, &["Line counts for k.cl:", "executions", "sub-groups of 32 work-items"]);
}

#[test]
fn a_process_lists_its_launches_together_and_once() {
    let sandbox = with_host();
    let words = ["check", "--line-counts", "--inst-counts", "./host", "1", "0", "fork", "1"];
    let output = sandbox.clscope(&words).run().expect_status(0).stdout;
    assert_eq!(output.matches("Instructions executed for kernel 'k':").count(), 3);
    assert_eq!(output.matches("Line counts for input.cl:").count(), 1);
    assert_eq!([cells(&output, "int i ="), cells(&output, "p[i] = 10")], ["12", "8 32 0/2"]);
}

#[test]
fn single_accesses_are_ranked_and_kernels_that_never_ran_are_left_out() {
    let source = "int twice(int x) { return 2 * x; }
kernel void unused(global int *p) {
    p[0] = 12345;
}
kernel void k(global int *a, global int *b) {
    local int tile[1024];
    int i = get_global_id(0);
    tile[i * 2] = a[i * 2] * b[i * 64];
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (i % 4 == 0) b[i] = twice(i);
    a[i] = tile[i * 32];
}";
    let sandbox = with_launch(source, "32 1 1 32 1 1 <size=8192 fill=1> <size=8192 fill=1>");
    let listing = sandbox
        .clscope(&["kernel", "--line-counts", "--no-uninitialized", "k.sim"])
        .run()
        .expect_status(0)
        .stdout;
    assert_in_order(
        &listing,
        &[
            "| int twice",
            "31  k.cl:11:12  read `tile[i * 32]`: stride 128 B, 32-way bank conflict",
            "28  k.cl:8:30  read `b[i * 64]`: stride 256 B, 32 sectors a request where 4 would do",
            "k.cl:10:5  branch `if (i % 4 == 0)`: splits sub-groups in 100% of its runs, which leaves 75% of lanes idle",
            " 4  k.cl:8:19  read `a[i * 2]`: stride 8 B, 8 sectors a request where 4 would do",
            " 1  k.cl:8:5  write `tile[i * 2]`: stride 8 B, 2-way bank conflict",
        ],
    );
    assert!(!listing.contains("unused") && !listing.contains("12345"), "{listing}");
}
