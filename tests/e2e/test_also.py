"""--also makes several results of one upload, and keeps every promise of -o for each."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from faulty_server import faulty
from pictures import files_in, load, noise, save
from PIL import Image
from programs import (
    Server,
    coded_on_gpu,
    environment,
    require_gpu,
    require_stamps,
    run,
    serve,
    succeed,
)

HALF = "resize:factor=0.5"


def contents(folder: Path) -> dict[str, bytes]:
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


@pytest.fixture
def photos(source: Path, tmp_path: Path, monkeypatch) -> Path:
    monkeypatch.chdir(tmp_path)
    save(source / "a.jpg", noise(40, 60))
    save(source / "b.png", noise(30, 20))
    return source


@pytest.mark.parametrize("private", [False, True])
def test_each_result_is_that_of_a_separate_command(server: Server, photos: Path, private):
    picture = Image.fromarray(noise(300, 320))
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "An artist"
    picture.save(photos / "turned.jpg", exif=exif)
    picture.convert("CMYK").save(photos / "print.tif")
    picture.convert("P").save(photos / "palette.png")
    np.save(photos / "array.npy", noise(20, 30).astype("f4") / 255)
    start = ["sluice", "filter", "in", "--border", "wrap", "-q"]
    start += ["--impl", "cpu"] if private else ["--impl", "cpu", "--server", server.address]
    separate = {
        "main": ["-f", "sharpen"],
        "webp": ["-f", HALF, "-f", "box", "--format", "webp", "--type", "u8", "--strip"],
        "same": [],
        "taps": ["-f", "kernel:taps=1 2; -1 0;1 1,normalize=1", "-f", HALF, "--suffix", "_t"],
        "jpeg": ["--format", "jpg", "--type", "u8", "--quality", "30", "--progressive"],
    }
    for name, flags in separate.items():
        quality = [] if "--quality" in flags else ["--quality", "70"]
        succeed(*start, "-o", f"alone/{name}", *flags, *quality)
    succeed(
        *[*start, "-o", "all/main", "-f", "sharpen", "--quality", "70"],
        *["--also", f"all/webp: {HALF}; box --format WEBP --type=u8 --strip"],
        *["--also", "all/same:"],
        *["--also", f"all/taps:kernel:taps=1 2; -1 0;1 1,normalize=1 ; {HALF}; --suffix '_t'"],
        *["--also", " all/jpeg/ : --format jpg --type u8 --quality 30 --progressive"],
    )
    assert len(files_in(Path("all"))) == 30
    assert contents(Path("all")) == contents(Path("alone"))


def test_an_image_is_read_and_decoded_once_unless_results_need_it_otherwise(server, photos):
    Image.fromarray(noise()).convert("CMYK").save(photos / "print.tif")
    also = ["--also", "png: --format png", "--also", f"half: {HALF}"]
    said = server.filter("in", "-o", "out", *also, "--timings", "times.json").stdout
    assert said.startswith("9 written, 0 failed")
    rows = json.loads(Path("times.json").read_text())
    assert all(Path(row["result"]).exists() for row in rows)
    assert len({row["result"] for row in rows}) == 9
    for name, decodings in [("in/a.jpg", 1), ("in/b.png", 1), ("in/print.tif", 2)]:
        own = [row for row in rows if row["name"] == name]
        counts = [
            sum(row[f"{s}_ms"] is not None for row in own) for s in ("read", "decode", "write")
        ]
        assert counts == [1, decodings, 3]


def test_a_crop_leaves_the_whole_image_to_the_next_result(server: Server, photos: Path):
    pixels = noise(200, 300)
    tifffile.imwrite("tiled.tif", pixels, tile=(32, 32), compression="zlib")
    server.filter("tiled.tif", "-o", "out/", "-f", "crop:width=9,height=9", "--also", "whole:")
    assert np.array_equal(tifffile.imread("whole/tiled.tif"), pixels)


def test_results_share_pixels_that_lie_on_a_gpu(server: Server, photos: Path):
    require_gpu()
    for number in range(4):
        pixels = noise(600, 800, 3, seed=number) // 8
        save(photos / f"{number}.jpg", pixels, progressive=number == 3)
        save(photos / f"p{number}.png", pixels)
    wanted = {
        "crop:x=5,y=7,width=400,height=300": lambda x: x[7:307, 5:405],
        "rotate:ccw=90 --format bmp": np.rot90,
        "channels:pick=2 1 0": lambda x: x[..., ::-1],
    }
    first, *others = wanted
    also = [word for n, chain in enumerate(others, 1) for word in ("--also", f"{n}: {chain}")]
    names = ["--include", "[0-9].jpg", "--include", "p*"]
    said = server.filter("in", *names, "-o", "0", "-f", first, "--format", "png", *also).stdout
    assert min(coded_on_gpu(said)) > 0
    for number, equivalent in enumerate(wanted.values()):
        results = list(Path(str(number)).iterdir())
        assert len(results) == 8
        for result in results:
            (original,) = photos.glob(f"{result.stem}.*")
            assert abs(load(result) - equivalent(load(original)).astype(int)).max() <= 1


def test_a_result_fails_alone(server: Server, photos: Path):
    (photos / "cut.jpg").write_bytes((photos / "a.jpg").read_bytes()[:-400])
    also = ["--also", "vast: resize:factor=9000", "--also", f"half: {HALF}"]
    done = server.filter("in", "-o", "out", "-f", "crop:width=50,height=35", *also, status=1)
    assert done.stdout.startswith("3 written, 6 failed")
    assert "in/b.png -> out/b.png: " in done.stderr
    assert "in/cut.jpg -> half/cut.jpg: " in done.stderr
    assert [files_in(Path(name)) for name in ("out", "vast")] == [["a.jpg"], []]
    assert load(Path("half/b.png")).shape[:2] == (15, 10)


def test_results_that_fit_no_pool_together_still_come(photos: Path):
    for number in range(6):
        save(photos / f"{number}.bmp", noise(400, 400))
    also = [word for n in range(16) for word in ("--also", f"{n}: box")]
    with serve("--backend=cpu", "--pool-mib=2", "--large-mib=24") as small:
        assert small.filter("in", "-o", "out", "-f", "box", *also).stdout.startswith("136 written")
        assert contents(Path("15")) == contents(Path("out"))
        said = small.filter(
            "in/0.bmp", "-o", "o/", "--also", "big: resize:factor=9", status=1
        ).stderr
        assert "big/0.bmp: " in said
        assert "(--large-mib)" in said
        assert files_in(Path("o")) == ["0.bmp"]


def test_skip_existing_makes_only_what_is_missing(server: Server, photos: Path):
    require_stamps(photos)
    server.filter("in", "-o", "half", "-f", HALF)
    before = Path("half/a.jpg").stat()
    Path("half/b.png").write_bytes(b"")
    command = ["in", "-o", "out", "--also", f"half: {HALF}", "--skip-existing"]
    listed = server.filter(*command, "--dry-run")
    assert sorted(listed.stdout.split()[1::2]) == ["half/b.png", "out/a.jpg", "out/b.png"]
    assert not Path("out").exists()
    done = server.filter(*command)
    assert done.stdout.startswith("3 written, 0 failed, 1 skipped")
    assert "another chain" not in done.stderr
    assert Path("half/a.jpg").stat().st_ino == before.st_ino

    Path("half/a.jpg").unlink()
    assert run("sluice", "filter", *command).stdout.startswith("1 written, 0 failed, 3 skipped")
    assert load(Path("half/a.jpg")).shape[:2] == (20, 30)
    said = server.filter("in", "-o", "out", "--also", "half: box", "--skip-existing").stderr
    assert "delete half/a.jpg" in said
    assert "delete out/" not in said


def test_folders_inside_the_input_are_not_read_and_keep_their_originals(server, photos):
    require_stamps(photos)
    command = ["in", "-o", "in/out", "--also", f"in/half: {HALF}"]
    for _ in range(2):
        assert server.filter(*command).stdout.startswith("4 written, 0 failed")
    Path("in/half/a.jpg").unlink()
    save(photos / "half/a.jpg", noise(5, 5))
    said = server.filter(*command, status=1).stderr
    assert "in/half/a.jpg would overwrite a file inside an input folder" in said
    assert load(photos / "half/a.jpg").shape[:2] == (5, 5)


def test_no_result_replaces_a_file_that_the_run_reads(server: Server, photos: Path):
    Path("k").mkdir()
    save(Path("k/b.png"), np.full((3, 3), 9, np.uint8))
    before = contents(Path("k")), contents(photos)
    said = server.filter(
        "in/b.png", "-o", "b.png", "--also", "k: kernel:file=k/b.png", "--also", "in:", status=1
    ).stderr
    assert said.count("would overwrite an input") == 2
    assert (contents(Path("k")), contents(photos)) == before
    assert Path("b.png").exists()


def test_results_share_a_folder_by_their_suffixes(server: Server, photos: Path):
    command = ["in", "-o", "out", "--also", f"./out/: {HALF} --suffix _s"]
    server.filter(*command)
    assert files_in(Path("out")) == ["a.jpg", "a_s.jpg", "b.png", "b_s.png"]
    save(photos / "a_s.jpg", noise())
    said = server.filter(*command, status=2).stderr
    assert "out/a_s.jpg would be the result of" in said
    assert "nothing was done" in said


def test_side_cars_follow_each_result(server: Server, photos: Path):
    (photos / "a.jgw").write_text("2\n0\n0\n-2\n1000\n5000\n")
    (photos / "a.xmp").write_text("<x/>")
    also = ["--also", f"half: {HALF}", "--also", "bare: --strip"]
    server.filter("in", "-o", "out", "--side-cars", "--include", "a.*", *also)
    sizes = [float(Path(name, "a.jgw").read_text().split()[0]) for name in ("out", "half", "bare")]
    assert sizes == [2, 4, 2]
    assert [Path(name, "a.xmp").exists() for name in ("out", "half", "bare")] == [
        True,
        False,
        False,
    ]


def test_steps_may_be_parted_as_on_the_command_line(server: Server, photos: Path):
    Path("old.png").mkdir()
    texts = {
        "first": f"-f {HALF} -f sharpen",
        "old.png": f"{HALF} -f sharpen --quality 90",
        "new.png/": f'--filter "{HALF}"; --filter=sharpen',
    }
    also = [f"--also={folder}: {text}" for folder, text in texts.items()]
    server.filter("in", "-o", "out", "-f", HALF, "-f", "sharpen", *also)
    assert [contents(Path(folder)) for folder in texts] == [contents(Path("out"))] * 3


def test_a_type_that_a_format_implies_stays_with_that_format(server: Server, photos: Path):
    command = ["in", "--include", "b.png", "-o", "out", "--format", "pfm"]
    server.filter(*command, "--also=t: --format jpg", "--also=t: --format pnm", "--also=t: box")
    assert files_in(Path("t")) == ["b.jpg", "b.pfm", "b.pnm"]
    server.filter(*command, "--type", "f32", "--also=t: --format npy")
    assert np.load("t/b.npy").dtype == "f4"


def test_it_goes_with_a_preview_a_home_folder_and_a_colon(photos: Path, tmp_path: Path):
    also = ["--also", "~/at 12:30: box --suffix ''", "--preview", "sheet.png", "--suffix", "_x"]
    home = environment(HOME=os.fspath(tmp_path / "home"))
    succeed("sluice", "filter", "in", "-o", "out", *also, env=home)
    assert files_in(Path("home")) == ["at 12:30/a.jpg", "at 12:30/b.png"]
    assert load(Path("sheet.png")).ndim == 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--also", "small"], "must begin with a folder and a colon"),
        (["--also", ": box"], "must begin with a folder and a colon"),
        (["--also", "gaussian:sigma=2"], "must begin with a folder and a colon"),
        (["--also", "box; resize: width=9 --strip"], "must begin with a folder and a colon"),
        (["--also", "t: --suffix=_s;sharpen"], "the steps come first"),
        (["--also", "t: box --strip; sharpen"], "the steps come first"),
        (["--also", "t: --strip -f sharpen"], "it takes steps and then only"),
        (["--also", "t/y.WebP: box"], "t/y.WebP is an image's name; name the results with"),
        (["--also", "y.heic: box"], "is an image's name"),
        (["--format", "pfm", "--also", "t: --type u8"], "pfm holds only f32"),
        (["--also", "small: bax"], "--also small: "),
        (["--also", "small: box --border wrap"], "--suffix, not '--border'"),
        (["--also", "small: --quality 0"], "--also small: --quality"),
        (["--also", "small: --suffix a/b"], "cannot hold a /"),
        (["--also", "small: --format jpg --type f32"], "extra result 1: JPEG cannot hold f32"),
        (["--also", "in: box"], "give --also another"),
        (["--also", "out: box"], "a folder or a --suffix of its own"),
        (["--also", "small:", "--also", "small/.:"], "a folder or a --suffix of its own"),
        (
            ["--also", "small:", "--timings", "in/a.jpg.json", "--trace", "small/a.jpg"],
            "name of a result",
        ),
        ([word for n in range(17) for word in ("--also", f"{n}:")], "past the limit of 16"),
    ],
)
def test_what_is_wrong_is_named_before_any_work(server: Server, photos: Path, flags, words):
    assert words in server.filter("in", "-o", "out", *flags, status=2).stderr
    assert files_in(Path()) == ["in/a.jpg", "in/b.png"]


@pytest.mark.parametrize(
    "flags",
    [["--also", "small:"], ["--linear"], ["--icc", "srgb"], ["--type", "keep"], ["--strip=gps"]],
)
def test_a_server_that_would_ignore_a_setting_is_refused(server: Server, photos: Path, flags):
    with faulty(server.address, iter) as old:
        done = run("sluice", "filter", "in", "-o", "out", "--server", old, *flags)
    assert done.returncode == 2
    assert f"the server at {old} is too old for" in done.stderr
    assert not Path("out").exists()
