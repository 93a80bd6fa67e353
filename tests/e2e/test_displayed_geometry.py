"""Steps work on a picture as it is displayed, whatever its orientation."""

import numpy as np
import pytest
from pictures import noise, save
from PIL import Image, ImageOps

CHAINS = {
    "upright": lambda x: x,
    "rotate:cw=90": lambda x: np.rot90(x, -1),
    "flip:direction=horizontal": np.fliplr,
    "pad:width=40,height=42": lambda x: np.asarray(ImageOps.expand(Image.fromarray(x), border(x))),
    "bin:size=4": lambda x: np.asarray(
        Image.fromarray(x[: len(x) // 4 * 4, : x.shape[1] // 4 * 4]).reduce(4)
    ),
    "resize:width=10,height=7,stretch=1,method=nearest": lambda x: np.asarray(
        Image.fromarray(x).resize((10, 7), Image.NEAREST)
    ),
    "crop:x=1,y=2,width=9,height=5; rotate:ccw=90; crop:x=1,y=3,width=2,height=4": lambda x: (
        np.rot90(x[2:7, 1:10])[3:7, 1:3]
    ),
}


def border(x):
    spare = (40 - x.shape[1], 42 - x.shape[0])
    before = [round(side / 2) for side in spare]
    return (*before, spare[0] - before[0], spare[1] - before[1])


def shown(path):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image))


@pytest.mark.parametrize("chain", CHAINS)
def test_every_orientation(server, source, out, chain):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        save(source / f"{orientation}.png", noise(21, 30, 3), exif=exif)
    server.filter(source, "-o", out, *[word for step in chain.split("; ") for word in ("-f", step)])
    for path in source.iterdir():
        wanted = CHAINS[chain](shown(path)).astype(int)
        assert abs(shown(out / path.name) - wanted).max() <= chain.startswith("bin"), path.name


def test_a_mask_keeps_its_palette_under_nearest(through, source):
    mask = Image.fromarray(noise(20, 30) % 5, "P")
    mask.putpalette(noise(15).tobytes())
    mask.save(source / "a.png")
    with Image.open(
        through(source / "a.png", step="resize:width=14,height=14,fit=cover,method=nearest")[0]
    ) as got:
        assert (got.mode, got.getpalette()[:15]) == ("P", mask.getpalette())
        assert np.array_equal(got, np.asarray(mask.resize((21, 14), Image.NEAREST))[:, 4:18])
    assert Image.open(through(source / "a.png", step="resize:width=14")[0]).mode == "RGB"
