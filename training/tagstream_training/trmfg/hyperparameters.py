"""TRMFG's size and optimiser. Importing this needs no torch."""

from dataclasses import dataclass

TAG_TO_QUESTION, PARENT_TO_CHILD, CHILD_TO_PARENT = RELATIONS = (0, 1, 2)
LEAST_EPOCHS = 2


@dataclass(frozen=True)
class Network:
    # None keeps the encoder's width, and tags then enter the graph as they are, with no projection.
    width: int | None = 256
    layers: int = 2
    facets: int = 4
    heads: int = 4
    # Those that carry messages.
    relations: tuple[int, ...] = RELATIONS
    # A free vector for each tag, beside that of its text.
    memory: bool = True

    # On a site with thousands of tags, each batch samples so many negatives. Its other questions' tags join them.
    negatives: int = 256
    # Each question draws so many of the batch's negatives. None takes them all.
    draws: int | None = None
    # Whether a tag with no example can be a negative, though nobody could have chosen it.
    unseen_negatives: bool = False
    # Were the targets among a question's edges, the network would learn to copy.
    hide_targets: bool = True

    batch: int = 512
    least_steps_an_epoch: int = 8
    learning_rate: float = 1e-3
    # Multiplies the learning rate after each epoch.
    gamma: float = 1.0
    weight_decay: float = 0.05
    # False makes the decay an L2 term of the loss.
    decoupled_decay: bool = True
    dropout: float = 0.4
    # Tags lose their edges now and then, so that the text alone can place a new tag.
    edge_dropout: float = 0.2
    # Keep the running mean of the weights, which is smoother than any one step's.
    averaged: bool = True
    max_epochs: int = 30
    patience: int = 2
    # Over all epochs.
    max_questions: int | None = None

    def most_epochs(self, questions: int) -> int:
        if self.max_questions is None:
            return self.max_epochs
        return min(self.max_epochs, max(LEAST_EPOCHS, self.max_questions // max(1, questions)))


# Beside the other evidence on a large history, where a longer training adds next to nothing to what that knows.
QUICK = Network(width=192, learning_rate=3e-3, patience=1, max_questions=280_000)

# Sections 4.3 and 5.2. The paper gives no number of epochs.
PAPER = Network(
    width=None,
    memory=False,
    negatives=2048,
    draws=100,
    unseen_negatives=True,
    batch=4000,
    least_steps_an_epoch=1,
    learning_rate=2e-3,
    gamma=0.99,
    weight_decay=1e-4,
    decoupled_decay=False,
    dropout=0.0,
    edge_dropout=0.0,
    averaged=False,
    max_epochs=200,
    patience=15,
)
