"""Makes the wheel's libraries private, so that they can share a process with any other package's.

Each gets a name of its own, as auditwheel would give it. auditwheel cannot do that for the C++
runtime, which it expects of the system, though most systems' is too old for these libraries.

Usage: isolate_libraries.py PACKAGE
"""

import subprocess
import sys
from pathlib import Path

from elftools.elf.elffile import ELFFile

# The loader binds a symbol only to one of the same version, so two runtimes then keep apart.
PRIVATE_VERSIONS = {
    b"\0GLIBCXX_": b"\0SLUICXX_",
    b"\0CXXABI_": b"\0SLUABI_",
    b"\0GCC_12.": b"\0SLU_12.",
}
# A process can have only one unwinder, so the system's libgcc serves. The wheel's is only for a
# library that wants its arithmetic on halves, which RHEL 9's lacks.
LIBGCC, NEW_LIBGCC = "libgcc_s.so.1", b"\0GCC_12."
# Where NVIDIA's wheel puts cuFFT.
NVIDIA_LIBRARIES = "$ORIGIN/../../../nvidia/cu13/lib"

SYMBOL_BYTES = 24
INFO_OFFSET = 4
UNIQUE, WEAK = 10, 2


def isolate_symbols(path: Path) -> None:
    with path.open("rb") as file:
        elf = ELFFile(file)
        strings, symbols = (elf.get_section_by_name(name).header for name in (".dynstr", ".dynsym"))
    data = bytearray(path.read_bytes())
    names = slice(strings.sh_offset, strings.sh_offset + strings.sh_size)
    for old, new in PRIVATE_VERSIONS.items():
        data[names] = data[names].replace(old, new)
    # The loader shares a unique symbol with any library that has its name, in any version.
    for start in range(symbols.sh_offset, symbols.sh_offset + symbols.sh_size, SYMBOL_BYTES):
        binding, kind = divmod(data[start + INFO_OFFSET], 16)
        if binding == UNIQUE:
            data[start + INFO_OFFSET] = WEAK * 16 + kind
    path.write_bytes(data)


def dynamic_names(path: Path, tag: str) -> list[str]:
    with path.open("rb") as file:
        tags = ELFFile(file).get_section_by_name(".dynamic").iter_tags(f"DT_{tag.upper()}")
        return [getattr(each, tag) for each in tags]


def has_debug_information(path: Path) -> bool:
    with path.open("rb") as file:
        return ELFFile(file).get_section_by_name(".debug_info") is not None


def main() -> None:
    package = Path(sys.argv[1])
    folder = package / "lib/sluice"
    for link in [path for path in folder.iterdir() if path.is_symlink()]:
        link.unlink()  # A wheel holds none.
    libraries = {dynamic_names(path, "soname")[0]: path for path in folder.iterdir()}
    search_paths = {
        **dict.fromkeys(libraries.values(), f"$ORIGIN:{NVIDIA_LIBRARIES}"),
        **dict.fromkeys(package.glob("bin/*"), "$ORIGIN/../lib/sluice"),
        **dict.fromkeys(package.glob("*.so"), "$ORIGIN/lib/sluice"),
    }
    # Those that nothing needs are loaded on demand, by their usual names.
    needs = {path: libraries.keys() & dynamic_names(path, "needed") for path in search_paths}
    for path, names in needs.items():
        if NEW_LIBGCC not in path.read_bytes():
            names.discard(LIBGCC)
    private = {name: name.replace("lib", "libsluice-", 1) for name in libraries}

    for path, search_path in search_paths.items():
        if has_debug_information(path):
            subprocess.run(["strip", "--strip-debug", path], check=True)
        if path.parent.name == "bin":
            # The C library's start-up code claims x86-64-v2, which manylinux forbids.
            subprocess.run(["strip", "--remove-section=.note.gnu.property", path], check=True)
        edits = [["--force-rpath", "--set-rpath", search_path]]
        if needs[path]:
            edits.append([w for n in needs[path] for w in ("--replace-needed", n, private[n])])
        edits += [["--set-soname", private[name]] for name in libraries if libraries[name] == path]
        for edit in edits:
            subprocess.run(["patchelf", *edit, path], check=True)
        isolate_symbols(path)
    needed = {LIBGCC}.union(*needs.values())
    for name, path in libraries.items():
        path.rename(folder / (private[name] if name in needed else name))


if __name__ == "__main__":
    main()
