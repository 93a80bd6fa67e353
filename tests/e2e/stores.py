"""Object stores on loopback: `rclone serve s3`, a proxy before it, and one that holds any key."""

import asyncio
import bisect
import random
import re
import ssl
import tempfile
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote_plus, unquote, urlsplit

from programs import environment, started, wait_until

KEY, SECRET = "dummy-key", "dummy-secret"


def store_environment(endpoint: str, **variables: str) -> dict[str, str]:
    """With nothing that could lead a client to another address, or to real keys."""
    absent = str(Path(tempfile.gettempdir(), "no-such-folder", "aws"))
    own = {
        name: value
        for name, value in environment().items()
        if not name.startswith(("AWS_", "RCLONE_")) and not name.lower().endswith("_proxy")
    }
    return own | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": absent,
        "AWS_SHARED_CREDENTIALS_FILE": absent,
        **variables,
    }


@contextmanager
def rclone(root: Path, *flags: str | Path, keys: bool = True) -> Iterator[str]:
    """Serves each folder in `root` as a bucket, and gives the endpoint."""
    command: list[str | Path] = ["rclone", "serve", "s3", root, "--addr=127.0.0.1:0", "--config="]
    command += [*flags, *([f"--auth-key={KEY},{SECRET}"] if keys else [])]
    with (
        tempfile.NamedTemporaryFile() as log,
        started(*command, stderr=log, env=store_environment("")) as process,
    ):

        def endpoints() -> list[str]:
            text = Path(log.name).read_text()
            assert process.poll() is None, text
            return re.findall(r"(https?://127\.0\.0\.1:\d+)/", text)

        wait_until(endpoints)
        yield endpoints()[0]


@dataclass
class Message:
    line: str
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    @property
    def method(self) -> str:
        return self.line.split()[0]

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.line.split()[1]).path)

    @property
    def query(self) -> dict[str, str]:
        pairs = parse_qs(urlsplit(self.line.split()[1]).query, keep_blank_values=True)
        return {name: values[0] for name, values in pairs.items()}

    @property
    def operation(self) -> str:
        return "LIST" if "list-type" in self.query else self.method

    def __bytes__(self) -> bytes:
        headers = {"content-length": str(len(self.body))} | self.headers
        lines = [self.line, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        return "\r\n".join(lines).encode("latin-1") + self.body


def answer(status: int, body: bytes = b"", **headers: str) -> Message:
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Message(f"HTTP/1.1 {status} -", named, body)


def refusal(status: int, code: str) -> Message:
    return answer(status, f"<Error><Code>{code}</Code></Error>".encode())


async def receive(reader: asyncio.StreamReader, bodiless: bool = False) -> Message:
    line, *rest = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
    pairs = (text.partition(":") for text in rest)
    message = Message(line, {name.lower(): value.strip() for name, _, value in pairs})
    if message.headers.pop("transfer-encoding", None) and not bodiless:
        while size := int(await reader.readline(), 16):
            message.body += (await reader.readexactly(size + 2))[:-2]
        await reader.readline()
    elif not bodiless:
        message.body = await reader.readexactly(int(message.headers.get("content-length", 0)))
    return message


# Bytes are sent as they are, and the connection is then dropped.
Handler = Callable[[Message], Awaitable[Message | bytes]]


@dataclass
class Front:
    endpoint: str
    requests: Counter[
        tuple[str, str]
    ]  # By operation and path; a listing's path ends in its prefix.

    def count(self, operation: str, start: str = "/") -> int:
        asked = list(self.requests.items())
        return sum(n for (op, path), n in asked if op == operation and path.startswith(start))


@contextmanager
def serving(handler: Handler, tls: ssl.SSLContext | None = None) -> Iterator[Front]:
    """An HTTP server that takes each request whole, as a store does before it keeps anything."""
    requests: Counter[tuple[str, str]] = Counter()

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while True:
                request = await receive(reader)
                prefix = f"/{request.query['prefix']}" if request.operation == "LIST" else ""
                requests[request.operation, request.path + prefix] += 1
                reply = await handler(request)
                if isinstance(reply, Message) and request.method == "HEAD":
                    reply.body = b""
                writer.write(bytes(reply))
                await writer.drain()
                if isinstance(reply, bytes):
                    break
        writer.close()

    ready = threading.Event()
    state: dict[str, Any] = {}

    async def main() -> None:
        server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096, ssl=tls)
        state.update(port=server.sockets[0].getsockname()[1], stop=asyncio.Event())
        state.update(loop=asyncio.get_running_loop())
        ready.set()
        await state["stop"].wait()
        server.close()

    thread = threading.Thread(target=lambda: asyncio.run(main()))
    thread.start()
    ready.wait()
    try:
        yield Front(f"{'https' if tls else 'http'}://127.0.0.1:{state['port']}", requests)
    finally:
        state["loop"].call_soon_threadsafe(state["stop"].set)
        thread.join()


