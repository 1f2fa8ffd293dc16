import os
import shutil
import subprocess

import pytest

from tests.deploy.chart import Chart
from tests.support.broker import CACHE


@pytest.fixture(scope="session")
def program(missing):
    """Gives the path of a program, preferring the copy from .ci/install-deploy-tools."""

    def find(name):
        path = os.pathsep.join([str(CACHE / "deploy-tools/bin"), os.environ["PATH"]])
        return shutil.which(name, path=path) or missing(
            f"{name} is not installed; run .ci/install-deploy-tools"
        )

    return find


@pytest.fixture(scope="session")
def run(program):
    """Runs a program and returns its output. A failure raises, with all that it printed."""

    def run(name, *arguments, **options):
        command = [program(name), *map(str, arguments)]
        finished = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        if finished.returncode:
            raise RuntimeError(f"{name} failed:\n{finished.stdout}{finished.stderr}")
        return finished.stdout

    return run


@pytest.fixture(scope="session")
def chart(run):
    return Chart(run)
