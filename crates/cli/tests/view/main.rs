//! `clscope view` and `clscope demo` as commands. `viewer/test` tests the page itself, in a browser.

mod demo;
mod files;
mod opening;

use clscope_testkit::{Run, Sandbox, sandbox};

/// A sandbox with these recordings, each of a program that only marks ranges, and no page.
fn recorded(names: &[&str]) -> Sandbox {
    let sandbox = sandbox!();
    let include = format!("-I{}", clscope_testkit::repository().join("include").display());
    sandbox.compile("viewer/test/sample.c", "sample", &[&include, "-lOpenCL"]);
    for name in names {
        sandbox
            .clscope(&["profile", "--no-html", "-o", name, "./sample", "ranges", name])
            .run()
            .expect_status(0);
    }
    sandbox
}
