"""A client's connections, which its calls take in turn."""

import json
import threading
import time
from collections.abc import Container
from typing import Any, ClassVar
from weakref import WeakSet

import grpc

from ._access import Tls
from ._addresses import split_addresses, target_of
from ._error import Error, error_of_refusal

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

    def __init__(self, channel: Any) -> None:
        self.channel = channel
        self._expiry = time.monotonic() + _LIFETIME_SECONDS
        self.all.add(self)

    def usable(self) -> bool:
        return time.monotonic() < self._expiry

    def discard(self) -> None:
        """Marks it for replacement: a new channel connects at once, without gRPC's backoff."""
        self._expiry = 0


class Connections:
    def __init__(self, address: str, count: int, tls: Tls | None, token: str | None) -> None:
        self.address = address
        self.addresses = split_addresses(address)
        self.is_unix = self.addresses[0].startswith(("unix:", "unix-abstract:"))
        self.count = count
        self.metadata = [("authorization", f"Bearer {token}")] if token else []
        self.has_served = False
        self._tls = tls
        self._token = token
        self._lock = threading.Lock()
        self._slots: list[Connection | None] = [None] * count
        self._next_slot = 0
        self._made = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Connections, (self.address, self.count, self._tls, self._token)

    def take(self, busy: Container[Connection] = ()) -> Connection:
        """The next connection in turn that is not `busy`, or any if all are."""
        with self._lock:
            for _ in self._slots:
                slot = self._next_slot
                self._next_slot = (slot + 1) % self.count
                connection = self._slots[slot]
                if connection not in busy:
                    break
            if connection is None or not connection.usable():
                connection = Connection(self._connect())
                self._slots[slot] = connection
            return connection

    def close(self) -> None:
        self._slots = [None] * self.count

    def ask(self, method: str, request: bytes, timeout: float) -> bytes:
        """Makes a unary call, and tries each server before it gives up."""
        for _ in self.addresses:
            connection = self.take()
            try:
                return bytes(
                    connection.channel.unary_unary(method)(request, timeout, self.metadata)
                )
            except grpc.RpcError as status:
                connection.discard()
                error = self.error(status)
        raise error

    def is_frozen(self) -> bool:
        """Whether the server leaves a new connection unanswered, which no load makes it do."""
        try:
            Connection(self._connect()).channel.unary_unary(HEALTH_METHOD)(b"", _FROZEN_SECONDS)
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

    def _connect(self) -> Any:
        """Makes a channel. gRPC takes the first address that answers, so their order rotates."""
        first = self._made % len(self.addresses)
        self._made += 1
        target = self.addresses[first]
        name = self._tls.name if self._tls else None
        if len(self.addresses) == 1:
            options = [*_OPTIONS, ("grpc.service_config", _ANY_ADDRESS)]
        else:
            options = [*_OPTIONS, ("grpc.default_authority", name or target)]
            target = target_of(self.addresses[first:] + self.addresses[:first])
        if self._tls is None:
            return grpc.insecure_channel(target, options)
        if name:
            options.append(("grpc.ssl_target_name_override", name))
        tls = grpc.ssl_channel_credentials(self._tls.roots, self._tls.key, self._tls.certificate)
        return grpc.secure_channel(target, tls, options)
