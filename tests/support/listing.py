import json


def listed(deployment, *options):
    """The rows of `a2ing labels`."""
    finished = deployment.run("labels", *options)
    assert finished.returncode == 0, finished.stderr
    return list(map(json.loads, finished.stdout.splitlines()))
