#!/usr/bin/env python3
"""Package a built clscope as a tarball, a .deb and a Python wheel.

All three hold the same tree: the executable, the headers, man pages and shell completions. The tarball and
the .deb also hold the unpacked libraries, so they work where no cache folder allows execution.
"""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SUMMARY = "Trace, profile and check unmodified OpenCL programs"
LICENCES = ["LICENSE-APACHE", "LICENSE-MIT"]
ELF_MACHINES = {62: "x86_64", 183: "aarch64"}
DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
COMPLETIONS = {
    "bash": "share/bash-completion/completions/clscope",
    "zsh": "share/zsh/vendor-completions/_clscope",
    "fish": "share/fish/vendor_completions.d/clscope.fish",
}


def output(*command: str | Path, env: dict[str, str] | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=env).stdout


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@dataclass
class Executable:
    path: Path
    architecture: str
    # The words that go before it in a command, if this machine cannot run it.
    emulator: list[str]

    @staticmethod
    def at(path: Path, sysroots: Path) -> "Executable":
        with path.open("rb") as file:
            architecture = ELF_MACHINES[int.from_bytes(file.read(20)[18:], "little")]
        if architecture == platform.machine():
            return Executable(path, architecture, [])
        target = f"{architecture}-conda-linux-gnu"
        libraries = f"LD_LIBRARY_PATH={next(sysroots.glob(f'lib/gcc/{target}/*'))}"
        emulator = [f"qemu-{architecture}", "-L", f"{sysroots / target}/sysroot", "-E", libraries]
        return Executable(path, architecture, emulator)

    def output(self, *arguments: str | Path, env: dict[str, str] | None = None) -> str:
        return output(*self.emulator, self.path, *arguments, env=env)


@dataclass
class Release:
    """An installation under `prefix`, and what its packages say of it."""

    prefix: Path
    version: str
    architecture: str
    glibc: tuple[int, int]


def stage(clscope: Executable, prefix: Path) -> None:
    """Lay out an installation under `prefix`."""
    (prefix / "bin").mkdir(parents=True)
    shutil.copy(clscope.path, prefix / "bin/clscope")
    shutil.copytree(ROOT / "include", prefix / "include")
    (prefix / "share/man/man1").mkdir(parents=True)
    clscope.output("man-pages", prefix / "share/man/man1")
    for shell, file in COMPLETIONS.items():
        write(prefix / file, clscope.output("completions", shell))
    for name in ["docs", "examples"]:
        shutil.copytree(ROOT / name, prefix / "share/doc/clscope" / name)
    for file in ["README.md", "CHANGELOG.md", *LICENCES]:
        shutil.copy(ROOT / file, prefix / "share/doc/clscope")

    with tempfile.TemporaryDirectory() as cache:
        for line in clscope.output("paths", env={**os.environ, "XDG_CACHE_HOME": cache}).splitlines():
            path = Path(line.split(maxsplit=1)[1])
            folder = path if path.is_dir() else path.parent
            shutil.copytree(folder, prefix / "lib/clscope" / folder.name, symlinks=True)
    for path in prefix.rglob("*"):
        if not path.is_symlink():
            path.chmod(0o755 if path.is_dir() or path.parent.name == "bin" else 0o644)


def oldest_glibc(prefix: Path) -> tuple[int, int]:
    """The newest symbol version that anything under `prefix` needs."""
    needs = output("readelf", "--version-info", prefix / "bin/clscope", *prefix.glob("lib/clscope/*/*.so"))
    return max((int(major), int(minor)) for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", needs))


def tarball(release: Release, folder: Path) -> None:
    def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = "root"
        return entry

    name = f"clscope-{release.version}-{release.architecture}-linux"
    with tarfile.open(folder / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(release.prefix, name, filter=without_owner)


def deb(release: Release, folder: Path) -> None:
    prefix, version, glibc = release.prefix, release.version, release.glibc
    root = prefix.with_name("deb")
    shutil.copytree(prefix, root / "usr", symlinks=True)
    control = f"""\
Package: clscope
Version: {version}
Architecture: {DEBIAN_ARCHITECTURES[release.architecture]}
Maintainer: The clscope contributors
Section: devel
Priority: optional
Depends: libc6 (>= {glibc[0]}.{glibc[1]}), libgcc-s1 | libgcc1
Recommends: clang, ocl-icd-libopencl1 | libopencl1
Description: {SUMMARY}
 clscope prints a program's OpenCL calls, draws host and device time on one
 timeline, and runs kernels on a simulator that finds memory errors, races and
 uninitialised values.
"""
    write(root / "DEBIAN/control", control)
    output("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", root, folder)


def wheel(release: Release, folder: Path) -> None:
    prefix, version, glibc = release.prefix, release.version, release.glibc
    root = prefix.with_name("wheel")
    data, info = root / f"clscope-{version}.data", root / f"clscope-{version}.dist-info"
    shutil.copytree(ROOT / "python/clscope", root / "clscope", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "python/clscope.pth", root)
    shutil.copytree(prefix / "bin", data / "scripts")
    # A wheel cannot hold the libraries' links, so this executable unpacks its own.
    shutil.copytree(prefix, data / "data", ignore=shutil.ignore_patterns("bin", "lib"))
    metadata = f"""\
Metadata-Version: 2.4
Name: clscope
Version: {version}
Summary: {SUMMARY}
License-Expression: MIT OR Apache-2.0
Requires-Python: >=3.9
Provides-Extra: compiler
Requires-Dist: ziglang~=0.17.1; extra == "compiler"
Description-Content-Type: text/markdown

"""
    write(info / "METADATA", metadata + (ROOT / "README.md").read_text())
    write(info / "entry_points.txt", "[pytest11]\nclscope = clscope.pytest_plugin\n")
    tag = f"py3-none-manylinux_{glibc[0]}_{glibc[1]}_{release.architecture}"
    write(info / "WHEEL", f"Wheel-Version: 1.0\nGenerator: clscope\nRoot-Is-Purelib: false\nTag: {tag}\n")
    output(sys.executable, "-m", "wheel", "pack", "--dest-dir", folder, root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clscope", type=Path, help="the executable")
    parser.add_argument("folder", type=Path, help="where the packages go")
    parser.add_argument(
        "--sysroots",
        type=Path,
        default=ROOT / "target/sysroots",
        help="another processor's libraries",
    )
    args = parser.parse_args()
    os.umask(0o022)
    clscope = Executable.at(args.clscope.resolve(), args.sysroots.resolve())
    version = clscope.output("--version").split()[-1]
    args.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "prefix")
        stage(clscope, prefix)
        release = Release(prefix, version, clscope.architecture, oldest_glibc(prefix))
        tarball(release, args.folder)
        wheel(release, args.folder)
        if shutil.which("dpkg-deb"):
            deb(release, args.folder)
        else:
            print("There is no dpkg-deb here, so no .deb was made.", file=sys.stderr)
    print(*sorted(args.folder.iterdir()), sep="\n")


if __name__ == "__main__":
    main()
