"""Kernels give the same answers when Python runs them, and compile with nowhere to keep the result."""

import json
import os
import subprocess
import sys

from tagstream.compute import kernels, search
from tagstream.tagger import Tagger
from tests.fixtures.sample import QUESTIONS, UNTAGGED

TAG = """
import sys
from tagstream_services.cli import main
main(["tag", "--model", *sys.argv[1:]], standalone_mode=False)
print("numba" in sys.modules)
"""
NO_FOLDER = """
import numpy as np
from tagstream.compute.arrays import unit
print(unit(np.array([3.0, 4.0])).round(2))
"""


def test_python_and_the_compiler_give_the_same_answers(model, tagger, monkeypatch):
    asked = QUESTIONS[:4] + UNTAGGED[:2]
    expected = tagger.tag_many(asked, explain=True)
    monkeypatch.setattr(search, "EXACT_PRODUCTS", 0)
    indexed = Tagger(model)
    expected_through_indexes = indexed.tag_many(asked)
    monkeypatch.setattr(kernels, "_rows_to_interpret", 10**9)
    assert tagger.tag_many(asked, explain=True) == expected
    assert indexed.tag_many(asked) == expected_through_indexes
    assert 0 < kernels._rows_to_interpret < 10**9


def test_numba_starts_only_once_there_is_work_enough(model, tagger, tmp_path):
    for count, started in ((1, "False"), (300, "True")):
        titles = [f"My chain skips {number}" for number in range(count)]
        (path := tmp_path / "asked.jsonl").write_text("".join(json.dumps({"title": t}) + "\n" for t in titles))
        output = subprocess.run([sys.executable, "-c", TAG, model, path], capture_output=True, text=True, check=True)
        *answers, numba = output.stdout.splitlines()
        assert numba == started
        assert json.loads(answers[-1])["tags"] == json.loads(tagger.tag(titles[-1]).to_json())["tags"]


def test_a_kernel_runs_where_no_folder_can_be_written_to(tmp_path):
    (blocked := tmp_path / "a-file").touch()
    # Only the folder that this names is tried, and it cannot be made.
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": str(blocked / "cache")}
    output = subprocess.run([sys.executable, "-c", NO_FOLDER], env=os.environ | nowhere, capture_output=True, text=True)
    assert output.stdout == "[0.6 0.8]\n", output.stderr
