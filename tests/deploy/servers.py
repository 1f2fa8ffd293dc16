"""Real servers on loopback."""

import contextlib
import json
import secrets
import subprocess
import urllib.parse
import urllib.request

import yaml

from tests.support.broker import free_port
from tests.support.deployment import wait_for


@contextlib.contextmanager
def running(command, log, is_ready):
    def settled():
        assert process.poll() is None, log.read_text()[-3000:]
        with contextlib.suppress(OSError, RuntimeError):
            return is_ready()

    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        wait_for(settled, 120)
        yield
    finally:
        process.kill()
        process.wait()


def fetch(url):
    with urllib.request.urlopen(url, timeout=10) as reply:
        return reply.read()


@contextlib.contextmanager
def api_server(folder, program, run):
    """Yield the kubeconfig of a Kubernetes API server that has no controllers and no nodes."""
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = [
        program("etcd"),
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peer}",
    ]
    port, token, key = free_port(), secrets.token_hex(), folder / "accounts.key"
    run("openssl", "genrsa", "-out", key, 2048)
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    server = [
        program("kube-apiserver"),
        f"--etcd-servers={store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        f"--secure-port={port}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=RBAC",
        "--service-account-issuer=test",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.96.0.0/24",
    ]
    place = {
        "server": f"https://127.0.0.1:{port}",
        "certificate-authority": f"{folder}/apiserver.crt",
    }
    config = {
        "clusters": [{"name": "test", "cluster": place}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    kubeconfig = folder / "kubeconfig"
    kubeconfig.write_text(yaml.safe_dump(config))
    kubeconfig.chmod(0o600)

    def is_ready():
        return run("kubectl", f"--kubeconfig={kubeconfig}", "get", "--raw=/readyz")

    with (
        running(etcd, folder / "etcd.log", lambda: fetch(f"{store}/health")),
        running(server, folder / "api-server.log", is_ready),
    ):
        yield kubeconfig


@contextlib.contextmanager
def prometheus(folder, program, config):
    """Yield a function that calls its API, and raises if it refuses the call."""
    address, file = f"127.0.0.1:{free_port()}", folder / "prometheus.yaml"
    file.write_text(yaml.safe_dump(config))
    command = [
        program("prometheus"),
        f"--config.file={file}",
        f"--storage.tsdb.path={folder}/series",
        f"--web.listen-address={address}",
    ]

    def call(path, **parameters):
        url = f"http://{address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        return json.loads(fetch(url))["data"]

    with running(command, folder / "prometheus.log", lambda: fetch(f"http://{address}/-/ready")):
        yield call
