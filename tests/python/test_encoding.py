import io

import numpy as np
import pytest
import sluice
import tifffile
from pictures import noise
from PIL import Image, ImageCms, JpegImagePlugin


def opened(file):
    return Image.open(io.BytesIO(file))


@pytest.mark.parametrize(("subsampling", "number"), [("444", 0), ("422", 1), ("420", 2)])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg_options(client, subsampling, number, progressive):
    large_enough_for_a_gpu = np.zeros((512, 512, 3), "u1")
    options = {"subsampling": subsampling, "progressive": progressive, "png_level": 0}
    image = opened(client.filter(large_enough_for_a_gpu, "identity", format="jpeg", **options))
    assert JpegImagePlugin.get_sampling(image) == number
    assert ("progressive" in image.info) == progressive


def test_png_levels(client):
    pixels = np.tile(noise(40, 50) & 3, (4, 4))
    files = [client.filter(pixels, "identity", format="png", png_level=n) for n in (0, 1, 9)]
    assert len(files[0]) > pixels.size > len(files[1]) > len(files[2])
    assert all(np.array_equal(opened(file), pixels) for file in files)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("none", 1),
        ("lzw", 5),
        ("deflate", 8),
        ("zstd", 50000),
        ("packbits", 32773),
        ("deflate_predictor", 8),
    ],
)
def test_tiff_compression(client, name, code, dtype):
    pixels = noise(300, 301).astype(dtype)
    image = opened(client.filter(pixels, "identity", format="tiff", tiff_compression=name))
    assert image.tag_v2[259] == code
    if "deflate" in name:
        assert (image.tag_v2.get(317) == 2) == (name == "deflate_predictor" and dtype == "u2")
    assert np.array_equal(image, pixels)


@pytest.mark.parametrize("form", ["jpeg", "png", "tiff", "webp"])
@pytest.mark.parametrize(
    ("strip", "kept"), [(True, {"icc"}), (["icc"], {"exif", "xmp"}), (["exif", "icc"], {"xmp"})]
)
def test_strip(client, form, strip, kept):
    exif = Image.Exif()
    exif.update({274: 6, 315: "Ansel"})
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    file = io.BytesIO()
    Image.fromarray(noise(8, 16, 3)).save(
        file, "JPEG", exif=exif, icc_profile=profile, xmp=b"<mine/>"
    )
    result = client.filter(file.getvalue(), "identity", format=form, strip=strip)
    image = opened(result)
    found = {
        "exif": b"Ansel" in result,
        "xmp": b"<mine/>" in result,
        "icc": image.info.get("icc_profile"),
    }
    assert {name for name, there in found.items() if there} == kept
    if "exif" not in kept:
        assert image.size == (8, 16)


def test_nodata_is_left_out_and_written(client):
    pixels = np.uint8([[50, 50, 7, 50]])
    file = client.filter(pixels, "box", format="tiff", nodata=7)
    with tifffile.TiffFile(io.BytesIO(file)) as tiff:
        assert tiff.pages[0].nodata == 7
        assert np.array_equal(tiff.asarray(), pixels)


def test_frames_and_extensions(client):
    fits = pytest.importorskip("astropy.io.fits")
    animation, mosaic = io.BytesIO(), io.BytesIO()
    first, *rest = (Image.fromarray(noise(seed=seed)) for seed in range(3))
    first.save(animation, "PNG", save_all=True, append_images=rest)
    assert opened(client.filter(animation.getvalue(), "box", frames="all")).n_frames == 3
    units = [fits.ImageHDU(noise(4, 5), name=name) for name in ("SCI", "ERR", "SCI")]
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto(mosaic)
    for extensions, pages in (("all", 3), ("sci", 2), ("1,2", 2), ([2, "SCI"], 3)):
        (result,) = client.map([mosaic.getvalue()], "box", extensions=extensions)
        assert result.pages == pages


def test_a_result_counts_its_pages(client):
    file = io.BytesIO()
    tifffile.imwrite(file, noise(5, 6, 7))
    assert [result.pages for result in client.map([file.getvalue(), noise()], "box")] == [5, 1]


@pytest.mark.parametrize(
    "options",
    [{"png_level": 10}, {"strip": ["iptc"]}, {"subsampling": "411"}, {"tiff_compression": "jpeg"}],
)
def test_a_wrong_option_is_named(client, options):
    with pytest.raises(sluice.Error, match=next(iter(options))):
        client.filter(noise(), "identity", **options)


def test_a_gif_is_read_but_not_written(client):
    file = io.BytesIO()
    Image.fromarray(noise()).save(file, "GIF")
    with pytest.warns(UserWarning, match="the result is PNG"):
        result = opened(client.filter(file.getvalue(), "identity"))
    assert result.format == "PNG"
    assert np.array_equal(result, opened(file.getvalue()).convert("RGB"))
    with pytest.raises(sluice.Error, match="read but not written"):
        client.filter(noise(), "identity", format="gif")
