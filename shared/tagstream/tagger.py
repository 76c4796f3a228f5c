"""Questions in, suggestions out: the one scoring path of the command line, the stream and HTTP."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tagstream import limits
from tagstream.compute.arrays import Array, groups
from tagstream.compute.kernels import prepare_kernels
from tagstream.compute.runtime import Runtime
from tagstream.compute.sparse import columns_of
from tagstream.encoding.encoder import Embedded
from tagstream.errors import InputError, ModelError
from tagstream.events import CatalogueEntry, Question, RelatedQuestion, SuggestedTag, Suggestion
from tagstream.model.model import Model
from tagstream.scoring.auto_apply import AutoApply, RankedTags
from tagstream.scoring.policy import Policy
from tagstream.scoring.scorer import Scored, Scorer
from tagstream.tags.catalogue import Catalogue, superseded
from tagstream.text.cleaning import has_content

CHUNK = 128
# Evidence proposes at least this many tags unasked.
USUAL_CANDIDATES = 12

Asked = Question | Mapping[str, Any] | str


class Prediction(NamedTuple):
    """A suggestion, with the ranking that it was made from, to which other thresholds can be applied."""

    suggestion: Suggestion
    ranked: RankedTags


class Tagger:
    """A model under a catalogue. It never changes, so threads may share it."""

    def __init__(
        self,
        folder: Path | str | Model,
        *,
        catalogue: Iterable[CatalogueEntry | Mapping[str, Any]] = (),
        complete: bool = False,
        policy: Policy | None = None,
        device: str = "auto",
        threads: int | None = None,
        earlier: "Tagger | None" = None,
    ) -> None:
        """`folder` may be a model that is already loaded, which stays on its device.

        The catalogue's entries replace those that the model was trained with, tag by tag. With `complete`, the trained
        entries are dropped altogether. If `earlier` has the same model, only the tags that differ from it are prepared.
        """
        model = folder if isinstance(folder, Model) else Model.load(Path(folder), Runtime.choose(device, threads))
        prepare_kernels()
        self.model = model
        self.version = model.manifest.version
        self.encoder = model.encoder
        self.provider = model.encoder.provider

        newer = [_as_entry(entry, number) for number, entry in enumerate(catalogue, 1)]
        entries = newer if complete else superseded(model.catalogue, newer)
        kept = earlier.scorer.extractor if earlier and earlier.model is model else None
        extractor = model.feature_extractor(Catalogue(entries), kept)
        context = extractor.context
        self.vocabulary = context.vocabulary
        self.scorer: Scorer = Scorer(extractor, model.seen_ranker, model.unseen_ranker, model.manifest.doubt_threshold)
        self.auto_apply = AutoApply(
            self.vocabulary, context.training_set, context.denied_names, model.manifest.max_tags
        )
        self._follow(policy or Policy())

    def _follow(self, policy: Policy) -> None:
        manifest, thresholds = self.model.manifest, self.model.thresholds
        target = policy.auto_precision or manifest.target_precision
        if target != manifest.target_precision and not thresholds.adjustable:
            raise ModelError(
                f"model {self.version} holds one threshold, for a precision of {manifest.target_precision:g}: "
                "retrain it with this tagstream, and --auto-precision can then choose any other"
            )
        self.policy = policy
        self.manifest = manifest.model_copy(
            update={"target_precision": target, "auto_threshold": thresholds.lowest(target)}
        )
        self._thresholds = self.thresholds_at(target)

    def thresholds_at(self, target: float) -> Array:
        """The score from which each column of the vocabulary would be applied, for this precision."""
        return self.auto_apply.permitted(self.model.thresholds.at(target), self.policy.suspended)

    def with_policy(self, policy: Policy) -> "Tagger":
        """The same model and catalogue under another policy. It is quick, since no evidence is prepared again."""
        tagger = copy.copy(self)
        tagger._follow(policy)
        return tagger

    def with_catalogue(
        self, entries: Iterable[CatalogueEntry | Mapping[str, Any]], *, complete: bool = False
    ) -> "Tagger":
        """The same model under another catalogue, which takes the place of any that this tagger was given."""
        return Tagger(self.model, catalogue=entries, complete=complete, policy=self.policy, earlier=self)

    def tag(self, question: Asked, *, top_k: int | None = None, explain: bool = False) -> Suggestion:
        """A plain string is taken as the title."""
        return self.tag_many([question], top_k=top_k, explain=explain)[0]

    def tag_many(
        self, questions: Iterable[Asked], *, top_k: int | None = None, explain: bool = False
    ) -> list[Suggestion]:
        """`top_k` holds for the questions that set none of their own."""
        if isinstance(questions, str | Mapping | Question):
            raise InputError("tag_many takes several questions: use tag for one")
        suggestions: list[Suggestion] = []
        for some in _in_blocks(map(_as_question, questions)):
            suggestions += self.tag_embedded(self.encoder.embed(some), top_k=top_k, explain=explain)
        return suggestions

    def tag_embedded(
        self, embedded: Sequence[Embedded], *, top_k: int | None = None, explain: bool = False
    ) -> list[Suggestion]:
        return [prediction.suggestion for prediction in self.predict(embedded, top_k=top_k, explain=explain)]

    def predict(
        self, embedded: Sequence[Embedded], *, top_k: int | None = None, explain: bool = False
    ) -> list[Prediction]:
        if top_k is not None and not 1 <= top_k <= limits.MAX_TOP_K:
            raise InputError(f"top_k must be from 1 to {limits.MAX_TOP_K}, not {top_k}")
        answers: dict[int, Prediction] = {}
        places, questions, vectors = [], [], []
        for place, (question, vector, _) in enumerate(self._by_own_encoder(embedded)):
            if has_content(question):
                places.append(place)
                questions.append(question)
                vectors.append(vector)
            else:
                empty = Suggestion.answering(question, self.version, reason="no_content")
                answers[place] = Prediction(empty, RankedTags(question, [], []))

        counts = [question.top_k or top_k or limits.DEFAULT_TOP_K for question in questions]
        needs = [self._candidates_needed(question, count) for question, count in zip(questions, counts, strict=True)]
        for alike in groups(needs):
            for start in range(0, len(alike), CHUNK):
                chunk = alike[start : start + CHUNK]
                scored = self.scorer.score(
                    [questions[i] for i in chunk], np.stack([vectors[i] for i in chunk]), needs[chunk[0]]
                )
                predictions = self._suggest(scored, [counts[i] for i in chunk], explain)
                answers.update(zip((places[i] for i in chunk), predictions, strict=True))
        return [answers[place] for place in range(len(embedded))]

    def _by_own_encoder(self, embedded: Sequence[Embedded]) -> list[Embedded]:
        """During a change of encoder, vectors of the old one are still on their way."""
        own = (self.encoder.fingerprint, (self.encoder.width,))
        foreign = [i for i, e in enumerate(embedded) if (e.fingerprint, e.vector.shape) != own]
        again = dict(zip(foreign, self.encoder.embed_cleaned([embedded[i].question for i in foreign]), strict=True))
        return [again.get(i, e) for i, e in enumerate(embedded)]

    def _candidates_needed(self, question: Question, count: int) -> int:
        needed = count + len(self.vocabulary.columns(question.tags + question.rejected_tags)) + self.vocabulary.merged
        # In steps, so that questions still share batches.
        return 0 if needed <= USUAL_CANDIDATES else 1 << (needed - 1).bit_length()

    def _suggest(self, scored: Scored, counts: list[int], explain: bool) -> Iterator[Prediction]:
        batch, topic, names = scored.batch, self.model.topic, self.vocabulary.names
        typicality = topic.typicality(batch.vectors, batch.single_words, self.model.training_set.terms)
        caution, off_topic = topic.caution(typicality).tolist(), (typicality < topic.off_topic_below).tolist()
        related = self._related(scored)
        for row, candidates in enumerate(self._best_first(scored)):
            question = batch.questions[row]
            tags, scores = self._wanted(question, candidates, counts[row])
            ranked = RankedTags(question, tags, scores, caution[row])
            applied = self.auto_apply.choose(ranked, self._thresholds)

            suggested = []
            for tag, score, sure in zip(tags, scores, applied, strict=True):
                reasons = self.scorer.extractor.explain(batch, scored.values, row, tag) if explain else None
                suggested.append(SuggestedTag(name=names[tag], score=score, auto_apply=sure, reasons=reasons))
            suggestion = Suggestion.answering(
                question,
                self.version,
                tags=suggested,
                related=related[row],
                doubtful_tags=self._doubtful(question, set(columns_of(scored.doubtful, row).tolist())),
                off_topic=off_topic[row],
            )
            yield Prediction(suggestion, ranked)

    def _related(self, scored: Scored) -> list[list[RelatedQuestion]]:
        counts = [question.related or 0 for question in scored.batch.questions]
        if not any(counts):
            return [[] for _ in counts]
        return list(self.model.related_questions.find(scored.batch, counts, self.policy.erased))

    def _best_first(self, scored: Scored) -> list[Iterator[tuple[int, float]]]:
        """Each question's candidates that may be suggested, with their scores as reported."""
        usable = self.vocabulary.active[scored.tags] & (scored.probabilities.round(4) >= self.policy.min_score)
        rows, tags, scores = scored.rows[usable], scored.tags[usable], scored.probabilities[usable]
        order = np.lexsort((self.vocabulary.name_order[tags], -scores.round(7), rows))
        best_tags, best_scores = tags[order].tolist(), scores[order].round(4).tolist()
        ends = rows.searchsorted(np.arange(len(scored.batch) + 1)).tolist()
        return [zip(best_tags[start:end], best_scores[start:end], strict=True) for start, end in pairwise(ends)]

    def _wanted(
        self, question: Question, candidates: Iterator[tuple[int, float]], count: int
    ) -> tuple[list[int], list[float]]:
        """The first so many that the question allows and does not have, with one column a name."""
        resolve = self.vocabulary.catalogue.resolve
        taken = set(map(resolve, question.tags + question.rejected_tags))
        allowed = None if question.allowed_tags is None else set(map(resolve, question.allowed_tags))
        tags, scores = [], []
        for tag, score in candidates:
            key = self.vocabulary.keys[tag]
            if key in taken or (allowed is not None and key not in allowed):
                continue
            taken.add(key)
            tags.append(tag)
            scores.append(score)
            if len(tags) == count:
                break
        return tags, scores

    def _doubtful(self, question: Question, doubted: set[int]) -> list[str]:
        """The given names whose every column is doubted."""
        if not doubted:
            return []
        meant = {self.vocabulary.spell(name): self.vocabulary.columns([name]) for name in question.tags}
        return [name for name, columns in meant.items() if columns and doubted.issuperset(columns)]


def _as_question(asked: Asked) -> Question:
    if isinstance(asked, Question):
        return asked
    return Question.parse({"title": asked} if isinstance(asked, str) else asked)


def _as_entry(entry: CatalogueEntry | Mapping[str, Any], number: int) -> CatalogueEntry:
    if isinstance(entry, CatalogueEntry):
        return entry
    if not isinstance(entry, Mapping):
        raise InputError('a catalogue is a list of entries, as in [{"name": "nitro"}]')
    try:
        return CatalogueEntry.parse(entry)
    except InputError as error:
        raise InputError(f"catalogue entry {number}: {error}") from None


def _in_blocks(questions: Iterator[Question], size: int = 2048) -> Iterator[list[Question]]:
    while block := [question for _, question in zip(range(size), questions, strict=False)]:
        yield block
