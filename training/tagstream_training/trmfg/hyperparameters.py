"""TRMFG's size and optimiser. Importing this needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Network:
    width: int = 256
    layers: int = 2
    facets: int = 4
    heads: int = 4
    # Beyond this many tags in use, each batch samples so many as its negatives.
    negatives: int = 2048
    batch: int = 256
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    dropout: float = 0.3
    max_epochs: int = 30


PAPER = Network()
