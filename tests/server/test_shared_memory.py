"""Images through a client's memfd, and all that a client can do wrong with one."""

import ctypes
import fcntl
import mmap
import multiprocessing
import os
import random
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pytest
from pictures import Pixels, noise
from programs import PATIENCE, environment, run, serve, wait_until
from wire import MIB, Client, Message, image, pb, read_result, recipe

LIMIT = 8 * MIB
SIZE = 4 * MIB
ROOM = 2 * MIB  # The offset of the second half.
BLUR = recipe("box:size=3")

# Linux's, as a Python that was built for an old C library lacks them.
MFD_ALLOW_SEALING, MFD_HUGETLB = 2, 4
F_ADD_SEALS = 1033
F_SEAL_SHRINK, F_SEAL_GROW, F_SEAL_WRITE, F_SEAL_FUTURE_WRITE = 2, 4, 8, 16


@dataclass
class Host:
    client: Client
    path: str
    pid: int

    def connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        connection.settimeout(PATIENCE)
        connection.connect(f"{self.path}.memory")
        return connection

    def answer(self, *descriptors: int, packet: bytes = b"sluice.v1") -> str:
        with self.connect() as connection:
            socket.send_fds(connection, [packet], descriptors)
            return connection.recv(1024).decode()

    def memfds(self) -> int:
        """Those that the server has open or mapped."""
        links = [os.path.realpath(link) for link in Path(f"/proc/{self.pid}/fd").iterdir()]
        return f"{links}{Path(f'/proc/{self.pid}/maps').read_text()}".count("memfd:region")


@dataclass
class Region:
    memory: mmap.mmap
    connection: socket.socket
    instance: str
    token: str

    def header(self, number: int, content: Pixels | bytes, **places: Any) -> list[Message]:
        """For an image at the start, with the second half as its room."""
        usual = {"token": self.token, "input_offset": 0, "room_offset": ROOM, "room_length": ROOM}
        return image(number, content, shared=usual | places)[:1]

    def put(self, content: Pixels | bytes) -> None:
        data = bytes(content)
        self.memory[: len(data)] = data


@contextmanager
def memfd(size: int = SIZE, seals: int = F_SEAL_SHRINK, flags: int = 0) -> Iterator[int]:
    descriptor = ctypes.CDLL(None).memfd_create(b"region", MFD_ALLOW_SEALING | flags)
    if descriptor < 0:
        raise OSError("memfd_create failed")
    try:
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, F_ADD_SEALS, seals)
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def shared(host: Host) -> Iterator[Region]:
    with memfd() as file, mmap.mmap(file, SIZE) as memory, host.connect() as connection:
        socket.send_fds(connection, [b"sluice.v1"], [file])
        verdict, *names = connection.recv(1024).decode().split()
        assert verdict == "ok", names
        yield Region(memory, connection, *names)


@contextmanager
def hosted(path: str, *flags: str) -> Iterator[Host]:
    with serve("--shared-mib=8", "--pool-mib=16", *flags, listen=f"unix:{path}") as server:
        client = Client(server.address)
        with client.channel:
            yield Host(client, path, server.process.pid)
        server.process.terminate()
        assert server.process.wait(PATIENCE) == 0


@pytest.fixture(scope="module")
def shared_host() -> Iterator[Host]:
    with tempfile.TemporaryDirectory() as folder, hosted(f"{folder}/socket") as host:
        yield host


@pytest.fixture
def host(shared_host: Host) -> Iterator[Host]:
    """After each test it must still serve, and hold nothing."""
    yield shared_host
    shared_host.client.assert_serves()
    shared_host.client.wait_until_idle()
    wait_until(lambda: shared_host.memfds() == 0)


@pytest.fixture
def region(host: Host) -> Iterator[Region]:
    with shared(host) as one:
        yield one


def instance_of(client: Client) -> str:
    (response,) = client.call([{"recipe": BLUR}])
    return str(response.accepted.sharing_instance)


def png_of(client: Client, pixels: Pixels) -> bytes:
    as_png = recipe("identity", encoding={"format": "FORMAT_PNG"})
    return client.filter(as_png, image(1, pixels))[1][1]


