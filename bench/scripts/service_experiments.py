"""The measurements of docs/performance.md: the whole service, each beside its baseline."""

import json
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from folders import DISTINCT, QUALITY, encode, folder_of, frames, in_parallel, rate_of
from service_programs import Server, echo, load, output_of, peak_mib_of_filter, serve, time_filter
from sluice_bench import Array, Row, run_bench

GAUSSIAN = ("-f", "gaussian:sigma=2")
BRIEF = ("--warmup=1", "--duration=2")


def jpeg_folder(photo: Path) -> Row:
    taps = np.random.default_rng(11).uniform(-0.5, 1, (11, 11)).astype(np.float32)
    taps /= taps.sum()
    dense = "kernel:taps=" + ";".join(" ".join(map(str, row)) for row in taps)
    files = encode(frames(photo), ".jpg")
    with folder_of(files, ".jpg", 20_000) as folder:

        def opencv(apply: Callable[[Array], Array], index: int) -> None:
            image = apply(cv2.imread(str(folder / f"{index}.jpg")))
            cv2.imwrite(str(folder.parent / f"{index}.jpg"), image, QUALITY)

        blur = partial(cv2.GaussianBlur, ksize=(0, 0), sigmaX=2)
        correlate = partial(cv2.filter2D, ddepth=-1, kernel=taps)
        results = {
            "file_bytes": np.mean([len(file) for file in files]),
            "opencv": rate_of(partial(opencv, blur), 1200),
            "opencv_dense": rate_of(partial(opencv, correlate), 400),
            "private": time_filter(folder, *GAUSSIAN),
            "dense": time_filter(folder, "-f", dense),
        }
        with serve() as server:
            return results | {"tcp": time_filter(folder, *GAUSSIAN, "--server", server.tcp)}


def png_folder(photo: Path) -> Row:
    images = frames(photo)
    blurred = in_parallel(lambda i: cv2.GaussianBlur(images[i], (0, 0), 2), DISTINCT)
    files = encode(images, ".png")

    def codec_alone(index: int) -> None:
        cv2.imdecode(files[index % DISTINCT], cv2.IMREAD_UNCHANGED)
        cv2.imencode(".png", blurred[index % DISTINCT])

    with folder_of(files, ".png", 4000) as folder:
        return {"opencv": rate_of(codec_alone, 600), "private": time_filter(folder, *GAUSSIAN)}


def codec_differences(photo: Path) -> Row:
    """Each codec's decoding of a JPEG, and its encoding of the same pixels."""
    stripes = np.zeros((1080, 1920, 3), np.uint8)
    red = np.arange(1920) // 4 % 2 == 0
    stripes[:, red, 2] = stripes[:, ~red, 0] = 255
    pictures = {
        "photograph": frames(photo)[0],
        "red and blue stripes": stripes,
        "noise": np.random.default_rng(2).integers(0, 256, stripes.shape, np.uint8),
    }

    def convert(server: Server, picture: Array, source: str, target: str) -> Array:
        with folder_of(encode([picture], f".{source}"), f".{source}", 1) as folder:
            flags = ["-f", "identity", "--format", target, "--server", server.unix]
            output_of("sluice", "filter", folder, "-o", folder.parent / "out", *flags)
            return np.fromfile(folder.parent / "out" / f"0.{target}", np.uint8)

    def pixels(file: Array) -> Array:
        return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR), np.int16)

    results = {}
    with serve() as gpu, serve("--codec=cpu") as cpu:
        for name, picture in pictures.items():
            decoded = [pixels(convert(server, picture, "jpg", "png")) for server in (gpu, cpu)]
            files = [convert(server, picture, "png", "jpg") for server in (gpu, cpu)]
            difference = np.abs(decoded[0] - decoded[1])
            results[name] = {
                "largest": int(difference.max()),
                "differing": float((difference > 0).mean()),
                "bytes": [len(file) for file in files],
                "errors": [float(np.abs(pixels(file) - picture).mean()) for file in files],
            }
    return results


def host_to_host() -> Any:
    """Many times, as the link's rate wanders on a shared host."""
    work = ["--n=16", "--h=2048", "--w=2048", "--k=11", "--iters=20"]
    return run_bench(*work, "--impl=variant4", "--lanes=" + ",".join(["1", "4"] * 9))


