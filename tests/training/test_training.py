import random
from graphlib import TopologicalSorter

import numpy as np
import pytest

from tagstream import Decision
from tagstream.errors import InputError
from tagstream.evidence import kinds
from tagstream.readers import read_catalogue, read_decisions
from tagstream_training.data.language import detect_language
from tagstream_training.evaluation.evaluate import evaluate
from tagstream_training.settings import MULTILINGUAL_ENCODER, Settings
from tagstream_training.train import train
from tests.fixtures.sample import CATALOGUE, HISTORY, QUESTIONS, names, scores, trained


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model(tmp_path):
    versions = [trained(tmp_path / str(run), HISTORY[:30], seed=seed).version for run, seed in enumerate((1, 1, 2))]
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize(("size", "warning"), [(0, "too few"), (1, "too few"), (50, "the history is small")])
@pytest.mark.slow
def test_any_size_trains_and_says_what_to_expect(tmp_path, caplog, size, warning):
    caplog.set_level("INFO", "tagstream_training")
    figures = evaluate(trained(tmp_path / "model", HISTORY[:size]), QUESTIONS).figures()
    assert figures["all"]["ndcg@5"] > 0.65
    assert warning in caplog.text
    assert size == 50 or figures["auto_apply"]["tags"] == 0


def test_nothing_to_learn_from_is_an_error(tmp_path):
    with pytest.raises(InputError, match="nothing to learn"):
        trained(tmp_path / "model", [Decision(id="1", title="Untagged", tags=[])], [])
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_trmfg_alone_serves_questions_with_and_without_tags_and_unseen_tags(tmp_path):
    tagger = trained(tmp_path / "model", preset="trmfg", epochs=4)
    figures = evaluate(tagger, QUESTIONS).figures()
    assert tagger.manifest.evidence == ["graph"]
    assert figures["all"]["ndcg@5"] > 0.75
    assert figures["unseen"]["recall@5"] == 1
    # A network that had seen its targets would copy the given tag, and find no other.
    several = [question for question in QUESTIONS if len(question.tags) > 1]
    answers = tagger.tag_many(question.model_copy(update={"tags": question.tags[:1]}) for question in several)
    assert np.mean([q.tags[1] in names(answer) for q, answer in zip(several, answers, strict=True)]) > 0.7


@pytest.mark.slow
def test_parents_are_inferred_only_where_the_catalogue_names_none(tmp_path, tagger):
    tags = trained(tmp_path / "model", catalogue=[], preset="fast").vocabulary.tags
    parents = {tag.name: tag.parents for tag in tags}
    examples = {tag.name: tag.examples for tag in tags}
    assert "brakes" in parents["disc-brakes"] or "disc-brakes" in parents["brakes"]
    assert all(examples[parent] > examples[child] for child in parents for parent in parents[child])
    assert len(list(TopologicalSorter(parents).static_order())) == len(tags)
    assert {tag.name: tag.parents for tag in tagger.vocabulary.tags} == {e.name: e.parents for e in CATALOGUE}


@pytest.mark.slow
def test_random_tags_are_never_auto_applied(tmp_path):
    shuffled = random.Random(0).sample([decision.tags for decision in HISTORY], len(HISTORY))
    history = [d.model_copy(update={"tags": tags}) for d, tags in zip(HISTORY, shuffled, strict=True)]
    tagger = trained(tmp_path / "model", history, preset="fast")
    assert tagger.manifest.auto_threshold is None
    assert evaluate(tagger, QUESTIONS).auto_apply()["tags"] == 0


@pytest.mark.parametrize(("retagged", "kept"), [(3, True), (60, False)])
@pytest.mark.slow
def test_a_retrain_refits_the_ranker_after_many_retags(model, tmp_path, caplog, retagged, kept):
    caplog.set_level("INFO", "tagstream_training")
    history = [d.model_copy(update={"tags": [*d.tags, "urgent"]}) for d in HISTORY[:retagged]] + HISTORY[retagged:]
    train(history, CATALOGUE, tmp_path / "model", Settings(epochs=1, threads=1), previous=model)
    assert ("keeping the live model's ranker" in caplog.text) == kept
    # The live model's figures would read as new ones.
    assert ("nDCG@5 is" in caplog.text) != kept


@pytest.mark.slow
def test_small_changes_add_up_to_a_new_ranker(model, tmp_path):
    previous, changes = model, []
    for retagged in (10, 20, 30):
        history = [d.model_copy(update={"tags": [*d.tags, "urgent"]}) for d in HISTORY[:retagged]] + HISTORY[retagged:]
        settings = Settings(epochs=1, threads=1)
        changes.append(train(history, CATALOGUE, tmp_path / str(retagged), settings, previous=previous).ranker_changes)
        previous = tmp_path / str(retagged)
    assert changes == [10, 20, 0]


def test_the_author_and_a_given_tag_count_where_the_text_says_nothing(tmp_path):
    history = [
        d.model_copy(update={"author": f"rider-{row % 4}", "tags": [*d.tags, f"club-{row % 4}", f"kit-{row % 4}"]})
        for row, d in enumerate(HISTORY)
    ]
    tagger = trained(tmp_path / "model", history, preset="fast")
    found = scores(tagger.tag({"title": "Is my chain worn?", "author": "rider-2"}, top_k=40))
    assert found["club-2"] > 0.5 > found["club-1"]
    asked = {"title": "Is my chain worn?", "tags": ["kit-3"], "allowed_tags": ["club-3", "club-1"]}
    first, second = tagger.tag(asked, explain=True).tags
    assert (first.name, first.reasons.given_tags) == ("club-3", ["kit-3"])
    assert first.score > 2 * second.score


def test_a_kind_of_evidence_is_one_file(tmp_path, monkeypatch):
    import tagstream.evidence

    (tmp_path / "shouting.py").write_text(
        "import numpy as np\n"
        "from tagstream.evidence.base import Evidence, Feature\n"
        "class Shouting(Evidence):\n"
        "    name, features = 'shouting', {'upper': Feature()}\n"
        "    def weigh(self, batch):\n"
        "        return {'upper': np.array([[q.title.isupper()] for q in batch.questions], np.float32)}\n"
    )
    monkeypatch.setattr(tagstream.evidence, "__path__", [*tagstream.evidence.__path__, str(tmp_path)])
    assert "shouting" in trained(tmp_path / "model", HISTORY[:40], preset="fast").manifest.evidence
    monkeypatch.undo()
    assert "shouting" not in kinds()


@pytest.mark.slow
def test_another_language_gets_its_own_encoder_and_words(tmp_path, shared, caplog):
    caplog.set_level("INFO", "tagstream_training")
    site = shared / "sites" / "chinese"
    history, test = (list(read_decisions([site / f"{part}.jsonl.gz"])) for part in ("train", "test"))
    tagger = trained(tmp_path / "model", history[:150], read_catalogue([site / "tags.jsonl"]))
    assert (tagger.manifest.language, tagger.manifest.encoder.name) == ("zh", MULTILINGUAL_ENCODER)
    assert "using a multilingual encoder" in caplog.text
    figures = evaluate(tagger, test[:100]).figures()
    assert figures["all"]["ndcg@5"] > figures["popularity"]["ndcg@5"] + 0.15


def test_languages_are_told_apart_and_code_is_english(shared):
    german = ["Wie wechsle ich die Kette an meinem Fahrrad?", "Warum quietschen meine Bremsen bei Regen?"] * 20
    assert detect_language(german).code == "de"
    titles = [d.title for d in read_decisions([shared / "sites/stackoverflow/test.jsonl.gz"])]
    assert detect_language(titles).suits_english_encoder
