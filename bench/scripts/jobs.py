"""Times whole jobs of docs/examples.md beside other tools, and rewrites their table.

python jobs.py PHOTO P3_PROFILE results.json [--cpu]
"""

import argparse
import io
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import page
from folder_experiments import by_pillow, micrographs, small_jpegs
from folders import CORES, DISTINCT, QUALITY, encode, folder_of, frames, in_parallel, rate_of
from PIL import Image
from service_programs import time_filter
from sluice_bench import Array, Row

CRISP = "sharpen:sigma=0.6,amount=0.5"
SIZES = {2048: "enlarge=0", 1024: "enlarge=0", 256: "fit=cover"}


def chain(*steps: str) -> list[str]:
    return [word for step in steps for word in ("-f", step)]


def phone_files(photo: Path, profile: Path) -> list[Array]:
    """Of 12 MP, in every orientation."""
    images = frames(photo)

    def save(index: int) -> Array:
        exif = Image.Exif()
        exif.update({0x0112: 1 + index % 8, 0x8825: {1: "N", 2: (51.0, 30.0, 0.0)}})
        pixels = cv2.resize(images[index], (4032, 3024), interpolation=cv2.INTER_CUBIC)
        Image.fromarray(pixels[..., ::-1]).save(
            file := io.BytesIO(), "JPEG", quality=92, exif=exif, icc_profile=profile.read_bytes()
        )
        return np.frombuffer(file.getvalue(), np.uint8)

    return in_parallel(save, DISTINCT)


def vips_rate(folder: Path, count: int, *flags: str) -> float:
    """A process for each core, which is quicker than its own threads. It does not sharpen."""
    files = [folder / f"{index}.jpg" for index in range(count)]
    with tempfile.TemporaryDirectory(dir=folder.parent) as out:

        def on_core(core: int) -> None:
            for side in SIZES:
                crop = ["--smartcrop", "centre"] if side == 256 else []
                size = [
                    "--size",
                    f"{side}x{side}",
                    *crop,
                    "-o",
                    f"{out}/%s-{side}.jpg[Q=85,keep=icc]",
                ]
                command = [
                    "vipsthumbnail",
                    *map(str, files[core::CORES]),
                    *size,
                    "--export-profile",
                    "srgb",
                    *flags,
                ]
                subprocess.run(command, env=os.environ | {"VIPS_CONCURRENCY": "1"}, check=True)

        start = time.monotonic()
        in_parallel(on_core, CORES)
        seconds = time.monotonic() - start
        if len(list(Path(out).iterdir())) != len(SIZES) * count:
            raise SystemExit("results of vipsthumbnail are missing")
    return count / seconds


def phone(photo: Path, profile: Path, count: int) -> Row:
    first, *others = (
        [f"resize:width={side},height={side},{fit}", "upright", CRISP]
        for side, fit in SIZES.items()
    )
    with folder_of(phone_files(photo, profile), ".jpg", count) as folder:
        flags = ["--icc", "srgb", "--linear", "--strip=gps", "--quality", "85", *chain(*first)]
        for number, steps in enumerate(others):
            flags += ["--also", f"{folder.parent}/{number}: {'; '.join(steps)}"]
        run = time_filter(folder, *flags)
        if any(len(list((folder.parent / str(n)).iterdir())) != count for n in range(len(others))):
            raise SystemExit("results are missing")
        few = min(count, 4 * CORES)
        return run | {"peer": vips_rate(folder, few, "--linear"), "gamma": vips_rate(folder, few)}


def beside_opencv(
    files: list[Array],
    suffix: str,
    count: int,
    flags: Sequence[str],
    peer: Callable[[Array], Array],
    peer_files: int,
) -> Row:
    with folder_of(files, suffix, count) as folder:
        (out := folder.parent / "peer").mkdir()

        def one(index: int) -> None:
            image = cv2.imread(str(folder / f"{index % count}{suffix}"), cv2.IMREAD_UNCHANGED)
            cv2.imwrite(f"{out}/{index}{suffix}", peer(image), QUALITY if suffix == ".jpg" else [])

        return time_filter(folder, *flags) | {"peer": rate_of(one, peer_files * CORES)}


