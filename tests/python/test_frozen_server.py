"""A server that stops without closing its sockets."""

import signal

import numpy as np
import pytest
import sluice
from programs import serve


def test_a_blocked_write_on_a_unix_socket_is_abandoned(tmp_path_factory, monkeypatch):
    monkeypatch.setattr("sluice._stream._WATCH_SECONDS", 0.1)
    monkeypatch.setattr("sluice._connections._FROZEN_SECONDS", 2)
    image = np.zeros((2000, 2000), "u1")
    with serve("--backend", "cpu", listen=f"unix:{tmp_path_factory.mktemp('s')}/s") as server:

        def images():
            yield image
            server.process.send_signal(signal.SIGSTOP)
            yield from [image] * 3

        client = sluice.Client(server.address, streams=1, timeout=2, reconnect_timeout=0)
        results = client.map(images(), "identity", max_images=1)
        assert next(results).error is None
        with pytest.raises(sluice.Error) as raised:
            list(results)
    assert raised.value.reason == "unavailable"
