"""Kernel files, recipe files, and the taps that `sluice filters` shows."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from astropy.io import fits
from pictures import Pixels, load, noise, save
from PIL import Image
from programs import Server, run

LOPSIDED = np.array([[1, 2, 0], [4, 100, 6]])


def shown(step: str, *flags: str) -> str:
    done = run("sluice", "filters", step, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout.partition("is added last\n")[2]


def grids(text: str) -> list[Pixels]:
    return [np.loadtxt(io.StringIO(rows), ndmin=2) for rows in re.findall(r"(?m)(?:^ .*\n)+", text)]


def taps_of(path: Path, *flags: str) -> list[list[float]]:
    (taps,) = grids(shown(f"kernel:file={path}", *flags))
    return taps.tolist()


def refusal(path: Path, server: Server) -> str:
    done = run("sluice", "filters", f"kernel:file={path}", "--server", server.address)
    assert done.returncode == 2
    assert f"kernel file {path}: " in done.stderr
    return done.stderr


def npy(array: Pixels, version: tuple[int, int] = (1, 0)) -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", ">i2", "u2", "i4", ">u4", ">i8", "u8", ">f2", "f4", ">f8", "g"]
)
def test_npy_of_any_type_and_order(tmp_path: Path, dtype: str) -> None:
    array = (LOPSIDED - (0 if "u" in dtype else 2.5)).astype(dtype, order="F")
    (tmp_path / "k").write_bytes(npy(array))
    assert taps_of(tmp_path / "k") == array.astype(float).tolist()


@pytest.mark.parametrize(
    ("shape", "want"), [((2, 3), (2, 3)), ((6,), (1, 6)), ((6, 1), (6, 1)), ((1, 1, 3, 2), (3, 2))]
)
def test_npy_shapes(tmp_path: Path, shape: tuple[int, ...], want: tuple[int, int]) -> None:
    (tmp_path / "k.txt").write_bytes(npy(LOPSIDED.reshape(shape), (2, 0)))
    assert taps_of(tmp_path / "k.txt") == LOPSIDED.reshape(want).tolist()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy(LOPSIDED)[:-1], "cut short"),
        (npy(LOPSIDED)[:20], "cut short"),
        (npy(LOPSIDED) * 2, "several arrays"),
        (npy(LOPSIDED * 1j), "real numbers"),
        (npy(np.zeros(2, "f4,f4")), "real numbers"),
        (npy(np.ones((2, 2, 2, 2))), "4 axes"),
        (npy(np.ones((0, 2))), "empty"),
        (npy(np.array([1, np.inf], "f2")), "finite"),
        (npy(np.array([1, 1e300])), "finite"),
        (b"PK\3\4", ".npz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_npy(server: Server, tmp_path: Path, content: bytes, words: str) -> None:
    (tmp_path / "k.npy").write_bytes(content)
    assert words in refusal(tmp_path / "k.npy", server)


def test_an_image_keeps_its_numbers(server: Server, tmp_path: Path) -> None:
    grey = Image.fromarray(LOPSIDED.astype("u1"))
    for mode in ("L", "LA", "RGB", "RGBA"):
        grey.convert(mode).save(tmp_path / mode, format="PNG")
        assert taps_of(tmp_path / mode, "--server", server.address) == LOPSIDED.tolist()
    for array in ((LOPSIDED * 600).astype("u2"), (LOPSIDED / 4 - 1).astype("f4")):
        tifffile.imwrite(tmp_path / "k.tif", array)
        assert taps_of(tmp_path / "k.tif", "--server", server.address) == array.tolist()


def test_a_fits_psf_lies_as_a_fits_image_does(server: Server, tmp_path: Path) -> None:
    psf = noise(3, 5).astype("f4")
    fits.writeto(tmp_path / "psf.fits", psf)
    fits.writeto(tmp_path / "star.FTS", np.pad(np.ones((1, 1), "f4"), ((1, 1), (2, 2))))
    flags = "star.FTS -o out.fit -f kernel:file=psf.fits,flip=1 --border constant"
    server.filter(*flags.split(), cwd=tmp_path)
    assert np.array_equal(fits.getdata(tmp_path / "out.fit"), psf)


def test_wrong_images(server: Server, tmp_path: Path) -> None:
    assert "channels differ" in refusal(save(tmp_path / "rgb.png", noise()), server)
    assert "alpha" in refusal(save(tmp_path / "la.png", noise(5, 5, 2)), server)
    tifffile.imwrite(tmp_path / "stack.tif", noise(2, 5, 5))
    flags = ["rgb.png", "-o", "out.png", "-f", "kernel:file=stack.tif"]
    assert "it is a stack" in server.filter(*flags, cwd=tmp_path, status=2).stderr
    (tmp_path / "cut.png").write_bytes((tmp_path / "rgb.png").read_bytes()[:200])
    refusal(tmp_path / "cut.png", server)


def test_deconvolve_takes_an_image_through_a_private_server(server: Server, tmp_path: Path) -> None:
    save(tmp_path / "a.png", noise())
    save(tmp_path / "psf.png", LOPSIDED.astype("u1"))
    flags = ["a.png", "--impl", "cpu", "-f"]
    server.filter(*flags, "deconvolve:taps=1 2 0;4 100 6", "-o", "want.png", cwd=tmp_path)
    run("sluice", "filter", *flags, "deconvolve:file=psf.png", "-o", "got.png", cwd=tmp_path)
    assert np.array_equal(load(tmp_path / "got.png"), load(tmp_path / "want.png"))


@pytest.mark.parametrize(
    "text",
    [
        "kernel:file=Bob's#1.txt\nidentity:offset=5",
        "\ufeff# Doubles\r\n\r\n  kernel:taps=2  # it's one tap\r\nidentity:offset=5\r\n",
        "-f 'kernel:taps=0 2 0' \\\n  --filter \"identity:offset=5\"\n",
        'kernel:file="a #2.txt",flip=1\ridentity:offset=5\r',
    ],
)
def test_a_recipe_joins_the_chain_in_its_place(server: Server, tmp_path: Path, text: str) -> None:
    save(tmp_path / "a.png", np.array([[10]], "u1"))
    (tmp_path / "sub").mkdir()
    for name, content in {"r.txt": text, "Bob's#1.txt": "2", "a #2.txt": "2"}.items():
        (tmp_path / "sub" / name).write_bytes(content.encode())
    flags = "a.png -o b.png -f identity:offset=1 --recipe sub/r.txt -f identity:scale=3"
    server.filter(*flags.split(), cwd=tmp_path)
    assert load(tmp_path / "b.png").tolist() == [[((10 + 1) * 2 + 5) * 3]]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"box\n\ngausian\n", "r.txt, line 3: step 'gausian': unknown filter"),
        (b"# x\nkernel:file=absent\n", "r.txt, line 2: kernel file absent: No such file"),
        (b"'box\n", "r.txt, line 1: a quote is not closed"),
        (b"# box\n", "r.txt: it has no steps"),
        ("box".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_wrong_recipe(server: Server, tmp_path: Path, content: bytes, words: str) -> None:
    (tmp_path / "r.txt").write_bytes(content)
    for address in (server.address, ""):
        flags = ["a.png", "-o", "out", "--recipe", "r.txt", "--server", address]
        done = run("sluice", "filter", *flags, cwd=tmp_path)
        assert done.returncode == 2
        assert words in done.stderr


@pytest.mark.parametrize(
    "step",
    [
        "sobel",
        "sharpen:amount=0.7,scale=2",
        "dog:sigma=0.5,subtract=1",
        "log",
        "gabor:sigma=1,angle=30,phase=40",
        "kernel:taps=1 2 3;4 5 7,flip=1,normalize=1",
    ],
)
def test_the_taps_shown_are_those_applied(server: Server, tmp_path: Path, step: str) -> None:
    text = shown(step)
    taps = grids(text)[-1]
    x, y = map(int, re.findall(r"anchor at column (\d+), row (\d+)", text)[-1])
    impulse = np.zeros(taps.shape, "f4")
    impulse[-1 - y, -1 - x] = 1
    tifffile.imwrite(tmp_path / "a.tif", impulse)
    server.filter("a.tif", "-o", "b.tif", "-f", step, "--border", "constant", cwd=tmp_path)
    np.testing.assert_allclose(load(tmp_path / "b.tif")[::-1, ::-1], taps, rtol=1e-5, atol=1e-6)


def test_large_kernels_are_factored_or_abridged() -> None:
    row, column, wider, _ = grids(shown("gaussian:sigma=2,scale=3"))
    assert (row.size, column.size, wider.size) == (13, 13, 17)
    assert row.sum() * column.sum() == pytest.approx(3, rel=1e-5)
    assert "plus 2 at the anchor" in shown("sharpen:sigma=1000")
    assert "201x201, anchor at column 100, row 100\nThe middle 15x15" in shown("disk:radius=100")


def test_filters_without_plain_taps() -> None:
    assert grids(shown("erode:shape=disk"))[0].tolist() == [[0, 1, 0], [1, 1, 1], [0, 1, 0]]
    assert "Window: 99x45" in shown("open:size=99x45")
    assert "Window: 3x3" in shown("median")
    assert len(grids(shown("sobel:axis=magnitude"))) == 2
    assert "absolute value" in shown("laplacian:abs=1")
    assert shown("kernel") == shown("resize") == shown("resize:width=9") == ""
    assert run("sluice", "filters", "box:size=0").returncode == 2
