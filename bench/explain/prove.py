"""Checks the advice of `profile --explain` on a real device, and prints the table of docs/guide/explain.md.

For each pair in pairs/, the top advice must name a line that the fix changes, the fix must be measurably
faster, and that advice must then be gone. The kernels in tuned/ and CLBlast's GEMM must get no advice about
their code, and `--explain` may add at most 10 s.
The pairs are written for a GPU, so run it with one as the first device.
"""

import argparse
import difflib
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
MIN_SPEED_UP = 1.1
MAX_ADDED_SECONDS = 10.0
GEMM_SIDES = (256, 1024, 4096)
NO_ADVICE: dict[str, Any] = {"rule": "none", "file": "", "line": 0, "at_stake_ns": 0, "count": 1}


@dataclass
class Run:
    """What the report says of one profile."""

    median_ns: int
    bound: str
    advice: list[dict[str, Any]]
    seconds: float


class Prover:
    def __init__(self, clscope: Path, folder: Path) -> None:
        self.clscope = clscope
        self.folder = folder
        self.failures: list[str] = []

    def build(self, name: str, *libraries: str) -> str:
        program = str(self.folder / name)
        flags = os.environ.get("CFLAGS", "").split()
        subprocess.run(
            ["cc", "-O2", *flags, HERE / f"{name}.c", "-o", program, *libraries, "-lOpenCL"], check=True
        )
        return program

    def profile(self, name: str, command: list[str], *flags: str) -> Run:
        recording = self.folder / f"{name}.clscope"
        words = [str(self.clscope), "profile", "--force", "--no-html", "-o", str(recording), *flags, *command]
        start = time.monotonic()
        ran = subprocess.run(words, cwd=HERE, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - start
        if ran.returncode != 0:
            sys.exit(f"{name} failed:\n{ran.stderr}")
        report = json.loads(subprocess.check_output([self.clscope, "report", "--json", recording]))
        kernel = report["kernels"][0]
        self.expect("not_analysed" not in kernel, name, f"was not analysed: {kernel.get('not_analysed')}")
        advice = [piece for piece in report["advice"] if "file" in piece]
        return Run(kernel["median_ns"], kernel.get("analysis", {}).get("bound", "-"), advice, seconds)

    def explain(self, host: str, source: Path) -> Run:
        return self.profile(source.stem, [host, str(source)], "--explain")

    def expect(self, holds: bool, name: str, failure: str) -> None:
        if not holds:
            self.failures.append(f"{name}: {failure}")

    def pair(self, host: str, slow_file: Path) -> str:
        name = slow_file.name.removesuffix(".slow.cl")
        fixed_file = slow_file.with_name(f"{name}.fixed.cl")
        slow, fixed = self.explain(host, slow_file), self.explain(host, fixed_file)
        top = slow.advice[0] if slow.advice else NO_ADVICE
        is_named = HERE / top["file"] == slow_file and top["line"] in changed_lines(slow_file, fixed_file)
        self.expect(is_named, name, f"the top advice is {top['rule']} at {top['file']}:{top['line']}")
        speed_up = slow.median_ns / fixed.median_ns
        self.expect(speed_up >= MIN_SPEED_UP, name, f"the fix is {speed_up:.2f} times as fast")
        left = sorted({piece["rule"] for piece in fixed.advice})
        self.expect(top["rule"] not in left, name, f"{top['rule']} is still given")
        cells = [
            name,
            f"`{top['rule']}`",
            str(top["line"]),
            microseconds(slow.median_ns),
            microseconds(top["at_stake_ns"] / top["count"]),
            microseconds(slow.median_ns - fixed.median_ns),
            f"{speed_up:.1f}",
            ", ".join(f"`{rule}`" for rule in left) or "none",
        ]
        return f"| {' | '.join(cells)} |"

    def silent(self, name: str, run: Run) -> str:
        self.expect(not run.advice, name, f"got {[piece['message'] for piece in run.advice]}")
        return f"{name}: {microseconds(run.median_ns)} µs, {run.bound}-bound, advice: {len(run.advice)}"

    def gemm(self, program: str, side: int) -> str:
        name, command = f"gemm-{side}", [program, str(side)]
        # The first run fills the driver's cache of programs.
        plain = [self.profile(f"{name}-plain", command) for _ in range(2)][-1]
        explained = self.profile(name, command, "--explain")
        added = explained.seconds - plain.seconds
        self.expect(added <= MAX_ADDED_SECONDS, name, f"--explain added {added:.1f} s")
        return f"{self.silent(name, explained)}; --explain added {added:.1f} s"


def changed_lines(before: Path, after: Path) -> set[int]:
    """The numbers of the lines of `before` that `after` lacks."""
    matcher = difflib.SequenceMatcher(None, before.read_text().splitlines(), after.read_text().splitlines())
    return {
        line + 1
        for kind, start, end, _, _ in matcher.get_opcodes()
        if kind != "equal"
        for line in range(start, end)
    }


def microseconds(ns: float) -> str:
    return f"{ns / 1000:,.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", type=Path, help="a release build")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the recordings in this folder")
    parser.add_argument("--only", choices=["pairs", "tuned", "gemm"], action="append", help="run only these")
    parser.add_argument("--jobs", type=int, default=1, help="run so many pairs at once")
    args = parser.parse_args()
    parts = args.only or ["pairs", "tuned", "gemm"]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        prover = Prover(args.clscope.resolve(), (args.keep or Path(scratch)).resolve())
        prover.folder.mkdir(parents=True, exist_ok=True)
        host = prover.build("host")
        # The peaks are measured here, while nothing else runs.
        prover.profile("peaks", [host, "tuned/saxpy.cl", "1"], "--explain", "--remeasure")
        if "pairs" in parts:
            print("| Pair | Top advice | Line | Time, µs | At stake, µs | Saved, µs | Speed-up | Then |")
            print("|---|---|--:|--:|--:|--:|--:|---|")
            for row in pool.map(lambda file: prover.pair(host, file), sorted(HERE.glob("pairs/*.slow.cl"))):
                print(row, flush=True)
        if "tuned" in parts:
            sources = sorted(HERE.glob("tuned/*.cl"))
            for row in pool.map(lambda file: prover.silent(file.stem, prover.explain(host, file)), sources):
                print(row, flush=True)
        if "gemm" in parts:
            program = prover.build("gemm", "-l:libclblast.so.1")
            for side in GEMM_SIDES:
                print(prover.gemm(program, side), flush=True)
    for failure in prover.failures:
        print(f"FAILED {failure}")
    return 1 if prover.failures else 0


if __name__ == "__main__":
    sys.exit(main())
