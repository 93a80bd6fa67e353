"""The public calls."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from google.protobuf.wrappers_pb2 import Int32Value, StringValue
from numpy.typing import NDArray

from . import _fork
from ._access import FilePath, read_tls, read_token
from ._catalogue import Filter, Info, make_filters, make_info
from ._connections import HEALTH_METHOD, Connections
from ._error import Error
from ._job import Bounds, run_job
from ._opening import make_opening
from ._recipe import Chain, ExtraResult, Format, Options, recipe_message
from ._result import Result
from ._upload import File, Image, Item, Upload, make_upload
from ._wire import SERVICE, pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SERVING = 1  # In grpc.health.v1.
_LARGE_IMAGE_BYTES = 128 << 20


class Client:
    """Connects when it is first used. Threads may share one, and it can be pickled.

    address: HOST:PORT, unix:PATH, or several HOST:PORT with commas.
    tls: use TLS, with gRPC's default roots. Each other tls_ argument implies it.
    streams: the most connections at once.
    timeout: the seconds that a server has to answer a query or accept a stream.
    reconnect_timeout: the seconds that images wait for a server that is gone or full.
    max_attempts: how often an image is sent, where it is lost or its failure is retryable.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        tls: bool = False,
        tls_ca: FilePath | None = None,
        tls_client_cert: FilePath | None = None,
        tls_client_key: FilePath | None = None,
        tls_name: str | None = None,
        token_file: FilePath | None = None,
        streams: int = 4,
        timeout: float = 5,
        reconnect_timeout: float = 30,
        max_attempts: int = 3,
    ) -> None:
        _check_positive(streams=streams, timeout=timeout, max_attempts=max_attempts)
        settings = tls_ca, tls_client_cert, tls_client_key, tls_name
        self._connections = Connections(
            address,
            streams,
            read_tls(*settings) if tls or any(s is not None for s in settings) else None,
            None if token_file is None else read_token(token_file),
        )
        self._timeout = timeout
        self._reconnect_timeout = reconnect_timeout
        self._max_attempts = max_attempts

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Each connection closes when its calls have ended. A later call connects again."""
        self._connections.close()

    @overload
    def filter(
        self, image: NDArray[Any], chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> NDArray[Any]: ...
    @overload
    def filter(
        self, image: File, chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> bytes: ...
    @overload
    def filter(  # type: ignore[overload-overlap]
        self, image: Image, chain: Chain, *, format: Literal["raw"], **options: Unpack[Options]
    ) -> NDArray[Any]: ...
    @overload
    def filter(
        self, image: Image, chain: Chain, *, format: Format, **options: Unpack[Options]
    ) -> bytes: ...
    def filter(
        self,
        image: Image,
        chain: Chain,
        *,
        format: Format | None = None,
        **options: Unpack[Options],
    ) -> NDArray[Any] | bytes:
        """An array for an array and a file for a file, unless `format` says otherwise.

        Raises Error. The server's warnings become Python's.
        """
        if "also" in options:
            raise TypeError("filter returns one image; for several results, use map")
        (result,) = self.map([image], chain, format=format, **options)
        for warning in result.warnings:
            warnings.warn(warning, stacklevel=2)
        return result.image

    def map(
        self,
        items: Iterable[Item],
        chain: Chain | None = None,
        *,
        format: Format | None = None,
        also: Sequence[ExtraResult] = (),
        max_images: int = 32,
        max_bytes: int = 256 << 20,
        **options: Unpack[Options],
    ) -> Generator[Result, None, None]:
        """Yields a Result for each item, in order. An item is an image, or (image, its own chain).

        Items are taken on the caller's thread, while fewer than `max_images` images and `max_bytes`
        bytes await their turn. A bad image fails in its Result. Error is raised for what would fail
        them all: a wrong chain or option, refused access, or no server. Closing the generator
        cancels the rest.

        Each of `also` adds one to every Result's `also`, from the same upload and decoding.
        """
        _check_positive(max_images=max_images, max_bytes=max_bytes)
        files: list[bytes] = []
        recipe = recipe_message(
            "identity" if chain is None else chain, format, options, also, files
        )
        bounds = Bounds(
            self._timeout, self._reconnect_timeout, self._max_attempts, max_images, max_bytes
        )
        job = partial(run_job, bounds, make_opening(recipe, files))
        return self._results(job, iter(items), chain is None, recipe)

    def info(self) -> Info:
        return make_info(pb.GetInfoResponse.FromString(self._ask(f"/{SERVICE}/GetInfo")))

    def filters(self) -> dict[str, Filter]:
        return make_filters(pb.ListFiltersResponse.FromString(self._ask(f"/{SERVICE}/ListFilters")))

    def health(self) -> bool:
        """Whether a server answers, and says that it is serving."""
        # On the wire these wrappers equal grpc.health.v1's messages, and spare a dependency.
        request = StringValue(value=SERVICE).SerializeToString()
        try:
            answer = self._ask(HEALTH_METHOD, request)
        except Error:
            return False
        return Int32Value.FromString(answer).value == _SERVING

    def _results(
        self, job: _fork.Work[Result], items: Iterator[Item], needs_chain: bool, recipe: Any
    ) -> Generator[Result, None, None]:
        source_errors: list[Exception] = []

        def uploads() -> Iterator[Upload | Error]:
            try:
                for index, item in enumerate(items):
                    yield make_upload(index, item, needs_chain, recipe, self._check_size)
            except Exception as error:  # Raised later, after the results of the items before it.
                source_errors.append(error)

        yield from _fork.run(job, self._connections, uploads())
        if source_errors:
            raise source_errors.pop()

    def _check_size(self, size: int) -> None:
        """Asks the server's limit for an image so large that copying it in vain would hurt."""
        if size < _LARGE_IMAGE_BYTES:
            return
        try:
            limit = self.info().limits.get("max_image_bytes", size)
        except Error:
            return  # The job waits for the server, or reports it.
        if size > limit:
            cause = f"the image has {size} bytes; the server's limit is {limit} (--max-image-mib)"
            raise Error(cause, "too_large")

    def _ask(self, method: str, request: bytes = b"") -> bytes:
        (answer,) = _fork.run(
            partial(_ask, method, self._timeout), self._connections, iter([request])
        )
        return answer


def _ask(
    method: str, timeout: float, connections: Connections, requests: Iterator[bytes]
) -> Generator[bytes, None, None]:
    return (connections.ask(method, request, timeout) for request in requests)


def _check_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not number > 0:
            raise Error(f"{name} is {number}, but must be positive", "bad_option", field=name)
