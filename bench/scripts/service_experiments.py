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
from folder_experiments import GAUSSIAN, KINDS, time_folder
from folders import QUALITY, encode, folder_of, frames, rate_of
from service_programs import Server, echo, load, peak_mib_of_filter, serve, time_filter
from sluice_bench import Row, run_bench

BRIEF = ("--warmup=1", "--duration=2")


def jpeg_folder(photo: Path) -> Row:
    taps = np.random.default_rng(11).uniform(-0.5, 1, (11, 11)).astype(np.float32)
    taps /= taps.sum()
    dense = "kernel:taps=" + ";".join(" ".join(map(str, row)) for row in taps)
    files = encode(frames(photo), ".jpg")
    with folder_of(files, ".jpg", 30_000) as folder:

        def opencv(index: int) -> None:
            image = cv2.filter2D(cv2.imread(str(folder / f"{index}.jpg")), -1, taps)
            cv2.imwrite(str(folder.parent / f"{index}.jpg"), image, QUALITY)

        results = {"opencv_dense": rate_of(opencv, 400), "dense": time_filter(folder, "-f", dense)}
        with serve() as server:
            return results | {"tcp": time_filter(folder, *GAUSSIAN, "--server", server.tcp)}


def png_alone() -> Row:
    results = {}
    for name, flags in {"gpu": (), "cpu": ("--codec=cpu",)}.items():
        with serve(*flags) as server:
            results[name] = load(server.unix, "--encode=png", *BRIEF, "--concurrency=1")
    return results


def start(photo: Path) -> Row:
    """Short runs, with and without the GPU in turn. The medians count."""
    files = encode(frames(photo), ".jpg")
    results = {}
    for count in (1, 100, 500, 700, 1500):
        with folder_of(files, ".jpg", count) as folder:
            turns = [
                [
                    time_filter(folder, *GAUSSIAN, "--impl", impl)["seconds"]
                    for impl in ("auto", "cpu")
                ]
                for _ in range(3 if count < 1000 else 1)
            ]
        results[str(count)] = np.median(turns, axis=0).tolist()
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
        **{f"folder_{name}": partial(time_folder, kind, photo) for name, kind in KINDS.items()},
        "start": partial(start, photo),
        "png_alone": png_alone,
        "fairness": fairness,
        "memory": partial(memory, photo),
        "timeline": lambda: {str(lanes): timeline(lanes) for lanes in (1, 4)},
    }
