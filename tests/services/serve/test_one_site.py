"""`tagstream serve DIR`."""

import json
import os
import resource
import signal

import psutil
import pytest
from playwright.sync_api import expect

from tagstream.scoring.holdout import in_holdout
from tagstream_services.store.store import Store
from tests.fixtures.browser import chromium
from tests.fixtures.models import SAMPLE
from tests.fixtures.served import Served, admin_of, calling
from tests.fixtures.services import run, wait_for
from tests.fixtures.trainer import HISTORY, LATER, Trainer

pytestmark = pytest.mark.slow

QUICK = ("--preset", "fast", "--epochs", 2)
TITLE = "Best way to clean and lube a filthy chain"


def ids_in(folder):
    return {json.loads(line)["id"] for line in run("history", "--site", folder).stdout.splitlines()}


def sending(folder):
    admin = admin_of(folder)

    def send(client, number):
        decision = {"id": f"sent-{number}", "title": TITLE, "body": "It squeaks. " * 200, "tags": ["chain"]}
        return client.post("/v1/decisions", json=decision, headers=admin)

    return send


def acknowledged(responses):
    return {json.loads(r.request.content)["id"] for r in list(responses) if r and r.status_code == 202}


def test_from_an_empty_folder_to_a_better_model_and_on_to_kafka(start, tmp_path, vector_cache, site):
    folder = tmp_path / "new" / "bikes"
    served = Served(start, folder, *QUICK, "--cache", vector_cache)
    assert str(folder / "admin-token") in served.service.log
    assert not any(path.stat().st_mode & 0o007 for path in [folder, *folder.iterdir()])
    (export := tmp_path / "export.jsonl").write_text("\n".join(map(json.dumps, HISTORY)))
    # Not the fixture: while Playwright's loop runs, no command could run in this process.
    with chromium() as browser:
        page = browser.new_page()
        page.goto(served.url)
        expect(page.locator("#problem")).to_contain_text("tagstream send --site", timeout=60_000)
        assert "no questions to learn from" in served.service.log
        assert start("send", "--site", folder, "--to", "decisions", export).process.wait(120) == 0
        expect(page.locator("#problem")).to_contain_text("the first model is in training", timeout=120_000)
        expect(page.locator("#problem")).to_contain_text("questions", timeout=300_000)
        (trainer,) = served.trainers()
        assert (trainer.nice(), os.sched_getscheduler(trainer.pid)) == (19, os.SCHED_IDLE)
        first = served.wait_for(served.version)
        expect(page.locator("#model")).to_contain_text(first, timeout=60_000)

    tandems = [
        {"id": f"t{n}", "title": f"How do {n + 2} riders start a tandem?", "tags": ["tandems"]} for n in range(3)
    ]
    ask = {"title": "Is a tandem hard to ride?"}
    with calling(served.url, lambda client, _: client.post("/v1/suggest", json=ask), pause=0.1) as answers:
        served.client.post("/v1/decisions", json={"decisions": LATER + tandems}, headers=admin_of(folder))
        served.wait_for(lambda: answers and answers[-1].json()["model_version"] != first)
    assert {answer and answer.status_code for answer in answers} == {200}
    assert [answers[place].json()["tags"][0]["name"] == "tandems" for place in (0, -1)] == [False, True]
    assert served.service.metric("tagstream_model_swaps_total", site="bikes") == 1

    served.client.post("/v1/catalogue", json={"name": "tandems", "blocked": True}, headers=admin_of(folder))
    served.wait_for(lambda: served.client.post("/v1/suggest", json=ask).json()["tags"][0]["name"] != "tandems")
    served.client.post("/v1/retrain", headers=admin_of(folder))
    assert served.last_run(folder)["outcome"] == "published"
    assert served.service.stop() == 0

    moved = Trainer(site, folder, vector_cache)
    for topic in ("decisions", "catalogue"):
        run("history", "--site", folder, "--of", topic, "--out", backup := tmp_path / f"{topic}.jsonl")
        moved.command("send", "--to", topic, backup)
        assert moved.command("history", "--of", topic) == backup.read_text() != ""
    assert moved.run().outcome == "unchanged"


def test_a_kill_or_a_full_disk_loses_no_acknowledged_decision(start, tmp_path):
    folder, kept = tmp_path / "site", set()
    for lives in range(2):
        served = Served(start, folder, *QUICK)
        send = sending(folder)
        with calling(served.url, lambda client, n, send=send, lives=lives: send(client, 2 * n + lives), 4) as responses:
            wait_for(lambda responses=responses: len(acknowledged(responses)) > 60)
            if lives:
                limit = (folder / "history.sqlite").stat().st_size + 20_000
                resource.prlimit(served.service.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
                wait_for(lambda responses=responses: responses[-1].status_code == 503)
                resource.prlimit(served.service.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
                wait_for(lambda responses=responses: all(r.status_code == 202 for r in responses[-8:]))
            else:
                second = start("serve", folder, "--port", 0)
                assert second.process.wait(120) == 1
                assert "another `tagstream serve`" in second.log
            served.service.stop(signal.SIGKILL)
        kept |= acknowledged(responses)
        assert kept <= ids_in(folder)


def test_the_holdout_the_guard_and_a_trainer_that_dies(start, tmp_path, model, vector_cache):
    folder = tmp_path / "site"
    run("models", "publish", model, "--site", folder)
    run("models", "rollback", Store(str(folder / "store")).state().live, "--site", folder)
    served = Served(start, folder, "--cache", vector_cache)
    served.service.wait_ready()
    held, others = ([str(n) for n in range(400) if in_holdout(str(n)) == wanted] for wanted in (True, False))

    def applied(question_id):
        return served.client.post("/v1/suggest", json={"id": question_id, "title": TITLE}).json()["tags"][0][
            "auto_apply"
        ]

    assert (applied(held[0]), applied(others[0])) == (False, True)

    served.client.post("/v1/retrain", headers=admin_of(folder))
    served.wait_for(served.trainers)[0].kill()
    assert "killed by signal 9" in served.last_run(folder)["message"]
    assert applied(others[0])

    wrong = [
        {"id": name, "title": TITLE, "body": other["title"] * 9, "tags": ["cleaning"], "auto_tags": ["chain"]}
        for name, other in zip(others[:6], HISTORY[::30], strict=False)
    ]
    served.client.post("/v1/decisions", json={"decisions": wrong}, headers=admin_of(folder))
    served.client.post("/v1/retrain", headers=admin_of(folder))
    served.wait_for(lambda: not applied(others[0]))
    assert "suspended from auto_apply: chain" in run("models", "list", "--site", folder).stdout
    assert served.last_run(folder)["outcome"] == "pinned"

    # A trainer does not outlive its server.
    run("models", "unpin", "--site", folder)
    run("send", "--site", folder, "--to", "decisions", SAMPLE / "history.jsonl")
    (orphan,) = served.wait_for(served.trainers)
    served.service.stop(signal.SIGKILL)
    wait_for(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE, 60)
    assert Store(str(folder / "store")).state().runs[-1].outcome == "pinned"
