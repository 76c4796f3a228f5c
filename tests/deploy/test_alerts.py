import re

import yaml

from tests.deploy.prometheus import RULES
from tests.deploy.tools import ALERTS, DEPLOY, run, tool
from tests.fixtures.data import ROOT

ALERT_RULES = [rule for rule in RULES if "alert" in rule]
TESTS = DEPLOY / "prometheus/alerts_test.yml"


def test_each_alert_fires_when_it_should_and_not_otherwise():
    run(*tool("promtool"), "check", "rules", ALERTS)
    run(*tool("promtool"), "test", "rules", TESTS)
    cases = [case for test in yaml.safe_load(TESTS.read_text())["tests"] for case in test["promql_expr_test"]]
    fired = {re.search(r'alertname="(\w+)"', case["expr"])[1] for case in cases if case["exp_samples"]}
    assert fired == {rule["alert"] for rule in ALERT_RULES}


def test_each_alert_has_a_runbook_entry():
    entries = re.findall(r"^### (Tagstream\w+)$", (ROOT / "docs/operating.md").read_text(), re.MULTILINE)
    assert entries == [rule["alert"] for rule in ALERT_RULES]
    for rule in ALERT_RULES:
        assert rule["annotations"]["runbook"] == f"docs/operating.md#{rule['alert'].lower()}"
