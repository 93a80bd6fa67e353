"""What `./dev install` and the archive hold, installed from this build and then moved."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from fixtures import examples
from PIL import Image
from programs import require_gpu, run, serve

REPOSITORY = Path(__file__).parents[2]
GLIBC = re.compile(r"(ld-linux[-\w]*|lib(c|dl|m|mvec|pthread|resolv|rt|util))\.so\.\d")

CONSUMER_PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(consumer CXX)
find_package(sluice 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE sluice::client)
add_executable(on_host on_host.cpp)
target_link_libraries(on_host PRIVATE sluice::native)
add_executable(on_gpu on_gpu.cpp)
target_include_directories(on_gpu PRIVATE ${CUDA}/include)
target_link_libraries(on_gpu PRIVATE sluice::native ${CUDA}/lib/libcudart_static.a)
"""

CONSUMER_SOURCE = """
#include <iostream>

#include "sluice/client.h"

int main(int, char** argv) {
  const sluice::Client client({.address = argv[1]});
  sluice::Job job = client.Start({.steps = {sluice::LoadStep("identity:scale=3")}});
  job.Submit({.bytes = sluice::Bytes(std::vector{std::byte{14}}),
              .raw = sluice::Shape{.width = 1, .height = 1, .channels = 1}});
  std::cout << static_cast<int>(job.Next()->bytes.ToVector().at(0)) << "\\n";
  try {
    (void)client.Start({.steps = {sluice::LoadStep("gausian")}});
  } catch (const sluice::Error& error) {
    std::cout << error.what() << "\\n";
  }
}
"""


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build = Path(shutil.which("sluice")).parents[1]
    if re.search(r"lib[at]san", succeed("ldd", build / "bin/sluice")):
        pytest.skip("a build with sanitizers is not for installing")
    folder = tmp_path_factory.mktemp("install")
    succeed("cmake", "--install", build, "--prefix", folder / "first place")
    yield (folder / "first place").rename(folder / "second place")
    shutil.rmtree(folder)


def test_it_filters_an_image_with_an_empty_environment(prefix, tmp_path):
    Image.new("RGB", (40, 30), (10, 20, 30)).save(tmp_path / "flat.png")
    step = "kernel:taps=1 1;1 1"
    succeed(
        prefix / "bin/sluice", "filter", "flat.png", "-o", "out", "-f", step, cwd=tmp_path, env={}
    )
    result = np.asarray(Image.open(tmp_path / "out/flat.png"))
    np.testing.assert_array_equal(result, np.full((30, 40, 3), (40, 80, 120)))


@pytest.mark.parametrize("name", ["a.avif", "a.jxl", "a.jp2", "a.exr --type f32"])
def test_it_has_the_libraries_that_formats_load(prefix, tmp_path, name):
    Image.new("RGB", (40, 30), (10, 20, 30)).save(tmp_path / "flat.png")
    for arguments in (f"flat.png --quality 100 -o {name}", f"{name.split()[0]} -o back.npy"):
        succeed(prefix / "bin/sluice", "filter", *arguments.split(), cwd=tmp_path, env={})
    assert (np.load(tmp_path / "back.npy") == (10, 20, 30)).all()


@pytest.mark.parametrize(
    "file",
    [
        "bin/sluice",
        "bin/sluice-server",
        "lib/sluice/libsluice.so",
        "lib/sluice/libsluice_native.so",
    ],
)
def test_only_glibc_comes_from_outside(prefix, file):
    listing = succeed("ldd", prefix / file, env={"PATH": os.defpath})
    found = dict(re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?\n", listing))
    inside = {name for name, path in found.items() if Path(path).resolve().is_relative_to(prefix)}
    assert "libstdc++.so.6" in inside
    assert inside == {name for name in found if not GLIBC.fullmatch(name)}


def test_the_server_finds_what_it_loads_on_first_use(prefix):
    library = "libcufft.so.12"
    server, listing = prefix / "bin/sluice-server", {"LD_TRACE_LOADED_OBJECTS": "1"}
    assert library not in succeed(server, env=listing)
    # The loader seeks a name that is preloaded as it does for dlopen.
    loaded = succeed(server, env=listing | {"LD_PRELOAD": library})
    assert f"{library} => {prefix}/bin/../lib/sluice/{library} " in loaded
    assert "not found" not in loaded


def test_no_search_path_leaves_the_tree(prefix):
    files = [*prefix.glob("bin/*"), *prefix.glob("lib/sluice/*")]
    paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", succeed("readelf", "--dynamic", *files))
    entries = {entry for path in paths for entry in path.split(":")}
    assert {entry.partition("/")[0] for entry in entries} == {"$ORIGIN"}


def test_every_library_has_its_licence_and_none_is_under_the_plain_gpl(prefix):
    if not Path(sys.prefix, "conda-meta").is_dir():
        pytest.skip("the licences come from a conda environment")
    succeed(sys.executable, REPOSITORY / "tools/licences.py", sys.prefix, prefix)
    folder = prefix / "share/doc/sluice/third-party"
    rows = [line.split("\t") for line in (folder / "packages.tsv").read_text().splitlines()]
    names = {row[0] for row in rows}
    assert {"libcufft", "isa-l", "libgrpc", "libopencv", "libstdcxx", "cli11"} <= names
    for name, _, licence in rows:
        assert any((folder / name).iterdir()), name
        assert "GPL" not in licence.replace("LGPL", "") or "WITH GCC-exception" in licence, name


@pytest.fixture(scope="module")
def consumers(prefix, tmp_path_factory):
    """The folder of programs that the system's compiler has built against the tree."""
    tmp_path = tmp_path_factory.mktemp("consumers")
    compiler = shutil.which("g++", path=os.defpath) or pytest.skip("the system has no g++")
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER_PROJECT)
    (tmp_path / "main.cpp").write_text(CONSUMER_SOURCE)
    for name, code in zip(("on_host", "on_gpu"), examples("native.md", "cpp", ""), strict=True):
        (tmp_path / f"{name}.cpp").write_text(code)
    cmake, ninja = shutil.which("cmake"), shutil.which("ninja")
    bare = {"cwd": tmp_path, "env": {"PATH": os.defpath, "CXX": compiler}}
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninja}"]
    settings.append(f"-DCUDA={sys.prefix}/targets/x86_64-linux")
    succeed(cmake, "-B", "build", *settings, **bare)
    succeed(cmake, "--build", "build", **bare)
    return tmp_path / "build"


def test_the_librarys_example_runs_without_grpc(consumers):
    assert succeed(consumers / "on_host", env={}) == "320x240 of 42\n"
    assert "grpc" not in succeed("ldd", consumers / "on_host")


def test_the_librarys_example_runs_on_a_gpu(consumers):
    require_gpu()
    assert succeed(consumers / "on_gpu") == "42\n"


def test_a_project_links_the_client(consumers):
    with serve("--backend", "cpu") as server:
        sample, refusal = succeed(consumers / "consumer", server.address, env={}).splitlines()
    assert sample == "42"
    assert "gaussian" in refusal
