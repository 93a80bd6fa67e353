"""What only the Python client's own code can get wrong. test_policy.py has what clients share."""

import socket
import threading
from collections import Counter
from contextlib import ExitStack

import pytest
import sluice
from programs import PATIENCE, serve
from samples import flat, levels, patient
from scripted import echo, scripted


def test_a_refused_stream_costs_no_attempt():
    with serve("--max-streams", "1") as server:
        client = patient(server.address, max_attempts=1)
        assert levels(client.map(map(flat, range(60)), "identity")) == list(range(60))
        assert [client.filter(flat(n), "identity").mean() for n in range(5)] == list(range(5))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda header, data: echo(header, data, id=999),
        lambda header, data: echo(header, data, length=4),
        lambda header, data: echo(header, data)[:2] + echo(header, data),
        lambda header, data: echo(header, data, in_room=True)[:1],
    ],
    ids=["unknown id", "too long", "cut short", "no room"],
)
def test_an_image_whose_answer_is_spoilt_is_sent_again(spoil):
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


def test_a_server_that_never_accepts_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        client = sluice.Client(address, timeout=0.2, reconnect_timeout=float("inf"))
        with pytest.raises(sluice.Error, match=r"within 0\.2 s") as caught:
            client.filter(flat(1), "box")
        assert (caught.value.reason, caught.value.retryable) == ("unavailable", True)
        assert not client.health()


def test_an_empty_address_is_refused():
    with pytest.raises(sluice.Error, match="empty address"):
        sluice.Client("")
