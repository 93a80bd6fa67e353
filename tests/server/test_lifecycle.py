"""How the server starts and stops."""

import itertools
import signal
import socket
import tempfile
from collections.abc import Iterator

import grpc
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


def test_a_stop_waits_for_admitted_images_but_not_for_clients_that_stay() -> None:
    slow = noise(1, 6666)  # The faulty server takes seconds over this width.
    opening = {"recipe": recipe("identity")}
    with serve("--drain-seconds=1000", program="sluice-faulty-server") as server:
        client = Client(server.address)
        health = client.watch_health()
        assert next(health) == "serving"
        with client.open(opening, *image(1, slow)) as (busy, _), client.open(opening) as (idle, _):
            wait_until(lambda: client.usage()["filtering_images"] == 1)
            deaf = client.call(itertools.chain([opening], itertools.cycle(image(1, noise()))))
            wait_until(lambda: client.usage()["streams"] == 3)
            server.process.terminate()
            assert next(health) == "not serving"
            assert read_result(busy)[1] == slow.tobytes()
            for call in (busy, idle, deaf):
                with pytest.raises(grpc.RpcError, match=r"(?s)UNAVAILABLE.*is stopping"):
                    list(call)
            assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize(("seconds", "status"), [(1, 0), (1000, -signal.SIGINT)])
def test_a_stop_ends_at_its_limit_or_at_a_second_interrupt(seconds: int, status: int) -> None:
    with serve(f"--drain-seconds={seconds}", program="sluice-faulty-server") as server:
        client = Client(server.address)
        call = client.call([{"recipe": recipe("identity")}, *image(1, noise(1, 6665))])
        wait_until(lambda: client.usage()["filtering_images"] == 1)
        server.process.send_signal(signal.SIGINT)
        assert any(response.HasField("draining") for response in call)
        if status != 0:
            server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == status
        assert ("cancelling 1 calls" in server.log()) == (status == 0)


def test_a_port_in_use_is_not_taken_under_another_name() -> None:
    with serve() as server:
        same = server.address.replace("127.0.0.1", "localhost")
        second = run("sluice-server", "--listen", same)
        assert (second.returncode, f"cannot listen on {same}" in second.stderr) == (1, True)


def test_a_socket_in_use_is_not_taken_over(socket_path: str) -> None:
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(socket_path)
    with serve(listen=f"unix:{socket_path}") as server:
        second = run("sluice-server", env=environment(SLUICE_LISTEN=server.address))
        assert second.returncode == 1
        assert f"cannot listen on unix:{socket_path}" in second.stderr
        Client(server.address).assert_serves()


@pytest.mark.parametrize(
    "flag",
    ["--pool-mib=0", "--backend=tpu", "--lanes=many", "--devices=0,x", "--metrics-listen=9464"],
)
def test_a_wrong_flag_or_variable_is_named(flag: str) -> None:
    name, _, value = flag.partition("=")
    variable = environment(**{"SLUICE_" + name[2:].upper().replace("-", "_"): value})
    command = ["sluice-server", "--listen=127.0.0.1:0"]
    for done in (run(*command, flag), run(*command, env=variable)):
        assert done.returncode == 2
        assert name in done.stderr


def test_a_variable_may_hold_a_list() -> None:
    done = run("sluice-server", "--listen=127.0.0.1:0", env=environment(SLUICE_DEVICES="200,201"))
    assert done.returncode == 1
    assert "--devices: " in done.stderr