def at_seven_tenths(address: str, peak: Row, *flags: str) -> Any:
    rate = 0.7 * peak["images_per_s"]
    return load(address, *flags, f"--rate={rate:.0f}", "--warmup=1", "--duration=4")


def raw_frames() -> Row:
    results = {
        "device": run_bench("--device-query"),
        "echo_unix": echo("--unix", "--connections=8", "--seconds=1"),
        "echo_tcp": echo("--connections=8", "--seconds=2"),
    }
    with serve() as server:
        results["alone"] = load(server.unix, *BRIEF, "--concurrency=1")
        results["peak"] = load(server.unix, *BRIEF, "--concurrency=24")
        results["open"] = at_seven_tenths(server.unix, results["peak"])
        results["tcp"] = load(server.tcp, *BRIEF, "--concurrency=32", "--connections=8")
    return results


def jpeg_stream() -> Row:
    jpeg = "--encode=jpg"
    with serve() as server:
        results = {"alone": load(server.unix, jpeg, *BRIEF, "--concurrency=1")}
        results["alone_tcp"] = load(server.tcp, jpeg, *BRIEF, "--concurrency=1")
        results["peak"] = load(server.unix, jpeg, *BRIEF, "--concurrency=192")
        return results | {"open": at_seven_tenths(server.unix, results["peak"], jpeg)}


def beside_flood(server: Server, address: str, encoding: str) -> Row:
    """Two trickles of small images, measured from 2 s into a flood that outlasts them."""
    flood = ["--encode", encoding, "--concurrency=128", "--warmup=0", "--duration=6"]
    small = ["--size=256x256", "--rate=200", "--warmup=2", "--duration=3"]
    with ThreadPoolExecutor(3) as threads:
        runs = {"flood": threads.submit(load, address, *flood)}
        for name in ("jpg", "png"):
            runs[name] = threads.submit(load, server.tcp, *small, "--encode", name)
    return {name: run.result() for name, run in runs.items()}


def fairness() -> Row:
    with serve() as server:
        load(server.unix, "--encode=jpg", "--warmup=0", "--count=64", "--concurrency=32")
        return {
            "raw, shared memory": beside_flood(server, server.unix, "raw"),
            "JPEG, TCP": beside_flood(server, server.tcp, "jpg"),
            "PNG, TCP": beside_flood(server, server.tcp, "png"),
        }


def memory(photo: Path) -> Row:
    files = encode([frame[:512, :512].copy() for frame in frames(photo)], ".jpg")
    results = {}
    for count in (1000, 100_000):
        with folder_of(files, ".jpg", count) as folder, serve() as server:
            client = peak_mib_of_filter(folder, *GAUSSIAN, "--server", server.unix)
            results[str(count)] = {"client": client, "server": server.peak_mib()}
    return results


def timeline(lanes: int) -> Row:
    """The figures of a run, and the slices of its trace from 6 ms in the middle."""
    with serve(f"--lanes={lanes}") as server, tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        figures = load(server.unix, "--concurrency=24", "--duration=1", "--trace", trace)
        events = json.loads(trace.read_text())["traceEvents"]
    tracks = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    slices = sorted(
        (event["ts"] / 1e3, event["dur"] / 1e3, event["name"], int(track.split()[1]))
        for event in events
        if event["ph"] == "X" and (track := tracks[event["pid"], event["tid"]]).startswith("lane")
    )
    middle = slices[len(slices) // 2][0]
    shown = [(start - middle, *rest) for start, *rest in slices if -3 < start - middle < 6]
    return {"figures": figures, "slices": shown}


def experiments(photo: Path) -> dict[str, Callable[[], object]]:
    return {
        "host_to_host": host_to_host,
        "raw": raw_frames,
        "jpeg": jpeg_stream,
        "jpeg_folder": partial(jpeg_folder, photo),
        "png_folder": partial(png_folder, photo),
        "codecs": partial(codec_differences, photo),
        "fairness": fairness,
        "memory": partial(memory, photo),
        "timeline": lambda: {str(lanes): timeline(lanes) for lanes in (1, 4)},
    }
