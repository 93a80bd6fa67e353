import asyncio
import gc
import itertools
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
import sluice
from programs import PATIENCE, environment, started, wait_until
from samples import flat, levels

CPU = "--backend=cpu"


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """The temporary folder of this test's servers, which must all be gone afterwards."""
    with tempfile.TemporaryDirectory() as name:
        monkeypatch.setattr(tempfile, "tempdir", name)
        yield Path(name)
        wait_until_gone(Path(name))


def processes_in(folder):
    """The program of each process that names the folder, by its id."""
    found = {}
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if f"unix:{folder}/".encode() in (line := file.read_bytes()):
                found[int(file.parent.name)] = Path(os.fsdecode(line.split(b"\0")[0])).name
    return found


def wait_until_gone(folder):
    wait_until(lambda: not processes_in(folder) and not any(folder.iterdir()))


def test_it_takes_flags_and_shares_memory_but_ignores_a_services_variables(monkeypatch, folder):
    monkeypatch.setenv("SLUICE_TOKEN_FILE", "absent")
    monkeypatch.setenv("SLUICE_MAX_IMAGE_MIB", "7")
    with sluice.Client.private(CPU, "--pool-mib", "64", timeout=PATIENCE) as client:
        limits = client.info().limits
        assert (limits["pool_bytes"], limits["max_image_bytes"]) == (64 << 20, 7 << 20)
        (result,) = client.map([flat(3)], "identity")
        assert (result.array.mean(), result.shared) == (3, True)
    assert not any(folder.iterdir())
    with pytest.raises(sluice.Error, match="no answer"):
        client.filter(flat(1), "box")


def test_it_outlives_its_thread_and_its_copies_but_not_its_last_use(folder):
    with ThreadPoolExecutor(1) as thread:
        client = thread.submit(sluice.Client.private, CPU, timeout=PATIENCE).result()
    with pickle.loads(pickle.dumps(client)) as copy:
        assert copy.filter(flat(1), "identity").mean() == 1
    results = client.map(map(flat, range(3)), "identity")
    del client, copy
    gc.collect()
    assert levels(results) == [0, 1, 2]
    gc.collect()
    assert not any(folder.iterdir())


def test_nothing_waits_for_one_that_has_died(folder):
    with sluice.Client.private(CPU, timeout=PATIENCE, reconnect_timeout=float("inf")) as client:
        client.filter(flat(1), "box")
        (server,) = [pid for pid, name in processes_in(folder).items() if name == "sluice-server"]
        os.kill(server, signal.SIGKILL)
        with pytest.raises(sluice.Error, match="no answer"):
            list(client.map(itertools.repeat(flat(1)), "box"))


PROGRAM = """
import os, sys
import numpy as np
import sluice
client = sluice.Client.private("--backend=cpu", timeout=100)
def shares():
    return next(client.map([np.ones((9, 9), "u1")], "box")).shared
shares()
if os.fork() == 0:
    with client:
        print(shares(), flush=True)
    sys.exit()
os.wait()
if os.fork() == 0:  # It outlives its parent.
    os.read(int(sys.argv[1]), 1)
    os._exit(0)
print(shares(), flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("killed", [False, True])
def test_it_ends_with_its_process_and_not_with_a_forked_one(folder, killed):
    read, write = os.pipe()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [read]}
    command = sys.executable, "-c", PROGRAM, str(read)
    with (
        os.fdopen(read),
        os.fdopen(write, "w"),
        started(*command, env=environment(TMPDIR=str(folder)), **options) as program,
    ):
        assert [program.stdout.readline() for _ in range(2)] == [b"True\n"] * 2
        assert "sluice-server" in processes_in(folder).values()
        if killed:
            program.kill()
        program.stdin.close()
        assert program.wait(PATIENCE) == (-signal.SIGKILL if killed else 0)
        wait_until_gone(folder)


def test_asyncio_has_one_too(folder):
    async def main():
        async with sluice.AsyncClient.private(CPU, timeout=PATIENCE) as client:
            assert (await client.filter(flat(2), "identity")).mean() == 2
        assert not any(folder.iterdir())
        unentered = sluice.AsyncClient.private(CPU, timeout=PATIENCE)
        assert await unentered.health()
        await unentered.close()
        with pytest.raises(sluice.Error, match="--poool"):
            await sluice.AsyncClient.private("--poool").info()

    asyncio.run(main())


def test_a_failure_to_start_names_its_cause():
    with pytest.raises(sluice.Error, match=r"cannot start sluice-server: .*status 2.*--pool-mib"):
        sluice.Client.private("--pool-mib=none")
    with pytest.raises(sluice.Error, match="streams is 0"):
        sluice.Client.private(CPU, streams=0)


def test_the_native_packages_program_comes_first(monkeypatch, tmp_path):
    real = shutil.which("sluice-server")
    program = tmp_path / "sluice_native" / "bin" / "sluice-server"
    program.parent.mkdir(parents=True)
    program.write_text(f'#!/bin/sh\nexec "{real}" --max-image-mib=9 "$@"\n')
    program.chmod(0o755)
    (program.parents[1] / "__init__.py").write_text("raise ImportError('it was imported')")
    monkeypatch.syspath_prepend(tmp_path)
    with sluice.Client.private(CPU, timeout=PATIENCE) as client:
        assert client.info().limits["max_image_bytes"] == 9 << 20

    program.unlink()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(sluice.Error, match="neither in the package sluice_native nor on PATH"):
        sluice.Client.private(CPU)
