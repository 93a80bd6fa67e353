"""The chart and the manifests in a real control plane on loopback. It has no node to run pods."""

import json
import secrets
import ssl
import time
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest
import yaml
from charts import CHART, REPOSITORY, VALUES, free_ports, helm, render, require
from programs import environment, started, succeed, wait_until


class Cluster:
    def __init__(self, folder, port):
        self.folder, self.url, self.token = folder, f"https://127.0.0.1:{port}", secrets.token_hex()
        trust = ssl.create_default_context(cafile=folder / "cert.pem")
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )
        self.kubeconfig = folder / "kubeconfig"
        server = {"server": self.url, "certificate-authority": str(folder / "cert.pem")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.kubeconfig.touch(0o600)
        self.kubeconfig.write_text(json.dumps(config))

    def call(self, method, path, body=None):
        """Gives the status, the warnings and the text of the answer."""
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"}
        data = body and json.dumps(body).encode()
        try:
            response = self.opener.open(
                urllib.request.Request(self.url + path, data, headers, method=method)
            )
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return (
                response.status,
                response.headers.get_all("Warning", []),
                response.read().decode(),
            )

    def do(self, method, path, body=None):
        status, warnings, text = self.call(method, path, body)
        assert status < 300, text
        assert not warnings
        return json.loads(text)

    def is_ready(self):
        try:
            return self.call("GET", "/readyz")[0] == 200
        except urllib.error.URLError:
            return False

    def create(self, item, namespace=None):
        return self.do("POST", collection(item, namespace) + "?fieldValidation=Strict", item)

    def add_namespace(self, name):
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        self.create(thing("v1", "Namespace", name, labels))
        self.create(thing("v1", "ServiceAccount", "default"), name)
        return name

    def pods(self, namespace, count):
        def listed():
            time.sleep(0.05)
            return self.do("GET", f"/api/v1/namespaces/{namespace}/pods")["items"]

        wait_until(lambda: len(listed()) >= count)
        return listed()

    def helm(self, *arguments, values=None):
        done = helm(*arguments, values=values, kubeconfig=self.kubeconfig)
        assert done.returncode == 0, done.stderr
        return done.stdout


def thing(version, kind, name, labels=None, **more):
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name, "labels": labels},
    } | more


def collection(item, namespace):
    version, plural = item["apiVersion"], item["kind"].lower() + "s"
    plural = plural.replace("policys", "policies").replace("classs", "classes")
    group = "/api/v1" if version == "v1" else f"/apis/{version}"
    return f"{group}/namespaces/{namespace}/{plural}" if namespace else f"{group}/{plural}"


