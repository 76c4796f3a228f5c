"""Kafka Connect with Debezium, and a PostgreSQL for it to follow."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.broker.jars import jars
from tests.broker.java import FLAGS
from tests.broker.server import LOGGING, free_ports
from tests.fixtures.services import wait_for

JSON = "org.apache.kafka.connect.json.JsonConverter"


def _connected(port):
    try:
        return psycopg.connect(f"host=127.0.0.1 port={port} user=postgres", autocommit=True)
    except psycopg.OperationalError:
        return None


@contextmanager
def postgres():
    """Yields a connection."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        pytest.skip("needs PostgreSQL (Debian's postgresql): `bash .ci/install-tools` installs it")
    # It refuses to run as root, and pytest's folders are closed to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        as_user = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": folder, "stdout": subprocess.DEVNULL}
        if as_user["user"]:
            shutil.chown(folder, as_user["user"])
        subprocess.run(
            [initdb, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync", "data"], check=True, **as_user
        )
        (port,) = free_ports(1)
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", folder, "-F", "-c", "wal_level=logical"]
        with subprocess.Popen([Path(initdb).with_name("postgres"), *options], **as_user) as server:
            try:
                with wait_for(lambda: _connected(port), what="PostgreSQL") as connection:
                    yield connection
            finally:
                server.send_signal(signal.SIGQUIT)


@contextmanager
def connect(folder, brokers, *connectors):
    """Each connector is as Connect's REST API takes it."""
    if not shutil.which("java"):
        pytest.skip("Kafka Connect needs Java 17 or later (Debian: default-jre-headless)")
    settings = {
        "bootstrap.servers": brokers,
        "listeners": f"http://127.0.0.1:{free_ports(1)[0]}",
        "key.converter": JSON,
        "value.converter": JSON,
        "offset.storage.file.filename": folder / "offsets",
        "plugin.discovery": "service_load",
    }
    files = {"worker.properties": "".join(f"{name}={value}\n" for name, value in settings.items())}
    files |= {f"{connector['name']}.json": json.dumps(connector) for connector in connectors}
    for name, text in (files | {"log4j2.properties": LOGGING}).items():
        (folder / name).write_text(text)
    java = [
        "java",
        *FLAGS,
        "-Dlog4j2.configurationFile=log4j2.properties",
        "-cp",
        os.pathsep.join(map(str, jars(True))),
    ]
    command = [*java, "org.apache.kafka.connect.cli.ConnectStandalone", *files]
    with (
        (folder / "connect.log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as own,
    ):
        try:
            yield
        finally:
            own.kill()
