"""How the server starts and stops."""

import signal
import socket
import tempfile
from collections.abc import Iterator

import pytest
from pictures import noise
from programs import PATIENCE, environment, run, serve, wait_until
from wire import Client, image, read_result, recipe


@pytest.fixture
def socket_path() -> Iterator[str]:
    """Shorter than one in tmp_path, as a socket's must be."""
    with tempfile.TemporaryDirectory() as folder:
        yield f"{folder}/socket"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_drains_and_the_image_in_progress_is_answered(stop: signal.Signals) -> None:
    pixels = noise()
    header, chunk = image(1, pixels)
    with serve() as server:
        client = Client(server.address)
        with client.open({"recipe": recipe("identity")}, header) as (call, more):
            assert next(call).HasField("accepted")
            wait_until(lambda: client.usage()["pool_bytes"] > 0)
            server.process.send_signal(stop)
            assert next(call).HasField("draining")
            more.put(chunk)
            more.put(None)
            assert read_result(call)[1] == pixels.tobytes()
            assert list(call) == []
        client.channel.close()
        assert server.process.wait(PATIENCE) == 0


def test_a_socket_in_use_is_not_taken_over(socket_path: str) -> None:
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(socket_path)
    with serve(listen=f"unix:{socket_path}") as server:
        second = run("sluice-server", env=environment(SLUICE_LISTEN=server.address))
        assert second.returncode == 1
        assert f"cannot listen on unix:{socket_path}" in second.stderr
        Client(server.address).assert_serves()


@pytest.mark.parametrize("flag", ["--pool-mib=0", "--backend=tpu", "--lanes=many"])
def test_a_wrong_flag_is_named(flag: str) -> None:
    done = run("sluice-server", "--listen=127.0.0.1:0", flag)
    assert done.returncode == 2
    assert flag.partition("=")[0] in done.stderr
