"""Sections 5.9 and 5.10: what TRMFG and the baselines of table 8 suggest for the same questions."""

from tagstream_training.experiments.methods.gnns import APPNP, GCN, HGT
from tagstream_training.experiments.methods.here import HERE
from tagstream_training.experiments.page import Page


def cases(page: Page) -> None:
    page.heading(2, "Case studies")
    page.say("Examples here and below are drawn by the seed. A tick marks a true tag.")
    for outcome in page.outcomes:
        page.heading(3, outcome.title)
        for probe in ("test", "one_given"):
            if probe in outcome.task.probes:
                page.examples(outcome, probe, [page.paper.model, GCN, APPNP, HGT, HERE])
