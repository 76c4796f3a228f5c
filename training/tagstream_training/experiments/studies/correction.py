"""Section 5.13: finding the right tags of a question that came with a wrong one."""

from tagstream_training.experiments.page import Page

METRICS = ("ndcg@5", "one_wrong/ndcg@5", "one_wrong/top_k_accuracy@5")


def correction(page: Page) -> None:
    page.heading(2, "Correcting wrong tags")
    page.say("one_wrong/ asks each test question with another question's tag. HERE and PROFIT read no given tags.")
    for outcome in page.split_by("date"):
        page.heading(3, outcome.title)
        page.figures(outcome, [*page.paper.baselines, page.paper.model], METRICS, against=[METRICS[1]])
        page.examples(outcome, "one_wrong", [page.paper.model])
