"""The real model, held at its first step for as long as a test needs."""

import copy
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tagstream_services.api import batcher
from tests.fixtures.api import before_embedding, sample_questions
from tests.fixtures.services import wait_for

QUESTIONS = sample_questions()


class Held:
    def __init__(self, tagger):
        self.release = threading.Event()
        self.embedded, self.scored = [], []
        self.tagger = before_embedding(tagger, self._hold)

        def tag_embedded(embedded, **options):
            self.scored.append(len(embedded))
            return tagger.tag_embedded(embedded, **options)

        self.tagger.tag_embedded = tag_embedded

    def _hold(self, questions):
        self.embedded.append([question.id for question in questions])
        self.release.wait(120)


@pytest.fixture
def held(tagger, serve):
    held = Held(tagger)
    with ThreadPoolExecutor(16) as pool:

        def send(api, body, path="/v1/suggest"):
            """Returns once the request is queued."""
            before = api.batcher.queued
            answer = pool.submit(api.post, path, json=body)
            wait_for(lambda: api.batcher.queued > before and held.embedded)
            return answer

        held.send = send
        yield held
        held.release.set()


def test_a_lone_request_starts_at_once_and_latecomers_share_its_scoring(serve, held, tagger, monkeypatch):
    monkeypatch.setattr(batcher, "GATHER_SECONDS", 3600)
    api = serve(held.tagger)
    answers = [held.send(api, question) for question in QUESTIONS[:8]]
    held.release.set()
    assert [answer.result().content for answer in answers] == [tagger.tag(q).to_json() for q in QUESTIONS[:8]]
    assert [len(ids) for ids in held.embedded] == [1, 7]
    assert held.scored == [8]


def test_a_slow_batch_admits_no_latecomers(serve, held, monkeypatch):
    monkeypatch.setattr(batcher, "GATHER_SECONDS", 0)
    api = serve(held.tagger)
    answers = [held.send(api, question) for question in QUESTIONS[:4]]
    held.release.set()
    assert all(answer.result().is_success for answer in answers)
    assert held.scored == [1, 3]


def test_only_those_who_asked_get_reasons_from_a_shared_batch(serve, held):
    api, wanted = serve(held.tagger), [False, True, False, True, True]
    answers = [
        held.send(api, q, f"/v1/suggest?explain={explain}") for q, explain in zip(QUESTIONS, wanted, strict=False)
    ]
    held.release.set()
    assert [answer.result().json()["id"] for answer in answers] == [str(q["id"]) for q in QUESTIONS[:5]]
    assert ["reasons" in answer.result().json()["tags"][0] for answer in answers] == wanted


def test_one_question_does_not_wait_for_all_of_a_large_batch(serve, held):
    api = serve(held.tagger, batch_size=4)
    large = held.send(api, {"questions": QUESTIONS[:12]}, "/v1/suggest/batch")
    typed = held.send(api, {"id": "typed", "title": "Chain slips"})
    held.release.set()
    assert large.result().is_success
    assert typed.result().is_success
    assert held.embedded[1][0] == "typed"


def test_a_full_queue_refuses_and_recovers(serve, held):
    api = serve(held.tagger, queue_size=3)
    answers = [held.send(api, question) for question in QUESTIONS[:2]]
    assert api.post("/v1/suggest/batch", json={"questions": QUESTIONS[:2]}).status_code == 429
    answers.append(held.send(api, QUESTIONS[2]))
    refused = api.post("/v1/suggest", json=QUESTIONS[3])
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    assert "tagstream_http_queued_questions 3.0" in api.get("/metrics").text
    assert api.get("/readyz").status_code == 200
    held.release.set()
    assert all(answer.result().is_success for answer in answers)
    # Larger than the queue, and still not refused for ever.
    assert len(api.post("/v1/suggest/batch", json={"questions": QUESTIONS[:5]}).json()["suggestions"]) == 5


