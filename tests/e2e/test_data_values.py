"""Numbers that are data stay data: indices, lookup tables, negatives, ranges and masks."""

from pathlib import Path

import numpy as np
import pytest
import tiff_by_hand as tag
import tifffile
from pictures import Pixels, load, noise, save
from PIL import Image
from programs import Filter
from scipy import ndimage
from tiff_by_hand import write_packed

INDICES = noise(12, 16) % 4
COLOURS = noise(3, 256, seed=1)
COLOUR_MAP = COLOURS.astype("u2") * 257
EXPANDED = COLOURS.T[INDICES]
GEO = [(33550, "d", 3, (30, 30, 0), False)]
CROP = "crop:x=1,y=2,width=8,height=6"


def nodata(text: str) -> list[tuple]:
    return [(tag.NODATA, "s", 0, text, False)]


def box(pixels: Pixels) -> Pixels:
    return ndimage.uniform_filter(pixels.astype(float), (3, 3, 1)[: pixels.ndim], mode="mirror")


def palette_of(path: Path) -> Pixels | None:
    with tifffile.TiffFile(path) as file:
        return file.pages[0].colormap


@pytest.mark.parametrize("form", ["tif", "png", "bmp", "gif"])
@pytest.mark.parametrize("to", ["tif", "png", "bmp"])
def test_a_picture_keeps_its_palette_on_request(
    through: Filter, source: Path, form: str, to: str
) -> None:
    image = Image.fromarray(INDICES)
    image.putpalette(COLOURS.T.tobytes())
    image.save(source / f"a.{form}", optimize=False)
    result, _ = through(source / f"a.{form}", "--palette", "keep", to=to, step="dilate")
    with Image.open(result) as kept:
        assert np.array_equal(kept, ndimage.maximum_filter(INDICES, 3))
        assert kept.getpalette()[:12] == COLOURS.T[:4].ravel().tolist()
    with Image.open(through(source / f"a.{form}", to=to)[0]) as expanded:
        assert np.array_equal(expanded, EXPANDED)


def test_a_lookup_table_only_displays(through: Filter, source: Path) -> None:
    path = source / "a.tif"
    tifffile.imwrite(path, INDICES * 50, imagej=True, colormap=COLOUR_MAP)
    result, said = through(path, step="box")
    assert abs(load(result) - box(INDICES * 50)).max() <= 0.501
    assert np.array_equal(palette_of(result), COLOUR_MAP)
    assert not said

    result, said = through(path, to="npy")
    assert np.array_equal(np.load(result), INDICES * 50)
    assert "palette was dropped" in said
    result, said = through(path, "--type", "f32")
    assert np.array_equal(load(result), INDICES * 50)
    assert "palette was dropped" in said
    for flags, form in [((), "pnm"), (("--palette", "expand"), "png")]:
        assert np.array_equal(load(through(path, *flags, to=form)[0]), COLOURS.T[INDICES * 50])


def test_classes_stay_classes_where_they_only_move(through: Filter, source: Path) -> None:
    path = source / "a.tif"
    tifffile.imwrite(path, INDICES, colormap=COLOUR_MAP, extratags=GEO, metadata=None)
    result, _ = through(path, step=CROP)
    assert np.array_equal(load(result), INDICES[2:8, 1:9])
    assert np.array_equal(palette_of(result), COLOUR_MAP)
    assert abs(load(through(path, step="box")[0]) - box(EXPANDED)).max() <= 0.501
    grey = EXPANDED @ (0.299, 0.587, 0.114)
    assert abs(load(through(path, step="grey")[0]) - grey).max() <= 0.501


def test_classes_of_two_bits(through: Filter, source: Path) -> None:
    path = write_packed(source / "a.tif", INDICES, 2, {tag.NODATA: "3"})
    for palette, missing in [("auto", 3), ("expand", 255)]:
        result, _ = through(path, "--palette", palette, step="box:size=1,scale=0.5")
        with tifffile.TiffFile(result) as file:
            assert file.pages[0].nodata == missing
            assert np.array_equal(file.asarray() == missing, INDICES == 3)


def test_a_missing_index_becomes_transparent(through: Filter, source: Path) -> None:
    classes = np.minimum(INDICES, 1)
    path = source / "a.tif"
    tifffile.imwrite(path, classes, colormap=COLOUR_MAP, extratags=nodata("0"), metadata=None)
    with tifffile.TiffFile(through(path, step="gaussian")[0]) as file:
        assert tag.NODATA not in file.pages[0].tags
        result = file.asarray()
    assert np.array_equal(result[..., 3], classes * 255)
    assert (result[classes == 1][:, :3] == COLOURS[:, 1]).all()


