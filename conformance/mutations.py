#!/usr/bin/env python3
"""Measure how many miscompiled kernels `clscope verify` catches.

Example: mutations.py --clscope target/release/clscope --jobs 16

A mutant is a kernel with one seeded change that only PoCL's build gets, as if its compiler had made a
mistake. The kernels are the benchmarks, and those that tinygrad and clFFT generate. A mutant counts if it
builds, ends, and leaves other bytes than the original does on PoCL, however slight the difference. It is
caught if its verdict is `differs`. Those that are missed go to OUTPUT. Exits with status 1 if fewer than
95% are caught, or if a kernel does not pass without a mutation.
"""

import argparse
import hashlib
import itertools
import json
import random
import re
import shutil
import sys
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness import CLFFT_TRANSFORMS, positive, run_captured

T = TypeVar("T")
HERE = Path(__file__).resolve().parent
TARGET = 0.95
# The kind under which the kernels that are left out are counted.
ORIGINAL = "original"
POCL = ("--device", "Portable Computing Language")
# A mutant that runs for longer has most likely lost the end of a loop.
SECONDS_FOR_A_MUTANT = 15

STORE = r"((?:\]|\*\([^=;]*\)) *=) ([^=;][^;]*);"
FIRST_ROW = "get_global_id(1) + get_global_id(2) == 0"
# For each kind of mistake, patterns and what takes their place.
MISTAKES = {
    "operator": [(r"(?<=[\w)\] ])\+(?=[\w( ])(?<!e\+)", "-"), (r"(?<=[)\] ])-(?=[( ])", "+"), (r"\+=", "-=")],
    "comparison": [(r"(?<=[\w) ])<(?=[\w( ])", "<="), (r"(?<=[\w) ])>(?=[\w( ])", ">="), ("==", "!=")],
    "integer constant": [
        (r"(?<![\w.+-])(\d+u?)(?![\w.])|(?<=[\w)][+-])(?<!e[+-])(\d+)(?![\w.])", r"(\g<0> + 1)")
    ],
    "constant off by 0.1%": [(r"(?<![\w.])\d+(\.\d*|(?=e))(e[+-]?\d+)?f?", r"(\g<0> * 1.001f)")],
    "result off by 0.1%": [(STORE, r"\1 (\2) * 1.001f;")],
    "one result off by 1": [(STORE, rf"\1 (\2) + (get_global_id(0) == 3 && {FIRST_ROW});")],
    "one store lost": [
        (r"(?m)^ *([^=;{}]*[\])] *\+?= [^;]*;)", rf"if (get_global_id(0) || !({FIRST_ROW})) \1")
    ],
    "barrier lost": [(r"\bbarrier\([^;]*\);", ";")],
    "function": [
        *((rf"\b{old}\(", f"{new}(") for old, new in (("sin", "cos"), ("exp", "exp2"), ("exp2", "exp"))),
        *((rf"\b{old}\(", f"{new}(") for old, new in (("log2", "log"), ("sqrt", "rsqrt"), ("rsqrt", "sqrt"))),
        (r"\batomic_(add|inc)\(", r"atomic_xor("),
        (r"_sat\(", "_sat_rte("),
    ],
}


@dataclass(frozen=True)
class Mutant:
    launch: Path
    kind: str
    line: int
    source: str


def source_of(launch: Path) -> Path:
    return launch.with_suffix(".cl")


def mutants_of(launch: Path, generator: random.Random) -> Iterator[Mutant]:
    """Every mutant of a launch's kernel, with the kinds of mistake taking turns."""
    source = source_of(launch).read_text()
    kinds = []
    for kind, rules in MISTAKES.items():
        changes = [(it, it.expand(new)) for pattern, new in rules for it in re.finditer(pattern, source)]
        generator.shuffle(changes)
        kinds.append([(kind, *change) for change in changes])
    generator.shuffle(kinds)
    for kind, match, new in filter(None, itertools.chain(*itertools.zip_longest(*kinds))):
        line = source.count("\n", 0, match.end()) + 1
        yield Mutant(launch, kind, line, source[: match.start()] + new + source[match.end() :])


class Trial:
    """A copy of a launch in a folder of its own, in which the device's build may get another source."""

    def __init__(self, clscope: str, launch: Path, mutated: str | None) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        self.folder, self.clscope = Path(self.scratch.name), clscope
        for file in launch.parent.glob(f"{launch.stem}.*"):
            shutil.copy(file, self.folder)
        if mutated:
            source = source_of(self.folder / launch.name)
            source.write_text(f"#ifndef MUTANT\n{source.read_text()}\n#else\n{mutated}\n#endif\n")
        self.program = [*POCL, clscope, "kernel", "--device", "0", launch.name]

    def run(self, *flags: str, timeout: int) -> int | None:
        variables = {"POCL_EXTRA_BUILD_FLAGS": "-DMUTANT", "TMPDIR": str(self.folder)}
        return run_captured([self.clscope, *flags, *self.program], self.folder, timeout, variables)[0]

    def results(self, timeout: int) -> str | None:
        """A digest of all that the device changes, unless the launch does not end well."""
        shutil.rmtree(self.folder / "captures", ignore_errors=True)
        if self.run("capture", "--results", timeout=timeout) != 0:
            return None
        files = sorted(self.folder.glob("captures/*.results.bin"))
        return hashlib.sha256(b"".join(it.name.encode() + it.read_bytes() for it in files)).hexdigest()

    def verdict(self) -> str:
        self.run("verify", "--verdicts", "verdicts.json", timeout=3600)
        lines = (self.folder / "verdicts.json").read_text().splitlines()
        return str(json.loads(lines[0])["verdict"]) if lines else "no verdict"


