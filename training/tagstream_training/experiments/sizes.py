"""All that decides a run beside the site, the method and the seed. Importing this needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    # Only the newest so many; None is all.
    questions: int | None = None
    # Every method reads this much of a question, title first.
    words: int = 64
    width: int = 128
    epochs: int = 30
    batch: int = 256
    # How many settings each method may try on the validation data.
    trials: int = 2
    # None is the paper preset's.
    encoder: str | None = None
    # A file in word2vec's format. None trains vectors of `word_width` on the site.
    word_vectors: str | None = None
    word_width: int = 100
    # Draws the split by edge, the given and the wrong tags, and the examples.
    seed: int = 0


# What a CPU affords. The papers' own sizes are in docs/papers.md.
SIZES = {"trmfg": Sizes(), "deeptagrec": Sizes(batch=64)}
QUICK = {"words": 48, "epochs": 20, "trials": 1}
MOST_TRIALS = 3
SEEDS = 3
