"""Each option does what it says, and a wrong one is refused before anything is written."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from pictures import Pixels, files_in, load, noise, save
from PIL import Image
from programs import Server, environment, run


def filtered(server: Server, folder: Path, pixels: Pixels, flags: str) -> Pixels:
    server.filter(save(folder / "a.png", pixels), "-o", folder / "out", *shlex.split(flags))
    (result,) = (folder / "out").iterdir()
    return load(result)


def row(*samples: int) -> Pixels:
    return np.array([samples], dtype=np.uint8)


@pytest.mark.parametrize(
    ("flags", "want"),
    [
        ("", [30, 20, 10, 20]),
        ("--border mirror", [30, 20, 10, 20]),
        ("--border reflect", [20, 10, 10, 20]),
        ("--border replicate", [10, 10, 10, 20]),
        ("--border wrap", [30, 40, 10, 20]),
        ("--border constant", [0, 0, 10, 20]),
        ("--border constant --border-value 7", [7, 7, 10, 20]),
        ("--border constant --border-value -7 --type i16 --format tif", [-7, -7, 10, 20]),
    ],
)
def test_border(server: Server, tmp_path: Path, flags: str, want: list[int]) -> None:
    shift = "-f 'kernel:taps=1 0 0 0 0' "
    assert filtered(server, tmp_path, row(10, 20, 30, 40), shift + flags).tolist() == [want]


def test_steps_run_in_order(server: Server, tmp_path: Path) -> None:
    steps = "-f identity:offset=5 -f identity:scale=2"
    assert filtered(server, tmp_path, row(10), steps).tolist() == [[30]]


def test_inputs_may_follow_a_step(server: Server, source: Path, out: Path) -> None:
    server.filter("-f", "box", save(source / "a.png", noise()), "-o", out)
    assert files_in(out) == ["a.png"]


@pytest.mark.parametrize(("flags", "red"), [("", 240), ("--alpha plain", 80)])
def test_alpha(server: Server, tmp_path: Path, flags: str, red: int) -> None:
    pixels = np.array([[[0, 0, 0, 0], [240, 0, 0, 255], [0, 0, 0, 0]]], dtype=np.uint8)
    got = filtered(server, tmp_path, pixels, "-f box:size=3x1 " + flags)
    assert got[0, 1].tolist() == [red, 0, 0, 85]


@pytest.mark.parametrize(
    ("name", "dtype", "gain"),
    [("u8", "uint8", 1), ("u16", "uint16", 257), ("i16", "int16", 1), ("f32", "float32", 1)],
)
def test_type(server: Server, tmp_path: Path, name: str, dtype: str, gain: int) -> None:
    got = filtered(server, tmp_path, row(0, 100, 255), f"-f identity --format tif --type {name}")
    assert got.dtype == dtype
    assert got.tolist() == [[0, 100 * gain, 255 * gain]]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("jpg", "JPEG"),
        ("png", "PNG"),
        ("tif", "TIFF"),
        ("webp", "WEBP"),
        ("bmp", "BMP"),
        ("pnm", "PPM"),
    ],
)
def test_format_is_changed_or_kept(server: Server, tmp_path: Path, name: str, kind: str) -> None:
    picture = save(tmp_path / "a.png", noise())
    server.filter(picture, "-o", tmp_path / "changed", "-f", "identity", "--format", name)
    server.filter(tmp_path / "changed", "-o", tmp_path / "kept", "-f", "identity")
    for folder in ("changed", "kept"):
        with Image.open(tmp_path / folder / f"a.{name}") as image:
            assert (image.format, image.size) == (kind, (32, 24))


def test_raw_format_is_bare_rgb(server: Server, source: Path, out: Path) -> None:
    server.filter(save(source / "a.png", noise()), "-o", out, "-f", "identity", "--format", "raw")
    assert (out / "a.raw").read_bytes() == noise().tobytes()


@pytest.mark.parametrize(("flags", "quality"), [([], 90), (["--quality", "35"], 35)])
def test_quality(server: Server, source: Path, out: Path, flags: list[str], quality: int) -> None:
    server.filter(save(source / "a.jpg", noise()), "-o", out, "-f", "identity", *flags)
    peer = save(source / "peer.jpg", noise(), quality=quality)
    with Image.open(out / "a.jpg") as got, Image.open(peer) as want:
        assert vars(got)["quantization"] == vars(want)["quantization"]


def test_impl(server: Server, source: Path, out: Path) -> None:
    done = server.filter(save(source / "a.png", noise()), "-o", out, "-f", "box", "--impl", "cpu")
    assert "implementations: cpu\n" in done.stdout


def test_skip_existing(server: Server, source: Path, out: Path) -> None:
    save(source / "a.png", noise())
    save(source / "b.png", noise())
    save(out / "a.png", row(1))
    done = server.filter(source, "-o", out, "-f", "identity", "--skip-existing")
    assert "1 written, 0 failed, 1 skipped" in done.stdout
    assert load(out / "a.png").tolist() == [[1]]

    done = server.filter(source, "-o", out, "-f", "identity", "--skip-existing")
    assert "0 written, 0 failed, 2 skipped" in done.stdout
    server.filter(source, "-o", out, "-f", "identity")
    assert np.array_equal(load(out / "a.png"), noise())


def test_server_from_the_environment(server: Server, tmp_path: Path) -> None:
    absent = f"unix:{tmp_path}/absent"
    done = run("sluice", "info", env=environment(SLUICE_SERVER=absent))
    assert done.returncode == 3
    assert absent in done.stderr
    done = run("sluice", "info", "--server", server.address, env=environment(SLUICE_SERVER=absent))
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-f gausian", "did you mean 'gaussian'"),
        ("-f gaussian:sigm=2", "did you mean 'sigma'"),
        ("-f box -f gaussian:sigma=-1", "sigma"),
        ("-f 'kernel:taps=-1 2 -1,normalize=1'", "sum to zero"),
        ("-f kernel:file=absent.txt", "absent.txt"),
        ("-f kernel:file=ragged.txt", "line 2"),
        ("-f box --impl fastest", "fastest"),
        ("-f box --border mirorr", "did you mean 'mirror'"),
        ("-f box --border-value nan", "finite"),
        ("-f box --border-value much", "--border-value"),
        ("-f box --alpha none", "alpha"),
        ("-f box --format gif", "gif"),
        ("-f box --type f128", "f128"),
        ("-f box --format jpg --type f32", "--type"),
        ("-f box --quality 0", "--quality"),
        ("-f box --timings times.txt", ".json or .csv"),
        ("-f box --no-such-flag", "--no-such-flag"),
    ],
)
def test_wrong_usage_writes_nothing(server: Server, tmp_path: Path, flags: str, words: str) -> None:
    save(tmp_path / "a.png", noise())
    (tmp_path / "ragged.txt").write_text("1 2 3\n4 5\n")
    done = server.filter("a.png", "-o", "out", *shlex.split(flags), status=2, cwd=tmp_path)
    assert words in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "ragged.txt"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-o a.png/out", "a.png/out"),
        ("-o out --timings absent/times.csv", "absent/times.csv"),
        ("-o out --timings folder.csv", "folder.csv"),
    ],
)
def test_unwritable_paths(server: Server, tmp_path: Path, flags: str, words: str) -> None:
    save(tmp_path / "a.png", noise())
    (tmp_path / "folder.csv").mkdir()
    done = server.filter("a.png", "-f", "box", *flags.split(), status=2, cwd=tmp_path)
    assert words in done.stderr
    assert files_in(tmp_path) == ["a.png"]
