"""Against an Apache Kafka that checks certificates, passwords, tokens and ACLs."""

import json
import re
from base64 import b64encode
from http.server import BaseHTTPRequestHandler

import pytest
from confluent_kafka.admin import AclBinding, AclOperation, AclPermissionType, ResourcePatternType, ResourceType

from tagstream_services.kafka.specs import TOPICS
from tests.broker.secured import KEY_PASSWORD, PASSWORD, secured_options, token
from tests.faults.records import question
from tests.fixtures.data import ROOT
from tests.fixtures.http import http_server
from tests.fixtures.kafka import new_broker
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import run

LOGIN = "--sasl-username admin --sasl-password-file password"
MUTUAL = "--tls-cert client.pem --tls-key client.key"


@pytest.fixture(scope="module")
def token_url():
    class Issuer(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            known = self.headers["Authorization"] == "Basic " + b64encode(f"admin:{PASSWORD}".encode()).decode()
            self.send_response(200 if known and form == b"grant_type=client_credentials&scope=kafka" else 401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"access_token": token(), "expires_in": 3600}).encode())

    with http_server(Issuer) as server:
        yield f"http://127.0.0.1:{server.server_port}/token"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    secrets = {"password": PASSWORD, "wrong": "wrong-pa55word", "key-password": KEY_PASSWORD}
    for name, secret in (secrets | {"token": token(), "expired": token(-3600)}).items():
        (folder / name).write_text(secret + "\n")
    with new_broker(folder, **secured_options(folder)) as broker:
        yield broker


@pytest.fixture
def through(broker, cluster, token_url, monkeypatch):
    """The options for a listener, given as one line."""
    monkeypatch.chdir(broker.folder)

    def through(listener, line):
        where = ["--brokers", broker.addresses[listener], "--topic-prefix", cluster.prefix]
        return [*where, *line.replace("URL", f"{token_url} --oauth-scope kafka").split()]

    return through


def as_user(name):
    return f"--tls-ca ca.pem --sasl-mechanism PLAIN --sasl-username {name} --sasl-password-file password"


@pytest.mark.parametrize(
    ("listener", "line"),
    [
        ("TLS", "--tls-ca ca.pem"),
        ("MUTUAL", f"--tls-ca ca.pem {MUTUAL} --tls-key-password-file key-password"),
        ("SASL", f"--tls-ca ca.pem --sasl-mechanism PLAIN {LOGIN}"),
        ("SASL", f"--tls-ca ca.pem --sasl-mechanism SCRAM-SHA-256 {LOGIN}"),
        ("SASL", f"--tls-ca ca.pem --sasl-mechanism SCRAM-SHA-512 {LOGIN}"),
        ("SASL", "--tls-ca ca.pem --sasl-mechanism OAUTHBEARER --oauth-token-file token"),
        ("SASL", "--tls-ca ca.pem --sasl-mechanism OAUTHBEARER --oauth-token-file token --oauth-extension pool=p-1"),
        ("SASL", f"--tls-ca ca.pem --sasl-mechanism OAUTHBEARER --oauth-token-url URL {LOGIN}"),
        ("CLEAR", f"--security-protocol SASL_PLAINTEXT --sasl-mechanism SCRAM-SHA-512 {LOGIN}"),
    ],
)
def test_each_way_in_serves_the_admin_client_the_consumer_and_the_producer(site, through, listener, line):
    result = run("send", "--to", "decisions", SAMPLE / "questions.jsonl", *through(listener, line))
    assert result.exit_code == 0, result.output
    assert len(site.read("decisions")) == 30


