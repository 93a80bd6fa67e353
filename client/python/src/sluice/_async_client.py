"""The public calls, for asyncio. Client's own jobs do the work, off the event loop."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing, suppress
from typing import TYPE_CHECKING, Any, Literal, overload
from weakref import WeakValueDictionary

from numpy.typing import NDArray

from ._access import FilePath
from ._catalogue import Filter, Info
from ._client import (
    MAX_BYTES,
    MAX_IMAGES,
    Client,
    ClientOptions,
    PrivateOptions,
    check_one_result,
    image_of,
)
from ._error import Error, check_positive
from ._job import Outcome
from ._recipe import Chain, ExtraResult, Format, Options
from ._result import Result
from ._upload import File, Image, Item, Upload
from ._window import MapCall, Window

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._pillow import PillowImage

_MAX_CALLS = 16
_END: Any = object()

# A semaphore belongs to one loop. Each of these lasts while a client has calls on that loop.
_turns: WeakValueDictionary[tuple[AsyncClient, asyncio.AbstractEventLoop], asyncio.Semaphore]
_turns = WeakValueDictionary()


class AsyncClient:
    """Client for asyncio, with the same arguments. It is bound to no loop, and can be pickled.

    max_calls: the calls of `filter` that run at once, each on its own stream. Others wait.
    """

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        max_calls: int = _MAX_CALLS,
        **options: Unpack[ClientOptions],
    ) -> None:
        check_positive(max_calls=max_calls)
        self._client = Client(address, **options)
        self._max_calls = max_calls

    @classmethod
    def private(
        cls, *server_flags: FilePath, max_calls: int = _MAX_CALLS, **options: Unpack[PrivateOptions]
    ) -> AsyncClient:
        """As Client.private, but it is `async with` or the first call that awaits the server."""
        client = cls(max_calls=max_calls)
        client._client = Client._start_private(server_flags, options)
        return client

    async def __aenter__(self) -> AsyncClient:
        try:
            await asyncio.to_thread(self._client._await_server)
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """As Client.close."""
        await asyncio.shield(asyncio.to_thread(self._client.close))

    @overload
    async def filter(
        self, image: NDArray[Any], chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> NDArray[Any]: ...
    @overload
    async def filter(
        self, image: File, chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> bytes: ...
    @overload
    async def filter(
        self, image: PillowImage, chain: Chain, *, format: None = None, **options: Unpack[Options]
    ) -> PillowImage: ...
    @overload
    async def filter(  # type: ignore[overload-overlap]
        self, image: Image, chain: Chain, *, format: Literal["raw"], **options: Unpack[Options]
    ) -> NDArray[Any]: ...
    @overload
    async def filter(
        self, image: Image, chain: Chain, *, format: Format, **options: Unpack[Options]
    ) -> bytes: ...
    async def filter(
        self,
        image: Image,
        chain: Chain,
        *,
        format: Format | None = None,
        **options: Unpack[Options],
    ) -> NDArray[Any] | bytes | PillowImage:
        """As Client.filter. Cancelling it cancels the image on the server."""
        check_one_result(options)
        key = self, asyncio.get_running_loop()
        async with (
            _turns.setdefault(key, asyncio.Semaphore(self._max_calls)),
            aclosing(self.map([image], chain, format=format, **options)) as results,
        ):
            result = await anext(results)
        return image_of(result)

    async def map(
        self,
        items: Iterable[Item] | AsyncIterable[Item],
        chain: Chain | None = None,
        *,
        format: Format | None = None,
        also: Sequence[ExtraResult] = (),
        max_images: int = MAX_IMAGES,
        max_bytes: int = MAX_BYTES,
        **options: Unpack[Options],
    ) -> AsyncGenerator[Result, None]:
        """As Client.map, but results also come while the source waits.

        A plain iterable may block, so it is read on a thread of its own.
        """
        call = await asyncio.to_thread(
            self._client._map_call, chain, format, also, max_images, max_bytes, options
        )
        with closing(_Pump(call, items)) as pump:
            while (result := await pump.next_result()) is not None:
                yield result

    async def info(self) -> Info:
        return await asyncio.to_thread(self._client.info)

    async def filters(self) -> dict[str, Filter]:
        return await asyncio.to_thread(self._client.filters)

    async def health(self) -> bool:
        """Whether any server answers, and says that it is serving."""
        return await asyncio.to_thread(self._client.health)


class _Pump:
    """Drives a Window on the event loop, with a task that fills it."""

    def __init__(self, call: MapCall, items: Iterable[Item] | AsyncIterable[Item]) -> None:
        self._call = call
        self._items = aiter(items) if isinstance(items, AsyncIterable) else iter(items)
        self._loop = asyncio.get_running_loop()
        # Sources that block would fill the loop's executor. A list cannot block.
        self._reader = None if isinstance(items, list) else ThreadPoolExecutor(1, "sluice source")
        self._window = Window(call, self._report)
        self._may_take = asyncio.Event()
        self._may_pop = asyncio.Event()
        self._source_error: BaseException | None = None
        self._filler = asyncio.create_task(self._fill())

    async def next_result(self) -> Result | None:
        while not (self._window.finished or self._window.can_pop):
            self._may_pop.clear()
            await self._may_pop.wait()
        if not self._window.finished:
            self._may_take.set()
            return self._window.pop()
        if self._source_error:
            raise self._source_error
        return None

    def close(self) -> None:
        self._window.source_ended = True  # In case the source swallows its cancellation.
        self._window.close()
        if self._reader:
            self._reader.shutdown(wait=False)
        with suppress(RuntimeError):  # The loop is closed.
            self._filler.cancel()

    async def _fill(self) -> None:
        try:
            while not self._window.source_ended:
                if not self._window.wants_item:
                    self._may_take.clear()
                    await self._may_take.wait()
                    continue
                upload = await self._next_upload(self._window.taken)
                if upload is None or self._window.source_ended:
                    break
                self._window.add(upload)
                self._may_pop.set()
        except (Exception, asyncio.CancelledError) as error:
            self._source_error = error  # Raised after the results of the items before it.
        finally:
            self._window.source_ended = True
            self._may_pop.set()

    async def _next_upload(self, index: int) -> Upload | Error | None:
        def upload_of(item: Item) -> Upload | Error | None:
            return None if item is _END else self._call.make_upload(index, item)

        if isinstance(items := self._items, AsyncIterable):
            return await asyncio.to_thread(upload_of, await anext(items, _END))
        return await self._loop.run_in_executor(self._reader, lambda: upload_of(next(items, _END)))

    def _report(self, message: Outcome | Exception) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._receive, message)

    def _receive(self, message: Outcome | Exception) -> None:
        self._window.receive(message)
        self._may_take.set()
        self._may_pop.set()
