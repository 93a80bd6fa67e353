"""The chart as Helm renders it, and its container's commands in the real programs."""

import re
import shutil
import urllib.request

import pytest
import yaml
from charts import CHART, VALUES, adapter_rule, documented, free_ports, helm, pod_of, render
from pictures import noise, save
from programs import run, started, succeed, wait_until


@pytest.mark.parametrize("name", VALUES)
def test_it_passes_lint(name):
    done = helm("lint", "--strict", CHART, values=VALUES[name])
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_is_for_this_release():
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert run("sluice", "--version").stdout.split()[-1] == version


def test_by_default_it_needs_a_gpu_and_no_operator():
    objects = render({})
    assert objects.keys() == {"Deployment", "Service", "PodDisruptionBudget"}
    (server,) = pod_of(objects["Deployment"])["containers"]
    assert server["resources"]["limits"]["nvidia.com/gpu"] == 1
    assert "--backend=cuda" in server["args"]
    assert server["readinessProbe"]["grpc"] == {"port": 50051}
    assert objects["Service"]["spec"]["clusterIP"] == "None"


def test_on_the_cpu_it_asks_for_no_gpu():
    assert "nvidia" not in str(render(VALUES["cpu"]))


def test_its_objects_agree_with_each_other():
    objects = render(VALUES["everything"])
    specs = {kind: each["spec"] for kind, each in objects.items()}
    labels = specs["Deployment"]["selector"]["matchLabels"]
    assert specs["Deployment"]["template"]["metadata"]["labels"] == labels | {"team": "imaging"}
    assert specs["Service"]["selector"] == labels
    assert specs["PodDisruptionBudget"]["selector"]["matchLabels"] == labels
    assert specs["PodMonitor"]["selector"]["matchLabels"] == labels
    assert specs["NetworkPolicy"]["podSelector"]["matchLabels"] == labels
    for kind in ("PodMonitor", "PrometheusRule"):
        assert objects[kind]["metadata"]["labels"]["release"] == "prometheus"

    pod = pod_of(objects["Deployment"])
    assert pod["terminationGracePeriodSeconds"] > VALUES["everything"]["flags"]["drain-seconds"]
    ports = {port["name"]: port["containerPort"] for port in pod["containers"][0]["ports"]}
    assert {port["name"]: port["port"] for port in specs["Service"]["ports"]} == ports
    assert [rule["ports"][0]["port"] for rule in specs["NetworkPolicy"]["ingress"]] == [
        ports["grpc"],
        ports[specs["PodMonitor"]["podMetricsEndpoints"][0]["port"]],
    ]

    scaler = specs["HorizontalPodAutoscaler"]
    assert scaler["scaleTargetRef"]["name"] == objects["Deployment"]["metadata"]["name"]
    assert scaler["metrics"][0]["pods"]["metric"]["name"] == adapter_rule()["name"]["as"]
    assert "replicas" not in specs["Deployment"]  # An upgrade would undo the autoscaler's choice.


def test_the_guides_values_are_right():
    assert "HorizontalPodAutoscaler" in render(documented("autoscaling"))
    assert "--pool-mib=512" in str(render(documented("flags")))


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replica": 3}, "replica"),
        ({"gpus": "one"}, "gpus"),
        ({"tls": {"secretName": "tls"}}, "secretName"),
        ({"tls": {"clientCaSecret": "clients"}}, "needs tls.secret"),
        ({"flags": {"pool-mb": 512}}, "pool-mb"),
        ({"flags": {"pool-mib": "1Gi"}}, "pool-mib"),
        ({"flags": {"listen": "127.0.0.1:1"}}, "listen"),
        ({"resources": {"limits": {"memory": "16GB"}}}, "memory"),
        ({"autoscaling": {"enabled": True, "minReplicas": 9}}, "minReplicas"),
        ({"monitoring": {"intervalSeconds": 60}}, "intervalSeconds"),
        ({"networkPolicy": {"enabled": True, "clients": []}}, "clients"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, named):
    done = helm("template", CHART, values=values)
    assert done.returncode != 0
    assert named in done.stderr.partition("Error")[2]


