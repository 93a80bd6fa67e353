"""Buckets as inputs and outputs, on `rclone serve s3`."""

import io
import json
import os
import tarfile

import numpy as np
import pytest
import tifffile
from pictures import files_in, load, noise, save
from programs import run, succeed
from stores import KEY, SECRET, forwarding, rclone, serving, store_environment

FLIP = ["-f", "flip:direction=vertical"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("store")
    with rclone(root, "--dir-cache-time=0") as endpoint:
        yield root, endpoint


@pytest.fixture
def bucket(store, tmp_path):
    """The folder that holds a new bucket's objects."""
    folder = store[0] / f"bucket-{len(list(store[0].iterdir()))}"
    folder.mkdir()
    return folder


@pytest.fixture
def front(store):
    with serving(forwarding(store[1])) as proxy:
        yield proxy


@pytest.fixture
def sluice(server, front, bucket, tmp_path):
    """Runs `sluice filter`, with @ for the bucket's URL."""

    def filter_with(*arguments, status=0, **variables):
        words = [str(word).replace("@", f"s3://{bucket.name}") for word in arguments]
        env = store_environment(front.endpoint, **variables)
        done = server.filter(*words, status=status, env=env, cwd=tmp_path)
        assert not (tmp_path / "s3:").exists()
        return done

    return filter_with


NAMES = ["a.png", "deep/er/b.png", "with space+plus%20&é?#.png", "UPPER.PNG"]


def fill(folder, names=NAMES):
    for seed, name in enumerate(names):
        save(folder / name, noise(seed=seed), format="PNG")


def assert_flipped(folder, names=NAMES):
    assert files_in(folder) == sorted(names)
    for seed, name in enumerate(names):
        assert np.array_equal(load(folder / name), noise(seed=seed)[::-1])


@pytest.mark.parametrize("origin", ["@/in", "@/in/", "in"])
@pytest.mark.parametrize("target", ["@/out", "out"])
def test_every_way_between_buckets_and_folders(sluice, bucket, tmp_path, origin, target):
    fill((bucket if "@" in origin else tmp_path) / "in")
    fill(bucket / "input-of-another", ["c.png"])
    assert "4 written, 0 failed" in sluice(origin, "-o", target, *FLIP).stdout
    assert_flipped((bucket if "@" in target else tmp_path) / "out")


def test_a_run_lists_once_and_so_does_skip_existing(sluice, bucket, front, tmp_path):
    fill(bucket / "in")
    flags = ["--format", "png", "--also", "@/small: resize:width=8", "--timings", "t.csv"]
    sluice("@/in", "-o", "@/out", *FLIP, *flags, "--preview", "sheet.png")
    assert front.count("LIST") == 1
    assert load(tmp_path / "sheet.png").size > 0
    assert load(bucket / "small/a.png").shape == (6, 8, 3)

    (bucket / "out/a.png").unlink()
    (bucket / "out/UPPER.PNG").write_bytes(b"")
    front.requests.clear()
    done = sluice("@/in", "-o", "@/out", *FLIP, "--skip-existing")
    assert "2 written, 0 failed, 2 skipped (existing: 2)" in done.stdout
    top = f"/{bucket.name}"
    assert dict(front.requests) == {
        ("HEAD", top): 1,
        **{("LIST", f"{top}/{prefix}/"): 1 for prefix in ("in", "out")},
        **{("GET", f"{top}/in/{name}"): 1 for name in ("a.png", "UPPER.PNG")},
        **{("PUT", f"{top}/out/{name}"): 1 for name in ("a.png", "UPPER.PNG")},
    }
    assert_flipped(bucket / "out")


def test_named_objects_need_no_listing(sluice, bucket, front, tmp_path):
    fill(bucket / "in")
    sluice("@/in/a.png", "-o", "@/one.tif", *FLIP)
    assert np.array_equal(load(bucket / "one.tif"), noise()[::-1])
    lines = [NAMES[0], f'"{NAMES[1]}",', "", f"s3://{bucket.name}/in/{NAMES[2]}", "missing.png"]
    (tmp_path / "list").write_text("\ufeff" + "\r\n".join(lines))
    done = sluice("@/in", "--files-from", "list", "-o", "out", *FLIP, status=1)
    assert "in/missing.png: cannot read it: the store answers 404 NoSuchKey" in done.stderr
    assert_flipped(tmp_path / "out", NAMES[:3])
    assert front.count("LIST") == 0


@pytest.mark.parametrize("line", ["../secret.png", "s3://other/a.png"])
def test_a_list_cannot_leave_its_prefix(sluice, tmp_path, line):
    (tmp_path / "list").write_text(line)
    done = sluice("@/in", "--files-from", "list", "-o", "out", status=2)
    assert "does not lie under" in done.stderr


def test_what_is_an_image_in_a_bucket(sluice, bucket, front):
    fill(bucket / "in", ["a.png", "0f3a", "scan.001"])
    for name in ("notes.txt", "README", "b.heic"):
        (bucket / "in" / name).write_text("text")
    done = sluice("@/in", "-o", "@/out", *FLIP)
    assert "2 written, 0 failed, 4 skipped" in done.stdout
    assert "HEIC" in done.stderr
    assert ".001" in done.stderr
    assert ".txt" not in done.stderr
    assert_flipped(bucket / "out", ["a.png", "0f3a"])
    assert front.count("GET") == 3
    sluice("@/in/scan.001", "-o", "@/named")
    assert files_in(bucket / "named") == ["scan.001"]


def test_a_result_whose_name_misleads_gets_a_warning(sluice, bucket):
    save(bucket / "in/a.gif", noise(), format="JPEG")
    assert "out/a.png is JPEG" in sluice("@/in", "-o", "@/out").stderr


def test_patterns_clashes_and_a_dry_run(sluice, bucket, front):
    fill(bucket / "in", ["a.png", "a.bmp", "old/b.png"])
    done = sluice("@/in", "-o", "@/out", "--format", "tif", status=2)
    assert "out/a.tif would be the result of" in done.stderr
    done = sluice("@/in", "-o", "@/out", "--include", "*.png", "--exclude", "old", "--dry-run")
    assert done.stdout == f"s3://{bucket.name}/in/a.png\ts3://{bucket.name}/out/a.png\n"
    assert front.count("GET") + front.count("PUT") == 0


def test_inputs_and_originals_are_never_overwritten(sluice, bucket):
    fill(bucket, ["a.png", "b.png", "out/b.png", "out/other.png", "raw/raw/c.png"])
    before = {name: (bucket / name).read_bytes() for name in files_in(bucket)}
    assert "both an input and the output" in sluice("@/raw", "-o", "@/raw/", status=2).stderr
    assert "would overwrite an input" in sluice("@/a.png", "-o", "@", status=1).stderr
    assert "under an input's prefix" in sluice("@/raw", "-o", "@", status=1).stderr
    for _ in range(2):  # The second run replaces the results of the first.
        done = sluice("@", "-o", "@/out", *FLIP, status=1)
        assert "2 written, 1 failed" in done.stdout
        assert "out/b.png would overwrite an object among the inputs" in done.stderr
        assert "out/other.png: warning: left out the pictures in the output folder" in done.stderr
    assert {name: (bucket / name).read_bytes() for name in before} == before


def test_side_cars_follow(sluice, bucket, tmp_path):
    fill(bucket / "in", ["a.png"])
    (bucket / "in/a.pgw").write_text("1\n0\n0\n-1\n100.5\n199.5\n")
    (bucket / "in/a.txt").write_text("a caption")
    flags = ["-f", "resize:factor=0.5", "--side-cars=txt"]
    sluice("@/in", "-o", "@/out", "--also", "local: resize:factor=0.5", *flags)
    for folder in (bucket / "out", tmp_path / "local"):
        assert (folder / "a.txt").read_text() == "a caption"
        numbers = [float(word) for word in (folder / "a.pgw").read_text().split()]
        assert numbers == [2, 0, 0, -2, 101, 199]
    (bucket / "notes").mkdir()
    (bucket / "notes/a.txt").write_text("mine")
    assert "notes/a.txt is another file's" in sluice("@/in", "-o", "@/notes", *flags).stderr
    assert (bucket / "notes/a.txt").read_text() == "mine"


@pytest.mark.parametrize("flags", [[], ["--block", "1024"]])
def test_a_large_object_moves_in_parts(sluice, bucket, front, flags):
    pixels = noise(4200, 4200)
    (bucket / "in").mkdir()
    tifffile.imwrite(bucket / "in/map.tif", pixels)
    sluice("@/in", "-o", "@/out", *FLIP, "--tiff-compression", "none", *flags)
    assert np.array_equal(load(bucket / "out/map.tif"), pixels[::-1])
    assert front.count("GET") == 3
    assert front.count("PUT") == 2


def test_an_object_past_the_limit_goes_in_blocks_or_fails(bucket, front):
    pixels = noise(1500, 1500)
    save(bucket / "in/photo.png", pixels)
    tifffile.imwrite(bucket / "in/map.tif", pixels)
    env = store_environment(front.endpoint, SLUICE_MAX_IMAGE_MIB="1")
    top = f"s3://{bucket.name}"
    done = run("sluice", "filter", f"{top}/in", "-o", f"{top}/out", *FLIP, env=env)
    assert done.returncode == 1
    assert "photo.png: its " in done.stderr
    assert front.count("GET", f"/{bucket.name}/in/photo") == 0
    assert np.array_equal(load(bucket / "out/map.tif"), pixels[::-1])


def test_tars_stream_from_bucket_to_bucket(sluice, bucket, front):
    fill(bucket / "loose", ["0.png", "1.png"])
    video = os.urandom(40 << 20)
    (bucket / "loose/0.mp4").write_bytes(video)
    (bucket / "in").mkdir()
    for shard, names in {"a.tar": ["0.png", "0.mp4", "1.png"], "b.tar": ["1.png"]}.items():
        with tarfile.open(bucket / "in" / shard, "w") as tar:
            for name in names:
                tar.add(bucket / "loose" / name, name)
    assert "Tars: 2 written" in sluice("@/in", "-o", "@/out", *FLIP).stdout
    assert front.count("PUT", f"/{bucket.name}/out/a.tar") == 3
    with tarfile.open(bucket / "out/a.tar") as tar:
        assert tar.getnames() == ["0.png", "0.mp4", "1.png"]
        assert tar.extractfile("0.mp4").read() == video
    assert "existing: 2" in sluice("@/in", "-o", "@/out", *FLIP, "--skip-existing").stdout

    sluice("@/loose", "-o", "@/all.tar", "--format", "npy", *FLIP)
    with tarfile.open(bucket / "all.tar") as tar:
        assert tar.getnames() == ["0.npy", "1.npy"]
        assert np.array_equal(np.load(io.BytesIO(tar.extractfile("0.npy").read())), noise()[::-1])


def test_a_damaged_tar_leaves_no_object(sluice, bucket, front):
    (bucket / "film.mp4").write_bytes(bytes(30 << 20))
    with tarfile.open(bucket / "a.tar", "w") as tar:
        tar.add(bucket / "film.mp4", "film.mp4")
    os.truncate(bucket / "a.tar", 29 << 20)
    assert "no tar was written" in sluice("@/a.tar", "-o", "@/out/", status=1).stderr
    assert not (bucket / "out/a.tar").exists()
    assert front.count("DELETE") == 1  # Nor the parts of one.


# The AWS runtime is never freed, and after a failed start nothing points to it.
NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "LSAN_OPTIONS": "detect_leaks=0"}


