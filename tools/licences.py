"""Adds to an installed Sluice the licence of every conda package that has code in it.

Usage: licences.py ENVIRONMENT PREFIX
"""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

# Compiled into the programs, so that no library file shows them.
COMPILED_IN = {
    "cli11",
    "cuda-cccl",
    "cuda-cudart-static",
    "cuda-nvtx-dev",
    "indicators",
    "libarchive",
    "nanobind",
    "nlohmann_json",
}
GCC_RUNTIME = "GPL-3.0-only WITH GCC-exception-3.1"


@dataclass
class Package:
    name: str
    version: str
    licence: str
    files: list[Path]
    unpacked: Path  # Its folder in the package manager's cache.

    @property
    def notices(self) -> Path:
        if not self.unpacked.is_dir():
            sys.exit(f"licences: {self.unpacked} has been removed; create the environment anew")
        return self.unpacked / "info/licenses"


def read_packages(environment: Path) -> dict[str, Package]:
    packages = {}
    for path in sorted(environment.glob("conda-meta/*.json")):
        record = json.loads(path.read_bytes())
        name = record["name"].partition("_linux-")[0]
        files = [Path(file) for file in record["files"]]
        unpacked = Path(record["extracted_package_dir"])
        packages[name] = Package(name, record["version"], record.get("license"), files, unpacked)
    return packages


def find_owners(libraries: Path, packages: dict[str, Package]) -> set[str]:
    owners = {
        file.name: package.name
        for package in packages.values()
        for file in package.files
        if file.parent == Path("lib")
    }
    names = {path.name for path in libraries.iterdir() if not path.is_symlink()}
    # A prefix may still hold the libraries of an earlier version, which nothing loads.
    return {owners[name] for name in names & owners.keys()}


def copy_notices(package: Package, environment: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    if package.notices.is_dir():
        shutil.copytree(package.notices, folder, dirs_exist_ok=True)
    for file in package.files:
        if file.is_relative_to("share/licenses"):
            shutil.copy(environment / file, folder)


def main() -> None:
    environment, prefix = (Path(argument) for argument in sys.argv[1:])
    packages = read_packages(environment)
    used = [packages[n] for n in sorted(COMPILED_IN | find_owners(prefix / "lib/sluice", packages))]

    folder = prefix / "share/doc/sluice/third-party"
    shutil.rmtree(folder, ignore_errors=True)
    for package in used:
        copy_notices(package, environment, folder / package.name)
        if package.licence == GCC_RUNTIME:
            # GCC's packages lack the GPL's own text, and the LGPL's for libquadmath.
            for text in packages["binutils_impl"].notices.glob("COPYING3*"):
                shutil.copy(text, folder / package.name)
    (folder / "packages.tsv").write_text(
        "".join(f"{package.name}\t{package.version}\t{package.licence}\n" for package in used)
    )


if __name__ == "__main__":
    main()
