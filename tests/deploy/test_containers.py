"""The real programs, started with the commands and variables of the chart and of Compose."""

import json
import re
import shlex
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from a2ing.kafka.clients import Clients
from a2ing.kafka.properties import kafka_properties, registry_properties
from a2ing.settings import Settings
from tests.deploy.chart import EVERYTHING, ROOT, bare_environment
from tests.support.broker import free_port
from tests.support.deployment import WorkerProcess, wait_for

TOKEN = "a-token-for-this-test"
PROBES = ("startupProbe", "livenessProbe", "readinessProbe")


def start(deployment, command, variables):
    """Only the listening addresses differ from the container's."""
    console_port = free_port()
    local = {
        "A2ING_HTTP_HOST": "127.0.0.1",
        "A2ING_CONSOLE_HOST": "127.0.0.1",
        "A2ING_CONSOLE_PORT": str(console_port),
    }
    log = deployment.folder / f"{len(deployment.workers)}.log"
    process = WorkerProcess(command, bare_environment() | variables | local, log)
    deployment.workers.append(process)
    if "console" in command:
        process.port = console_port
    return process


def console_accepts(console, token):
    url = f"http://127.0.0.1:{console.port}/api/overview"
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
    try:
        with urllib.request.urlopen(request, timeout=10):
            return True
    except urllib.error.HTTPError as error:
        if error.code != 401:
            raise
        return False


def test_the_charts_containers_pass_their_probes_work_and_stop(chart, deploy, kafka, tmp_path):
    deployment = deploy(format="json")
    release = chart.render(
        f"name={deployment.name},kafka.bootstrapServers={kafka},dimension=4",
        "format=json,labelBudget=0.5,maxPending=60,partitions=2,metric=cosine",
        "console.enabled=true,console.token.existingSecret=console",
    )
    processes = {}
    for component in ("worker", "console"):
        variables = release.mount(tmp_path, {"console": {"token": TOKEN}}, component)
        processes[component] = start(deployment, release.command(component), variables)
    for component, process in processes.items():
        process.wait_ready()
        paths = [release.container(component)[probe]["httpGet"]["path"] for probe in PROBES]
        assert [process.get(path)[0] for path in paths] == [200, 200, 200]

    assert deployment.classify([[1, 2, 3, 4]])[0]["request_id"]
    assert processes["worker"].metric("a2ing_max_pending_requests") == 60
    assert processes["worker"].metric("a2ing_assigned_partitions") == 2
    assert console_accepts(processes["console"], TOKEN)
    assert not console_accepts(processes["console"], TOKEN.upper())
    assert [process.stop() for process in processes.values()] == [0, 0]


@pytest.mark.parametrize(("component", "user"), [("worker", "ann"), ("console", "console")])
def test_credentials_reach_the_kafka_client(chart, run, kafka, tmp_path, component, user):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = ["req", "-x509", "-newkey=rsa:2048", "-noenc", "-subj=/CN=test"]
    run("openssl", *request, "-keyout", key, "-out", certificate)
    secrets = {
        "worker-login": {"username": "ann", "password": "of ann"},
        "console-login": {"password": "of console"},
        "authority": {"ca.crt": certificate.read_text()},
        "worker-certificate": {"tls.crt": certificate.read_text(), "tls.key": key.read_text()},
        "registry-login": {"user-info": "ann:of the registry"},
        "console-token": {"token": TOKEN},
    }
    release = chart.render(f"kafka.bootstrapServers={kafka}", values=EVERYTHING)
    variables = release.mount(tmp_path, secrets, component)
    registry = registry_properties(variables, [])
    assert registry["basic.auth.user.info"] == "ann:of the registry"
    assert Path(registry["ssl.ca.location"]).read_text() == certificate.read_text()
    properties = kafka_properties(variables, [])
    assert (properties["sasl.username"], properties["sasl.password"]) == (user, f"of {user}")
    assert sum(name.startswith("ssl.") for name in properties) == 3
    # librdkafka checks every property, and loads the certificates, as it makes a client.
    Clients(Settings(kafka=properties)).producer().close()


@pytest.fixture(scope="module")
def compose(run):
    config = run("docker-compose", "-f", ROOT / "deploy/compose.yaml", "config", "--format=json")
    return json.loads(config)["services"]


def test_compose_mounts_files_that_exist_and_publishes_only_on_loopback(compose):
    mounts = [mount for service in compose.values() for mount in service.get("volumes", [])]
    sources = [ROOT / mount["source"] for mount in mounts if mount["type"] == "bind"]
    assert {source.is_file() for source in sources} == {True}
    ports = [port for service in compose.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_composes_worker_demo_and_console_work_together(compose, deploy, kafka):
    deployment = deploy()
    changes = {
        "kafka:19092": kafka,
        "--attach a2ing": f"--attach {deployment.name}",
        "0.0.0.0": "127.0.0.1",
        "$$": "$",
    }

    def up(name):
        service = compose[name]
        line = shlex.join((service["entrypoint"] or ["a2ing"]) + service["command"])
        for old, new in changes.items():
            line = line.replace(old, new)
        variables = {key: changes.get(text, text) for key, text in service["environment"].items()}
        return start(deployment, shlex.split(line), variables | {"A2ING_NAME": deployment.name})

    worker = up("worker").wait_ready()
    demo, console = up("demo"), up("console").wait_ready()

    def has_learned():
        for each in (worker, demo):
            assert each.process.poll() is None, each.log
        return worker.metric("a2ing_classes") >= 2

    wait_for(has_learned)
    assert console_accepts(console, re.search(r"#token=(\w+)", console.log)[1])
    assert [process.stop() for process in (demo, console, worker)] == [0, 0, 0]
