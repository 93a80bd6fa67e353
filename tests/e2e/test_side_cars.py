"""--side-cars copies what stays true of a result, and harms no other file."""

from pathlib import Path

import numpy as np
import pytest
from pictures import files_in, noise, save
from PIL import Image
from programs import Server, require_stamps

WORLD = "2\r\n0,5\r\n0.25\r\n-2\r\n1000\r\n5000\r\n"


@pytest.fixture
def scan(source: Path) -> Path:
    save(source / "a.tif", noise(40, 60))
    for name in ("a.prj", "a.tif.xmp", "a.tif.aux.xml", "a.TXT", "a.json"):
        (source / name).write_text(name)
    (source / "a.tfw").write_bytes(WORLD.encode())
    return source


def test_they_follow_the_results_name(server: Server, scan: Path, out: Path):
    flags = ["--side-cars=*.txt", "--format", "png", "--suffix", "_b", "-f", "box"]
    said = server.filter(scan, "-o", out, *flags).stderr
    assert files_in(out) == ["a_b.TXT", "a_b.pgw", "a_b.png", "a_b.png.xmp", "a_b.prj"]
    assert (out / "a_b.pgw").read_bytes() == WORLD.encode()
    assert (out / "a_b.TXT").read_text() == "a.TXT"
    assert len(said.splitlines()) == 1
    assert "its .aux.xml side-car was left out" in said


def test_a_world_file_keeps_each_place(server: Server, scan: Path, out: Path):
    chain = ["-f", "crop:width=30,height=20,x=10,y=6", "-f", "resize:factor=0.5"]
    said = server.filter(scan, "-o", out, "--side-cars", *chain).stderr
    assert "its .xmp side-car was left out: the pixels may have moved" in said
    assert files_in(out) == ["a.prj", "a.tfw", "a.tif"]

    def place(numbers, column, row):  # Of a pixel's centre.
        return np.array([column, row, 1]) @ np.reshape(numbers, (3, 2))

    before = [2, 0.5, 0.25, -2, 1000, 5000]
    after = np.loadtxt(out / "a.tfw")
    for column, row in ((0, 0), (14, 3), (2, 9)):
        wanted = place(before, 10 + 2 * column + 0.5, 6 + 2 * row + 0.5)
        np.testing.assert_allclose(place(after, column, row), wanted, rtol=1e-12)


def test_what_is_stripped_does_not_travel_beside_the_result(server: Server, scan: Path, out: Path):
    said = server.filter(scan, "-o", out, "--side-cars", "--strip=gps").stderr
    assert "may hold what --strip leaves out" in said
    assert not (out / "a.tif.xmp").exists()


def test_only_an_earlier_copy_is_replaced(server: Server, scan: Path, out: Path):
    require_stamps(scan)
    server.filter(scan, "-o", out, "--side-cars")
    (out / "a.prj").write_text("edited by hand")
    said = server.filter(scan, "-o", out, "--side-cars", "-f", "resize:factor=0.5").stderr
    assert f"{out}/a.prj is another file's" in said
    assert (out / "a.prj").read_text() == "edited by hand"
    assert np.loadtxt(out / "a.tfw")[0] == 4

    # Here the earlier copy is this run's input.
    (out / "a.tfw").rename(out / "a.wld")
    before = (out / "a.wld").read_bytes()
    server.filter(out / "a.tif", "-o", out / "a.png", "--side-cars", "-f", "resize:factor=0.5")
    assert (out / "a.wld").read_bytes() == before


def test_images_may_share_one(server: Server, source: Path, out: Path):
    for name in ("a.png", "a.jpg"):
        save(source / name, noise())
    (source / "a.txt").write_text("a cat")
    assert not server.filter(source, "-o", out, "--side-cars=txt").stderr
    assert files_in(out) == ["a.jpg", "a.png", "a.txt"]


def test_an_image_is_no_side_car(server: Server, scan: Path, out: Path):
    assert "not images'" in server.filter(scan, "-o", out, "--side-cars=png", status=2).stderr


def test_an_earlier_runs_copy_is_warned_of(server: Server, scan: Path, out: Path):
    require_stamps(scan)
    server.filter(scan, "-o", out, "--side-cars")
    said = server.filter(scan, "-o", out, "--side-cars", "--strip=gps").stderr
    assert (f"delete {out}/a.tif.xmp" in said, "a.tfw" in said) == (True, False)
    for _ in range(2):
        assert (
            f"delete {out}/a.tfw" in server.filter(scan, "-o", out, "-f", "resize:width=9").stderr
        )


def test_an_oriented_picture(server: Server, source: Path, out: Path):
    upside_down = Image.Exif()
    upside_down[274] = 3
    save(source / "a.jpg", noise(40, 60), exif=upside_down)
    (source / "a.jgw").write_text("1 0 0 -1 0 0")
    (source / "a.tfw").write_text("9 0 0 -9 0 0")  # A namesake's.
    crop = ["-f", "crop:x=0,y=0,width=10,height=10"]
    assert not server.filter(source, "-o", out, "--side-cars", "--format", "tif", *crop).stderr
    assert np.loadtxt(out / "a.tfw").tolist() == [1, 0, 0, -1, 50, -30]
    turned = server.filter(source, "-o", out, "--side-cars", "--format", "bmp")
    assert "side-car" not in turned.stderr
    assert np.loadtxt(out / "a.bpw").tolist() == [-1, 0, 0, 1, 59, -39]
