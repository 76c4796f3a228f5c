"""The history in a site's folder."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from tagstream_services.history.decisions import read_history
from tagstream_services.history.guards import HistoryError
from tagstream_services.history.restating import restate
from tests.fixtures.folder_site import FolderSite
from tests.fixtures.services import run

SECRET = {"id": "1", "title": "My neighbour Zebulon took my bike", "body": "Zebulon. " * 3000, "tags": ["theft"]}


@pytest.fixture
def folder(tmp_path):
    return FolderSite(tmp_path / "site")


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.path.iterdir() if path.is_file())


def settle(folder):
    """What a run of the trainer does to the history."""
    history = asyncio.run(read_history(folder.topics))
    asyncio.run(restate(folder.topics, "decisions", history.decisions))
    folder.topics.mark_learnt({"decisions": history.decisions.positions}, ["decisions"])


def backup(folder):
    return [json.loads(line) for line in run("history", *folder.options).stdout.splitlines()]


def test_a_deletion_overwrites_the_text_at_once(folder):
    folder.send_all("decisions", [SECRET, SECRET | {"tags": ["locks"]}, {"id": "2", "title": "Why?", "tags": ["a"]}])
    assert b"Zebulon" in on_disk(folder)
    folder.send("decisions", None, key="1")
    assert b"Zebulon" not in on_disk(folder)
    assert [decision["id"] for decision in backup(folder)] == ["2"]


def test_compaction_keeps_a_retags_text_and_drops_what_was_edited_out(folder):
    folder.send_all("decisions", [SECRET, {"id": "1", "title": "Who took my bike?", "tags": ["theft"]}])
    folder.send("decisions", {"id": "1", "tags": ["locks"]})
    before = backup(folder)
    settle(folder)
    assert backup(folder) == before == [{"id": "1", "title": "Who took my bike?", "tags": ["locks"]}]
    assert len(folder.read("decisions")) == 1
    assert b"Zebulon" not in on_disk(folder)


def test_a_record_that_overtakes_a_renewed_deletion_is_kept(folder):
    folder.send("decisions", None, key="1")
    history = asyncio.run(read_history(folder.topics))
    folder.send("decisions", SECRET)
    history.decisions.unsettled.add("1")
    asyncio.run(restate(folder.topics, "decisions", history.decisions))
    settle(folder)
    assert backup(folder) == [SECRET]


def test_only_the_sites_records_since_the_last_run_are_changes(folder):
    folder.send_all("decisions", [SECRET, {"id": "1", "tags": ["locks"]}])
    assert folder.topics.changes("decisions").records == 2
    settle(folder)
    assert folder.topics.changes("decisions").records == 0
    folder.send("decisions", None, key="1")
    assert folder.topics.changes("decisions").records == 1


def test_the_file_is_closed_to_others_and_is_never_made_again_empty(folder):
    assert not folder.topics.path.stat().st_mode & 0o007
    folder.topics.path.unlink()
    with pytest.raises(HistoryError, match="cannot use"):
        folder.send("decisions", SECRET)
    assert not folder.topics.path.exists()


def test_a_newer_format_or_another_file_is_refused(folder):
    with closing(sqlite3.connect(folder.topics.path)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "upgrade it" in run("history", *folder.options).stderr
    folder.topics.path.write_text("not a database, though long enough to have a header" * 5)
    assert "not a database" in run("history", *folder.options).stderr


@pytest.mark.parametrize("command", [["history"], ["models", "list"], ["trainer", "--once"], ["forget", "1"], ["api"]])
def test_a_mistyped_folder_is_an_error_and_is_not_made(command, tmp_path):
    result = run(*command, "--site", tmp_path / "typo")
    assert (result.exit_code, "is no site's folder" in result.stderr) == (1, True)
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize("rival", [["--store", "elsewhere"], ["--brokers", "127.0.0.1:1"]])
def test_a_folder_is_not_mixed_with_another_store_or_cluster(folder, rival):
    assert "not both" in run("history", *folder.options, *rival).stderr
    folder.send("decisions", SECRET)
    variable = {f"TAGSTREAM_{rival[0][2:].upper()}": rival[1]}
    assert json.loads(run("history", *folder.options, env=variable).stdout) == SECRET
