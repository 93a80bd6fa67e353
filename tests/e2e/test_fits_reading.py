"""Where astropy gets every sample of a FITS file, so does Sluice."""

import gzip
import io
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from astropy.io import fits
from pictures import Pixels, files_in, noise
from programs import Server, serve, skip_if_sanitized

SAMPLES = Path(os.environ.get("SLUICE_SAMPLES", "samples"))
PUBLIC = sorted([*SAMPLES.glob("fits/*"), *SAMPLES.glob("refused/*.fits.gz")])
METHODS = ["RICE_1", "GZIP_1", "GZIP_2", "HCOMPRESS_1", "NOCOMPRESS"]
TABLE = fits.BinTableHDU.from_columns([fits.Column("a", "PJ()", array=[[1, 2], [3] * 900])])


def sky(dtype: str, *shape: int) -> Pixels:
    """Waves under noise, with a flat part and a part of large steps, for every kind of code."""
    shape = shape or (37, 53)
    pixels = 100 + 60 * np.sin(np.indices(shape).sum(0) / 5) + noise(*shape) / 16
    pixels[..., :4, :] = 0
    pixels[..., -3:, :] = noise(*shape)[..., -3:, :]
    return (pixels * {"u1": 1, "i2": 120, "u2": 250, "i4": 6e4}.get(dtype, 1)).astype(dtype)


def written(*hdus: Any) -> bytes:
    file = io.BytesIO()
    first = [] if isinstance(hdus[0], fits.PrimaryHDU) else [fits.PrimaryHDU()]
    fits.HDUList([*first, *hdus]).writeto(file)
    return file.getvalue()


def first_image(path: Path) -> tuple[Pixels, fits.Header]:
    with fits.open(path, memmap=False) as hdus:
        image = next(hdu for hdu in hdus if hdu.is_image and hdu.header["NAXIS"] > 0)
        return image.data, image.header


def filtered(server: Server, folder: Path, content: bytes, status: int = 0) -> str:
    (folder / "in.fits").write_bytes(content)
    flags = [folder / "in.fits", "-o", folder / "out.fits", "-f", "identity", "--quiet"]
    return server.filter(*flags, status=status).stderr


def check_against_astropy(server: Server, folder: Path, content: bytes) -> str:
    said = filtered(server, folder, content)
    want, got = (first_image(folder / name)[0] for name in ("in.fits", "out.fits"))
    assert (folder / "out.fits").read_bytes().startswith(b"SIMPLE")
    assert got.shape == want.shape
    np.testing.assert_array_equal(got, want.astype("f4"))
    return said


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", PUBLIC or [None], ids=lambda path: path and path.name)
def test_public_samples(server: Server, tmp_path: Path, path: Path | None) -> None:
    if path is None:
        pytest.skip(f"no samples at {SAMPLES}")
    check_against_astropy(server, tmp_path, path.read_bytes())


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_every_type_plain_and_gzipped(server: Server, tmp_path: Path, dtype: str) -> None:
    content = written(fits.PrimaryHDU(sky("u1", 2, 9, 11).astype(dtype)))
    check_against_astropy(server, tmp_path, content)
    check_against_astropy(server, tmp_path, gzip.compress(content))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "f4", "f8"])
def test_tiles(server: Server, tmp_path: Path, method: str, dtype: str) -> None:
    pixels = sky(dtype, 3, 37, 53) - (9000 if dtype == "i2" else 0)
    for tile in (None, (1, 16, 21), (1, 37, 53) if method == "HCOMPRESS_1" else (2, 37, 53)):
        tiled = fits.CompImageHDU(pixels, compression_type=method, tile_shape=tile, dither_seed=7)
        check_against_astropy(server, tmp_path, written(tiled))


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4"])
def test_a_mask_in_plio(server: Server, tmp_path: Path, dtype: str) -> None:
    levels = np.array([0, 0, 1, 7, 200, np.iinfo(dtype).max % (1 << 24)], dtype)
    mask = levels[noise(9, 40) % 6].repeat(1 + noise(40) % 3, axis=1)
    tiled = fits.CompImageHDU(mask, compression_type="PLIO_1")
    check_against_astropy(server, tmp_path, written(tiled))


