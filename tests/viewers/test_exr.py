"""OpenEXR, beside its makers' own reader."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import load, noise, save
from PIL import Image, ImageCms
from programs import Filter
from viewers import require

exr = require("OpenEXR")

FILES = sorted(Path(os.environ.get("SLUICE_SAMPLES", "samples")).glob("exr/*"))
NO_SAMPLES = pytest.param(None, marks=pytest.mark.skip(reason="no samples"))


def plane(seed: int, kind: str = "f4"):
    return np.random.default_rng(seed).random((37, 50)).astype(kind)


def written(path: Path, channels: dict, **header) -> Path:
    exr.File({"type": exr.scanlineimage} | header, dict(channels)).write(str(path))
    return path


def parts(path: Path) -> list[tuple[dict, dict]]:
    file = exr.File(str(path), separate_channels=True)
    return [
        (dict(part.header), {name: it.pixels.copy() for name, it in part.channels.items()})
        for part in file.parts
    ]


def window(header: dict, name: str) -> list[int]:
    return np.ravel(header[name]).tolist()


@pytest.mark.parametrize("path", FILES or [NO_SAMPLES], ids=lambda path: path and path.name)
def test_samples(through: Filter, path: Path):
    ((before, wanted),), ((after, found),) = parts(path), parts(through(path)[0])
    for name in ("dataWindow", "displayWindow"):
        assert window(after, name) == window(before, name)
    if "RY" in wanted:
        luminance = 0.212639 * found["R"] + 0.715169 * found["G"] + 0.072192 * found["B"]
        np.testing.assert_allclose(luminance, wanted["Y"], rtol=1e-4, atol=1e-5)
        for name in "RB":
            chroma = wanted[f"{name}Y"].ravel()[: wanted["Y"].size // 4].astype("f4")
            stored = (chroma + 1) * wanted["Y"][::2, ::2].ravel()
            np.testing.assert_allclose(found[name][::2, ::2].ravel(), stored, rtol=1e-6)
        return
    assert found.keys() == wanted.keys()
    for name in wanted:
        np.testing.assert_array_equal(found[name], wanted[name])


@pytest.mark.parametrize("method", ["NO", "RLE", "ZIPS", "ZIP", "PIZ", "PXR24", "B44", "DWAA"])
@pytest.mark.parametrize("tiled", [False, True])
def test_each_compression(through: Filter, source: Path, method: str, tiled: bool):
    header = {"compression": getattr(exr, f"{method}_COMPRESSION")}
    if tiled:
        tiles = exr.TileDescription()
        tiles.xSize, tiles.ySize = 16, 24
        header |= {"type": exr.tiledimage, "tiles": tiles}
    channels = {name: plane(ord(name), "f4" if name == "Z" else "f2") for name in "RGBAZ"}
    path = written(source / "a.exr", channels, **header)
    ((_, wanted),) = parts(path)
    result, said = through(path)
    assert not said
    np.testing.assert_equal(parts(result)[0][1], wanted)
    array = np.load(through(path, to="npy")[0])
    assert np.array_equal(array, np.dstack([wanted[name] for name in "RGBZA"]))


def test_light_without_alpha_stays(through: Filter, source: Path):
    channels = {name: plane(1) for name in "RGB"} | {"A": plane(2).round()}
    path = written(source / "a.exr", channels)
    for flags in ((), ("--alpha", "auto")):
        ((_, found),) = parts(through(path, *flags, step="box:size=2x1")[0])
        for name, pixels in channels.items():
            wanted = (pixels[:, 1:] + pixels[:, :-1]) / 2
            np.testing.assert_allclose(found[name][:, 1:], wanted, atol=1e-6)
    assert "light that exceeds its alpha was clipped" in through(path, to="tif")[1]


def test_alpha_is_straight_in_other_formats(through: Filter, source: Path):
    alpha = plane(2) / 2 + 0.25
    path = written(source / "a.exr", {name: plane(1) * alpha for name in "RGB"} | {"A": alpha})
    straight = through(path, to="tif")[0].rename(source / "b.tif")
    np.testing.assert_allclose(tifffile.imread(straight)[..., 0], plane(1), rtol=1e-6)
    ((_, back),) = parts(through(straight, to="exr")[0])
    np.testing.assert_allclose(back["R"], plane(1) * alpha, rtol=1e-6)
    picture = load(through(path, "--type", "u16", to="png", step="identity:scale=65535")[0])
    np.testing.assert_allclose(picture[..., 0], plane(1) * 255, atol=1.5)


def test_attributes_and_windows_follow(through: Filter, source: Path):
    header = {"owner": "Studio", "latitude": 48.5, "worldToNDC": np.eye(4, dtype="f4")}
    header |= {"dataWindow": ((20, -10), (69, 26)), "displayWindow": ((0, 0), (199, 99))}
    channels = {f"beauty.{name}": plane(1) for name in "RGB"} | {"depth.Z": plane(3)}
    path = written(source / "a.exr", channels, **header)
    crop = ["-f", "resize:factor=0.5", "--strip=gps"]
    result, said = through(path, *crop, step="crop:width=20,height=12,x=6,y=4")
    ((after, found),) = parts(result)
    assert (window(after, "dataWindow"), window(after, "displayWindow")) == (
        [13, -3, 22, 2],
        [0, 0, 99, 49],
    )
    assert (after["owner"], found.keys()) == ("Studio", channels.keys())
    assert not {"latitude", "worldToNDC"} & after.keys()
    assert "projection and framing was dropped: the picture was cropped" in said

    ((after, found),) = parts(through(path, step="grey")[0])
    assert (after["latitude"], sorted(found)) == (48.5, ["Y", "depth.Z"])
    np.testing.assert_array_equal(found["depth.Z"], plane(3))
    said = through(path, to="tif")[1]
    assert all(lost in said for lost in ("display window", "attributes", "channel names"))


def test_parts_are_pages(through: Filter, source: Path):
    layers = {
        "beauty": {name: plane(1) for name in "RGB"},
        "ids": {"id": (plane(2) * 99).astype("u4")},
    }
    path = source / "a.exr"
    exr.File([exr.Part({}, dict(it), name) for name, it in layers.items()]).write(str(path))
    result, said = through(path)
    np.testing.assert_equal({header["name"]: found for header, found in parts(result)}, layers)
    assert "f32" in said
    stack = through(path, to="tif")[0].rename(source / "b.tif")
    assert [sorted(found) for _, found in parts(through(stack, to="exr")[0])] == [
        ["B", "G", "R"],
        ["Y"],
    ]


def test_a_picture_of_integers(through: Filter, source: Path):
    path = save(source / "a.png", noise())
    assert "use --type f32" in through(path, to="exr", status=1)[1]
    assert "takes 1 for white" in through(path, "--type", "f32", to="exr")[1]


@pytest.mark.parametrize("alpha", ["auto", "plain"])
def test_an_integer_alpha_becomes_a_fraction(through: Filter, source: Path, alpha: str):
    path = save(source / "a.png", np.full((4, 4, 4), (204, 102, 51, 153), "u1"))
    flags = ["--type", "f32", "--alpha", alpha]
    result, said = through(path, *flags, to="exr", step="identity:scale=1/255")
    found = [parts(result)[0][1][name][0, 0] for name in "RGBA"]
    np.testing.assert_allclose(found, [0.48, 0.24, 0.12, 0.6], rtol=1e-6)
    assert "takes its samples as linear light" in said


def test_colour_is_linear_in_other_formats(through: Filter, source: Path):
    for names in ("Y", "RGB"):
        path = written(source / "a.exr", {name: np.full((4, 4), 0.2, "f4") for name in names})
        with Image.open(
            through(path, "--type", "u8", to="png", step="identity:scale=255")[0]
        ) as png:
            profile = io.BytesIO(png.info["icc_profile"])
            srgb = ImageCms.createProfile("sRGB")
            shown = ImageCms.profileToProfile(png, profile, srgb, outputMode="RGB")
        np.testing.assert_allclose(shown.getpixel((0, 0)), 124, atol=1)


def test_a_render_of_layers(through: Filter, source: Path):
    names = [f"AO.{name}" for name in "RGB"] + [f"Combined.{name}" for name in "RGBA"]
    header = {"cryptomatte/1/name": "x", "acesImageContainerFlag": 1, "IPTC:City": "x", "xmp": "x"}
    path = written(source / "a.exr", {name: plane(1) for name in names}, **header)
    result, said = through(path, "--strip=gps", "-f", "box", step="grey")
    ((after, found),) = parts(result)
    assert sorted(found) == ["AO.B", "AO.G", "AO.R", "Combined.A", "Y"]
    assert not header.keys() & after.keys()
    assert "Cryptomatte no longer names its objects" in said


def test_the_display_window_holds_every_page(through: Filter, source: Path):
    with tifffile.TiffWriter(source / "a.tif") as stack:
        for shape in ((4, 9), (7, 5)):
            stack.write(np.zeros(shape, "f4"))
    for header, _ in parts(through(source / "a.tif", to="exr")[0]):
        assert window(header, "displayWindow") == [0, 0, 8, 6]


def test_deep_pixels_are_refused(through: Filter, source: Path):
    path = written(source / "a.exr", {"Z": plane(1)})
    file = bytearray(path.read_bytes())
    file[5] |= 8
    path.write_bytes(file)
    assert "OpenEXR with deep pixels is not supported" in through(path, status=1)[1]


@pytest.mark.parametrize(
    ("step", "data", "display"),
    [
        ("rotate:cw=90", [38, 10, 74, 59], [0, 0, 79, 99]),
        ("flip:direction=horizontal", [40, 5, 89, 41], [0, 0, 99, 79]),
        ("pad:width=54,height=39", [8, 4, 61, 42], [0, 0, 99, 79]),
    ],
)
def test_windows_follow_a_turn_or_a_pad(through: Filter, source: Path, step, data, display):
    corners = {"dataWindow": [(10, 5), (59, 41)], "displayWindow": [(0, 0), (99, 79)]}
    windows = {name: tuple(np.array(it, "i4")) for name, it in corners.items()}
    path = written(source / "a.exr", {"Y": plane(0)}, pixelAspectRatio=2.0, **windows)
    ((header, _),) = parts(through(path, step=step)[0])
    assert (window(header, "dataWindow"), window(header, "displayWindow")) == (data, display)
    assert header["pixelAspectRatio"] == (0.5 if step.startswith("rotate") else 2)


@pytest.mark.parametrize(
    ("step", "wanted"),
    [
        ("channels:pick=2 1 0", {"R": "B", "G": "G", "B": "R"}),
        ("channels:pick=3", {"Z": "Z"}),
        ("channels:pick=1", {"Y": "G"}),
        ("rgb", {"R": "R", "G": "G", "B": "B"}),
    ],
)
def test_names_of_picked_channels(through: Filter, source: Path, step, wanted):
    planes = {name: plane(seed) for seed, name in enumerate("RGBZ")}
    ((_, found),) = parts(through(written(source / "a.exr", planes), step=step)[0])
    assert found.keys() == wanted.keys()
    assert all(np.array_equal(found[name], planes[old]) for name, old in wanted.items())
