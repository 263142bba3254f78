#!/usr/bin/env python3
"""Measure the simulator on SPIR-V: its speed beside that from source, and the time to load a large module.

The kernels of bench/kernels are translated with debug information, once without optimisation and once at
-O2. Times are the CPU time of the whole process on one thread, and the source's is with its compilation
cached. The large module is made here, and its kernel reaches every function. Exits with status 1 when a
target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from launches import run, silent, threaded
from sampling import Sample, rounds, verdict

MAX_RATIO, MAX_LOAD_MS, LARGE_BYTES = 1.2, 100, 1_000_000
# These are the flags that the tests translate with, in crates/testkit/src/spirv.rs.
LEVELS = {"unoptimised": ["-O1", "-Xclang", "-disable-llvm-passes"], "optimised": ["-O2"]}
CLANG = "clang-15 -c -emit-llvm -target spir64 -cl-std=CL1.2 -g -Xclang -no-opaque-pointers"
TRANSLATOR = "llvm-spirv-15 --spirv-ext=+all --spirv-allow-extra-diexpressions"
STEP = """
int step{n}(global int *p, int x) {{
  int sum = 0;
  for (int i = 0; i < x; i++)
    sum += p[i] > {n} ? p[i] * x : min(x, {n});
  return sum;
}}"""


def translate(source: Path, flags: list[str], module: Path) -> None:
    bitcode = module.with_suffix(".bc")
    subprocess.run([*CLANG.split(), *flags, source, "-o", bitcode], check=True)
    subprocess.run([*TRANSLATOR.split(), bitcode, "-o", module], check=True)


def seconds(kernel: list[str], folder: Path, text: str) -> float:
    return run(kernel, folder, text).cpu


def speed(kernel: list[str], sim: Path, scratch: Path, count: int) -> bool:
    source, text = sim.with_suffix(".cl"), silent(sim)
    ways = {"source": partial(seconds, kernel, sim.parent, text)}
    for level, flags in LEVELS.items():
        translate(source, flags, scratch / f"{level}.spv")
        ways[level] = partial(seconds, kernel, scratch, text.replace(source.name, f"{level}.spv"))
    ways["source"]()
    times = rounds(count, **ways)
    ratios = {level: Sample(each[level] / each["source"] for each in times) for level in LEVELS}
    line = "  ".join(f"{level} {ratio:.2f}" for level, ratio in ratios.items())
    return verdict(f"{sim.stem:10} {line}", all(ratio.median <= MAX_RATIO for ratio in ratios.values()))


def load(kernel: list[str], scratch: Path, count: int) -> bool:
    def with_functions(functions: int) -> Path:
        source, module = scratch / f"{functions}.cl", scratch / f"{functions}.spv"
        calls = "".join(f"  p[0] += step{n}(p, p[1]);\n" for n in range(functions))
        steps = "".join(STEP.format(n=n) for n in range(functions))
        source.write_text(f"{steps}\nkernel void k(global int *p) {{\n{calls}}}\n")
        translate(source, LEVELS["unoptimised"], module)
        return module

    small, probe = with_functions(1), with_functions(101)
    bytes_each = (probe.stat().st_size - small.stat().st_size) // 100
    large = with_functions(LARGE_BYTES // bytes_each + 1)
    small_run, large_run = (
        partial(seconds, kernel, scratch, f"{module.name} k 1 1 1 1 1 1 <size=8 fill=0>")
        for module in (small, large)
    )
    times = rounds(count, small=small_run, large=large_run)
    extra = Sample(1000 * (each["large"] - each["small"]) for each in times)
    text = f"a module of {large.stat().st_size} bytes adds {extra:.0f} ms to a run, target {MAX_LOAD_MS}"
    return verdict(text, extra.median < MAX_LOAD_MS)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clscope", type=Path, default=Path("target/release/clscope"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("kernels", nargs="*", help="names from bench/kernels; default: all")
    args = parser.parse_args()
    kernel = threaded([str(args.clscope.resolve()), "kernel"], 1)
    folder = Path(__file__).resolve().parent / "kernels"
    sims = [folder / f"{name}.sim" for name in args.kernels] or sorted(folder.glob("*.sim"))
    with tempfile.TemporaryDirectory() as scratch:
        print(f"time from SPIR-V over time from source, target {MAX_RATIO}")
        verdicts = [speed(kernel, sim, Path(scratch), args.rounds) for sim in sims]
        verdicts.append(load(kernel, Path(scratch), args.rounds))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
