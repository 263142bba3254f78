//! The debugger's commands, piped in.

use clscope_testkit::{Run, Sandbox};

use crate::{assert_in_order, piped, with_host, with_launch};

const SOURCE: &str = "int twice(int v) {
  int w = v * 2;
  return w;
}
kernel void k(global int *c, local int *l, int n) {
  int i = get_global_id(0);
  int sum, seen[2];
  l[get_local_id(0)] = twice(i);
  barrier(CLK_LOCAL_MEM_FENCE);
  sum = 0;
  for (int j = 0; j < n; j++) {
    seen[j] = l[j];
    sum += seen[j];
  }
  c[i] = sum + i;
}
";
const RESULTS: &str = "  c[0] = 2\n  c[1] = 3\n  c[2] = 12\n  c[3] = 13\n";

pub fn sandbox() -> Sandbox {
    with_launch(SOURCE, "4 1 1 2 1 1 <size=16 fill=0 dump> <size=8> <size=4> 2")
}

/// Asserts that the commands print `parts` in order, and that the kernel then runs to its usual end.
#[track_caller]
fn check(commands: &str, parts: &[&str]) -> String {
    let output =
        piped(&sandbox(), "clscope kernel -i k.sim", commands).expect_status(0).expect_stdout(RESULTS).stdout;
    assert_in_order(&output, parts);
    output
}

#[test]
fn it_stops_at_the_header_without_a_prompt_and_runs_on_at_the_end_of_input() {
    assert!(check("", &[]).starts_with("5\tkernel void k(global int *c, local int *l, int n) {\n\nArgument"));
    assert!(!check("quit; print n", &[]).contains("n = "));
    check("\u{feff}# a comment\r; \r; print n\r", &["n = 2\n"]);
}

#[test]
fn next_goes_over_calls_barriers_and_loops() {
    let output = check(&"n; ".repeat(13), &[]);
    let lines: Vec<_> = output.lines().filter_map(|line| Some(line.split_once('\t')?.0)).collect();
    assert_eq!(lines.join(" "), "5 6 8 9 10 11 12 13 11 12 13 11 15 16");
}

#[test]
fn step_enters_calls_whose_frames_can_be_inspected_and_finished() {
    check(
        "wi 3; s; s; s; bt; p i; up; p i; up; down; frame 1; frame 2; frame 0; n; info locals; info args; finish; finish; n",
        &[
            "Switched to work-item: (3,0,0)\n",
            "In function twice(v=3) at line 2\n2\t  int w",
            "#0 twice(v=3) at line 2\n#1 k(c=0x",
            "n=2) at line 8\ni = not found",
            "i = 3\nThis is the outermost frame.\n#0 twice",
            "There is no frame 2",
            "3\t  return w;\nw = 6\nv = 3\n",
            "Value returned: 6\n",
            "has no caller",
            "9\t  barrier",
        ],
    );
}

#[test]
fn a_breakpoint_stops_in_each_work_item() {
    let output =
        check("b 15; c; p sum; c; c; p sum; c; c", &["(0,0,0)", "sum = 2", "(1,0,0)", "(2,0,0)", "sum = 10"]);
    assert_eq!(output.matches("Breakpoint 1 hit at line 15 by work-item").count(), 4);
}

#[test]
fn breakpoints_take_functions_files_and_conditions() {
    check(
        "break twice if v == 2; b k.cl:13 if j == 1 && get_global_id(0) == 3; b 7; i break; d 3; c; c; p seen; delete; y; i b",
        &[
            "Breakpoint 1: Function twice if v == 2\nBreakpoint 2: Line 13 of k.cl if j",
            "Breakpoint 3: Line 8 of k.cl\n",
            "Breakpoint 1 hit at line 2 by work-item (2,0,0)\n",
            "Breakpoint 2 hit at line 13 by work-item (3,0,0)\n",
            "seen = {4, 6}\nNo breakpoints or watchpoints.\n",
        ],
    );
    check(
        "b 9 if sum > 0; c; delete; n; info break",
        &["has no value: the condition is undefined", "10\t  sum = 0;\nNo breakpoints"],
    );
}

#[test]
fn watchpoints_name_the_writer_and_end_with_their_scope() {
    check(
        "watch c[2]; b 11; c; d 2; watch sum; c; c; c; c",
        &[
            "Watchpoint 3: sum changed by work-item (0,0,0)\nOld value = 0\nNew value = 2\n13\t",
            "Watchpoint 1: c[2] changed by work-item (2,0,0)\nOld value = 0\nNew value = 12\n15\t",
            "Watchpoint 3 deleted, because its function has returned.",
        ],
    );
    let output =
        check("watch l[1]; c; c", &["by work-item (1,0,0)\nOld value = <undefined>\nNew value = 2\n"]);
    assert_eq!(output.matches("changed by").count(), 1, "another group's local memory is another object");
}

#[test]
fn variables_are_shown_across_the_group_and_as_undefined() {
    check(
        "b 13 if i == 2; c; group i * 10; group n; info locals; wi 3; p seen",
        &[
            "(2,0,0): i * 10 = 20\n(3,0,0): i * 10 = 30\n(2,0,0) to (3,0,0): n = 2\n",
            "i = 2\nsum = 0\nseen = {4, <undefined>}\nj = 0\n",
            "Switched to work-item: (3,0,0)\n13\t",
        ],
    );
}

