"""The rules and the policy that decide which tags are applied."""

from dataclasses import replace

import numpy as np
import pytest

from tagstream import Policy, Question
from tagstream.compute.sparse import indicator
from tagstream.errors import InputError
from tagstream.scoring.auto_apply import RankedTags
from tests.fixtures.sample import UNTAGGED, names

CHAIN = {"title": "Best way to clean and lube a filthy chain"}


def applied(suggestion):
    return [tag.name for tag in suggestion.tags if tag.auto_apply]


def chosen(rules, sure, **question):
    """Which of these tags are applied, if every one is above its threshold."""
    columns = [rules.vocabulary.columns([name])[0] for name in sure]
    ranked = RankedTags(Question(**question), columns, [0.99] * len(sure))
    choices = rules.choose(ranked, rules.permitted(np.zeros(len(rules.vocabulary))))
    return [name for name, choice in zip(sure, choices, strict=True) if choice]


def test_a_tag_that_the_catalogue_forbids_or_the_guard_suspends_is_still_suggested(tagger):
    forbidden = tagger.with_catalogue([{"name": "chain", "auto_apply": False}])
    suspended = tagger.with_policy(Policy(suspended=frozenset({"CHAIN", "no-such-tag"})))
    assert applied(tagger.tag(CHAIN)) == ["chain"]
    for other in (forbidden, suspended, suspended.with_catalogue([{"name": "tandems"}])):
        assert (names(other.tag(CHAIN))[0], applied(other.tag(CHAIN))) == ("chain", [])


def test_a_question_at_the_sites_margin_needs_a_surer_score(tagger):
    topic = replace(tagger.model.topic, unusual_below=0.3, marginal_below=0.6)
    rules, columns = tagger.auto_apply, tagger.vocabulary.columns(["chain", "winter"])
    thresholds = rules.permitted(np.full(len(rules.vocabulary), 0.85))
    asked = [RankedTags(Question(), columns, [0.95, 0.9], c) for c in topic.caution(np.array([0.7, 0.5, 0.2]))]
    assert [rules.choose(ranked, thresholds) for ranked in asked] == [[True, True], [True, False], [False, False]]


def test_at_most_one_of_a_group_is_applied_and_none_if_one_is_given(tagger):
    entries = [{"name": "chain", "group": "Part"}, {"name": "brakes", "group": "part"}]
    rules = tagger.with_catalogue(entries).auto_apply
    assert chosen(tagger.auto_apply, ["chain", "brakes", "winter"]) == ["chain", "brakes", "winter"]
    assert chosen(rules, ["chain", "brakes", "winter"]) == ["chain", "winter"]
    assert chosen(rules, ["chain", "winter"], tags=["Brakes"]) == ["winter"]


def test_two_common_tags_that_never_met_are_not_applied_together(tagger):
    vocabulary, training_set = tagger.vocabulary, tagger.auto_apply.training_set
    chain, brakes, winter = (vocabulary.columns([name])[0] for name in ("chain", "brakes", "winter"))
    rows = [[(chain, brakes)[row % 2], winter] for row in range(len(training_set))]
    apart = replace(tagger.auto_apply, training_set=replace(training_set, labels=indicator(rows, len(vocabulary))))
    assert chosen(apart, ["chain", "brakes", "winter"]) == ["chain", "winter"]
    assert chosen(apart, ["chain", "winter"], tags=["brakes"]) == ["winter"]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ({"title": "A belt drive, without a chain"}, ["brakes"]),
        ({"title": "Riding with no chain or brakes"}, []),
        ({"title": "Fahrrad ohne Brakes"}, ["chain"]),
        ({"title": "Belt drives", "body": "I don't want to use a chain."}, ["brakes"]),
        ({"title": "My chain is loose", "body": "I tried it without the chain."}, ["chain", "brakes"]),
        ({"title": "Chain does not shift without noise"}, ["chain", "brakes"]),
    ],
)
def test_a_tag_that_the_question_rules_out_is_not_applied(tagger, question, expected):
    assert chosen(tagger.auto_apply, ["chain", "brakes"], **question) == expected


def test_a_higher_target_applies_fewer_of_the_same_suggestions(tagger):
    answers = [tagger.with_policy(Policy(auto_precision=target)).tag_many(UNTAGGED) for target in (0.7, 0.9, 0.999)]
    loose, usual, strict = ({(s.id, name) for s in suggestions for name in applied(s)} for suggestions in answers)
    assert loose > usual > strict == set()
    assert answers[1] == tagger.tag_many(UNTAGGED)
    assert list(map(names, answers[0])) == list(map(names, answers[2]))


def test_no_tag_under_the_lowest_score_is_suggested(tagger):
    for whole, cut in zip(
        tagger.tag_many(UNTAGGED), tagger.with_policy(Policy(min_score=0.2)).tag_many(UNTAGGED), strict=True
    ):
        assert cut.tags == [tag for tag in whole.tags if tag.score >= 0.2] != whole.tags


@pytest.mark.parametrize("policy", [{"auto_precision": 90}, {"auto_precision": float("nan")}, {"min_score": -1}])
def test_a_policy_out_of_range_is_refused(policy):
    with pytest.raises(InputError, match="must be"):
        Policy(**policy)
