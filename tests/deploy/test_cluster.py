"""Installing the chart on a real API server that enforces the restricted profile."""

import json

import pytest

from tests.deploy import servers
from tests.deploy.chart import CHART, EVERYTHING

# Stand-ins without a schema: the server stores these kinds, but checks only their metadata.
CUSTOM_KINDS = {
    "ServiceMonitor": "monitoring.coreos.com/v1",
    "PrometheusRule": "monitoring.coreos.com/v1",
    "ScaledObject": "keda.sh/v1alpha1",
    "TriggerAuthentication": "keda.sh/v1alpha1",
}
REQUIRED = "--set=kafka.bootstrapServers=kafka:9092,dimension=64"


class Namespace:
    def __init__(self, run, kubeconfig, name):
        self._run = run
        self._flags = [f"--kubeconfig={kubeconfig}", f"--namespace={name}"]
        self._cache = f"--cache-dir={kubeconfig.parent}/cache"
        self.kubectl("create", "namespace", name)
        self.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
        self.kubectl("create", "serviceaccount", "default")

    def helm(self, *arguments):
        return self._run("helm", *self._flags, *arguments)

    def kubectl(self, *arguments, **options):
        return self._run("kubectl", *self._flags, self._cache, *arguments, **options)

    def get(self, kinds):
        listed = self.kubectl("get", kinds, "-l", "app.kubernetes.io/name=a2ing", "-o", "json")
        return json.loads(listed)["items"]

    def create(self, manifest, *flags):
        return self.kubectl("create", "-f", "-", *flags, input=json.dumps(manifest))

    def admit_pod(self, deployment):
        """Do a ReplicaSet's work, because the profile is enforced on pods alone."""
        template = deployment["spec"]["template"]
        metadata = template["metadata"] | {"name": "replica"}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
        return self.create(pod, "--dry-run=server")

    def define(self, kind, api_version):
        (group, version), plural = api_version.split("/"), f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        header = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        self.create(header | {"metadata": {"name": f"{plural}.{group}"}, "spec": spec})
        self.kubectl("wait", "--for=condition=Established", f"crd/{plural}.{group}")


@pytest.fixture(scope="module")
def namespace(tmp_path_factory, program, run):
    with servers.api_server(tmp_path_factory.mktemp("cluster"), program, run) as kubeconfig:
        yield lambda name: Namespace(run, kubeconfig, name)


def test_a_release_installs_upgrades_rolls_back_and_leaves(namespace):
    shop = namespace("shop")
    assert "shop.tickets.features" in shop.helm("install", "tickets", CHART, REQUIRED)
    (installed,) = shop.get("deployments")
    assert "created" in shop.admit_pod(installed)

    for kind, api_version in CUSTOM_KINDS.items():
        shop.define(kind, api_version)
    shop.helm("upgrade", "tickets", CHART, "--reuse-values", "--set=labelBudget=0.05")
    (upgraded,) = shop.get("deployments")
    assert upgraded["metadata"]["generation"] > installed["metadata"]["generation"]
    assert len(shop.get("servicemonitors,prometheusrules")) == 2

    shop.helm("upgrade", "tickets", CHART, "--values", EVERYTHING)
    admitted = [shop.admit_pod(deployment) for deployment in shop.get("deployments")]
    assert len(admitted) == 2
    assert len(shop.get("scaledobjects,triggerauthentications,networkpolicies")) == 4

    shop.helm("rollback", "tickets", "1")
    (restored,) = shop.get("deployments")
    assert restored["spec"] == installed["spec"]
    shop.helm("uninstall", "tickets")
    assert shop.get("deployments,services,configmaps,poddisruptionbudgets") == []


def test_a_release_with_the_longest_name_installs(namespace):
    long = namespace("long")
    console = "--set=console.enabled=true,console.token.existingSecret=token"
    long.helm(
        "install", "v1." + "x" * 50, CHART, REQUIRED, console, "--set=networkPolicy.enabled=true"
    )
    assert len(long.get("services")) == 2


def test_the_profile_refuses_a_pod_that_may_run_as_root(namespace):
    lax = namespace("lax")
    lax.helm("install", "root", CHART, REQUIRED, "--set=podSecurityContext.runAsNonRoot=false")
    (deployment,) = lax.get("deployments")
    with pytest.raises(RuntimeError, match='violates PodSecurity "restricted'):
        lax.admit_pod(deployment)
