"""The servers that blocks are sent to."""

from __future__ import annotations

import functools
import os
import pickle
import threading
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray
from sluice._error import Error

from .recipe import Recipe

if TYPE_CHECKING:
    from sluice import Client, Result


class Servers:
    """A client of which each process has one copy, however many tasks bring it there."""

    def __init__(self, client: Client | str) -> None:
        from sluice import Client  # Only now, as gRPC is slow to load.

        if not isinstance(client, Client | str):
            cause = f"client is a sluice.Client or an address, not {type(client).__name__}"
            raise Error(cause, "bad_option", field="client")
        self._client = Client(client) if isinstance(client, str) else client
        self.state = pickle.dumps(self._client)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.state,)

    def filter(
        self, recipe: Recipe, blocks: Iterable[tuple[NDArray[Any], dict[str, Any]]]
    ) -> Generator[Result, None, None]:
        """Each block is its DHWC pixels, and the fields of the proto's Block."""
        return self._client._map_blocks(*recipe.for_servers, blocks)


_unpickling = threading.Lock()


def _unpickled(state: bytes) -> Servers:
    with _unpickling:
        return _of_process(os.getpid(), state)


@functools.lru_cache(maxsize=8)
def _of_process(_process: int, state: bytes) -> Servers:
    return Servers(pickle.loads(state))
