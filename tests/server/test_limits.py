"""Past each limit comes a refusal that names its flag, and memory stays bounded."""

import contextlib
import io
import itertools
import re
import resource
import struct
import time
import zlib
from collections.abc import Iterator

import grpc
import numpy as np
import pytest
import tifffile
from PIL.PngImagePlugin import PngInfo
from programs import PATIENCE, run, skip_if_sanitized, wait_until
from wire import MIB, Client, Message, encoded, image, pb, read_result, recipe, served

OPEN = {"recipe": recipe("identity")}
LIMITS = {
    "--max-image-mib=3": ("max_image_bytes", 3 * MIB),
    "--max-megapixels=1": ("max_pixels", 10**6),
    "--max-pages=2": ("max_pages", 2),
    "--max-kernel-side=601": ("max_kernel_side", 601),
    "--max-steps=3": ("max_chain_steps", 3),
    "--max-work=1": ("max_multiply_adds", 10**9),
    "--max-streams=40": ("streams", 40),
    "--stall-seconds=77": ("stall_seconds", 77),
}


@pytest.fixture(scope="module")
def strict() -> Iterator[Client]:
    with served(*LIMITS) as client:
        yield client


def stack(pages: int) -> bytes:
    file = io.BytesIO()
    tifffile.imwrite(file, np.zeros((pages, 5, 5), np.uint8), photometric="minisblack")
    return file.getvalue()


def png_that_declares(width: int, height: int) -> bytes:
    file = bytearray(encoded(np.zeros((8, 8, 3), np.uint8)))
    struct.pack_into(">II", file, 16, width, height)
    struct.pack_into(">I", file, 29, zlib.crc32(file[12:29]))
    return bytes(file)


def test_info_shows_each_limit(strict: Client) -> None:
    shown = run("sluice", "info", "--server", strict.address).stdout.partition("in use")[0]
    rows = {tuple(line.split()[:2]) for line in shown.splitlines()}
    assert {(name, str(value)) for name, value in LIMITS.values()} <= rows


@pytest.mark.parametrize(
    ("step", "messages", "refusal"),
    [
        ("identity", [{"header": {"length": 3 * MIB + 1}}], "4 MiB; .* 3 MiB .--max-image-mib"),
        ("identity", image(1, np.zeros((900, 900), np.float32))[:1], "3 MiB .--max-image-mib"),
        ("identity", image(1, encoded(np.zeros((900, 900, 4), np.uint8))), "--max-image-mib"),
        ("identity", image(1, np.zeros((1000, 1001), np.uint8))[:1], "1001x1000.*--max-megapixels"),
        ("identity", image(1, png_that_declares(1001, 1000)), "1001x1000.*--max-megapixels"),
        ("identity", image(1, stack(3)), "3 pages; .* 2 .--max-pages"),
        ("box:size=601", image(1, np.zeros((1, 3000), np.uint8))[:1], "1 billion .--max-work"),
        ("box:size=501", image(1, np.zeros((1000, 1000), np.uint8))[:1], "1 billion .--max-work"),
    ],
)
def test_an_image_past_a_limit(
    strict: Client, step: str, messages: list[Message], refusal: str
) -> None:
    with strict.open({"recipe": recipe(step)}, *messages) as (call, _):
        failure = read_result(call)[0].failure
    assert (failure.reason, failure.retryable) == (pb.REASON_TOO_LARGE, False)
    assert re.search(refusal, failure.message)


def test_what_is_at_the_limits_passes(strict: Client) -> None:
    pixels = np.full((1000, 1000, 3), 7, np.uint8)
    assert strict.filter(recipe(*["box"] * 3), image(1, pixels))[1][1] == pixels.tobytes()
    assert strict.filter(recipe("box:size=601"), image(1, pixels[:1, :1]))[1][1] == b"\7\7\7"


