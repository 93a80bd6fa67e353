"""Random metadata through random chains: places and physical values are kept, or warned of.

Each input is a ramp, across or down, so a sample of the result says from where in the input it is.
The metadata, read by the users' own libraries, must say the same. SEEDS=1000 makes it a long run.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from programs import Server
from viewers import require

require("rasterio")
from located_files import KINDS, Random  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")

DTYPES = {"u8": "u1", "u16": "u2", "i16": "i2", "f32": "f4"}
KEEP_RAMPS = ["gaussian:sigma=0.8", "box", "median", "sharpen", "identity", "open"]
TURNS = ["flip:direction=horizontal", "flip:direction=vertical", "rotate:cw=180"]
QUARTER_TURNS = ["rotate:cw=90", "rotate:ccw=90"]


@dataclass
class Chain:
    steps: list[str] = field(default_factory=list)
    gain: float = 1
    offset: float = 0
    exchanged: bool = False


def random_chain(random: Random, width: int, height: int) -> Chain:
    chain = Chain()
    odds = {"crop": 3, "resize": 3, "turn": 5, "pad": 2, "bin": 1, "filter": 2, "levels": 1}
    for kind in random.choice([kind for kind, count in odds.items() for _ in range(count)], 3):
        if kind == "crop":
            x, y = random.integers(0, 8, 2)
            width, height = width - x - random.integers(5), height - y - random.integers(5)
            chain.steps.append(f"crop:x={x},y={y},width={width},height={height}")
        elif kind == "resize":
            width, height = random.integers(48, 130, 2)
            chain.steps.append(f"resize:width={width},height={height},stretch=1")
        elif kind == "turn":
            chain.steps.append(random.choice(TURNS + 2 * QUARTER_TURNS))
            if chain.steps[-1] in QUARTER_TURNS:
                width, height, chain.exchanged = height, width, not chain.exchanged
        elif kind == "pad":
            width, height = width + random.integers(6), height + random.integers(6)
            chain.steps.append(f"pad:width={width},height={height}")
        elif kind == "bin" and min(width, height) >= 64:
            width, height = width // 2, height // 2
            chain.steps.append("bin:size=2")
        elif kind != "levels":
            chain.steps.append(random.choice(KEEP_RAMPS))
        else:
            chain.steps.append("identity:scale=0.75,offset=4")
            chain.gain, chain.offset = chain.gain * 0.75, chain.offset * 0.75 + 4
    return chain


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "24"))))
@pytest.mark.parametrize("kind", KINDS)
def test_places_and_values(server: Server, source: Path, out: Path, kind: str, seed: int) -> None:
    extension, write, read, types = KINDS[kind]
    random = np.random.default_rng([seed, len(kind)])
    width, height = random.integers(80, 110, 2)
    before, after = random.choice(types, 2)
    chain = random_chain(random, width, height)
    # Every ramp fits every type, once u8 and u16 have been scaled to each other.
    range_gain = {("u8", "u16"): 257, ("u16", "u8"): 1 / 257}.get((before, after), 1)
    slope = 2 * (257 if range_gain < 1 else 1)
    for axis, places in zip("yx", np.mgrid[:height, :width], strict=True):
        pixels = ((places + 5) * slope).astype(DTYPES[before])
        write(source / (axis + extension), pixels, np.random.default_rng(seed))
    steps = [part for step in chain.steps for part in ("-f", step)]
    said = server.filter(source, "-o", out, "-q", "--type", after, *steps).stderr
    context = f"{before} to {after} by {chain.steps}: {said}"

    for index, axis in enumerate("xy"):
        old, new = (read(folder / (axis + extension)) for folder in (source, out))
        rows, columns = (np.arange(side // 4, side * 3 // 4) for side in new.samples.shape)
        y, x = (grid.ravel() for grid in np.meshgrid(rows, columns))
        samples = new.samples[y, x].astype(float)
        original = (samples / range_gain - chain.offset) / chain.gain
        world = new.to_world(x.astype(float), y.astype(float))
        stated = old.from_world(*(world if new.turns or not chain.exchanged else world[::-1]))[
            index
        ]
        # A grid's axes go round with the picture, so only distances from its origin are kept.
        if not new.turns and np.cov(stated, original)[0, 1] < 0:
            stated = 2 * old.from_world(0, 0)[index] - stated
        error = stated - (original / slope - 5)
        # A sample is rounded by up to half a level, which hardly moves the mean.
        anchored = old.anchored and new.anchored
        assert abs(error - (0 if anchored else error.mean())).max() < 0.7, context
        assert not anchored or abs(error.mean()) < 0.2, context

        if old.physical and new.physical:
            assert np.allclose(new.physical(samples), old.physical(original), 1e-4), context
        elif old.physical:
            assert "dropped" in said, context
            # Only FITS has no way to state a scale beside the samples' own.
            assert chain.gain != 1 or range_gain != 1 or kind == "imagej", context
