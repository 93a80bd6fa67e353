"""A result is on the disk before it has its name, and its name before the command ends."""

import os
import resource
import shutil

import pytest
from pictures import files_in, noise, repeat, save
from programs import environment, is_sanitized


@pytest.fixture
def logged(tmp_path):
    """The environment in which a command's syncs go to the file `log`."""
    if is_sanitized():
        pytest.skip("a sanitizer must be the first library")
    library = shutil.which("sluice-sync-log.so", os.F_OK)
    assert library
    return environment(LD_PRELOAD=library, SYNC_LOG=str(tmp_path / "log"))


@pytest.mark.parametrize("count", [1, 600])
def test_the_order_of_syncs_and_names(server, source, out, tmp_path, logged, count):
    repeat(save(source / "sub/a.png", noise(4, 4)), count)
    timings = tmp_path / "t.csv"
    server.filter(source, "-o", out / "new", "-f", "box", "--timings", timings, env=logged)
    events = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    unsynced, named, synced_since_result = set(), set(), set()
    results = {str(path.stat().st_ino) for path in out.rglob("*.png")}
    for verb, inode in events:
        if verb == "write":
            unsynced.add(inode)
        elif verb == "name":
            assert inode not in unsynced
            named.add(inode)
            if inode in results:
                synced_since_result.clear()
        else:
            unsynced = set() if verb == "syncfs" else unsynced - {inode}
            synced_since_result.add(inode)
    assert len(results) == count
    assert named == results | {str(timings.stat().st_ino)}
    folders = [tmp_path, out, out / "new", out / "new/sub"]
    assert {str(folder.stat().st_ino) for folder in folders} <= synced_since_result


def test_a_failed_sync_leaves_the_old_result(server, source, out, logged):
    repeat(save(source / "a.png", noise(4, 4)), 100)
    old = save(out / "a.png", noise()).read_bytes()
    done = server.filter(source, "-o", out, "-f", "box", status=1, env=logged | {"SYNC_FAILS": "1"})
    assert "0 written, 100 failed" in done.stdout
    assert (files_in(out), (out / "a.png").read_bytes()) == (["a.png"], old)


def test_a_batch_fits_the_limit_on_open_files(server, source, out):
    repeat(save(source / "a.png", noise(4, 4)), 1000)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    assert "1000 written" in server.filter(source, "-o", out, "-f", "box", preexec_fn=limit).stdout
