//! The counts that the simulator hands to `profile --explain`, posing as a GPU and as a CPU.

use clscope_testkit::Run;
use serde_json::{Value, json};

use crate::with_launch;

fn workload(source: &str, launch: &str, hardware: Value) -> Value {
    let sandbox = with_launch(source, launch);
    let order = json!({"output": "out.json", "copies": "/copies", "program_files": [], "hardware": hardware, "seconds": 600});
    let mut command =
        sandbox.clscope(&["kernel", "--like", "nvidia", "--no-data-races", "--no-uninitialized", "k.sim"]);
    let outcome = command.env("CLSCOPE_WORKLOAD", order.to_string()).run();
    assert!(sandbox.path("out.json").exists(), "{}", outcome.stderr);
    serde_json::from_str::<Value>(&sandbox.read("out.json")).unwrap()["Ok"].take()
}

fn on_gpu(source: &str, launch: &str) -> Value {
    workload(source, launch, json!("Gpu"))
}

#[track_caller]
fn site<'a>(list: &'a Value, text: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|site| site["at"]["text"] == text);
    found.unwrap_or_else(|| panic!("no `{text}` in {list:#}"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

fn sum_of_lines(workload: &Value, field: &str) -> f64 {
    workload["files"][0]["lines"].as_array().unwrap().iter().map(|line| number(&line[field])).sum()
}

fn mean(access: &Value, field: &str) -> f64 {
    number(&access["requests"][field]) / number(&access["requests"]["count"])
}

const PRODUCT: &str = "kernel void k(global float *a, global float *b, global float *c, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}";
const PRODUCT_LAUNCH: &str =
    "1024 1024 1 32 8 1 <size=4194304 fill=1> <size=4194304 fill=1> <size=4194304 fill=0> <size=4> 1024";

#[test]
fn a_sample_gives_the_whole_launch_and_repeated_reads_are_not_traffic() {
    let workload = on_gpu(PRODUCT, PRODUCT_LAUNCH);
    assert!((2.0..100.0).contains(&number(&workload["counted_groups"])) && workload["groups"] == 4096);
    assert_eq!(sum_of_lines(&workload, "flops").round(), 2.0 * 1024_f64.powi(3));
    let [a, b] = ["a[y * n + k]", "b[k * n + x]"].map(|text| site(&workload["accesses"], text));
    assert_eq!([&a["at"]["column"], &b["at"]["column"], &a["requests"]["stride"]], [40, 55, 0]);
    assert_eq!([mean(a, "sectors"), mean(b, "sectors")].map(f64::round), [1.0, 4.0]);
    assert_eq!(number(&b["bytes"]).round(), 4.0 * 1024_f64.powi(3));
    assert_eq!(
        (number(&b["bytes"]) / number(&b["missed_bytes"])).round(),
        8.0,
        "the rows of a group share it"
    );
    for array in workload["arrays"].as_array().unwrap() {
        assert!((3.9e6..4.2e6).contains(&number(&array["moved_bytes"])), "{array}");
    }
    assert_eq!(workload["depends_on_data"], false);
}

#[test]
fn the_few_groups_that_pass_a_guard_are_found() {
    let source =
        "kernel void k(global float *x) { int i = get_global_id(0); if (i < 2048) x[i] = x[i] * 3 + 1; }";
    let workload = on_gpu(source, "2097152 1 1 64 1 1 <size=8192 fill=1>");
    assert_eq!(sum_of_lines(&workload, "flops"), 4096.0);
}

#[test]
fn a_cpu_has_the_strides_of_each_work_item() {
    let source = "kernel void k(global float *in, global float *out) {
        int id = get_global_id(0);
        for (int k = 0; k < 256; k++) out[k * 1024 + id] = in[id * 256 + k];
    }";
    let workload = workload(
        source,
        "1024 1 1 64 1 1 <size=1048576 fill=1> <size=1048576 fill=0>",
        json!({"Cpu": {"lanes": 1}}),
    );
    let waste = |text| {
        let access = site(&workload["accesses"], text);
        (access["requests"]["stride"].as_i64(), number(&access["missed_bytes"]) / number(&access["bytes"]))
    };
    assert_eq!(
        [waste("in[id * 256 + k]"), waste("out[k * 1024 + id]")],
        [(Some(4), 1.0), (Some(4096), 16.0)]
    );
}

#[test]
fn components_of_a_vector_are_one_request_and_members_of_a_struct_are_not() {
    let source = "typedef struct { float x, y, z, w; } S;
    kernel void k(global float4 *v, global S *s, global S *copy) {
        int i = get_global_id(0);
        v[i].x = s[i].x; v[i].y = s[i].y; v[i].z = 1; v[i].w = 2;
        copy[i] = s[i];
    }";
    let accesses =
        &on_gpu(source, "64 1 1 64 1 1 <size=1024 fill=0> <size=1024 float fill=0> <size=1024 float fill=0>")
            ["accesses"];
    let requests = |text| {
        ["count", "sectors", "ideal_sectors"].map(|field| number(&site(accesses, text)["requests"][field]))
    };
    assert_eq!([requests("v[i].x"), requests("v[i].w")], [[2.0, 32.0, 32.0], [0.0; 3]]);
    assert_eq!([requests("s[i].y"), requests("copy[i]")], [[2.0, 32.0, 8.0], [8.0, 128.0, 32.0]]);
}

#[test]
fn idle_lanes_belong_to_the_branch_that_parked_them() {
    let source = "kernel void k(global float *data) {
        int i = get_global_id(0);
        float x = data[i];
        if (i < 64) {
            if (i % 4 == 0) x = sin(x) * cos(x);
        }
        for (int j = 0; j < (i % 32 ? 1 : 50) + data[0]; j++) x = exp(x);
        data[i + 128] = x;
    }";
    let workload = on_gpu(source, "128 1 1 128 1 1 <size=1024 fill=0>");
    let branches = &workload["branches"];
    assert!(!branches.to_string().contains("i < 64"), "{branches:#}");
    let (inner, cycle) = (site(branches, "if (i % 4 == 0)"), &branches[1]);
    let idle =
        |branch: &Value| number(&branch["splits"]["idle_issues"]) / number(&branch["splits"]["issues"]);
    assert_eq!((idle(inner), number(&inner["splits"]["count"])), (0.75, 2.0));
    assert!(idle(cycle) > 0.95 && cycle["is_loop"] == true && inner["is_loop"] == false, "{cycle:#}");
    assert_eq!(workload["depends_on_data"], true);
}

