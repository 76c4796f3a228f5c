"""Where each part of a model lies in its folder. docs/formats.md says what each holds."""

MANIFEST = "manifest.json"
TAGS = "tags.json"
CATALOGUE = "catalogue.json"

ENCODER = "encoder/"
TAG_VECTORS = "tags/"
TRAINING_SET = "history/"
SEARCH = "search/"
SEEN_RANKER = "ranker/seen/"
UNSEEN_RANKER = "ranker/unseen/"
THRESHOLDS = "thresholds/"
TOPIC = "topic/"
PREPARATION = "prepared/"


def evidence(kind: str) -> str:
    return f"evidence/{kind}/"
