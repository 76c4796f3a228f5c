"""Section 5.5: TRMFG without each of its parts."""

from tagstream_training.experiments.methods.trmfg import ABLATIONS, DEPARTURES, TRMFG
from tagstream_training.experiments.page import Page


def ablations(page: Page) -> None:
    page.heading(2, "Ablations")
    page.say(
        "Variants take TRMFG's learning rate. Two are not the paper's: one leaves the tags to predict in the input "
        "graph, as the authors' code does, and one draws negatives only from tags with examples. one_given/ asks each "
        "test question with one of its tags, without which the tag-question relation has nothing to carry."
    )
    for outcome in page.outcomes:
        given = ["one_given/ndcg@5"] if "one_given" in outcome.task.probes else []
        page.heading(3, outcome.title)
        metrics = [*page.paper.metrics, "unseen/ndcg@5", *given]
        page.figures(outcome, [*ABLATIONS, *DEPARTURES, TRMFG], metrics, against=["ndcg@5", *given])
