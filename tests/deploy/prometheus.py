"""A real Prometheus with the shipped configuration, and the queries that the dashboard and the alerts make."""

import json
import re
import shutil
import urllib.parse
import urllib.request

import yaml

from tests.broker.server import free_ports
from tests.deploy.containers import OUTSIDE
from tests.deploy.tools import ALERTS, DASHBOARD, DEPLOY, tool
from tests.fixtures.services import wait_for

RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
PANELS = [panel for panel in json.loads(DASHBOARD.read_text())["panels"] if panel["type"] != "row"]
_SELECTOR = re.compile(r"\b(?:(?:tagstream|process)_\w+|site\w*:[\w:]+|up\b)(?:\{[^}]*\})?")


def as_grafana_sends(query):
    return query.replace("$site", "tagstream").replace("$__rate_interval", "10m")


def selectors(query):
    """Each metric that a query reads, with its label matchers."""
    return _SELECTOR.findall(query)


class Prometheus:
    def __init__(self, start, folder, containers):
        config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        for job in config["scrape_configs"]:
            (lookup,) = job.pop("dns_sd_configs")
            ports = [containers[name].ports[lookup["port"]] for name in lookup["names"] if name in containers]
            job["static_configs"] = [{"targets": [f"{OUTSIDE}:{port}" for port in ports]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        shutil.copy(ALERTS, folder)
        self._address = f"127.0.0.1:{free_ports(1)[0]}"
        options = [f"--config.file={folder / 'prometheus.yml'}", f"--storage.tsdb.path={folder / 'data'}"]
        self.service = start(f"--web.listen-address={self._address}", *options, program=tool("prometheus"))
        self.service.wait_for(lambda: "ready to receive" in self.service.log)

    def get(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=60) as response:
            return json.load(response)["data"]

    def query(self, query):
        """The samples that a panel could draw, as (labels, value)."""
        samples = self.get("query", query=query)["result"]
        return [(sample["metric"], float(sample["value"][1])) for sample in samples if sample["value"][1] != "NaN"]

    def wait_for(self, query):
        """Its samples, once it has any: a scrape that times out hides a target's series until the next."""
        return wait_for(lambda: self.query(query), 60, query)
