"""What a server behind a web application tells its callers and its operator."""

import json
import re
import subprocess
import threading
from datetime import UTC, datetime, timedelta

import grpc
import numpy as np
import pytest
from pictures import noise
from programs import PATIENCE, run, wait_until
from test_monitoring import scrape
from wire import MIB, encoded, image, pb, recipe, served, shape_of

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
FILE = encoded(noise())
SLOW = recipe("bilateral:sigma=100", options={"implementation": "cpu"})
METHOD = "/sluice.v1.FilterService/FilterImage"


def call(client, name, timeout=PATIENCE, **request):
    """Gives the status, and the reason in the trailer."""
    message = pb.FilterImageRequest(**{"recipe": recipe("box"), "image": FILE} | request)
    metadata = [("x-request-id", name), ("traceparent", TRACE)]
    future = client.stub.FilterImage.future(message, metadata=metadata, timeout=timeout)
    return future.code().name, dict(future.trailing_metadata()).get("sluice-reason")


def lines_of(log, count):
    wait_until(lambda: log.read_text().count("\n") >= count)
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert len(lines) == count
    return lines


def test_every_unary_call_leaves_a_line_and_a_reason(tmp_path):
    log = tmp_path / "requests.log"
    large = {"recipe": recipe("resize:width=2048", encoding={"format": "FORMAT_RAW"})}
    cases = {
        "good": ({}, "OK", None),
        "cut": ({"image": FILE[:99]}, "INVALID_ARGUMENT", "corrupt_file"),
        "text": ({"image": b"text"}, "INVALID_ARGUMENT", "not_an_image"),
        "step": ({"recipe": recipe("bux\n" * 2000)}, "INVALID_ARGUMENT", "bad_step"),
        "large result": (large, "RESOURCE_EXHAUSTED", "too_large"),
    }
    with served(f"--request-log={log}") as client:
        for name, (request, *ending) in cases.items():
            assert call(client, name, **request) == tuple(ending)
        assert call(client, "upload", image=bytes(5 * MIB))[0] == "RESOURCE_EXHAUSTED"
        lines = {line["request_id"]: line for line in lines_of(log, 6)}
    for name, (_, *ending) in cases.items():
        assert [lines[name]["status"], lines[name]["reason"]] == ending
    assert "--max-unary-mib" in lines["upload"]["message"]
    assert (lines["upload"]["status"], lines["upload"]["reason"]) == ("CANCELLED", "no_request")
    good = lines["good"]
    assert (good["traceparent"], good["method"]) == (TRACE, "FilterImage")
    assert (good["images"], good["failed"], good["input_bytes"]) == (1, 0, len(FILE))
    assert good["output_bytes"] > 0
    assert good["ms"] > 0
    assert "127.0.0.1" in good["peer"]
    assert abs(datetime.now(UTC) - datetime.fromisoformat(good["time"])) < timedelta(minutes=5)


def test_a_stream_logs_itself_and_its_failed_images(tmp_path):
    log = tmp_path / "requests.log"
    log.write_text("{}\n")
    with served(f"--request-log={log}") as client:
        client.filter(recipe("box"), image(1, FILE), image(7, b"text"), image(3, FILE))
        _, failure, stream = lines_of(log, 3)
    assert (failure["event"], failure["id"], failure["reason"]) == (
        "failed_image",
        7,
        "not_an_image",
    )
    assert (stream["method"], stream["status"], stream["request_id"]) == ("Filter", "OK", None)
    assert (stream["images"], stream["failed"]) == (2, 1)


def test_a_callers_text_stays_text_on_stdout():
    with served("--request-log=-", stdout=subprocess.PIPE) as client:
        call(client, '"}{\\%v{}' + "x" * 4000)
        line = json.loads(client.server.process.stdout.readline())
    assert line["request_id"] == '"}{\\%v{}' + "x" * 120


def test_a_log_that_nobody_reads_holds_up_no_call():
    with served("--request-log=-", stdout=subprocess.PIPE) as client:
        client.filter(recipe("box"), *(image(number, b"text") for number in range(10_000)))
        wait_until(lambda: "has dropped" in client.server.log())
        assert call(client, "next") == ("OK", None)
        client.server.process.terminate()
        assert b'"request_id":"next"' in client.server.process.stdout.read()


