"""The public calls."""

from __future__ import annotations

import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, overload

from google.protobuf.wrappers_pb2 import Int32Value, StringValue
from numpy.typing import NDArray

from . import _fork
from ._access import FilePath, read_tls, read_token
from ._catalogue import Filter, Info, make_filters, make_info
from ._connections import HEALTH_METHOD, Connections
from ._error import Error, check_positive
from ._job import Job, Policy
from ._opening import make_opening
from ._private_server import PrivateServer
from ._recipe import Chain, ExtraResult, Format, Options, recipe_message
from ._result import Result
from ._upload import File, Image, Item, block_upload, make_upload
from ._window import MapCall, Window
from ._wire import SERVICE, pb

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._pillow import PillowImage

MAX_IMAGES = 32
MAX_BYTES = 256 << 20

_SERVING = 1  # In grpc.health.v1.
_LARGE_IMAGE_BYTES = 128 << 20


class PrivateOptions(TypedDict, total=False):
    """The keywords of Client that apply to a private server."""

    streams: int
    timeout: float
    reconnect_timeout: float
    max_attempts: int
    shared_bytes: int


class ClientOptions(PrivateOptions, total=False):
    """The keywords of Client."""

    tls: bool
    tls_ca: FilePath | None
    tls_client_cert: FilePath | None
    tls_client_key: FilePath | None
    tls_name: str | None
    token_file: FilePath | None


