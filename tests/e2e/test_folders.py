"""Which files are taken, where their results go, and what happens to bad ones."""

import os
import re
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import files_in, load, noise, repeat, save
from programs import Server, run, serve


def test_a_tree_keeps_its_paths_and_others_are_skipped(
    server: Server, source: Path, out: Path
) -> None:
    names = ["a.png", "deep/er/B.PNG", "deep/scan.001"]
    for seed, name in enumerate(names):
        save(source / name, noise(seed=seed), format="PNG")
    (source / "link.png").symlink_to("a.png")
    (source / "notes.txt").write_text("not a picture")
    (source / "deep/loop").symlink_to(source)
    os.mkfifo(source / "pipe.png")
    os.mkfifo(source / "pipe")
    save(source / ".sluice-left-by-a-crash.part", noise(), format="PNG")

    done = server.filter(f"{source}/", "-o", out, "-f", "identity")
    assert "4 written, 0 failed, 4 skipped" in done.stdout
    assert files_in(out) == [*names, "link.png"]
    for seed, name in enumerate(names):
        assert np.array_equal(load(out / name), noise(seed=seed))


def test_a_named_file_is_always_tried(server: Server, source: Path, out: Path) -> None:
    (source / "notes.txt").write_text("not a picture")
    os.mkfifo(source / "pipe")
    bad = ["notes.txt", "pipe", "absent.png"]
    save(source / "sub/a.png", noise())
    done = server.filter(*bad, "sub/a.png", "-o", out, "-f", "box", status=1, cwd=source)
    assert sorted(line.split(": ")[1] for line in done.stderr.splitlines()) == sorted(bad)
    assert files_in(out) == ["a.png"]


def test_no_image_is_a_failure(server: Server, source: Path, out: Path) -> None:
    (source / "notes.txt").write_text("not a picture")
    assert "no images" in server.filter(source, "-o", out, "-f", "box", status=1).stderr


def test_pictures_that_cannot_be_read_are_named_by_kind(
    server: Server, source: Path, out: Path
) -> None:
    for name in ["a.HEIC", "b.heif", "._a.HEIC", "c.psd", "d.dcm", "e.jxr", "f.CR3", "g.mov"]:
        (source / name).write_bytes(bytes(64))
    kinds = "(1 DICOM, 2 HEIC, 1 JPEG XR, 1 Photoshop, 1 camera raw)"
    assert kinds in server.filter(source, "-o", out, "-f", "box", status=1).stderr
    save(source / "really-a-jpeg.heic", noise(), format="JPEG")
    assert kinds in server.filter(source, "-o", out, "-f", "box", "--quiet").stderr
    assert files_in(out) == ["really-a-jpeg.heic"]


def test_names_keep_their_bytes(server: Server, source: Path, out: Path) -> None:
    names = [os.fsdecode(b"caf\xe9.png"), "图.png", "a b.png", "two\nlines.png", "n" * 251 + ".png"]
    for name in names:
        save(source / name, noise())
    server.filter(source, "-o", out, "-f", "box")
    assert files_in(out) == sorted(names)


def test_names_are_plain_text_in_messages(server: Server, source: Path, out: Path) -> None:
    (source / os.fsdecode(b"\x1b[31m\n\xe9.png")).touch()
    (line,) = server.filter(source, "-o", out, "-f", "box", status=1).stderr.splitlines()
    assert r"\x1b[31m\x0a\xe9.png" in line


@pytest.mark.parametrize("place", [0, 4, 8])
def test_bad_files_fail_alone(server: Server, source: Path, out: Path, place: int) -> None:
    good = [save(source / f"{seed}.png", noise(seed=seed)) for seed in range(8)]
    bad = [source / "empty.jpg", source / "text.png"]
    bad[0].touch()
    bad[1].write_text("not a picture")
    done = server.filter(*good[:place], *bad, *good[place:], "-o", out, "-f", "identity", status=1)
    assert "8 written, 2 failed" in done.stdout
    assert all(f"{path}: " in done.stderr for path in bad)
    assert files_in(out) == [path.name for path in good]
    assert all(np.array_equal(load(out / path.name), load(path)) for path in good)


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "bmp", "ppm"])
def test_a_file_cut_short_is_refused(
    server: Server, source: Path, out: Path, extension: str
) -> None:
    whole = save(source / f"whole.{extension}", noise(64, 64, 3))
    whole.with_stem("cut").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    assert f"cut.{extension}: " in server.filter(source, "-o", out, "-f", "box", status=1).stderr
    assert files_in(out) == [whole.name]


def test_a_file_past_the_limit_is_not_read(source: Path, out: Path) -> None:
    save(source / "a.png", noise())
    with (source / "huge.png").open("wb") as sparse:
        sparse.truncate(1 << 40)
    with serve("--backend", "cpu") as server:
        done = server.filter(source, "-o", out, "-f", "box", status=1)
    assert f"huge.png: its {1 << 40} bytes are past the server's limit" in done.stderr
    assert files_in(out) == ["a.png"]