#[test]
fn memory_source_and_launch_are_listed() {
    check(
        "b 13; c; lmem; pmem seen 8; gmem c; gmem c 17; gmem 4; lmem c; list; l; l 2; l -; info",
        &[
            "l (8 bytes):\n",
            ": 00 00 00 00\n",
            ": 02 00 00 00\n",
            ": ?? ?? ?? ??\n",
            "Invalid size. There are 1 to 16 bytes",
            "Invalid memory address. 0x4 is not in global memory.",
            "is not in local memory.\n13\t",
            "16\t}\nNo more lines",
            "1\tint twice",
            "10\t  sum = 0;\nNo more lines",
            "Running kernel 'k'\n-> Global work size:   (4,1,1)\n",
            "Current work-item: (0,0,0)\n",
        ],
    );
}

#[test]
fn bad_commands_are_explained_and_the_session_goes_on() {
    let cases = [
        ("frobnicate", "Unrecognized command 'frobnicate'"),
        ("b 99", "Invalid line number."),
        ("b 99999999999", "Invalid line number: `99999999999`."),
        ("b nowhere", "function `nowhere`"),
        ("b other.cl:3", "no file `other.cl`; it has k.cl"),
        ("b 6 if zz", "Invalid condition: not found"),
        ("b 6 if", "Invalid condition: expected a value"),
        ("d 7", "Breakpoint not found"),
        ("wi 4", "Invalid global ID. They go from (0,0,0) to (3,0,0)."),
        ("wi", "Give a global id"),
        ("watch", "Cannot watch that"),
        ("p", "Give an expression"),
        ("p/q n", "no format /q"),
        ("n 3", "`next` takes no argument."),
        ("info é", "Invalid info command: é"),
        ("help", "  workitem     (wi)"),
        ("h b", "break [PLACE] [if EXPR]\nSet a breakpoint."),
    ];
    check(&cases.map(|case| case.0).join("; "), &cases.map(|case| case.1));
}

#[test]
fn a_far_work_item_is_reached_and_a_finished_one_refused() {
    let source =
        "kernel void k(global int *c) {\n int i = get_global_id(0) + 64 * get_global_id(1);\n c[i] = i;\n}";
    let sandbox = with_launch(source, "64 64 1 8 8 1 <size=16384 fill=0>");
    let outcome =
        piped(&sandbox, "clscope kernel -i k.sim", "b 3; wi 5 40; n; n; p i; wi 0 0").expect_status(0);
    assert_in_order(
        &outcome.stdout,
        &["work-item: (5,40,0)\n1\t", "i = 2565\n", "(0,0,0) has already finished."],
    );
}

#[test]
fn a_finding_stops_in_the_work_item_at_fault_and_counts_once() {
    let sandbox = with_host();
    let command = "clscope check -i --findings found ./host 2 2>&1";
    let output = piped(&sandbox, command, "c; p i; p p[i + 1]; c").expect_status(1).stdout;
    let stop = "Stopped in work-item (3,0,0) at error[out-of-bounds]: write of 4 bytes";
    assert_in_order(
        &output,
        &["--> input.cl:6:", stop, "6\t    p[i + 1] = 20;\ni = 3\np[i + 1] = cannot read 4 bytes"],
    );
    let finding: serde_json::Value = serde_json::from_str(&sandbox.read("found")).unwrap();
    assert_eq!(finding["count"], 1);

    sandbox.clscope(&["check", "--gen-suppressions", "known", "./host", "2"]).run();
    let suppressed =
        piped(&sandbox, "clscope check -i --suppressions known ./host 2", "c; p i").expect_status(0);
    assert!(!suppressed.stdout.contains("Stopped"), "{}", suppressed.stdout);
}

#[test]
fn breakpoints_last_over_launches_and_the_program_keeps_its_input() {
    let outcome =
        piped(&with_host(), "clscope check -i ./host 0 1 echo", "b 4 if i == 1; c; p mode; c; c; hello\n");
    let parts = [
        "1\tkernel",
        "1\tkernel",
        "mode = 1",
        "hit at line 4 by work-item (1,0,0)",
        "the program read: hello",
    ];
    assert_in_order(&outcome.expect_status(0).stdout, &parts);
}

#[test]
fn the_stand_in_runs_one_work_item_at_a_time_as_oclgrind_does() {
    let sandbox = sandbox();
    sandbox.clscope(&["links", "links"]).run().expect_status(0);
    let [ours, theirs] = ["links", "/usr/bin"].map(|folder| {
        let commands = format!("b 13; {}", "c; p i j; ".repeat(8));
        let output = piped(&sandbox, &format!("{folder}/oclgrind-kernel -i k.sim"), &commands).stdout;
        let is_shared = |line: &&str| !line.is_empty() && !line.starts_with("Breakpoint 1:");
        output.lines().filter(is_shared).collect::<Vec<_>>().join("\n")
    });
    assert_in_order(&ours, &["i = 0\nj = 0", "i = 0\nj = 1", "i = 1\nj = 0", "i = 3\nj = 1"]);
    assert_eq!(ours, theirs);
}
