//! Each package works outside the checkout, for a user without rights or a home.

use clscope_testkit::{Run, python, repository, zig};

/// Runs the three jobs with the installation in `$1`.
const TRY: &str = r#"
set -e
export PATH=$1/bin:/usr/bin:/bin HOME=/absent TMPDIR=$PWD POCL_CACHE_DIR=$PWD/pocl
unset XDG_CACHE_HOME
test -s "$1/share/man/man1/clscope-trace.1" -a -s "$1/share/bash-completion/completions/clscope"
cc -I "$1/include" vector_add.c -lOpenCL -o app
clscope trace -c ./app | grep -c clEnqueueNDRangeKernel
clscope profile --force -o run.clscope ./app 2>&1 | grep -c 'run.html'
clscope check ./app 2>&1 | grep -c 'no findings; 1 launch checked'
clscope paths agent
"#;

#[test]
fn the_tarball_the_deb_and_the_wheel_run_all_three_jobs() {
    let sandbox = clscope_testkit::sandbox!();
    sandbox
        .command(python())
        .arg(repository().join("packaging/dist.py"))
        .arg(sandbox.executable())
        .arg("dist")
        .run()
        .expect_status(0);
    sandbox.write("work/try.sh", TRY);
    for example in ["vector_add.c", "blur.py"] {
        std::fs::copy(repository().join("examples").join(example), sandbox.path("work").join(example))
            .unwrap();
    }
    let install = format!(
        "set -e; mkdir 'from tar'; tar -xf dist/*.tar.gz --strip-components 1 -C 'from tar'; dpkg-deb -x dist/*.deb deb
        {} -m pip install --quiet --no-index --ignore-installed --prefix wheel dist/*.whl; chmod 755 .; chmod 777 work",
        python().display()
    );
    sandbox.shell(&install).run().expect_status(0);

    for (prefix, has_libraries) in [("from tar", false), ("deb/usr", true), ("wheel", false)] {
        let as_nobody = "[ $(id -u) != 0 ] || user='setpriv --reuid 65534 --regid 65534 --clear-groups'";
        let outcome = sandbox
            .shell(&format!("{as_nobody}; cd work; $user bash try.sh \"$OLDPWD/{prefix}\""))
            .run()
            .expect_status(0);
        let agent = outcome
            .stdout
            .strip_prefix("1\n1\n1\n")
            .unwrap_or_else(|| panic!("{prefix}: {}", outcome.stdout));
        // A path with a space would not do for LD_PRELOAD.
        assert_eq!(agent.contains(&format!("{prefix}/lib/clscope/")), has_libraries, "{agent}");
    }

    let without_clang = "PATH=/absent wheel/bin/clscope kernel --dump one.sim";
    sandbox.write("one.cl", "kernel void one(global int *out) { *out = CHAR_BIT; }");
    sandbox.write("one.sim", "one.cl one 1 1 1 1 1 1 <size=4 fill=0 dump>");
    sandbox.shell(without_clang).run().expect_status(1).expect_stderr("pip install 'ziglang");
    let add_zig = format!("ln -s {} wheel/lib/*/site-packages/", zig().parent().unwrap().display());
    let outcome = sandbox.shell(&format!("{add_zig}; {without_clang}")).run();
    outcome.expect_status(0).expect_stdout("out[0] = 8");
    let demo = "PATH=/absent OCL_ICD_VENDORS=$PWD/dist wheel/bin/clscope demo --no-open";
    sandbox.shell(demo).run().expect_status(0).expect_stderr("has no OpenCL driver");

    let python = python().display().to_string();
    let script = format!(
        "export PYTHONPATH=$(echo $PWD/wheel/lib/*/site-packages); {python} work/blur.py >&2 &&
        clscope profile --no-html -o blur.clscope {python} work/blur.py >&2 && clscope report --json blur.clscope"
    );
    let report = sandbox.shell(&script).run().expect_status(0).json();
    let steps = report["ranges"].as_array().unwrap().iter().find(|range| range["name"] == "step");
    assert_eq!(steps.unwrap()["count"], 1000);

    // In a real installation, a `.pth` file imports the package as Python starts.
    sandbox.write("start/sitecustomize.py", "import clscope");
    sandbox.write("test_inside.py", "import os\ndef test_inside(): assert 'CLSCOPE_SESSION' in os.environ");
    let script = format!(
        "PYTHONPATH=$(echo $PWD/wheel/lib/*/site-packages):start {python} -m pytest --clscope test_inside.py"
    );
    sandbox.shell(&script).run().expect_status(0).expect_stdout("1 passed in");
}
