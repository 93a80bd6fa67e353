"""Arrays of every framework, layout, type and strides."""

import numpy as np
import pytest
import sluice
from references import LOPSIDED, assert_matches, correlated, noise

LENGTHS = {"N": 3, "C": 3, "H": 37, "W": 48}


def of_layout(layout, dtype=np.float32, **lengths):
    return noise(*((LENGTHS | lengths)[axis] for axis in layout), dtype=dtype)


@pytest.mark.parametrize("layout", ["HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"])
@pytest.mark.parametrize(("dtype", "width"), [(np.float32, 48), (np.uint8, 45)])
def test_the_result_is_the_same_kind_in_the_same_place(framework, layout, dtype, width):
    pixels = of_layout(layout, dtype, W=width)
    given = framework.put(pixels)
    result = sluice.filter(given, LOPSIDED, layout=layout)
    assert type(result) is type(given)
    assert result.__dlpack_device__() == given.__dlpack_device__()
    assert framework.get(result).dtype == dtype
    assert_matches(framework.get(result), correlated(pixels, layout))
    np.testing.assert_array_equal(framework.get(given), pixels)


@pytest.mark.parametrize(
    "dtype", ["uint16", "int16", "float16", "float64", "int32", "uint32", "int8", "int64"]
)
def test_each_type_comes_back_as_it_came(framework, dtype):
    pixels = (noise(20, 30) // 2).astype(dtype)
    result = framework.get(sluice.filter(framework.put(pixels), LOPSIDED))
    assert result.dtype == dtype
    assert_matches(result, correlated(pixels))


def test_booleans_and_labels_are_moved_exactly(framework):
    for pixels in (noise(9, 11) > 99, noise(9, 11, dtype=np.int64) * 2**40 + 1):
        result = sluice.filter(framework.put(pixels), "flip:direction=vertical")
        np.testing.assert_array_equal(framework.get(result), pixels[::-1], strict=True)


def test_a_narrow_type_saturates_and_a_wide_one_warns():
    assert sluice.filter(np.full((1, 1), 100, np.int8), "identity:scale=2") == 127
    assert sluice.filter(np.full((1, 1), 1, np.uint64), "identity:scale=-2") == 0
    assert sluice.filter(np.full((1, 1), 1, np.int64), "identity:scale=1e30") > 2**62
    with pytest.warns(UserWarning, match="past 2.53"):
        sluice.filter(np.full((1, 1), 2**60 + 1), "identity")
    with pytest.warns(UserWarning, match="keeps about 7 digits") as caught:
        sluice.filter(np.full((1, 1), 0.1), "box")
    assert caught[0].filename == __file__


def test_bfloat16_and_channels_last_stay_so(device):
    torch = pytest.importorskip("torch")
    pixels = of_layout("NCHW")
    given = torch.from_numpy(pixels).to(device, memory_format=torch.channels_last)
    result = sluice.filter(given, LOPSIDED, layout="NCHW")
    assert result.is_contiguous(memory_format=torch.channels_last)
    assert_matches(result.cpu().numpy(), correlated(pixels, "NCHW"))
    short = sluice.filter(given.bfloat16(), LOPSIDED, layout="NCHW")
    assert torch.equal(short, result.bfloat16())
    assert sluice.filter(given, "box", layout="NCHW", dtype=torch.float16).dtype == torch.float16


def random_view(random, negative):
    """Cuts a view of 2 x 3 x 12 x 16 from an array of 40 along each axis, and permutes it."""
    order = random.permutation(4)
    cuts = []
    for length in np.array([2, 3, 12, 16])[order]:
        step, start = random.choice([1, 1, 2]), random.integers(1, 8)
        end = start + step * (length - 1)
        backwards = negative and random.random() < 0.4
        cuts.append(slice(end, start - 1, -step) if backwards else slice(start, end + 1, step))
    back = np.argsort(order).tolist()

    def view(array):
        part = array[tuple(cuts)]
        return part.permute(back) if hasattr(part, "permute") else part.transpose(back)

    return view


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize("in_place", [False, True])
def test_any_strides_in_and_out_and_nothing_else_is_written(framework, negative, in_place):
    framework.require_views(negative)
    random = np.random.default_rng(1)
    pipeline = sluice.Pipeline(LOPSIDED, layout="NCHW")
    for dtype in [np.uint8, np.int16, np.float32, np.float64] * 3:
        whole = noise(40, 40, 40, 40, dtype=dtype)
        source, target = random_view(random, negative), random_view(random, negative)
        given = framework.put(whole)
        canvas = given if in_place else framework.put(whole)
        out = target(canvas)
        assert pipeline(source(given), out=out) is out
        written = framework.get(canvas).copy()
        assert_matches(target(written), correlated(source(whole), "NCHW"))
        target(written)[...] = target(whole)
        np.testing.assert_array_equal(written, whole)


@pytest.mark.parametrize("steps", [LOPSIDED, "gaussian:sigma=2", "median:size=5", "normalize"])
@pytest.mark.parametrize("shape", [(2, 16, 16, 3), (1, 33, 37, 1), (2, 64, 132, 1)])
def test_kernels_that_write_in_place_stop_at_the_arrays_end(framework, steps, shape):
    framework.require_views()
    steps = "normalize:mean=0.5,std=2" if isinstance(steps, str) and steps == "normalize" else steps
    pixels = noise(*shape, dtype=np.uint8)
    expected = sluice.filter(pixels, steps, layout="NHWC")
    canvas = framework.put(np.full(512 + pixels.size + 512, 77, expected.dtype))
    sluice.filter(framework.put(pixels), steps, layout="NHWC", out=canvas[512:-512].reshape(shape))
    written = framework.get(canvas)
    assert_matches(written[512:-512].reshape(shape), expected.astype(float))
    assert set(written[:512]) | set(written[-512:]) == {77}


@pytest.mark.parametrize("layout", ["HW", "NHWC", "NCHW"])
def test_out_may_be_the_input(framework, layout):
    framework.require_views()
    pixels = of_layout(layout)
    given = framework.put(pixels)
    sluice.filter(given, LOPSIDED, layout=layout, out=given)
    assert_matches(framework.get(given), correlated(pixels, layout))


def test_a_broadcast_array_is_read_but_not_written():
    row = np.broadcast_to(noise(1, 20), (10, 20))
    assert_matches(sluice.filter(row, LOPSIDED), correlated(row))
    with pytest.raises(sluice.Error, match="out must be writable"):
        sluice.filter(row, LOPSIDED, out=row)
    one_place = np.lib.stride_tricks.as_strided(noise(1, 20), (10, 20), (0, 4))
    with pytest.raises(sluice.Error, match="several samples in one place"):
        sluice.filter(row, LOPSIDED, out=one_place)


def test_another_byte_order_and_a_field_of_a_record():
    pixels = noise(10, 20)
    records = np.zeros(pixels.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = pixels
    for given in (pixels.astype(">f4"), records["value"]):
        assert_matches(sluice.filter(given, LOPSIDED), correlated(pixels))


def test_an_empty_batch_gives_an_empty_batch(framework):
    given = framework.put(np.zeros((0, 3, 40, 60), np.uint8))
    result = sluice.filter(given, ["resize:width=30", "grey"], layout="NCHW", dtype="float32")
    assert (framework.get(result).shape, framework.get(result).dtype) == ((0, 1, 20, 30), "f4")
    with pytest.raises(sluice.Error, match="has no samples"):
        sluice.filter(framework.put(np.zeros((0, 5), np.uint8)), "box")


def test_grey_gains_an_axis_for_its_colours(framework):
    result = sluice.filter(framework.put(noise(2, 4, 5)), "rgb", layout="NHW")
    np.testing.assert_array_equal(framework.get(result), noise(2, 4, 5, 1).repeat(3, -1))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "int32", "int64"])
