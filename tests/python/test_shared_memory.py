import pickle
import tempfile
from contextlib import contextmanager

import numpy as np
import pytest
import sluice
from pictures import noise
from programs import serve, wait_until
from samples import decoded, flat, levels, patient, png, wait_until_idle
from sluice._shared_memory import Loan

HOLDS_LANE = 6665  # sluice-faulty-server holds an image of this width until its stream ends.
MIB = 1 << 20


@contextmanager
def sharing(mib, **options):
    with tempfile.TemporaryDirectory() as folder:
        flags = "--backend=cpu", f"--shared-mib={mib}"
        with serve(*flags, listen=f"unix:{folder}/s", **options) as server:
            yield server


@pytest.fixture(scope="module")
def address():
    with sharing(2048, program="sluice-faulty-server") as server:
        yield server.address


def shared_bytes(address):
    return patient(address).info().usage["shared_bytes"]


def test_results_outlive_the_room_that_they_came_in(address):
    """The region holds only a few, so each block is used many times."""
    images = [noise(600, 601, 3, seed=seed) for seed in range(20)]
    with patient(address, shared_bytes=8 * MIB) as client:
        arrays = list(client.map(images, "identity"))
        files = list(client.map(map(png, images[:3]), "identity", format="bmp"))
        assert shared_bytes(address) == 8 * MIB
    wait_until(lambda: shared_bytes(address) == 0)
    assert sum(result.shared for result in arrays) > 3
    assert files[0].shared
    for image, result in zip(images, arrays, strict=True):
        assert np.array_equal(result.array, image)
        assert result.array.flags.writeable
    for image, result in zip(images, files, strict=False):
        assert np.array_equal(decoded(result.file), image)


def test_what_does_not_fit_crosses_the_socket(address):
    with patient(address, shared_bytes=MIB) as client:
        small, large = noise(100, 100), noise(1000, 1000)
        results = list(client.map([small, large, b""], "identity", dtype="float32", max_images=1))
        (again,) = client.map([small], "identity", dtype="float32")
    assert [result.shared for result in (*results, again)] == [False, False, False, True]
    assert all(map(np.array_equal, (r.array for r in (again, *results[:2])), (small, small, large)))
    assert results[2].error.reason == "not_an_image"


def test_extra_results_and_a_pickled_client(address):
    also = [sluice.ExtraResult(f"identity:offset={offset}") for offset in (100, 200)]
    with patient(address) as client:
        client.filter(flat(1), "box")
        with pickle.loads(pickle.dumps(client)) as copy:
            results = list(copy.map(map(flat, range(50)), "identity", also=also))
    assert all(result.shared for result in results)
    assert [levels([r, *r.also]) for r in results] == [[n, n + 100, n + 200] for n in range(50)]


def test_a_room_without_its_result_is_never_lent_again(address, monkeypatch):
    """Nor does that use up shared memory: the region is replaced."""
    rooms = []
    places = Loan.places
    monkeypatch.setattr(Loan, "places", lambda loan: rooms.append(places(loan)) or rooms[-1])

    def source(sent):
        yield flat(1, HOLDS_LANE)
        wait_until(lambda: len(rooms) > sent)
        raise KeyboardInterrupt

    with patient(address, shared_bytes=MIB) as client:
        for sent in range(10):
            with pytest.raises(KeyboardInterrupt):
                list(client.map(source(sent), "identity"))
            wait_until_idle(client)
        assert next(client.map([flat(2)], "identity")).shared
    for at, lost in enumerate(rooms[:-1]):
        end = lost["room_offset"] + lost["room_length"]
        assert all(r["token"] != lost["token"] or r["input_offset"] >= end for r in rooms[at + 1 :])


def test_a_server_that_has_restarted_gets_a_new_region():
    with tempfile.TemporaryDirectory() as folder, patient(f"unix:{folder}/s") as client:
        for level in (1, 2):
            with serve("--backend=cpu", "--shared-mib=256", listen=f"unix:{folder}/s"):
                (result,) = client.map([flat(level)], "identity")
                assert (result.shared, result.array.mean()) == (True, level)


def test_it_can_be_switched_off_or_refused():
    with sharing(16) as server:
        for size, shared in [(0, False), (17 * MIB, False), (16 * MIB, True)]:
            with patient(server.address, shared_bytes=size) as client:
                results = [next(client.map([flat(n)], "identity")) for n in range(3)]
            assert (levels(results), {r.shared for r in results}) == ([0, 1, 2], {shared})
        assert server.log().count("refused a shared region") == 1
    with pytest.raises(sluice.Error, match="shared_bytes is -1"):
        sluice.Client(server.address, shared_bytes=-1)
