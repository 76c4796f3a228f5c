import json

import pytest

from tagstream.events import CatalogueEntry, Decision
from tagstream.readers import read_decisions
from tagstream_training.garden.proposing import garden
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import run


def retagged(question, number):
    """`storage` gets a second name, and `hops` is gone."""
    tags = ["dark" if tag == "storage" and number % 2 else tag for tag in question.tags if tag != "hops"]
    return question.model_copy(update={"tags": tags})


@pytest.fixture(scope="module")
def planted(shared):
    return [retagged(q, number) for number, q in enumerate(read_decisions([shared / "sites/beer/train.jsonl.gz"]))]


def test_a_second_name_and_a_missing_tag_are_proposed_with_their_evidence(planted):
    proposals = garden(planted, [], 30)
    merges, new = proposals[:30], proposals[30:]
    assert {"dark", "storage"} in [{proposal.name, proposal.into} for proposal in merges[:5]]
    assert {"hop", "hops"} & {proposal.name for proposal in new[:10]}
    assert not {proposal.name for proposal in new} & {tag for question in planted for tag in question.tags}
    for own in (merges, new):
        assert [proposal.score for proposal in own] == sorted((proposal.score for proposal in own), reverse=True)
        assert (len(own), all(proposal.evidence and proposal.examples[0].title for proposal in own)) == (30, True)


def test_what_the_catalogue_has_settled_is_not_proposed(planted):
    entries = [CatalogueEntry(name="storage", synonyms=["dark"]), CatalogueEntry(name="hops", blocked=True)]
    assert not {"dark", "hop", "hops"} & {proposal.name for proposal in garden(planted, entries, 30)}


@pytest.mark.parametrize("tags", [[], ["a"], ["web-apps", "webapp"]])
@pytest.mark.parametrize("size", [0, 1, 8])
def test_tiny_histories(size, tags):
    history = [Decision(id=str(n), title="Why is it so?", tags=tags[n % 2 :][:1]) for n in range(size)]
    merges = [{p.name, p.into} for p in garden(history, [], 30) if p.kind == "merge"]
    assert merges == ([set(tags)] if size == 8 and len(tags) == 2 else [])


def test_the_command_prints_json_lines():
    lines = [json.loads(line) for line in run("garden", SAMPLE / "history.jsonl", "--limit", 2).stdout.splitlines()]
    assert [(line["kind"], "into" in line) for line in lines] == [("merge", True)] * 2 + [("new", False)] * 2
