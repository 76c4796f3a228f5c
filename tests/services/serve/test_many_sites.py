"""Several sites in one process, from their folders and from `--sites`."""

import shutil
import signal

import psutil
import pytest
from playwright.sync_api import expect

from tagstream_services.sites.folder import SiteFolder
from tagstream_services.store import operations
from tagstream_services.store.store import Store
from tests.fixtures.api import bearer, client_of, url_of
from tests.fixtures.browser import chromium
from tests.fixtures.kafka import fresh_cluster
from tests.fixtures.served import Served, admin_of, calling
from tests.fixtures.services import run
from tests.fixtures.site import Site
from tests.fixtures.trainer import HISTORY, link_or_copy, renamed, replace_file

pytestmark = pytest.mark.slow

ASK = {"title": "Which lock stops a thief?"}


def published(model, store, version):
    folder = renamed(model, store.parent / f"model-{version}", version)
    operations.publish(Store(str(store)), folder)


def test_folders_are_kept_apart(start, tmp_path, light_model):
    folders = {name: tmp_path / name for name in ("bikes", "flooded", "broken", "empty")}
    for name in ("bikes", "flooded", "broken"):
        run("models", "publish", renamed(light_model, tmp_path / f"model-{name}", name), "--site", folders[name])
        (folders[name] / "token").write_text(f"{name}-token")
    broken = Store(str(folders["broken"] / "store"))
    replace_file(folders["broken"] / "store" / broken.state().live_version().location("model/tags.json"), b"rot")
    (tmp_path / "operator").write_text("operator")
    served = Served(start, *folders.values(), "--admin-token-file", tmp_path / "operator", "--queue-size", 300)
    api, own = served.client, {name: bearer(f"{name}-token") for name in folders}
    for name in ("bikes", "flooded"):
        served.wait_for(lambda name=name: served.version(f"/v1/sites/{name}", headers=own[name]) == name)

    for credential in (own["bikes"], admin_of(folders["bikes"])):
        for path in ("/v1/sites/flooded/model", "/sites/flooded/v1/tags", "/v1/sites/flooded/retrain", "/metrics"):
            assert api.get(path, headers=credential).status_code == 401
        assert "name a site" in api.get("/v1/sites/unknown/model", headers=credential).text
        assert api.get("/sites/bikes/metrics", headers=credential).status_code == 404
        assert api.post("/v1/sites/empty/decisions", json=HISTORY[0], headers=credential).status_code == 401
    assert served.version("/v1/sites/flooded", headers=bearer("operator")) == "flooded"
    assert "name a site" in api.post("/v1/suggest", json=ASK).text
    (server,) = api.get("/sites/bikes/openapi.json").json()["servers"]
    assert served.version(f"{server['url']}/v1", headers=own["bikes"]) == "bikes"

    api.post("/v1/sites/bikes/catalogue", json={"name": "locks", "blocked": True}, headers=admin_of(folders["bikes"]))

    def first_tag(name):
        return api.post(f"/v1/sites/{name}/suggest", json=ASK, headers=own[name]).json()["tags"][0]["name"]

    served.wait_for(lambda: first_tag("bikes") != "locks")
    assert first_tag("flooded") == "locks"

    def flood(client, _):
        return client.post("/v1/sites/flooded/suggest/batch", json={"questions": [ASK] * 256}, headers=own["flooded"])

    with calling(served.url, flood, callers=4, pause=0.05) as flooding:
        served.wait_for(lambda: any(response.status_code == 429 for response in flooding))
        assert all(first_tag("bikes") for _ in range(10))

    assert api.post("/v1/sites/broken/suggest", json=ASK, headers=own["broken"]).status_code == 503
    assert api.get("/readyz").status_code == 200
    assert [served.service.metric("tagstream_ready", site=name) for name in folders] == [1, 1, 0, 0]
    assert [served.service.metric("tagstream_model_stale", site=name) for name in folders] == [0, 0, 1, 0]

    # The broken site's run fails, and the next site's still has its turn.
    for name in ("broken", "empty"):
        api.post(f"/v1/sites/{name}/retrain", headers=bearer("operator"))
    served.wait_for(served.trainers)
    states = [
        api.get(f"/v1/sites/{n}/retrain", headers=bearer("operator")).json()["state"] for n in ("broken", "empty")
    ]
    assert (states, len(served.trainers())) == (["training", "waiting"], 1)
    assert served.last_run(folders["empty"], "/v1/sites/empty")["outcome"] == "unchanged"

    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{served.url}/sites/flooded")
        page.locator("#token").fill("flooded-token")
        page.keyboard.press("Enter")
        expect(page.locator("#model")).to_contain_text("model flooded", timeout=60_000)


