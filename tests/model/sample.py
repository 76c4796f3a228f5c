"""The sample site, and quick trainings on variations of it."""

from tagstream import Tagger
from tagstream.readers import read_catalogue, read_decisions, read_questions
from tagstream_training.settings import Settings
from tagstream_training.train import train
from tests.fixtures.models import SAMPLE

HISTORY = list(read_decisions([SAMPLE / "history.jsonl"]))
CATALOGUE = read_catalogue([SAMPLE / "catalogue.jsonl"])
QUESTIONS = list(read_questions([SAMPLE / "questions.jsonl"]))
UNTAGGED = [question.model_copy(update={"tags": []}) for question in QUESTIONS]


def trained(folder, history=HISTORY, catalogue=CATALOGUE, **settings):
    train(history, catalogue, folder, Settings(**{"epochs": 1, "threads": 1} | settings))
    return Tagger(folder, threads=1)


def names(suggestion):
    return [tag.name for tag in suggestion.tags]


def scores(suggestion):
    return {tag.name: tag.score for tag in suggestion.tags}
