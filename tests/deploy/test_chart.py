"""What the chart renders, and what it refuses."""

import json
from importlib.metadata import version

import click
import pytest
import yaml

from a2ing.commands import console, serve
from a2ing.kafka import properties, writer
from a2ing.settings import TOPIC_ROLES
from tests.deploy.chart import CHART, EVERYTHING, MINIMAL, ROOT

SCHEMA = json.loads((CHART / "values.schema.json").read_text())["properties"]
OPERATOR = ["--api-versions=monitoring.coreos.com/v1"]


def camel_case(name):
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)


@pytest.fixture(scope="module")
def minimal(chart):
    return chart.render()


@pytest.fixture(scope="module")
def everything(chart):
    return chart.render(values=EVERYTHING)


@pytest.mark.parametrize("values", [CHART / "values.yaml", MINIMAL, EVERYTHING])
def test_lint_passes(run, values):
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, "--values", values)


def test_the_chart_has_the_packages_version(minimal):
    assert minimal.container()["image"] == f"a2ing:{version('a2ing')}"


def test_settings_that_were_not_given_are_left_to_the_service(minimal):
    assert minimal.environment() == {
        "A2ING_NAME": "shop.tickets",
        "A2ING_DIMENSION": "64",
        "A2ING_KAFKA_BOOTSTRAP_SERVERS": "kafka:9092",
        "A2ING_KAFKA_SECURITY_PROTOCOL": "PLAINTEXT",
        "OPENBLAS_NUM_THREADS": "1",
    }


def test_the_values_of_the_first_release_can_be_reused(chart, minimal):
    absent = "schemaRegistry=null,encoderVolume=null,networkPolicy.schemaRegistryTo=null"
    assert chart.render(absent, "networkPolicy.enabled=true").pod() == minimal.pod()


def test_releases_whose_names_run_together_do_not_share_a_model(chart):
    one = chart.render(namespace="a-b", release="c").environment()
    other = chart.render(namespace="a", release="b-c").environment()
    assert one["A2ING_NAME"] != other["A2ING_NAME"]


def test_the_chart_sets_every_setting_of_the_service_and_no_other(chart):
    topics = [f"topics.{camel_case(role)}={role}" for role in TOPIC_ROLES]
    iam = "kafka.mskIamRegion=eu-west-1,kafka.sasl.existingSecret=,console.kafka=null"
    release = chart.render(*topics, iam, values=EVERYTHING)

    def rendered(component):
        names = {name for name in release.environment(component) if name.startswith("A2ING_")}
        open_ended = (properties.KAFKA_PREFIX, properties.REGISTRY_PREFIX)
        return {name for name in names if name.endswith("_URL") or not name.startswith(open_ended)}

    def known(command):
        return {option.envvar for option in command.params}

    unset = {None, "A2ING_KAFKA_BOOTSTRAP_SERVERS", "A2ING_HTTP_HOST", "A2ING_HTTP_PORT"}
    assert rendered("worker") == known(serve.command) - unset
    assert rendered("console") - rendered("worker") <= known(console.command)


def test_the_schema_has_the_services_choices_and_ranges():
    compared = [option for option in serve.command.params if camel_case(option.name) in SCHEMA]
    for option in compared:
        rule = SCHEMA[camel_case(option.name)]
        if isinstance(option.type, click.Choice):
            assert rule["enum"] == [*option.type.choices, None], option.name
        elif isinstance(option.type, click.IntRange | click.FloatRange):
            exclusive = option.type.min_open
            keys = ("exclusiveMinimum", "exclusiveMaximum") if exclusive else ("minimum", "maximum")
            assert tuple(map(rule.get, keys)) == (option.type.min, option.type.max), option.name
    assert len(compared) > 15


@pytest.mark.parametrize(
    ("component", "command", "option"),
    [("worker", serve.command, "http_port"), ("console", console.command, "port")],
)
def test_services_lead_to_the_port_that_the_process_opens(everything, component, command, option):
    (default,) = (each.default for each in command.params if each.name == option)
    service = everything.find("Service", component)["spec"]
    assert everything.container(component)["ports"] == [
        {"name": service["ports"][0]["targetPort"], "containerPort": default}
    ]
    assert service["selector"].items() <= everything.pod(component)["metadata"]["labels"].items()