def test_ten_sites_take_at_most_twice_the_memory_of_one(start, tmp_path, model):
    folders = [tmp_path / f"site-{number}" for number in range(10)]
    run("models", "publish", model, "--site", folders[0])
    for folder in folders[1:]:
        SiteFolder.open(folder, create=True)
        shutil.copytree(folders[0] / "store", folder / "store", copy_function=link_or_copy)
    memory = []
    for some in (folders[:1], folders):
        served = Served(start, *some)
        for folder in some:
            path = f"/v1/sites/{folder.name}/suggest/batch"
            served.wait_for(
                lambda s=served, path=path: s.client.post(path, json={"questions": HISTORY[:64]}).is_success
            )
        memory.append(psutil.Process(served.service.process.pid).memory_info().rss)
        served.service.stop()
    assert memory[1] <= 2 * memory[0], memory


def test_the_services_serve_each_site_of_a_file(start, broker, tmp_path, light_model, vector_cache):
    sites = {name: Site(fresh_cluster(broker)) for name in ("bikes", "other", "broken")}
    (tmp_path / "broken").write_text("a file, where a store should be")
    published(light_model, tmp_path / "bikes", "by-hand")
    tables = []
    for name, site in sites.items():
        for right in ("page", "admin"):
            (tmp_path / f"{name}-{right}").write_text(f"{name}-{right}")
        own = f'token_file = "{name}-page"\nadmin_token_file = "{name}-admin"'
        tables.append(f'[{name}]\nstore = "{name}"\ntopic_prefix = "{site.cluster.prefix}"\n{own}')
    (tmp_path / "sites.toml").write_text("\n".join(reversed(tables)))
    options = "--sites", tmp_path / "sites.toml", "--brokers", broker.address
    embedder, tagger, api = start("embedder", *options), start("tagger", *options), start("api", *options, "--port", 0)

    client, path = client_of(url_of(api)), "/v1/sites/other/decisions"
    assert client.post(path, json={"decisions": HISTORY}, headers=bearer("bikes-admin")).status_code == 401
    assert client.post(path, json={"decisions": HISTORY}, headers=bearer("other-admin")).status_code == 202
    assert (len(sites["other"].read("decisions")), sites["bikes"].read("decisions")) == (len(HISTORY), [])
    trainer = start(
        "trainer", "--once", *options, "--preset", "fast", "--epochs", 1, "--cache", vector_cache, "--accept-expiry"
    )
    assert trainer.process.wait(600) == 1
    versions = {"bikes": "by-hand", "other": Store(str(tmp_path / "other")).state().live}
    assert f"other: published {versions['other']}" in trainer.log

    # Both sites use the same ids, and a worker is killed with a backlog in each.
    asked = [{"id": number, "title": f"{ASK['title']} {number}"} for number in range(1500)]
    sites["other"].send("questions", asked[0])
    sites["other"].answers([0])
    for name in versions:
        sites[name].send_all("questions", asked)
    tagger.wait_for(lambda: tagger.metric("tagstream_records_total", site="bikes"))
    tagger.stop(signal.SIGKILL)
    tagger = start("tagger", *options)
    for name, version in versions.items():
        answers = sites[name].answers(range(len(asked)))
        assert {answer["model_version"] for answer in answers.values()} == {version}
        assert embedder.metric("tagstream_records_total", site=name) >= len(asked)
    assert [embedder.metric("tagstream_ready", site=name) for name in sites] == [1, 1, 0]
    assert [service.stop() for service in (embedder, tagger.wait_ready(), api)] == [0, 0, 0]
