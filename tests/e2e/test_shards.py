"""--shard deals every input to exactly one of N runs."""

import hashlib
import random
import tarfile

import pytest
from pictures import files_in, noise, save
from programs import run
from stores import holding, serving, store_environment

NAMES = [f"{folder}{number}.png" for folder in ("", "a/", "é/b c/") for number in range(40)]


def shard_of(name, count):
    """The manual's rule."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "big") % count


def taken(*arguments, **options):
    done = run("sluice", "filter", *arguments, "-o", "out", "--dry-run", **options)
    assert done.returncode == 0, done.stderr
    return sorted(line.partition("\tout/")[2] for line in done.stdout.splitlines())


@pytest.mark.parametrize("count", [1, 3, 8])
def test_shards_follow_the_name_alone(tmp_path, count):
    """Not the folder's place, the order of its listing, nor the kind of storage."""
    orders = [NAMES, random.Random(count).sample(NAMES, len(NAMES))]
    for folder, names in zip(("one", "else/where"), orders, strict=True):
        for name in names:
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).touch()
    (tmp_path / "list").write_text("\n".join(orders[1]))
    with serving(holding({f"in/{name}": b"x" for name in NAMES})) as front:
        options = {"cwd": tmp_path, "env": store_environment(front.endpoint)}
        for index in range(count):
            expected = sorted(name for name in NAMES if shard_of(name, count) == index)
            for inputs in (["one"], [tmp_path / "else/where/"], ["s3://b/in"]):
                assert taken(*inputs, "--shard", f"{index}/{count}", **options) == expected
            listed = ["one", "--files-from", "list"]
            assert taken(*listed, "--shard", f"{index}/{count}", **options) == expected


def test_shards_fill_one_folder_and_an_empty_one_succeeds(server, source, out):
    save(source / "a.png", noise())
    save(source / "b.png", noise())
    with tarfile.open(source / "c.tar", "w") as tar:
        tar.add(source / "a.png", "a.png")
        tar.add(source / "b.png", "b.png")
    runs = [server.filter(source, "-o", out, "--tars", "--shard", f"{i}/5") for i in range(5)]
    assert sum(int(done.stdout.split()[0]) for done in runs) == 4
    assert files_in(out) == ["a.png", "b.png", "c.tar"]


def test_no_images_at_all_is_a_failure_in_every_shard(server, source, out):
    assert "no images" in server.filter(source, "-o", out, "--shard", "1/2", status=1).stderr


def test_a_clash_between_two_shards_stops_both(server, source, out):
    names = ["a.png", "a.bmp"]
    count = next(n for n in range(2, 9) if len({shard_of(name, n) for name in names}) == 2)
    for name in names:
        save(source / name, noise())
    for name in names:
        shard = ["--shard", f"{shard_of(name, count)}/{count}"]
        done = server.filter(source, "-o", out, "--format", "tif", *shard, status=2)
        assert "a.tif would be the result of" in done.stderr


@pytest.mark.parametrize("text", ["3", "1/0", "-1/4", "a/b", "1/2/3", "/4", "4/4", "0.5/2"])
def test_a_wrong_shard_is_refused(server, source, out, text):
    done = server.filter(source, "-o", out, f"--shard={text}", status=2)
    assert ("the last is 3/4" if text == "4/4" else "is not I/N") in done.stderr


def test_each_shard_packs_a_tar_of_its_own(server, source, out):
    for name in NAMES[:40]:
        save(source / name, noise(2, 2))
    done = server.filter(source, "-o", out / "all.tar", "--shard", "0/11", status=2)
    assert "each shard needs a tar of its own" in done.stderr
    server.filter(source, "-o", out / "all-{shard}.tar", "--shard", "3/11")
    with tarfile.open(out / "all-03.tar") as tar:
        assert tar.getnames() == sorted(name for name in NAMES[:40] if shard_of(name, 11) == 3)