def test_zero_and_large_numbers_arrive_as_written(everything, chart):
    variables = everything.environment()
    assert variables["A2ING_LABEL_BUDGET"] == variables["A2ING_MAX_PENDING"] == "0"
    assert variables["A2ING_DIMENSION"] == "1000000"
    assert variables["A2ING_KAFKA_FETCH_MAX_BYTES"] == "4000000"
    assert chart.render("labelBudget=0.05").environment()["A2ING_LABEL_BUDGET"] == "0.05"


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("dimension=null", "set dimension"),
        ("kafka.bootstrapServers=null", "set kafka.bootstrapServers"),
        ("dimension=0", "dimension"),
        ("dimensions=3", "dimensions"),
        ("kafka.sasl.existingSecrets=login", "existingSecrets"),
        ("resources.limit.cpu=2", "limit"),
        ("topics.feature=embeddings", "feature"),
        ("method=a2ign", "method"),
        ("labelBudget=1.5", "labelBudget"),
        ("name=two words", "name"),
        (r"kafka.properties.sasl\.password=hunter2", "sasl.password"),
        ("kafka.sasl.username=someone", "kafka.sasl.existingSecret"),
        ("kafka.tls.enabled=false,kafka.tls.ca.existingSecret=ca", "kafka.tls.enabled"),
        ("monitoring.prometheusRule.overrides.A2ingDwon.for=1m", "A2ingDwon"),
        ("autoscaling.enabled=true,autoscaling.minReplicas=7", "autoscaling.maxReplicas"),
        ("targetAccuracy=0.0", "targetAccuracy"),
        ("format=avro", "schemaRegistry.url"),
        ("schemaRegistry.url=https://ann:hunter2@registry", "url"),
        (r"schemaRegistry.properties.basic\.auth\.user\.info=ann:hunter2", "basic.auth.user.info"),
        ("kafka.mskIamRegion=eu-west-1,kafka.sasl.existingSecret=login", "not both"),
        ("console.enabled=true", "console.token.existingSecret"),
    ],
)
def test_a_mistake_is_refused_by_name(chart, assignment, named):
    with pytest.raises(RuntimeError, match=named):
        chart.render(assignment)


@pytest.mark.parametrize(
    ("assignments", "protocol"),
    [
        ("kafka.tls.enabled=true", "SSL"),
        ("kafka.tls.ca.existingSecret=ca", "SSL"),
        ("kafka.sasl.existingSecret=login", "SASL_SSL"),
        ("kafka.mskIamRegion=eu-west-1", "SASL_SSL"),
        ("kafka.sasl.existingSecret=login,kafka.tls.enabled=false", "SASL_PLAINTEXT"),
        (r"kafka.properties.security\.protocol=SASL_SSL", "SASL_SSL"),
    ],
)
def test_a_password_goes_over_tls_unless_that_is_turned_off(chart, assignments, protocol):
    assert chart.render(assignments).environment()["A2ING_KAFKA_SECURITY_PROTOCOL"] == protocol


@pytest.mark.parametrize(
    ("assignment", "threads"),
    [
        ("resources.limits.cpu=500m", "1"),
        ("resources.limits.cpu=2500m", "2"),
        ("resources.limits.cpu=3000m", "3"),
        ("resources.limits.cpu=1.5", "1"),
        ("resources.limits.cpu=4", "4"),
        ("resources.limits.cpu=null", "1"),
        ("resources.limits=null", "1"),
        ("resources=null", "1"),
    ],
)
def test_blas_has_a_thread_for_each_whole_cpu(chart, assignment, threads):
    assert chart.render(assignment).environment()["OPENBLAS_NUM_THREADS"] == threads


def test_the_grace_period_outlasts_a_transaction_and_a_stop(minimal, everything):
    for release, timeout_ms in (minimal, writer.TRANSACTION_TIMEOUT_MS), (everything, 60_000):
        grace = release.pod()["spec"]["terminationGracePeriodSeconds"]
        assert grace > timeout_ms / 1000 + serve._GRACE_SECONDS


@pytest.mark.parametrize("component", ["worker", "console"])
def test_pods_get_no_more_than_they_need(everything, component):
    pod = everything.pod(component)["spec"]
    assert pod["enableServiceLinks"] is pod["automountServiceAccountToken"] is False
    assert everything.container(component)["securityContext"]["readOnlyRootFilesystem"]


def test_only_a_changed_setting_changes_the_checksum(chart, minimal):
    def checksum(release):
        return release.pod()["metadata"]["annotations"]["checksum/config"]

    assert checksum(chart.render("replicaCount=5")) == checksum(minimal)
    assert checksum(chart.render("maxPending=7")) != checksum(minimal)


def test_monitoring_follows_the_operator_unless_told_otherwise(chart, minimal):
    assert minimal.kinds == {"ConfigMap", "Deployment", "Service", "PodDisruptionBudget"}
    assert minimal.pod()["metadata"]["annotations"]["prometheus.io/scrape"] == "true"
    monitored = chart.render(flags=OPERATOR)
    assert monitored.kinds - minimal.kinds == {"ServiceMonitor", "PrometheusRule"}
    assert "prometheus.io/scrape" not in monitored.pod()["metadata"]["annotations"]
    declined = chart.render("monitoring.prometheusRule.enabled=false", flags=OPERATOR)
    assert declined.kinds - minimal.kinds == {"ServiceMonitor"}