class Client:
    """Connects when it is first used. Threads may share one, and it can be pickled.

    address: HOST:PORT, unix:PATH, dns:///NAME:PORT, or several HOST:PORT with commas.
    tls: use TLS, with gRPC's default roots. Each other tls_ argument implies it.
    streams: the connections, rounded up so that each server of a list gets as many.
    timeout: the seconds that a server has to answer a query or accept a stream.
    reconnect_timeout: the seconds that images wait for a server that is gone or full.
    max_attempts: how often an image may be lost while it is alone in flight; 1 never resends.
    shared_bytes: the size of the memory to share with a server at unix:PATH; 0 shares nothing.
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
        shared_bytes: int = 256 << 20,
    ) -> None:
        check_positive(streams=streams, timeout=timeout, max_attempts=max_attempts)
        if not (isinstance(shared_bytes, int) and shared_bytes >= 0):
            cause = f"shared_bytes is {shared_bytes!r}, but must be an int of 0 or more"
            raise Error(cause, "bad_option", field="shared_bytes")
        settings = tls_ca, tls_client_cert, tls_client_key, tls_name
        self._connections = Connections(
            address,
            streams,
            read_tls(*settings) if tls or any(s is not None for s in settings) else None,
            None if token_file is None else read_token(token_file),
            shared_bytes,
        )
        self._policy = Policy(timeout, reconnect_timeout, max_attempts)
        self._server: PrivateServer | None = None

    @classmethod
    def private(cls, *server_flags: FilePath, **options: Unpack[PrivateOptions]) -> Client:
        """Starts a sluice-server with these flags, and gives its client.

        The server ends when the client is closed or collected, or this process ends. A forked or
        unpickled copy of the client uses the server, but never ends it.
        """
        client = cls._start_private(server_flags, options)
        try:
            client._await_server()
        except BaseException:
            client.close()
            raise
        return client

    def __getstate__(self) -> dict[str, Any]:
        self._await_server()
        return self.__dict__ | {"_server": None}

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Each connection closes when its calls have ended. A later call connects again.

        A private server ends at once, and later calls fail.
        """
        self._connections.close()
        if self._server:
            self._server.stop()

    @overload
    def filter(
        self, image: NDArray[Any], chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> NDArray[Any]: ...
    @overload
    def filter(
        self, image: File, chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> bytes: ...
    @overload
    def filter(
        self, image: PillowImage, chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> PillowImage: ...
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
    ) -> NDArray[Any] | bytes | PillowImage:
        """An array for an array, a Pillow image for one, and a file's bytes for a file or a Path.

        `format` asks for another kind. Raises Error. The server's warnings become Python's.
        """
        check_one_result(options)
        (result,) = self.map([image], chain, format=format, **options)
        return image_of(result)

    def map(
        self,
        items: Iterable[Item],
        chain: Chain | None = None,
        *,
        format: Format | None = None,
        also: Sequence[ExtraResult] = (),
        max_images: int = MAX_IMAGES,
        max_bytes: int = MAX_BYTES,
        **options: Unpack[Options],
    ) -> Generator[Result, None, None]:
        """Yields a Result for each item, in order. An item is an image, or (image, its own chain).

        Items are taken on the caller's thread, while fewer than `max_images` images and `max_bytes`
        bytes await their turn. A bad image fails in its Result. Error is raised for what would fail
        them all: a wrong chain or option, refused access, or no server. Closing the generator
        cancels the rest.

        Each of `also` adds one to every Result's `also`, from the same upload and decoding.
        """
        call = self._map_call(chain, format, also, max_images, max_bytes, options)
        return _results(call, iter(items))

    def info(self) -> Info:
        return make_info(pb.GetInfoResponse.FromString(self._ask(f"/{SERVICE}/GetInfo")))

    def filters(self) -> dict[str, Filter]:
        return make_filters(pb.ListFiltersResponse.FromString(self._ask(f"/{SERVICE}/ListFilters")))

    def health(self) -> bool:
        """Whether any server answers, and says that it is serving."""
        try:
            self._await_server()
            return _fork.call(partial(_is_serving, self._policy.timeout), self._connections)
        except Error:
            return False

    @classmethod
    def _start_private(cls, flags: Sequence[FilePath], options: PrivateOptions) -> Client:
        server = PrivateServer(flags)
        try:
            client = cls(server.address, **options)
        except BaseException:
            server.stop()
            raise
        client._server = server
        client._policy = replace(client._policy, awaits_restart=False)
        return client

    def _await_server(self) -> None:
        if self._server:
            self._server.await_listening()

    def _map_call(
        self,
        chain: Chain | None,
        form: Format | None,
        also: Sequence[ExtraResult],
        max_images: int,
        max_bytes: int,
        options: Options,
    ) -> MapCall:
        """It refers to this client, so a private server outlasts the call."""
        check_positive(max_images=max_images, max_bytes=max_bytes)
        files: list[bytes] = []
        recipe = recipe_message("identity" if chain is None else chain, form, options, also, files)
        job = partial(Job, self._policy, make_opening(recipe, files))
        self._await_server()
        return MapCall(
            partial(_fork.start, job, self._connections),
            lambda index, item: make_upload(index, item, chain is None, recipe, self._check_size),
            len(recipe.also),
            max_images,
            max_bytes,
        )

    def _map_blocks(
        self, recipe: Any, files: list[bytes], blocks: Iterable[tuple[NDArray[Any], Any]]
    ) -> Generator[Result, None, None]:
        """For sluice-native, which alone can describe blocks as `block_upload` takes them."""
        job = partial(Job, self._policy, make_opening(recipe, files, for_blocks=True))
        self._await_server()
        start = partial(_fork.start, job, self._connections)
        call = MapCall(
            start, lambda index, block: block_upload(index, *block), 0, MAX_IMAGES, MAX_BYTES
        )
        return _results(call, iter(blocks))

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

    def _ask(self, method: str) -> bytes:
        self._await_server()
        return _fork.call(partial(_first_answer, method, self._policy.timeout), self._connections)


def _results(call: MapCall, items: Iterator[Any]) -> Generator[Result, None, None]:
    inbox = _fork.Inbox()
    source_errors: list[Exception] = []
    with closing(Window(call, inbox.put)) as window:
        while not window.finished:
            if window.wants_item:
                try:
                    window.add(call.make_upload(window.taken, next(items)))
                except StopIteration:
                    window.source_ended = True
                except Exception as error:  # Raised after the results of the items before it.
                    window.source_ended = True
                    source_errors.append(error)
            while not (inbox.empty() and (window.wants_item or window.can_pop or window.finished)):
                window.receive(inbox.get())
            if window.can_pop and not window.finished:
                yield window.pop()
    if source_errors:
        raise source_errors.pop()


def _first_answer(method: str, timeout: float, connections: Connections) -> bytes:
    return next(connections.answers(method, b"", timeout))


def _is_serving(timeout: float, connections: Connections) -> bool:
    # On the wire these wrappers equal grpc.health.v1's messages, and spare a dependency.
    request = StringValue(value=SERVICE).SerializeToString()
    answers = connections.answers(HEALTH_METHOD, request, timeout)
    return any(Int32Value.FromString(answer).value == _SERVING for answer in answers)


def check_one_result(options: Options) -> None:
    if "also" in options:
        raise TypeError("filter returns one image; for several results, use map")


def image_of(result: Result) -> NDArray[Any] | bytes | PillowImage:
    """What `filter` returns. Warnings point at its caller."""
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=3)
    return result.image
