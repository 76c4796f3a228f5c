"""Decisions and catalogue entries over HTTP, and who may send them."""

import json

import pytest

from tagstream import limits
from tagstream_services.history.in_kafka import KafkaTopics
from tagstream_services.kafka.cluster import Cluster
from tests.fixtures.api import bearer
from tests.fixtures.folder_site import FolderSite, on_both

ADMIN, PAGE = bearer("admin"), bearer("page")
DECISION = {"id": "a/b c", "title": "Which lock stops a thief?", "tags": ["locks"]}
WRITES = [
    ("POST", "/v1/decisions"),
    ("DELETE", "/v1/decisions/1"),
    ("POST", "/v1/catalogue"),
    ("DELETE", "/v1/catalogue/a"),
]


@pytest.fixture
def folder(tmp_path):
    return FolderSite(tmp_path / "site")


@on_both
def test_what_is_accepted_is_in_the_history(serve, site):
    api = serve(None, site.topics, admin_token="admin")
    answers = [
        api.post("/v1/decisions", json=DECISION, headers=ADMIN),
        api.post("/v1/decisions", json={"decisions": [DECISION | {"id": n} for n in (1, 2)]}, headers=ADMIN),
        api.delete("/v1/decisions/a%2Fb%20c", headers=ADMIN),
        api.post("/v1/catalogue", json={"name": "locks"}, headers=ADMIN),
        api.post("/v1/catalogue", json={"entries": [{"name": "theft", "blocked": True}]}, headers=ADMIN),
    ]
    assert [(answer.status_code, answer.json()["accepted"]) for answer in answers] == [
        (202, n) for n in (1, 2, 1, 1, 1)
    ]
    last = {message.key: message.value and message.json["tags"] for message in site.read("decisions")}
    assert last == {b"a/b c": None, b"1": ["locks"], b"2": ["locks"]}
    assert [message.json for message in site.read("catalogue")] == [
        {"name": "locks"},
        {"name": "theft", "blocked": True},
    ]
    assert api.delete("/v1/catalogue/locks", headers=ADMIN).status_code == 202
    assert site.read("catalogue")[-1][:2] == (b"locks", None)
    assert 'route="/v1/catalogue/{name}",status="202"' in api.get("/metrics").text


@pytest.mark.parametrize("settings", [{}, {"token": "page"}, {"allow_anonymous": True}])
def test_writing_always_needs_the_admin_token(serve, folder, settings):
    api = serve(None, folder.topics, admin_token="admin", **settings)
    for method, path in WRITES:
        statuses = [api.request(method, path, json=DECISION, headers=headers).status_code for headers in ({}, PAGE)]
        assert statuses == [401, 403 if "token" in settings else 401]
    assert not folder.read("decisions")
    # A proxy passes on the site's own host name.
    assert api.post("/v1/decisions", json=DECISION, headers=ADMIN | {"Host": "tags.example.org"}).status_code == 202


def test_without_an_admin_token_there_are_no_such_routes(serve, folder):
    api = serve(None, folder.topics, token="page")
    assert {api.request(method, path, json=DECISION, headers=PAGE).status_code for method, path in WRITES} == {404}
    assert not any("decisions" in path for path in api.get("/openapi.json").json()["paths"])


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("decisions", {"decisions": [DECISION, {"id": 2, "title": "a secret"}]}, 422, "decisions.1.tags"),
        ("decisions", {"title": "a secret", "tags": []}, 422, "id"),
        ("decisions", [DECISION], 422, "several as"),
        ("decisions", {"decisions": [DECISION] * (limits.MAX_REQUEST_RECORDS + 1)}, 422, "at most"),
        ("decisions", DECISION | {"allowed_tags": ["x" * 200] * 9000}, 413, "bytes"),
        (
            "catalogue",
            {"entries": [{"name": "secret", "parents": ["b"]}, {"name": "b", "parents": ["secret"]}]},
            422,
            "cycle",
        ),
    ],
)
def test_a_bad_request_keeps_nothing_and_is_not_quoted(serve, folder, path, body, status, named):
    answer = serve(None, folder.topics, admin_token="admin").post(f"/v1/{path}", json=body, headers=ADMIN)
    assert (answer.status_code, named in answer.text, "secret" in answer.text) == (status, True, False)
    assert not folder.read(path)


def test_nothing_is_accepted_while_kafka_is_away(serve, unused_port):
    api = serve(None, KafkaTopics(Cluster(f"127.0.0.1:{unused_port}")), admin_token="admin")
    answer = api.post("/v1/decisions", json=DECISION, headers=ADMIN)
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "5")


def test_every_schema_that_openapi_names_is_there(serve, folder):
    document = serve(None, folder.topics, admin_token="admin").get("/openapi.json").json()
    named = {part.partition('"')[0] for part in json.dumps(document).split("#/components/schemas/")[1:]}
    assert {"Decisions", "Entries"} <= named <= set(document["components"]["schemas"])
    assert document["paths"]["/v1/decisions"]["post"]["security"] == [{"token": []}]