@pytest.mark.parametrize(
    ("steps", "refusal"),
    [
        (["box"] * 4, r"4 steps; .* 3 \(--max-steps\)"),
        (["box", "box:size=3x602"], r"3x602 taps; .* 601 a side \(--max-kernel-side\)"),
        (["gaussian:sigma=80"], "--max-kernel-side"),
    ],
)
def test_a_chain_past_a_limit(strict: Client, steps: list[str], refusal: str) -> None:
    with pytest.raises(grpc.RpcError, match=refusal):
        list(strict.call([{"recipe": recipe(*steps)}]))
    own = image(1, np.zeros((1, 1), np.uint8), recipe=recipe(*steps))
    assert re.search(refusal, strict.filter(recipe("box"), own)[1][0].failure.message)


def test_calls_past_the_limit_are_refused_until_one_ends() -> None:
    with served("--max-streams=2") as client:
        with client.open(OPEN) as (first, _), client.open(OPEN) as (second, _):
            assert next(first).HasField("accepted")
            assert next(second).HasField("accepted")
            for call in (lambda: list(client.call([OPEN])), client.filter_one):
                with pytest.raises(grpc.RpcError, match=r"(?s)RESOURCE_EXHAUSTED.*--max-streams"):
                    call()
            assert client.usage()["streams"] == 2
        client.wait_until_idle()
        client.assert_serves()


def test_a_trickle_and_a_call_without_a_recipe_count_as_stalled() -> None:
    def trickle() -> Iterator[Message]:
        yield from [OPEN, {"header": {"length": MIB}}]
        for size in itertools.cycle([0, 1]):
            time.sleep(0.05)
            yield {"chunk": bytes(size)}

    with served("--stall-seconds=1") as client, client.open() as (mute, _):
        for call in (client.call(trickle()), mute):
            with pytest.raises(grpc.RpcError, match="--stall-seconds"):
                list(call)
        client.wait_until_idle()


def test_the_rows_under_a_large_kernel_count_as_memory(client: Client) -> None:
    taps = {"width": 300, "height": 300, "values": np.arange(300 * 300) % 7}
    work = {
        "chain": {"steps": [{"text": "kernel", "taps": taps}]},
        "options": {"implementation": "cpu"},
    }
    result, _ = client.filter(work, image(1, np.zeros((1, 1, 4096), np.uint8)))[1]
    assert "--large-mib" in result.failure.message


def test_metadata_counts_as_memory() -> None:
    xmp = PngInfo()
    xmp.add_itxt("XML:com.adobe.xmp", " " * (3 * MIB), zip=True)
    file = encoded(np.zeros((1, 1), np.uint8), pnginfo=xmp)
    holds_the_lane = image(1, np.zeros((1, 6665), np.uint8))
    with served("--pool-mib=16", "--lanes=1", program="sluice-faulty-server") as client:
        with client.open(OPEN, *holds_the_lane):
            wait_until(lambda: client.usage()["filtering_images"] == 1)
            call = client.call([OPEN, *image(1, file) * 12])
            for refused, _ in (read_result(call) for _ in range(2)):
                assert refused.failure.retryable
                assert "no room for the file's metadata" in refused.failure.message
            assert 60 * MIB <= client.usage()["extra_bytes"] <= 64 * MIB
        assert [r.failure.message for r, _ in iter(lambda: read_result(call), None)] == [""] * 10
        client.wait_until_idle()


def test_the_taps_of_idle_streams_count_as_memory(client: Client) -> None:
    taps = {"width": 1000, "height": 1000, "values": np.arange(1000 * 1000) % 7}
    heavy = pb.FilterRequest(recipe={"chain": {"steps": [{"text": "kernel", "taps": taps}]}})
    with contextlib.ExitStack() as streams:
        for _ in range(8):
            assert next(streams.enter_context(client.open({"recipe": heavy.recipe}))[0]).HasField(
                "accepted"
            )
        with pytest.raises(grpc.RpcError, match="no room for the recipe's taps"):
            list(client.call([{"recipe": heavy.recipe}]))
        client.assert_serves()


