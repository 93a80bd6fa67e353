"""What `sluice` prints, and its timings files."""

import csv
import json
import os
import pty
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from pictures import noise, repeat, save
from programs import Server, environment, run, started

STAGES = ["read", "receive", "wait", "decode", "queue", "kernel", "encode", "send", "write"]


def test_version_and_help() -> None:
    assert re.fullmatch(r"sluice \d+\.\d+\.\d+\n", run("sluice", "--version").stdout)
    done = run("sluice", "filter", "--help")
    assert done.returncode == 0
    assert "--skip-existing" in done.stdout
    assert run("sluice").returncode == 2
    assert run("sluice", "fitler").returncode == 2


def test_filters(server: Server) -> None:
    everything = run("sluice", "filters").stdout
    assert {"gaussian", "box", "kernel"} <= set(re.findall(r"^\w+", everything, re.MULTILINE))
    assert run("sluice", "filters", "--server", server.address).stdout == everything

    one = run("sluice", "filters", "box").stdout
    assert "size=3" in one
    assert "scale=1" in one
    assert "gaussian" not in one
    done = run("sluice", "filters", "gausian")
    assert done.returncode == 2
    assert "did you mean 'gaussian'" in done.stderr


def test_info(server: Server) -> None:
    text = run("sluice", "info", "--server", server.address).stdout
    assert re.search(r"^back end +(cpu|cuda) \(.+\)$", text, re.MULTILINE)
    assert re.search(r"^implementations +auto, ", text, re.MULTILINE)
    assert re.search(r"^  max_file_bytes +[1-9]", text, re.MULTILINE)


def test_summary(server: Server, source: Path, out: Path) -> None:
    repeat(save(source / "a.png", noise(500, 400)), 10)
    done = server.filter(source, "-o", out, "-f", "box")
    assert done.stderr == ""
    assert done.stdout.startswith("10 written, 0 failed, 0 skipped\n")
    ((images, megapixels),) = re.findall(r"([\d.]+) images/s, ([\d.]+) MPix/s", done.stdout)
    assert float(megapixels) == pytest.approx(float(images) * 0.2, abs=0.1)
    rows = re.findall(r"^(\w+)(?: +\d+\.\d+){3}$", done.stdout, re.MULTILINE)
    assert [stage for stage in rows if stage not in ("upload", "download")] == STAGES
    assert re.search(r"^Bottleneck: \w+", done.stdout, re.MULTILINE)


def test_quiet_keeps_only_warnings_and_failures(server: Server, source: Path, out: Path) -> None:
    save(source / "alpha.png", noise(8, 8, 4))
    (source / "empty.png").touch()
    done = server.filter(source, "-o", out, "-f", "box", "--format", "jpg", "--quiet", status=1)
    assert done.stdout == ""
    warning, failure = sorted(done.stderr.splitlines())
    assert warning.startswith(f"sluice: {source / 'alpha.png'}: warning: ")
    assert failure.startswith(f"sluice: {source / 'empty.png'}: ")


@pytest.mark.parametrize("flags", [[], ["--quiet"]])
def test_progress_bar_on_a_terminal(
    server: Server, source: Path, out: Path, flags: list[str]
) -> None:
    repeat(save(source / "a.png", noise()), 20)
    ours, theirs = pty.openpty()
    command = server.command(source, "-o", out, "-f", "box", *flags)
    uninstalled_locale = environment(LC_ALL="xx_XX.UTF-8")
    shown = b""
    with started(*command, stdout=subprocess.DEVNULL, stderr=theirs, env=uninstalled_locale) as cli:
        os.close(theirs)
        with suppress(OSError):  # A terminal's end is an error.
            while block := os.read(ours, 4096):
                shown += block
        os.close(ours)
        assert cli.wait() == 0
    if flags:
        assert shown == b""
    else:
        assert re.search(rb"\[=+> *\] \d+%.* 20/20", shown)
        assert shown.endswith(b"\r\x1b[K")


def test_timings_json(server: Server, source: Path, out: Path) -> None:
    save(source / os.fsdecode(b'caf\xe9 "1".png'), noise(24, 32, 3))
    (source / "empty.png").touch()
    timings = out / "times.json"
    server.filter(source, "-o", out, "-f", "box", "-f", "sobel", "--timings", timings, status=1)
    good, bad = sorted(json.loads(timings.read_text()), key=lambda row: row["name"])
    assert good["name"] == rf'{source}/caf\xe9 "1".png'
    shape = [good[key] for key in ("width", "height", "channels", "type")]
    assert (good["status"], shape, good["batch_size"]) == ("ok", [32, 24, 3, "u8"], 1)
    assert len(good["implementations"]) == 2
    assert all(good[f"{stage}_ms"] > 0 for stage in STAGES)
    assert (bad["status"], bad["width"], bad["write_ms"]) == ("not_an_image", None, None)
    assert bad["message"]


def test_timings_csv(server: Server, source: Path, out: Path) -> None:
    repeat(save(source / "many/a.png", noise()), 600)  # More rows than one write holds.
    odd = [save(source / name, noise()).name for name in ("=1+1.png", 'a,"b"\n.png')]
    timings = out / "times.csv"
    server.filter("many", *odd, "-o", out, "-f", "box", "--timings", timings, cwd=source)
    with timings.open(newline="") as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert len(rows) == 602
    assert {"'=1+1.png", r'a,"b"\x0a.png', "many/a.png"} <= rows.keys()
    assert all(row["width"] == "32" and float(row["write_ms"]) > 0 for row in rows.values())


@pytest.mark.parametrize(
    ("target", "cause"),
    [("pipe", "not a regular file"), ("a.png", "overwrite an image"), ("same", "two reports")],
)
def test_a_report_replaces_nothing_else(
    server: Server, tmp_path: Path, target: str, cause: str
) -> None:
    os.mkfifo(tmp_path / "pipe")
    picture = save(tmp_path / "a.png", noise()).read_bytes()
    reports = ["--json", tmp_path / target, "--trace", tmp_path / "same"]
    done = run("sluice", "load", "--server", server.address, "--size=8x8", "--count=1", *reports)
    assert done.returncode == 2
    assert cause in done.stderr
    assert (tmp_path / "pipe").is_fifo()
    assert (tmp_path / "a.png").read_bytes() == picture


def test_a_report_follows_a_link(server: Server, source: Path, out: Path) -> None:
    real, link = out.with_name("real.json"), out.with_name("link.json")
    real.write_text("old")
    link.symlink_to(real)
    server.filter(save(source / "a.png", noise()), "-o", out, "-f", "box", "--timings", link)
    assert link.is_symlink()
    assert len(json.loads(real.read_text())) == 1


def test_a_mistyped_command_is_named() -> None:
    done = run("sluice", "filtr", "photos", "-o", "out")
    assert done.returncode == 2
    assert done.stderr == "sluice: unknown command 'filtr'; did you mean 'filter'? (see --help)\n"
    assert "choose from filter, load, filters, info, health" in run("sluice", "photos").stderr
    assert run("sluice", "--bogus").stderr.count("sluice:") == 1


def test_a_parameter_apart_from_its_filter_gets_a_warning(
    server: Server, source: Path, out: Path
) -> None:
    save(source / "a=1.png", noise())
    done = server.filter("a=1.png", "-o", out, "-f", "gaussian", "sigma=2", status=1, cwd=source)
    assert done.stderr.startswith("sluice: warning: 'sigma=2' is taken for a file; parameters go")
    assert done.stderr.count("warning") == 1