def test_masked_samples_are_missing(dtype):
    heights = np.ma.masked_equal(np.array([[10, 99, 30, 50]], dtype), 99)
    result = sluice.filter(heights, "box")
    assert result.dtype == dtype
    assert result.mask.tolist() == [[False, True, False, False]]
    np.testing.assert_allclose(result.compressed(), [10, 40, 110 / 3], atol=0.5)


@pytest.mark.parametrize(("dtype", "nodata"), [("float64", -9999.9), ("int32", -(2**31) + 1)])
def test_a_nodata_value_keeps_all_its_digits(framework, dtype, nodata):
    given = framework.put(np.array([[10, nodata, 30, 50]], dtype))
    if framework.get(given).dtype != dtype:
        pytest.skip("the framework narrows this type")
    assert framework.get(sluice.filter(given, "box", nodata=nodata))[0, :3].tolist() == [
        pytest.approx(10),
        nodata,
        pytest.approx(40),
    ]


def test_a_masked_array_is_normalized_into_floats():
    result = sluice.filter(np.ma.masked_equal(np.uint8([[51, 9]]), 9), "normalize:mean=0,std=1")
    assert result.tolist() == [[pytest.approx(0.2), None]]


def test_a_masked_out_takes_the_inputs_mask():
    out = np.ma.masked_all((1, 2), np.float32)
    assert sluice.filter(np.float32([[1, 2]]), "identity", out=out).tolist() == [[1, 2]]
    given = np.ma.masked_equal(np.float32([[3, 4]]), 4)
    assert sluice.filter(given, "identity", out=out).tolist() == [[3, None]]


@pytest.mark.parametrize(
    "given", [np.int8([[1, 5]]), np.int64([[1, 5]]), np.ma.array(np.uint8([[1, 5]]))]
)
def test_contrast_is_not_stretched_to_a_type_that_the_library_does_not_see(given):
    with pytest.raises(sluice.Error, match="use dtype='float32'"):
        sluice.filter(given, "contrast")
    stretched = sluice.filter(given, "contrast:low=0,high=100", dtype="float32")
    assert stretched.tolist() == [[0, 1]]


