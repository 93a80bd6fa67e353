"""tools/tidy.py finds faults planted in the sources of a unity build, and says where they are."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TIDY = Path(__file__).parents[2] / "tools/tidy.py"
SOURCES = ["first.cpp", "second.cpp", "third.cpp"]
PROJECT = f"""cmake_minimum_required(VERSION 3.28)
project(planted CXX)
add_library(planted {" ".join(SOURCES)})
target_include_directories(planted PRIVATE .)
"""
HEADER = "#pragma once\nnamespace tools {\nint Count();\n}\n"
# Without a last newline, which joining must supply.
SOUND = """#include "common/tools.h"
using tools::Count;
namespace kit = tools;
int Sum{}() {{ return Count() + kit::Count(); }}"""

pytestmark = pytest.mark.skipif(
    "CONDA_PREFIX" not in os.environ or not shutil.which("clang-tidy"),
    reason="needs the environment",
)


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("planted").resolve()
    (folder / "common").mkdir()
    (folder / "CMakeLists.txt").write_text(PROJECT)
    for name in SOURCES:
        (folder / name).touch()
    options = ["-GNinja", "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(["cmake", "-Bbuild", *options], cwd=folder, check=True)
    return folder


@pytest.fixture
def project(configured):
    (configured / "common/tools.h").write_text(HEADER)
    for number, name in enumerate(SOURCES):
        (configured / name).write_text(SOUND.format(number))
    return configured


def tidy(project, names=SOURCES):
    command = [sys.executable, TIDY, "build", *names]
    return subprocess.run(command, cwd=project, capture_output=True, text=True)


def faults(project):
    run = tidy(project)
    found = re.findall(r"^(\S+):(\d+):\d+: error: .*\[([\w-]+)", run.stdout, re.MULTILINE)
    assert run.returncode == (1 if found else 0), run.stdout + run.stderr
    return [(Path(file), int(line), check) for file, line, check in found]


def test_sound_sources_pass(project):
    assert faults(project) == []


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    ("code", "line", "check"),
    [
        ("int* Nothing() { return 0; }", 2, "modernize-use-nullptr"),
        # These checks look only at the main file.
        ("#if 1\n#if 1\n#endif\n#endif", 3, "readability-redundant-preprocessor"),
        # And the neighbours use these names.
        ("using tools::Count;", 2, "misc-unused-using-decls"),
        ("namespace kit = tools;", 2, "misc-unused-alias-decls"),
    ],
)
def test_a_fault_is_found_at_its_place(project, name, code, line, check):
    (project / name).write_text(f'#include "common/tools.h"\n{code}\n')
    assert faults(project) == [(project / name, line, check)]


def test_a_fault_in_a_header_is_found(project):
    header = project / "common/tools.h"
    header.write_text(HEADER + "int bad_name();\n")
    assert faults(project) == [(header, 5, "readability-identifier-naming")]


def test_only_the_named_sources_are_checked(project):
    (project / "second.cpp").write_text("int bad_name();\n")
    assert tidy(project, ["first.cpp", "third.cpp"]).returncode == 0


def test_a_source_that_nothing_builds_fails(project):
    run = tidy(project, ["first.cpp", "stray.cpp"])
    assert run.returncode == 1
    assert "stray.cpp: no CMake target builds this file" in run.stdout
