"""`sluice load`: what it counts, and that its checks can fail."""

import io
import json
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from faulty_server import Answers, Fault, faulty
from pictures import noise, save
from PIL import Image
from programs import PATIENCE, Argument, Server, environment, run, serve, started

SMALL = ["--size", "64x48"]
ONE_BY_ONE = [*SMALL, "--concurrency", "1", "--count", "12"]

Figures = dict[str, Any]
Load = Callable[..., Figures]


@pytest.fixture
def load(server: Server, tmp_path: Path) -> Load:
    """By default without a warm-up. Gives its JSON, with `stdout` and `stderr` added."""

    def run_load(*flags: Argument, status: int = 0, fault: Fault | None = None) -> Figures:
        command = ["sluice", "load", "--json", tmp_path / "load.json", *flags]
        if "--warmup" not in flags:
            command += ["--warmup", "0"]
        if fault:
            with faulty(server.address, fault) as address:
                done = run(*command, "--server", address, "--connections", "1")
        else:
            done = run(*command, "--server", server.address)
        assert done.returncode == status, done.stderr
        figures = json.loads((tmp_path / "load.json").read_text())
        return {**figures, "stdout": done.stdout, "stderr": done.stderr}

    return run_load


def test_a_sweep_counts_every_image(load: Load) -> None:
    figures = load(*SMALL, "--concurrency", "1,4", "--count", "40", "--output-type", "f32")
    assert [level["concurrency"] for level in figures["levels"]] == [1, 4]
    assert (figures["errors"], figures["complete"]) == (0, True)
    assert figures["latency_ms"] == figures["levels"][-1]["latency_ms"]
    assert figures["levels"][0]["batch_sizes"] == {"1": 40}
    for level in figures["levels"]:
        rate = level["images_per_s"]
        assert level["images"] == sum(level["batch_sizes"].values()) == 40
        assert rate == pytest.approx(40 / level["seconds"])
        assert level["mpix_per_s"] == pytest.approx(rate * 64 * 48 / 1e6)
        assert level["input_gb_per_s"] == pytest.approx(rate * 64 * 48 * 3 / 1e9)
        assert level["output_gb_per_s"] == pytest.approx(4 * level["input_gb_per_s"])
        times = [level["latency_ms"][key] for key in ["p50", "p90", "p99", "p99.9", "max"]]
        assert times == sorted(times)
        assert 0 < level["stages_ms"]["kernel"]["mean"] < level["latency_ms"]["mean"]
        assert 0 < level["busy"]["kernel"] <= 1


def test_arrivals_follow_the_seed_and_the_rate(load: Load) -> None:
    flags = [*SMALL, "--rate", "1000,1000", "--duration", "0.2"]
    first, second = (level["images"] for level in load(*flags)["levels"])
    assert first == second == pytest.approx(200, abs=50)
    assert load(*flags, "--seed", "2")["images"] != first


@pytest.mark.parametrize(
    ("flags", "limit", "shared"),
    [
        ("--size 640x480 --output-type f32", {}, 12),
        ("--size 64x48 --encode png", {"SLUICE_SHARED_MIB": "8"}, 12),
        ("--size 64x48 --no-shared-memory", {}, 0),
        ("--size 640x480 -f resize:factor=2 --concurrency 2", {}, 12),  # In the second level.
    ],
)
def test_a_private_server_shares_memory(
    tmp_path: Path, flags: str, limit: dict[str, str], shared: int
) -> None:
    level = ["--concurrency", "4", "--count", "12", "--warmup", "0", "--verify"]
    file = tmp_path / "a.json"
    done = run("sluice", "load", *level, *flags.split(), "--json", file, env=environment(**limit))
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(file.read_text())["shared_memory"] == shared


def test_the_warm_up_is_verified_but_not_timed(load: Load) -> None:
    figures = load(*ONE_BY_ONE, "--warmup", "0.2", "--verify", fault=stall)
    assert figures["images"] == 12
    assert figures["verify"]["right"] == 13


def test_a_synthetic_jpeg_is_as_large_as_a_photograph(load: Load) -> None:
    figures = load("--encode", "jpg", "--images", "1", "--concurrency", "1", "--count", "1")
    assert figures["mean_input_bytes"] == pytest.approx(475_000, rel=0.05)


@pytest.mark.parametrize(
    "flags",
    [
        "--type f32 --channels 1 -f sobel",
        "--type i16 --channels 5",
        "--type u16 --channels 4 --encode png",
        "--encode jpg --quality 30 -f sharpen",
        "--encode jpg --format raw",
    ],
)
def test_right_results_pass(load: Load, flags: str) -> None:
    figures = load(*SMALL, "--concurrency", "3", "--count", "20", "--verify", *flags.split())
    assert figures["verify"] == {"right": 20, "wrong": 0, "unchecked": 0}