@pytest.mark.parametrize(
    ("listener", "line", "message"),
    [
        ("TLS", "--tls-ca other-ca.pem", "certificate verify failed"),
        ("TLS", "--security-protocol SSL", "certificate verify failed"),
        ("MISNAMED", "--tls-ca ca.pem", "mismatch"),
        ("TLS", "", "speaks PLAINTEXT"),
        ("MUTUAL", "--tls-ca ca.pem", "accepts this client"),
        ("MUTUAL", f"--tls-ca ca.pem {MUTUAL}", "with its key and password"),
        ("SASL", "--tls-ca ca.pem --sasl-mechanism PLAIN --sasl-username admin --sasl-password-file wrong", "log in"),
        ("SASL", f"--tls-ca ca.pem --sasl-mechanism SCRAM-SHA-512 {LOGIN} --sasl-password-file wrong", "log in"),
        ("SASL", "--tls-ca ca.pem --sasl-mechanism OAUTHBEARER --oauth-token-file expired", "accepts this client"),
        (
            "SASL",
            f"--tls-ca ca.pem --sasl-mechanism OAUTHBEARER --oauth-token-url URL {LOGIN} --sasl-password-file wrong",
            "refused the OAuth client",
        ),
    ],
)
def test_each_refusal_is_explained_with_no_secret_shown(through, listener, line, message, caplog):
    result = run("topics", "create", *through(listener, line))
    assert result.exit_code == 1
    assert message in result.stderr
    assert not re.search("pa55word|eyJ", result.output + caplog.text)


def test_a_topic_that_may_not_be_created_is_named(cluster, through):
    result = run("send", "--to", "questions", SAMPLE / "questions.jsonl", *through("SASL", as_user("stranger")))
    assert result.exit_code == 1
    assert f"not allowed to create {cluster.topic('questions')}" in result.stderr


def grant(site, user, kinds=(ResourceType.TOPIC, ResourceType.GROUP)):
    """Exactly the ACLs in the user's row of the docs."""
    row = re.search(rf"^\| `{user}`[^|]*\|(.*)\|$", (ROOT / "docs/security.md").read_text(), re.MULTILINE)[1]
    topic, group, literal = ResourceType.TOPIC, ResourceType.GROUP, ResourcePatternType.LITERAL
    allow = AclPermissionType.ALLOW
    columns = [(topic, "READ"), (topic, "WRITE"), (topic, "DESCRIBE_CONFIGS"), (group, "READ")]
    acls = [
        AclBinding(kind, site.cluster.topic(name), literal, f"User:{user}", "*", AclOperation[operation], allow)
        for (kind, operation), cell in zip(columns, row.split("|"), strict=True)
        for name in re.findall("`(.+?)`", cell)
        if kind in kinds
    ]
    for name in TOPICS:
        site.create(name)
    for done in site.admin.create_acls(acls).values():
        done.result()


def test_the_documented_acls_are_enough_for_every_service(site, through, start, light_model, tmp_path):
    def secured(name, *options):
        grant(site, name)
        return start(name, *options, "--log-level", "debug", *through("SASL", as_user(name)))

    services = [secured(name, "--model", light_model) for name in ("embedder", "tagger")]
    services.append(secured("api", "--model", light_model, "--port", 0))
    site.send_all("questions", [question("good"), question("bad", top_k=0)])
    site.send("vectors", b"junk", "junk")
    site.send("decisions", b"junk", "junk")
    # Tombstones that the trainer must write again under the plain key.
    site.send_all("decisions", [question("gone", tags=["a"]), None], ["gone", '{"id": "gone"}'])
    site.send_all("catalogue", [{"name": "gone"}, None], ["gone", '{"name": "gone"}'])
    trainer = secured("trainer", "--once", "--store", tmp_path / "store")
    assert site.answers(["good", "bad", "junk"])["good"]["tags"]
    assert trainer.process.wait(240) == 0, trainer.log
    assert {letter.headers["tagstream-service"] for letter in site.read("dead-letters", 3)} == {
        b"embedder",
        b"tagger",
        b"trainer",
    }
    for service in services:
        assert PASSWORD not in service.wait_ready().get("/metrics")[1] + service.log + trainer.log
        assert service.stop() == 0
    assert site.backlog("questions", "embedder") == site.backlog("vectors", "tagger") == 0


def test_a_worker_that_may_not_join_its_group_exits_and_says_so(site, through, start, light_model):
    grant(site, "embedder", [ResourceType.TOPIC])
    embedder = start("embedder", "--model", light_model, *through("SASL", as_user("embedder")))
    assert embedder.process.wait(120) == 1
    assert f"GroupAuthorizationFailedError: {site.cluster.group('embedder')}" in embedder.log
