"""Section 5.12: telling apart two tags that one word of the question could mean."""

from tagstream_training.experiments.page import Page

METRIC = "shared_word/precision@1"


def polysemy(page: Page) -> None:
    page.heading(2, "Polysemy")
    page.say(
        "The paper's tags name their senses, as in Apple (fruit). The nearest test on any site is a choice between "
        "two tags whose names share a word of the question, where it carries only one. Chance is 0.5."
    )
    for outcome in page.split_by("date"):
        count = len(outcome.task.probes["shared_word"].truth)
        page.heading(3, f"{outcome.title}: {count} questions")
        if count:
            page.figures(outcome, [*page.paper.baselines, page.paper.model], [METRIC], against=[METRIC])
            page.examples(outcome, "shared_word", [page.paper.model])
