"""A client's connections, which its calls take in turn."""

import json
import math
import secrets
import threading
import time
from collections import Counter
from collections.abc import Container, Iterator
from typing import Any, ClassVar
from weakref import WeakSet

import grpc

from ._access import Tls
from ._addresses import Addresses, Server
from ._error import Error, error_of_refusal
from ._shared_memory import SharedMemory

# A connection is replaced at this age, so that work moves to servers that have come up since.
_LIFETIME_SECONDS = 60
# Shorter than gRPC's 20 s for a handshake, whose failure would look like a server that drains.
_FROZEN_SECONDS = 15

HEALTH_METHOD = "/grpc.health.v1.Health/Check"

_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.use_local_subchannel_pool", 1),  # Else equal channels share one connection.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),  # A job resends images, not calls.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.http2.max_pings_without_data", 0),  # One image may take minutes.
    # The same HTTP/2 settings as in proto/transport.cpp, which says why.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 4 << 20),
    ("grpc.http2.max_frame_size", 2 << 20),
]
_ANY_ADDRESS = json.dumps({"loadBalancingConfig": [{"pick_first": {"shuffleAddressList": True}}]})


class Connection:
    """A channel with a connection of its own, which closes with its last reference."""

    all: ClassVar[WeakSet["Connection"]] = WeakSet()

    def __init__(self, channel: Any, server: Server | None) -> None:
        self.channel = channel
        self.server = server  # Of a list, the one that it tries first.
        self._expiry = time.monotonic() + _LIFETIME_SECONDS
        self.all.add(self)

    def usable(self) -> bool:
        return time.monotonic() < self._expiry

    def discard(self) -> None:
        """Marks it for replacement: a new channel connects at once, without gRPC's backoff."""
        self._expiry = 0


class Connections:
    def __init__(
        self, address: str, streams: int, tls: Tls | None, token: str | None, shared_bytes: int
    ) -> None:
        self.address = address
        self.addresses = Addresses(address)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []
        self.shared_memory = SharedMemory(self.addresses, shared_bytes)
        self.server_count = 1  # As of the last connection that was made.
        self.has_served = False
        self._arguments = address, streams, tls, token, shared_bytes
        self._streams = streams
        self._tls = None if self.addresses.is_unix else tls  # The server's socket is plain too.
        self._token = token
        self._lock = threading.Lock()
        self._open: list[Connection] = []  # The one that was taken last is last.
        self._turn = secrets.randbits(16)  # So that many clients do not all begin with one server.

    def __reduce__(self) -> tuple[Any, ...]:
        return Connections, self._arguments

    @property
    def count(self) -> int:
        """The streams of a job, rounded up so that every server gets the same number."""
        return math.ceil(self._streams / self.server_count) * self.server_count

    def take(
        self, busy: Container[Connection] = (), avoid: Container[Server | None] = ()
    ) -> Connection:
        """The next connection in turn that is not `busy`, and if possible not to `avoid`."""
        with self._lock:
            usable = self._open = [each for each in self._open if each.usable()]
            free = [each for each in usable if each not in busy and each.server not in avoid]
            taken = free[0] if free and len(usable) >= self.count else self._connect(avoid)
            self._open = [*(each for each in usable if each is not taken), taken][-self.count :]
            return taken

    def close(self) -> None:
        self._open = []
        self.shared_memory.close()

    def answers(self, method: str, request: bytes, timeout: float) -> Iterator[bytes]:
        """Makes a unary call to one server after another. Raises if the last does not answer."""
        asked: list[Server | None] = []
        while len(asked) < self.server_count:
            connection = self.take(avoid=asked)
            asked.append(connection.server)
            try:
                answer = connection.channel.unary_unary(method)(request, timeout, self.metadata)
            except grpc.RpcError as status:
                connection.discard()
                if len(asked) >= self.server_count:
                    raise self.error(status) from None
            else:
                yield answer

    def is_frozen(self) -> bool:
        """Whether the server leaves a new connection unanswered, which no load makes it do."""
        try:
            self._connect().channel.unary_unary(HEALTH_METHOD)(b"", _FROZEN_SECONDS)
        except grpc.RpcError as status:
            status.__traceback__ = None  # It is the call, so that would be a cycle.
            return bool(status.code() == grpc.StatusCode.DEADLINE_EXCEEDED)
        return False

    def error(self, status: Any) -> Error:
        """What a failed call's grpc.RpcError means to the caller."""
        code, details = status.code(), status.details()
        if code == grpc.StatusCode.INVALID_ARGUMENT:
            return error_of_refusal(status)
        if code == grpc.StatusCode.UNAUTHENTICATED:
            return self._token_error()
        if code == grpc.StatusCode.PERMISSION_DENIED:
            return Error(f"{self.address} refused access: {details}", "unauthenticated")
        return self.unavailable(details or code.name)

    def unavailable(self, cause: str) -> Error:
        return Error(f"no answer from {self.address}: {cause}", "unavailable", retryable=True)

    def _token_error(self) -> Error:
        """In the client's own words, as a server of release 0.1 names a flag in its refusal."""
        cause = "the token is not the server's" if self._token else "it needs a token"
        return Error(
            f"{self.address} refused access: {cause}; set token_file",
            "unauthenticated",
            field="token_file",
            suggestions={"token_file": ()},
        )

    def _connect(self, avoid: Container[Server | None] = ()) -> Connection:
        """Of a list, it tries first the server that has the fewest connections."""
        name = self._tls.name if self._tls else None
        options = list(_OPTIONS)
        if servers := self.addresses.resolve():
            self.server_count = len(servers)
            self._turn = first = (self._turn + 1) % len(servers)
            used = Counter(connection.server for connection in self._open)
            servers = servers[first:] + servers[:first]
            servers.sort(key=lambda server: (server in avoid, used[server]))
            options.append(("grpc.default_authority", name or servers[0].entry))
        else:
            options.append(("grpc.service_config", _ANY_ADDRESS))
        target = self.addresses.target(servers)
        if self._tls is None:
            channel = grpc.insecure_channel(target, options)
        else:
            if name:
                options.append(("grpc.ssl_target_name_override", name))
            keys = self._tls.roots, self._tls.key, self._tls.certificate
            channel = grpc.secure_channel(target, grpc.ssl_channel_credentials(*keys), options)
        return Connection(channel, servers[0] if servers else None)
