#!/usr/bin/env python3
"""Run real applications under `clscope check`, with all checks on.

Example: applications.py --clscope target/release/clscope --sample

An application passes if its own verdict is good, it launched a kernel, and it has no error that
applications.supp does not list. Each one's output and findings go to OUTPUT. Run this with a Python
that has the packages of requirements-test.txt. Exits with status 1 if any application fails.
"""

import argparse
import hashlib
import json
import re
import resource
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import hashcat_example
import opencv_umat
from harness import CLBLAST_ROUTINES, CLFFT_TRANSFORMS, positive, run_captured

HERE = Path(__file__).resolve().parent
PASSWORD = "sim"
# With its parameters for this device, CLBlast 1.5.3 multiplies complex matrices wrongly anywhere.
WRONG_IN_CLBLAST = {("xgemm", "amd"), ("xsyrk", "amd")}


@dataclass(frozen=True)
class Application:
    """A command, and how its output says that its results were right."""

    name: str
    command: tuple[str, ...]
    success: str
    failure: str = r"(?!)"
    in_sample: bool = False
    has_kernels: bool = True
    # The preset that the simulator poses as, if any.
    like: str | None = None


def clblast(routine: str, like: str | None, in_sample: bool) -> Application:
    return Application(
        f"clblast-{routine}" + (f"-{like}" if like else ""),
        (f"clblast_test_{routine}", "-q"),
        success=r"[1-9]\d* test\(s\) passed",
        failure=r"[1-9]\d* test\(s\) failed",
        in_sample=in_sample,
        like=like,
    )


def as_vendors() -> Iterator[Application]:
    """The applications that choose their kernels by the device's vendor."""
    for like, sampled in {"nvidia": "xdot", "amd": "xnrm2", "intel": "xasum"}.items():
        for routine in CLBLAST_ROUTINES:
            if (routine, like) not in WRONG_IN_CLBLAST:
                yield clblast(routine, like, in_sample=routine == sampled)
    for like, lanes in {"nvidia": "32", "intel": "8"}.items():
        command = (sys.executable, str(HERE / "clblast_shuffles.py"), lanes)
        name = f"clblast-shuffles-{like}"
        yield Application(name, command, "results agree", in_sample=like == "nvidia", like=like)
    for like in ("nvidia", "amd", "intel"):
        for operation in opencv_umat.OPERATIONS:
            command = (sys.executable, str(HERE / "opencv_umat.py"), operation)
            # On AMD's devices OpenCV finds the extremes of floats on the host.
            has_kernels = (operation, like) != ("min-max", "amd")
            name = f"opencv-{operation}-{like}"
            yield Application(name, command, "results agree", has_kernels=has_kernels, like=like)
    for like in ("nvidia", "amd"):
        for attack in hashcat_example.ATTACKS:
            command = (sys.executable, str(HERE / "hashcat_example.py"), attack)
            in_sample = attack == hashcat_example.SAMPLED
            yield Application(f"hashcat-{attack}-{like}", command, "cracked", in_sample=in_sample, like=like)


