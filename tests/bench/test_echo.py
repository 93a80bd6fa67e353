"""The bare gRPC echo that the transport is measured against."""

import json

import pytest
from programs import run


@pytest.mark.parametrize(("transport", "flags"), [("tcp", []), ("unix", ["--unix"])])
def test_it_reports_each_number_of_connections(transport: str, flags: list[str]) -> None:
    done = run("sluice-echo", "--connections=1,2", "--seconds=0.05", *flags)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["transport"] == transport
    assert report["round_trip_p50_ms"] > 0
    assert list(report["gb_per_s"]) == ["1", "2"]