def test_there_is_no_request_log_by_default():
    with served(stdout=subprocess.PIPE) as client:
        call(client, "a-request", image=b"text")
        client.server.process.terminate()
        assert client.server.process.stdout.read() == b""
        assert "a-request" not in client.server.log()


def test_a_log_that_cannot_be_opened_stops_the_start(tmp_path):
    done = run("sluice-server", "--listen=127.0.0.1:0", f"--request-log={tmp_path}")
    assert done.returncode == 1
    assert "--request-log" in done.stderr


def test_a_flag_raises_the_unary_size_alone():
    pixels = noise(2500, 2500)
    flip = {"recipe": recipe("flip:direction=vertical"), "raw": shape_of(pixels)}
    with served("--max-unary-mib=8") as client:
        assert client.limits()["max_unary_bytes"] == 8 * MIB
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(client.address, options) as channel:
            request = pb.FilterImageRequest(image=pixels.tobytes(), **flip).SerializeToString()
            answer = channel.unary_unary(METHOD)(request, timeout=PATIENCE)
        assert pb.FilterImageResponse.FromString(answer).image == pixels[::-1].tobytes()
        assert call(client, "past", image=bytes(9 * MIB))[0] == "RESOURCE_EXHAUSTED"
        header = {"header": {"id": 1, "length": 5 * MIB}}
        stream = client.call([{"recipe": recipe("box")}, header, {"chunk": bytes(5 * MIB)}])
        with pytest.raises(grpc.RpcError, match="larger than 4 MiB"):
            list(stream)


def test_a_flood_of_refusals_is_counted_but_hardly_logged(tmp_path):
    (tmp_path / "token").write_text("secret")
    with served(f"--token-file={tmp_path}/token", "--metrics-listen=127.0.0.1:0") as client:
        for _ in range(300):
            assert call(client, "x") == ("UNAUTHENTICATED", "unauthenticated")
        assert scrape(client)['refused_calls_total{cause="unauthenticated"}'] == 300
        client.server.process.terminate()
        client.server.process.wait(PATIENCE)
        log = client.server.log()
    shown, counted = log.count("refusing a call"), re.findall(r"(\d+) more calls", log)
    assert shown <= 10 * (len(counted) + 1)
    assert shown < 100
    assert shown + sum(map(int, counted)) == 300


def test_a_missed_deadline_is_counted_and_a_cancel_is_not(tmp_path):
    log, pixels = tmp_path / "requests.log", np.zeros((1000, 1000), np.uint8)
    slow = {"recipe": SLOW, "image": pixels.tobytes(), "raw": shape_of(pixels)}
    with served(f"--request-log={log}", "--metrics-listen=127.0.0.1:0") as client:
        client.assert_serves()
        assert call(client, "late", timeout=1, **slow)[0] == "DEADLINE_EXCEEDED"
        lines_of(log, 2)
        with pytest.raises(grpc.RpcError):
            list(client.call([{"recipe": SLOW}, *image(1, pixels)], timeout=1))
        lines_of(log, 3)
        client.wait_until_idle()
        future = client.stub.FilterImage.future(pb.FilterImageRequest(**slow), timeout=PATIENCE)
        wait_until(lambda: client.usage()["filtering_images"] > 0)
        future.cancel()
        reasons = [line["reason"] for line in lines_of(log, 4)]
        assert reasons == [None, "deadline", "deadline", "cancelled"]
        assert scrape(client)["missed_deadlines_total"] == 2


def test_an_upload_that_never_comes_gives_up_its_place():
    with served("--max-streams=1", "--stall-seconds=1") as client:
        over = threading.Event()
        silent = client.channel.stream_unary(METHOD).future(iter(over.wait, True), timeout=PATIENCE)
        try:
            wait_until(lambda: client.usage()["streams"] == 1)
            assert call(client, "second") == ("RESOURCE_EXHAUSTED", "max_streams")
            assert dict(silent.trailing_metadata())["sluice-reason"] == "stalled"
        finally:
            over.set()
        client.wait_until_idle()
        assert call(client, "third") == ("OK", None)