def test_batch_requests_leave_room_for_someone_who_is_typing(serve, held):
    api, batch = serve(held.tagger, queue_size=8), {"questions": QUESTIONS[:4]}
    answers = [held.send(api, batch, "/v1/suggest/batch") for _ in range(2)]
    answers += [held.send(api, question) for question in QUESTIONS[:3]]
    assert api.post("/v1/suggest/batch", json=batch).status_code == 429
    held.release.set()
    assert [answer.result().status_code for answer in answers] == [200] * 5


@pytest.mark.parametrize("gather_seconds", [0, 3600])
def test_nothing_more_is_computed_for_a_caller_who_has_gone(serve, held, monkeypatch, gather_seconds):
    monkeypatch.setattr(batcher, "GATHER_SECONDS", gather_seconds)
    api = serve(held.tagger, batch_size=4 if gather_seconds else 1)
    begun = {"questions": [{"id": "begun", "title": "Chain slips"}] * (1 if gather_seconds else 3)}
    with ExitStack() as callers:
        for path, body in (("suggest/batch", begun), ("suggest", QUESTIONS[0]), ("suggest/batch", begun)):
            content, before = json.dumps(body), api.batcher.queued
            caller = callers.enter_context(socket.create_connection(("127.0.0.1", api.base_url.port)))
            caller.sendall(f"POST /v1/{path} HTTP/1.1\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode())
            wait_for(lambda before=before: api.batcher.queued > before and held.embedded)
    wait_for(lambda: api.batcher.queued == 0, 30)
    stayed = held.send(api, {"id": "stayed", "title": "Chain slips"})
    held.release.set()
    assert stayed.result().json()["id"] == "stayed"
    assert held.embedded == [["begun"], ["stayed"]]
    assert 'route="/v1/suggest",status="499"' in api.get("/metrics").text


def test_a_swap_loses_no_request_and_mixes_no_models(serve, held, tagger, monkeypatch):
    monkeypatch.setattr(batcher, "GATHER_SECONDS", 0)
    newer = copy.copy(tagger)
    newer.version = "newer"
    api = serve(held.tagger)
    answers = [held.send(api, question) for question in QUESTIONS[:2]]
    api.live.swap(newer, newer.version)
    held.release.set()
    assert [answer.result().json()["model_version"] for answer in answers] == [tagger.version, "newer"]


def test_stuck_inference_fails_health_and_idleness_does_not(serve, held):
    api = serve(held.tagger, stall_seconds=1e-9)
    assert api.get("/healthz").status_code == 200
    answer = held.send(api, QUESTIONS[0])
    assert (api.get("/healthz").status_code, api.get("/healthz").text) == (503, "failing: inference\n")
    held.release.set()
    assert answer.result().is_success
    assert api.get("/healthz").status_code == 200


def test_what_was_accepted_is_answered_before_it_stops(serve, held):
    api = serve(held.tagger)
    answers = [held.send(api, question) for question in QUESTIONS[:3]]
    api.server.should_exit = True
    wait_for(lambda: not api.server.servers[0].is_serving())
    held.release.set()
    assert all(answer.result().json()["tags"] for answer in answers)


def test_a_question_that_breaks_inference_fails_alone(serve, tagger):
    def choke(questions):
        if any(question.id == "bad" for question in questions):
            raise RuntimeError("choked")

    questions = [QUESTIONS[0], {"id": "bad", "title": "Chain slips", "revision": 2}, QUESTIONS[1]]
    api = serve(before_embedding(tagger, choke))
    first, bad, last = api.post("/v1/suggest/batch", json={"questions": questions}).json()["suggestions"]
    assert bad == {"id": "bad", "tags": [], "model_version": tagger.version, "reason": "failed", "revision": 2}
    assert [first, last] == [json.loads(suggestion.to_json()) for suggestion in tagger.tag_many(QUESTIONS[:2])]
    assert api.get("/healthz").status_code == 200


def test_it_stops_when_every_question_breaks_inference(serve, tagger):
    api = serve(before_embedding(tagger, lambda _: 1 / 0))
    assert api.post("/v1/suggest", json=QUESTIONS[0]).status_code == 503
    wait_for(lambda: not api.server.servers[0].is_serving())
    assert "known-good" in str(api.batcher.broken)
