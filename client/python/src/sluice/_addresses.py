"""Turns a list of servers into a gRPC target."""

import socket
from urllib.parse import urlsplit

from ._error import Error


def split_addresses(text: str) -> list[str]:
    addresses = [address.strip() for address in text.split(",")]
    if not all(addresses):
        raise Error(f"{text!r} has an empty address", "bad_option", field="address")
    if len(addresses) > 1:
        for address in addresses:
            _host_and_port(address)
    return addresses


def target_of(addresses: list[str]) -> str:
    """Resolves the names here, as a list for gRPC must be of numeric addresses of one family."""
    found = [place for address in addresses for place in _resolve(address)]
    if not found:
        return addresses[0]  # gRPC then reports the cause.
    if not any(":" in ip for ip, _ in found):
        return "ipv4:" + ",".join(f"{ip}:{port}" for ip, port in found)
    mapped = [(ip if ":" in ip else f"::ffff:{ip}", port) for ip, port in found]
    return "ipv6:" + ",".join(f"[{ip}]:{port}" for ip, port in mapped)


def _resolve(address: str) -> list[tuple[str, int]]:
    host, port = _host_and_port(address)
    try:
        records = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except socket.gaierror:
        return []  # A replica that is down may have no name; the others still serve.
    return [(str(place[0]), port) for *_, place in records]


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    cause = f"each address of a list must be HOST:PORT, and {address!r} is not"
    raise Error(cause, "bad_option", field="address")