def generated_launches(clscope: str, folder: Path, pool: ThreadPoolExecutor) -> list[list[Path]]:
    """For tinygrad and for clFFT, the first launch of each of its kernels."""
    training = [sys.executable, str(HERE / "tinygrad_training.py"), "--steps", "2"]
    commands = {f"tinygrad-{it}": [*training, it] for it in ("perceptron", "attention")}
    for name in ("1d", "mixed-radix", "2d", "real"):
        commands[f"clfft-{name}"] = ["clFFT-client", *CLFFT_TRANSFORMS[name].split()]

    def capture(name: str) -> None:
        status, output = run_captured([clscope, "capture", "-o", name, *POCL, *commands[name]], folder, 3600)
        if status != 0:
            sys.exit(f"{name} failed:\n{output.decode(errors='replace')}")

    list(pool.map(capture, commands))
    return [sorted(folder.glob(f"{family}-*/*.sim")) for family in ("tinygrad", "clfft")]


def take_turns(sequences: list[Iterator[Mutant]]) -> Iterator[Mutant]:
    return (mutant for round_ in itertools.zip_longest(*sequences) for mutant in round_ if mutant)


def in_order(
    pool: ThreadPoolExecutor, work: Callable[[Mutant], T], mutants: Iterator[Mutant], ahead: int
) -> Iterator[T]:
    """The results of `work`, which is begun on only so many mutants `ahead` of the one that is asked for."""
    futures = deque(pool.submit(work, it) for it in itertools.islice(mutants, ahead))
    while futures:
        futures.extend(pool.submit(work, it) for it in itertools.islice(mutants, 1))
        yield futures.popleft().result()


def measure(
    args: argparse.Namespace, families: list[list[Path]], pool: ThreadPoolExecutor
) -> Counter[tuple[str, str]]:
    """Judge mutants until enough have counted, and give how many of each kind had each verdict."""
    generator, counts = random.Random(args.seed), Counter[tuple[str, str]]()
    families = [generator.sample(it, min(len(it), args.kernels)) for it in families]

    def original_results(launch: Path) -> str | None:
        """Catching a mutant means nothing unless the original passes, and gives the same bytes each time."""
        trial = Trial(args.clscope, launch, None)
        results, verdict = trial.results(3600), trial.verdict()
        if verdict in ("same", "rounding", "schedule") and results == trial.results(3600):
            return results
        print(f"{launch.parent.name}/{launch.name} is left out; its own verdict is {verdict}", flush=True)
        counts[ORIGINAL, verdict] += 1
        return None

    launches = list(itertools.chain(*families))
    originals = dict(zip(launches, pool.map(original_results, launches), strict=True))

    def judge(mutant: Mutant) -> tuple[Mutant, Trial, str] | None:
        trial = Trial(args.clscope, mutant.launch, mutant.source)
        return (
            None
            if trial.results(SECONDS_FOR_A_MUTANT) in (None, originals[mutant.launch])
            else (mutant, trial, trial.verdict())
        )

    candidates = take_turns(
        [mutants_of(it, random.Random(generator.random())) for it in launches if originals[it]]
    )
    judged = filter(None, in_order(pool, judge, candidates, ahead=4 * args.jobs))
    for number, (mutant, trial, verdict) in enumerate(itertools.islice(judged, args.count), 1):
        counts[mutant.kind, verdict] += 1
        row = f"{number:3} {verdict:12} {mutant.kind} in {source_of(mutant.launch).name}:{mutant.line}"
        if verdict != "differs":
            kept = args.output / f"{number}-{mutant.launch.stem}"
            shutil.copytree(trial.folder / "captures", kept, dirs_exist_ok=True)
            row += f"; see {kept}"
        print(row, flush=True)
    pool.shutdown(cancel_futures=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--clscope", default="clscope")
    parser.add_argument("--count", type=positive, default=200, help="how many mutants must count")
    parser.add_argument("--kernels", type=positive, default=16, help="at most so many from each family")
    parser.add_argument("--benchmarks-only", action="store_true", help="leave out tinygrad and clFFT")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=positive, default=1)
    parser.add_argument("--output", type=Path, default=Path("target/conformance/mutations"))
    args = parser.parse_args()
    args.clscope = str(Path(shutil.which(args.clscope) or parser.error(f"no {args.clscope}")).resolve())

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        families = [sorted((HERE.parent / "bench/kernels").glob("*.sim"))]
        families += [] if args.benchmarks_only else generated_launches(args.clscope, Path(scratch), pool)
        counts = measure(args, families, pool)
    for kind in MISTAKES:
        total = sum(count for (it, _), count in counts.items() if it == kind)
        print(f"{kind:24} {counts[kind, 'differs']:4} of {total}")
    caught = sum(counts[kind, "differs"] for kind in MISTAKES)
    left_out = sum(count for (kind, _), count in counts.items() if kind == ORIGINAL)
    print(f"{caught} of {counts.total() - left_out} caught; {left_out} kernels left out")
    return 0 if caught >= TARGET * args.count and not left_out else 1


if __name__ == "__main__":
    sys.exit(main())
