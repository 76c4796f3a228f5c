"""Two ways to run Kafka's classes: in Apache's image where Docker runs, else on the machine's Java."""

import os
import re
import shlex
import shutil
import subprocess
from functools import cache

from tests.broker.jars import VERSION, jars

# A short-lived broker gains more from a quick start than from the optimising compiler.
FLAGS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
NEEDED = "Apache Kafka needs Docker, or Java 17 or later (Debian: default-jre-headless)"


class LocalJava:
    bind = "127.0.0.1"

    def __init__(self, folder, ports):
        self.folder = folder

    def launch(self, setup, main):
        java = ["java", *FLAGS, "-cp", os.pathsep.join(map(str, jars()))]
        with (self.folder / "broker.log").open("ab") as log:
            if setup:
                subprocess.run([*java, *setup], stdout=log, stderr=log, check=True)
            self.process = subprocess.Popen([*java, *main], stdout=log, stderr=log)

    def running(self):
        return self.process.poll() is None

    def kill(self):
        self.process.kill()
        self.process.wait()


class ContainerJava:
    bind = "0.0.0.0"

    def __init__(self, folder, ports):
        self.folder = folder
        self.ports = ports

    def launch(self, setup, main):
        # testcontainers' KafkaContainer takes only Confluent's images.
        from testcontainers.core.container import DockerContainer

        java = ["java", *FLAGS, "-cp", "/opt/kafka/libs/*"]
        steps = " && ".join(shlex.join([*java, *step]) for step in (setup, main) if step)
        script = f"({steps}) >> {shlex.quote(str(self.folder / 'broker.log'))} 2>&1"
        self.container = DockerContainer(f"apache/kafka:{VERSION}", user=str(os.getuid()))
        self.container.with_command(["sh", "-c", script]).with_volume_mapping(str(self.folder), str(self.folder), "rw")
        for port in self.ports:
            self.container.with_bind_ports(port, ("127.0.0.1", port))
        self.container.start()

    def running(self):
        container = self.container.get_wrapped_container()
        container.reload()
        return container.status in ("created", "running")

    def kill(self):
        self.container.stop()


def _output(*command):
    if not shutil.which(command[0]):
        return None
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return None if done.returncode else done.stdout + done.stderr


@cache
def runner():
    """The class to use here, or None."""
    if _output("docker", "info"):
        return ContainerJava
    version = re.search(r'version "(\d+)', _output("java", "-version") or "")
    return LocalJava if version and int(version[1]) >= 17 else None