#[test]
fn a_double_is_stray_unless_the_host_sees_it() {
    let source = "kernel void k(global float *f, global double *d) {
        int i = get_global_id(0);
        d[i] = d[i] * 0.3 + f[i];
        f[i] = f[i] * 0.3 + 1e-3;
        double wide = f[i];
        f[i + 32] = wide * wide;
    }";
    let workload = on_gpu(source, "32 1 1 32 1 1 <size=256 fill=0> <size=256 fill=0>");
    let stray = workload["stray_doubles"].as_array().unwrap();
    assert_eq!(stray.iter().map(|line| number(&line["at"]["line"])).collect::<Vec<_>>(), [4.0, 5.0, 6.0]);
    assert_eq!(
        [&stray[0]["literals"], &stray[2]["variables"][0]["text"]],
        [&json!(["0.3", "1e-3"]), &json!("wide")]
    );
    assert_eq!(sum_of_lines(&workload, "double_flops"), 5.0 * 32.0);
}

#[test]
fn only_atomics_that_groups_share_are_contended() {
    let source = "kernel void k(global uint *in, global uint *bins, global uint *own) {
        int i = get_global_id(0);
        atomic_inc(&bins[in[i]]);
        atomic_inc(&own[i]);
    }";
    let launch = "1048576 1 1 256 1 1 <size=4194304 fill=3> <size=64 fill=0> <size=4194304 fill=0>";
    let accesses = &on_gpu(source, launch)["accesses"];
    let turns = |text| {
        ["hottest_line", "distinct_in_group"].map(|field| number(&site(accesses, text)[field]).round())
    };
    assert_eq!(
        [turns("atomic_inc(&bins[in[i]])"), turns("atomic_inc(&own[i])")],
        [[1_048_576.0, 4096.0], [16.0, 1_048_576.0]]
    );
}

#[test]
fn a_group_that_takes_too_long_is_given_up() {
    let source = "kernel void k(global uint *n) { for (ulong i = 0; i < 1ul << 40; i++) n[0] += i; }";
    let sandbox = with_launch(source, "1 1 1 1 1 1 <size=4 fill=0>");
    let order = json!({"output": "out.json", "copies": "/copies", "program_files": [], "hardware": "Gpu", "seconds": 0.1});
    sandbox.clscope(&["kernel", "k.sim"]).env("CLSCOPE_WORKLOAD", order.to_string()).run();
    assert!(sandbox.read("out.json").contains("one of its work-groups takes over"));
}
