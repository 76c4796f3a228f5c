"""Amazon S3 answers 409 to a conditional write that meets another request. SeaweedFS never does, so a proxy says it."""

import http.client
from http.server import BaseHTTPRequestHandler

import pytest

from tagstream_services.store import objects
from tagstream_services.store.objects import StoreError
from tagstream_services.store.store import Store
from tests.fixtures.http import http_server

CONFLICT = b"<Error><Code>ConditionalRequestConflict</Code></Error>"


class Proxy(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "If-None-Match" in self.headers and self.server.conflicts:
            # What another writer does meanwhile.
            self.server.conflicts.pop(0)()
            status, headers, answer = 409, [("Content-Length", len(CONFLICT))], CONFLICT
        else:
            upstream = http.client.HTTPConnection(self.server.upstream)
            upstream.request(self.command, self.path, body, dict(self.headers))
            response = upstream.getresponse()
            status, headers, answer = response.status, response.getheaders(), response.read()
            upstream.close()
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


@pytest.fixture
def proxy(s3_url, seaweedfs, monkeypatch):
    with http_server(Proxy) as server:
        server.upstream, server.rival = seaweedfs.endpoint.removeprefix("http://"), Store(s3_url)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
        server.store = Store(s3_url)
        yield server


def erase(store, name):
    store.update(lambda state: state.erased.append(name))


def test_a_conflict_is_tried_again(proxy):
    proxy.conflicts = [lambda: None] * 3
    erase(proxy.store, "mine")
    assert (proxy.store.state().erased, proxy.conflicts) == (["mine"], [])


def test_the_rival_of_a_conflict_keeps_its_change(proxy):
    proxy.conflicts = [lambda: None, lambda: erase(proxy.rival, "theirs")]
    erase(proxy.store, "mine")
    assert proxy.store.state().erased == ["theirs", "mine"]


def test_conflicts_without_end_are_an_error(proxy, monkeypatch):
    monkeypatch.setattr(objects, "CONFLICT_PAUSES", (0, 0))
    proxy.conflicts = [lambda: None] * 100
    with pytest.raises(StoreError, match="keeps answering 409"):
        erase(proxy.store, "mine")
