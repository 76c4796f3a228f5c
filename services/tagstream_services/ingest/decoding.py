"""A record's key and value as objects, from JSON or from Confluent's framing."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from tagstream.errors import InputError
from tagstream.events.surrogates import mend_json
from tagstream_services.ingest.registry import FRAME_BYTES, Registry, schema_id
from tagstream_services.kafka.clients import Record
from tagstream_services.kafka.keys import read_key

# What Connect's StringConverter makes of a key.
_STRUCT = re.compile(rb"Struct\{(.*)\}", re.DOTALL)
_STRUCT_FIELD = re.compile(r"(\w+)=([^,]*)")


def schema_ids(records: list[Record]) -> Iterator[int]:
    for record in records:
        # Beside a value in plain JSON, a key that starts with a zero is a binary number.
        framed = record.value is None or schema_id(record.value) is not None
        ids = (schema_id(record.key), schema_id(record.value)) if framed else ()
        yield from (found for found in ids if found is not None)


def value_of(record: Record, registry: Registry | None) -> dict[str, Any] | None:
    """None for a tombstone. Raises `InputError`."""
    value = None if record.value is None else _decoded(record.value, record.topic, registry)
    if value is not None and not isinstance(value, dict):
        raise InputError("is not an object")
    return value


def key_of(record: Record, registry: Registry | None) -> dict[str, Any]:
    """The columns of the row's primary key. A bare key is an `id`, and one that cannot be read has no columns."""
    if record.key is None:
        return {}
    if struct := _STRUCT.fullmatch(record.key):
        return dict(_STRUCT_FIELD.findall(struct[1].decode(errors="replace")))
    with suppress(InputError):
        key = _decoded(record.key, record.topic, registry)
        if isinstance(key, dict) or schema_id(record.key) is not None:
            return key if isinstance(key, dict) else {"id": key}
    with suppress(InputError):
        return {"id": read_key(record.key, "id")}
    return {}


def _decoded(data: bytes, topic: str, registry: Registry | None) -> Any:
    if schema_id(data) is not None:
        if not registry:
            raise InputError("is Avro or JSON Schema in Confluent's framing: pass --schema-registry URL")
        if registry.is_avro(data):
            return registry.read_avro(data, topic)
        data = data[FRAME_BYTES:]
    try:
        value = from_json(mend_json(data))
    except ValueError as error:
        raise InputError(f"is not valid JSON: {error}") from None
    is_in_envelope = isinstance(value, dict) and value.keys() == {"schema", "payload"}
    return value["payload"] if is_in_envelope else value