def applications(pyopencl_tests: Path | None) -> Iterator[Application]:
    for routine in ("xaxpy", "xdot", "xgemv", "xgemm"):
        yield clblast(routine, like=None, in_sample=routine in ("xaxpy", "xdot"))
    for name, options in CLFFT_TRANSFORMS.items():
        command = ("clFFT-client", *options.split())
        yield Application(f"clfft-{name}", command, r"\*PASS\*", in_sample=name in ("1d", "2d"))
    for index, operation in enumerate(opencv_umat.OPERATIONS):
        command = (sys.executable, str(HERE / "opencv_umat.py"), operation)
        yield Application(f"opencv-{operation}", command, "results agree", in_sample=index % 4 == 0)
    digest = hashlib.md5(PASSWORD.encode()).hexdigest()
    hashcat = f"hashcat -m 0 -a 3 --force --potfile-disable --restore-disable {digest} ?l?l?l"
    yield Application("hashcat", tuple(hashcat.split()), f"{digest}:{PASSWORD}", in_sample=True)
    yield from as_vendors()
    for file in sorted(pyopencl_tests.resolve().glob("test_*.py")) if pyopencl_tests else ():
        # test_get_info uses an attribute that pyopencl has removed, on all but two vendors' drivers.
        flags = ("-q", "-p", "no:cacheprovider", "-k", "not test_get_info")
        command = (sys.executable, "-m", "pytest", *flags, str(file))
        name = f"pyopencl-{file.stem.removeprefix('test_')}"
        yield Application(name, command, r"\d+ passed", has_kernels="enqueue_copy" not in name)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(application: Application, wrapper: list[str], log: Path, timeout: int) -> tuple[str, float]:
    """Run it with cold caches; return what is wrong with its own verdict, and its CPU time."""
    with tempfile.TemporaryDirectory() as home:
        variables = {
            **dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "CLSCOPE_CACHE_DIR"), home),
            "OPENCV_OPENCL_DEVICE": ":GPU:0" if application.like else ":CPU:0",
            "PYOPENCL_TEST": "0",
        }
        start = cpu_seconds()
        command = [*wrapper, *application.command]
        status, output = run_captured(command, Path(home), timeout, variables)
        seconds = cpu_seconds() - start
    log.write_bytes(output)
    text = output.decode(errors="replace")
    if status != 0:
        return "timed out" if status is None else f"exit status {status}", seconds
    is_right = re.search(application.success, text) and not re.search(application.failure, text)
    return "" if is_right else "wrong results", seconds


def check(application: Application, args: argparse.Namespace) -> bool:
    """Run one application, print its row, and say whether it passed."""
    stem = args.output.resolve() / application.name
    sarif = stem.with_suffix(".sarif")
    sarif.write_text("")
    wrapper = [args.clscope, "check", "--error-exitcode=0", f"--sarif={sarif}"]
    if application.like:
        # Programs size their launches to fill the device, which a real GPU's count makes slow.
        # With fewer than 10 units, OpenCV runs `meanStdDev` on the host for Intel's devices.
        wrapper += [f"--like={application.like}", "--compute-units=10"]
    if application.has_kernels:
        wrapper.append("--require-kernels")
    if not args.no_suppressions:
        wrapper.append(f"--suppressions={HERE / 'applications.supp'}")
    fault, seconds = run(application, wrapper, stem.with_suffix(".log"), args.timeout)
    row = f"{seconds:7.1f} s"
    if args.native:
        native_fault, native = run(application, [], stem.with_suffix(".native.log"), args.timeout)
        row += f"  {seconds / native:5.1f}x native" + (f" ({native_fault})" if native_fault else "")
    if report := sarif.read_text():
        (result,) = json.loads(report)["runs"]
        totals = result["properties"]
        found = Counter(f"{it['level']}[{it['ruleId']}]" for it in result["results"])
        found["suppressed"] = totals["suppressed"]
        found["did not build"] = totals["failedBuilds"]
        row += f"  {totals['launchesChecked']:6} launches  "
        row += ", ".join(f"{count} {what}" for what, count in found.items() if count)
        if any(what.startswith("error") for what in found):
            fault = fault or "errors found"
    print(f"{application.name:32} {fault or 'pass':15} {row}".rstrip(), flush=True)
    return not fault


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clscope", default="clscope")
    parser.add_argument("--sample", action="store_true", help="run only a quick selection")
    parser.add_argument("--filter", default="", help="a regular expression for the names")
    parser.add_argument(
        "--pyopencl-tests", type=Path, help="the test folder of pyopencl's source distribution"
    )
    parser.add_argument("--native", action="store_true", help="also time the machine's own driver")
    parser.add_argument("--no-suppressions", action="store_true", help="show the known findings too")
    parser.add_argument("--timeout", type=positive, default=3600, help="seconds for each")
    parser.add_argument("--output", type=Path, default=Path("target/conformance/applications"))
    args = parser.parse_args()
    args.clscope = Path(shutil.which(args.clscope) or parser.error(f"no {args.clscope}")).resolve()
    chosen = [
        application
        for application in applications(args.pyopencl_tests)
        if re.search(args.filter, application.name) and (application.in_sample or not args.sample)
    ]
    if not chosen:
        parser.error("no application is selected")
    args.output.mkdir(parents=True, exist_ok=True)
    passed = sum(check(application, args) for application in chosen)
    print(f"{passed} of {len(chosen)} passed")
    return 0 if passed == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
