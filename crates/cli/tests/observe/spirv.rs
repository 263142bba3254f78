//! The debugger and coverage on SPIR-V, in each form of debug information.

use std::fs;

use clscope_testkit::spirv::{Optimiser, translate};
use clscope_testkit::{Sandbox, repository, sandbox};

use crate::{assert_in_order, piped};

const COMMANDS: &str =
    "wi 1; b 6; c; bt; info locals; info args; finish; delete; b 13; c; info locals; p c[1] + n; c";

/// What a session prints, without the addresses in it, and then the coverage.
fn observed(sandbox: &Sandbox, program: &str) -> String {
    sandbox.write("k.sim", format!("{program} k 2 1 1 2 1 1 <size=8 fill=0 dump> <size=4> 2"));
    let session = piped(sandbox, "clscope kernel -i --lcov k.info k.sim", COMMANDS).expect_status(0).stdout;
    let words = session.split(' ').filter(|word| !word.contains("0x"));
    words.collect::<Vec<_>>().join(" ").replace("./k.cl", "k.cl") + &sandbox.read("k.info")
}

#[test]
fn a_module_is_observed_as_its_source_is() {
    let (sandbox, folder) = (sandbox!(), repository().join("crates/cli/tests/observe/modules"));
    translate(&sandbox.write("k.cl", fs::read(folder.join("k.cl")).unwrap()), Optimiser::Off, &["-g"]);
    let expected = observed(&sandbox, "k.cl");
    assert_in_order(&expected, &["#0 twice(v=1) at line 6", "w = 2", "seen = {2, 4}", "low = -1", "DA:12,4"]);
    assert_eq!(observed(&sandbox, "k.spv"), expected);
    for form in ["legacy", "nonsemantic-shader-100", "nonsemantic-shader-200"] {
        sandbox.write("k.spv", fs::read(folder.join(form).with_extension("spv")).unwrap());
        assert_eq!(observed(&sandbox, "k.spv"), expected, "{form}");
    }
}
