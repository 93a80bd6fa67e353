"""--frames all filters each frame as it is shown, and keeps the timing."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pictures import Pixels, noise
from PIL import Image, ImageSequence
from programs import Filter, serve
from scipy import ndimage

SAMPLES = Path(os.environ.get("SLUICE_SAMPLES", "samples")) / "gif"
ALL = ("--frames", "all")
DURATIONS = [40, 250, 70, 1000]


def shown(path: Path) -> tuple[Pixels, list[float]]:
    """The frames, black where they are transparent, and their milliseconds."""
    frames, durations = [], []
    with Image.open(path) as image:
        for frame in ImageSequence.Iterator(image):
            frames.append(np.array(frame.convert("RGBA")))
            durations.append(frame.info.get("duration"))
    pixels = np.stack(frames)
    return pixels * (pixels[..., 3:] > 0), durations


def animation(path: Path, **options) -> Path:
    """A square moves over a still background, so that writers store only patches."""
    frames = np.stack([noise(24, 32, 3) // 128 * 255] * len(DURATIONS))
    for number, frame in enumerate(frames):
        frame[4:9, 5 * number : 5 * number + 5] = (255, 128, 0)
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, duration=DURATIONS, **options)
    return path


@pytest.mark.parametrize("to", ["png", "webp"])
@pytest.mark.parametrize(("name", "loop"), [("a.gif", 2), ("a.png", 3), ("a.webp", 3)])
def test_each_frame_is_filtered_whole(through: Filter, source: Path, name: str, loop: int, to: str):
    path = animation(source / name, loop=loop, lossless=True)  # A GIF counts only the repeats.
    result, said = through(path, *ALL, to=to, step="median")
    frames, durations = shown(result)
    wanted = ndimage.median_filter(shown(path)[0], (1, 3, 3, 1), mode="mirror")
    assert np.array_equal(frames, wanted)
    assert (durations, Image.open(result).info["loop"], said) == (DURATIONS, 3, "")


@pytest.mark.parametrize("disposal", [0, 1, 2])
@pytest.mark.parametrize("blend", [0, 1])
def test_the_patches_of_a_png(through: Filter, source: Path, disposal: int, blend: int):
    frames = np.zeros((4, 20, 20, 4), "u1")
    for number, frame in enumerate(frames):
        frame[number : number + 9, 3 * number : 3 * number + 6] = (*noise(3, seed=number), 255)
    first, *rest = map(Image.fromarray, frames)
    path = source / "a.png"
    first.save(path, save_all=True, append_images=rest, disposal=disposal, blend=blend)
    assert np.array_equal(shown(through(path, *ALL)[0])[0], shown(path)[0])


def test_a_still_picture_that_is_no_frame_is_left_out(through: Filter, source: Path):
    first, *rest = (Image.fromarray(noise(seed=seed)) for seed in range(3))
    first.save(source / "a.png", save_all=True, append_images=rest, default_image=True)
    frames = shown(through(source / "a.png", *ALL)[0])[0][..., :3]
    assert np.array_equal(frames, [noise(seed=1), noise(seed=2)])


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="no samples")
@pytest.mark.parametrize(
    "name",
    [
        "anim.webp",
        "large-gif-anim-combine.gif",
        "mixed-disposal.gif",
        "moon_impact.gif",
        "traffic_light.gif",
    ],
)
def test_samples(through: Filter, name: str):
    frames, durations = shown(through(SAMPLES / name, *ALL, to="png")[0])
    wanted, stated = shown(SAMPLES / name)
    assert np.array_equal(frames, wanted)
    assert durations == [100 if time <= 10 else time for time in stated]


def test_other_formats(through: Filter, source: Path):
    path = animation(source / "a.png")
    stack, said = through(path, *ALL, to="tif")
    assert np.array_equal(tifffile.imread(stack, key=range(4)), shown(path)[0][..., :3])
    assert "the animation's timing was dropped" in said
    said = through(path, *ALL, to="jpg", status=1)[1]
    assert "JPEG cannot hold an animation of 4 frames; use --format png or tif" in said
    still, said = through(path)
    assert len(shown(still)[0]) == 1
    assert "only the first frame" in said


@pytest.mark.parametrize("flags", [(), ("--strip",)])
def test_every_frame_is_turned_or_none(through: Filter, source: Path, flags):
    exif = Image.Exif()
    exif[274] = 6
    path = animation(source / "a.png", exif=exif)
    wanted = np.rot90(shown(path)[0], -1 if flags else 0, (1, 2))
    assert np.array_equal(shown(through(path, *ALL, *flags)[0])[0], wanted)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_a_cut_animation_is_refused(through: Filter, source: Path, name: str):
    path = animation(source / name, lossless=True)
    path.write_bytes(path.read_bytes()[:-20])
    assert "cut short" in through(path, *ALL, status=1)[1]


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_frames_count_as_pages(source: Path, out: Path, name: str):
    with serve("--max-pages", "3") as server:
        done = server.filter(animation(source / name), "-o", out, *ALL, status=1)
    assert "--max-pages" in done.stderr


def test_a_frame_far_past_the_screen_is_refused(through: Filter, source: Path):
    file = animation(source / "a.gif").read_bytes()
    last = file.rindex(b"\0,", 0, file.rindex(b"!\xf9\x04") + 9) + 6
    (source / "a.gif").write_bytes(file[:last] + b"\xff\x0f\xff\x0f" + file[last + 4 :])
    assert "a frame far larger than its screen" in through(source / "a.gif", *ALL, status=1)[1]
