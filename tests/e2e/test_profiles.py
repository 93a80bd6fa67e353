"""--icc and --linear on files, against lcms2 as Pillow calls it."""

import io

import numpy as np
import profiles
import pytest
import tifffile
from pictures import load, noise, save
from PIL import Image, ImageCms

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SOURCES = {
    "p3": ("RGB", profiles.DISPLAY_P3),
    "table": ("RGB", profiles.rgb(profiles.P3, profiles.SRGB_TABLE)),
    "three gammas": ("RGB", profiles.rgb(profiles.ADOBE, *map(profiles.gamma, (1.8, 2.2, 2.4)))),
    "grey": ("L", profiles.grey(profiles.gamma(1.8))),
    "cmyk": ("CMYK", profiles.cmyk()),
    "none": ("RGB", None),
}


def picture_in(mode, side=64):
    return Image.frombytes(mode, (side, side), noise(side, side, len(mode)).tobytes())


def converted(picture, source, target=SRGB, mode="RGB"):
    ends = [io.BytesIO(profile) for profile in (source or SRGB, target)]
    return np.asarray(ImageCms.profileToProfile(picture, *ends, outputMode=mode), int)


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    "flags", [[], ["-f", "box:size=1"], ["-f", "bin:size=1", "-f", "box:size=1", "--linear"]]
)
def test_colours_become_lcms2s(server, source, out, name, flags):
    mode, profile = SOURCES[name]
    picture = picture_in(mode, 300)  # Large enough for a GPU's codecs.
    picture.save(source / "a.tif", icc_profile=profile)
    said = server.filter(source, "-o", out, "--icc", "sRGB", "--format", "png", "-q", *flags).stderr
    with Image.open(out / "a.png") as result:
        assert abs(result - converted(picture, profile)).max() <= 1
        assert abs(converted(result, result.info["icc_profile"]) - result).max() == 0
    assert said == ""


@pytest.mark.parametrize("target", ["p3", "three gammas", "grey", "cmyk"])
@pytest.mark.parametrize("name", ["none", "table", "cmyk"])
def test_any_profile_is_a_target(server, source, out, tmp_path, name, target):
    mode, profile = SOURCES[name]
    picture = picture_in(mode)
    picture.save(source / "a.tif", icc_profile=profile)
    (tmp_path / "target.icc").write_bytes(SOURCES[target][1])
    server.filter(source, "-o", out, "--icc", tmp_path / "target.icc")
    with Image.open(out / "a.tif") as result:
        assert (result.mode, result.info["icc_profile"]) == SOURCES[target]
        # For 8 bits lcms2 has 14 of linear light, and a pure gamma is steep near black.
        errors = abs(result - converted(picture, profile, *SOURCES[target][::-1]))
        assert (errors.mean() < 0.5, np.percentile(errors, 99.5) <= 2) == (True, True)


def test_each_page_has_its_own_profile(server, source, out):
    picture = picture_in("RGB")
    with tifffile.TiffWriter(source / "a.tif") as file:
        for name in ("p3", "none", "three gammas"):
            file.write(np.asarray(picture), iccprofile=SOURCES[name][1], metadata=None)
    server.filter(source, "-o", out, "--icc", "srgb")
    with tifffile.TiffFile(out / "a.tif") as file:
        for page, name in zip(file.pages, ("p3", "none", "three gammas"), strict=True):
            assert abs(page.asarray() - converted(picture, SOURCES[name][1])).max() <= 1


def test_sixteen_bits_and_alpha_keep_their_precision(server, source, out):
    pixels = np.random.default_rng(0).integers(20000, 45000, (20, 30, 4), np.uint16)
    for name, kind, colours in (("a", "unassalpha", pixels), ("b", "assocalpha", None)):
        if colours is None:
            colours = (
                np.dstack([pixels[..., :3] / 65535 * pixels[..., 3:], pixels[..., 3]])
                .round()
                .astype("u2")
            )
        tifffile.imwrite(
            source / f"{name}.tif",
            colours,
            photometric="rgb",
            extrasamples=[kind],
            iccprofile=profiles.DISPLAY_P3,
        )
    server.filter(source, "-o", out, "--icc", "srgb", "--linear", "-f", "bin:size=1")
    to_srgb = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
    wanted = 65535 * profiles.from_linear(
        profiles.to_linear(pixels[..., :3] / 65535) @ np.transpose(to_srgb)
    )
    bright = wanted > 10000
    for name, cover in (("a", 1), ("b", pixels[..., 3:] / 65535)):
        got = load(out / f"{name}.tif")
        assert np.array_equal(got[..., 3], pixels[..., 3])
        assert abs(got[..., :3] / cover - wanted)[bright].max() < 40


@pytest.mark.parametrize(
    ("curve", "grey"), [(None, 188), (profiles.gamma(1), 128), (profiles.gamma(1.8), 173)]
)
def test_linear_light_is_by_the_files_own_curve(through, source, curve, grey):
    profile = curve and profiles.rgb(profiles.P3, curve)
    stripes = np.zeros((8, 8, 3), np.uint8)
    stripes[::2] = 255
    result, _ = through(
        save(source / "a.png", stripes, icc_profile=profile), "--linear", step="bin"
    )
    assert abs(load(result) - float(grey)).max() <= 1
    assert Image.open(result).info.get("icc_profile") == profile


def test_rgb_converts_cmyk_by_its_profile_or_says_that_there_is_none(through, source):
    picture = picture_in("CMYK")
    picture.save(source / "press.tif", icc_profile=profiles.cmyk())
    picture.save(source / "plain.tif")
    result, said = through(source / "press.tif", step="rgb", to="png")
    assert (abs(load(result) - converted(picture, profiles.cmyk())).max() <= 1, said) == (True, "")
    result, said = through(source / "plain.tif", step="rgb", to="png")
    assert abs(load(result) - np.asarray(picture.convert("RGB"), int)).max() <= 1
    assert "without a colour profile" in said
    assert "CMYK has no linear light" in through(source / "plain.tif", "--linear", step="box")[1]


def test_a_damaged_profile_is_named(server, through, source, out, tmp_path):
    damaged = profiles.DISPLAY_P3.replace(b"gXYZ", b"????")
    result, said = through(save(source / "a.png", noise(), icc_profile=damaged), "--icc", "srgb")
    assert "taken for sRGB" in said
    assert np.array_equal(load(result), noise())
    for content in (damaged, profiles.DISPLAY_P3[:200]):
        (tmp_path / "bad.icc").write_bytes(content)
        assert (
            "profile"
            in server.filter(source, "-o", out, "--icc", tmp_path / "bad.icc", status=2).stderr
        )


def test_a_palette_is_converted_as_colours(through, source):
    picture = picture_in("RGB").quantize(16)
    picture.save(source / "a.png", icc_profile=profiles.DISPLAY_P3)
    result, _ = through(source / "a.png", "--icc", "srgb", step="resize:factor=1,method=nearest")
    assert abs(load(result) - converted(picture.convert("RGB"), profiles.DISPLAY_P3)).max() <= 1
    assert "indices" in through(source / "a.png", "--icc", "srgb", "--palette", "keep", status=2)[1]
