"""Questions to vectors: the transformer reads a question's lead, and the token table all of it."""

import copy
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from tagstream.compute.arrays import Array, unit
from tagstream.compute.runtime import Runtime
from tagstream.encoding.info import EncoderInfo
from tagstream.encoding.token_table import TABLE_FILES, TokenTable
from tagstream.encoding.transformer import GRAPH_FILES, Transformer
from tagstream.events import Question
from tagstream.text.boilerplate import line_hash
from tagstream.text.cleaning import clean
from tagstream.text.prose import Lines
from tagstream.text.vague import is_vague

# Tokenizing a whole body would cost more than encoding its start.
CHARS_A_TOKEN = 8
# Where a second view's files lie, and its weight beside the first's 1.
SECOND_VIEW, SECOND_VIEW_WEIGHT = "second-view/", 0.5


class Embedded(NamedTuple):
    question: Question  # with its title and body cleaned
    vector: Array  # float16, of length 1
    fingerprint: str


def encoder_files(info: EncoderInfo) -> list[str]:
    own = ["tokenizer.json", *(GRAPH_FILES if info.max_tokens else ()), *(TABLE_FILES if info.table_tokens else ())]
    second = encoder_files(info.second_view) if info.second_view else []
    return own + [SECOND_VIEW + name for name in second]


def prompt_tokens(tokenizer: Tokenizer, prompt: str) -> list[int]:
    # A last space belongs to the word that follows.
    return list(tokenizer.encode(prompt.rstrip(), add_special_tokens=False).ids)


def copy_encoder(source: Path, info: EncoderInfo, target: Path) -> None:
    for name in encoder_files(info):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


class Encoder:
    def __init__(self, folder: Path, info: EncoderInfo, runtime: Runtime) -> None:
        self.folder = folder
        self.info = info
        self.runtime = runtime
        self.fingerprint = info.fingerprint
        self.width = info.width
        self.provider = runtime.provider
        self.precision = runtime.precision
        self._boilerplate = frozenset(info.boilerplate)
        # Kept alive, so that the next site finds it too.
        self._lender: Encoder | None = None
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # `<s>` and `<mask>` in a question are text.
        self._tokenizer.encode_special_tokens = True
        self.prompt_length = len(prompt_tokens(self._tokenizer, info.prompt))
        self.transformer = Transformer(folder, info.own_width, runtime) if info.max_tokens else None
        self.table = TokenTable(folder, self._tokenizer, info.table_tokens) if info.table_tokens else None
        self.second_view = Encoder(folder / SECOND_VIEW, info.second_view, runtime) if info.second_view else None

    def for_site(self, folder: Path, info: EncoderInfo) -> "Encoder":
        """The same tokenizer, graphs and table, with another site's boilerplate."""
        encoder = copy.copy(self)
        encoder.folder, encoder.info, encoder.fingerprint = folder, info, info.fingerprint
        encoder._boilerplate = frozenset(info.boilerplate)
        encoder._lender = self
        return encoder

    def embed(self, questions: Sequence[Question]) -> list[Embedded]:
        return self.embed_cleaned([clean(question) for question in questions])

    def embed_cleaned(self, questions: Sequence[Question]) -> list[Embedded]:
        vectors = self.encode([self.passage(question) for question in questions]).astype(np.float16)
        return [Embedded(q, vector, self.fingerprint) for q, vector in zip(questions, vectors, strict=True)]

    def passage(self, cleaned: Question) -> str:
        """All of a question that decides its vector: the title, a line break, and the start of the body."""
        title = "" if cleaned.body and is_vague(cleaned.title) else cleaned.title
        lines = Lines.parse(cleaned.body)
        prose, pasted = (" ".join(self._without_boilerplate(part)) for part in lines)
        if prose and self.info.pasted_chars is not None:
            pasted = pasted[: max(len(prose), self.info.pasted_chars)]
        body = f"{prose} {pasted}".strip()
        if not (title or body):
            body = " ".join(cleaned.body.split())
        chars = max(self.info.max_tokens, self.info.table_tokens) * CHARS_A_TOKEN
        return f"{title}\n{body}"[:chars]

    def _without_boilerplate(self, lines: list[str]) -> list[str]:
        return [line for line in lines if line_hash(line) not in self._boilerplate] if self._boilerplate else lines

    def encode(self, passages: Sequence[str]) -> Array:
        """A passage with no line break is a title."""
        own = self._own_view(passages)
        if not self.second_view:
            return own
        return unit(np.concatenate([own, SECOND_VIEW_WEIGHT * self.second_view.encode(passages)], axis=1))

    def _own_view(self, passages: Sequence[str]) -> Array:
        parts = [passage.partition("\n")[::2] for passage in passages]
        vectors = np.zeros((len(parts), self.info.own_width), np.float32)
        if self.transformer:
            vectors += unit(self.transformer.sums([self.lead(title, body) for title, body in parts]))
        if self.table:
            weights = self.info.table_weights if self.transformer else (1, 1)
            for weight, texts in zip(weights, zip(*parts, strict=True), strict=False):
                vectors += weight * unit(self.table.sums(texts))
        return unit(vectors) if self.table else vectors

    def lead(self, title: str, body: str) -> list[int]:
        """The transformer's tokens: the title, or where that is short or absent the start of the whole text."""
        least, most = self.info.least_tokens if title else self.info.max_tokens, self.info.max_tokens
        if title and least < most:
            tokens = self._tokens(title, most)
            if len(tokens) - self.prompt_length >= least or not body:
                return tokens
        return self._tokens(f"{title} {body}".strip(), least)

    def _tokens(self, text: str, most: int) -> list[int]:
        # A word is at least one token.
        words = text[: most * CHARS_A_TOKEN].split(" ")[:most]
        tokens: list[int] = self._tokenizer.encode(self.info.prompt + " ".join(words)).ids
        most += self.prompt_length
        return tokens if len(tokens) <= most else tokens[: most - 1] + tokens[-1:]
