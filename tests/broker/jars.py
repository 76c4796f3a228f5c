"""Apache Kafka's jars from Maven Central, fetched by jgo so that Maven itself is not needed.

jars.txt lists kafka_2.13's runtime dependencies and Log4j, each with its SHA-256. A fixed list takes no time to
resolve, and cannot change under the tests. connect-jars.txt adds those of connect-runtime and of Debezium's connector.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from filelock import FileLock
from jgo.maven import MavenContext

from tagstream.model.folder import checksum


def pins(name):
    return dict(line.split() for line in Path(__file__).with_name(name).read_text().splitlines())


KAFKA, CONNECT = pins("jars.txt"), pins("connect-jars.txt")
LOCK = Path(tempfile.gettempdir()) / "tagstream-jars.lock"
PINS = KAFKA | CONNECT
VERSION = next(pin.split(":")[2] for pin in PINS if ":kafka_2.13:" in pin)


def fetch(coordinates):
    group, name, version = coordinates.split(":")
    jar = MavenContext(timeout=60).project(group, name).at_version(version).artifact().resolve()
    if checksum(jar) != PINS[coordinates]:
        raise RuntimeError(f"{jar} does not have the checksum that is listed: delete it and try again")
    return jar


@cache
def jars(with_connect=False):
    # Test processes share Maven's local repository, and one must not read a jar that another is writing.
    with FileLock(LOCK), ThreadPoolExecutor(4) as pool:
        return list(pool.map(fetch, PINS if with_connect else KAFKA))
