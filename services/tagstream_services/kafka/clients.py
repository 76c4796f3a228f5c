"""aiokafka's clients, connected with the cluster's settings, and its errors as ours."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeAlias

from aiokafka import AIOKafkaConsumer, ConsumerRecord, errors
from aiokafka.conn import create_conn

from tagstream_services.kafka.cluster import BrokerError, BrokerUnavailable, Cluster

Record: TypeAlias = "ConsumerRecord[bytes, bytes]"

_LOGIN_REFUSED = (
    ssl.SSLCertVerificationError,
    errors.AuthenticationFailedError,
    errors.IllegalSaslStateError,
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
)


def client_options(cluster: Cluster) -> dict[str, Any]:
    servers = [address.strip() for address in cluster.brokers.split(",")]
    return {"bootstrap_servers": servers, "client_id": "tagstream"} | cluster.security.client_options()


class Consumer(AIOKafkaConsumer):  # type: ignore[misc]
    async def stop(self) -> None:
        """aiokafka cancels a fetch that is waiting to retry, and then raises that cancellation as its caller's."""
        try:
            await super().stop()
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            await self._client.close()


def new_consumer(cluster: Cluster, *topics: str, **options: Any) -> AIOKafkaConsumer:
    defaults = {"enable_auto_commit": False, "auto_offset_reset": "earliest", "isolation_level": "read_committed"}
    return Consumer(*topics, **client_options(cluster) | defaults | options)


def explain(error: BaseException, doing: str) -> BrokerError:
    passing = getattr(error, "retriable", False) or isinstance(error, TimeoutError | errors.KafkaTimeoutError)
    return (BrokerUnavailable if passing else BrokerError)(f"cannot {doing}: {str(error) or type(error).__name__}")


@contextmanager
def explained(doing: str) -> Iterator[None]:
    try:
        yield
    except (errors.KafkaError, TimeoutError) as error:
        raise explain(error, doing) from error


@asynccontextmanager
async def connected(cluster: Cluster, client: Any) -> AsyncIterator[Any]:
    """Start a consumer, producer or admin client, and stop it afterwards."""
    try:
        with explained(f"connect to Kafka at {cluster.brokers}"):
            try:
                await client.start()
            except errors.KafkaConnectionError:
                raise await _why_unreachable(cluster) from None
        # A broker that is still starting, or has refused a bearer token, answers with an empty cluster.
        if not (client.client if hasattr(client, "client") else client._client).cluster.brokers():
            raise await _why_unreachable(cluster)
        yield client
    finally:
        await (client.stop() if hasattr(client, "stop") else client.close())


async def _why_unreachable(cluster: Cluster) -> BrokerError:
    """aiokafka raises one error for an absent broker, a bad certificate and a wrong password."""
    cause = "it hung up, or named no broker"
    for host, port in cluster.addresses():
        try:
            (await create_conn(host, port, request_timeout_ms=5000, **cluster.security.client_options())).close()
        except _LOGIN_REFUSED as error:
            return BrokerError(f"cannot log in to Kafka at {host}:{port}: {error}")
        except (OSError, errors.KafkaError) as error:
            cause = str(error) or type(error).__name__
    hint = f"check --brokers, and that it speaks {cluster.security.protocol} and accepts this client"
    return BrokerUnavailable(f"cannot reach Kafka at {cluster.brokers} ({cause}): {hint}")
