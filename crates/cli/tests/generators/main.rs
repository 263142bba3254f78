//! Random kernels through `clscope kernel`, each judged by something independent of the simulator.
//!
//! `CLSCOPE_SEEDS=FIRST..END` runs other and more seeds than the few that CI does. A failure names its
//! seed, and leaves the kernel in Cargo's temporary folder for tests.

mod against_pocl;
mod launch;
mod long_long;
mod program;
mod races;

use std::fs;
use std::ops::Range;
use std::path::Path;

use clscope_testkit::{Outcome, Run, Sandbox, sandbox};
use serde_json::Value;

/// A generated launch: `kernel.cl` and the `.sim` file that runs it.
struct Case {
    source: String,
    sim: String,
}

/// Checks a case for each seed, and fails with all that `check` had to say.
fn for_each_seed(name: &str, quick: Range<u64>, mut check: impl FnMut(u64, &Sandbox) -> Result<(), String>) {
    let seeds = std::env::var("CLSCOPE_SEEDS").map_or(quick, |seeds| {
        let (first, end) = seeds.split_once("..").expect("CLSCOPE_SEEDS is FIRST..END");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let mut failures = 0;
    for seed in seeds {
        let sandbox = sandbox!();
        if let Err(complaint) = check(seed, &sandbox) {
            let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{seed}"));
            fs::create_dir_all(&kept).unwrap();
            for file in ["kernel.cl", "kernel.sim"] {
                fs::copy(sandbox.path(file), kept.join(file)).unwrap();
            }
            eprintln!("seed {seed}, kept in {}: {complaint}", kept.display());
            failures += 1;
        }
    }
    assert_eq!(failures, 0, "some seeds failed");
}

impl Case {
    /// Runs it on the simulator, and gives its findings too. Seeds take turns with clangs, thread counts and vectors.
    fn simulate(
        &self,
        sandbox: &Sandbox,
        seed: u64,
        flags: &[&str],
    ) -> Result<(Outcome, Vec<Value>), String> {
        sandbox.write("kernel.cl", &self.source);
        sandbox.write("kernel.sim", &self.sim);
        let clangs = clscope_testkit::clangs();
        let clang = &clangs[seed as usize % clangs.len()];
        let threads = ["1", "2"][(seed % 2) as usize];
        let vectors = ["widest", "avx2", "none"][(seed / 2 % 3) as usize];
        let common =
            ["kernel", "kernel.sim", "--findings", "findings", "--clang", clang, "--num-threads", threads];
        let outcome = sandbox.clscope(&common).args(flags).env("CLSCOPE_VECTORS", vectors).run();
        if !matches!(outcome.status, 0 | 1) {
            return Err(format!("status {}\n{}", outcome.status, outcome.stderr));
        }
        Ok((
            outcome,
            sandbox.read("findings").lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
        ))
    }
}
