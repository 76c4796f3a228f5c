from pathlib import Path

import pytest
import yaml

from tagstream_services.cli import main
from tests.broker.jars import VERSION
from tests.deploy.compose import config_command, image_name, services
from tests.deploy.tools import attempt


@pytest.fixture(scope="module")
def stack():
    return services()


def test_every_service_is_checked_restarted_and_published_on_loopback_only(stack):
    assert set(stack) == {"kafka", "embedder", "tagger", "trainer", "api", "prometheus", "grafana", "load"}
    for name in set(stack) - {"load"}:
        assert stack[name]["healthcheck"]["test"], name
        assert stack[name]["restart"] == "unless-stopped", name
    assert [port["host_ip"] for service in stack.values() for port in service.get("ports", [])] == ["127.0.0.1"] * 4


def test_there_is_no_default_password(stack):
    refusal = attempt(*config_command(), env={"TAGSTREAM_TOKEN": ""})
    assert refusal.returncode
    assert "the API needs a token" in refusal.stderr
    assert stack["grafana"]["environment"]["GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION"] == "true"
    assert stack["grafana"]["environment"]["GF_AUTH_ANONYMOUS_ORG_ROLE"] == "Viewer"


def test_kafka_is_the_version_that_the_tests_run(stack):
    assert stack["kafka"]["image"] == f"apache/kafka:{VERSION}"


def mounted(service):
    return {Path(v["target"]): Path(v["source"]).read_text() for v in service["volumes"] if v["type"] == "bind"}


def test_provisioning_names_the_files_that_are_mounted(stack):
    prometheus, grafana = mounted(stack["prometheus"]), mounted(stack["grafana"])
    (rules,) = yaml.safe_load(prometheus[Path("/etc/prometheus/prometheus.yml")])["rule_files"]
    assert Path("/etc/prometheus", rules) in prometheus
    (provider,) = yaml.safe_load(grafana[Path("/etc/grafana/provisioning/dashboards/tagstream.yml")])["providers"]
    home = Path(stack["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home in grafana
    assert home.parent == Path(provider["options"]["path"])
    (source,) = yaml.safe_load(grafana[Path("/etc/grafana/provisioning/datasources/tagstream.yml")])["datasources"]
    assert source["url"] == f"http://prometheus:{stack['prometheus']['ports'][0]['target']}"


def test_the_gpu_override(stack):
    for name, service in services("deploy/compose.gpu.yml").items():
        if "build" in service:
            assert service["environment"] == stack[name]["environment"] | {"TAGSTREAM_DEVICE": "cuda"}
            assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
            assert image_name(service) == "cuda" or service["build"]["args"] == {"GPU": "1"}


def test_the_override_for_several_sites_mounts_their_file(stack):
    several = services("deploy/compose.sites.yml")
    for name in ("embedder", "tagger", "api", "trainer"):
        environment, targets = several[name]["environment"], [volume["target"] for volume in several[name]["volumes"]]
        assert str(Path(environment.pop("TAGSTREAM_SITES")).parent) in targets
        assert (environment, "/var/lib/tagstream" in targets) == (stack[name]["environment"], True)


def test_the_override_for_ingest_runs_it_as_a_worker(stack):
    ingest = services("deploy/compose.ingest.yml", env={"INGEST": "--source github --topic hooks"})["ingest"]
    name, *arguments = ingest["command"]
    assert main.commands[name].make_context(name, arguments).params["topics"] == ("hooks",)
    assert all(ingest[key] == stack["embedder"][key] for key in ("build", "healthcheck", "restart", "depends_on"))


def test_serve_needs_no_kafka_and_is_watched():
    alone = services(base="deploy/compose.serve.yml", env={"SITES": "beer tea"})
    assert set(alone) == {"serve", "prometheus", "grafana"}
    name, *arguments = alone["serve"]["command"]
    assert main.commands[name].make_context(name, arguments).params["folders"] == (Path("beer"), Path("tea"))
    assert alone["serve"]["working_dir"] in [volume["target"] for volume in alone["serve"]["volumes"]]
    (job,) = yaml.safe_load(mounted(alone["prometheus"])[Path("/etc/prometheus/prometheus.yml")])["scrape_configs"]
    assert (job["honor_labels"], job["static_configs"][0]["targets"]) == (True, ["serve:9400"])
    assert len(mounted(alone["grafana"])) == 3