@pytest.mark.parametrize("kind", ["u1", "u2", "f4"])
def test_zero_for_white(through: Filter, source: Path, kind: str) -> None:
    densities = INDICES.astype(kind) * 9
    tifffile.imwrite(source / "a.tif", densities, photometric="miniswhite")
    with tifffile.TiffFile(through(source / "a.tif", step="dilate")[0]) as file:
        assert file.pages[0].photometric == tifffile.PHOTOMETRIC.MINISWHITE
        assert np.array_equal(file.asarray(), ndimage.maximum_filter(densities, 3))
    assert np.array_equal(np.load(through(source / "a.tif", to="npy")[0]), densities)
    if kind == "f4":
        assert "negative" in through(source / "a.tif", "--type", "u8", to="png")[1]
    else:
        assert np.array_equal(load(through(source / "a.tif", to="png")[0]), ~densities)


@pytest.mark.parametrize("form", ["tif", "pgm"])
def test_twelve_bits(through: Filter, source: Path, out: Path, form: str) -> None:
    counts = np.array([[0, 2048, 4095]])
    path = source / f"a.{form}"
    if form == "tif":
        write_packed(path, counts, 12)
    else:
        path.write_bytes(b"P5 3 1 4095\n" + counts.astype(">u2").tobytes())
    assert load(through(path, to="bmp")[0]).tolist() == [[0, 128, 255]]
    assert load(through(path, "--type", "u8", to="tif")[0]).tolist() == [[0, 128, 255]]
    assert np.array_equal(load(through(path, to="tif")[0]), counts)
    through(path, to="pnm")
    assert abs(load(next(out.glob("a.p?m"))) - counts * 65535 / 4095).max() <= 1
    result, said = through(path, to="png")
    assert np.array_equal(load(result), counts)
    assert "too dark" in said


VALID = np.hypot(*np.ogrid[-10:14, -15:17]) < 9


def write_masked(path: Path, pixels: Pixels) -> Path:
    with tifffile.TiffWriter(path) as file:
        file.write(pixels, photometric="rgb" if pixels.ndim == 3 else "minisblack", metadata=None)
        file.write(VALID, photometric="mask", subfiletype=4, metadata=None)
    return path


@pytest.mark.parametrize("kind", ["u1", "u2", "i2", "f4"])
def test_a_blur_leaves_masked_pixels_out(through: Filter, source: Path, kind: str) -> None:
    heights = np.where(VALID, noise(24, 32), np.nan if kind == "f4" else 255).astype(kind)
    result, said = through(write_masked(source / "a.tif", heights), step="box")
    wanted = box(np.where(VALID, heights, 0))[VALID] / box(VALID)[VALID]
    assert abs(tifffile.imread(result, key=0)[VALID] - wanted).max() <= 0.501
    assert np.array_equal(tifffile.imread(result, key=1), VALID)
    assert not said


@pytest.mark.parametrize("step", ["identity", "sharpen", "median", "resize:factor=0.5", "grey"])
@pytest.mark.parametrize("kind", ["u8", "u16", "f32"])
def test_a_mask_stays_a_mask(through: Filter, source: Path, step: str, kind: str) -> None:
    path = write_masked(source / "a.tif", np.dstack([VALID * np.uint8(200)] * 3))
    result, _ = through(path, "--type", kind, "--alpha", "plain", step=step)
    pixels, valid = (tifffile.imread(result, key=key) for key in (0, 1))
    assert abs(pixels[valid] / (257 if kind == "u16" else 1) - 200).max() < 0.01
    if step.startswith("resize"):
        share = VALID.reshape(12, 2, 16, 2).mean((1, 3))
        assert np.array_equal(valid[share != 0.5], share[share != 0.5] > 0.5)
    else:
        assert np.array_equal(valid, VALID)


def test_a_mask_in_other_formats(through: Filter, source: Path) -> None:
    path = write_masked(source / "a.tif", noise())
    assert np.array_equal(load(through(path, to="png", step="box")[0])[..., 3], VALID * 255)
    result, said = through(path, to="npy")
    assert np.array_equal(np.load(result), np.dstack([noise(), VALID * 255]))
    assert "the mask became the last channel" in said


