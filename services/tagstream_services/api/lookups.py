"""The routes that describe the model and its tags. They run on threads: a search reads every name."""

from collections import Counter
from typing import Annotated

import numpy as np
from fastapi import FastAPI, Query
from starlette.exceptions import HTTPException

from tagstream import limits
from tagstream.compute.sparse import row_of_cells
from tagstream.tagger import Tagger
from tagstream_services.api.batcher import loaded
from tagstream_services.api.bodies import Companion, FoundTags, ModelDetails, TagDetails
from tagstream_services.api.refusals import documented
from tagstream_services.live.model import LiveModel

COMPANIONS = 5


def add_lookups(app: FastAPI, live: LiveModel[Tagger]) -> None:
    @app.get("/v1/tags", summary="Search the tags", responses=documented(401, 403, 422, 503))
    def search_tags(
        q: Annotated[str, Query(max_length=limits.MAX_TAG_CHARS, description="Part of a name or a synonym.")] = "",
        limit: Annotated[int, Query(ge=1, le=limits.MAX_TOP_K)] = 10,
    ) -> FoundTags:
        """The exact name first, then names that begin with `q`, then the rest; within each, the most used first."""
        return FoundTags(tags=loaded(live).vocabulary.search(q, limit))

    # The name is no part of the path, where clients and proxies would rewrite `tcp/ip` and `..`.
    @app.get("/v1/tag", summary="Describe one tag", responses=documented(401, 403, 404, 422, 503))
    def describe_tag(
        name: Annotated[str, Query(max_length=limits.MAX_TAG_CHARS, description="Its name or a synonym.")],
    ) -> TagDetails:
        tagger = loaded(live)
        if info := tagger.vocabulary.info(name):
            return TagDetails(**vars(info), companions=_companions(tagger, info.name))
        raise HTTPException(404, "no such tag")

    @app.get("/v1/model", summary="Describe the model now serving", responses=documented(401, 403, 503))
    def describe_model() -> ModelDetails:
        tagger = loaded(live)
        manifest, vocabulary = tagger.manifest, tagger.vocabulary
        live_facts = {
            "encoder": manifest.encoder.name,
            "provider": tagger.provider,
            "tags": len({vocabulary.keys[column] for column in np.flatnonzero(vocabulary.active)}),
        }
        return ModelDetails.model_validate(manifest.model_dump() | live_facts)


def _companions(tagger: Tagger, name: str) -> list[Companion]:
    """The tags that share the most questions with this one."""
    vocabulary, labels = tagger.vocabulary, tagger.scorer.extractor.context.training_set.labels
    carrying = labels[np.flatnonzero(labels[:, vocabulary.columns([name])].sum(axis=1))]
    cells = zip(row_of_cells(carrying).tolist(), carrying.indices.tolist(), strict=True)
    # A question with two tags that were since merged counts once.
    pairs = {(row, vocabulary.names[column]) for row, column in cells if vocabulary.active[column]}
    shared = Counter(other for _, other in pairs if other != name)
    most = sorted(shared, key=lambda other: (-shared[other], other))[:COMPANIONS]
    return [Companion(name=other, questions=shared[other]) for other in most]