def test_a_remembered_call_sees_changed_taps_and_files(tmp_path):
    ones, taps = np.ones((4, 4), np.float32), np.ones((1, 1))
    for level in (0.25, 0.5):
        taps[:] = level
        np.save(tmp_path / "dark.npy", ones * level)
        assert sluice.filter(ones, taps).mean() == level
        assert sluice.filter(ones, sluice.Step("kernel", taps)).mean() == level
        assert sluice.filter(ones, f"calibrate:dark={tmp_path}/dark.npy").mean() == 1 - level


@pytest.mark.parametrize(
    ("steps", "layout", "halo"),
    [
        (["box:size=5", np.ones((3, 8))], None, (3, 6)),
        ("median:size=7", "NCHW", (0, 0, 3, 3)),
        ("resize:factor=2", None, None),
        ("contrast", None, None),
    ],
)
def test_halo(steps, layout, halo):
    assert sluice.Pipeline(steps, layout=layout).halo == halo


def test_a_block_with_its_halo_gives_the_whole_images_result():
    pipeline = sluice.Pipeline(["gaussian:sigma=2", "median", "sharpen"])
    rows, columns = pipeline.halo
    pixels = noise(90, 90)
    block = pipeline(pixels[30 - rows : 60 + rows, 30 - columns : 60 + columns])
    assert_matches(block[rows:-rows, columns:-columns], pipeline(pixels)[30:60, 30:60])


@pytest.mark.parametrize(
    ("array", "arguments", "field", "words"),
    [
        (noise(4, 4), {"steps": "gausian"}, "chain", "gaussian"),
        (noise(4, 4), {"steps": 3}, "chain", "not int"),
        (noise(4, 4), {"border": "edge"}, "border", "replicate"),
        (noise(4, 4), {"dtype": "complex64"}, "dtype", "float32"),
        (noise(4, 4), {"layout": "WH"}, "layout", "NCHW"),
        (noise(4, 4), {"layout": "NCHW"}, "layout", "2 axes"),
        (noise(2, 3, 4, 4), {}, "layout", "pass layout='NHWC' or 'NCHW'"),
        (noise(4, 4), {"out": noise(4, 5)}, "out", r"\(4, 5\).*\(4, 4\)"),
        (noise(4, 4), {"out": noise(4, 4, dtype="u1")}, "out", "uint8.*float32"),
        (noise(4, 4), {"implementation": "tensor"}, "implementation", "implementation='auto'"),
        (noise(4, 4), {"steps": "crop:width=9,height=9"}, "chain", "9x9"),
        (noise(4, 4, dtype=complex), {}, None, "complex128"),
        (np.array([["a"]]), {}, None, "must hold integers"),
        ([[1, 2]], {}, None, "DLPack, and a list"),
    ],
)
def test_a_mistake_is_named(array, arguments, field, words):
    with pytest.raises(sluice.Error, match=words) as raised:
        sluice.filter(array, **({"steps": "box"} | arguments))
    assert raised.value.field == field


def test_an_option_for_files_is_refused():
    with pytest.raises(TypeError, match="unknown option 'quality'"):
        sluice.filter(noise(4, 4), "box", quality=80)


def test_planes_without_a_layout_are_warned_of():
    with pytest.warns(UserWarning, match="pass layout='CHW'"):
        sluice.filter(noise(3, 20, 30), "box")


def test_a_tensor_that_wants_a_gradient_is_refused():
    torch = pytest.importorskip("torch")
    tensor = torch.ones(4, 4, requires_grad=True)
    with pytest.raises(sluice.Error, match="no gradient"):
        sluice.filter(tensor, "box")
    with torch.no_grad():
        assert sluice.filter(tensor, "box:scale=2").mean().item() == pytest.approx(2)


@pytest.mark.filterwarnings("ignore")
def test_torch_may_compile_around_a_filter_but_not_trace_it():
    torch = pytest.importorskip("torch")
    pipeline = sluice.Pipeline("box:scale=2")

    def model(tensor):
        return pipeline(tensor + 1) + 1

    compiled = torch.compile(model, backend="eager")
    for level in (1.0, 2.0):
        assert compiled(torch.full((4, 4), level)).mean().item() == pytest.approx(2 * level + 3)
    with pytest.raises(sluice.Error, match="cannot record a filter"):
        torch.jit.trace(model, torch.ones(4, 4))


def test_an_array_of_an_unknown_kind_gives_one_of_dlpack():
    class Foreign:
        __dlpack__ = noise(5, 6).__dlpack__
        __dlpack_device__ = noise(5, 6).__dlpack_device__

    assert_matches(np.from_dlpack(sluice.filter(Foreign(), LOPSIDED)), correlated(noise(5, 6)))
