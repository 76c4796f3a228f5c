"""Starts what compose or the chart would start, as a process with the image's files, command and variables."""

import json
import urllib.error
import urllib.request
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from tagstream_training.settings import default_cache
from tests.broker.server import free_ports
from tests.deploy.tools import run

# Not 127.0.0.1: like another container, it reaches only a service that listens on every address.
OUTSIDE = "127.0.0.2"


def fetch(port, path, body=None, token=None):
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    request = urllib.request.Request(f"http://{OUTSIDE}:{port}{path}", body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()


def warm_cache(folder):
    """The trainer's cache volume, with the encoder that this machine has already downloaded and exported."""
    folder.mkdir()
    for name, target in (("hub", Path(HF_HOME)), ("vectors", default_cache())):
        target.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target)
    return folder


class Container:
    """Only what a container would have to itself is changed: its ports, its mounts and Kafka's address."""

    def __init__(self, image, command, env, mounts, brokers, home):
        self.ports = dict(zip((8000, 9400), free_ports(2), strict=True))
        self.home = home
        home.mkdir(exist_ok=True)
        self._renamed = {str(inner): str(outer) for inner, outer in self.ports.items()} | brokers
        self._mounts = mounts
        self._program = [image.venv / "bin" / command[0]]
        self._arguments = [self.local(argument) for argument in command[1:]]
        self.env = {name: self.local(value) for name, value in (image.env | env).items()} | {"HOME": str(home)}

    def local(self, value):
        if not value.startswith(("/var/", "/etc/")) or ":" in value:
            return self._renamed.get(value, value)
        # A path that no volume covers would be lost or read-only.
        (mount,) = (mount for mount in self._mounts if Path(value).is_relative_to(mount))
        return str(self._mounts[mount] / Path(value).relative_to(mount))

    def start(self, start):
        self.service = start(*self._arguments, env=self.env, program=self._program)
        return self

    def run(self, *arguments, **options):
        """To its end; with arguments, in place of its own."""
        return run(*self._program, *(arguments or self._arguments), env=self.env, cwd=self.home, **options)