@pytest.mark.parametrize(
    ("arguments", "variables", "status", "message"),
    [
        (["s3://no-such/in", "-o", "out"], {}, 2, "there is no such bucket"),
        (["in", "-o", "s3://no-such/out"], {}, 2, "there is no such bucket"),
        (["@/typo", "-o", "out"], {}, 1, "404 NoSuchKey"),
        (["@/typo/", "-o", "out"], {}, 1, "no images found"),
        (["s3:///in", "-o", "out"], {}, 2, "names no bucket"),
        (["in", "-o", "gs://bucket/out"], {}, 2, "knows only s3://"),
        (["in", "-o", "@/../out"], {}, 2, "cannot have .."),
        (["in", "-o", "out", "--timings", "@/t.csv"], {}, 2, "must be a local file"),
        (["@/in", "-o", "out"], NO_KEYS, 2, "found no credentials"),
        (["@/in", "-o", "out"], {"AWS_SECRET_ACCESS_KEY": "no"}, 1, "SignatureDoesNotMatch"),
        (["in", "-o", "@/out"], {"AWS_SECRET_ACCESS_KEY": "no"}, 1, "refuses the run"),
        (["@/in", "-o", "out"], {"AWS_ENDPOINT_URL": "a-host"}, 2, "must begin with https"),
        (["@/in", "-o", "out"], {"AWS_REGION": "a.b/"}, 2, "not a region's name"),
    ],
)
def test_a_mistake_is_named(sluice, tmp_path, arguments, variables, status, message):
    fill(tmp_path / "in")
    assert message in sluice(*arguments, status=status, **variables).stderr