def test_alerts_can_be_changed_or_dropped(everything):
    (group,) = everything.find("PrometheusRule")["spec"]["groups"]
    rules = {rule["alert"]: rule for rule in group["rules"]}
    changed = rules["A2ingRequestsUnanswered"]
    assert (changed["for"], changed["labels"]) == ("3d", {"severity": "warning", "team": "support"})
    assert changed["annotations"]["runbook_url"].startswith("https://wiki.example.com/a2ing#")
    assert "A2ingFeaturesHeld" not in rules


def test_keda_reads_the_workers_topic_with_their_credentials(chart, everything):
    (trigger,) = everything.find("ScaledObject")["spec"]["triggers"]
    wanted = {"topic": "embeddings", "consumerGroup": "tickets", "sasl": "plaintext"}
    assert wanted.items() <= trigger["metadata"].items()
    login = everything.find("TriggerAuthentication", name=trigger["authenticationRef"]["name"])
    parameters = {each["parameter"] for each in login["spec"]["secretTargetRef"]}
    assert parameters == {"username", "password", "ca", "cert", "key"}
    assert "replicas" not in everything.find("Deployment")["spec"]
    (plain,) = chart.render("autoscaling.enabled=true").find("ScaledObject")["spec"]["triggers"]
    assert plain["metadata"]["topic"] == "shop.tickets.features"
    assert "authenticationRef" not in plain


@pytest.mark.parametrize(
    ("assignment", "ports"),
    [
        ("kafka.bootstrapServers={a:9093,b:9093,c}", [9093, 9092]),
        (r"kafka.bootstrapServers=a:1\, b:2", [1, 2]),
        ("networkPolicy.kafkaPorts={7000}", [7000]),
    ],
)
def test_the_network_policy_opens_the_brokers_ports(chart, assignment, ports):
    policy = chart.render("networkPolicy.enabled=true", assignment).find("NetworkPolicy")
    _, kafka = policy["spec"]["egress"]
    assert [each["port"] for each in kafka["ports"]] == ports


@pytest.mark.parametrize(
    ("url", "ports"), [("https://registry", [443]), (r"http://a:8081/api\,http://b", [8081, 80])]
)
def test_the_network_policy_opens_the_registrys_ports(chart, url, ports):
    release = chart.render("networkPolicy.enabled=true", f"schemaRegistry.url={url}")
    *_, registry = release.find("NetworkPolicy")["spec"]["egress"]
    assert [each["port"] for each in registry["ports"]] == ports


def test_on_msk_keda_signs_in_with_iam_and_the_console_can_have_its_own_role(chart):
    release = chart.render(
        "kafka.mskIamRegion=eu-west-1,autoscaling.enabled=true,serviceAccountName=workers",
        "console.enabled=true,console.token.existingSecret=t,console.serviceAccountName=people",
    )
    (trigger,) = release.find("ScaledObject")["spec"]["triggers"]
    wanted = {"tls": "enable", "saslTokenProvider": "aws_msk_iam", "awsRegion": "eu-west-1"}
    assert wanted.items() <= trigger["metadata"].items()
    login = release.find("TriggerAuthentication", name=trigger["authenticationRef"]["name"])
    assert login["spec"] == {"podIdentity": {"provider": "aws"}}
    accounts = [release.pod(each)["spec"]["serviceAccountName"] for each in ("worker", "console")]
    assert accounts == ["workers", "people"]


def test_an_encoder_needs_no_dimension_and_a_model_gets_room_threads_and_its_volume(
    chart, everything
):
    words = chart.render("dimension=null,encoder=words").environment()
    assert (words["A2ING_ENCODER"], words.get("A2ING_DIMENSION")) == ("words", None)
    for component, threads in ("worker", "2"), ("console", "1"):
        assert everything.environment(component)["OMP_NUM_THREADS"] == threads
        volumes = {each["name"]: each for each in everything.pod(component)["spec"]["volumes"]}
        assert volumes["tmp"]["emptyDir"]["sizeLimit"] == "2Gi"
        assert volumes["models"]["persistentVolumeClaim"] == {"claimName": "models"}
        mount = {"name": "models", "mountPath": "/models", "readOnly": True}
        assert mount in everything.container(component)["volumeMounts"]


def test_every_value_is_in_the_docs():
    page = (ROOT / "docs/deploy.md").read_text()
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert [name for name in values if f"`{name}" not in page] == []