def test_a_failed_write_leaves_no_part(server: Server, source: Path, out: Path) -> None:
    save(source / "small.png", noise())
    save(source / "large.png", noise(200, 200, 3))

    def limit_files() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = server.filter(source, "-o", out, "-f", "identity", status=1, preexec_fn=limit_files)
    assert f"cannot write {out / 'large.png'}" in done.stderr
    assert files_in(out) == ["small.png"]
    done = server.filter(source, "-o", out, "-f", "identity", "--skip-existing")
    assert "1 written, 0 failed, 1 skipped" in done.stdout


def test_an_output_folder_inside_the_input_is_not_read(server: Server, source: Path) -> None:
    save(source / "sub/a.png", noise())
    for _ in range(2):
        server.filter(source, "-o", source / "out", "-f", "box")
    assert files_in(source) == ["out/sub/a.png", "sub/a.png"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("in -o in", 2),
        ("in -o alias", 2),
        ("in/a.png -o in", 1),
        ("in/a.png -o alias/.", 1),
        ("in/a.jpg in/a.png -o in --format png", 2),
        ("in -o .", 1),  # The result of in/in/a.png is in/a.png.
        ("links -o in", 1),
        ("in/a.png list.csv -o out --timings list.csv", 2),
    ],
)
def test_an_input_is_never_overwritten(
    server: Server, tmp_path: Path, arguments: str, status: int
) -> None:
    inputs = [save(tmp_path / name, noise()) for name in ("in/a.png", "in/a.jpg", "in/in/a.png")]
    inputs.append(save(tmp_path / "list.csv", noise(), format="PNG"))
    (tmp_path / "alias").symlink_to("in")
    save(tmp_path / "links/a.png", noise())
    (tmp_path / "links/b.png").symlink_to("../in/a.png")
    before = [path.read_bytes() for path in inputs]
    done = server.filter(*arguments.split(), "-f", "box", status=status, cwd=tmp_path)
    assert "input" in done.stderr
    assert [path.read_bytes() for path in inputs] == before


def test_a_result_may_lie_beside_its_input(server: Server, source: Path) -> None:
    server.filter(save(source / "a.jpg", noise()), "-o", source, "-f", "box", "--format", "png")
    assert files_in(source) == ["a.jpg", "a.png"]


@pytest.mark.parametrize(
    "arguments", ["one --format png", "one/a.png two/a.png", "two one/a.png --skip-existing"]
)
def test_two_inputs_never_share_a_result(server: Server, tmp_path: Path, arguments: str) -> None:
    for name in ("one/a.png", "one/a.bmp", "two/a.png"):
        save(tmp_path / name, noise())
    done = server.filter(*arguments.split(), "-o", "out", "-f", "box", status=2, cwd=tmp_path)
    assert re.search(r"out/a.png would be the result of one/a\.\w+ and \w+/a.png\n", done.stderr)
    assert not (tmp_path / "out").exists()


def test_hidden_files_and_side_cars(server: Server, source: Path, out: Path) -> None:
    images = [".hidden.png", ".store/a.png", "a.tif"]
    for name in images:
        save(source / name, noise())
    save(source / "a.tif.ovr", noise(), format="TIFF")
    save(source / "a.THM", noise(), format="JPEG")
    (source / "._a.tif").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X")
    for name in ("a.xmp", "a.tfw", "a", ".DS_Store"):  # The result of `a` would be a.png too.
        (source / name).write_text("not a picture")
    (source / "self").symlink_to("self")
    done = server.filter(source, "-o", out, "-f", "box", "--format", "png")
    assert "3 written, 0 failed, 8 skipped" in done.stdout
    assert files_in(out) == [name.replace(".tif", ".png") for name in images]


def test_a_full_disk_stops_the_run(server: Server, source: Path, out: Path) -> None:
    repeat(save(source / "a.bmp", noise(100, 100, 3)), 1500)
    out.mkdir()
    small_disk = [
        "unshare",
        "-Urm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=100k none "$0" && "$@"',
        out,
    ]
    if not shutil.which("unshare") or run(*small_disk, "true").returncode != 0:
        pytest.skip("a user cannot mount a file system here")
    command = server.command(source, "-o", out, "-f", "identity")
    done = run(
        *small_disk, "sh", "-c", '"$@"; echo "status $?"; stat -c "size %s" "$0"/*', out, *command
    )
    assert "status 1" in done.stdout
    assert "stopped, as the disk is full" in done.stderr
    assert done.stderr.count("No space left") < 1000
    assert set(re.findall(r"size (\d+)", done.stdout)) == {str((source / "a.bmp").stat().st_size)}
