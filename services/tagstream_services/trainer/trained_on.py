"""What a model remembers of the questions that it trained on."""

from collections.abc import Iterable, Sequence
from itertools import compress

from tagstream.compute.sparse import Sparse, columns_of
from tagstream.events import Decision
from tagstream.tagger import Tagger
from tagstream_training.evaluation.evaluate import hidden, is_trained_on
from tagstream_training.evaluation.evaluation import true_tags


def as_trained(tagger: Tagger, decisions: Iterable[Decision]) -> list[Decision]:
    """Those that the model trained on, with the tags that they had then."""
    history, tags = tagger.model.training_set, tagger.vocabulary.tags
    rows = {raw.decode(): row for row, raw in enumerate(history.ids.tolist())}

    def names(cells: Sparse, row: int) -> list[str]:
        return [tags[column].name for column in columns_of(cells, row)]

    def then(row: int) -> dict[str, list[str]]:
        given, applied, rejected = (names(c, row) for c in (history.labels, history.unreviewed, history.rejected))
        return {"tags": given + applied, "auto_tags": applied, "rejected_tags": rejected}

    return [decision.model_copy(update=then(rows[decision.id])) for decision in decisions if decision.id in rows]


def retagged(tagger: Tagger, decisions: Iterable[Decision]) -> list[Decision]:
    """Those that the model trained on with other tags."""
    now, vocabulary = {decision.id: decision for decision in decisions}, tagger.vocabulary
    pairs = ((now[then.id], then) for then in as_trained(tagger, now.values()))
    return [decision for decision, then in pairs if true_tags(vocabulary, decision) != true_tags(vocabulary, then)]


def not_trained_on(tagger: Tagger, decisions: Sequence[Decision]) -> list[Decision]:
    """Neither under their own ids nor under others, as after a migration or a repost."""
    trained_on = is_trained_on(tagger, [hidden(decision) for decision in decisions])
    return list(compress(decisions, ~trained_on))