def fifth_changed(change: Callable[[bytes], bytes]) -> Fault:
    def fault(answers: Answers) -> Answers:
        for number, answer in enumerate(answers, 1):
            if number == 5:
                answer.image = change(answer.image)
            yield answer

    return fault


def last_sample_raised(levels: int) -> Fault:
    return fifth_changed(lambda pixels: pixels[:-1] + bytes([pixels[-1] + levels]))


def recoded(corner_raised_by: int) -> Fault:
    def recode(file: bytes) -> bytes:
        pixels = np.array(Image.open(io.BytesIO(file)))
        pixels[:16, :16] += corner_raised_by
        other = io.BytesIO()
        Image.fromarray(pixels).save(other, "JPEG", quality=92)
        return other.getvalue()

    return fifth_changed(recode)


def test_one_wrong_sample_is_found(load: Load) -> None:
    figures = load(*ONE_BY_ONE, "--verify", fault=last_sample_raised(3), status=1)
    assert figures["verify"] == {"right": 11, "wrong": 1, "unchecked": 0}
    assert figures["errors_by_status"] == {"wrong_result": 1}
    assert "synthetic image 5: channel 2 at x=63, y=47" in figures["stderr"]


@pytest.mark.parametrize(
    ("flags", "fault", "wrong"),
    [
        ("-f identity", last_sample_raised(1), 0),
        ("-f identity", last_sample_raised(2), 1),
        ("-f identity --tolerance 0", last_sample_raised(1), 1),
        ("--encode raw", fifth_changed(lambda pixels: pixels[:-3]), 1),
        ("--encode jpg", recoded(0), 0),
        ("--encode jpg", recoded(30), 1),
        ("--encode png", fifth_changed(lambda _: b""), 1),
    ],
)
def test_rounding_passes_and_damage_fails(load: Load, flags: str, fault: Fault, wrong: int) -> None:
    figures = load(*ONE_BY_ONE, "--verify", *flags.split(), fault=fault, status=wrong)
    assert figures["verify"] == {"right": 12 - wrong, "wrong": wrong, "unchecked": 0}


def test_endless_variants_are_counted_not_kept(load: Load) -> None:
    def vary(answers: Answers) -> Answers:
        for number, answer in enumerate(answers):
            pixels = bytearray(answer.image)
            pixels[number] ^= 1
            answer.image = bytes(pixels)
            yield answer

    flags = [*SMALL, "--concurrency", "1", "--count", "40", "--images", "1", "--verify"]
    assert load(*flags, fault=vary)["verify"] == {"right": 32, "wrong": 0, "unchecked": 8}


@pytest.mark.parametrize("encoding", ["raw", "jpg"])
def test_swapped_results_are_found(load: Load, encoding: str) -> None:
    def swap_first_two(answers: Answers) -> Answers:
        one, other = next(answers), next(answers)
        one.result.id, other.result.id = other.result.id, one.result.id
        yield from (one, other)
        yield from answers

    flags = [*SMALL, "--concurrency", "2", "--count", "12", "--verify", "--encode", encoding]
    assert load(*flags, fault=swap_first_two, status=1)["verify"]["wrong"] == 2


def stall(answers: Answers) -> Answers:
    time.sleep(0.4)
    yield from answers


def test_a_stall_counts_for_every_image_that_was_due(load: Load) -> None:
    flags = [*SMALL, "--rate", "200", "--duration", "0.1", "--max-in-flight", "1"]
    figures = load(*flags, "--max-p99", "250", fault=stall, status=1)
    assert figures["images"] > 10
    assert figures["latency_ms"]["p50"] > 290
    assert figures["errors"] == 0
    assert "past --max-p99 250" in figures["stderr"]


def test_a_p99_within_the_limit_passes(load: Load) -> None:
    assert load(*ONE_BY_ONE, "--max-p99", "1e6")["stderr"] == ""


def test_a_silent_server_ends_the_sweep_and_no_image_vanishes(load: Load) -> None:
    def silence(answers: Answers) -> Answers:
        yield from list(answers)

    flags = [*SMALL, "--rate", "1e5,10", "--count", "30", "--max-in-flight", "4"]
    figures = load(*flags, "--timeout", "0.3", fault=silence, status=3)
    assert figures["errors_by_status"] == {"unanswered": 4, "unsent": 26}
    assert figures["latency_ms"]["p50"] > 290
    assert (len(figures["levels"]), figures["complete"]) == (1, False)
    assert "no result came for 0.3 s" in figures["stderr"]