@pytest.mark.parametrize("source", ["raw", "file"])
@pytest.mark.parametrize("target", ["FORMAT_RAW", "FORMAT_PNG"])
@pytest.mark.parametrize("input_shared", [True, False])
@pytest.mark.parametrize("fits", [True, False])
def test_the_result_is_that_of_chunks(
    host: Host, region: Region, source: str, target: str, input_shared: bool, fits: bool
) -> None:
    content = noise() if source == "raw" else png_of(host.client, noise())
    work = recipe("box:size=3", encoding={"format": target})
    _, want = host.client.filter(work, image(1, content))[1]
    room = len(want) if fits else len(want) - 1
    if input_shared:
        region.put(content)
        messages = region.header(1, content, room_length=room)
    else:
        messages = region.header(1, content, room_length=room, input_offset=None)
        messages += image(1, content)[1:]
    result, chunks = host.client.filter(work, messages)[1]
    assert (result.in_room, result.length) == (fits, len(want))
    assert (region.memory[ROOM : ROOM + room] if fits else chunks) == want
    assert not any(region.memory[ROOM + room : ROOM + room + 4096])


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        ({"input_offset": SIZE - 16}, "outside"),
        ({"input_offset": SIZE + 16}, "outside"),
        ({"input_offset": 2**64 - 16}, "outside"),
        ({"input_offset": 8}, "multiple of 16"),
        ({"room_offset": SIZE + 16, "room_length": 0}, "outside"),
        ({"room_offset": 2**64 - 16}, "outside"),
        ({"room_length": ROOM + 1}, "outside"),
        ({"room_length": 2**64 - ROOM}, "outside"),
        ({"room_offset": ROOM - 1}, "multiple of 16"),
        ({"room_offset": 16}, "overlaps"),
        ({"input_offset": ROOM + 16}, "overlaps"),
        ({"token": "guess"}, "token"),
        ({"token": ""}, "token"),
    ],
)
def test_a_wrong_place_fails_its_image_alone(
    host: Host, region: Region, places: Message, cause: str
) -> None:
    pixels = noise()
    results = host.client.filter(BLUR, region.header(1, pixels, **places), region.header(2, pixels))
    assert results[1][0].failure.reason == pb.REASON_BAD_REQUEST
    assert cause in results[1][0].failure.message
    assert results[2][0].in_room


def test_no_chunk_may_follow_a_shared_input(host: Host, region: Region) -> None:
    call = host.client.call([{"recipe": BLUR}, *region.header(1, noise()), {"chunk": b"x"}])
    with pytest.raises(grpc.RpcError, match=r"(?s)INVALID_ARGUMENT.*a chunk of 1 bytes"):
        list(call)


@pytest.mark.parametrize(
    ("size", "seals", "cause"),
    [
        (SIZE, 0, "F_SEAL_SHRINK"),
        (SIZE, F_SEAL_GROW, "F_SEAL_SHRINK"),
        (SIZE, F_SEAL_SHRINK | F_SEAL_WRITE, "mapped for writing"),
        (SIZE, F_SEAL_SHRINK | F_SEAL_FUTURE_WRITE, "mapped for writing"),
        (0, F_SEAL_SHRINK, "empty"),
        (LIMIT + 1, F_SEAL_SHRINK, "--shared-mib"),
    ],
)
def test_an_unfit_memfd_is_refused(host: Host, size: int, seals: int, cause: str) -> None:
    with memfd(size, seals) as file:
        answer = host.answer(file)
    assert answer.startswith("refused ")
    assert cause in answer


def test_huge_pages_are_refused(host: Host) -> None:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(memfd(flags=MFD_HUGETLB))
        except OSError:
            pytest.skip("this kernel has no huge-page memfds")
        assert "MFD_HUGETLB" in host.answer(file)


def test_other_descriptors_and_packets_are_refused(host: Host) -> None:
    with memfd() as file, tempfile.TemporaryFile() as plain, socket.socket() as unconnected:
        plain.truncate(SIZE)
        assert host.answer(plain.fileno()).startswith("refused ")
        assert "not a memfd" in host.answer(unconnected.fileno())
        for count in (0, 2, 100):
            assert "exactly one descriptor" in host.answer(*[file] * count)
        for packet in (b"sluice.v2", b"sluice.v1 and more", bytes(50_000)):
            assert "not 'sluice.v1'" in host.answer(file, packet=packet)
        assert host.answer(file, packet=b"") == ""


def test_silent_peers_block_nobody_and_the_oldest_is_dropped(host: Host, region: Region) -> None:
    with ExitStack() as stack:
        silent = [stack.enter_context(host.connect()) for _ in range(100)]
        assert silent[0].recv(1) == b""
        with shared(host) as second:
            assert second.token != region.token
        assert host.client.filter(BLUR, region.header(1, noise()))[1][0].in_room


def test_the_limit_is_on_all_regions_together(host: Host, region: Region) -> None:
    assert {limit.name: limit.value for limit in host.client.info().limits}["shared_bytes"] == LIMIT
    with shared(host), memfd(4096) as small:
        assert host.client.usage()["shared_bytes"] == LIMIT
        assert "--shared-mib leaves 0" in host.answer(small)
        region.connection.close()
        wait_until(lambda: host.client.usage()["shared_bytes"] == SIZE)
        assert host.answer(small).startswith("ok ")
    assert "token" in host.client.filter(BLUR, region.header(1, noise()))[1][0].failure.message


