"""docs/clients.md as one table of faults, which every client must meet alike.

A scene sets up servers, yields what to run, and then checks what the servers saw.
"""

import asyncio
import itertools
import json
import signal
import socket
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import grpc
import pytest
import sluice
from programs import PATIENCE, run, serve, wait_until
from replicas import replicas, reserved_port, supervised
from samples import is_filtering
from scripted import echo, scripted

# Widths that set off sluice-faulty-server's faults.
KILLS_SERVER, BREAKS_DEVICE, HOLDS_LANE = 6661, 6662, 6665
COUNT, ODD = 12, 7  # The images of a run, and the one that a fault is aimed at.

NO_SERVER, BAD_OPTION = "no server", "bad option"  # These end a whole run.
ALL_OK = ["ok"] * COUNT


def all_but_one(reason):
    return [*ALL_OK[:ODD], reason, *ALL_OK[ODD + 1 :]]


@dataclass
class Run:
    address: str
    odd_width: int = 8
    patience: float = PATIENCE
    token_file: Path | None = None
    format: str | None = None
    signature: bytes | None = None  # How each result begins, where it is not its input.
    says: str = ""  # Part of the message of what fails.

    def options(self):
        return {
            "reconnect_timeout": self.patience,
            "token_file": self.token_file,
            "timeout": PATIENCE,
        }


# Each client gives how the run ended or each image's status, the messages, and each result.


def command(job, paths, out):
    flags = {"--retry-seconds": job.patience, "--token-file": job.token_file}
    flags |= {"--format": job.format, "--server": job.address, "--timings": out / "rows.json"}
    given = [str(part) for flag in flags.items() if flag[1] is not None for part in flag]
    done = run("sluice", "filter", *paths, "-o", out, "--connections=4", *given)
    if done.returncode > 1:
        return {2: BAD_OPTION, 3: NO_SERVER}[done.returncode], done.stderr, []
    rows = sorted(json.loads((out / "rows.json").read_text()), key=lambda row: row["name"])
    files = [Path(row["result"]).read_bytes() if row["status"] == "ok" else None for row in rows]
    return [row["status"] for row in rows], done.stderr, files


def outcome_in_python(results):
    try:
        results = results()
    except sluice.Error as error:
        ends = {"bad_option": BAD_OPTION, "unavailable": NO_SERVER, "unauthenticated": NO_SERVER}
        return ends[error.reason], str(error), []
    statuses = [result.error.reason if result.error else "ok" for result in results]
    files = [None if result.error else result.file for result in results]
    return statuses, " ".join(str(result.error) for result in results), files


def python(job, paths, _out):
    def results():
        with sluice.Client(job.address, **job.options()) as client:
            return list(client.map(paths, "identity", format=job.format))

    return outcome_in_python(results)


def python_async(job, paths, _out):
    async def results():
        async with sluice.AsyncClient(job.address, **job.options()) as client:
            return [result async for result in client.map(paths, "identity", format=job.format)]

    return outcome_in_python(lambda: asyncio.run(results()))


CLIENTS = command, python, python_async


def failure(header, reason="REASON_OUT_OF_MEMORY"):
    cause = {"reason": reason, "retryable": reason != "REASON_CORRUPT_FILE", "message": "no"}
    return [{"result": {"id": header.id, "failure": cause}}]


def refusal(code):
    return lambda context: context.abort(code, "not now")


def willing(header, data, _context):
    return echo(header, data)


def stopped_in_mid_stream(how, restarts=True):
    """The first server holds one image until it ends. An ordinary one may take its place."""
    with tempfile.TemporaryDirectory() as folder:
        address = f"unix:{folder}/s"
        flags = "--backend=cpu", "--drain-seconds=0", "--shared-mib=2048"
        with (
            serve(*flags, listen=address, program="sluice-faulty-server") as first,
            ThreadPoolExecutor(1) as thread,
            ExitStack() as later,
        ):

            def replace():
                wait_until(lambda: is_filtering(sluice.Client(address, timeout=PATIENCE)))
                first.process.send_signal(how)
                first.process.wait(PATIENCE)
                if restarts:
                    later.enter_context(serve(*flags, listen=address))

            replaced = thread.submit(replace)
            yield Run(address, HOLDS_LANE, PATIENCE if restarts else 0.1)
            replaced.result()