def test_ctrl_c_keeps_the_figures(server: Server, tmp_path: Path) -> None:
    busy = threading.Event()

    def tell(answers: Answers) -> Answers:
        for number, answer in enumerate(answers):
            if number == 3:
                busy.set()
            yield answer

    flags = [*SMALL, "--concurrency", "1,2", "--warmup", "0", "--duration", "60"]
    with (
        faulty(server.address, tell) as address,
        started(
            *["sluice", "load", "--server", address, *flags, "--json", tmp_path / "a.json"],
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as cli,
    ):
        assert busy.wait(PATIENCE)
        cli.send_signal(signal.SIGINT)
        assert cli.wait(PATIENCE) == -signal.SIGINT
    figures = json.loads((tmp_path / "a.json").read_text())
    assert figures["images"] >= 3
    assert (len(figures["levels"]), figures["complete"]) == (1, False)


@pytest.mark.parametrize(
    ("blow", "timeout", "cause"),
    [(signal.SIGKILL, "60", b"the server is gone"), (signal.SIGSTOP, "0.3", b"no result came")],
)
def test_a_dead_or_frozen_server_ends_the_run(
    tmp_path_factory: pytest.TempPathFactory, blow: signal.Signals, timeout: str, cause: bytes
) -> None:
    flags = ["--size", "640x480", "--concurrency", "8", "--duration", "60", "--timeout", timeout]
    flags += ["--retry-seconds", "0.5"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        serve("--backend", "cpu", listen=f"unix:{tmp_path_factory.mktemp('s')}/s") as doomed,
        started("sluice", "load", "--server", doomed.address, *flags, **pipes) as cli,
    ):
        assert cli.stdout
        cli.stdout.readline()
        doomed.process.send_signal(blow)
        assert cause in cli.communicate(timeout=PATIENCE)[1]
        assert cli.returncode == 3


def test_a_folder_with_a_bad_file(load: Load, source: Path) -> None:
    save(source / "below" / "good.png", noise())
    (source / "bad.jpg").write_text("not a picture")
    (source / "notes.txt").write_text("not a picture")
    figures = load("--input", source, "--concurrency", "1,2", "--count", "10", "--verify", status=1)
    assert figures["errors_by_status"] == {"not_an_image": 10}
    assert [(level["images"], level["errors"]) for level in figures["levels"]] == [(5, 5)] * 2
    assert "bad.jpg" in figures["stderr"]


def test_advice_names_the_flag_of_load(load: Load) -> None:
    figures = load(*ONE_BY_ONE, "--type", "f32", "--format", "png", status=1)
    assert "use --output-type" in figures["stderr"]


def test_the_page_stands_alone_and_keeps_text_as_text(load: Load, tmp_path: Path) -> None:
    name = "<script src=x>&amp;"
    save(tmp_path / name / "good.png", noise())
    (tmp_path / name / "<img src=y>.png").touch()
    flags = ["--input", tmp_path / name, "--concurrency", "1,2", "--count", "6"]
    load(*flags, "--report", tmp_path / "a.html", status=1)

    tags: list[str] = []
    texts: list[str] = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            tags.append(tag)
            assert not {"src", "href"} & dict(attrs).keys()

        def handle_data(self, data: str) -> None:
            texts.append(data)

    Reader().feed((tmp_path / "a.html").read_text())
    assert tags.count("svg") == 3, "the curve, and a histogram for each level"
    assert "kernel" in texts
    assert f"{name}/<img src=y>.png" in "".join(texts)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--concurrency 1,0", "--concurrency"),
        ("--rate nan", "--rate"),
        ("--rate 5 --concurrency 2", "excludes"),
        ("--count -1", "--count"),
        ("--size 1920", "WIDTHxHEIGHT"),
        ("--size 2000000000x2000000000", "2 GiB"),
        ("--size 8x8 --type f32 --encode jpg", "cannot hold"),
        ("--size 8x8 --output-type f32 --format jpg", "use --output-type"),
        ("--input .", "no images found"),
        ("--input absent", "No such file"),
        ("--json absent/a.json", "cannot write"),
        ("--size 8x8 -f gausian", "did you mean"),
    ],
)
def test_wrong_usage_names_its_cause(server: Server, source: Path, flags: str, cause: str) -> None:
    done = run("sluice", "load", "--server", server.address, *flags.split(), cwd=source)
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_report_names_its_date_versions_and_server(load, server, tmp_path):
    before = datetime.now(UTC).replace(microsecond=0)
    page = tmp_path / "load.html"
    figures = load(*ONE_BY_ONE, "--encode", "webp", "--report", page)
    assert before <= datetime.fromisoformat(figures["date"]) <= datetime.now(UTC)
    assert f"sluice {figures['version']}\n" == run("sluice", "--version").stdout
    assert figures["server"]["address"] == server.address
    assert 0 < figures["busy"]["cpu_codecs"] <= 1
    for text in (figures["stdout"], page.read_text()):
        for fact in (figures["date"], figures["version"], server.address, "decode + encode"):
            assert fact in text
