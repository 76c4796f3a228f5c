"""Avro and JSON Schema in Confluent's framing: a zero, the schema's id in four bytes, and the content."""

import asyncio
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tagstream.errors import InputError, TagstreamError
from tagstream_services.monitoring import metrics

log = logging.getLogger(__name__)

FRAME_BYTES = 5
MAX_PAUSE_SECONDS = 5.0


class RegistryError(TagstreamError):
    """The registry refuses this client, or is no registry."""


def schema_id(data: bytes | None) -> int | None:
    """None for what has no frame. No JSON in UTF-8 starts with a zero."""
    return int.from_bytes(data[1:FRAME_BYTES]) if data and data[0] == 0 and len(data) >= FRAME_BYTES else None


class Registry:
    def __init__(self, url: str, authority: Path | None) -> None:
        settings = {"url": url, "timeout": 10, "max.retries": 0}
        try:
            self._client = SchemaRegistryClient(settings | ({"ssl.ca.location": str(authority)} if authority else {}))
        except ValueError:
            # Not quoted, since it may hold a password.
            raise InputError("--schema-registry takes a URL that starts with http:// or https://") from None
        self._avro = AvroDeserializer(self._client)
        self._types: dict[int, str] = {}

    async def fetch(self, ids: Iterable[int], *, patiently: bool = True) -> None:
        """Before computing, so that an absent registry is waited for, and is not taken for a bad record."""
        for wanted in set(ids) - self._types.keys():
            pause = 0.1
            while cause := await asyncio.to_thread(self._try, wanted):
                if not patiently:
                    raise RegistryError(f"cannot reach the schema registry ({cause})")
                metrics.ERRORS.labels("ingest", "registry").inc()
                log.warning("waiting for the schema registry", extra={"error": cause})
                await asyncio.sleep(pause := min(2 * pause, MAX_PAUSE_SECONDS))

    def _try(self, wanted: int) -> str | None:
        """Why to try again, if there is a reason."""
        try:
            self._types[wanted] = self._client.get_schema(wanted).schema_type or "AVRO"
        except SchemaRegistryError as error:
            status = error.http_status_code
            if status >= 500 or status in (408, 429):
                return f"status {status}"
            # The registry's own code for a schema that it does not have. Any other 404 is a wrong URL.
            if error.error_code != 40403:
                raise RegistryError(f"the schema registry answers {status}: check --schema-registry") from None
        except Exception as error:
            return type(error).__name__
        return None

    def is_avro(self, data: bytes) -> bool:
        """Otherwise it is JSON. Raises `InputError` for what is neither."""
        wanted = schema_id(data)
        if wanted is None or wanted not in self._types:
            raise InputError(f"the schema registry has no schema {wanted}")
        if self._types[wanted] not in ("AVRO", "JSON"):
            raise InputError(f"schema {wanted} is {self._types[wanted]}, and only Avro and JSON Schema are read")
        return self._types[wanted] == "AVRO"

    def read_avro(self, data: bytes, topic: str) -> Any:
        try:
            return self._avro(data, SerializationContext(topic, MessageField.VALUE))
        except Exception as error:
            # The libraries raise errors of any class, whose messages can quote the record.
            raise InputError(f"does not fit schema {schema_id(data)} ({type(error).__name__})") from None
