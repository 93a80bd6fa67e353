"""Raw volumes and blocks on the wire."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from wire import Client, pb, recipe

VOLUME = np.random.default_rng(0).integers(0, 256, (5, 7, 9)).astype(np.float32)
SHAPE = {"width": 9, "height": 7, "channels": 1, "type": pb.SAMPLE_TYPE_F32, "depth": 5}


def send(client, first, pixels, **header):
    content = pixels.tobytes()
    messages = [{"header": {"length": len(content), **header}}, {"chunk": content}]
    return client.filter(first, messages)[0]


def block(**changes):
    """The first four columns of a 3x3 box on 9x7 pixels, which need five."""
    kind = {"colours": 1, "orientation": 1, "stack_channels": 1, "output_type": pb.SAMPLE_TYPE_F32}
    sound = {
        "kind": kind | changes.pop("kind", {}),
        "whole": SHAPE | {"depth": 1},
        "part": [{"count": 4}, {"count": 7}, {"count": 1}],
        "input": [{"count": 5}, {"count": 7}, {"count": 1}],
    }
    return {"raw": SHAPE | {"width": 5, "depth": 1}, "block": sound | changes}


def test_a_raw_volume(client: Client) -> None:
    first = recipe("box", "crop:depth=3", options={"volume": True})
    result, content = send(client, first, VOLUME, raw=SHAPE)
    assert (result.shape.depth, result.pages) == (3, 3)
    want = ndi.uniform_filter(VOLUME, 3, mode="mirror")[1:4]
    np.testing.assert_allclose(np.frombuffer(content, "f4").reshape(want.shape), want, atol=1e-3)


def test_a_depth_needs_the_option(client: Client) -> None:
    failure = send(client, recipe("box"), VOLUME, raw=SHAPE)[0].failure
    assert (failure.reason, failure.field) == (pb.REASON_BAD_REQUEST, "options.volume")


def test_a_vast_depth_is_refused(client: Client) -> None:
    first = recipe("box", options={"volume": True})
    vast = SHAPE | dict.fromkeys(["width", "height", "depth"], 2**32 - 1)
    assert send(client, first, VOLUME, raw=vast)[0].failure.reason == pb.REASON_TOO_LARGE


def test_a_block(client: Client) -> None:
    content = send(client, recipe("box"), VOLUME[0, :, :5], **block())[1]
    want = ndi.uniform_filter(VOLUME[0], 3, mode="mirror")[:, :4]
    np.testing.assert_allclose(np.frombuffer(content, "f4").reshape(7, 4), want, atol=1e-3)


@pytest.mark.parametrize(
    "changes",
    [
        {"kind": {"colours": 3}},
        {"kind": {"weighs_by_alpha": True}},
        {"kind": {"orientation": 9}},
        {"kind": {"stack_channel": 1}},
        {"kind": {"output_type": 0}},
        {"part": [{"count": 5}, {"count": 7}, {"count": 1}]},
        {"part": [{"first": 8, "count": 4}, {"count": 7}, {"count": 1}]},
        {"part": [{"count": 4}]},
        {"input": [{"count": 5, "seam": 2, "gap": 1}, {"count": 7}, {"count": 1}]},
        {"input": [{"count": 2**31}] * 3},
        {"whole": SHAPE},
    ],
)
def test_a_block_that_contradicts_itself_fails_alone(client: Client, changes) -> None:
    result, _ = send(client, recipe("box"), VOLUME[0, :, :5], **block(**changes))
    assert result.failure.reason == pb.REASON_BAD_REQUEST
