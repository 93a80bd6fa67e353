"""Programs of their own, outside the checkout."""

import signal
import subprocess
import sys

import pytest
from programs import PATIENCE, run, started
from samples import wait_until_idle

PRELUDE = """
import asyncio, itertools, multiprocessing, sys
import numpy as np
import sluice
client = sluice.Client(sys.argv[1], timeout=100)
async_client = sluice.AsyncClient(sys.argv[1], timeout=100)
ones = np.ones((300, 300), "float32")
"""

WORKERS = """
async def both():
    return await asyncio.gather(async_client.filter(ones, "box"), async_client.info())

def work(scale):
    assert asyncio.run(both())[0].shape == ones.shape
    with client:
        for _ in client.map(itertools.repeat(ones), "box"):
            break
        good, bad = client.map([ones, b"text"], f"identity:scale={scale}")
        try:
            client.filter(ones, "blurr")
        except sluice.Error as error:
            return int(good.array.mean()), bad.error.reason, error.reason, client.health()

with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(work, [2, 3]))
print(client.filter(ones, "identity").mean())
"""


@pytest.mark.parametrize("before", ["", "client.filter(ones, 'box')"], ids=["unused", "used"])
def test_forked_workers_use_their_parents_client(server, tmp_path, before):
    done = run(sys.executable, "-c", PRELUDE + before + WORKERS, server.address, cwd=tmp_path)
    expected = [(scale, "not_an_image", "bad_request", True) for scale in (2, 3)]
    assert done.stdout == f"{expected}\n1.0\n", done.stderr
    assert "Traceback" not in done.stderr


def test_a_module_is_imported_only_where_it_is_needed(server, tmp_path):
    program = """
import sys
import sluice, sluice._pillow
def loaded():
    print(*(name for name in ("google.protobuf", "grpc", "PIL") if name in sys.modules))
loaded()
assert set(sluice.__all__) <= set(dir(sluice)) and not hasattr(sluice, "Clint")
assert set(sluice.__all__) == set(sluice._MODULES) - set(sluice._NATIVE_MODULES)
from sluice import Chain, Error, ExtraResult, Filter, Info, Options, Parameter, Result, Step
loaded()
assert next(sluice.Client(sys.argv[1], timeout=100).map([7], "box")).error
loaded()
"""
    done = run(sys.executable, "-c", program, server.address, cwd=tmp_path)
    assert done.stdout.splitlines() == ["", "google.protobuf", "google.protobuf grpc"], done.stderr


def test_no_call_is_left_for_the_exit_to_collect(server, tmp_path):
    """By then a thread of gRPC's may have been stopped with the lock that the call's end takes."""
    program = """
import gc, grpc, threading
gc.disable()
results = client.map(itertools.repeat(ones), "box")
next(results)
results.close()
for thread in threading.enumerate():
    if thread.name == "sluice":
        thread.join()
print(sum(isinstance(it, grpc.Call) for it in gc.get_objects()))
"""
    done = run(sys.executable, "-c", PRELUDE + program, server.address, cwd=tmp_path)
    assert done.stdout == "0\n", done.stderr


def test_ctrl_c_ends_a_program_in_the_middle_of_a_map(server, client, tmp_path):
    program = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A test runner may have ignored it.
results = client.map(itertools.repeat(ones), "box")
print(next(results).format, flush=True)
for _ in results:
    pass
"""
    command = sys.executable, "-c", PRELUDE + program, server.address
    with started(*command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"raw\n"
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=PATIENCE)
    assert errors.count(b"Traceback") == 1
    assert errors.endswith(b"KeyboardInterrupt\n")
    wait_until_idle(client)
