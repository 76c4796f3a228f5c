"""Section 5.8: quality, and the tags retrieved a question, by the number of facets."""

from tagstream_training.experiments.methods.trmfg import FACETS, RETRIEVED_SHARE
from tagstream_training.experiments.page import Page


def facets(page: Page) -> None:
    outcomes = [outcome for outcome in page.split_by("edge") if page.paper.model.name in outcome.runs]
    if not outcomes:
        return
    page.heading(2, "Facets")
    page.say(
        f"A question retrieves the tags that have {RETRIEVED_SHARE:g} of the softmax of one of its facets. "
        "retrieved counts them, and retrieved_right the true ones among them."
    )
    for outcome in outcomes:
        page.heading(3, outcome.title)
        page.figures(outcome, FACETS.values(), ["ndcg@5", "retrieved", "retrieved_right"], against=["ndcg@5"])
    with page.plot("facets", 9, 3.2) as figure:
        labels = {"ndcg@5": "nDCG@5", "retrieved": "tags retrieved a question"}
        for (metric, label), axes in zip(labels.items(), figure.subplots(1, 2), strict=True):
            for outcome in outcomes:
                ran = {count: method.name for count, method in FACETS.items() if method.name in outcome.runs}
                means = [outcome.values(name, metric).mean() for name in ran.values()]
                axes.plot(list(ran), means, "o-", label=outcome.task.site)
            axes.set(xlabel="facets", ylabel=label, xticks=list(FACETS))
        axes.legend()
