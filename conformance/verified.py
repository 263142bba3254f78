#!/usr/bin/env python3
"""Run real programs under `clscope verify`, on one of this machine's devices.

Example: verified.py --clscope target/release/clscope --filter '^ffmpeg'

A program passes if it reports success itself, has a launch verified, has no failing verdict that
verified.supp does not list, and has under 1% of its values left unjudged. Each one's output, verdicts and
failed launches go to OUTPUT. Run this with a Python that has the packages of requirements-test.txt. Exits
with status 1 if any program fails.
"""

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from harness import CLBLAST_ROUTINES, CLFFT_TRANSFORMS, positive, run_captured

HERE = Path(__file__).resolve().parent
MOST_UNJUDGED = 0.01
# What ffmpeg says if the driver lacks an image format, as PoCL 3.1 does for `tonemap`.
LACKING_FORMAT = b"Failed to create image for plane"

# For each filter: the number of its inputs, their format, and its options. `deshake` is left out, because it
# writes past its buffer. So does `pad`, unless its output's sides are multiples of 16.
FFMPEG_FILTERS = {
    "avgblur": (1, "yuv420p", "=3"),
    "boxblur": (1, "yuv420p", "=2:2"),
    "colorkey": (1, "rgba", "=red:0.3:0.2"),
    "convolution": (1, "yuv420p", "=0 -1 0 -1 5 -1 0 -1 0"),
    "dilation": (1, "yuv420p", ""),
    "erosion": (1, "yuv420p", ""),
    "nlmeans": (1, "yuv420p", "=10:3:3:5:5"),
    "overlay": (2, "yuv420p", "=8:6"),
    "pad": (1, "rgba", "=w=192:h=144:x=4:y=2"),
    "prewitt": (1, "yuv420p", ""),
    "roberts": (1, "yuv420p", ""),
    "sobel": (1, "yuv420p", ""),
    "tonemap": (1, "p010", "=t=bt709:tonemap=hable:format=p010"),
    "transpose": (1, "yuv420p", ""),
    "unsharp": (1, "yuv420p", ""),
    "xfade": (2, "yuv420p", "=transition=fade:duration=0.4:offset=0"),
}


@dataclass(frozen=True)
class Program:
    """A command, and how its output says that its results were right."""

    name: str
    command: tuple[str, ...]
    success: str


@dataclass
class Totals:
    programs: int = 0
    passed: int = 0
    verdicts: Counter[str] = field(default_factory=Counter)
    values: int = 0
    unjudged: int = 0

    def add(self, other: "Totals") -> None:
        self.programs += other.programs
        self.passed += other.passed
        self.verdicts += other.verdicts
        self.values += other.values
        self.unjudged += other.unjudged

    def __str__(self) -> str:
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in self.verdicts.most_common())
        return f"{verdicts}; {self.unjudged / max(self.values, 1):.3%} of {self.values} values unjudged"


def ffmpeg(name: str) -> Program:
    inputs, pixels, options = FFMPEG_FILTERS[name]
    colours = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc," * (pixels == "p010")
    sources = ("testsrc2", "smptebars")[:inputs]
    graph = "".join(f"{it}=s=162x122:r=10,format={pixels},{colours}hwupload[{it}];" for it in sources)
    graph += "".join(f"[{it}]" for it in sources) + f"{name}_opencl{options},hwdownload,format={pixels}"
    device = ("-init_hw_device", "opencl=o:0.0", "-filter_hw_device", "o")
    command = ("ffmpeg", *device, "-filter_complex", graph, "-frames:v", "3", "-f", "null", "-")
    return Program(f"ffmpeg-{name}", command, r"frame= +3 ")


def programs(clscope: Path, launches: list[Path]) -> Iterator[Program]:
    for routine in CLBLAST_ROUTINES:
        yield Program(f"clblast-{routine}", (f"clblast_test_{routine}", "-q"), r"[1-9]\d* test\(s\) passed")
    for name, options in CLFFT_TRANSFORMS.items():
        yield Program(f"clfft-{name}", ("clFFT-client", *options.split()), r"\*PASS\*")
    yield Program("opencv", (sys.executable, str(HERE / "opencv_umat.py"), "all"), "results agree")
    yield from map(ffmpeg, FFMPEG_FILTERS)
    for network in ("perceptron", "convolution", "attention"):
        command = (sys.executable, str(HERE / "tinygrad_training.py"), network)
        yield Program(f"tinygrad-{network}", command, "the loss falls")
    for file in [*sorted((HERE.parent / "bench/kernels").glob("*.sim")), *launches]:
        name = f"{file.resolve().parent.name}-{file.stem}"
        yield Program(name, (str(clscope), "kernel", "--device", "0", str(file.resolve())), " took ")