def poisoned(width, says, most_restarts):
    with replicas(1, program="sluice-faulty-server") as [server], supervised(server):
        yield Run(server.address, width, says=says)
    assert server.restarts <= most_restarts


def spoilt(spoil, times, sendings, says=""):
    """One image's answer is spoilt so many times."""
    seen = Counter()

    def respond(header, data, _context):
        seen[data[-1]] += 1
        return spoil(header) if data[-1] == ODD and seen[ODD] <= times else echo(header, data)

    with scripted(respond) as address:
        yield Run(address, says=says)
    assert seen[ODD] in sendings


def draining():
    """Each stream is asked to move on at its first image."""
    seen = Counter()

    def respond(header, data, _context):
        seen[data[-1]] += 1
        return [{"draining": {}}, *echo(header, data)]

    with scripted(respond) as address:
        yield Run(address, patience=0)
    assert seen == Counter(range(COUNT))


def full(refusals, patience):
    streams = itertools.count()

    def admit(context):
        if next(streams) < refusals:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "too many calls")

    with scripted(willing, admit=admit) as address:
        yield Run(address, patience=patience, says="too many calls" if patience < 1 else "")


def one_stream_allowed():
    with replicas(1, "--max-streams=1") as [server]:
        yield Run(server.address)


def beside_a_good_server(respond=willing, admit=lambda context: None):
    with scripted(respond, admit=admit) as bad, scripted(willing) as good:
        yield Run(f"{bad},{good}")


def absent(spelling):
    """The patience is long, so a client that waited would hang."""
    with reserved_port() as port:
        yield Run(spelling.format(port=port), patience=10 * PATIENCE, says=str(port))


def token(text):
    with tempfile.TemporaryDirectory() as folder:
        right, given = Path(folder, "right"), Path(folder, "given")
        right.write_text("s3cret")
        given.write_text(text)
        with replicas(1, f"--token-file={right}") as [server]:
            says = "" if text.strip() == "s3cret" else "token"
            file = given if text else None
            yield Run(server.address, patience=10 * PATIENCE, token_file=file, says=says)


FAULTS = {
    "killed in mid-stream": (partial(stopped_in_mid_stream, signal.SIGKILL), ALL_OK),
    "terminated in mid-stream": (partial(stopped_in_mid_stream, signal.SIGTERM), ALL_OK),
    "killed for good": (partial(stopped_in_mid_stream, signal.SIGKILL, False), NO_SERVER),
    "draining": (draining, ALL_OK),
    "full for a while": (partial(full, 2, PATIENCE), ALL_OK),
    "full for good": (partial(full, 1000, 0.1), NO_SERVER),
    "one stream allowed": (one_stream_allowed, ALL_OK),
    "a stream ends without a result": (partial(spoilt, lambda header: None, 1, [2]), ALL_OK),
    "a failure that passes": (partial(spoilt, failure, 2, [3]), ALL_OK),
    "a failure that never passes": (
        partial(spoilt, failure, 99, [3, 4, 5], "no (sent alone 3 times)"),
        all_but_one("out_of_memory"),
    ),
    "a failure that is not retryable": (
        partial(spoilt, partial(failure, reason="REASON_CORRUPT_FILE"), 99, [1]),
        all_but_one("corrupt_file"),
    ),
    "an image that kills servers": (
        partial(poisoned, KILLS_SERVER, "3 times; this image may be what kills the server)", 5),
        all_but_one("unavailable"),
    ),
    "an image that breaks devices": (
        partial(poisoned, BREAKS_DEVICE, "injected fault (sent alone 3 times; this image may", 5),
        all_but_one("device_fault"),
    ),
    "one of two is full": (
        partial(beside_a_good_server, admit=refusal(grpc.StatusCode.RESOURCE_EXHAUSTED)),
        ALL_OK,
    ),
    "one of two refuses the token": (
        partial(beside_a_good_server, admit=refusal(grpc.StatusCode.UNAUTHENTICATED)),
        ALL_OK,
    ),
    "one of two fails every image": (
        partial(beside_a_good_server, lambda header, data, context: failure(header)),
        ALL_OK,
    ),
    "no server": (partial(absent, "127.0.0.1:{port}"), NO_SERVER),
    "no server in a list": (partial(absent, "127.0.0.1:{port},localhost:{port}"), NO_SERVER),
    "the right token": (partial(token, " s3cret\r\n"), ALL_OK),
    "a wrong token": (partial(token, "guess"), NO_SERVER),
    "no token": (partial(token, ""), NO_SERVER),
}

