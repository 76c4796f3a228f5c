"""What DeepTagRec's author vector adds to its content, by either fusion."""

from tagstream_training.experiments.page import Page


def authors(page: Page) -> None:
    paper, compared = page.paper, ["ndcg@5", "known_author/ndcg@5"]
    page.heading(2, "The author")
    page.say("Variants take DeepTagRec's learning rate. known_author/ is of authors who have a training question.")
    for outcome in page.outcomes:
        known, asked = (len(outcome.task.probes[probe].truth) for probe in ("known_author", "test"))
        page.heading(3, f"{outcome.title}: {known} of {asked} test questions have a known author")
        page.figures(outcome, [*paper.variants, paper.model], [*paper.metrics, compared[1]], against=compared)
