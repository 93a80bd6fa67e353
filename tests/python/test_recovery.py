"""Servers that die, drain, are full or misbehave."""

import itertools
import socket
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
import pytest
import sluice
from programs import PATIENCE, environment, serve, wait_until
from samples import flat, levels
from sluice._wire import SERVICE, pb

# Widths that set off sluice-faulty-server's faults.
KILLS_SERVER, BREAKS_DEVICE, NEVER_FITS = 6661, 6662, 6663


def patient(address, **options):
    return sluice.Client(address, timeout=PATIENCE, reconnect_timeout=PATIENCE, **options)


@contextmanager
def supervised(address):
    """Starts a faulty server again whenever it ends. Gives the processes."""
    command = ["sluice-faulty-server", "--backend", "cpu", "--listen", address]
    processes = []
    done = threading.Event()

    def supervise():
        while not done.wait(0.01):
            if not processes or processes[-1].poll() is not None:
                processes.append(subprocess.Popen(command, env=environment()))
        processes[-1].kill()
        processes[-1].wait()

    with ThreadPoolExecutor(1) as thread:
        supervisor = thread.submit(supervise)
        try:
            wait_until(lambda: sluice.Client(address).health() or supervisor.done())
            yield processes
        finally:
            done.set()
    supervisor.result()


@pytest.fixture
def address(tmp_path_factory):
    return f"unix:{tmp_path_factory.mktemp('s')}/socket"


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_restart_loses_no_image(address, stop):
    def source():
        for level in range(120):
            if level == 50:
                getattr(servers[0], stop)()
            if level == 100:
                servers[0].wait(PATIENCE)
            yield flat(level, 5000)

    with supervised(address) as servers:
        results = patient(address).map(source(), "identity")
        assert levels(results) == list(range(120))
        assert len(servers) == 2
        assert servers[0].returncode == (0 if stop == "terminate" else -9)


@pytest.mark.parametrize(
    ("width", "reasons"),
    [
        (KILLS_SERVER, {"unavailable"}),
        (BREAKS_DEVICE, {"device_fault", "unavailable"}),
        (NEVER_FITS, {"out_of_memory"}),
    ],
)
def test_an_image_that_keeps_failing_fails_alone(address, width, reasons):
    images = [flat(level, width if level == 7 else 8) for level in range(40)]
    with supervised(address) as servers:
        results = list(patient(address).map(images, "identity"))
        assert len(servers) <= 4
    error = results.pop(7).error
    assert error.reason in reasons
    assert "attempts: 3" in str(error)
    assert levels(results) == [level for level in range(40) if level != 7]


def test_a_map_raises_when_its_server_stays_away():
    with serve() as server:
        client = sluice.Client(server.address, timeout=PATIENCE, reconnect_timeout=0.2)
        results = client.map(itertools.repeat(flat(1)), "box")
        next(results)
        server.process.kill()
        with pytest.raises(sluice.Error, match=server.address) as caught:
            list(results)
    assert (caught.value.reason, caught.value.retryable) == ("unavailable", True)


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "within 0.2 s")])
def test_a_wrong_address_fails_without_waiting_for_a_restart(listens, cause):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        timeout = 0.2 if listens else PATIENCE
        client = sluice.Client(address, timeout=timeout, reconnect_timeout=float("inf"))
        with pytest.raises(sluice.Error, match=cause):
            client.filter(flat(1), "box")
        assert not client.health()


def test_a_server_with_room_for_one_stream_is_enough():
    with serve("--max-streams", "1") as server:
        client = patient(server.address, max_attempts=1)
        assert levels(client.map(map(flat, range(60)), "identity")) == list(range(60))
        assert [client.filter(flat(n), "identity").mean() for n in range(5)] == list(range(5))


@contextmanager
def scripted(respond, revision=0):
    """A server whose `respond(header, data, context)` gives its messages, or None to end OK."""

    def stream(requests, context):
        next(requests)
        yield pb.FilterResponse(accepted={"revision": revision})
        for request in requests:
            responses = respond(request.header, next(requests).chunk, context)
            if responses is None:
                return
            yield from (pb.FilterResponse(**fields) for fields in responses)

    handler = grpc.stream_stream_rpc_method_handler(
        stream, pb.FilterRequest.FromString, pb.FilterResponse.SerializeToString
    )
    with ThreadPoolExecutor(16) as threads:
        handlers = [grpc.method_handlers_generic_handler(SERVICE, {"Filter": handler})]
        server = grpc.server(threads, handlers)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.stop(None).wait()


def echo(header, data, **changes):
    result = {"id": header.id, "length": len(data), "format": "FORMAT_RAW", "shape": header.raw}
    return [{"result": result | changes}, {"chunk": data[:5]}, {}, {"chunk": data[5:]}]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda header, data: None,
        lambda header, data: echo(header, data, id=999),
        lambda header, data: echo(header, data, length=4),
        lambda header, data: echo(header, data)[:2] + echo(header, data),
        lambda header, data: [{"result": {"id": header.id, "failure": {"retryable": True}}}],
    ],
    ids=["ends OK", "unknown id", "too long", "cut short", "retryable"],
)
def test_an_image_whose_answer_is_missing_or_spoilt_is_sent_again(spoil):
    seen = Counter()

    def respond(header, data, _context):
        seen[header.id] += 1
        return (spoil if (header.id, seen[header.id]) == (3, 1) else echo)(header, data)

    with scripted(respond) as address:
        assert levels(patient(address).map(map(flat, range(9)), "identity")) == list(range(9))
    assert seen[3] == 2


def test_draining_moves_to_a_new_connection_and_costs_no_attempt():
    peers = []

    def respond(header, data, context):
        peers.append(context.peer())
        return [{"draining": {}}, *echo(header, data)]

    with scripted(respond) as address:
        client = patient(address, max_attempts=1, streams=1)
        results = client.map(map(flat, range(3)), "identity", max_images=1)
        assert levels(results) == [0, 1, 2]
    assert len(set(peers)) == 3


def test_streams_have_their_own_connections_on_all_the_servers_that_are_up():
    peers = [set(), set()]
    all_open = threading.Barrier(4)

    def responder(seen):
        def respond(header, data, context):
            seen.add(context.peer())
            all_open.wait(PATIENCE)
            return echo(header, data)

        return respond

    with ExitStack() as stack:
        down = stack.enter_context(socket.socket())
        down.bind(("127.0.0.1", 0))
        first, second = (stack.enter_context(scripted(responder(seen))) for seen in peers)
        second = second.replace("127.0.0.1", "localhost")
        client = patient(f"127.0.0.1:{down.getsockname()[1]}, {first},{second}")
        assert levels(client.map(map(flat, range(4)), "identity")) == [0, 1, 2, 3]
    assert all(peers)
    assert sum(map(len, peers)) == 4


@pytest.mark.parametrize("address", ["", "a:1,,b:2", "a:1,b", "a:1,unix:/b", "a:1,b:99999"])
def test_a_bad_list_of_addresses_is_refused(address):
    with pytest.raises(sluice.Error, match="address"):
        sluice.Client(address)
