"""Certificates and the token, read from their files."""

import codecs
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from ._error import Error

FilePath: TypeAlias = str | os.PathLike[str]

_MAX_FILE_BYTES = 32 << 20


@dataclass(frozen=True)
class Tls:
    roots: bytes | None
    certificate: bytes | None
    key: bytes | None = field(repr=False)
    name: str | None


def read_tls(
    roots: FilePath | None, certificate: FilePath | None, key: FilePath | None, name: str | None
) -> Tls:
    if (certificate is None) != (key is None):
        unset = "tls_client_key" if key is None else "tls_client_cert"
        raise Error("tls_client_cert and tls_client_key go together", "bad_option", field=unset)
    return Tls(
        _read_pem("tls_ca", roots, "CERTIFICATE"),
        _read_pem("tls_client_cert", certificate, "CERTIFICATE"),
        _read_pem("tls_client_key", key, "PRIVATE KEY"),
        name,
    )


def read_token(path: FilePath) -> str:
    token = _read(path).decode("latin-1")
    if not (token and token.isascii() and token.isprintable()):
        cause = f"{path} must hold a token: one line of printable ASCII"
        raise Error(cause, "bad_option", field="token_file")
    return token


def _read_pem(argument: str, path: FilePath | None, label: str) -> bytes | None:
    if path is None:
        return None
    pem = _read(path)
    if f"{label}-----".encode() not in pem:
        raise Error(f"{path} holds no {label.lower()} in PEM form", "bad_option", field=argument)
    return pem + b"\n"


def _read(path: FilePath) -> bytes:
    with Path(path).open("rb") as file:
        content = file.read(_MAX_FILE_BYTES + 1)
    if len(content) > _MAX_FILE_BYTES:
        raise Error(f"{path} is larger than 32 MiB", "bad_option")
    return content.removeprefix(codecs.BOM_UTF8).strip()
