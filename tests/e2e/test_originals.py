"""No output replaces what the run reads, an original, or another output."""

import os
import subprocess
from pathlib import Path

import pytest
from pictures import files_in, noise, save
from programs import PATIENCE, environment, require_stamps, run


@pytest.fixture(autouse=True)
def _folder_with_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("in/day/a.png"), noise())


def contents():
    return {name: Path(name).read_bytes() for name in files_in(Path())}


def refused(server, arguments, status, command="filter"):
    before = contents()
    done = run("sluice", command, "--server", server.address, "-f", "box", *arguments.split())
    assert done.returncode == status, done.stderr
    assert before.items() <= contents().items()
    return done.stderr


@pytest.mark.parametrize(
    "links",
    [
        "mv in/day raw; mkdir in/day out; ln -s ../../raw/a.png in/day; ln -s ../raw out/day",
        "mkdir -p out/day; ln in/day/a.png out/day",
        "mkdir -p out/day; ln -s ../../in/day/a.png out/day",
        "mkdir out; ln -s ../in/day out",
        # The input that would be replaced is another one, at the end of two links.
        "mkdir -p out/day; cp in/day/a.png out/day; ln -s out/day/a.png l; ln -s ../l in/z.png",
    ],
)
@pytest.mark.parametrize("flag", ["", "--skip-existing"])
def test_links_lead_no_result_onto_an_input(server, links, flag):
    subprocess.run(["sh", "-ec", links], check=True)
    assert "would overwrite an input" in refused(server, f"in -o out {flag}", 1)


@pytest.mark.parametrize("reader", ["-f kernel:file=", "--recipe ", "--token-file "])
@pytest.mark.parametrize(
    "writer",
    [
        "filter in -o out --timings",
        "filter in -o out --trace",
        "load --count=1 --json",
        "load --count=1 --report",
        "load --count=1 --trace",
    ],
)
def test_no_report_replaces_a_small_file(server, reader, writer):
    Path("read.csv").write_text("box" if "recipe" in reader else "1")
    os.link("read.csv", "same.csv")
    command, _, flags = writer.partition(" ")
    assert "overwrite an input" in refused(server, f"{flags} same.csv {reader}read.csv", 2, command)


@pytest.mark.parametrize(
    ("flags", "status"),
    [("in -o out", 1), ("in/day/a.png -o out/day/a.png", 1), ("in --preview out/day/a.png", 2)],
)
def test_no_picture_replaces_a_kernel(server, flags, status):
    save(Path("out/day/a.png"), noise(3, 3))
    Path("out/r.txt").write_text("kernel:file=day/a.png")
    assert "overwrite an input" in refused(server, f"{flags} --recipe out/r.txt", status)


def test_no_report_replaces_a_picture_that_cannot_be_read(server):
    Path("in/bad.png").write_text("damaged")
    assert "overwrite an input" in refused(server, "in -o out --trace in/bad.png", 2)
    assert "overwrite an input" in refused(server, "--input in --json in/bad.png", 2, "load")


@pytest.mark.parametrize(
    ("flags", "stream", "mode", "status"),
    [("- -o in/day/a.png", "stdin", "rb", 1), ("in/day/a.png -o -", "stdout", "r+b", 2)],
)
def test_a_redirection_is_a_file_too(server, flags, stream, mode, status):
    before = contents()
    with Path("in/day/a.png").open(mode) as file:
        command = server.command("-f", "box", *flags.split())
        done = subprocess.run(command, env=environment(), timeout=PATIENCE, **{stream: file})
    assert (done.returncode, contents()) == (status, before)


def test_two_outputs_are_never_one_file(server):
    assert "name of a result" in refused(server, "in -o out --trace out/./day/a.png", 2)
    Path("t.json").write_text("[]")
    os.link("t.json", "u.json")
    assert "two reports" in refused(server, "in -o out --timings t.json --trace u.json", 2)
    save(Path("in/night/a.png"), noise(seed=1))
    Path("out/day").mkdir()
    Path("out/night").symlink_to("day")
    for flag in ("", "--skip-existing"):
        assert "already that of another input" in refused(server, f"in -o out {flag}", 1)


def test_originals_in_an_output_folder_inside_the_input(server):
    require_stamps(Path())
    save(Path("in/a.png"), noise(seed=1))
    assert "move that file away" in refused(server, "in -o in/day", 1)
    assert "move that file away" in refused(server, "in -o in/day/. --preview in/day/a.png", 2)
    assert "left out the pictures in the output" in refused(server, "in -o in/day --format bmp", 0)


def test_the_same_command_twice(server):
    require_stamps(Path())
    flags = "in -o in/out -f box --preview in/out/sheet.png --timings in/t.csv"
    for _ in range(2):
        done = server.filter(*flags.split())
        assert (done.stdout.startswith("1 written, 0 failed"), done.stderr) == (True, "")
    # Results that have lost their stamps, as in a copy, are known by their bytes.
    os.removexattr("in/out/day/a.png", "user.sluice")
    assert server.filter(*flags.split()).stdout.startswith("1 written, 0 failed")


def test_a_result_that_was_edited_in_place_is_an_original(server):
    source = Path("in")
    save(source / "a.png", noise())
    server.filter(source, "-o", source / "small", "-f", "box")
    require_stamps(source)
    edited = save(source / "small/a.png", noise(seed=9)).read_bytes()
    server.filter(source, "-o", source / "small", "-f", "box", status=1)
    assert (source / "small/a.png").read_bytes() == edited
