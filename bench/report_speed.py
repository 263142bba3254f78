#!/usr/bin/env python3
"""Measure `report` and `export` on large recordings of callbench.

calls:    report reads 10 million calls in under 2 s and 200 MB.
commands: report reads 1 million commands in under 2 s.
growth:   on ten times as many commands, report and each export take at most 15 times as long.

Times are CPU time, best of 3 but for the largest recording. A report that lacks any call or launch is an
error. Exits with status 1 when a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

CALLS = 10_000_000
ROUNDS = 3
MAX_SECONDS = 2.0
MAX_MEGABYTES = 200
GROWTH = 10
MAX_SLOWDOWN = 15
FORMATS = ["perfetto", "chrome", "sqlite", "csv"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


class Bench:
    def __init__(self, clscope: str, folder: Path) -> None:
        self.clscope = clscope
        self.folder = folder
        self.program = folder / "callbench"
        self.run(
            "cc", "-O2", "-pthread", Path(__file__).with_name("callbench.c"), "-lOpenCL", "-o", self.program
        )

    def run(self, *command: object) -> Cost:
        """Runs a command with its output in the file `stdout`."""
        words = [str(word) for word in command]
        with (self.folder / "stdout").open("wb") as stdout, (self.folder / "stderr").open("wb") as stderr:
            child = subprocess.Popen(words, stdout=stdout, stderr=stderr)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{' '.join(words[:2])} failed: {(self.folder / 'stderr').read_text()[-300:]}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)

    def report(self, recording: Path, table: str, name: str, count: int, rounds: int) -> Cost:
        cost = min(self.run(self.clscope, "report", "--json", recording) for _ in range(rounds))
        report = json.loads((self.folder / "stdout").read_text())
        if [row["count"] for row in report[table] if row["name"] == name] != [count] or report["uncollected"]:
            sys.exit(f"the report does not hold each {name} exactly once")
        return cost

    def export(self, recording: Path, format_: str, rounds: int) -> Cost:
        output = self.folder / "export"
        command = (self.clscope, "export", "--format", format_, "-o", output, recording)
        cost = min(self.run(*command) for _ in range(rounds))
        output.unlink()
        return cost

    def profile(self, launches: int) -> Path:
        recording = self.folder / f"{launches}.clscope"
        if not recording.exists():
            self.run(
                self.clscope, "profile", "--no-html", "-o", recording, self.program, "launch", launches, 1
            )
        return recording


def measure_calls(bench: Bench) -> bool:
    recording = bench.folder / "calls.clscope"
    bench.run(bench.clscope, "trace", "-c", "--record", recording, bench.program, "setarg", CALLS, 1)
    cost = bench.report(recording, "calls", "clSetKernelArg", CALLS + 2, ROUNDS)
    print(f"report of {CALLS:,} calls: {cost} (target {MAX_SECONDS} s, {MAX_MEGABYTES} MB)")
    return cost.seconds < MAX_SECONDS and cost.megabytes < MAX_MEGABYTES


def measure_commands(bench: Bench, launches: int) -> bool:
    cost = bench.report(bench.profile(launches), "kernels", "store", launches + 1, ROUNDS)
    print(f"report of {launches:,} commands: {cost} (target {MAX_SECONDS} s)")
    return cost.seconds < MAX_SECONDS


def measure_growth(bench: Bench, launches: int) -> bool:
    def costs(count: int, rounds: int) -> list[Cost]:
        recording = bench.profile(count)
        report = bench.report(recording, "kernels", "store", count + 1, rounds)
        return [report, *(bench.export(recording, format_, rounds) for format_ in FORMATS)]

    is_linear = True
    smaller, larger = costs(launches, ROUNDS), costs(GROWTH * launches, 1)
    for name, small, large in zip(["report", *FORMATS], smaller, larger, strict=True):
        slowdown = large.seconds / small.seconds
        print(f"{name}: {small}, then {large}: {slowdown:.1f} times as long (target {MAX_SLOWDOWN})")
        is_linear &= slowdown <= MAX_SLOWDOWN
    return is_linear


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", nargs="+", choices=["calls", "commands", "growth"])
    parser.add_argument("--commands", type=int, default=1_000_000, help="the size of the smaller profile")
    parser.add_argument("--clscope", default="clscope")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.clscope, Path(folder))
        measures = {
            "calls": lambda: measure_calls(bench),
            "commands": lambda: measure_commands(bench, args.commands),
            "growth": lambda: measure_growth(bench, args.commands),
        }
        are_met = [measures[what]() for what in args.what]
    return 0 if all(are_met) else 1


if __name__ == "__main__":
    sys.exit(main())
