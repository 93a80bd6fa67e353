"""The alerts and the autoscaler's query in promtool, as Compose and as the chart give them."""

import json
import re
from pathlib import Path

import pytest
import yaml
from charts import REPOSITORY, adapter_rule, render, require
from programs import succeed

CASES = Path(__file__).with_name("alerts_test.yml")
ALERT_LABELS = {"severity": "warning"}


class Release:
    """The chart's rules, and the labels that its monitor has Prometheus put on a pod's series."""

    def __init__(self, folder, values):
        require("promtool")
        self.folder = folder
        monitoring = {"enabled": True, "alertLabels": ALERT_LABELS}
        objects = render(values | {"monitoring": monitoring})
        (folder / "rules.yml").write_text(json.dumps(objects["PrometheusRule"]["spec"]))
        (self.endpoint,) = objects["PodMonitor"]["spec"]["podMetricsEndpoints"]

    def labels(self, pod):
        labels = {"namespace": "lab", "pod": pod, "container": "server", "endpoint": "metrics"}
        found = {"__meta_kubernetes_pod_name": pod}
        for step in self.endpoint["relabelings"]:
            labels[step["targetLabel"]] = step.get("replacement") or found[step["sourceLabels"][0]]
        return labels

    def selector(self, pod, **more):
        return ",".join(f'{name}="{value}"' for name, value in (self.labels(pod) | more).items())

    def check(self, *cases):
        file = self.folder / "cases.yml"
        file.write_text(json.dumps({"rule_files": ["rules.yml"], "tests": cases}))
        succeed("promtool", "test", "rules", file)


def cases_of_the_servers_metrics():
    cases = yaml.safe_load(CASES.read_text())["tests"]
    return [case for case in cases if not case["input_series"][0]["series"].startswith("up{")]


def test_under_compose():
    require("promtool")
    succeed("promtool", "check", "config", REPOSITORY / "docker/prometheus/prometheus.yml")
    succeed("promtool", "test", "rules", CASES)


def test_every_alert_has_a_case():
    rules = (REPOSITORY / "docker/prometheus/alerts.yml").read_text()
    tested = set(re.findall(r"alertname: (\w+)", CASES.read_text()))
    assert set(re.findall(r"- alert: (\w+)", rules)) == tested


def test_the_charts_alerts_fire_alike_and_only_for_their_own_release(tmp_path):
    release = Release(tmp_path, {})
    cases = cases_of_the_servers_metrics()
    for case in cases:
        case["input_series"] = [
            {
                "series": re.sub(
                    r'job="sluice",instance="(\w+)"',
                    lambda found, labels=labels: release.selector(found[1], **labels),
                    each["series"],
                ),
                "values": each["values"],
            }
            for each in case["input_series"]
            for labels in ({}, {"job": "lab/other-sluice"})
        ]
        for check in case["alert_rule_test"]:
            for alert in check["exp_alerts"]:
                alert["exp_labels"] |= (
                    release.labels(alert["exp_labels"]["instance"]) | ALERT_LABELS
                )
    release.check(*cases)


@pytest.mark.parametrize(
    "values", [{"replicas": 2}, {"replicas": 5, "autoscaling": {"enabled": True, "minReplicas": 2}}]
)
def test_a_pod_that_has_gone_is_down_only_while_too_few_are_left(tmp_path, values):
    release = Release(tmp_path, values)

    def case(down, **pods):
        alerts = [
            {
                "exp_labels": release.labels(pod) | ALERT_LABELS,
                "exp_annotations": {"summary": f"{pod} does not answer"},
            }
            for pod in down
        ]
        return {
            "interval": "1m",
            "input_series": [
                {"series": f"up{{{release.selector(pod)}}}", "values": up}
                for pod, up in pods.items()
            ],
            "alert_rule_test": [
                {"eval_time": "8m", "alertname": "SluiceDown", "exp_alerts": alerts}
            ],
        }

    stays, leaves, hangs = "1x10", "1x4 stale", "1x4 0x6"
    release.check(
        case([], a=leaves, b=stays, c=stays),
        case(["a"], a=leaves, b=stays),
        case(["a", "b"], a=leaves, b=leaves),
        case(["a"], a=hangs, b=stays, c=stays),
    )


def test_the_adapters_query_gives_the_mean_length_of_each_pods_queue(tmp_path):
    release = Release(tmp_path, {})
    rule = adapter_rule()
    series = rule["seriesQuery"].partition("{")[0]
    query = (
        rule["metricsQuery"]
        .replace("<<.Series>>", series)
        .replace("<<.LabelMatchers>>", 'namespace="lab",pod=~"busy|idle"')
        .replace("<<.GroupBy>>", "pod")
    )
    # Each image that is in a stage adds 15 s to its sum between two scrapes.
    images = {"busy": {"wait": 10, "queue": 30, "kernel": 6}, "idle": {"wait": 0, "queue": 0}}
    inputs = [
        {"series": f"{series}{{{release.selector(pod, stage=stage)}}}", "values": f"0+{15 * n}x40"}
        for pod, stages in images.items()
        for stage, n in stages.items()
    ]
    queues = [{"labels": '{pod="busy"}', "value": 40}, {"labels": '{pod="idle"}', "value": 0}]
    checks = [
        {"expr": query, "eval_time": "5m", "exp_samples": queues},
        {"expr": f"count({rule['seriesQuery']})", "exp_samples": [{"value": len(inputs)}]},
    ]
    release.check({"interval": "15s", "input_series": inputs, "promql_expr_test": checks})
