"""Annif, napkinXC and fastText on one core. It runs in their own environment: `taggers.py PEER JOB.json`.

A job has the site's tags, its history, and sets of texts to tag. The result has CPU-seconds, and for each set one
ranking for each setting tried, of which the caller keeps the best.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ANNIF_PROJECTS = """
[omikuji]
backend=omikuji
cluster_balanced=False
cluster_k=100
max_depth=3
ngram=2
min_df=2
{common}
[mllm]
backend=mllm
{common}
"""
ANNIF_COMMON = "name=peer\nlanguage=en\nanalyzer=snowball(english)\nvocab=tags\nlimit=100\n"
MLLM_QUESTIONS = 3000
OMIKUJI_WEIGHTS = (0.5, 0.6, 0.7, 0.8, 0.9)


def annif(job, folder):
    import nltk
    from annif.corpus import Document, DocumentList, SubjectSet
    from annif.registry import AnnifRegistry
    from annif.vocab import VocabFileTSV

    # NLTK's sentence model is a separate download, so an untrained one stands in.
    punkt = nltk.tokenize.PunktSentenceTokenizer()
    nltk.download, nltk.tokenize._get_punkt_tokenizer = lambda *_: None, lambda *_: punkt
    (folder / "projects.cfg").write_text(ANNIF_PROJECTS.format(common=ANNIF_COMMON))
    rows = (f"<urn:tag:{column}>\t{name.replace('-', ' ')}\n" for column, name in enumerate(job["tags"]))
    (folder / "tags.tsv").write_text("".join(rows))
    registry = AnnifRegistry(str(folder / "projects.cfg"), str(folder), False)
    omikuji, mllm = registry.get_project("omikuji"), registry.get_project("mllm")
    omikuji.vocab.load_vocabulary(VocabFileTSV(str(folder / "tags.tsv"), "en"))
    columns = [omikuji.subjects.by_uri(f"urn:tag:{column}") for column in range(len(job["tags"]))]
    history = [Document(text, SubjectSet([columns[tag] for tag in tags])) for text, tags in job["history"]]
    yield
    omikuji.train(DocumentList(history), jobs=1)
    mllm.train(DocumentList(history[-MLLM_QUESTIONS:]), jobs=1)

    def scores(project, texts):
        batches = (texts[start : start + 32] for start in range(0, len(texts), 32))
        return np.concatenate([project.suggest([Document(t) for t in batch]).array.toarray() for batch in batches])

    def tag(texts):
        first, second = scores(omikuji, texts)[:, columns], scores(mllm, texts)[:, columns]
        return (np.argsort(-(w * first + (1 - w) * second))[:, :5].tolist() for w in OMIKUJI_WEIGHTS)

    yield tag


def napkinxc(job, folder):
    from napkinxc.models import PLT
    from sklearn.feature_extraction.text import TfidfVectorizer

    yield
    texts, tags = zip(*job["history"], strict=True)
    words = TfidfVectorizer(sublinear_tf=True, min_df=2, dtype=np.float32)
    model = PLT(str(folder / "model"), threads=1, seed=0)
    model.fit(words.fit_transform(texts), list(tags))
    yield lambda texts: [model.predict(words.transform(texts), top_k=5)]


def fasttext(job, folder):
    import re

    import fasttext

    def words(text):
        return " ".join(re.findall(r"\w+", text.lower()))

    yield
    lines = (f"{' '.join(f'__label__{tag}' for tag in tags)} {words(text)}\n" for text, tags in job["history"])
    (folder / "history.txt").write_text("".join(lines))
    model = fasttext.train_supervised(str(folder / "history.txt"), lr=1.0, epoch=30, minCount=2, thread=1, verbose=0)

    def tag(texts):
        labels, _ = model.predict([words(text) for text in texts], k=5)
        return [[[int(label.removeprefix("__label__")) for label in row] for row in labels]]

    yield tag


def cpu_seconds():
    return time.process_time() + sum(os.times()[2:4])


def main(peer, path):
    job = json.loads(Path(path).read_text())
    with tempfile.TemporaryDirectory() as scratch:
        # A peer yields once when it has started, and its tagging function once it has trained.
        steps = {"annif": annif, "napkinxc": napkinxc, "fasttext": fasttext}[peer](job, Path(scratch))
        next(steps)
        start = cpu_seconds()
        tag = next(steps)
        result = {"training": cpu_seconds() - start, "sets": {}}
        tag([text for text, _ in job["history"][:32]])
        for name, texts in job["sets"].items():
            start = cpu_seconds()
            rankings = tag(texts)
            result["sets"][name] = {"seconds": cpu_seconds() - start, "rankings": list(rankings)}
    Path(path).with_suffix(".result").write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
