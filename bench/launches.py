"""What the simulator's benchmarks share: running a `.sim` file, and what that has cost."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ONE_POCL_THREAD = ["env", "POCL_MAX_PTHREAD_COUNT=1", "POCL_CPU_MAX_CU_COUNT=1"]
OCLGRIND = ["oclgrind-kernel", "--num-threads", "1"]
SIZES = re.compile(r"^(\d+ \d+ \d+)\n(\d+ \d+ \d+)$", re.MULTILINE)


class NotClean(SystemExit):
    """A tool has failed or has reported something. That ends a benchmark, unless it expects it."""


@dataclass
class Run:
    cpu: float
    wall: float
    peak_bytes: int
    output: str
    remarks: str


def run(tool: list[str], folder: Path, text: str) -> Run:
    """Run the .sim file `text`, whose program is in `folder`."""
    with tempfile.TemporaryDirectory() as scratch:
        sim, output, remarks = (Path(scratch, name) for name in ("launch.sim", "output", "remarks"))
        sim.write_text(text)
        with output.open("w") as out, remarks.open("w") as err:
            start = time.perf_counter()
            process = subprocess.Popen([*tool, str(sim)], cwd=folder, stdout=out, stderr=err)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        cpu = usage.ru_utime + usage.ru_stime
        done = Run(cpu, wall, usage.ru_maxrss * 1024, output.read_text(), remarks.read_text(errors="replace"))
    if process.returncode or "At line" in done.remarks or "FATAL" in done.remarks:
        raise NotClean(f"{tool[0]} did not run clean on:\n{text}\n{done.remarks[:500]}")
    return done


def first_slices(text: str, count: int | None) -> tuple[str, float]:
    """Keep `count` slices of work-groups; also return how much smaller that launch is."""
    ((whole, local),) = SIZES.findall(text)
    sizes, group = [int(n) for n in whole.split()], [int(n) for n in local.split()]
    axis = max(i for i in range(3) if sizes[i] > group[i])
    slices = sizes[axis] // group[axis]
    sizes[axis] = (count or slices) * group[axis]
    return SIZES.sub(f"{' '.join(map(str, sizes))}\n{local}", text), slices / (count or slices)


def scaled_oclgrind_seconds(
    folder: Path, text: str, slices: int | None, wrapper: Sequence[str] = ()
) -> float:
    """Oclgrind's time for a launch with all its checks, from its time for some slices, less its start-up."""
    sample, scale = first_slices(text, slices)
    checking = [*wrapper, *OCLGRIND, "--data-races", "--uninitialized"]
    # The scale multiplies any noise in the difference, so each side is the best of several runs.
    start_up = min(run([*checking, "--quick"], folder, SIZES.sub(r"\2\n\2", sample)).cpu for _ in range(3))
    return start_up + (min(run(checking, folder, sample).cpu for _ in range(2)) - start_up) * scale


def silent(sim: Path) -> str:
    return sim.read_text().replace(" dump", "")


def threaded(kernel: list[str], threads: int) -> list[str]:
    return [*kernel, "--num-threads", str(threads)]


def reported_seconds(output: str) -> float:
    """The kernel's own time, which `clscope kernel --device` prints."""
    number, unit = re.findall(r"([\d.]+) (ns|us|µs|ms|s)\b", output)[0]
    return float(number) * {"ns": 1e-9, "ms": 1e-3, "s": 1.0}.get(unit, 1e-6)
