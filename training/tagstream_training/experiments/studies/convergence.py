"""Section 5.7: the loss and nDCG@5, epoch by epoch."""

import numpy as np

from tagstream_training.experiments.page import Page


def convergence(page: Page) -> None:
    model = page.paper.model.name
    outcomes = [outcome for outcome in page.outcomes if model in outcome.runs]
    if not outcomes:
        return
    page.heading(2, f"Convergence of {model}")
    page.say("The table is of the first seed, and the plot has a line a seed. nDCG@5 is on the validation data.")
    rows = []
    for outcome in outcomes:
        loss, ndcg = np.array(outcome.runs[model][0].curve).T
        best = int(ndcg.argmax())
        steps = (" → ".join(f"{values[epoch]:.3f}" for epoch in (0, best, -1)) for values in (loss, ndcg))
        rows.append([outcome.title, str(len(loss)), str(best + 1), *steps])
    page.table(["site", "epochs", "best epoch", "loss: first, best, last", "nDCG@5: first, best, last"], rows)

    with page.plot("convergence", 9, 3.2) as figure:
        plots = figure.subplots(1, 2, sharex=True)
        for colour, outcome in enumerate(outcomes):
            for place, run in enumerate(outcome.runs[model]):
                for axes, values in zip(plots, np.array(run.curve).T, strict=True):
                    label = None if place else outcome.title
                    axes.plot(np.arange(len(values)) + 1, values, f"C{colour}", label=label)
        for axes, name in zip(plots, ("training loss", "validation nDCG@5"), strict=True):
            axes.set(xlabel="epoch", ylabel=name)
        plots[0].legend()
