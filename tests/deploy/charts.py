"""Renders the Helm chart, and finds the tools that `./dev cluster` installs."""

import json
import os
import re
import shutil
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from programs import run

REPOSITORY = Path(__file__).parents[2]
CHART = REPOSITORY / "docker/helm/sluice"

VALUES = {
    "default": {},
    "cpu": {
        "gpus": 0,
        "replicas": 1,
        "flags": {"request-log": "-", "max-unary-mib": 16},
        "token": {"secret": "token"},
        "disruptionBudget": {"enabled": False},
        "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": 0},
    },
    "everything": {
        "image": {"repository": "registry.example/sluice", "tag": "1", "pullSecrets": ["pull"]},
        "gpus": 2,
        "flags": {"drain-seconds": 100, "max-work": 2_000_000, "pin-pool": False},
        "tls": {"secret": "tls", "clientCaSecret": "clients"},
        "token": {"secret": "token"},
        "autoscaling": {"enabled": True, "minReplicas": 2, "queuedImages": 2.5},
        "monitoring": {
            "enabled": True,
            "labels": {"release": "prometheus"},
            "alertLabels": {"severity": "warning"},
        },
        "networkPolicy": {"enabled": True},
        "podAnnotations": {"example.com/note": "yes"},
        "podLabels": {"team": "imaging"},
        "runtimeClassName": "nvidia",
        "priorityClassName": "system-cluster-critical",
        "nodeSelector": {"pool": "gpus"},
        "affinity": {"nodeAffinity": {}},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "topologySpreadConstraints": [
            {
                "maxSkew": 1,
                "topologyKey": "zone",
                "whenUnsatisfiable": "ScheduleAnyway",
                "labelSelector": {"matchLabels": {"team": "imaging"}},
            }
        ],
    },
}


def require(*tools):
    """Skips the test where one is absent, or fails it if SLUICE_REQUIRE_CLUSTER is 1."""
    for tool in tools:
        if shutil.which(tool) is None:
            stop = pytest.fail if os.environ.get("SLUICE_REQUIRE_CLUSTER") == "1" else pytest.skip
            stop(f"{tool} is not on PATH; use ./dev cluster")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def helm(*arguments, values=None, kubeconfig=None):
    """With a home of its own, so that it knows no cluster but the one that it is given."""
    require("helm")
    with tempfile.TemporaryDirectory() as home:
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "KUBECONFIG": kubeconfig or f"{home}/none",
        }
        if values is not None:
            (file := Path(home, "values.json")).write_text(json.dumps(values))
            arguments = (*arguments, "--values", file)
        return run("helm", *arguments, env=variables)


def render(values, chart=CHART):
    """The objects of the release `blur` in the namespace `lab`, by kind."""
    done = helm("template", "blur", chart, "--namespace", "lab", values=values)
    assert done.returncode == 0, done.stderr
    return {each["kind"]: each for each in yaml.safe_load_all(done.stdout)}


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def documented(key):
    """The block of YAML in the guide that has this key at its top."""
    guide = (REPOSITORY / "docs/clusters.md").read_text()
    blocks = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", guide, re.S))
    (block,) = (block for block in blocks if key in block)
    return block


def adapter_rule():
    (rule,) = documented("rules")["rules"]["custom"]
    return rule
