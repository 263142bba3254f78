#!/usr/bin/env python3
"""Measure the simulator: speed beside Oclgrind and a real device, thread scaling, start-up and memory.

Speed is the CPU time of the whole process, with all checks on and one thread. Oclgrind would need minutes,
so it runs only the first N of the work-groups along the outermost dimension ("# SAMPLE: N" in the .sim
file), and its time, less start-up, is scaled to the whole launch. --full runs everything. On one such
slice the two tools' outputs must agree. Each of clscope's times is the median of several rounds. Exits with
status 1 when a target is missed.
"""

import argparse
import json
import math
import os
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from launches import (
    OCLGRIND,
    ONE_POCL_THREAD,
    SIZES,
    Run,
    first_slices,
    reported_seconds,
    run,
    scaled_oclgrind_seconds,
    silent,
    threaded,
)
from sampling import Sample, verdict

ROUNDS = 7
MIN_MEAN, MIN_EACH, MIN_SCALING, MAX_TRIVIAL_MS = 200, 25, 1.7, 100
MAX_BYTES = {"uint": 3.0, "uchar": 8.0}
# A buffer of this size needs more memory than the compiler does, which would otherwise set the peak.
SIZE = 256 << 20
ORDERS = {"in order": "id", "shuffled": "id ^ 5"}
PARTS = ["speed", "scaling", "start", "memory"]


def agree(ours: str, theirs: str) -> bool:
    a, b = (re.findall(r"\] = (\S+)", output) for output in (ours, theirs))
    return len(a) == len(b) > 0 and all(
        x == y or ("." in x + y and math.isclose(float(x), float(y), rel_tol=1e-3, abs_tol=1e-4))
        for x, y in zip(a, b, strict=True)
    )


def oclgrind_seconds(kernel: list[str], sim: Path, full: bool) -> float:
    text, folder = sim.read_text(), sim.parent
    small, _ = first_slices(text, 1)
    if not agree(run(kernel, folder, small).output, run(OCLGRIND, folder, small).output):
        sys.exit(f"{sim.stem}: the outputs differ")
    count = None if full else int(re.findall(r"# SAMPLE: (\d+)", text)[0])
    return scaled_oclgrind_seconds(folder, silent(sim), count)


def device_seconds(kernel: list[str], sim: Path, device: str) -> float:
    """The kernel's own time on a real device, held to one thread if that is PoCL."""
    done = run([*ONE_POCL_THREAD, *kernel, "--device", device], sim.parent, silent(sim))
    return reported_seconds(done.remarks + done.output)


def speed(kernel: list[str], sims: list[Path], args: argparse.Namespace) -> bool:
    saved: Path | None = args.oclgrind_times
    theirs: dict[str, float] = json.loads(saved.read_text()) if saved and saved.exists() else {}
    ratios, slowdowns = [], []
    for sim in sims:
        if sim.stem not in theirs:
            theirs[sim.stem] = oclgrind_seconds(kernel, sim, args.full)
            if saved:
                saved.write_text(json.dumps(theirs))
        ours = Sample(run(threaded(kernel, 1), sim.parent, silent(sim)).cpu for _ in range(ROUNDS))
        ratios.append(theirs[sim.stem] / ours.median)
        line = f"{sim.stem:10} Oclgrind {theirs[sim.stem]:6.1f} s  clscope {ours:.3f} s {ratios[-1]:6.0f}x"
        if args.device:
            slowdowns.append(ours.median / device_seconds(kernel, sim, args.device))
            line += f"  {slowdowns[-1]:6.1f} times the kernel's time on {args.device}"
        print(line, flush=True)
    mean, worst = geometric_mean(ratios), min(ratios)
    if slowdowns:
        print(f"geometric mean {geometric_mean(slowdowns):.1f} times the kernel's time on {args.device}")
    text = f"geometric mean {mean:.0f}x, target {MIN_MEAN}; worst {worst:.0f}x, target {MIN_EACH}"
    return verdict(text, mean >= MIN_MEAN and worst >= MIN_EACH)


def scaling(kernel: list[str], sims: list[Path]) -> bool:
    """Compare elapsed times, less that of one work-group, which is the serial start-up."""

    def gain(sim: Path) -> float:
        text = silent(sim)
        launches = [(1, SIZES.sub(r"\2\n\2", text)), (1, text), (2, text)]
        start_up, one, two = (run(threaded(kernel, count), sim.parent, it).wall for count, it in launches)
        return (one - start_up) / (two - start_up)

    gains = []
    for sim in sims:
        gains.append(Sample(gain(sim) for _ in range(ROUNDS)))
        print(f"{sim.stem:10} times as fast on 2 threads: {gains[-1]:.2f}", flush=True)
    mean = geometric_mean(sample.median for sample in gains)
    return verdict(f"geometric mean {mean:.2f}x on 2 threads, target {MIN_SCALING}", mean >= MIN_SCALING)


def increment(kernel: list[str], element: str, size: int, index: str = "id") -> Run:
    """Read and write each element of a buffer of `size` bytes once, with an empty cache of programs."""
    items = size // (4 if element == "uint" else 1)
    with tempfile.TemporaryDirectory() as scratch:
        source = f"kernel void k(global {element} *p) {{ size_t id = get_global_id(0); p[{index}]++; }}\n"
        Path(scratch, "k.cl").write_text(source)
        text = f"k.cl\nk\n{items} 1 1\n{min(items, 256)} 1 1\n<size={size} fill=1>\n"
        return run(["env", f"CLSCOPE_CACHE_DIR={scratch}", *threaded(kernel, 1)], Path(scratch), text)


def start(kernel: list[str]) -> bool:
    time_ms = Sample(1000 * increment(kernel, "uint", 4).wall for _ in range(ROUNDS))
    text = f"a trivial kernel, compiled afresh, in ms: {time_ms:.0f}, target {MAX_TRIVIAL_MS}"
    return verdict(text, time_ms.median <= MAX_TRIVIAL_MS)


def memory(kernel: list[str]) -> bool:
    """The growth of peak memory with the buffer, from sizes at which it exceeds the compiler's."""
    met = True
    for element, limit in MAX_BYTES.items():
        for order, index in ORDERS.items():
            small, large = (increment(kernel, element, size, index).peak_bytes for size in (SIZE, 2 * SIZE))
            growth = (large - small) / SIZE
            met &= verdict(
                f"{element:5} {order}: {growth:.1f} bytes per byte, target {limit}", growth <= limit
            )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sims", nargs="*", type=Path)
    parser.add_argument("--clscope", default="clscope")
    parser.add_argument("--full", action="store_true")
    parser.add_argument(
        "--only",
        choices=PARTS,
        action="append",
        help="measure only this; may be repeated",
    )
    parser.add_argument(
        "--device",
        default="pthread",
        help="the real device to compare with; '' for none",
    )
    parser.add_argument("--oclgrind-times", type=Path, help="keep Oclgrind's times here, and reuse them")
    args = parser.parse_args()
    sims = args.sims or sorted(Path(__file__).with_name("kernels").glob("*.sim"))
    kernel = [
        os.path.abspath(args.clscope) if os.sep in args.clscope else args.clscope,
        "kernel",
    ]
    parts = {
        "speed": lambda: speed(kernel, sims, args),
        "scaling": lambda: scaling(kernel, sims),
        "start": lambda: start(kernel),
        "memory": lambda: memory(kernel),
    }
    met = [parts[name]() for name in args.only or PARTS]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
