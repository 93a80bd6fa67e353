"""sluice.ray.Filter on batches as Ray makes them, but without Ray. tests/peers has the cluster."""

import io
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import sluice
from PIL import Image
from programs import has_gpu, require_gpu, succeed
from references import LOPSIDED, assert_matches, correlated, noise


def column(*rows):
    return np.fromiter(rows, object)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def decoded(file):
    return np.asarray(Image.open(io.BytesIO(file)))


@pytest.fixture
def actor(monkeypatch):
    """Makes this process look like an actor with these resources."""

    def with_resources(**resources):
        context = SimpleNamespace(
            worker=SimpleNamespace(mode=1), get_assigned_resources=lambda: resources
        )
        ray = SimpleNamespace(
            WORKER_MODE=1, is_initialized=lambda: True, get_runtime_context=lambda: context
        )
        monkeypatch.setitem(sys.modules, "ray", ray)

    return with_resources


@pytest.mark.parametrize("shape", [(70, 20, 30, 3), (3, 20, 4), (1, 20, 30, 1)])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_stack_gives_a_stack_and_other_columns_pass(device, shape, dtype):
    images, labels = noise(*shape, dtype=dtype), np.arange(shape[0])
    images.flags.writeable = False  # As in Ray's object store.
    batch = {"image": images, "label": labels}
    got = sluice.ray.Filter(LOPSIDED, device=device)(batch)
    assert list(got) == ["image", "label"]
    assert got["label"] is labels
    assert batch["image"] is images
    assert got["image"].dtype == dtype
    assert_matches(got["image"], correlated(images, "NHWC"))


def test_ragged_rows_keep_their_order_and_stack_once_they_are_alike(device):
    shapes = [(900, 700, 3), (20, 30, 3), (20, 31), (20, 5, 3)]
    images = column(*(noise(*shape, dtype="uint8", seed=n) for n, shape in enumerate(shapes)))
    got = sluice.ray.Filter(LOPSIDED, device=device)({"image": images})["image"]
    assert (got.shape, got.dtype) == ((4,), object)
    for result, image in zip(got, images, strict=True):
        assert_matches(result, correlated(image))

    crop = sluice.ray.Filter(["rgb", "crop:x=0,y=0,width=4,height=6"], device=device)
    corners = [np.broadcast_to(np.atleast_3d(image)[:6, :4], (6, 4, 3)) for image in images]
    np.testing.assert_array_equal(crop({"image": images})["image"], np.stack(corners), strict=True)


def test_files_give_files_unless_the_format_is_raw(device):
    images = noise(3, 300, 400, 3, dtype="uint8")
    batch, exact = {"bytes": column(*map(png, images))}, correlated(images, "NHWC")
    for form, start in ((None, b"\x89PNG"), ("tiff", b"II")):
        files = sluice.ray.Filter(LOPSIDED, format=form, device=device)(batch)["bytes"]
        assert files.dtype == object  # NumPy's own bytes would lose their last zeros.
        assert all(file.startswith(start) for file in files)
        assert_matches(np.stack([decoded(file) for file in files]), exact)

    got = sluice.ray.Filter(LOPSIDED, format="raw", output_column="image", device=device)(batch)
    assert got["bytes"] is batch["bytes"]
    assert_matches(got["image"], exact)


def test_a_named_column_and_the_options_of_the_client(device):
    volumes, other = noise(2, 5, 8, 9, dtype="uint16"), noise(2, 4, 4)
    options = {"column": "stack", "volume": True, "dtype": "float32", "device": device}
    got = sluice.ray.Filter("project:method=sum", **options)({"image": other, "stack": volumes})
    assert got["image"] is other
    np.testing.assert_array_equal(got["stack"], volumes.sum(1, "float32"), strict=True)


def test_an_empty_batch_has_every_column():
    got = sluice.ray.Filter("box", error_column="error")({"image": noise(0, 4, 4)})
    assert {name: len(rows) for name, rows in got.items()} == {"image": 0, "error": 0}


@pytest.mark.parametrize(
    ("others", "name"), [({}, "row 1 of its batch"), ({"path": np.array(["a", "b"])}, "'b'")]
)
def test_a_bad_image_raises_with_its_name_which_survives_pickling(device, others, name):
    good = png(noise(8, 8, dtype="uint8"))
    with pytest.raises(sluice.Error) as caught:
        sluice.ray.Filter("box", device=device)({"bytes": column(good, b"some text"), **others})
    copy = pickle.loads(pickle.dumps(caught.value))
    assert str(copy).startswith(f"{name}: ")
    assert (str(copy), copy.reason) == (str(caught.value), "not_an_image")