def operators_kind(kind):
    """Stands in for a definition of the Prometheus Operator, but takes any `spec`."""
    group, plural = "monitoring.coreos.com", kind.lower() + "s"
    spec = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return thing(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        f"{plural}.{group}",
        spec={
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    )


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require("etcd", "kube-apiserver", "kube-controller-manager")
    folder = tmp_path_factory.mktemp("cluster")
    succeed(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"),
        *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"),
        cwd=folder,
    )
    *etcd_ports, port = free_ports(3)
    store, peer = (f"http://127.0.0.1:{each}" for each in etcd_ports)
    cluster = Cluster(folder, port)
    (folder / "tokens.csv").write_text(f"{cluster.token},test,test,system:masters\n")

    with ExitStack() as stack:

        def start(command):
            program, *flags = command.split()
            log = stack.enter_context((folder / f"{program}.log").open("w"))
            variables = {"PATH": environment()["PATH"], "HOME": folder}
            options = {"cwd": folder, "env": variables, "stdout": log, "stderr": log}
            return stack.enter_context(started(program, *flags, **options))

        etcd = start(
            f"""etcd --name=test --data-dir=etcd --listen-client-urls={store}
            --advertise-client-urls={store} --listen-peer-urls={peer} --initial-cluster=test={peer}
            --initial-advertise-peer-urls={peer} --heartbeat-interval=10 --election-timeout=100"""
        )
        # Without its reconciler, it may advertise an address on loopback.
        api = start(
            f"""kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}
            --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens.csv
            --anonymous-auth=false --service-cluster-ip-range=10.96.0.0/24
            --service-account-issuer={cluster.url} --service-account-key-file=key.pem
            --service-account-signing-key-file=key.pem"""
        )

        def is_up():
            time.sleep(0.1)
            for process in (etcd, api):
                assert process.poll() is None, (folder / f"{process.args[0]}.log").read_text()
            return cluster.is_ready()

        wait_until(is_up)
        start(
            """kube-controller-manager --kubeconfig=kubeconfig --secure-port=0 --leader-elect=false
            --controllers=deployment,replicaset,job"""
        )
        cluster.create(thing("node.k8s.io/v1", "RuntimeClass", "nvidia", handler="nvidia"))
        for kind in ("PodMonitor", "PrometheusRule"):
            cluster.create(definition := operators_kind(kind))
            path = f"/apis/monitoring.coreos.com/v1/{definition['spec']['names']['plural']}"
            wait_until(lambda path=path: cluster.call("GET", path)[0] == 200)
        yield cluster


def test_it_would_object_to_a_wrong_field_and_to_a_lax_pod(cluster):
    namespace = cluster.add_namespace("wrong")
    deployment = render({})["Deployment"]
    deployment["metadata"]["namespace"] = namespace
    with pytest.raises(AssertionError, match="unknown field"):
        cluster.create(deployment | {"specs": {}}, namespace)
    del deployment["spec"]["template"]["spec"]["securityContext"]
    with pytest.raises(AssertionError, match="would violate PodSecurity"):
        cluster.create(deployment, namespace)


@pytest.mark.parametrize(("name", "pods"), [("default", 2), ("cpu", 1), ("everything", 1)])
def test_the_charts_objects_are_accepted_and_its_pods_admitted(cluster, name, pods):
    namespace = cluster.add_namespace(f"with-{name}")
    for item in render(VALUES[name]).values():
        item["metadata"]["namespace"] = namespace
        cluster.create(item, namespace)
    assert len(cluster.pods(namespace, pods)) == pods


def test_helm_installs_upgrades_and_removes_it(cluster):
    namespace = cluster.add_namespace("helm")
    release = ("sluice", CHART, "--namespace", namespace)
    deployments = f"/apis/apps/v1/namespaces/{namespace}/deployments"
    assert "dns:///sluice.helm.svc:50051" in cluster.helm("install", *release, values={})
    cluster.helm("upgrade", *release, values=VALUES["everything"])

    cluster.do(
        "PATCH", f"{deployments}/sluice/scale", {"spec": {"replicas": 5}}
    )  # As if autoscaled.
    cluster.helm("upgrade", *release, "--set", "image.tag=next", values=VALUES["everything"])
    spec = cluster.do("GET", f"{deployments}/sluice")["spec"]
    assert spec["template"]["spec"]["containers"][0]["image"] == "registry.example/sluice:next"
    assert spec["replicas"] == 5

    cluster.helm("uninstall", "sluice", "--namespace", namespace)
    assert cluster.do("GET", deployments)["items"] == []


def test_the_plain_manifest_is_accepted_and_its_pods_admitted(cluster):
    namespace = cluster.add_namespace("plain")
    for item in yaml.safe_load_all((REPOSITORY / "docker/kubernetes.yaml").read_text()):
        cluster.create(item, namespace)
    assert len(cluster.pods(namespace, 2)) == 2


def test_the_job_numbers_its_pods_and_ends_at_a_wrong_command(cluster):
    namespace = cluster.add_namespace("job")
    job = yaml.safe_load((REPOSITORY / "docker/examples/indexed-job.yaml").read_text())
    cluster.create(job, namespace)
    pods = cluster.pods(namespace, job["spec"]["parallelism"])
    label = "batch.kubernetes.io/job-completion-index"
    assert sorted(pod["metadata"]["labels"][label] for pod in pods) == ["0", "1", "2", "3"]
    (container,) = pods[0]["spec"]["containers"]
    (index,) = (each for each in container["env"] if each["name"] == "JOB_COMPLETION_INDEX")
    assert label in index["valueFrom"]["fieldRef"]["fieldPath"]

    # What a kubelet would report.
    ended = {"name": container["name"], "state": {"terminated": {"exitCode": 2}}}
    path = f"{collection(thing('v1', 'Pod', ''), namespace)}/{pods[0]['metadata']['name']}/status"
    cluster.do("PATCH", path, {"status": {"phase": "Failed", "containerStatuses": [ended]}})

    def conditions():
        time.sleep(0.05)
        found = cluster.do("GET", f"{collection(job, namespace)}/{job['metadata']['name']}")
        return found["status"].get("conditions")

    wait_until(conditions)
    assert conditions()[0]["reason"] == "PodFailurePolicy"
