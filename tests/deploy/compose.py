"""docker-compose.yml as compose itself resolves it, and its services as processes."""

import json
import re
from pathlib import Path

from tests.broker.java import runner
from tests.deploy.tools import run, tool
from tests.fixtures.data import ROOT
from tests.fixtures.kafka import new_broker

TOKEN = "the-operators-token"


def config_command(*overrides, base="docker-compose.yml"):
    files = [part for name in (base, *overrides) for part in ("--file", ROOT / name)]
    return [*tool("docker-compose"), *files, "--env-file", "/dev/null", "--profile", "*", "config", "--format", "json"]


def services(*overrides, env=(), **base):
    return json.loads(run(*config_command(*overrides, **base), env={"TAGSTREAM_TOKEN": TOKEN, **dict(env)}))["services"]


def image_name(service):
    return Path(service["build"]["dockerfile"]).suffix[1:]


def broker_for(service, folder):
    """Apache Kafka with the service's settings, which its image takes from KAFKA_* variables."""
    broker = new_broker(folder, listeners={"CONTAINERS": "PLAINTEXT", "HOST": "PLAINTEXT"})
    inner = dict(re.findall(r"(\w+)://\w*:(\d+)", service["environment"]["KAFKA_LISTENERS"]))
    ports = {port: broker.addresses[name].split(":")[1] for name, port in inner.items()}
    hosts = {"": runner().bind, "kafka": "127.0.0.1"}
    with (folder / "server.properties").open("w") as properties:
        for variable, value in service["environment"].items():
            value = re.sub(r"([\w.]*):(\d+)", lambda m: f"{hosts.get(m[1], m[1])}:{ports[m[2]]}", value)
            for volume in service["volumes"]:
                value = value.replace(volume["target"], str(folder / "data"))
            print(f"{variable.removeprefix('KAFKA_').lower().replace('_', '.')}={value}", file=properties)
    return broker, {f"kafka:{inner['CONTAINERS']}": broker.addresses["CONTAINERS"]}
