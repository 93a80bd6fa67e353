"""The formats whose libraries are loaded on demand, as the command and the server meet them."""

from pathlib import Path

import numpy as np
import pytest
from pictures import files_in, load, noise, save
from programs import Filter, Server, serve

LIBRARIES = {"avif": "libavif", "jxl": "libjxl", "exr": "libOpenEXR", "jp2": "libopenjp2"}


def flags_for(form: str) -> list[str]:
    return ["--format", form, "--quality", "100", *(["--type", "f32"] if form == "exr" else [])]


def test_a_server_loads_only_what_it_meets(source: Path, out: Path):
    path = save(source / "a.png", noise())
    with serve() as server:
        maps = Path(f"/proc/{server.process.pid}/maps")
        for form in ("webp", "bmp"):
            server.filter(path, "-o", out, "--format", form)
        for form, library in LIBRARIES.items():
            assert library not in maps.read_text()
            server.filter(path, "-o", out, *flags_for(form))
            assert library in maps.read_text()


@pytest.mark.parametrize("form", LIBRARIES)
def test_only_a_whole_result_is_skipped(server: Server, source: Path, out: Path, form: str):
    save(source / "a.png", noise())
    flags = [source, "-o", out, *flags_for(form), "--skip-existing"]
    server.filter(*flags)
    result = out / f"a.{form}"
    whole = result.read_bytes()
    for bytes_left, again in ((whole, False), (whole[:-1], True), (whole[:100], True)):
        result.unlink()  # The stamp goes too, so the file's structure must tell.
        result.write_bytes(bytes_left)
        assert ("made an existing result again" in server.filter(*flags).stderr) == again
        assert result.read_bytes() == whole


@pytest.mark.parametrize("form", LIBRARIES)
def test_it_gives_way_to_a_namesake(server: Server, source: Path, out: Path, form: str):
    """Release 0.1 passed over such files, so its users' commands must not fail over them."""
    server.filter(save(source / "a.png", noise()), "-o", source, "-f", "box", *flags_for(form))
    said = server.filter(source, "-o", out, "--format", "tif").stderr
    assert f"left out {source}/a.{form}" in said
    assert files_in(out) == ["a.tif"]
    assert np.array_equal(load(out / "a.tif"), noise())


@pytest.mark.parametrize("form", LIBRARIES)
def test_a_vast_kernel_is_refused_by_its_header(through: Filter, source: Path, form: str):
    path = save(source / "a.png", np.zeros((3, 5000), "u1"))
    kernel = through(path, *flags_for(form)[2:], to=form)[0]
    assert "5000x3" in through(path, step=f"kernel:file={kernel}", status=2)[1]
