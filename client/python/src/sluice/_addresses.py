"""The servers that an address names, and gRPC's target for them. docs/clients.md has the syntax."""

import os
import socket
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from ._error import Error


class Server(NamedTuple):
    ip: str
    port: int
    entry: str  # The HOST:PORT that names it.


class Addresses:
    def __init__(self, text: str) -> None:
        parts = [part.strip() for part in text.split(",")]
        if not all(parts):
            raise Error(f"{text!r} has an empty address", "bad_option", field="address")
        self._first = parts[0]
        self.is_unix = self._first.startswith(("unix:", "unix-abstract:"))
        self.entries: list[str] = []  # Empty unless it is a list.
        if len(parts) == 1 and not self._first.startswith("dns:///"):
            return
        for part in parts:
            entry = part.removeprefix("dns:///").removeprefix("ipv4:").removeprefix("ipv6:")
            if _host_and_port(entry):
                self.entries.append(entry)
            elif len(parts) > 1:
                cause = f"each address of a list must be HOST:PORT, and {part!r} is not"
                raise Error(cause, "bad_option", field="address")

    def resolve(self) -> list[Server]:
        """Looks a list's names up anew."""
        return [server for entry in self.entries for server in _resolve(entry)]

    def socket_path(self) -> str | None:
        """The path of a unix: address: as it is written if that exists, or else as a URI's."""
        if not self._first.startswith("unix:"):
            return None
        path = self._first.removeprefix("unix:")
        return path if os.path.lexists(path) else unquote(path)

    def target(self, servers: Sequence[Server]) -> str:
        """gRPC takes the first of `servers` that answers. Its lists are of one family."""
        if (path := self.socket_path()) is not None:
            return f"unix:{'//' if path.startswith('/') else ''}{quote(os.fsencode(path))}"
        if not servers:
            return self.entries[0] if self.entries else self._first
        if not any(":" in server.ip for server in servers):
            return "ipv4:" + ",".join(f"{ip}:{port}" for ip, port, _ in servers)
        mapped = [(ip if ":" in ip else f"::ffff:{ip}", port) for ip, port, _ in servers]
        return "ipv6:" + ",".join(f"[{quote(ip, ':')}]:{port}" for ip, port in mapped)


def _resolve(entry: str) -> list[Server]:
    host, port = _host_and_port(entry) or ("", 0)
    try:
        records = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        return []  # A replica that is down may have no name; the others still serve.
    # Sorted, as DNS may give another order each time. getnameinfo keeps an IPv6 address's zone.
    numeric = socket.NI_NUMERICHOST | socket.NI_NUMERICSERV
    ips = {socket.getnameinfo(place, numeric)[0] for *_, place in records}
    return [Server(ip, port, entry) for ip in sorted(ips)]


def _host_and_port(entry: str) -> tuple[str, int] | None:
    try:
        parts = urlsplit(f"//{entry}")
        return (parts.hostname, parts.port) if parts.hostname and parts.port else None
    except ValueError:
        return None
