"""Metrics and logs."""

import json
import re
import urllib.request
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from pictures import noise
from programs import environment, run, serve, wait_until
from wire import MIB, Client, encoded, image, recipe, served, shape_of


def metrics_address(client: Client) -> str:
    return re.findall(r"metrics at http://(\S+)/metrics", client.server.log())[0]


def scrape(client: Client) -> dict[str, float]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{metrics_address(client)}/metrics") as page:
        rows = [line.split() for line in page.read().decode().splitlines() if line[0] != "#"]
    return {name.removeprefix("sluice_"): float(value) for name, value in rows}


def test_metrics_count_what_was_done() -> None:
    pixels = noise(30, 40, 3)
    file = encoded(pixels)
    with served("--metrics-listen=127.0.0.1:0", "--pool-mib=16") as client:
        results = client.filter(recipe("box"), image(1, file), image(2, file[:99]), image(3, b"x"))
        client.filter_one(recipe=recipe("box"), image=pixels.tobytes(), raw=shape_of(pixels))
        with pytest.raises(grpc.RpcError):
            list(client.call([{"recipe": recipe("bux")}]))
        client.wait_until_idle()
        with client.open({"recipe": recipe("box")}, image(1, noise(1024, 1024))[0]):
            wait_until(lambda: client.usage()["pool_bytes"] > 0)
            figures = scrape(client)

    expected = {
        "images_total": 2,
        "pixels_total": 2 * 30 * 40,
        "input_bytes_total": len(file) + pixels.size,
        "output_bytes_total": len(results[1][1]) + pixels.size,
        'errors_total{reason="corrupt_file"}': 1,
        'errors_total{reason="not_an_image"}': 1,
        'errors_total{reason="device_fault"}': 0,
        'refused_calls_total{cause="malformed"}': 1,
        'stage_seconds_count{stage="kernel"}': 2,
        'stage_seconds_count{stage="decode"}': 1,
        'batch_size_bucket{le="1"}': 2,
        "image_seconds_count": 2,
        "streams": 1,
        "filtering_images": 0,
        "pool_bytes": 2 * MIB,
        "limit_pool_bytes": 16 * MIB,
    }
    assert {name: figures[name] for name in expected} == expected
    (decoding,) = [span for span in results[1][0].spans if span.stage == 3]
    assert figures['stage_seconds_sum{stage="decode"}'] == pytest.approx(decoding.duration_ns / 1e9)


def test_a_metrics_port_in_use_is_an_error() -> None:
    with served("--metrics-listen=127.0.0.1:0") as client:
        taken = metrics_address(client)
        second = run("sluice-server", "--listen=127.0.0.1:0", "--metrics-listen", taken)
        assert second.returncode == 1
        assert f"cannot listen on {taken}" in second.stderr
        assert scrape(client)["images_total"] == 0


def test_every_line_of_a_json_log_is_json() -> None:
    nowhere = 'unix:/no such\n"folder"/\udcff'
    far_east = environment(TZ="XXX-9", SLUICE_LOG_FORMAT="JSON")
    done = run("sluice-server", "--listen", nowhere, env=far_east)
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert [line["level"] for line in lines] == ["info", "warning", "error"]
    assert lines[1]["message"].startswith("gRPC: ")
    assert r'unix:/no such\x0A"folder"/\xFF'.lower() in lines[2]["message"].lower()
    assert abs(datetime.now(UTC) - datetime.fromisoformat(lines[0]["time"])) < timedelta(hours=1)


def test_loopback_gets_no_warning() -> None:
    with serve(listen="localhost:0") as server:
        assert "warning" not in server.log()


# The socket's failure comes first, so that the open address is never bound.
def test_an_open_address_gets_a_warning() -> None:
    done = run("sluice-server", "--listen=unix:/no/such/folder,0.0.0.0:0")
    assert "0.0.0.0:0 is open beyond this host to anyone" in done.stderr
