"""What results should be, in double precision."""

import numpy as np

LOPSIDED = np.array([[0.05, 0.1, 0.3], [0.2, 0.25, 0.1], [0, -0.4, 0.5]])


def noise(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def correlated(array, layout="HW", taps=LOPSIDED):
    """With the mirror border, by NumPy alone."""
    axes = layout.index("H"), layout.index("W")
    planes = np.moveaxis(np.asarray(array, np.float64), axes, (0, 1))
    reach = [(side // 2,) * 2 for side in taps.shape] + [(0, 0)] * (planes.ndim - 2)
    padded = np.pad(planes, reach, "reflect")
    rows, columns = planes.shape[:2]
    sums = sum(tap * padded[y : y + rows, x : x + columns] for (y, x), tap in np.ndenumerate(taps))
    return np.moveaxis(sums, (0, 1), axes)


def assert_matches(got, exact):
    assert got.shape == exact.shape
    if got.dtype.kind == "f":
        step = max(1e-5, np.finfo(got.dtype).eps)
        np.testing.assert_allclose(got, exact, rtol=0, atol=step * max(1, np.abs(exact).max()))
    else:
        limits = np.iinfo(got.dtype)
        np.testing.assert_allclose(got, np.clip(exact, limits.min, limits.max), rtol=0, atol=1)