def test_every_flag_of_the_server_has_a_value():
    variables = re.findall(r"Env:SLUICE_(\w+)", run("sluice-server", "--help").stdout)
    (server,) = pod_of(render(VALUES["everything"])["Deployment"])["containers"]
    given = {argument[2:].partition("=")[0] for argument in server["args"]}
    schema = yaml.safe_load((CHART / "values.schema.json").read_text())
    offered = schema["properties"]["flags"]["properties"].keys()
    flags = {name.lower().replace("_", "-") for name in variables}
    assert given | offered == flags, "mend `flags` in values.schema.json"


def test_a_package_holds_the_alerts_and_a_copy_without_them_is_refused(tmp_path):
    values = VALUES["everything"]
    assert helm("package", CHART, "--destination", tmp_path).returncode == 0
    (package,) = tmp_path.glob("*.tgz")
    assert render(values, package) == render(values)

    # What git makes of a link where the file system has none.
    shutil.copytree(CHART, tmp_path / "copy")
    (tmp_path / "copy/files/alerts.yml").write_text(str((CHART / "files/alerts.yml").readlink()))
    assert "must lead to" in helm("template", tmp_path / "copy", values=values).stderr


def make_secrets(folder):
    """The Secrets that VALUES names, as a folder each. One certificate plays every part."""
    for name in ("tls", "clients", "token"):
        (folder / name).mkdir(parents=True)
    succeed(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=sluice"),
        *("-addext", "subjectAltName=IP:127.0.0.1"),
        *("-keyout", folder / "tls/tls.key", "-out", folder / "tls/tls.crt"),
    )
    shutil.copy(folder / "tls/tls.crt", folder / "clients/ca.crt")
    (folder / "token/token").write_text("open-sesame\n")


@pytest.mark.parametrize("name", VALUES)
def test_the_real_server_runs_as_the_pod_would_run_it(name, tmp_path):
    objects = render(VALUES[name] | {"gpus": 0, "monitoring": {"enabled": True}})
    pod = pod_of(objects["Deployment"])
    (container,) = pod["containers"]
    make_secrets(secrets := tmp_path / "made")
    for volume in pod["volumes"]:
        (folder := tmp_path / volume["name"]).mkdir()
        for source in volume.get("projected", {}).get("sources", []):
            for item in source["secret"]["items"]:
                shutil.copy(secrets / source["secret"]["name"] / item["key"], folder / item["path"])

    grpc, metrics = (f"127.0.0.1:{port}" for port in free_ports(2))
    moved = {f"{each['mountPath']}/": f"{each['name']}/" for each in container["volumeMounts"]}
    moved |= {"0.0.0.0:50051": grpc, "0.0.0.0:9464": metrics}

    def here(command):
        return [re.sub("|".join(moved), lambda found: moved[found[0]], word) for word in command]

    command = here(container["command"] + container["args"])
    assert "0.0.0.0" not in str(command)
    access = ["--server", grpc]
    if "tls" in VALUES[name]:
        probe = here(container["readinessProbe"]["exec"]["command"])
        access += ["--tls-ca", secrets / "tls/tls.crt"]
        access += ["--tls-client-cert", secrets / "tls/tls.crt"]
        access += ["--tls-client-key", secrets / "tls/tls.key"]
    else:
        probe = ["sluice", "health", "--server", grpc]  # The call that the kubelet makes.

    with started(*command, cwd=tmp_path) as server:
        wait_until(lambda: server.poll() is not None or not run(*probe, cwd=tmp_path).returncode)
        assert server.poll() is None
        if "token" in VALUES[name]:
            assert run("sluice", "info", *access).returncode == 3
            access += ["--token-file", secrets / "token/token"]
        image = save(tmp_path / "in.png", noise())
        succeed("sluice", "filter", image, "-o", tmp_path / "out.png", "-f", "box", *access)

        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{metrics}/metrics") as response:
            page = response.read().decode()
        server.terminate()
        assert server.wait() == 0
    assert run(*probe, cwd=tmp_path).returncode == 3

    watched = set(re.findall(r"sluice_\w+", str(objects["PrometheusRule"]["spec"])))
    if "token" not in VALUES[name]:
        watched.remove("sluice_refused_calls_total")  # It appears with the first refusal.
    assert watched <= set(re.findall(r"^sluice_\w+", page, re.M))
    rule = adapter_rule()
    for stage in re.search(r'stage=~"(.*?)"', rule["metricsQuery"])[1].split("|"):
        assert f'{rule["seriesQuery"].partition("{")[0]}{{stage="{stage}"}}' in page
