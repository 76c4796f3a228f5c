"""Section 5.6: run time and parameters."""

from tagstream_training.experiments.page import Page


def cost(page: Page) -> None:
    page.heading(2, "Run time and parameters")
    page.say(
        "CPU-seconds, to train once until the early stop and to rank all the test questions. They leave out what "
        "methods share: the encoder, word2vec, node2vec and inferring the tag graph. Parameters are those that train."
    )
    for outcome in page.outcomes:
        page.heading(3, outcome.title)
        methods = [*page.paper.baselines, page.paper.model]
        page.figures(outcome, methods, ["training_seconds", "testing_seconds", "parameters"])
