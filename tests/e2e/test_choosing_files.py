"""--include, --exclude, --files-from, --suffix and --dry-run."""

from pathlib import Path

import numpy as np
import pytest
from pictures import files_in, load, noise, save
from programs import Server, require_stamps, run

NAMES = ["a.png", "B.PNG", "c.tif", "raw/d.png", "raw/deep/e.tif", "with space/a.png"]


@pytest.fixture
def tree(source: Path) -> Path:
    for seed, name in enumerate(NAMES):
        save(source / name, noise(4, 5, seed=seed))
    return source


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--include", "*.tif"], ["c.tif", "raw/deep/e.tif"]),
        (["--include", "*.png", "--exclude", "raw"], ["B.PNG", "a.png", "with space/a.png"]),
        (["--include", "c.*", "--include", "b.png"], ["B.PNG", "c.tif"]),
        (["--include", "raw/"], ["raw/d.png", "raw/deep/e.tif"]),
        (["--include", "./raw/*.tif"], ["raw/deep/e.tif"]),
        (["--include", "**/a.png"], ["a.png", "with space/a.png"]),
        (["--include", "raw/**/d.png"], ["raw/d.png"]),
        (["--include", "in/raw/deep"], ["raw/deep/e.tif"]),
        (["--exclude", "*.png", "--exclude", "raw/deep"], ["c.tif"]),
    ],
)
def test_patterns(server: Server, tree: Path, out: Path, flags, wanted):
    assert not server.filter(*flags, "in", "-o", out, cwd=tree.parent).stderr
    assert files_in(out) == wanted


def test_a_pattern_that_matches_nothing_is_named(server: Server, tree: Path, out: Path):
    said = server.filter(tree, "-o", out, "--include", "*.tif", "--include", "*.{jpg,png}").stderr
    assert said == "sluice: --include *.{jpg,png}: warning: a pattern chose no file\n"
    assert "no images found" in server.filter(tree, "-o", out, "--exclude", "*", status=1).stderr


def test_a_pattern_does_not_hide_a_lost_side_car(server: Server, tree: Path, out: Path):
    (tree / "c.tfw").write_text("1\n0\n0\n-1\n0\n0\n")
    for flags in (["--include", "*.tif"], ["--exclude", "raw"]):
        assert "(1 .tfw)" in server.filter(tree, "-o", out, *flags).stderr


@pytest.mark.parametrize(
    "text",
    [
        b"a.png\nwith space/a.png\n",
        b"\xef\xbb\xbfa.png\r\n\r\nwith space/a.png",
        b"a.png\rwith space/a.png\r",
        b"a.png\0with space/a.png\0",
        b'# chosen by eye\n  a.png \n"with space\\a.png",\n,\n./a.png\n',
        b"in\nin/a.png\nin/with space\nin/with space/a.png\n",
    ],
)
def test_a_list_as_people_save_it(server: Server, tree: Path, out: Path, text: bytes):
    (tree.parent / "list").write_bytes(text)
    assert not server.filter("in", "--files-from", "list", "-o", out, cwd=tree.parent).stderr
    assert files_in(out) == ["a.png", "with space/a.png"]
    assert np.array_equal(load(out / "with space/a.png"), load(tree / "with space/a.png"))


def test_listed_files_keep_their_paths(server: Server, tree: Path, out: Path):
    names = "in/raw/d.png\nin/raw/deep/e.tif\n"
    server.filter("--files-from", "-", "-o", out / "here", input=names, cwd=tree.parent)
    assert files_in(out / "here") == ["in/raw/d.png", "in/raw/deep/e.tif"]
    # Names that leave the current folder must not lead a result out of the output folder.
    names = f"../raw/d.png\n{tree}/raw/deep/e.tif\n"
    server.filter("--files-from", "-", "-o", out / "far", input=names, cwd=tree / "with space")
    assert files_in(out / "far") == ["d.png", "deep/e.tif"]