def test_plio_holds_unsigned_samples_without_their_zero(server: Server, tmp_path: Path) -> None:
    """As fpack writes them. astropy does not."""
    mask = (noise(4, 9) % 3).astype("i2").repeat(5, axis=1)
    tiled = fits.CompImageHDU(mask, fits.Header({"PLACE": 32768}), compression_type="PLIO_1")
    filtered(server, tmp_path, written(tiled).replace(b"PLACE", b"BZERO"))
    result = fits.getdata(tmp_path / "out.fits")
    assert (result.dtype, result.tolist()) == ("u2", mask.tolist())


@pytest.mark.parametrize("dithering", [-1, 1, 2])
@pytest.mark.parametrize("tile", [(1, 120), (110, 120)])
def test_quantized_floats(server: Server, tmp_path: Path, dithering: int, tile: Any) -> None:
    pixels = sky("f4", 110, 120)
    pixels[50, 7] = np.nan
    tiled = fits.CompImageHDU(pixels, quantize_method=dithering, dither_seed=9990, tile_shape=tile)
    check_against_astropy(server, tmp_path, gzip.compress(written(tiled)))


@pytest.mark.parametrize(
    "options",
    [
        {"compression_type": "HCOMPRESS_1", "hcomp_scale": 40, "hcomp_smooth": 0},
        {"compression_type": "HCOMPRESS_1", "hcomp_scale": 40, "hcomp_smooth": 1},
        {"compression_type": "GZIP_2", "quantize_level": 0},
    ],
)
def test_lossy_and_lossless_floats(server: Server, tmp_path: Path, options: Any) -> None:
    check_against_astropy(server, tmp_path, written(fits.CompImageHDU(sky("f4"), **options)))


def test_a_tiled_image_has_its_own_header(server: Server, tmp_path: Path) -> None:
    header = fits.Header({"OBJECT": "M13", "ZD": 30.5, "TELESCOP": "a", "BLANK": 0})
    assert filtered(server, tmp_path, written(fits.CompImageHDU(sky("i2"), header, "SCI"))) == ""
    with fits.open(tmp_path / "out.fits", do_not_scale_image_data=True) as result:
        assert type(result[1]) is fits.ImageHDU
        assert result[1].header.pop("HISTORY")
        assert dict(result[1].header) == dict(fits.ImageHDU(sky("i2"), header, "SCI").header)


def with_card(card: bytes) -> bytes:
    content = written(fits.PrimaryHDU(sky("i2"), fits.Header({"PLACE": 1})))
    at = content.index(b"PLACE")
    return content[:at] + card.ljust(80) + content[at + 80 :]