def lacks_format(program: Program, args: argparse.Namespace) -> bool:
    """Whether the program is refused an image even if clscope only picks the device and counts calls."""
    command = [str(args.clscope), "trace", "-c", f"--device={args.device}", *program.command]
    with tempfile.TemporaryDirectory() as scratch:
        return LACKING_FORMAT in run_captured(command, Path(scratch), args.timeout)[1]


def verify(program: Program, args: argparse.Namespace) -> Totals:
    """Run one program, and print its row."""
    folder = args.output.resolve() / program.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    verdicts = folder / "verdicts.json"
    flags = ["--keep-going", "--error-exitcode=0", f"--output={folder}", f"--verdicts={verdicts}"]
    flags += [] if args.no_suppressions else [f"--suppressions={HERE / 'verified.supp'}"]
    command = [str(args.clscope), "verify", f"--device={args.device}", *flags, *program.command]
    with tempfile.TemporaryDirectory() as scratch:
        # The program sees one device only, and OpenCV takes one of any type if it is named by its number.
        status, output = run_captured(
            command, Path(scratch), args.timeout, {"OPENCV_OPENCL_DEVICE": ":ALL:0"}
        )
    (folder / "output.log").write_bytes(output)

    records = [json.loads(line) for line in verdicts.read_text().splitlines()] if verdicts.exists() else []
    if not records and LACKING_FORMAT in output and lacks_format(program, args):
        print(f"{program.name:24} skipped, since the device lacks its image format", flush=True)
        return Totals()
    totals = Totals(
        programs=1,
        verdicts=Counter(it["verdict"] + " (known)" * it["suppressed"] for it in records),
        values=sum(it["values"] for it in records),
        unjudged=sum(it["unjudged"] for it in records),
    )
    failing = [it for it in records if it["verdict"] not in ("same", "rounding", "schedule")]
    faults = {
        "timed out": status is None,
        f"exit status {status}": status != 0,
        "wrong results": not re.search(program.success, output.decode(errors="replace")),
        "no launch": not records,
        "verdicts fail": not all(it["suppressed"] for it in failing),
        "unjudged": totals.unjudged > MOST_UNJUDGED * totals.values,
    }
    fault = next((fault for fault, applies in faults.items() if applies), None)
    totals.passed = int(fault is None)
    print(f"{program.name:24} {fault or 'pass':15} {totals}", flush=True)
    return totals


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("launches", nargs="*", type=Path, help="further .sim files to run on the device")
    parser.add_argument("--clscope", default="clscope")
    parser.add_argument("--device", default="0", help="a number from `clscope doctor`, or part of a name")
    parser.add_argument("--filter", default="", help="a regular expression for the names")
    parser.add_argument("--no-suppressions", action="store_true", help="show the known failures too")
    parser.add_argument("--jobs", type=positive, default=1)
    parser.add_argument("--timeout", type=positive, default=3600, help="seconds for each")
    parser.add_argument("--output", type=Path, default=Path("target/conformance/verified"))
    args = parser.parse_args()
    args.clscope = Path(shutil.which(args.clscope) or parser.error(f"no {args.clscope}")).resolve()
    chosen = [it for it in programs(args.clscope, args.launches) if re.search(args.filter, it.name)]
    if not chosen:
        parser.error("no program is selected")

    families: dict[str, Totals] = {}
    with ThreadPoolExecutor(args.jobs) as pool:
        for program, totals in zip(chosen, pool.map(lambda it: verify(it, args), chosen), strict=True):
            families.setdefault(program.name.split("-")[0], Totals()).add(totals)
    print()
    for family, totals in families.items():
        print(f"{family:24} {f'{totals.passed} of {totals.programs} pass':15} {totals}")
    return 0 if all(totals.passed == totals.programs for totals in families.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
