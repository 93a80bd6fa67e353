import io

import numpy as np
import sluice
from PIL import Image
from programs import PATIENCE, wait_until
from scipy import ndimage

LOPSIDED = np.array([[0.05, 0.1, 0.3], [0.2, 0.25, 0.1], [0, -0.5, 0.5]])


def flat(level, width=8):
    return np.full((4, width), level, np.float32)


def levels(results):
    """Of flat images; the reason for those that failed."""
    return [r.error.reason if r.error else r.array.mean() for r in results]


def correlated(pixels, taps, mode="mirror", **options):
    taps = taps[:, :, None] if pixels.ndim == 3 else taps
    return ndimage.correlate(pixels.astype(np.float64), taps, mode=mode, **options)


def assert_matches(got, exact):
    assert got.shape == exact.shape
    if got.dtype.kind == "f":
        np.testing.assert_allclose(got, exact, rtol=0, atol=1e-5 * np.abs(exact).max())
    else:
        limits = np.iinfo(got.dtype)
        np.testing.assert_allclose(got, exact.clip(limits.min, limits.max), rtol=0, atol=0.51)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return file.getvalue()


def decoded(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def patient(address, **options):
    return sluice.Client(address, timeout=PATIENCE, reconnect_timeout=PATIENCE, **options)


def is_filtering(client):
    return client.info().usage["filtering_images"] > 0


def wait_until_idle(client):
    """A client's shared region stays between its calls."""
    wait_until(lambda: not any((client.info().usage | {"shared_bytes": 0}).values()))
