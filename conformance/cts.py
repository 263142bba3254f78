#!/usr/bin/env python3
"""Run an already built Khronos conformance suite in its reduced mode, one process a test.

Example: cts.py ~/OpenCL-CTS/build --suites basic,half -- clscope check --error-exitcode 0

Each test's result, CPU time and kinds of finding go to OUTPUT/SUITE.tsv, and its output and
findings to OUTPUT/SUITE/. A test that passes without testing anything counts as skipped. Exits with
status 1 if any test fails, crashes or times out.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from harness import LAUNCHES, evenly_spaced, positive, run_captured


@dataclass(frozen=True)
class Suite:
    """One of the suite's programs, and how it is reduced.

    `leading` and `options` go before and after a test's name. `tests` stands in for the program's own
    list. Unless the command line chooses tests, those that match `only` run, or `sample` of them. The
    tests in `filling_memory` grow with the device, and get one with SMALL_MEMORY. Those that match `idle`
    pass on the simulator without testing anything, and without saying so.
    """

    program: str
    options: tuple[str, ...] = ()
    leading: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    only: str = ""
    sample: int | None = None
    filling_memory: tuple[str, ...] = ()
    idle: str = "(?!)"


SMALL_MEMORY = {"CLSCOPE_GLOBAL_MEM_SIZE": "256M"}
# What a test prints when it passes because a second device or a feature is missing.
GAVE_UP = re.compile(rb"Test can not run|test not executed|implicitly passing|cl_\w+ is not supported\.")


def conversions() -> tuple[str, ...]:
    """Every conversion's name. The program runs one by name, but does not list them."""
    integers = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
    reals = ["half", "float", "double"]
    targets = [*integers, *(f"{name}_sat" for name in integers), *reals]
    modes = ["", "_rte", "_rtp", "_rtn", "_rtz"]
    return tuple(f"{to}{mode}_{source}" for to in targets for mode in modes for source in integers + reals)


WHOLE_SUITES = (
    *("buffers", "events", "compiler", "SVM"),
    *("atomics", "commonfns", "geometrics", "relationals", "vectors", "printf"),
    *("workgroups", "subgroups", "generic_address_space"),
)

FEW_READS = ("read", "CL_RGBA", "CL_UNORM_INT8", "small_images", "no_offsets")

SUITES = {name: Suite(f"test_{name.lower()}") for name in WHOLE_SUITES} | {
    # These check only how a device behaves that lacks the feature.
    "api": Suite(
        "test_api", idle="^consistency_(svm|progvar|non_uniform_work_group|device_and_host_timer|subgroups)$"
    ),
    "basic": Suite("test_basic", filling_memory=("imagedim_pow2", "imagedim_non_pow2")),
    "c11_atomics": Suite(
        "test_c11_atomics", ("-internalIterations", "10", "-maxDeviceThreads", "64"), idle="^svm_"
    ),
    # This program loses its first argument, and would then run every test.
    "non_uniform_work_group": Suite("test_non_uniform_work_group", leading=("ignored",)),
    # In reduced mode the long forms of the operator tests pass without doing anything.
    "integer_ops": Suite("test_integer_ops", only="^(?!u?(char|short|int|long)_)"),
    # Its modules must have been assembled, and be in the folder `spirv_bin` beside the program.
    "spirv_new": Suite("test_spirv_new"),
    "half": Suite("test_half", ("-[4096]",)),
    "conversions": Suite("test_conversions", ("-[4096]",), tests=conversions(), sample=90),
    "math_brute_force": Suite("test_bruteforce", ("-[1024]", "-r", "-1")),
    "image_samplers": Suite("test_image_streams", FEW_READS, only="^(1D|1Darray|2D)$"),
    "image_volumes": Suite(
        "test_image_streams", (*FEW_READS, "CL_FILTER_LINEAR", "CL_ADDRESS_CLAMP"), only="^(2Darray|3D)$"
    ),
    "image_writes": Suite("test_image_streams", ("write", "CL_RG", "small_images"), only="^[12]D$"),
    "image_formats": Suite("test_samplerless_reads", ("small_images",), only="^1D$"),
    "image_queries": Suite("test_kernel_image_methods", ("CL_UNORM_INT_101010", "small_images")),
}

SETTLED = ("pass", "skip")


@dataclass(frozen=True)
class Result:
    """How one test ended: pass, skip, fail, crash or timeout."""

    status: str
    seconds: float
    findings: str


