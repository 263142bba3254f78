"""What the runners of outside test suites share: choosing tests and running one of them."""

import argparse
import os
import re
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
# What the summary of `clscope check` says if the test ran a kernel.
LAUNCHES = re.compile(rb"\d launch(es)? checked")
CLBLAST_ROUTINES = (
    *("xaxpy", "xdot", "xnrm2", "xasum"),
    *("xgemv", "xger", "xtrsv"),
    *("xgemm", "xsyrk", "xtrsm", "xomatcopy", "xim2col"),
)
# Options of clFFT-client.
CLFFT_TRANSFORMS = {
    "1d": "-x 1024",
    "mixed-radix": "-x 840",
    "double": "-x 512 --double --inv",
    "large": "-x 131072 -o",
    "2d": "-x 128 -y 64 -b 2",
    "3d-planar": "-x 16 -y 32 -z 8 --inLayout 2 --outLayout 2 -o",
    "real": "-x 256 -y 16 --inLayout 5 --outLayout 3 -o",
}


def positive(text: str) -> int:
    """An argparse type for counts."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def evenly_spaced(items: list[T], count: int | None) -> list[T]:
    """The same sample of `count` items on every run, or all of them."""
    if count is None or count >= len(items):
        return items
    return [items[i * len(items) // count] for i in range(count)]


def run_captured(
    command: Sequence[str], cwd: Path, timeout: float, variables: Mapping[str, str] | None = None
) -> tuple[int | None, bytes]:
    """Run a command; return its exit status, None if it timed out, and all of its output."""
    with subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # so that a wrapper's children end with it
    ) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None, process.communicate()[0]
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return process.returncode, output
