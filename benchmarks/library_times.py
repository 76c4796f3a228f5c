"""Seconds that `Tagger` takes. It uses only released names, so it also runs in the release's environment.

`library_times.py (one_question|catalogue_change) MODEL QUESTIONS.jsonl.gz`
"""

import gzip
import json
import sys
import time
from itertools import pairwise

from tagstream import Tagger

WARM_UP, QUESTIONS = 20, 300
NEW_TAGS = 10_000


def one_question(tagger, questions):
    for question in questions[:WARM_UP]:
        tagger.tag(question)
    asked, start = questions[WARM_UP:][:QUESTIONS], time.process_time()
    for question in asked:
        tagger.tag(question)
    return (time.process_time() - start) / len(asked)


def catalogue_change(tagger, questions):
    """The new tags are named by pairs of the site's words."""
    titles = [question["title"].lower().split() for question in questions]
    pairs = (pair for words in titles for pair in pairwise(words))
    names = list(dict.fromkeys("-".join(pair) for pair in pairs if all(map(str.isalpha, pair))))
    names += [f"{name}-2" for name in names]
    first, *others = ({"name": name} for name in names[:NEW_TAGS])
    extended = tagger.with_catalogue([first, *others])
    start = time.process_time()
    extended.with_catalogue([first | {"description": "What it means has changed."}, *others])
    return time.process_time() - start


if __name__ == "__main__":
    task, model, path = sys.argv[1:]
    with gzip.open(path) as lines:
        untagged = [json.loads(line) | {"tags": []} for line in lines]
    measure = {"one_question": one_question, "catalogue_change": catalogue_change}[task]
    print(measure(Tagger(model, device="cpu", threads=1), untagged))
