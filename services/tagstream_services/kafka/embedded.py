"""librdkafka's mock cluster, which speaks Kafka's protocol on loopback and needs no Java.

It keeps about 5 MB a partition and one worker a group, so it serves the demo and nothing else.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from tagstream_services.kafka.cluster import Cluster
from tagstream_services.kafka.specs import TOPICS


@contextmanager
def embedded_cluster() -> Iterator[Cluster]:
    # The cluster lives as long as this client.
    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = host.list_topics(timeout=30).brokers.values()
    cluster = Cluster(f"{broker.host}:{broker.port}")
    for name in TOPICS:
        # It makes a topic when first asked about it, and in no other way.
        host.list_topics(cluster.topic(name), timeout=30)
    yield cluster
    del host
