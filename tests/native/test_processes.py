"""Threads, pickles, forks and other packages."""

import importlib.util
import itertools
import multiprocessing
import pickle
import signal
import sys
import threading

import numpy as np
import pytest
import sluice
from programs import PATIENCE, run
from references import LOPSIDED, assert_matches, correlated, noise

SLOW = "nlmeans:h=10,search=41"


def test_a_pickle_holds_the_files_that_the_steps_named(tmp_path):
    np.save(dark := tmp_path / "dark.npy", np.ones((5, 6), np.float32))
    steps = [f"calibrate:dark={dark}", LOPSIDED]
    pickled = pickle.dumps(sluice.Pipeline(steps, layout="NHW", dtype="float64"))
    dark.unlink()
    result = pickle.loads(pickled)(noise(2, 5, 6))
    assert result.dtype == np.float64
    assert_matches(result, correlated(noise(2, 5, 6) - 1, "NHW"))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_filter_after_their_parent_has(start):
    pipeline = sluice.Pipeline(LOPSIDED)
    images = [noise(600, 600, seed=seed) for seed in range(4)]
    pipeline(images[0])
    with multiprocessing.get_context(start).Pool(2) as workers:
        results = workers.map_async(pipeline, images).get(PATIENCE)
    for result, image in zip(results, images, strict=True):
        assert_matches(result, correlated(image))


def test_python_runs_meanwhile():
    out = np.full((400, 400), -1, np.float32)
    seen = set()
    worker = threading.Thread(
        target=sluice.filter, args=(noise(400, 400), SLOW), kwargs={"out": out}
    )
    worker.start()
    while worker.is_alive():
        seen.add(tuple(np.unique(out[::50, ::50] == -1)))
    assert (False, True) in seen  # Some samples were written, and others not yet.


def test_a_signals_exception_ends_a_long_call():
    out = np.full((4000, 4000), -1, np.float32)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    given = noise(4000, 4000)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        sluice.filter(given, SLOW, out=out)
    signal.signal(signal.SIGALRM, before)
    assert (out == -1).any()


def test_set_threads():
    script = """
import os, sys, numpy, sluice
before = len(os.listdir("/proc/self/task"))
sluice.set_threads(int(sys.argv[1]))
assert sluice.filter(numpy.ones((999, 999), "f4"), "box:scale=2").min() > 1.99
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert [run(sys.executable, "-c", script, n).stdout for n in ("1", "5")] == ["1\n", "5\n"]
    with pytest.raises(sluice.Error, match="from 0 to"):
        sluice.set_threads(-1)


USES = {
    "sluice": """
assert sluice.filter(numpy.ones((300, 300), "f4"), numpy.ones((99, 99))).round().min() == 99 * 99
try: sluice.filter(numpy.ones((3, 3)), "gausian")
except sluice.Error: pass
else: raise SystemExit("no error")
""",
    "torch": """
try: torch.ones(2) @ torch.ones(3)
except RuntimeError as error: assert "[3]" in str(error) or "(3)" in str(error)
""",
    "cv2": """
assert cv2.imdecode(cv2.imencode(".tif", numpy.ones((9, 9), "u1"))[1], -1).sum() == 81
try: cv2.blur(numpy.ones((0, 0)), (3, 3))
except cv2.error: pass
""",
    "grpc": "grpc.ssl_channel_credentials()",
}


def test_it_imports_beside_others_in_any_order():
    names = [name for name in USES if importlib.util.find_spec(name)]
    loads = {name: f"import {name}" for name in names} | {"sluice": "import sluice; sluice.filter"}
    # Each is first once, and last once.
    for first in range(len(names)):
        order = itertools.islice(itertools.cycle(names), first, first + len(names))
        script = "\n".join([*map(loads.get, order), "import numpy", *map(USES.get, names)])
        done = run(sys.executable, "-c", script)
        assert done.returncode == 0, done.stderr


def test_filtering_loads_no_grpc():
    script = (
        "import sys, sluice; sluice.filter; print(open('/proc/self/maps').read(), *sys.modules)"
    )
    loaded = run(sys.executable, "-c", script).stdout
    assert "sluice_native" in loaded
    assert "grpc" not in loaded
