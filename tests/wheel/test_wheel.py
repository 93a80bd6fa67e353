"""The wheel in dist/, in a new virtual environment that has nothing of the build's."""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from pictures import load, noise, save
from programs import run, succeed

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel():
    wheels = list(ROOT.glob("dist/sluice_native-*.whl"))
    assert len(wheels) == 1, "run ./dev wheel first"
    return wheels[0]


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a venv")
    succeed(sys.executable, "-m", "venv", folder)
    succeed(folder / "bin/python", "-m", "pip", "install", "--no-compile", wheel)
    return folder


def python(venv, script, **options):
    done = run(venv / "bin/python", "-c", script, env={}, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_it_is_small_and_auditwheel_accepts_it(wheel):
    assert wheel.stat().st_size <= 100e6
    assert wheel.name.endswith("-cp312-abi3-manylinux_2_34_x86_64.whl")
    shown = " ".join(run("auditwheel", "show", wheel).stdout.split())
    assert 'platform tag: "manylinux_2_34_x86_64"' in shown


def test_it_filters_an_array_by_itself_and_through_a_private_server(venv):
    script = """
import numpy, sluice
image = numpy.full((4, 4), 14, "u1")
with sluice.Client.private() as client:
    print(sluice.filter(image, "box:scale=3").max(), client.filter(image, "box:scale=2").max())
"""
    assert python(venv, script) == "42 28\n"


@pytest.mark.parametrize("form", ["png", "avif", "jxl", "jp2", "exr --type f32"])
def test_the_command_filters_a_folder_that_the_loader_then_reads(venv, tmp_path, form):
    (tmp_path / "in").mkdir()
    pixels = load(save(tmp_path / "in/a.png", noise(20, 30, 3)))
    flags = f"in -o out -f flip:direction=vertical --quality 100 --format {form}"
    succeed(venv / "bin/sluice", "filter", *flags.split(), cwd=tmp_path, env={})
    script = """
import glob, numpy, sluice
(batch,) = sluice.batches(glob.glob("out/*"), device="cpu", layout="NHWC")
numpy.save("back.npy", batch.images[0])
"""
    python(venv, script, cwd=tmp_path)
    np.testing.assert_array_equal(np.load(tmp_path / "back.npy"), pixels[::-1])


def test_what_needs_an_extra_names_it(venv):
    done = run(venv / "bin/sluice-zarr", "in.zarr", "-o", "out.zarr", env={})
    said = "sluice-zarr: it needs zarr, dask, distributed; install sluice-native[zarr]\n"
    assert (done.returncode, done.stderr) == (2, said)
    done = run(venv / "bin/python", "-c", "import sluice.dask", env={})
    assert done.stderr.endswith("install sluice-native[dask]\n")


def test_the_filter_for_ray_needs_no_extra(venv, tmp_path):
    script = """
import numpy, sluice
batch = sluice.ray.Filter("flip:direction=vertical")({"image": numpy.eye(2, dtype="u1")[None]})
assert batch["image"].tolist() == [[[0, 1], [1, 0]]]
"""
    python(venv, script, cwd=tmp_path)


def test_only_glibc_and_the_unwinder_come_from_outside(venv):
    (package,) = venv.glob("lib/python*/site-packages/sluice_native")
    files = [*package.glob("*.so"), *package.glob("bin/*"), *package.glob("lib/sluice/*")]
    found = re.findall(r"(\S+) => (.+)", run("ldd", *files, env={"PATH": os.defpath}).stdout)
    outside = {name.split(".")[0] for name, path in found if not path.startswith(str(package))}
    glibc = {f"lib{name}" for name in ["c", "dl", "m", "mvec", "pthread", "resolv", "rt", "util"]}
    assert {"libc"} <= outside <= glibc | {"libgcc_s"}
    assert (package / "share/doc/sluice/third-party/libstdcxx").is_dir()


def test_it_seeks_cufft_where_nvidias_wheel_puts_it(venv):
    (library,) = venv.glob("lib/python*/site-packages/sluice_native/lib/sluice/*sluice_native*")
    paths = run("patchelf", "--print-rpath", library).stdout.strip().split(":")
    folders = [Path(path.replace("$ORIGIN", str(library.parent))).resolve() for path in paths]
    assert library.parents[3].resolve() / "nvidia/cu13/lib" in folders


def test_a_type_checker_knows_its_names(venv, tmp_path):
    (tmp_path / "use.py").write_text("""
import numpy, sluice
reveal_type(sluice.Pipeline("box")(numpy.zeros((2, 2), numpy.uint8)))
reveal_type(next(sluice.batches([])).errors)
sluice.filter(numpy.zeros(2), "box", border="edge")
""")
    said = run("mypy", "--python-executable", venv / "bin/python", "use.py", cwd=tmp_path).stdout
    array, errors, mistake = said.splitlines()[:3]
    assert "numpy.ndarray" in array
    assert "sluice._error.Error" in errors
    assert 'Argument "border"' in mistake
