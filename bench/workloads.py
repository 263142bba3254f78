#!/usr/bin/env python3
"""Measure the simulator on awkward kernels, large launches and real programs, with all checks on.

kernels   CPU time on one thread, beside the kernel's time on one thread of PoCL, and beside --baseline.
          The awkward kernels are also compared with Oclgrind, which runs a part of each launch.
threads   Elapsed time of the whole process with the default threads, beside that with one.
programs  CPU time of the whole process, beside that on PoCL, with warm caches on both sides, and
          beside one run under Oclgrind.
compiling The share of a test suite's CPU time that it saves when the cache of programs is warm.

Each ratio is taken within one round, and judged by its median. Exits with status 1 when a target is missed.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from launches import (
    ONE_POCL_THREAD,
    NotClean,
    first_slices,
    reported_seconds,
    run,
    scaled_oclgrind_seconds,
    silent,
    threaded,
)
from sampling import Sample, rounds, verdict

HERE = Path(__file__).resolve().parent
ROUNDS = 3
# How much faster than release 0.1.0 each folder of kernels is to be in the mean. No cliff may be slower.
MIN_GAINS = {"cliffs": 4.0, "large": 1.5}
MAX_THREAD_COST, MAX_PROGRAM_COST = 1.25, 4.0
MANY_CORES, MIN_SCALING = 16, 8.0
# PoCL runs a group's work-items in turn, so it may never finish a kernel in which they wait for each other.
POCL_PATIENCE = 10
# Oclgrind runs about one part in so many of an awkward launch. It gets so many seconds for each run.
OCLGRIND_PARTS, OCLGRIND_PATIENCE = 32, 30
MAX_COMPILING = 1 / 3
PICTURE = "testsrc2=s=322x242:r=10"
NLMEANS = f"{PICTURE},format=yuv420p,hwupload,nlmeans_opencl=10:5:5:7:7,hwdownload,format=yuv420p"


def launches(folder: str) -> list[Path]:
    return sorted((HERE / folder).glob("*.sim"))


def one_thread(clscope: str, sim: Path) -> float:
    return run(threaded([clscope, "kernel"], 1), sim.parent, silent(sim)).cpu


def pocl_seconds(clscope: str, sim: Path) -> float | None:
    command = [
        "timeout",
        str(POCL_PATIENCE),
        *ONE_POCL_THREAD,
        clscope,
        "kernel",
        "--device",
        "pthread",
        sim.name,
    ]
    done = subprocess.run(command, cwd=sim.parent, capture_output=True, text=True)
    return None if done.returncode else reported_seconds(done.stderr + done.stdout)


def oclgrind_seconds(sim: Path) -> float | None:
    """Oclgrind reads no images from a file, and reports or never finishes some of the kernels that wait."""
    header = re.match(r'<launch version=2(?: options="(.*)")?>\n', text := silent(sim))
    wrapper = [
        "timeout",
        str(OCLGRIND_PATIENCE),
        "env",
        f"OCLGRIND_BUILD_OPTIONS={(header and header[1]) or ''}",
    ]
    text = text[header.end() :] if header else text
    slices = max(1, round(first_slices(text, 1)[1] / OCLGRIND_PARTS))
    try:
        return scaled_oclgrind_seconds(sim.parent, text, slices, wrapper)
    except NotClean:
        return None


def kernels(clscope: str, baseline: str | None, folder: str) -> bool:
    builds = {"ours": clscope} | ({"theirs": baseline} if baseline else {})
    gains, slowdowns = [], []
    for sim in launches(folder):
        times = rounds(ROUNDS, **{name: partial(one_thread, build, sim) for name, build in builds.items()})
        ours, native = Sample(each["ours"] for each in times), pocl_seconds(clscope, sim)
        line = f"{sim.stem:16} {ours:.3f} s, "
        if native:
            slowdowns.append(ours.median / native)
        line += f"{slowdowns[-1]:.1f} times PoCL's time" if native else "PoCL does not run it"
        if folder == "cliffs":
            theirs = oclgrind_seconds(sim)
            line += (
                f", {theirs / ours.median:.0f} times as fast as Oclgrind" if theirs else ", not on Oclgrind"
            )
        if baseline:
            gains.append(Sample(each["theirs"] / each["ours"] for each in times))
            line += f", {gains[-1]:.2f} times as fast as the baseline"
        print(line, flush=True)
    print(f"{folder}: geometric mean {geometric_mean(slowdowns):.1f} times PoCL's time")
    if not baseline:
        return True
    mean, least = geometric_mean(gain.median for gain in gains), min(gain.median for gain in gains)
    text = f"{folder}: geometric mean {mean:.2f}x, target {MIN_GAINS[folder]}; least {least:.2f}"
    return verdict(text, mean >= MIN_GAINS[folder] and (folder != "cliffs" or least >= 1))


def threads(clscope: str, folder: str) -> bool:
    kernel, cores = [clscope, "kernel"], len(os.sched_getaffinity(0))

    def gain(sim: Path) -> float:
        one, every = (run(tool, sim.parent, silent(sim)).wall for tool in (threaded(kernel, 1), kernel))
        return one / every

    gains = []
    for sim in launches(folder):
        sample = Sample(gain(sim) for _ in range(ROUNDS))
        print(f"{sim.stem:16} {sample:.2f} times as fast on {cores} cores", flush=True)
        gains.append(sample.median)
    mean, cost = geometric_mean(gains), 1 / min(gains)
    is_met = verdict(
        f"{folder}: at worst {cost:.2f} times as long, target {MAX_THREAD_COST}", cost <= MAX_THREAD_COST
    )
    if folder == "large" and cores >= MANY_CORES:
        text = f"{folder}: geometric mean {mean:.1f} times as fast, target {MIN_SCALING}"
        return verdict(text, mean >= MIN_SCALING) and is_met
    return is_met


def cpu_seconds(command: list[str], folder: Path, proof: str) -> float:
    """Run a program whose output must match `proof`. Its findings do not matter here."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode or not re.search(proof, done.stdout):
        raise NotClean(f"{' '.join(command)} did not do its work on the device:\n{done.stdout[-2000:]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def darktable(scratch: Path, side: str, wrapper: list[str]) -> float:
    """Export a picture. darktable turns off a device that is a CPU or slow, so each run turns it on again."""
    settings, picture = scratch / side / "darktablerc", scratch / "in.png"
    if not picture.exists():
        subprocess.run(
            ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", PICTURE, "-frames:v", "1", picture], check=True
        )
    command = [*wrapper, "darktable-cli", str(picture), str(scratch / "out.tif"), "--core", "-d", "opencl"]
    command += [
        "-d",
        "perf",
        "--configdir",
        str(settings.parent),
        "--cachedir",
        str(settings.parent / "cache"),
    ]
    command += ["--conf", "opencl=true", "--conf", "opencl_scheduling_profile=very fast GPU"]
    # PoCL finds the kernels' headers only from here.
    folder = Path("/usr/share/darktable/kernels")
    if not settings.exists():
        cpu_seconds(command, folder, "")
    settings.write_text(re.sub(r"(?m)^(cldevice_v4_\w+=(?:\S+ ){7})1 ", r"\g<1>0 ", settings.read_text()))
    return cpu_seconds(command, folder, "processed `.*' on GPU")


def program(name: str, measure: Callable[[str, list[str]], float], check: list[str]) -> float:
    ways = {"pocl": partial(measure, "pocl", []), "ours": partial(measure, "ours", check)}
    times = rounds(1 + ROUNDS, **ways)[1:]
    cost = Sample(each["ours"] / each["pocl"] for each in times)
    ours = Sample(each["ours"] for each in times)
    oclgrind = [
        "timeout",
        "-s",
        "KILL",
        str(OCLGRIND_PATIENCE),
        "oclgrind",
        "--data-races",
        "--uninitialized",
    ]
    start = time.perf_counter()
    try:
        peer = f"{measure('oclgrind', oclgrind) / ours.median:.0f} times as fast as Oclgrind"
    except NotClean:
        peer = f"no result from Oclgrind after {time.perf_counter() - start:.0f} s"
    print(f"{name:10} {ours:.1f} s, {cost:.1f} times PoCL's time, {peer}", flush=True)
    return cost.median


def programs(clscope: str, python: str) -> bool:
    check = [clscope, "check", "--error-exitcode", "0", "--require-kernels"]
    ffmpeg = ["ffmpeg", "-init_hw_device", "opencl=o:0.0", "-filter_hw_device", "o"]
    ffmpeg += ["-frames:v", "4", "-f", "null", "-", "-filter_complex"]
    openmm = [python, "-m", "openmm.testInstallation"]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        costs = [
            program(
                "nlmeans", lambda _, way: cpu_seconds([*way, *ffmpeg, NLMEANS], scratch, r"frame= +4 "), check
            ),
            program("darktable", partial(darktable, scratch), check),
            program(
                "OpenMM", lambda _, way: cpu_seconds([*way, *openmm], scratch, "Reference vs. OpenCL"), check
            ),
        ]
    text = f"geometric mean {geometric_mean(costs):.1f}; worst {max(costs):.1f}, target {MAX_PROGRAM_COST}"
    return verdict(text, max(costs) <= MAX_PROGRAM_COST)


def compiling(clscope: str, routine: str) -> bool:
    def share() -> float:
        with tempfile.TemporaryDirectory() as cache:
            command = ["env", f"CLSCOPE_CACHE_DIR={cache}", clscope, "check", f"clblast_test_{routine}", "-q"]
            cold, warm = (cpu_seconds(command, Path(cache), r"[1-9]\d* test\(s\) passed") for _ in range(2))
        return 1 - warm / cold

    shares = Sample(share() for _ in range(ROUNDS))
    text = f"{routine}: compiling takes {shares:.2f} of the time, target {MAX_COMPILING:.2f}"
    return verdict(text, shares.median <= MAX_COMPILING)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clscope", type=os.path.abspath, required=True)
    parser.add_argument("--baseline", type=os.path.abspath, help="a build of release 0.1.0")
    parser.add_argument("--python", type=os.path.abspath, default=sys.executable, help="one that has OpenMM")
    parts: dict[str, Callable[[], list[bool]]] = {
        "kernels": lambda: [kernels(args.clscope, args.baseline, folder) for folder in MIN_GAINS],
        "threads": lambda: [threads(args.clscope, folder) for folder in MIN_GAINS],
        "programs": lambda: [programs(args.clscope, args.python)],
        "compiling": lambda: [compiling(args.clscope, routine) for routine in ("xaxpy", "xgemv")],
    }
    parser.add_argument("--only", choices=parts, action="append", help="measure only this; may be repeated")
    args = parser.parse_args()
    met = [is_met for name in args.only or parts for is_met in parts[name]()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
