"""The rendered chart, and its containers as a kubelet would start them."""

import os
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm/a2ing"
MINIMAL = CHART / "ci/minimal-values.yaml"
EVERYTHING = CHART / "ci/everything-values.yaml"


def bare_environment():
    """Like the image's: a path to `a2ing`, and nothing of the test's own settings."""
    return {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath])}


class Chart:
    def __init__(self, run):
        self._run = run

    def render(self, *assignments, values=MINIMAL, release="tickets", namespace="shop", flags=()):
        sets = [f"--set={assignment}" for assignment in assignments]
        files = [f"--values={values}"] if values else []
        command = ["template", release, CHART, f"--namespace={namespace}", *files, *sets, *flags]
        return Release(yaml.safe_load_all(self._run("helm", *command)))


class Release:
    def __init__(self, documents):
        self.objects = [document for document in documents if document]
        self.kinds = {each["kind"] for each in self.objects}

    def find(self, kind, component="worker", name=None):
        (found,) = (
            each
            for each in self.objects
            if each["kind"] == kind
            and each["metadata"]["labels"]["app.kubernetes.io/component"] == component
            and name in (None, each["metadata"]["name"])
        )
        return found

    def pod(self, component="worker"):
        return self.find("Deployment", component)["spec"]["template"]

    def container(self, component="worker"):
        (container,) = self.pod(component)["spec"]["containers"]
        return container

    def command(self, component="worker"):
        container = self.container(component)
        return container["command"] + container["args"]

    def environment(self, component="worker"):
        container, variables = self.container(component), {}
        for source in container["envFrom"]:
            variables |= self.find("ConfigMap", component, source["configMapRef"]["name"])["data"]
        return variables | {each["name"]: each["value"] for each in container["env"]}

    def mount(self, folder, secrets, component="worker"):
        """Write the pod's Secret volumes under `folder`; return its variables, pointed there."""
        volumes = {volume["name"]: volume for volume in self.pod(component)["spec"]["volumes"]}
        moved = {}
        for mount in self.container(component)["volumeMounts"]:
            for source in volumes[mount["name"]].get("projected", {}).get("sources", []):
                for item in source["secret"]["items"]:
                    inside = f"{mount['mountPath']}/{item['path']}"
                    file = folder / component / inside.lstrip("/")
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_text(secrets[source["secret"]["name"]][item["key"]])
                    moved[inside] = str(file)
        variables = self.environment(component)
        return {name: moved.get(value, value) for name, value in variables.items()}
