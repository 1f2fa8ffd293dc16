"""The alerts and the dashboard: against made-up series, and against a running service."""

import json
import re
from pathlib import Path

import pytest
import yaml
from sklearn.datasets import load_digits

from a2ing.metrics import Metrics
from tests.deploy import servers
from tests.deploy.chart import ROOT
from tests.support.deployment import Deployment, float32, wait_for

ALERTS = ROOT / "deploy/prometheus/alerts.yaml"
SCENARIOS = Path(__file__).with_name("alerts_test.yaml")
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
SELECTOR = re.compile(r"\b(?:a2ing|process)_\w+(?:\{[^}]*\})?")
MONITORED = "--api-versions=monitoring.coreos.com/v1"
LABELS = {"namespace": "shop", "job": "tickets-a2ing"}


def filled(query):
    for name, value in (LABELS | {"__rate_interval": "1m"}).items():
        query = query.replace(f"${name}", value)
    return query


def test_alerts_fire_when_they_should_and_only_then(run):
    assert "SUCCESS" in run("promtool", "test", "rules", SCENARIOS)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule["alert"])
def test_an_alert_has_scenarios_and_a_runbook_entry(rule):
    name = rule["alert"]
    assert name in SCENARIOS.read_text()
    assert rule["annotations"]["runbook_url"] == f"docs/operate.md#{name.lower()}"
    assert f"\n### {name}\n" in (ROOT / "docs/operate.md").read_text()
    assert f'"{name}"' in (ROOT / "helm/a2ing/values.schema.json").read_text()


def test_the_docs_list_exactly_the_services_metrics():
    exported = {
        family.name + ("_total" if family.type == "counter" else "")
        for family in Metrics().registry.collect()
        if family.name.startswith("a2ing_")
    }
    assert set(re.findall(r"`(a2ing_\w+)", (ROOT / "docs/operate.md").read_text())) == exported


def test_composes_prometheus_configuration_is_valid(run):
    checked = run("promtool", "check", "config", ROOT / "deploy/prometheus/prometheus.yaml")
    assert f"{len(RULES)} rules found" in checked


def test_a_releases_alerts_read_only_its_own_series(chart):
    (group,) = chart.render(flags=[MONITORED]).find("PrometheusRule")["spec"]["groups"]
    assert len(group["rules"]) == len(RULES)
    for rule in group["rules"]:
        for selector in SELECTOR.findall(rule["expr"]):
            assert 'namespace="shop", job="tickets-a2ing"' in selector


def test_each_release_has_a_dashboard_of_its_own(chart):
    def dashboard(name):
        release = chart.render(release=name, flags=[MONITORED])
        (text,) = release.find("ConfigMap", name=f"{name}-a2ing-dashboard")["data"].values()
        return json.loads(text)

    tickets, other = dashboard("tickets"), dashboard("other")
    assert tickets["uid"] != other["uid"]
    assert tickets["panels"] == DASHBOARD["panels"]
    variables = {each["name"]: each["query"] for each in tickets["templating"]["list"]}
    assert LABELS.items() <= variables.items()


@pytest.fixture(scope="module")
def prometheus(chart, program, kafka, tmp_path_factory):
    """Runs the chart's rules on a worker that has classified, learned, refused and saved."""
    folder = tmp_path_factory.mktemp("prometheus")
    rules = chart.render(flags=[MONITORED]).find("PrometheusRule")["spec"]
    (folder / "rules.yaml").write_text(yaml.safe_dump(rules))
    X, y = load_digits(return_X_y=True)
    with Deployment(kafka, folder, dimension=64, checkpoint_interval_seconds=1) as deployment:
        worker = deployment.start()
        target = {"targets": [f"127.0.0.1:{worker.port}"], "labels": LABELS}
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.yaml"],
            "scrape_configs": [{"job_name": "workers", "static_configs": [target]}],
        }
        # Before the first scrape, as when a worker starts on a backlog.
        deployment.send("features", [{"vector": float32([1, 2, 3])}])
        deployment.teach(X[:300], y[:300])
        with servers.prometheus(folder, program, config) as call:
            wait_for(lambda: call("query", query="up == 1")["result"])
            deployment.classify(X[300:600])
            done = "rate(a2ing_records_total[1m]) > 0 and a2ing_checkpoint_age_seconds >= 0"
            wait_for(lambda: call("query", query=done)["result"])
            yield call


def test_every_selector_matches_an_exported_series(prometheus):
    queries = [rule["expr"] for rule in RULES] + [target["expr"] for target in TARGETS]
    queries += [variable["query"] for variable in DASHBOARD["templating"]["list"]]
    selectors = {filled(selector) for query in queries for selector in SELECTOR.findall(query)}
    assert len(selectors) > 30
    assert [each for each in selectors if not prometheus("query", query=each)["result"]] == []


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target["legendFormat"])
def test_a_dashboard_query_gives_the_series_that_its_legend_names(prometheus, target):
    series = prometheus("query", query=filled(target["expr"]))["result"]
    # Live accuracy stays blank, because nobody answers here.
    assert bool(series) != ("a2ing_live_accuracy" in target["expr"])
    for each in series:
        assert set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"])) <= each["metric"].keys()


def test_the_rules_evaluate_and_the_dead_letter_fires_its_alert(prometheus):
    def rules():
        (group,) = prometheus("rules")["groups"]
        return group["rules"]

    wait_for(lambda: any(rule["state"] == "firing" for rule in rules()))
    assert {rule["health"] for rule in rules()} == {"ok"}
    firing = {rule["name"] for rule in rules() if rule["state"] == "firing"}
    assert firing - {"A2ingNewClassSuspected"} == {"A2ingDeadLetters"}
    for rule in rules():
        for alert in rule["alerts"]:
            assert "error" not in alert["annotations"]["description"]