def forwarding(endpoint: str) -> Handler:
    idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def forward(request: Message) -> Message:
        port = urlsplit(endpoint).port
        reader, writer = idle.pop() if idle else await asyncio.open_connection("127.0.0.1", port)
        writer.write(bytes(request))
        reply = await receive(reader, bodiless=request.method == "HEAD")
        if reply.headers.pop("connection", "") != "close":
            idle.append((reader, writer))
        return reply

    return forward


def delayed(inner: Handler, seconds: float) -> Handler:
    async def handle(request: Message) -> Message | bytes:
        await asyncio.sleep(seconds)
        return await inner(request)

    return handle


def unreliable(inner: Handler, faults: Counter[str], share: float = 0.02) -> Handler:
    """Each kind of fault hits that share of the requests, and is counted in `faults`."""
    kinds = ["503", "500", "drop", "lose the answer", "cut the answer", "delay"]
    chance = random.Random(20)

    async def handle(request: Message) -> Message | bytes:
        draw = int(chance.random() / share)
        kind = kinds[draw] if draw < len(kinds) else "none"
        faults[kind] += 1
        if kind in ("503", "500"):
            return refusal(int(kind), "SlowDown" if kind == "503" else "InternalError")
        if kind == "drop":
            return b""
        if kind == "delay":
            await asyncio.sleep(0.3)
        reply = await inner(request)
        if kind == "cut the answer":
            return bytes(reply)[:-20]
        return b"" if kind == "lose the answer" else reply

    return handle


def holding(objects: dict[str, bytes]) -> Handler:
    """One bucket with any keys, also those that no file system can have. It takes no parts."""
    keys: list[str] = []

    def listing(query: dict[str, str]) -> Message:
        if "continuation-token" not in query:
            keys[:] = sorted(objects)
        start = bisect.bisect_left(keys, query.get("continuation-token", query["prefix"]))
        page = [key for key in keys[start : start + 1001] if key.startswith(query["prefix"])]
        text = "<ListBucketResult><EncodingType>url</EncodingType>"
        for key in page[:1000]:
            text += f"<Contents><Key>{quote_plus(key)}</Key><Size>{len(objects[key])}</Size>"
            text += "</Contents>"
        if len(page) > 1000:
            text += "<IsTruncated>true</IsTruncated>"
            text += f"<NextContinuationToken>{page[-1]}</NextContinuationToken>"
        return answer(200, f"{text}</ListBucketResult>".encode())

    async def handle(request: Message) -> Message:
        key = request.path[1:].partition("/")[2]
        if request.operation == "LIST":
            return listing(request.query)
        if request.method == "PUT":
            objects[key] = request.body
        elif key and key not in objects:
            return refusal(404, "NoSuchKey")
        return answer(200, objects[key] if request.method == "GET" else b"", etag='"1"')

    return handle