def test_the_number_of_regions_is_bounded(host: Host) -> None:
    with memfd(16) as tiny, ExitStack() as stack:
        for _ in range(256):
            connection = stack.enter_context(host.connect())
            socket.send_fds(connection, [b"sluice.v1"], [tiny])
            assert connection.recv(1024).startswith(b"ok ")
        assert "256 regions" in host.answer(tiny)


def test_holes_and_rewrites_under_images_in_flight(host: Host, region: Region) -> None:
    pixels = np.random.default_rng(1).integers(0, 256, (256, 256, 3), np.uint8)
    file = png_of(host.client, pixels)
    chance = random.Random(1)
    with host.client.open({"recipe": BLUR}) as (call, more):
        for _ in range(30):
            region.put(file)
            for quarter, content in enumerate([file, pixels, file, pixels]):
                room = {"room_offset": ROOM + quarter * ROOM // 4, "room_length": ROOM // 4}
                more.put(*region.header(int(content is file), content, **room))
            for _ in range(4):
                at = chance.randrange(len(file))
                region.memory[at : at + 64] = chance.randbytes(64)
                result, _ = read_result(call)
                assert result.in_room or result.id == 1, result
                region.memory.madvise(mmap.MADV_REMOVE, chance.choice([0, 4096, ROOM]), ROOM)


@pytest.mark.parametrize("stream_ends", [True, False])
def test_a_client_that_goes_with_images_in_flight(host: Host, stream_ends: bool) -> None:
    pixels = np.zeros((ROOM // 32 // 512, 512), np.uint8)
    with host.client.open({"recipe": recipe("gaussian:sigma=20")}) as (call, more):
        with shared(host) as region:
            for number in range(20):
                room = {"room_offset": ROOM + number * pixels.size, "room_length": pixels.size}
                more.put(*region.header(number, pixels, **room))
            assert read_result(call)[0].in_room
        if not stream_ends:
            for result, _ in (read_result(call) for _ in range(19)):
                assert result.in_room or "token" in result.failure.message
    host.client.wait_until_idle()


def flood_until_killed(path: str) -> None:
    host = Host(Client(f"unix:{path}"), path, 0)
    pixels = np.zeros((1024, 1024), np.uint8)
    with shared(host) as region:
        headers = region.header(1, pixels, room_length=0) * 10_000
        with host.client.open({"recipe": recipe("gaussian:sigma=4")}, *headers):
            time.sleep(PATIENCE)


def test_a_killed_client_frees_its_region(host: Host) -> None:
    child = multiprocessing.get_context("spawn").Process(
        target=flood_until_killed, args=(host.path,)
    )
    child.start()
    try:
        wait_until(lambda: host.client.usage()["streams"] > 0)
        assert host.client.usage()["shared_bytes"] == SIZE
    finally:
        child.kill()
        child.join()
    host.client.wait_until_idle()


def test_a_restarted_server_is_another_instance() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        with hosted(path) as first, shared(first) as region:
            assert instance_of(first.client) == region.instance
        assert list(Path(folder).iterdir()) == []
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(f"{path}.memory")
        with hosted(path) as second, shared(second) as anew:
            assert instance_of(second.client) == anew.instance != region.instance
            result, _ = second.client.filter(BLUR, region.header(1, noise()))[1]
            assert "token" in result.failure.message


def test_tcp_beside_a_unix_socket_never_shares() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/socket"
        with serve("--shared-mib=8", listen=f"127.0.0.1:0,unix:{path}") as server:
            tcp, host = Client(server.address), Host(Client(f"unix:{path}"), path, 0)
            with shared(host) as region:
                assert (instance_of(tcp), instance_of(host.client)) == ("", region.instance)
                result, _ = tcp.filter(BLUR, region.header(1, noise()))[1]
                assert "Unix socket" in result.failure.message


def test_nothing_is_shared_unless_allowed() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        serve("--listen", f"unix:{folder}/second", listen=f"unix:{folder}/first"),
    ):
        assert {path.name for path in Path(folder).iterdir()} == {"first", "second"}
        assert instance_of(Client(f"unix:{folder}/second")) == ""


def test_sharing_needs_a_unix_address() -> None:
    done = run("sluice-server", "--listen=127.0.0.1:0", env=environment(SLUICE_SHARED_MIB="8"))
    assert done.returncode == 2
    assert "--shared-mib" in done.stderr
    assert "unix:" in done.stderr
