"""A synthetic site of any size, with a long tail of tags and planted structure.

Tags form a DAG, and a tag's meaning is its parents' plus its own. A question takes a tag by Zipf's law, often one of
that tag's parents, and at times an unrelated tag. Its words and its vector are noisy mixtures of theirs. Names are
made-up words that no question mentions, so a tag can be found only through its examples and its place in the graph.
"""

import numpy as np

from tagstream import CatalogueEntry, Decision
from tagstream.compute.arrays import unit

TAGS, EDGES, QUESTIONS = 73_285, 133_522, 500_000
WIDTH, ROOTS, WORDS, LENGTH = 384, 30, 60_000, 24


class SyntheticSite:
    def __init__(self, share, seed=0):
        self._random = random = np.random.default_rng(seed)
        count = round(TAGS * share)
        self.names = [f"t{tag:05}x" for tag in range(count)]
        self.parents = [[] if tag < ROOTS else [int(random.integers(max(ROOTS, tag // 6)))] for tag in range(count)]
        missing = round(EDGES * share) - (count - ROOTS)
        while missing:
            # A further parent is a near neighbour of the first.
            own = self.parents[tag := int(random.integers(2 * ROOTS, count))]
            if (other := max(0, own[0] + int(random.integers(-3, 4)))) not in own:
                own.append(other)
                missing -= 1
        self._meanings = self._noise(count)
        for tag in range(ROOTS, count):
            mixed = self._meanings[self.parents[tag][0]] + 0.8 * self._meanings[tag]
            self._meanings[tag] = mixed / np.linalg.norm(mixed)
        self._words = random.integers(WORDS // 20, WORDS, (count, 6))
        self.tag_vectors = unit(self._meanings + self._noise(count))

    def _noise(self, count):
        return self._random.standard_normal((count, WIDTH), np.float32) / np.float32(WIDTH**0.5)

    def _zipf(self, count, size):
        chances = 1 / (np.arange(count) + 20)
        return self._random.choice(count, size, p=chances / chances.sum())

    @property
    def catalogue(self):
        parents = ([self.names[parent] for parent in own] for own in self.parents)
        return [CatalogueEntry(name=name, parents=own) for name, own in zip(self.names, parents, strict=True)]

    def questions(self, count, prefix):
        """Decisions, and their vectors."""
        random, decisions, vectors = self._random, [], np.empty((count, WIDTH), np.float32)
        for start in range(0, count, 10_000):
            size = min(10_000, count - start)
            block, common = 2.5 * self._noise(size), self._zipf(WORDS, (size, LENGTH))
            for row, (first, other) in enumerate(self._zipf(len(self.names), (size, 2)).tolist()):
                tags = [first, *(parent for parent in self.parents[first] if random.random() < 0.5)]
                tags = list(dict.fromkeys(tags + [other] * (random.random() < 0.4)))
                block[row] += self._meanings[tags].sum(0) / len(tags) ** 0.5
                topical = self._words[tags].ravel()
                words = random.permutation([*common[row], *topical[random.random(len(topical)) < 0.15]]).tolist()
                title, body = (" ".join(f"w{word}" for word in part) for part in (words[:10], words[10:]))
                names = [self.names[tag] for tag in tags]
                decisions.append(Decision(id=f"{prefix}{start + row}", title=title, body=body, tags=names))
            vectors[start : start + size] = unit(block)
        return decisions, vectors
