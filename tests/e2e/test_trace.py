"""`--trace`, as a viewer would read it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from faulty_server import Answers, faulty
from pictures import noise, save
from programs import Server, run

Slice = dict[str, Any]


def tracks_of(path: Path) -> dict[tuple[str, str], list[Slice]]:
    """By the names of process and thread. Checks that slices nest, or a viewer would drop them."""
    events = json.loads(path.read_text())["traceEvents"]
    processes = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    threads = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[processes[event["pid"]], threads[event["tid"]]].append(event)
    for slices in tracks.values():
        ends: list[float] = []
        for one in sorted(slices, key=lambda one: (one["ts"], -one["dur"])):
            ends = [end for end in ends if end > one["ts"]]
            assert all(one["ts"] + one["dur"] <= end for end in ends)
            ends.append(one["ts"] + one["dur"])
    return tracks


def test_filter_draws_each_image_and_batch(server: Server, source: Path, out: Path) -> None:
    names = [f'{number} "quoted" \\.png' for number in range(20)]
    for name in names:
        save(source / name, noise())
    server.filter(source, "-o", out, "-f", "box", "--trace", out / "trace.json")

    tracks = tracks_of(out / "trace.json")
    images = [one for key, slices in tracks.items() if key[0] == "Images" for one in slices]
    drawn = [Path(one["args"]["name"]).name for one in images if one["name"] == "image"]
    assert sorted(drawn) == sorted(names)
    counts = Counter(one["name"] for one in images)
    assert counts["decode"] == counts["lane"] == counts["encode"] == 20
    kernels = [one for key, slices in tracks.items() if "kernel" in key[1] for one in slices]
    assert sum(one["args"]["batch_size"] for one in kernels) == 20


def test_the_trace_never_replaces_an_input(server: Server, source: Path, out: Path) -> None:
    image = save(source / "a.png", noise())
    done = server.filter(image, "-o", out, "-f", "box", "--trace", image, status=2)
    assert "would overwrite an input" in done.stderr


def spans_of_two_gpus(number: int) -> Iterator[dict[str, Any]]:
    """Pairs of images share a batch of two bands. Both GPUs work at the same times, on lane 0."""

    def span(stage: str, start: int, length: int, **where: int) -> dict[str, Any]:
        times = {
            "start_ns": (1000 + number // 4 * 100 + start) * 1000,
            "duration_ns": length * 1000,
        }
        return {"stage": f"STAGE_{stage}", "device": number // 2 % 2, **times, **where}

    yield span("DECODE", 0, 10)
    for band in range(2):
        for step, stage in enumerate(["UPLOAD", "KERNEL", "DOWNLOAD"]):
            yield span(stage, 10 + 10 * (band + step), 10, lane=0)
    if number % 2:
        yield span("ENCODE", 50, 10)


def test_bands_gpu_codecs_and_several_gpus(server: Server, tmp_path: Path) -> None:
    def retime(answers: Answers) -> Answers:
        for number, answer in enumerate(answers):
            answer.result.ClearField("spans")
            for span in spans_of_two_gpus(number):
                answer.result.spans.add(**span)
            yield answer

    flags = ["--size", "8x8", "--warmup", "0", "--count", "8", "--concurrency", "1"]
    files = ["--trace", tmp_path / "trace.json", "--json", tmp_path / "load.json"]
    with faulty(server.address, retime) as address:
        done = run("sluice", "load", "--server", address, *flags, *files)
    assert "8 decoded and 4 encoded on the GPU" in done.stdout

    tracks = tracks_of(tmp_path / "trace.json")
    on_each = {
        "decode": 2,
        "encode": 2,
        "lane 0 upload": 4,
        "lane 0 kernel": 4,
        "lane 0 download": 4,
    }
    assert {key: len(slices) for key, slices in tracks.items() if key[0] != "Images"} == {
        (gpu, name): count for gpu in ["GPU 0", "GPU 1"] for name, count in on_each.items()
    }
    figures = json.loads((tmp_path / "load.json").read_text())
    busy_us = {
        name: round(share * figures["seconds"] * 1e6) for name, share in figures["busy"].items()
    }
    assert busy_us == {
        "gpu_decode": 20,
        "upload": 40,
        "kernel": 40,
        "download": 40,
        "gpu_encode": 20,
    }
