"""The loader, on the CPU and on a GPU."""

import io
import itertools
import multiprocessing
import os
import threading
from pathlib import Path

import numpy as np
import pytest
import sluice
from frameworks import on_host
from PIL import Image, ImageOps
from programs import PATIENCE, has_gpu
from references import correlated

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
TRAINING = [
    "rgb",
    "resize:width=256,height=256,fit=outside,method=linear",
    "gaussian:sigma=1",
    "crop:width=224,height=224",
    "normalize:mean=0.485 0.456 0.406,std=0.229 0.224 0.225",
]
STRETCH = "resize:width=64,height=64,stretch=1,method=linear"
# In levels of 255. Pillow rounds after each axis of its resize, and a half has 11 bits.
MOST_FROM_PILLOW = 1.25


def picture(seed, size=(500, 375)):
    coarse = np.random.default_rng(seed).integers(0, 256, (30, 40, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.BICUBIC)


def encoded(image, kind="JPEG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def by_pillow(file):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB")
    image = image.resize([side * 256 // min(image.size) for side in image.size], Image.BILINEAR)
    taps = np.exp(-0.5 * np.arange(-4, 5) ** 2)
    blurred = correlated(image, "HWC", np.outer(taps, taps) / taps.sum() ** 2)
    top, left = (round((side - 224) / 2) for side in blurred.shape[:2])
    return blurred[top : top + 224, left : left + 224]


def assert_like_pillow(images, files, layout="NCHW"):
    levels = (np.einsum(f"{layout}->NHWC", on_host(images)).astype(float) * STD + MEAN) * 255
    np.testing.assert_allclose(levels, [by_pillow(file) for file in files], 0, MOST_FROM_PILLOW)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_files_of_every_kind_become_upright_batches_as_in_pillow(device, layout, tmp_path):
    files = [encoded(picture(0), exif=_oriented(n)) for n in range(1, 9)]
    files += [encoded(picture(1, (333, 517))), encoded(picture(2), progressive=True)]
    files += [encoded(picture(3).convert("L")), encoded(picture(4, (60, 40)))]
    files += [encoded(picture(5), kind) for kind in ("PNG", "TIFF", "BMP")]
    files += [encoded(picture(6).quantize(), "PNG")]
    sources = list(files)
    for index, convert in enumerate([Path, str]):
        (path := tmp_path / f"{index}.jpg").write_bytes(files[index])
        sources[index] = convert(path)
    sources[2] = bytearray(files[2])

    options = {"batch_size": 7, "device": device, "layout": layout, "dtype": "float16"}
    loaded = list(sluice.batches(iter(sources), TRAINING, **options))
    assert [batch.indices.tolist() for batch in loaded] == [[*range(7)], [*range(7, 14)], [14, 15]]
    for batch in loaded:
        assert not batch.errors
        assert on_host(batch.images).dtype == np.float16
        assert batch.images.__dlpack_device__()[0] == (1 if device == "cpu" else 2)
        assert_like_pillow(batch.images, [files[index] for index in batch.indices], layout)


def _oriented(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def test_a_batch_of_several_groups_keeps_its_order_around_failures(device):
    files = [encoded(Image.new("L", (256, 256), n % 256)) for n in range(300)]
    files[5], files[140] = files[5][:-200], b"no image"
    with pytest.warns(UserWarning, match="left out input 5"):
        (batch,) = sluice.batches(files, batch_size=300, device=device)
    assert list(batch.errors) == [5, 140]
    np.testing.assert_array_equal(on_host(batch.images).mean((1, 2, 3)), batch.indices % 256)


def test_a_bad_file_is_named_and_the_epoch_goes_on(device, tmp_path):
    good = encoded(picture(0))
    pages = {"save_all": True, "append_images": [picture(1)]}
    contents = {
        "cut.jpg": (good[: len(good) // 2], "corrupt_file"),
        "empty.jpg": (b"", "not_an_image"),
        "stack.tif": (encoded(picture(0), "TIFF", **pages), "unsupported_file"),
        "vast.png": (encoded(Image.new("1", (2000, 2000)), "PNG"), "too_large"),
        "thin.png": (encoded(Image.new("L", (1, 999)), "PNG"), "too_large"),
        os.fsdecode(b"\xff\n.jpg"): (b"text", "not_an_image"),
    }
    for name, (content, _) in contents.items():
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "pipe")
    reasons = {name: reason for name, (_, reason) in contents.items()}
    reasons |= dict.fromkeys(["absent.jpg", "pipe", "", "a\0b"], "bad_request")
    sources = [good, good, good, *(tmp_path / name for name in reasons), good]

    options = {"batch_size": 4, "device": device, "max_megapixels": 1}
    with pytest.warns(UserWarning, match="left out .*cut.jpg") as caught:
        loaded = list(sluice.batches(sources, TRAINING, **options))
    assert len(caught) == 1
    assert [len(batch.images) for batch in loaded] == [3, 1]
    errors = {index: error for batch in loaded for index, error in batch.errors.items()}
    assert {sources[index]: error.reason for index, error in errors.items()} == {
        tmp_path / name: reason for name, reason in reasons.items()
    }
    for index, error in errors.items():
        assert str(error).startswith(repr(str(sources[index])))
    assert_like_pillow(loaded[-1].images, [good])


@pytest.mark.filterwarnings("ignore:left out")
def test_a_result_of_another_shape_than_most_is_left_out(device):
    files = [picture(0).convert("L"), picture(1), picture(2, (50, 50)), picture(3)]
    (batch,) = sluice.batches(map(encoded, files), device=device)
    assert (batch.images.shape, batch.indices.tolist()) == ((2, 3, 375, 500), [1, 3])
    assert "1 channel of u8, but the batch's are 500x375 with 3" in str(batch.errors[0])
    assert "add the step rgb" in str(batch.errors[0])
    assert "fit=cover" in str(batch.errors[2])


@pytest.mark.filterwarnings("ignore:left out")
def test_an_image_and_its_mask_get_the_same_random_crop(device):
    images = [picture(n, (300 + n, 280)) for n in range(9)]
    masks = [image.quantize(5) for image in images]
    asked = []

    def crop(index, size):
        asked.append((index, size, threading.current_thread()))
        x, y = (np.random.default_rng(index).integers(side - 64) for side in size)
        return f"crop:width=64,height={999 if index == 4 else 64},x={x},y={y}"

    options = {"batch_size": 2, "device": device, "layout": "NHWC", "palette": "keep"}
    for originals in (images, masks):
        asked.clear()
        files = [*(encoded(each, "PNG") for each in originals), b"bad"]
        loaded = list(sluice.batches(files, crop, **options))
        assert asked == [(n, (300 + n, 280), threading.current_thread()) for n in range(9)]
        assert [error.reason for b in loaded for error in b.errors.values()] == [
            "bad_step",
            "not_an_image",
        ]
        for batch in loaded:
            for index, got in zip(batch.indices, on_host(batch.images), strict=True):
                whole = np.atleast_3d(originals[index])
                x, y = (np.random.default_rng(index).integers(n - 64) for n in images[index].size)
                np.testing.assert_array_equal(got, whole[y : y + 64, x : x + 64])


@pytest.mark.parametrize("crop_first", [True, False])
def test_each_image_has_its_own_crop_before_or_after_a_resize(device, crop_first):
    images = [picture(n, (300 + 3 * n, 330 - n)) for n in range(20)]

    def steps(n, _):
        flip = ["flip:direction=horizontal"] * (n % 2)
        if crop_first:
            return [f"crop:x={n},y={2 * n},width={99 + n},height=80", STRETCH, *flip]
        return [STRETCH, f"crop:x={n},y={20 - n},width=40,height=40", *flip]

    def expected(n):
        image = images[n].crop((n, 2 * n, 99 + 2 * n, 80 + 2 * n)) if crop_first else images[n]
        image = image.resize((64, 64), Image.BILINEAR)
        image = image if crop_first else image.crop((n, 20 - n, 40 + n, 60 - n))
        return ImageOps.mirror(image) if n % 2 else image

    files = [encoded(image, "PNG") for image in images]
    (batch,) = sluice.batches(files, steps, device=device, layout="NHWC")
    wanted = np.array([expected(n) for n in range(20)], int)
    np.testing.assert_allclose(on_host(batch.images), wanted, 0, 1)


def test_the_size_is_as_the_image_is_displayed():
    sizes = []
    file = encoded(picture(0), exif=_oriented(6))
    (batch,) = sluice.batches(
        [file], lambda _, size: sizes.append(size) or "identity", device="cpu"
    )
    assert (sizes, batch.images.shape) == ([(375, 500)], (1, 3, 500, 375))


def test_colours_are_converted_by_each_files_profile_as_the_server_does(device):
    paths = sorted(Path(os.environ.get("SLUICE_CORPUS", "absent")).glob("**/*.jpg"))
    paths = [path for path in paths if path.stat().st_size < 1 << 20][:12]
    if not paths:
        pytest.skip("there is no corpus")
    steps = ["upright", "rgb", "resize:width=64,height=64,fit=cover"]
    options = {"icc": "srgb", "linear": True}
    with sluice.Client.private() as client:
        expected = list(client.map(paths, steps, format="raw", **options))
    (batch,) = sluice.batches(paths, steps, device=device, layout="NHWC", **options)
    assert list(batch.errors) == [index for index, one in enumerate(expected) if one.error]
    for index, got in zip(batch.indices, on_host(batch.images), strict=True):
        np.testing.assert_allclose(got.astype(int), expected[index].array, 0, 1)
        assert len(batch.warnings.get(index, [])) == len(expected[index].warnings)


def test_an_endless_source_is_read_only_a_little_ahead(device):
    counter, file = itertools.count(), encoded(picture(0, (8, 8)))
    loader = sluice.batches((file for _ in counter), batch_size=2, prefetch=3, device=device)
    assert next(loader).indices.tolist() == [0, 1]
    loader.close()
    assert next(counter) == 10
    assert not [each for each in threading.enumerate() if "loader" in each.name]


def test_the_sources_exception_follows_the_batches_before_it():
    def sources():
        yield from [encoded(picture(0, (8, 8)))] * 3
        raise OSError("the disk went")

    loader = sluice.batches(sources(), batch_size=2, device="cpu")
    assert [next(loader).indices.tolist() for _ in range(2)] == [[0, 1], [2]]
    with pytest.raises(OSError, match="the disk went"):
        next(loader)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"steps": "gausian"}, "chain"),
        ({"batch_size": 0}, "batch_size"),
        ({"layout": "CHW"}, "layout"),
        ({"device": "gpu"}, "device"),
        ({"device": "cuda:99"}, "device"),
        ({"dtype": "int8"}, "dtype"),
        ({"dtype": "bfloat16"}, "dtype"),
        ({"implementation": "nonsense"}, "implementation"),
    ],
)
def test_a_mistake_is_raised_at_once(arguments, field):
    with pytest.raises(sluice.Error) as raised:
        sluice.batches([], **({"device": "cpu"} | arguments))
    assert raised.value.field == field


def test_a_functions_step_that_suits_no_image_is_raised():
    with pytest.raises(sluice.Error, match="gaussian"):
        list(sluice.batches([encoded(picture(0))], lambda *_: "gausian", device="cpu"))


@pytest.mark.filterwarnings("ignore:left out")
def test_no_batch_is_empty_unless_all_inputs_fail(device):
    good, cut_grey = encoded(picture(0)), encoded(picture(0).convert("L"))[:-999]
    loaded = list(sluice.batches([b"", b"", cut_grey, good, b""], batch_size=2, device=device))
    assert [(b.indices.tolist(), list(b.errors)) for b in loaded] == [([3], [0, 1, 2, 4])]
    (batch,) = sluice.batches([b""] * 3, batch_size=2, device=device)
    assert (on_host(batch.images).size, list(batch.errors)) == (0, [0, 1, 2])


def test_a_batch_of_two_ranges_is_warned_of_unless_it_is_normalized():
    files = [encoded(Image.new(mode, (4, 4), 9), "PNG") for mode in ("L", "L", "I;16")]
    for steps, warned in (("identity", [2]), ("normalize:mean=0,std=1", [])):
        (batch,) = sluice.batches(files, steps, device="cpu", dtype="float32")
        assert list(batch.warnings) == warned


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_loader_does_not_go_on_in_a_forked_child():
    loader = sluice.batches([encoded(picture(0))] * 40, batch_size=1, device="cpu")
    next(loader)

    def go_on():
        with pytest.raises(sluice.Error, match="before a fork"):
            next(loader)

    child = multiprocessing.get_context("fork").Process(target=go_on, daemon=True)
    child.start()
    child.join(PATIENCE)
    assert (child.exitcode, len(list(loader))) == (0, 39)


def test_one_path_is_not_taken_for_its_letters(tmp_path):
    with pytest.raises(TypeError, match="pass a list"):
        sluice.batches(str(tmp_path), device="cpu")


def test_without_a_gpu_it_says_what_to_pass():
    if has_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(sluice.Error, match=r"no usable GPU.*use device='cpu'"):
        sluice.batches([])