def test_faults_of_a_list(server: Server, tree: Path, out: Path):
    def said(text: bytes, *flags, status: int) -> str:
        (tree / "list").write_bytes(text)
        return server.filter("--files-from", "list", *flags, cwd=tree, status=status).stderr

    assert "gone.png: cannot read it" in said(b"gone.png\na.png\n", "-o", out, status=1)
    assert files_in(out) == ["a.png"]
    assert "left out a folder in the list" in said(b"raw\na.png\n", "-o", out, status=0)
    assert "no images found" in said(b"\n", "-o", out, status=1)
    assert "save it as UTF-8" in said("a.png\n".encode("utf-16"), "-o", out, status=2)
    assert "it is an image" in said((tree / "a.png").read_bytes(), "-o", out, status=2)
    assert "only input is the folder" in said(b"a.png", "a.png", "-o", out, status=2)
    before = (tree / "a.png").read_bytes()
    assert "would overwrite an input" in said(b"a.png", "-o", ".", "-f", "box", status=1)
    assert (tree / "a.png").read_bytes() == before
    assert "would overwrite an input" in said(b"a.png", "-o", out, "--trace", "list", status=2)
    assert "No such file" in server.filter("--files-from", out / "no", "-o", out, status=2).stderr


def test_suffix(server: Server, source: Path, out: Path):
    for name in ("a.b.png", "deep/cells.ome.tif"):
        save(source / name, noise())
    server.filter(source, "-o", out, "--suffix", "_small")
    assert files_in(out) == ["a.b_small.png", "deep/cells_small.ome.tif"]
    server.filter(source / "a.b.png", "-o", source, "--suffix=-2x", "--format", "jpg")
    assert (source / "a.b-2x.jpg").exists()
    assert "cannot hold a /" in server.filter(source, "-o", out, "--suffix", "/..", status=2).stderr
    one = [source / "a.b.png", "-o", out / "x.png", "--suffix", "_s"]
    assert "needs a folder" in server.filter(*one, status=2).stderr


def test_a_suffix_never_replaces_an_input(server: Server, source: Path):
    first, second = save(source / "a.png", noise()), save(source / "a_s.png", noise(seed=1))
    done = server.filter(first, second, "-o", source, "--suffix", "_s", status=1)
    assert "would overwrite an input" in done.stderr
    assert np.array_equal(load(second), noise(seed=1))


@pytest.mark.parametrize("dry", [[], ["--dry-run"]])
def test_an_original_beside_an_input_stays(server: Server, source: Path, dry: list[str]):
    require_stamps(source)
    save(source / "p/a.png", noise())
    original = save(source / "p/a_2.png", noise(seed=1))
    for inputs in (["--files-from", "-", "-o", "."], ["p/a.png", "-o", "p"]):
        done = server.filter(*inputs, "--suffix", "_2", *dry, input="p/a.png", cwd=source, status=1)
        assert "has not marked as its own" in done.stderr
    assert np.array_equal(load(original), noise(seed=1))


def test_a_dry_run_lists_what_the_run_then_writes(server: Server, tree: Path, out: Path):
    flags = [tree, "-o", out, "--exclude", "deep", "--suffix", "_s", "--format", "jpg"]
    timings = ["--timings", tree.parent / "t.csv"]
    # No server listens there, so the command cannot have used one.
    dry = run("sluice", "filter", "--server", f"unix:{tree}/none", *flags, *timings, "--dry-run")
    assert dry.returncode == 0, dry.stderr
    assert list(tree.parent.iterdir()) == [tree]
    server.filter(*flags)
    listed = dict(line.split("\t") for line in dry.stdout.splitlines())
    assert sorted(listed.values()) == [str(out / name) for name in files_in(out)]
    assert listed[str(tree / "c.tif")] == str(out / "c_s.jpg")

    (out / "c_s.jpg").unlink()
    again = server.filter(*flags, "--dry-run", "--skip-existing")
    assert again.stdout == f"{tree}/c.tif\t{out}/c_s.jpg\n"
    assert "1 to filter, 4 with a result already" in again.stderr


def test_a_dry_run_finds_what_would_fail(tree: Path, out: Path):
    def dry(*arguments):
        done = run("sluice", "filter", "--dry-run", *arguments)
        return done.returncode, done.stdout

    assert dry(tree, "-o", out, "-f", "gausian") == (2, "")
    assert dry(tree / "a.png", tree / "with space/a.png", "-o", out) == (2, "")
    assert dry(tree / "gone.png", "-o", out) == (1, "")
    assert dry(tree / "a.png", "-o", tree) == (1, "")
    assert dry(tree / "raw", "-o", f"{tree}/a.png/") == (2, "")
    odd = save(tree / "tab\there.png", noise())
    assert dry(odd, "-o", out)[1].count("\t") == 1


def test_without_a_step_the_pixels_stay(server: Server, tree: Path, out: Path):
    server.filter(tree / "a.png", "-o", out / "a.tif")
    assert np.array_equal(load(out / "a.tif"), load(tree / "a.png"))