def list_tests(program: Path) -> list[str]:
    listing = subprocess.run([program, "--list"], capture_output=True, text=True, check=True)
    return [line.strip() for line in listing.stdout.splitlines() if line.startswith("\t")]


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def run_test(command: list[str], cwd: Path, timeout: float, stem: Path, suite: Suite) -> Result:
    """Run one test, and leave its output and findings in files named after `stem`."""
    verdict, findings = Path(f"{stem}.json"), Path(f"{stem}.findings")
    verdict.unlink(missing_ok=True)
    findings.unlink(missing_ok=True)
    variables = {"CL_CONFORMANCE_RESULTS_FILENAME": str(verdict), "CLSCOPE_FINDINGS": str(findings)}
    device = SMALL_MEMORY if stem.name in suite.filling_memory else {}
    start = children_cpu_seconds()
    code, output = run_captured(command, cwd, timeout, variables | device)
    seconds = children_cpu_seconds() - start
    Path(f"{stem}.log").write_bytes(output)

    if code is None:
        status = "timeout"
    elif not 0 <= code < 128:  # a wrapper reports its child's fatal signal as 128 + N
        status = "crash"
    elif code != 0 or not verdict.exists():
        status = "fail"
    else:
        verdicts = set(re.findall(r'": "(pass|fail|skip)"', verdict.read_text()))
        status = next((known for known in ("fail", "pass", "skip") if known in verdicts), "fail")
    gave_up = GAVE_UP.search(output) and not LAUNCHES.search(output)
    if status == "pass" and (gave_up or re.search(suite.idle, stem.name)):
        status = "skip"
    lines = findings.read_text().splitlines() if findings.exists() else []
    return Result(status, seconds, ",".join(sorted({json.loads(line)["kind"] for line in lines})))


def read_table(path: Path) -> dict[str, Result]:
    rows = (line.split("\t") for line in path.read_text().splitlines()) if path.exists() else ()
    return {name: Result(status, float(seconds), kinds) for name, status, seconds, kinds in rows}


def write_table(path: Path, results: dict[str, Result]) -> None:
    rows = (f"{name}\t{r.status}\t{r.seconds:.2f}\t{r.findings}\n" for name, r in results.items())
    path.write_text("".join(sorted(rows)))


def chosen_tests(suite: Suite, program: Path, args: argparse.Namespace) -> list[str]:
    pattern = args.filter or suite.only
    tests = [test for test in suite.tests or list_tests(program) if re.search(pattern, test)]
    return evenly_spaced(tests, args.sample or (None if args.filter else suite.sample))


def run_suites(programs: dict[str, Path], args: argparse.Namespace) -> dict[str, Counter[str]]:
    """Run the chosen tests of each suite, and count them by status."""
    tests = {name: chosen_tests(SUITES[name], program, args) for name, program in programs.items()}
    results = {name: read_table(args.output / f"{name}.tsv") for name in programs}
    # Each worker is a process, because a test's CPU time is taken from the total of its parent's children.
    with ProcessPoolExecutor(args.jobs) as pool:
        running = {}
        for name, program in programs.items():
            suite, logs = SUITES[name], args.output.resolve() / name
            logs.mkdir(parents=True, exist_ok=True)
            for test in tests[name]:
                if args.resume and test in results[name] and results[name][test].status in SETTLED:
                    continue
                command = [*args.wrapper, str(program), "--wimpy", *suite.leading, test, *suite.options]
                job = pool.submit(run_test, command, program.parent, args.timeout, logs / test, suite)
                running[job] = name, test
        try:
            for job in as_completed(running):
                name, test = running[job]
                result = results[name][test] = job.result()
                write_table(args.output / f"{name}.tsv", results[name])
                if result.status not in SETTLED:
                    print(f"{result.status}: {name}/{test}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    return {name: Counter(results[name][test].status for test in tests[name]) for name in programs}


def summary(counts: Counter[str]) -> str:
    failed = counts.total() - counts["pass"] - counts["skip"]
    return f"{counts['pass']} passed, {failed} failed, {counts['skip']} skipped"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the directory that the suite was built in")
    parser.add_argument("--suites", default=",".join(SUITES), help="default: %(default)s")
    parser.add_argument("--filter", default="", help="regex searched for in test names")
    parser.add_argument("--sample", type=positive, metavar="N", help="run N tests of each suite")
    parser.add_argument("--jobs", type=positive, default=1, help="tests run at once")
    parser.add_argument("--timeout", type=float, default=900, help="seconds per test")
    parser.add_argument("--output", type=Path, default=Path("target/cts"), help="results directory")
    parser.add_argument("--resume", action="store_true", help="keep earlier passes and skips")
    parser.add_argument("wrapper", nargs="*", help="command put before each test, after --")
    args = parser.parse_intermixed_args()

    if args.wrapper:
        # Each test runs in its program's own directory, where it expects its data.
        wrapper = shutil.which(args.wrapper[0]) or parser.error(f"cannot run {args.wrapper[0]}")
        args.wrapper[0] = str(Path(wrapper).absolute())
    programs = {}
    for name in args.suites.split(","):
        if name not in SUITES:
            parser.error(f"no suite is called {name}; there are {', '.join(SUITES)}")
        wanted = SUITES[name].program
        found = next((path for path in args.build.resolve().rglob(wanted) if path.is_file()), None)
        programs[name] = found or parser.error(f"there is no {wanted} under {args.build}")

    total: Counter[str] = Counter()
    for name, counts in run_suites(programs, args).items():
        print(f"{name}: {summary(counts)}")
        total += counts
    if not total:
        parser.error("no test matches the filter")
    print(f"total: {summary(total)}")
    return 0 if all(status in SETTLED for status in total) else 1


if __name__ == "__main__":
    sys.exit(main())