def test_a_small_file_passes_one_that_never_comes(client: Client) -> None:
    with client.open(OPEN, {"header": {"length": 8 * MIB}}):
        wait_until(lambda: client.usage()["file_bytes"] == 8 * MIB)
        assert client.filter(recipe("box"), image(1, encoded(np.zeros((8, 8), np.uint8))))[1][1]
        assert client.usage()["file_bytes"] == 8 * MIB


def test_the_defaults_admit_a_large_scan() -> None:
    scan = {"width": 30000, "height": 30000, "channels": 3, "type": "SAMPLE_TYPE_U8"}
    header = {"header": {"length": 3 * 30000**2, "raw": scan}}
    skip_if_sanitized()
    with served() as client:
        if client.limits()["large_bytes"] < 7800 * MIB:
            pytest.skip("the host has less than 16 GB")
        work = {"recipe": recipe("gaussian:sigma=50", encoding={"format": "FORMAT_TIFF"})}
        jpeg = bytearray(encoded(np.zeros((8, 8, 3), np.uint8), "JPEG"))
        struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 30000, 30000)
        decoded, _ = client.filter(recipe("gaussian"), image(1, bytes(jpeg)))[1]
        assert decoded.failure.reason == pb.REASON_CORRUPT_FILE  # It lacks all but its first block.
        with client.open(work, header), client.open(work, {"header": {"length": 3 * 30000**2}}):
            wait_until(lambda: min(map(client.usage().get, ["large_bytes", "file_bytes"])) > 2**31)


def test_a_small_file_that_declares_ten_gigapixels_under_a_cap() -> None:
    skip_if_sanitized()
    cap = 2 * 10**9

    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

    with served("--backend=cpu", "--codec-threads=2", preexec_fn=limit_memory) as client:
        limits = client.limits()
        assert limits["pool_bytes"] + limits["large_bytes"] + limits["file_bytes"] < 0.75 * cap
        results = client.filter(
            recipe("gaussian"),
            image(1, png_that_declares(100_000, 100_000)),
            image(2, b"P5 100000 100000 255\n\0"),
            image(3, png_that_declares(30_000, 30_000)),
        )
        assert "--max-megapixels" in results[1][0].failure.message
        assert "cut short" in results[2][0].failure.message
        assert "--large-mib" in results[3][0].failure.message
        client.assert_serves()
        assert client.server.memory("VmHWM") < 100 * MIB


def test_a_full_house_of_clients_that_never_read() -> None:
    skip_if_sanitized()
    pixels = np.zeros((1024, 1024), np.uint8)
    sent = itertools.count()

    def flood() -> Iterator[Message]:
        yield OPEN
        for number in sent:
            yield from image(number, pixels)

    def has_stopped() -> bool:
        before = next(sent)
        time.sleep(0.5)
        return next(sent) == before + 1

    with served("--backend=cpu", "--pool-mib=16", "--max-streams=32") as client:
        client.assert_serves()
        idle = client.server.memory("VmHWM")  # Depends on the host's cores.
        others = [Client(client.address) for _ in range(32)]
        calls = [other.call(flood()) for other in others]
        wait_until(lambda: client.usage()["streams"] == 32 and has_stopped())
        assert client.server.memory("VmHWM") - idle < (16 + 32 * 10) * MIB  # The pool and gRPC.
        assert all(call.cancel() for call in calls)  # None was ended to make room.
        client.wait_until_idle()
        client.assert_serves()


def test_messages_far_past_the_limit_are_not_gathered() -> None:
    skip_if_sanitized()
    with served("--backend=cpu", "--max-streams=32") as client:
        send = client.channel.unary_unary("/sluice.v1.FilterService/FilterImage")
        with pytest.raises(grpc.RpcError, match="'gzip' is disabled"):
            send(bytes(MIB), timeout=PATIENCE, compression=grpc.Compression.Gzip)
        with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
            send(bytes(600 * MIB), timeout=PATIENCE)
        assert client.server.memory("VmHWM") < 450 * MIB

        def has_recovered() -> bool:
            with contextlib.suppress(grpc.RpcError):
                client.assert_serves()
                return True
            return False

        wait_until(has_recovered)
