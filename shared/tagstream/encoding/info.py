"""What a manifest says of its encoder. Importing this loads no runtime."""

from hashlib import sha256
from typing import Literal

from pydantic import BaseModel

PoolingMode = Literal["mean", "cls", "max"]


class EncoderInfo(BaseModel):
    name: str
    # The hub's commit. None for a folder, and in a model of release 0.1.0.
    revision: str | None = None
    fingerprint: str
    width: int
    # How the graphs make one vector of the tokens' states.
    pooling: PoolingMode = "mean"
    # The transformer reads it before every text, and it counts towards no bound.
    prompt: str = ""
    # The transformer reads the title, and then the body until it has the least. With 0 there is no transformer.
    least_tokens: int
    max_tokens: int
    # The token table reads so many of the title and of the body. With 0 there is no table.
    table_tokens: int
    # Of the table's vectors for the title and the body, beside the transformer's 1.
    table_weights: tuple[float, float] = (0.25, 0.75)
    # A log is long and says little, so it gets no more room than the prose has, or this. None gives it all.
    pasted_chars: int | None = None
    # It goes before a tag's name, which then lies among questions and not among dictionary words.
    tag_prompt: str = ""
    # Hashes of the site's lines that are not read.
    boilerplate: tuple[str, ...] = ()
    # Another encoder of the same passage. Its vector follows this one's, and `width` counts both.
    second_view: "EncoderInfo | None" = None

    @property
    def own_width(self) -> int:
        return self.width - (self.second_view.width if self.second_view else 0)

    @property
    def passage_fingerprint(self) -> str:
        """All that decides a passage's vector. Boilerplate decides only the passage, and follows the hyphen."""
        return self.fingerprint.partition("-")[0]

    def with_boilerplate(self, lines: tuple[str, ...]) -> "EncoderInfo":
        suffix = f"-{sha256(' '.join(lines).encode()).hexdigest()[:8]}" if lines else ""
        return self.model_copy(update={"boilerplate": lines, "fingerprint": self.passage_fingerprint + suffix})
