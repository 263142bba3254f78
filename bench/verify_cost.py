#!/usr/bin/env python3
"""Measure how much longer programs take under `clscope verify` with its default launches, on a GPU.

Example: verify_cost.py --clscope target/release/clscope large

Choose --scale so that a workload takes about a minute. It runs once alone and once under `verify`,
and must print the same both times. Exits with status 1 if one takes more than twice as long.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sampling import verdict

HERE = Path(__file__).resolve().parent
MOST = 2

# For each: the command, in which {steps} stands for its length, and its steps at scale 1.
WORKLOADS = {
    "large": ("./heat 2048 {steps} 100", 2_000_000),
    "tiny": ("./heat 16 {steps} 10000", 10_000_000),
    "training": ("{python} {training} convolution --batch 256 --width 128 --steps {steps}", 10_000),
}


def timed(command: list[str], folder: str) -> tuple[float, subprocess.CompletedProcess[str]]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    return time.perf_counter() - start, done


def measure(name: str, clscope: str, scale: float, folder: str) -> bool:
    template, steps = WORKLOADS[name]
    training = HERE.parent / "conformance/tinygrad_training.py"
    values = {"steps": round(steps * scale), "python": sys.executable, "training": training}
    command = [word.format(**values) for word in template.split()]
    alone, plain = timed(command, folder)
    verified, judged = timed([clscope, "verify", *command], folder)
    print(judged.stderr, end="")
    is_met = verified <= MOST * alone and judged.returncode == 0 and judged.stdout == plain.stdout
    return verdict(
        f"{name}: {alone:.1f} s alone, {verified:.1f} s verified, {verified / alone:.2f} times", is_met
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--clscope", default="clscope")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of steps")
    args = parser.parse_args()
    clscope = str(Path(args.clscope).resolve()) if "/" in args.clscope else args.clscope
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-O2", HERE / "heat.c", "-lOpenCL", "-o", "heat"], cwd=folder, check=True)
        results = [measure(name, clscope, args.scale, folder) for name in args.workloads]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
