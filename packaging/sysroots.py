#!/usr/bin/env python3
"""Install what a linker needs to build for glibc 2.28, on x86-64 and on aarch64.

That is conda-forge's copy of RHEL 8's glibc, with GCC's start files and libgcc_s. The libraries must use the
system's libgcc_s and carry no unwinder of their own, because a program's C++ exceptions pass through them.
"""

import argparse
import asyncio
from pathlib import Path

import rattler

PACKAGES = [
    "sysroot_linux-64=2.28",
    "sysroot_linux-aarch64=2.28",
    "libgcc-devel_linux-64",
    "libgcc-devel_linux-aarch64",
]


async def install(folder: Path) -> None:
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    asyncio.run(install(parser.parse_args().folder.resolve()))
