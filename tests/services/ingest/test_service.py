"""`ingest` as a process on a real broker."""

import io
import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import fastavro
import pytest

from tagstream_services.kafka.cluster import Cluster
from tests.fixtures.http import http_server
from tests.fixtures.services import run
from tests.fixtures.site import Site

pytestmark = pytest.mark.slow

COLUMNS = [
    {"name": "id", "type": "int"},
    {"name": "title", "type": "string"},
    {"name": "tags", "type": {"type": "array", "items": "string"}},
]
ENVELOPE = [
    {"name": "before", "type": ["null", {"type": "record", "name": "Value", "fields": COLUMNS}]},
    {"name": "after", "type": ["null", "Value"]},
    {"name": "op", "type": "string"},
]
AVRO = {
    1: {"type": "record", "name": "Envelope", "fields": ENVELOPE},
    2: {"type": "record", "name": "Key", "fields": COLUMNS[:1]},
}
SCHEMAS = {number: {"schema": json.dumps(schema)} for number, schema in AVRO.items()} | {
    3: {"schemaType": "JSON", "schema": '{"type": "object"}'},
    4: {"schemaType": "PROTOBUF", "schema": "message A {}"},
}


def created(number):
    return {"before": None, "after": {"id": number, "title": "Why?", "tags": ["chain"]}, "op": "c"}


def framed(schema, content):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, AVRO[schema], content) if schema in AVRO else out.write(
        json.dumps(content).encode()
    )
    return b"\0" + schema.to_bytes(4) + out.getvalue()


@pytest.fixture
def registry():
    """Stands in for Confluent's, of which it has the one route that a reader needs."""
    state = SimpleNamespace(status=None)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            number = self.path.partition("?")[0].removeprefix("/schemas/ids/")
            schema = SCHEMAS.get(int(number)) if number.isdigit() and not state.status else None
            self.send_response(state.status or (200 if schema else 404))
            self.end_headers()
            self.wfile.write(json.dumps(schema or {"error_code": state.status or 40403, "message": "no"}).encode())

        def log_message(self, *_):
            pass

    with http_server(Handler) as server:
        state.url = f"http://me:sesame@127.0.0.1:{server.server_port}"
        yield state


@pytest.fixture
def own(site):
    """The site's own topics, which are outside our prefix."""
    return Site(Cluster(site.cluster.brokers, f"own-{site.cluster.prefix}"))


def options(site, own):
    return "ingest", "--source", "debezium", "--topic", own.cluster.topic("rows"), *site.options


def test_avro_and_json_schema_are_read_and_an_absent_registry_is_waited_for(site, own, start, registry):
    registry.status = 503
    values = [
        framed(1, created(1)),
        framed(3, created(2)),
        framed(4, {}),
        framed(9, {}),
        framed(1, created(3))[:-9],
        None,
    ]
    own.create("rows", partitions=1)
    own.send_all("rows", values, [framed(2, {"id": number}) for number in (1, 2, 8, 9, 3, 1)])
    ingest = start(*options(site, own), "--schema-registry", registry.url)
    ingest.wait_for(lambda: ingest.metric("tagstream_errors_total", kind="registry") > 1)
    assert site.read("dead-letters") == []

    registry.status = None
    decisions = [(message.key, message.value and message.json["tags"]) for message in site.read("decisions", 3)]
    assert decisions == [(b"1", ["chain"]), (b"2", ["chain"]), (b"1", None)]
    causes = [letter.headers["tagstream-detail"].decode() for letter in site.read("dead-letters", 3)]
    assert all(part in cause for part, cause in zip(("PROTOBUF", "no schema 9", "not fit"), causes, strict=True))
    ingest.wait_for(lambda: ingest.metric("tagstream_records_total", service="ingest", outcome="ok") == 3)
    assert (ingest.get("/readyz")[0], ingest.stop(), "sesame" in ingest.log) == (200, 0, False)

    assert "the site's own: 3" in run("dead-letters", "replay", *site.options).stdout
    assert len(own.read("rows")) == len(values)


def test_a_registry_that_refuses_ends_the_process_and_blames_no_record(site, own, start, registry):
    registry.status = 401
    own.send("rows", framed(1, created(1)))
    ingest = start(*options(site, own), "--schema-registry", registry.url)
    assert ingest.process.wait(120) == 1
    assert ("answers 401" in ingest.log, "sesame" in ingest.log, site.read("dead-letters")) == (True, False, [])


def test_a_dry_run_prints_the_first_records_and_writes_nothing(site, own):
    assert "there is no topic" in run(*options(site, own), "--dry-run").output
    own.create("rows", partitions=1)
    own.send_all("rows", [b"{", {"op": "m", "source": {}}, *map(created, range(20))])
    lines = [json.loads(line) for line in run(*options(site, own), "--dry-run").stdout.splitlines()]
    assert ("dead_letter" in lines[0], "skipped" in lines[1], len(lines)) == (True, True, 2 + 2 * 8)
    assert (lines[2]["topic"], lines[2]["value"]["title"]) == (site.cluster.topic("questions"), "Why?")
    assert not [name for name in site.admin.list_topics(timeout=60).topics if name.startswith(site.cluster.prefix)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--topic", "tagstream.decisions"], "tagstream's own topics"),
        (["--topic", "a b"], "no name for Kafka"),
        (["--topic", "a", "--tags-topic", "b"], "needs --join-topic"),
        (["--topic", "a", "--join-topic", "a"], "named twice"),
        (["--topic", "a", "--schema-registry", "registry:8081"], "starts with http"),
    ],
)
def test_mistaken_options(arguments, message):
    result = run("ingest", "--source", "json", "--brokers", "127.0.0.1:9", *arguments)
    assert (result.exit_code, message in result.output) == (1, True), result.output
