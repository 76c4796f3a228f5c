import pytest

from tagstream.errors import InputError
from tagstream_services.api.settings import ApiSettings, as_origin

TOKEN = "a-token-for-tests"
SITE = "https://site.test"
GUARDED = [
    ("POST", "/v1/suggest"),
    ("POST", "/v1/suggest/batch"),
    ("GET", "/v1/tags"),
    ("GET", "/v1/tag?name=tires"),
    ("GET", "/v1/model"),
    ("GET", "/metrics"),
]


def test_a_token_guards_all_that_is_the_sites(serve, tagger):
    api = serve(tagger, token=TOKEN)
    assert {path.partition("?")[0] for _, path in GUARDED} > set(api.get("/openapi.json").json()["paths"])
    for method, path in GUARDED:
        for wrong in (None, "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, "Bearer é".encode()):
            response = api.request(method, path, headers={"Authorization": wrong} if wrong else {})
            assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
        headers = {"Authorization": f"bearer {TOKEN}"}
        assert api.request(method, path, headers=headers, json={"questions": []}).status_code == 200
    for path in ("/", "/static/ask.js", "/static/theme.css", "/healthz", "/readyz"):
        assert api.get(path).status_code == 200


def test_the_open_folder_leads_nowhere_else(serve, tagger):
    api = serve(tagger, token=TOKEN)
    for path in ("/static/%2e%2e/v1/model", "/static/%2e%2e/%2e%2e/app.py", "/static/%00", "/static/" + "a" * 5000):
        assert api.get(path).status_code == 404


@pytest.mark.parametrize("origin", [SITE, "null", "http://127.0.0.1:1"])
def test_other_origins_are_refused(api, origin):
    for method in ("POST", "OPTIONS"):
        response = api.request(method, "/v1/suggest", json={}, headers={"Origin": origin})
        assert response.status_code == 403
        assert "access-control-allow-origin" not in response.headers
    assert api.post("/v1/suggest", json={}, headers={"Origin": api.url}).status_code == 200


def test_a_listed_origin_may_call_and_read_refusals(serve, tagger):
    api = serve(tagger, token=TOKEN, origins=(SITE,))
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    signed = {"Authorization": f"Bearer {TOKEN}"}
    for method, headers, status in [("OPTIONS", asking, 200), ("POST", signed, 200), ("POST", {}, 401)]:
        response = api.request(method, "/v1/suggest", json={}, headers=headers | {"Origin": SITE})
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (status, SITE)
    assert api.post("/v1/suggest", json={}, headers=signed | {"Origin": f"{SITE}.other.test"}).status_code == 403


def test_on_loopback_a_strange_host_name_is_refused(api, serve, tagger):
    def status(client, host):
        return client.get("/v1/model", headers={"Host": host, "Origin": f"http://{host}"}).status_code

    assert [status(api, host) for host in ("localhost:9", "[::1]:9", "127.0.0.1")] == [200] * 3
    assert [status(api, host) for host in ("site.test", "localhost.site.test:9")] == [403] * 2
    assert status(serve(tagger, origins=(SITE,)), "site.test") == 200
    assert status(serve(tagger, allow_anonymous=True), "api:8000") == 200


def test_a_port_open_to_all_shows_no_metrics(api, serve, tagger):
    assert "tagstream_http_requests_total" in api.get("/metrics").text
    assert serve(tagger, allow_anonymous=True).get("/metrics").status_code == 404


def test_origins_are_spelled_as_browsers_send_them():
    assert as_origin("HTTPS://Site.test:443/") == SITE
    assert as_origin("http://[::1]:3000") == "http://[::1]:3000"
    for wrong in ("site.test", f"{SITE}/ask", "https://*.site.test", "null"):
        with pytest.raises(InputError, match="an origin is"):
            as_origin(wrong)


def test_the_token_is_not_in_the_settings_text():
    assert TOKEN not in repr(ApiSettings(token=TOKEN))
