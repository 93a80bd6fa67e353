"""compose.yaml as Compose itself reads it. No container runs."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from programs import run

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def services(tmp_path):
    """Reads a copy, so that the checkout's own .env has no part."""
    shutil.copy(REPOSITORY / "compose.yaml", tmp_path)

    def read(profile="", settings=None):
        if settings is not None:
            (tmp_path / ".env").write_bytes(settings.encode())
        variables = {"PATH": os.environ["PATH"], "HOME": tmp_path, "COMPOSE_PROFILES": profile}
        done = run("docker-compose", "config", "--format", "json", cwd=tmp_path, env=variables)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)["services"]

    return read


@pytest.mark.parametrize(
    ("profile", "added"),
    [
        ("", set()),
        ("client", {"client"}),
        ("load", {"load"}),
        ("prometheus", {"prometheus"}),
        ("balancer", {"balancer", "replica"}),
    ],
)
def test_each_profile_needs_no_gpu_and_publishes_on_loopback_only(services, profile, added):
    found = services(profile)
    assert found.keys() == {"server"} | added
    for service in found.values():
        assert not {"gpus", "deploy"} & service.keys()
        assert service.get("runtime", "runc") == "runc"
    assert found["server"]["ulimits"] == {"memlock": 1}
    ports = [port for service in found.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("text", ["{}", "{}\n", "\ufeff{}\r\n"])
def test_one_switch_gives_the_servers_the_gpus(services, text):
    found = services("*", text.format("SLUICE_RUNTIME=nvidia"))
    runtimes = {name: service["runtime"] for name, service in found.items() if "runtime" in service}
    assert runtimes == {"server": "nvidia", "replica": "nvidia"}
    assert found["server"]["ulimits"] == {"memlock": -1}


def test_the_switch_builds_another_image(services):
    """The one for the CPU lacks the kernels of most GPUs."""
    cpu, gpu = services("*"), services("*", "SLUICE_RUNTIME=nvidia")
    for found, runtime in ((cpu, "runc"), (gpu, "nvidia")):
        assert found["server"]["build"]["args"]["SLUICE_RUNTIME"] == runtime
        for name in ("server", "replica", "client", "load"):
            assert found[name]["image"] == f"sluice:{runtime}"


def test_settings_reach_the_servers_but_replicas_stay_plain(services):
    found = services("*", "SLUICE_TLS_CERT=/run/secrets/cert\nSLUICE_TOKEN_FILE=/run/secrets/token")
    assert found["server"]["environment"]["SLUICE_TLS_CERT"] == "/run/secrets/cert"
    assert found["replica"]["environment"]["SLUICE_TLS_CERT"] == ""
    for name in ("server", "replica", "client", "load"):
        assert found[name]["environment"]["SLUICE_TOKEN_FILE"] == "/run/secrets/token"


def test_mounted_files_exist(services, tmp_path):
    mounts = [mount for service in services("*").values() for mount in service["volumes"]]
    sources = {Path(mount["source"]) for mount in mounts if mount["type"] == "bind"}
    assert tmp_path / "docker/nginx.conf" in sources
    for source in sources:
        assert (REPOSITORY / source.relative_to(tmp_path)).exists()


def test_the_servers_know_every_variable_and_drain_before_they_are_killed(services):
    found = services("*")
    usage = run("sluice-server", "--help").stdout
    manifest = (REPOSITORY / "docker/kubernetes.yaml").read_text()
    variables = {*found["server"]["environment"], *found["replica"]["environment"]}
    variables |= set(re.findall(r"name: (SLUICE_\w+)", manifest))
    assert variables - set(re.findall(r"Env:(\w+)", usage)) == {"NVIDIA_VISIBLE_DEVICES"}

    drain = int(re.search(r"\[(\d+)\]\s+\(Env:SLUICE_DRAIN_SECONDS", usage)[1])
    assert int(found["server"]["stop_grace_period"].removesuffix("s")) > drain
    assert int(re.search(r"terminationGracePeriodSeconds: (\d+)", manifest)[1]) > drain
