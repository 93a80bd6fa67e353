"""Tars as inputs and outputs, read back by Python's tarfile and by GNU tar."""

import gzip
import io
import json
import os
import signal
import tarfile

import numpy as np
import pytest
from pictures import files_in, load, noise, save
from PIL import Image
from programs import PATIENCE, run, serve, started, wait_until

FLIP = ["-f", "flip:direction=vertical"]


def picture(seed=0, kind="PNG", shape=(24, 32, 3)):
    file = io.BytesIO()
    Image.fromarray(noise(*shape, seed=seed)).save(file, kind)
    return file.getvalue()


def pack(path, members, mode="w", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, mode, **options) as tar:
        for name, data in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            info.size, info.mtime, info.uname, info.mode = len(data), 1234567890, "ada", 0o440
            tar.addfile(info, io.BytesIO(data))
    return path


def unpack(path):
    assert run("tar", "tf", path).returncode == 0
    with tarfile.open(path, "r|*") as tar:
        return [(info.name, tar.extractfile(info).read()) for info in tar if info.isfile()]


def names_in(path):
    return [name for name, _ in unpack(path)]


def pixels_of(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def test_members_keep_their_order_and_the_others_pass(server, tmp_path):
    """Large images among small ones finish out of order."""
    shapes = [(900, 900, 3) if number % 40 == 0 else (9, 7, 3) for number in range(200)]
    members = {}
    for number in np.random.default_rng(1).permutation(200):
        members[f"{number}.png"] = picture(number, shape=shapes[number])
        members[f"{number}.cls"] = str(number).encode()
    members |= {"empty.txt": b"", "film.mp4": os.urandom(9 << 20)}
    done = server.filter(pack(tmp_path / "a.tar", members), "-o", tmp_path / "b.tar", *FLIP)
    assert "200 written, 0 failed" in done.stdout
    assert "202 other members copied" in done.stdout
    assert done.stderr == ""
    results = unpack(tmp_path / "b.tar")
    assert [name for name, _ in results] == list(members)
    for name, data in results:
        if name.endswith(".png"):
            assert np.array_equal(pixels_of(data), pixels_of(members[name])[::-1])
        else:
            assert data == members[name]
    with tarfile.open(tmp_path / "b.tar") as tar:
        assert {(i.mtime, i.uname, i.mode) for i in tar} == {(1234567890, "ada", 0o440)}


@pytest.mark.parametrize("kind", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("name", ["a.tar", "A.TAR", "a.tar.gz", "a.tgz"])
def test_any_tar_keeps_its_members_names(server, tmp_path, out, kind, name):
    names = ["é/e\u0301 ü.png", "long/" * 40 + "a.png", "./dot.png", "../up.png", "/top.png"]
    mode = "w:gz" if "gz" in name else "w"
    path = pack(tmp_path / name, dict.fromkeys(names, picture()), mode, format=kind)
    server.filter(path, "-o", out, "--format", "bmp")
    assert files_in(tmp_path) == [name, f"out/{name}"]
    assert ((out / name).read_bytes()[:2] == b"\x1f\x8b") == ("gz" in name)
    assert names_in(out / name) == [each.replace(".png", ".bmp") for each in names]


def test_links_and_folders_pass_and_follow_new_names(server, source, tmp_path):
    save(source / "sub/a.png", noise())
    os.link(source / "sub/a.png", source / "sub/b.png")
    (source / "sub/c.png").symlink_to("a.png")
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(source / "sub", "sub")
    server.filter(tmp_path / "a.tar", "-o", tmp_path / "b.tar", *FLIP, "--format", "bmp")
    assert run("tar", "xf", tmp_path / "b.tar", cwd=tmp_path).returncode == 0
    for name in "abc":
        assert np.array_equal(load(tmp_path / f"sub/{name}.bmp"), noise()[::-1])


def test_which_members_are_filtered(server, tmp_path):
    array = io.BytesIO()
    np.save(array, noise(4, 4))
    members = {"0.jpg": picture(), "0.mask.png": picture(), "0.image": picture()}
    members |= {"0.npy": array.getvalue(), "._0.jpg": b"resource fork", "0.heic": b"x"}
    source = pack(tmp_path / "a.tar", members)

    def changed(*flags):
        done = server.filter(source, "-o", tmp_path / "b.tar", *FLIP, *flags)
        return [name for name, data in unpack(tmp_path / "b.tar") if data != members[name]], done

    names, done = changed()
    assert names == ["0.jpg", "0.mask.png"]
    assert "copied pictures in a tar without filtering" in done.stderr
    assert "HEIC" in done.stderr
    assert "PNG" in done.stderr
    names, done = changed("--members", "*.jpg", "--members", "*.npy", "--members", "*.image")
    assert names == ["0.jpg", "0.image", "0.npy"]
    assert done.stderr == ""


def test_a_folder_of_shards_gives_one_of_shards(server, source, out, tmp_path):
    for name in ("0.tar", "more/1.tar"):
        pack(source / name, {"a.png": picture(), "a.txt": b"text"})
    (source / "sizes.json").write_text("{}")
    also = ["--also", f"{tmp_path}/small: resize:width=8 --format webp --suffix _s"]
    server.filter(source, "-o", out, *also, "--also", f"{tmp_path}/all.tar: grey")
    assert files_in(out) == ["0.tar", "more/1.tar"]
    assert names_in(tmp_path / "small/more/1_s.tar") == ["a.webp", "a.txt"]
    assert names_in(tmp_path / "all.tar") == ["a.png", "a.txt"] * 2


def test_a_tar_beside_images_is_opened_only_when_asked(server, source, out):
    pack(source / "backup.tar", {"a.png": picture()})
    save(source / "b.png", noise())
    assert "--tars" in server.filter(source, "-o", out).stderr
    assert files_in(out) == ["b.png"]
    server.filter(source, "-o", out, "--tars")
    assert files_in(out) == ["b.png", "backup.tar"]


def test_a_folder_is_packed_by_name_with_its_side_cars(server, source):
    stems = [f"{folder}/{number:03}" for folder in "ab" for number in range(60)]
    for seed, stem in reversed(list(enumerate(stems))):
        save(source / f"{stem}.png", noise(seed=seed))
        (source / f"{stem}.cls").write_text(stem)
    for _ in range(2):  # A tar inside its input can be made again.
        server.filter(source, "-o", source / "all.tar", *FLIP, "--side-cars=cls")
        members = unpack(source / "all.tar")
        assert [name for name, _ in members] == [f"{s}.{e}" for s in stems for e in ("png", "cls")]
    for seed, (_, data) in enumerate(members[::2]):
        assert np.array_equal(pixels_of(data), noise(seed=seed)[::-1])
    done = server.filter(source, "-o", source / "all.tar", *FLIP, "--skip-existing")
    assert "0 written" in done.stdout


def test_a_bad_member_fails_alone(server, tmp_path):
    members = {"0.png": picture(), "1.png": picture()[:99], "1.cls": b"1", "2.png": b""}
    members |= {"3.bmp": picture(kind="BMP"), "3.png": picture()}
    flags = ["--format", "png", "--timings", tmp_path / "t.json"]
    source = pack(tmp_path / "a.tar", members)
    done = server.filter(source, "-o", tmp_path / "b.tar", *flags, status=1)
    assert "2 written, 3 failed" in done.stdout
    assert names_in(tmp_path / "b.tar") == ["0.png", "1.cls", "3.png"]
    rows = json.loads((tmp_path / "t.json").read_text())
    assert {row["name"].partition("a.tar/")[2]: row["status"] for row in rows} == {
        "0.png": "ok",
        "1.png": "corrupt_file",
        "2.png": "not_an_image",
        "3.bmp": "ok",
        "3.png": "name_taken",
    }


@pytest.mark.parametrize("size", [0, 100, 700, 3700, 5000])
def test_a_tar_that_is_cut_short_gives_none(server, source, out, size):
    members = {f"{number}.png": picture(number) for number in range(3)}
    pack(source / "good.tar", members)
    os.truncate(pack(source / "cut.tar", members), size)
    done = server.filter(source, "-o", out, status=1)
    assert "cut.tar: no tar was written: it is damaged" in done.stderr
    assert done.stdout.startswith("3 written")
    assert files_in(out) == ["good.tar"]
    assert "cut.tar" in server.filter(source, "-o", out / "all.tar", status=1).stderr
    assert files_in(out) == ["good.tar"]


def test_joined_tars_are_read_whole_and_a_missing_end_is_told(server, tmp_path):
    one, two = (pack(tmp_path / f"{n}.tar", {f"{n}.png": picture()}).read_bytes() for n in (1, 2))
    (tmp_path / "a.tar").write_bytes(one + two[: 512 + -(-len(picture()) // 512) * 512])
    done = server.filter(tmp_path / "a.tar", "-o", tmp_path / "b.tar")
    assert "may be cut short" in done.stderr
    assert names_in(tmp_path / "b.tar") == ["1.png", "2.png"]


def test_damage_anywhere_is_refused_or_gives_a_whole_tar(server, source, out):
    whole = pack(source / "0.tar", {"é" * 60 + ".png": picture(shape=(2, 2)), "b.txt": b"b" * 600})
    data, chance = whole.read_bytes(), np.random.default_rng(2)
    for number in range(1, 300):
        damaged = bytearray(data)
        damaged[chance.integers(4096)] = chance.integers(256)
        (source / f"{number}.tar").write_bytes(damaged)
    done = server.filter(source, "-o", out, status=1)
    for number in range(300):
        assert (out / f"{number}.tar").exists() != (f"/{number}.tar: no tar" in done.stderr)
        if (out / f"{number}.tar").exists():
            with tarfile.open(out / f"{number}.tar") as tar:
                assert tar.getnames()[-1] == "b.txt"


def test_a_tar_never_replaces_an_input(server, source):
    before = pack(source / "a.tar", {"a.png": picture()}).read_bytes()
    assert "overwrite an input" in server.filter(source, "-o", source / "a.tar", status=2).stderr
    assert "overwrite an input" in server.filter(source / "a.tar", "-o", source, status=1).stderr
    save(source / "b.png", noise())
    server.filter(source, "-o", source / "a.tar", status=2)
    assert (source / "a.tar").read_bytes() == before


def test_skip_existing_makes_only_missing_and_damaged_tars(server, source, out):
    for name in "abcd":
        pack(source / f"{name}.tar", {"0.png": picture()})
    server.filter(source, "-o", out)
    (out / "a.tar").unlink()
    os.truncate(out / "b.tar", 1024)
    copy = (out / "c.tar").read_bytes()
    (out / "c.tar").unlink()
    (out / "c.tar").write_bytes(copy)  # Without its stamp.
    done = server.filter(source, "-o", out, "--skip-existing")
    assert "2 written, 0 failed, 2 skipped" in done.stdout
    assert "again" in done.stderr
    assert all(names_in(path) == ["0.png"] for path in out.iterdir())


@pytest.mark.parametrize("ending", ["interrupt", "kill", "lost server"])
def test_a_run_that_stops_leaves_no_part_of_a_tar(source, out, ending):
    slow = picture(shape=(400, 400))
    pack(
        source / "a.tar", {"0.png": picture(shape=(2, 2)), **{f"{n}x.png": slow for n in range(9)}}
    )
    with serve() as server:
        flags = ["-f", "bilateral:sigma=60", "--impl", "cpu", "--retry-seconds", "0"]
        with started(*server.command(source, "-o", out, *flags)) as client:
            wait_until(lambda: "filtering_images 0" not in " ".join(info(server).split()))
            if ending == "lost server":
                server.process.kill()
            else:
                client.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
            assert client.wait(PATIENCE) != 0
    assert files_in(out) == []


def info(server):
    return run("sluice", "info", "--server", server.address).stdout


def test_a_preview_and_a_dry_run_of_a_tar(server, tmp_path, out):
    source = pack(tmp_path / "a.tar", {"0.txt": b"0", "0.png": picture(), "1.png": picture()})
    server.filter(source, "--preview", tmp_path / "tar.png", *FLIP)
    for name in ("0.png", "1.png"):
        save(tmp_path / "loose" / name, noise())
    server.filter(tmp_path / "loose", "--preview", tmp_path / "loose.png", *FLIP)
    assert np.array_equal(load(tmp_path / "tar.png"), load(tmp_path / "loose.png"))
    assert server.filter(source, "-o", out, "--dry-run").stdout == f"{source}\t{out}/a.tar\n"
    assert not out.exists()


def test_a_members_pattern_is_checked_and_is_part_of_the_recipe(server, tmp_path, out):
    source = pack(tmp_path / "a.tar", {"0.png": picture()})
    done = server.filter(source, "-o", out, "--members", "png", status=1)
    assert "--members png: warning: a pattern chose no member" in done.stderr
    done = server.filter(source, "-o", out, "--members", "*.png", "--skip-existing")
    assert "kept a result of another chain or other options" in done.stderr


def test_skip_existing_keeps_a_tar_that_was_added_to(server, tmp_path, out):
    source = pack(tmp_path / "a.tar", {"0.png": picture()})
    server.filter(source, "-o", out)
    pack(out / "a.tar", {"mine.txt": b"mine"}, "a")
    server.filter(source, "-o", out, "--skip-existing")
    assert names_in(out / "a.tar") == ["0.png", "mine.txt"]


def test_gzip_is_checked_to_its_end(server, source, out):
    members = {"0.png": picture(), "0.cls": b"LABEL7"}
    plain = pack(out.parent / "plain.tar", members).read_bytes()
    stored = gzip.compress(plain, compresslevel=0)
    (source / "changed.tgz").write_bytes(stored.replace(b"LABEL7", b"LABEL3"))
    (source / "cut.tgz").write_bytes(stored[:-3])
    (source / "two.tgz").write_bytes(
        gzip.compress(plain[:700]) + gzip.compress(plain[700:]) + bytes(9)
    )
    assert server.filter(source, "-o", out, status=1).stderr.count("it is damaged: gzip") == 2
    assert files_in(out) == ["two.tgz"]
    assert names_in(out / "two.tgz") == list(members)


def test_an_empty_tar_gives_an_empty_one(server, source, out):
    pack(source / "0.tar", {"0.png": picture()})
    pack(source / "1.tar", {})
    np.save(source / "labels.npy", noise())  # It does not make the folder one of loose images.
    server.filter(source, "-o", out)
    assert names_in(out / "1.tar") == []


def test_packing_tells_of_lost_labels_and_repeated_names(server, source, tmp_path):
    save(source / "a.png", noise())
    (source / "a.cls").write_text("7")
    other = pack(tmp_path / "other.tar", {"a.png": picture()})
    done = server.filter(source, other, "-o", tmp_path / "all.tar")
    assert "packed no files but images" in done.stderr
    assert "two members of a tar have one name" in done.stderr