def test_an_error_column_records_bad_images_and_a_later_filter_keeps_it(device):
    image = noise(20, 30, dtype="uint8")
    batch = {"bytes": column(png(image)[:100], png(image), None), "path": column("a", "b", "c")}
    each = sluice.ray.Filter(LOPSIDED, format="raw", error_column="error", device=device)
    got = each(batch)
    assert [error[:4] for error in got["error"]] == ["'a':", "", "'c':"]
    assert [row is None for row in got["bytes"]] == [True, False, True]
    assert_matches(got["bytes"][1], correlated(image))
    assert each(got)["error"].tolist() == got["error"].tolist()


def test_a_lost_server_is_no_bad_image_and_a_retry_succeeds():
    batch, each = {"image": noise(2, 8, 8)}, sluice.ray.Filter(LOPSIDED, error_column="error")
    each._client._server.stop()
    with pytest.raises(sluice.Error) as caught:
        each(batch)
    assert caught.value.reason == "unavailable"
    assert_matches(each(batch)["image"], correlated(batch["image"], "NHW"))


def test_a_warning_names_the_first_row_that_has_it():
    images = np.full((3, 8, 8), 2**30 + 1, np.int32)
    with pytest.warns(UserWarning, match="^row 0 of its batch: .*digits") as caught:
        sluice.ray.Filter("box", dtype="keep")({"image": images})
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("steps", "options", "field", "said"),
    [
        ("gausian", {}, "chain", "gausian"),
        (["box", "gaussian:sigma=-1"], {"error_column": "error"}, "chain", "sigma"),
        ("box", {"format": "doc"}, "format", "doc"),
        ("box", {"device": "tpu"}, "device", "tpu"),
    ],
)
def test_a_wrong_step_or_option_raises_before_any_batch(steps, options, field, said):
    with pytest.raises(sluice.Error, match=said) as caught:
        sluice.ray.Filter(steps, **options)
    assert caught.value.field == field


def test_an_unknown_keyword_lists_the_known():
    with pytest.raises(TypeError, match=r"unknown option 'colum'.* column, .* border"):
        sluice.ray.Filter("box", colum="photo")


@pytest.mark.parametrize(
    ("batch", "options", "said"),
    [
        ({"photo": noise(1, 4, 4)}, {}, r"no column 'image' or 'bytes'.*\['photo'\]"),
        ({"image": noise(1, 4, 4)}, {"column": "photo"}, r"no column 'photo'.*\['image'\]"),
        ({"image": noise(1, 4, 4)}, {"error_column": "image"}, "holds the images"),
        ([noise(4, 4)], {}, "batch_format='numpy'"),
    ],
)
def test_a_batch_that_does_not_suit_is_refused(batch, options, said):
    with pytest.raises(sluice.Error, match=said):
        sluice.ray.Filter("box", **options)(batch)


def test_a_copy_outlives_its_original():
    batch, original = {"image": noise(2, 8, 8)}, sluice.ray.Filter(LOPSIDED)
    original(batch)
    copy = pickle.loads(pickle.dumps(original))
    original._client.close()
    assert_matches(copy(batch)["image"], correlated(batch["image"], "NHW"))


@pytest.mark.parametrize(("resources", "threads"), [({}, 1), ({"CPU": 0.5}, 1), ({"CPU": 3.0}, 3)])
def test_an_actor_without_a_gpu_keeps_to_its_cores(actor, resources, threads):
    actor(**resources)
    info = sluice.ray.Filter("box")._client.info()
    assert (info.backend, info.codec_threads) == ("cpu", threads)


def test_an_actor_with_a_gpu_uses_it(actor):
    require_gpu()
    actor(GPU=0.5)
    batch, each = {"image": noise(4, 300, 400, 3)}, sluice.ray.Filter(LOPSIDED)
    assert_matches(each(batch)["image"], correlated(batch["image"], "NHWC"))
    assert each._client.info().backend == "cuda"
    assert sluice.ray.Filter("box", device="cpu")._client.info().backend == "cpu"


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_an_actor_whose_gpu_does_not_work_fails(actor):
    actor(GPU=1)
    with pytest.raises(sluice.Error, match="no usable GPU"):
        sluice.ray.Filter("box", error_column="error")({"image": noise(1, 8, 8)})


def test_ray_is_not_imported():
    script = """
import sys, numpy, sluice
assert sluice.ray.Filter("box")({"image": numpy.ones((1, 4, 4), "u1")})["image"].all()
assert "ray" not in sys.modules
"""
    succeed(sys.executable, "-c", script)