def nlmeans(photo: Path, count: int) -> Row:
    peer = partial(cv2.fastNlMeansDenoising, h=10)
    return beside_opencv(
        encode(frames(photo), ".jpg"), ".jpg", count, chain("nlmeans:h=10"), peer, 1
    )


def clahe(photo: Path, count: int) -> Row:
    def peer(image: Array) -> Array:
        planes = cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)
        planes[..., 0] = cv2.createCLAHE(2, (8, 8)).apply(planes[..., 0])
        return np.asarray(cv2.cvtColor(planes, cv2.COLOR_YCrCb2BGR))

    return beside_opencv(encode(frames(photo), ".jpg"), ".jpg", count, chain("clahe"), peer, 30)


def training_set(photo: Path, count: int) -> Row:
    def peer(image: Array) -> Array:
        return np.asarray(
            cv2.resize(image, (341, 256), interpolation=cv2.INTER_AREA)[16:240, 58:282]
        )

    steps = chain(
        "rgb", "resize:width=256,height=256,fit=outside,method=linear", "crop:width=224,height=224"
    )
    return beside_opencv(small_jpegs(photo), ".jpg", count, steps, peer, 400)


def plates(photo: Path, count: int) -> Row:
    dark, flat = (
        np.random.default_rng(0).poisson(level, (2048, 2048)).astype(np.uint16)
        for level in (100, 3000)
    )
    response = flat - dark.astype(np.float32)
    gain = response.mean() / response

    def peer(image: Array) -> Array:
        clean = cv2.medianBlur((image - dark.astype(np.float32)) * gain, 3)
        low, high = np.percentile(clean, [0.5, 99.5])
        return np.asarray(cv2.convertScaleAbs(np.maximum(clean - low, 0), alpha=255 / (high - low)))

    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/dark.npy", dark)
        np.save(f"{folder}/flat.npy", flat)
        steps = chain(
            f"calibrate:dark={folder}/dark.npy,flat={folder}/flat.npy", "median", "contrast"
        )
        files = by_pillow(micrographs(photo), "TIFF")
        return beside_opencv(files, ".tif", count, [*steps, "--type", "u8"], peer, 10)


def jobs_table(results: page.Results) -> str:
    titles = {
        "phone": ("12 MP phone JPEGs to three sizes", "`vipsthumbnail --linear`"),
        "nlmeans": ("`nlmeans` on 1080p JPEGs", "OpenCV"),
        "clahe": ("`clahe` on the same", "OpenCV"),
        "training_set": ("500x375 JPEGs to 224x224", "OpenCV"),
        "plates": ("2048² u16 TIFFs: calibrate, median, contrast", "OpenCV and NumPy"),
    }
    rows = [
        (job, results[name], results[name]["peer"], peer) for name, (job, peer) in titles.items()
    ]
    rows.insert(
        1,
        (
            "the same",
            results["phone"],
            results["phone"]["gamma"],
            "`vipsthumbnail`, not in linear light",
        ),
    )

    def figure(rate: float) -> str:
        return f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"

    return page.table(
        ["Job", "Files", "Sluice", "Peer on all cores", "Ratio", "Peer"],
        [
            (
                job,
                f"{run['images']:,}",
                f"**{figure(run['rate'])}**",
                figure(rate),
                figure(run["rate"] / rate),
                peer,
            )
            for job, run, rate, peer in rows
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a photograph to make the folders from")
    parser.add_argument("profile", type=Path, help="the ICC profile of Display P3")
    parser.add_argument("results", type=Path, help="what it already holds is not measured again")
    parser.add_argument("--cpu", action="store_true", help="few files, for the table without a GPU")
    arguments = parser.parse_args()
    jobs: dict[str, tuple[Callable[..., Row], int]] = {
        "phone": (partial(phone, profile=arguments.profile), 3000),
        "nlmeans": (nlmeans, 3000),
        "clahe": (clahe, 20_000),
        "training_set": (training_set, 80_000),
        "plates": (plates, 4000),
    }
    share = 100 if arguments.cpu else 1
    experiments = {
        name: partial(job, arguments.photo, count=count // share)
        for name, (job, count) in jobs.items()
    }
    results = page.measure(arguments.results, experiments)
    page.rewrite(
        page.DOCS / "performance.md", {"jobs-cpu" if arguments.cpu else "jobs": jobs_table}, results
    )
    print(jobs_table(results))


if __name__ == "__main__":
    main()