STEPS = """sharpen:sigma=1.5 sharpen:threshold=2 median:size=5 bilateral erode:size=7 dilate
    open close
    tophat:offset=200 highpass:offset=200 sobel:offset=200 sobel:axis=magnitude,offset=200 gaussian
    log:offset=200 dog:offset=200 deconvolve:sigma=1,iterations=3 box:subtract=1,offset=200
    resize:factor=1.5 sharpen:border=wrap,sigma=4 gaussian:missing=ignore
    resize:factor=0.6,missing=ignore""".split()  # noqa: SIM905


@pytest.mark.parametrize("step", STEPS)
def test_hidden_colour_never_shows(through: Filter, source: Path, out: Path, step: str) -> None:
    cut_out = np.dstack([np.where(VALID, 200, noise(24, 32, seed=c)) for c in range(3)])
    cut_out = np.dstack([cut_out, VALID * 255])
    save(source / "bytes.png", cut_out.astype("u1"))
    floats = cut_out.astype("f4")
    floats[::2, :, :3][~VALID[::2]] = np.inf
    tifffile.imwrite(source / "floats.tif", floats, photometric="rgb", extrasamples=["unassalpha"])
    through(source, step=step)
    for result in (load(out / "bytes.png"), load(out / "floats.tif")):
        visible = result[result[..., 3] >= 1][:, :3]
        assert len(visible) > 50
        assert abs(visible - 200.0).max() <= 1


@pytest.mark.parametrize(
    "step", ["gaussian", "gaussian:missing=spread", "resize:factor=2", "median"]
)
@pytest.mark.parametrize("nodata", [0, 255])
def test_alpha_beside_a_no_data_value(
    through: Filter, source: Path, step: str, nodata: int
) -> None:
    pixels = np.dstack([np.where(VALID, 200, nodata)] * 3 + [VALID * 255]).astype("u1")
    tifffile.imwrite(source / "a.tif", pixels, extratags=[(tag.NODATA, "s", 0, str(nodata))])
    result = load(through(source / "a.tif", step=step)[0])
    assert (result[result[..., 3] > 0][:, :3] == 200).all()
    hidden = result[result[..., 3] == 0][:, :3]
    assert (hidden == nodata).mean() > 0.5


def test_a_gain_is_not_clipped_to_twelve_bits(through: Filter, source: Path) -> None:
    (source / "a.pgm").write_bytes(b"P5 1 1 4095\n" + (4000).to_bytes(2))
    for scale, wanted in [(16, b"65535\n" + (64000).to_bytes(2)), (0.5, b"4095\n\x07\xd0")]:
        result, _ = through(source / "a.pgm", step=f"identity:scale={scale}")
        assert result.read_bytes().endswith(wanted)


def test_a_map_of_four_bits_keeps_its_numbers(through: Filter, source: Path) -> None:
    tags = {tag.WIDTH: 2, tag.HEIGHT: 1, tag.BITS: 4, tag.NODATA: "15"}
    path = tag.write_tiff(source / "a.tif", b"\x5f", tags)
    assert tifffile.imread(through(path, step="box")[0]).tolist() == [[5, 15]]
    assert load(through(path, "--type", "f32")[0]).tolist() == [[5, 15]]
    result, said = through(path, "--palette", "expand", "--nodata", "15", step="box")
    assert (load(result).tolist(), said) == ([[85, 255]], "")
    assert "compared with colours" in through(path, "--palette", "expand", "--nodata", "5")[1]


def test_a_missing_index_becomes_a_mask_among_floats(through: Filter, source: Path) -> None:
    path = source / "a.tif"
    colours = np.zeros((3, 256), "u2")
    tifffile.imwrite(
        path, VALID.astype("u1"), colormap=colours, extratags=[(tag.NODATA, "s", 0, "0")]
    )
    with tifffile.TiffFile(through(path, "--type", "f32", step="box")[0]) as result:
        assert result.pages[0].shape == (*VALID.shape, 3)
        assert np.array_equal(result.pages[1].asarray(), VALID)


def test_a_mask_overrules_a_no_data_value(through: Filter, source: Path) -> None:
    with tifffile.TiffWriter(source / "a.tif") as file:
        file.write(
            np.zeros(VALID.shape, "u1"), metadata=None, extratags=[(tag.NODATA, "s", 0, "0")]
        )
        file.write(VALID, metadata=None, subfiletype=4, photometric="mask")
    result, said = through(source / "a.tif", step="identity:offset=10")
    assert (tifffile.imread(result, key=0)[VALID] == 10).all()
    assert "mask overrules it" in said
