"""Build the Dockerfile with no registry and no container engine, and run the service from it.

It takes minutes and needs root, buildah, mmdebstrap and micromamba, so it runs only when named:

    pytest tests/deploy/check_image.py
"""

import json
import os
import signal
import ssl
from pathlib import Path

import pytest

from tests.deploy.chart import ROOT
from tests.support.deployment import WorkerProcess, wait_for

pytestmark = pytest.mark.timeout(1200)

# Debian, with conda-forge's build of the Python in the Dockerfile's default base. It trusts what
# this machine trusts, so that it can use the same package index.
SUITE = "trixie"
BASE = """
FROM scratch
ADD base.tar /
COPY trusted.crt /etc/ssl/trusted.crt
COPY python /usr/local
ENV PATH=/usr/local/bin:/usr/bin SSL_CERT_FILE=/etc/ssl/trusted.crt PIP_CERT=/etc/ssl/trusted.crt
"""
# As in a pod: process 1 of its namespace, the image's user, and a read-only root.
ENTER = """
root=$1 user=$2; shift 2
mount --bind -o ro "$root" "$root"
mount -t proc proc "$root/proc"
exec /usr/sbin/chroot --userspec="$user" "$root" "$@"
"""


class Image:
    def __init__(self, buildah, *flags):
        name = buildah("build", "--quiet", "--build-arg=BASE_IMAGE=base", *flags, ROOT).strip()
        self.config = json.loads(buildah("inspect", "--type=image", name))["OCIv1"]["config"]
        self.root = Path(buildah("mount", buildah("from", name).strip()).strip())

    def command(self, *arguments):
        isolate = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", ENTER, "enter"]
        return [*isolate, self.root, self.config["User"], "env", *self.config["Env"], *arguments]

    def serve(self, deployment):
        settings = {f"A2ING_{key.upper()}": str(each) for key, each in deployment.settings.items()}
        command = self.command(*self.config["Entrypoint"], *self.config["Cmd"])
        worker = WorkerProcess(command, settings, deployment.folder / "image.log")
        deployment.workers.append(worker)
        return worker


def first_process(worker):
    outer = worker.process.pid
    return int(wait_for(Path(f"/proc/{outer}/task/{outer}/children").read_text))


def terminate(worker):
    os.kill(first_process(worker), signal.SIGTERM)
    return worker.process.wait(30)


@pytest.fixture(scope="module")
def buildah(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    storage = [f"--root={folder}/storage", f"--runroot={folder}/run", "--storage-driver=vfs"]

    def buildah(*arguments):
        return run(
            "buildah", *storage, *arguments, env=os.environ | {"BUILDAH_ISOLATION": "chroot"}
        )

    base = folder / "base"
    base.mkdir()
    packages = "--include=ca-certificates,libstdc++6"
    run("mmdebstrap", "--variant=essential", packages, SUITE, base / "base.tar")
    python = "python=" + (ROOT / ".python-version").read_text().strip()
    prefix = [f"--prefix={base}/python", "--relocate-prefix=/usr/local", "--always-copy"]
    run("micromamba", "create", "--yes", *prefix, "--override-channels", "-cconda-forge", python)
    (base / "trusted.crt").write_bytes(Path(ssl.get_default_verify_paths().cafile).read_bytes())
    (base / "Dockerfile").write_text(BASE)
    buildah("build", "--tag=base", base)
    yield buildah
    buildah("rm", "--all")
    buildah("rmi", "--all")


@pytest.fixture(scope="module")
def image(buildah):
    return Image(buildah)


def test_it_is_not_root_and_cannot_write(image, run):
    assert run(*image.command("id", "-u")).strip() == "10001"
    with pytest.raises(RuntimeError, match="Read-only file system"):
        run(*image.command("touch", "/tmp/file"))


def test_it_holds_only_the_services_dependencies(image):
    installed = {path.name.split("-")[0] for path in image.root.glob("opt/**/*.dist-info")}
    assert {"a2ing", "numpy", "confluent_kafka"} <= installed
    assert "HF_HOME=/tmp/huggingface" in image.config["Env"]
    assert not installed & {"uv", "pip", "pytest", "scikit_learn", "pyarrow", "matplotlib", "rich"}


def test_the_service_learns_and_stops_on_sigterm(image, deploy):
    deployment = deploy(dimension=2)
    worker = image.serve(deployment).wait_ready()
    deployment.teach([[0, 0], [0, 1], [9, 9], [9, 8]], "aabb")
    assert [each["label"] for each in deployment.classify([[1, 0], [8, 9]])] == ["a", "b"]
    assert terminate(worker) == 0
    assert '"stopped"' in worker.log


def test_a_sigterm_while_it_starts_is_not_lost(image, deploy):
    worker = image.serve(deploy())
    wait_for(lambda: "numpy" in Path(f"/proc/{first_process(worker)}/maps").read_text())
    assert terminate(worker) in (0, 143)


def test_an_image_has_its_extras_and_reads_the_model_that_it_carries(buildah, run):
    model = "Xenova/all-MiniLM-L6-v2"
    hub = [f"--env={name}" for name in os.environ if name.startswith("HF_HUB_")]
    image = Image(buildah, "--build-arg=EXTRA=demo,msk", f"--build-arg=ENCODER={model}", *hub)
    assert "--attach" in run(*image.command("a2ing", "demo", "--help"))
    load = (
        f"import aws_msk_iam_sasl_signer, a2ing.encoders as e; print(e.load({model!r}).dimension)"
    )
    assert run(*image.command("HF_HUB_OFFLINE=1", "python", "-c", load)).strip() == "384"