PLAIN = with_card(b"OBJECT  = 'M31'")
LAST_SAMPLE = 2880 + sky("i2").nbytes
UNTIDY = {
    "no padding": (PLAIN[:LAST_SAMPLE], ""),
    "gzipped without padding": (gzip.compress(PLAIN[:LAST_SAMPLE]), ""),
    "gzipped in members": (gzip.compress(PLAIN[:3001]) + gzip.compress(PLAIN[3001:]), ""),
    "bytes after the end": (PLAIN + b"\0" * 100, ""),
    "lower case": (with_card(b"date-obs= 12/03/99 oops"), ""),
    "open quote": (with_card(b"OBJECT  = 'M31"), ""),
    "control characters": (with_card(b"OBJECT\t= 'M\x0031'"), ""),
    "not ASCII": (with_card("OBSERVER= 'Ångström'".encode()), "only ASCII"),
    "begins like END": (with_card(b"END-TIME= 3"), ""),
    "zeros after END": (PLAIN[:2000] + bytes(880) + PLAIN[2880:], ""),
    "free format": (PLAIN[:80] + PLAIN[160:240] + b"BITPIX= 16".ljust(80) + PLAIN[240:], ""),
    "one axis": (written(fits.PrimaryHDU(np.arange(70, dtype="f4"))), ""),
    "twelve axes": (written(fits.PrimaryHDU(sky("u1", 2, *[1] * 9, 8, 9))), ""),
    "after a table": (written(TABLE, fits.ImageHDU(sky("u1"))), "other extensions"),
    "gzipped after a table": (
        gzip.compress(written(TABLE, fits.CompImageHDU(sky("u1")))),
        "other extensions",
    ),
    "gzipped before a table": (
        gzip.compress(written(fits.PrimaryHDU(sky("u1")), TABLE)),
        "other extensions",
    ),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", UNTIDY)
def test_untidy_files(server: Server, tmp_path: Path, name: str) -> None:
    content, warning = UNTIDY[name]
    said = check_against_astropy(server, tmp_path, content)
    assert warning in said if warning else said == ""


def test_an_image_after_random_groups(server: Server, tmp_path: Path) -> None:
    layout = {"SIMPLE": True, "BITPIX": -32, "NAXIS": 2, "NAXIS1": 0, "NAXIS2": 78}
    groups = fits.Header(layout | {"GROUPS": True, "PCOUNT": 3, "GCOUNT": 9}).tostring().encode()
    content = groups + bytes(2 * 2880) + written(fits.ImageHDU(sky("u1")))[2880:]
    assert "other extensions" in filtered(server, tmp_path, content)
    assert np.array_equal(fits.getdata(tmp_path / "out.fits", 1), sky("u1"))


GZIPPED = gzip.compress(PLAIN)
TILED = written(fits.CompImageHDU(sky("i2")))
REFUSED = {
    "a byte short": (PLAIN[: LAST_SAMPLE - 1], "cut short"),
    "gzipped and a byte short": (gzip.compress(PLAIN[: LAST_SAMPLE - 1]), "cut short"),
    "half a gzip file": (GZIPPED[: len(GZIPPED) // 2], "cut short"),
    "wrong checksum": (GZIPPED[:-8] + bytes(4) + GZIPPED[-4:], "gzip data is damaged"),
    "other gzip file": (gzip.compress(b"notes " * 99), "is not a JPEG"),
    "only a table": (written(TABLE), "tables but no image is not supported"),
    "tiles cut short": (TILED[:-2880], "cut short"),
    "unknown method": (TILED.replace(b"RICE_1", b"JPEG_1"), "'JPEG_1' is not supported"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(server: Server, tmp_path: Path, name: str) -> None:
    content, cause = REFUSED[name]
    assert cause in filtered(server, tmp_path, content, status=1)
    assert files_in(tmp_path) == ["in.fits"]


def test_a_small_gzip_file_takes_little_memory(tmp_path: Path) -> None:
    skip_if_sanitized()

    def with_filling(start: bytes, filling: bytes) -> bytes:
        packer = zlib.compressobj(wbits=31)
        piece = packer.compress(filling * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
        again = packer.compress(filling * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
        return gzip.compress(start) + piece + again * 1000

    table = fits.Header([("XTENSION", "BINTABLE"), ("BITPIX", 8), ("NAXIS", 1), ("NAXIS1", 1e9)])
    empty = written(fits.PrimaryHDU())
    with serve() as server:
        filtered(server, tmp_path, PLAIN)
        before = server.memory("VmHWM")
        assert "not checked" in filtered(server, tmp_path, with_filling(PLAIN, b"\0"))
        assert "header of over" in filtered(server, tmp_path, with_filling(PLAIN[:80], b" "), 1)
        content = with_filling(empty + table.tostring().encode(), b"\0")
        assert "to pass over" in filtered(server, tmp_path, content, 1)
        assert server.memory("VmHWM") - before < 64 << 20


@pytest.mark.parametrize("method", [*METHODS[:-1], "PLIO_1"])
def test_damaged_tiles_never_harm_the_server(
    server: Server, source: Path, out: Path, method: str
) -> None:
    sound = written(fits.CompImageHDU(sky("i2", 20, 21) // 9, compression_type=method))
    end = len(sound.rstrip(b"\0"))
    random = np.random.default_rng(1)
    for number in range(150):
        content = np.frombuffer(sound, "u1").copy()
        content[random.integers(5760, end, 1 + number % 3)] = random.integers(256)
        (source / f"{number}.fits").write_bytes(content.tobytes())
    said = server.filter(source, "-o", out, "-f", "identity", status=1).stderr
    assert said.count("the FITS file is corrupt") + len(files_in(out)) == 150
    assert server.process.poll() is None