def test_a_profile_gives_the_keys(sluice, bucket, tmp_path):
    fill(bucket / "in")
    keys = tmp_path / "keys"
    keys.write_text(f"[lab]\naws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n")
    profile = {"AWS_PROFILE": "lab", "AWS_SHARED_CREDENTIALS_FILE": str(keys)}
    sluice("@/in", "-o", "out", *FLIP, AWS_ACCESS_KEY_ID="", **profile)
    assert_flipped(tmp_path / "out")


def test_a_public_bucket_over_tls(server, tmp_path):
    fill(tmp_path / "root/public")
    key, certificate = tmp_path / "key.pem", tmp_path / "cert.pem"
    succeed(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=store"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
    )
    with rclone(tmp_path / "root", "--cert", certificate, "--key", key, keys=False) as endpoint:
        env = store_environment(endpoint, AWS_ACCESS_KEY_ID="")
        command = ["s3://public", "-o", tmp_path / "out", *FLIP, "--no-sign-request"]
        command += ["--retry-seconds", "0"]
        assert "AWS_CA_BUNDLE" in server.filter(*command, status=3, env=env).stderr
        server.filter(*command, env=env | {"AWS_CA_BUNDLE": str(certificate)})
    assert_flipped(tmp_path / "out")


def test_timings_name_the_objects(sluice, bucket, tmp_path):
    fill(bucket / "in", ["a.png"])
    sluice("@/in", "-o", "@/out", "--timings", "t.json")
    (row,) = json.loads((tmp_path / "t.json").read_text())
    assert (row["name"], row["result"]) == tuple(
        f"s3://{bucket.name}/{folder}/a.png" for folder in ("in", "out")
    )
    assert row["read_ms"] > 0
    assert row["write_ms"] > 0
