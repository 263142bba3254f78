//! A correct random kernel gives no finding, and the same results as on PoCL.

use clscope_testkit::Run;

use crate::{for_each_seed, program};

#[test]
fn correct_kernels_are_clean_and_agree_with_pocl() {
    let (mut compared, mut crashed) = (0, 0);
    for_each_seed("pocl", 0..4, |seed, sandbox| {
        let (simulated, findings) = program::generate(seed).simulate(sandbox, seed, &[])?;
        if !findings.is_empty() {
            return Err(format!("a false report:\n{}", simulated.stderr));
        }
        // Unoptimised, PoCL builds several times faster, and has fewer faults of its own.
        let flags =
            ["kernel", "kernel.sim", "--device", "Portable", "--build-options=-cl-opt-disable -DON_POCL"];
        let real = sandbox.clscope(&flags).run();
        if real.status < 0 {
            eprintln!(
                "seed {seed}: PoCL died of signal {}, so there is nothing to compare with",
                -real.status
            );
            crashed += 1;
            return Ok(());
        }
        compared += 1;
        if real.status != 0 || !real.stdout.contains("out[0] = ") {
            return Err(format!("PoCL gave status {}\n{}", real.status, real.stderr));
        }
        if simulated.stdout == real.stdout {
            return Ok(());
        }
        let difference =
            simulated.stdout.lines().zip(real.stdout.lines()).find(|(ours, theirs)| ours != theirs);
        Err(format!("the simulator and PoCL differ: {difference:?}"))
    });
    assert!(compared > crashed, "PoCL crashed on {crashed} kernels, and ran {compared}");
}
