//! One report over the ranks of a real MPI job.

use clscope_testkit::Run;

use crate::{export, number, query, report, row, rows, with_program};

#[test]
fn four_ranks_make_one_report() {
    let sandbox = with_program("work");
    let job = "mpirun --allow-run-as-root --oversubscribe -n 4 clscope profile --no-html -o run-%r.clscope ./work 5";
    sandbox.shell(job).run().expect_status(0);
    let recordings = ["run-2.clscope", "run-0.clscope", "run-3.clscope", "run-1.clscope"];

    let json = report(&sandbox, &recordings);
    assert_eq!([&json["processes"], &row(&json["kernels"], "stir")["count"]], [4, 50]);
    let ranks = rows(&json["ranks"]);
    let counts: Vec<_> =
        ranks.iter().map(|rank| [number(&rank["rank"]), number(&rank["commands"])]).collect();
    assert_eq!(counts, [[0, 7], [1, 12], [2, 17], [3, 22]]);
    let busy: Vec<_> =
        ranks.iter().map(|rank| number(&rank["kernel_ns"]) + number(&rank["transfer_ns"])).collect();
    let (max, mean) = (*busy.iter().max().unwrap(), busy.iter().sum::<u64>() / 4);
    assert_eq!([&json["imbalance"]["max_ns"], &json["imbalance"]["mean_ns"]], [max, mean]);
    assert_eq!(row(&json["queues"], "rank 3 queue#1")["count"], 22);
    sandbox.clscope(&["report"]).args(recordings).run().expect_stdout("Imbalance").expect_stdout("  rank 2 ");

    // Each rank's calls lie within its own run, on the common clock.
    export(&sandbox, "sqlite", "all.db", &recordings);
    for run in rows(&json["recordings"]) {
        let within = format!(
            "SELECT min(start_ns) >= {} AND max(end_ns) <= {} FROM calls JOIN processes ON process_id = processes.id WHERE rank = {}",
            run["start_ns"], run["end_ns"], run["rank"]
        );
        assert_eq!(query(&sandbox, "all.db", &within), "1");
    }
    assert_eq!(rows(&json["recordings"]).iter().filter(|run| run["start_ns"] == 0).count(), 1);
}
