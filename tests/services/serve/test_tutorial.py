"""The tutorial's commands, as they stand there, in an empty folder."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tagstream.readers import read_decisions
from tests.fixtures.api import url_of
from tests.fixtures.data import ROOT
from tests.fixtures.models import SAMPLE

pytestmark = pytest.mark.slow


def shape(output):
    """Less what differs from one machine's training to another's."""
    return re.sub(r"\b[0-9a-f]{12}\b|\d+(\.\d+)?|true|false", "#", output.strip())


def test_from_an_export_to_a_retrained_model(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with (tmp_path / "export.csv").open("w", encoding="utf-8", newline="") as export:
        rows = [(q.id, q.title, q.body, ", ".join(q.tags)) for q in read_decisions([SAMPLE / "history.jsonl"])]
        csv.writer(export).writerows([("Id", "Title", "Body", "Tags"), *rows])
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    url, printed, shown = "", [], []
    for kind, block in re.findall(
        r"```(sh|console)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.DOTALL
    ):
        if kind == "sh":
            url = url_of(start(*shlex.split(block)[1:], "--port", 0))
            continue
        command, _, output = block.removeprefix("$ ").partition("\n")
        command = command.replace("http://127.0.0.1:8000", url)
        done = subprocess.run(["bash", "-c", command], env=env, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{command}\n{done.stderr[-3000:]}"
        printed.append(done.stdout or done.stderr)
        shown.append(output)

    converted, sent, suggested, decided, trained, known = printed
    assert [shape(converted), shape(sent), shape(decided)] == [shape(shown[place]) for place in (0, 1, 3)]
    assert json.loads(suggested)["tags"][0]["name"] == json.loads(shown[2])["tags"][0]["name"] == "punctures"
    assert shape(trained).splitlines()[0] == shape(shown[4]).splitlines()[0] == "published #"
    assert json.loads(known).keys() == json.loads(shown[5]).keys()
