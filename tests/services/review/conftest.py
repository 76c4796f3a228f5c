"""A site with one item of each kind in its queue."""

import pytest

from tagstream_services.store.queue import Queue, write_queue
from tagstream_services.store.state import now
from tagstream_services.store.store import Store
from tests.fixtures.api import bearer
from tests.fixtures.browser import MARKUP
from tests.fixtures.folder_site import FolderSite

DECISIONS = [
    {"id": "1", "title": f"Flat again {MARKUP}", "body": f"`{MARKUP}` {'w' * 200}", "tags": []},
    {"id": "2", "title": "Which lock?", "tags": ["locks", "chain"]},
    {"id": "3", "title": "It skips", "tags": ["gears"]},
    {"id": "4", "title": "It squeals", "tags": ["brakes"], "auto_tags": ["brakes"]},
]
FINDINGS = [
    ("untagged", "1", MARKUP, 0.8),
    ("untagged", "1", "tires", 0.4),
    ("mistake", "2", "chain", 0.001),
    ("omission", "3", "chain", 0.9),
    ("unconfirmed", "4", "brakes", 0.95),
]
PROPOSAL = {"score": 0.9, "evidence": MARKUP, "examples": [{"id": "1"}, {"id": "gone"}]}
PROPOSALS = [
    PROPOSAL | {"kind": "merge", "name": "punctures", "into": "tires"},
    PROPOSAL | {"kind": "new", "name": "tandems"},
]


@pytest.fixture
def in_folder(tmp_path):
    return FolderSite(tmp_path / "site")


@pytest.fixture
def reviewing(serve, tagger, tmp_path):
    """Given a site, returns an admin's client."""

    def start(site):
        site.send_all("decisions", DECISIONS)
        findings = [dict(zip(("kind", "id", "tag", "score"), found, strict=True), title="") for found in FINDINGS]
        Store(str(tmp_path / "store")).update(lambda _: None)
        write_queue(
            Store(store := str(tmp_path / "store")), Queue(updated_at=now(), findings=findings, proposals=PROPOSALS)
        )
        client = serve(tagger, site.topics, store, token="asker", admin_token="admin")
        client.headers.update(bearer("admin"))
        return client

    return start
