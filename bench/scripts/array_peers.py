"""Four filters as Sluice and its peers spell them. Every border is a mirror."""

from collections.abc import Callable
from typing import Any

import numpy as np

Peer = dict[str, Callable[[Any], Any]]  # By filter. It takes a batch in NCHW, or one HWC image.

TAPS = np.random.default_rng(0).random((11, 11), np.float32)
TAPS /= TAPS.sum()
SIGMA, RADIUS, SHRINK = 2.0, 8, 3
FILTERS = {"gaussian": "Gaussian", "dense": "dense 11x11", "median": "median 5", "resize": "resize"}
ON_GPU_TOO = {"nearest": "resize, nearest"}


def step_of(name: str, width: int, method: str) -> Any:
    return {
        "gaussian": f"gaussian:sigma={SIGMA}",
        "dense": TAPS,
        "median": "median:size=5",
        "resize": f"resize:width={width // SHRINK},method={method}",
        "nearest": f"resize:width={width // SHRINK},method=nearest",
    }[name]


def radius_for(batch: Any) -> int:
    """Sluice's Gaussian is shorter for bytes, so the peers' is too."""
    return 6 if "uint8" in str(batch.dtype) else RADIUS


def shrunk(batch: Any) -> list[int]:
    return [side // SHRINK for side in batch.shape[2:]]


def functional() -> Peer:
    import torch
    import torch.nn.functional as f

    torch.backends.cudnn.benchmark = True

    def in_floats(work: Callable[[Any, Any], Any]) -> Callable[[Any], Any]:
        return lambda x: work(x, x) if x.is_floating_point() else work(x.float(), x).round_().byte()

    def correlate(x: Any, taps: Any) -> Any:
        rows, columns = (side // 2 for side in taps.shape)
        padded = f.pad(x, (columns, columns, rows, rows), mode="reflect")
        return f.conv2d(padded, taps.expand(x.shape[1], 1, *taps.shape), groups=x.shape[1])

    def gaussian(x: Any, given: Any) -> Any:
        places = torch.arange(-radius_for(given), radius_for(given) + 1, device="cuda")
        bell = torch.softmax(-0.5 * (places / SIGMA) ** 2, 0)
        return correlate(correlate(x, bell[None]), bell[:, None])

    def median(image: Any) -> Any:
        windows = f.pad(image, (2,) * 4, mode="reflect").unfold(1, 5, 1).unfold(2, 5, 1)
        return windows.flatten(3).median(3).values

    taps = torch.from_numpy(TAPS).cuda()
    return {
        "gaussian": in_floats(gaussian),
        "dense": in_floats(lambda x, _: correlate(x, taps)),
        "median": lambda x: torch.stack([median(image) for image in x]),
        "resize": in_floats(
            lambda x, _: f.interpolate(x, shrunk(x), mode="bilinear", antialias=True)
        ),
        "nearest": lambda x: f.interpolate(x, shrunk(x), mode="nearest-exact"),
    }


def torchvision() -> Peer:
    from torchvision.transforms import InterpolationMode
    from torchvision.transforms.v2 import functional as f

    return {
        "gaussian": lambda x: f.gaussian_blur(x, [2 * radius_for(x) + 1] * 2, [SIGMA] * 2),
        "resize": lambda x: f.resize(x, shrunk(x), antialias=True),
        "nearest": lambda x: f.resize(x, shrunk(x), InterpolationMode.NEAREST_EXACT),
    }


def ndimage_of(ndimage: Any, array: Callable[[Any], Any], planar: bool) -> Peer:
    """SciPy's on one image, or CuPy's on planes."""

    def by_axis(value: Any, other: Any) -> tuple[Any, ...]:
        return (other, other, value, value) if planar else (value, value, other)

    # `zoom` aliases, so this weighs rows and then columns: as `linear` on planes, else as `area`.
    def resize(x: Any) -> Any:
        weights = array(np.array([1, 2, 3, 2, 1] if planar else [0, 3, 3, 3, 0], np.float32) / 9)
        for axis in (2, 3) if planar else (0, 1):
            x = ndimage.correlate1d(x, weights, axis, mode="mirror")
            x = x[(slice(None),) * axis + (slice(1, None, SHRINK),)]
        return x.copy()

    taps = array(TAPS[None, None] if planar else TAPS[:, :, None])
    return {
        "gaussian": lambda x: ndimage.gaussian_filter(
            x, by_axis(SIGMA, 0), mode="mirror", truncate=radius_for(x) / SIGMA
        ),
        "dense": lambda x: ndimage.correlate(x, taps, mode="mirror"),
        "median": lambda x: ndimage.median_filter(x, by_axis(5, 1), mode="mirror"),
        "resize": resize,
        "nearest": lambda x: ndimage.zoom(
            x, by_axis(1 / SHRINK, 1), order=0, mode="mirror", grid_mode=True
        ),
    }


def opencv() -> Peer:
    """Its median repeats the edge, and its resize is by area."""
    import cv2

    def size(x: Any) -> tuple[int, int]:
        return x.shape[1] // SHRINK, x.shape[0] // SHRINK

    return {
        "gaussian": lambda x: cv2.GaussianBlur(x, (2 * radius_for(x) + 1,) * 2, SIGMA),
        "dense": lambda x: cv2.filter2D(x, -1, TAPS),
        "median": lambda x: cv2.medianBlur(x, 5),
        "resize": lambda x: cv2.resize(x, size(x), interpolation=cv2.INTER_AREA),
    }