ADDRESSES = {
    " 127.0.0.1:{port}\t": ALL_OK,
    "localhost:{port}": ALL_OK,
    "dns:///localhost:{port}": ALL_OK,
    "ipv4:127.0.0.1:{port}": ALL_OK,
    "ipv4:127.0.0.1:{down},127.0.0.1:{port}": ALL_OK,
    "127.0.0.1:{down} , dns:///localhost:{port}": ALL_OK,
    "ipv6:[::ffff:127.0.0.1]:{down},[::ffff:127.0.0.1]:{port}": ALL_OK,
    "unix:{folder}/s": ALL_OK,
    "unix://{folder}/s": ALL_OK,
    " unix:{folder}/s ": ALL_OK,
    "unix:{folder}/%73": ALL_OK,
    "unix:{folder}/a %41#?": ALL_OK,
    "127.0.0.1:{port},": BAD_OPTION,
    "127.0.0.1:{port},localhost": BAD_OPTION,
    "127.0.0.1:{port},localhost:99999": BAD_OPTION,
    "127.0.0.1:{port},::1:{port}": BAD_OPTION,
    "127.0.0.1:{port},unix:{folder}/s": BAD_OPTION,
}

# A name, and how its files begin.
FORMATS = {
    "jpg": b"\xff\xd8",
    "JPEG": b"\xff\xd8",
    " png ": b"\x89PNG",
    "tif": b"II*",
    "Tiff": b"II*",
    "fit": b"SIMPLE",
    "pfm": b"Pf",
    ".png": None,
    "pgm": None,
    "gif": None,
}


def check_every_client(scene, expected, tmp_path):
    """Each gets a scene of its own. They run at once, as most of their time is pauses."""

    def check(client):
        folder = tmp_path / client.__name__
        folder.mkdir()
        paths = [folder / f"{number:02}.pgm" for number in range(COUNT)]
        with scene() as job:
            for number, path in enumerate(paths):
                width = job.odd_width if number == ODD else 8
                path.write_bytes(b"P5\n%d 1\n255\n" % width + bytes([number]) * width)
            outcome, said, files = client(job, paths, folder / "out")
            assert outcome == expected, said
            assert job.says in said
        for path, file in zip(paths, files, strict=False):
            assert file is None or file.startswith(job.signature or path.read_bytes())

    with ThreadPoolExecutor(3) as threads:
        checks = {each.__name__: threads.submit(check, each) for each in CLIENTS}
    if errors := {name: done.exception() for name, done in checks.items() if done.exception()}:
        raise BaseExceptionGroup(f"it failed in {', '.join(errors)}", list(errors.values()))


@pytest.fixture(scope="module")
def places():
    """One server, on a port and on a socket that has a second name, and a port without one."""
    with tempfile.TemporaryDirectory() as folder, reserved_port() as down:
        Path(folder, "a %41#?").symlink_to("s")
        with replicas(1, f"--listen=unix:{folder}/s") as [server]:
            wait_until(sluice.Client(f"unix:{folder}/s").health)
            yield {"port": server.port, "down": down, "folder": folder}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault(fault, tmp_path):
    scene, expected = FAULTS[fault]
    check_every_client(contextmanager(scene), expected, tmp_path)


@pytest.mark.parametrize("spelling", ADDRESSES)
def test_an_address(spelling, places, tmp_path):
    if spelling.startswith("ipv6") and not socket.has_dualstack_ipv6():
        pytest.skip("the host has no IPv6")
    job = Run(spelling.format(**places))
    check_every_client(partial(nullcontext, job), ADDRESSES[spelling], tmp_path)


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_name(name, server, tmp_path):
    job = Run(server.address, format=name, signature=FORMATS[name])
    check_every_client(partial(nullcontext, job), ALL_OK if job.signature else BAD_OPTION, tmp_path)
