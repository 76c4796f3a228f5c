"""The programs that check deployment files, and the files' places."""

import os
import shutil
import subprocess

import pytest

from tests.fixtures.data import ROOT

DEPLOY = ROOT / "deploy"
CHART = DEPLOY / "helm/tagstream"
ALERTS = CHART / "files/alerts.yml"
DASHBOARD = CHART / "files/dashboard.json"
PACKAGES = {
    "prometheus": "Debian's prometheus",
    "promtool": "Debian's prometheus",
    "helm": "conda-forge's kubernetes-helm",
    "docker-compose": "conda-forge's docker-compose",
}
# Only to save time: the sample's tags are found all the same.
QUICK = {"TAGSTREAM_THREADS": "1", "OMP_NUM_THREADS": "1", "TAGSTREAM_EPOCHS": "2"}


def tool(name):
    """The command that runs it."""
    folders = [os.environ["PATH"], ROOT / ".cache/tools/debian/usr/bin", ROOT / ".cache/tools/conda/bin"]
    if found := shutil.which(name, path=os.pathsep.join(map(str, folders))):
        return [found]
    plugin = ["docker", "compose"]
    if name == "docker-compose" and shutil.which("docker") and not attempt(*plugin, "version").returncode:
        return plugin
    pytest.skip(f"needs {name} ({PACKAGES[name]}): `bash .ci/install-tools` installs it")


def attempt(*command, env=None, **options):
    """A variable given as None is unset."""
    env = {name: value for name, value in (dict(os.environ) | (env or {})).items() if value is not None}
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, env=env, check=False, **options)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout
