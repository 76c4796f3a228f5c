"""The main table: TRMFG's table 3, and DeepTagRec's tables 1 and 2."""

from tagstream_training.experiments.methods.reference import CHANCE
from tagstream_training.experiments.outcome import Outcome
from tagstream_training.experiments.page import Page, standing
from tagstream_training.settings import PRESETS


def comparison(page: Page) -> None:
    paper = page.paper
    methods = [CHANCE, *paper.baselines, paper.model]
    page.heading(2, "Comparison")
    page.table(["method", "what it is"], [[method.name, method.note] for method in paper.methods if method.note])
    page.say("seen/ and unseen/ count only the true tags that some training question carries, or that none does.")
    for outcome in page.outcomes:
        page.heading(3, outcome.title)
        page.say(_what_ran(outcome, paper.on_graph))
        page.figures(outcome, methods, [*paper.metrics, "seen/ndcg@5", "unseen/ndcg@5"], against=["ndcg@5"])
        tuned = [(method, outcome.runs[method.name][0]) for method in standing(outcome, methods) if method.setting]
        page.table(
            ["method", "setting", "chosen", "validation nDCG@5 of each value"],
            [
                [method.name, method.setting, f"{run.setting:g}", ", ".join(f"{v:g}: {n:.3f}" for v, n in run.trials)]
                for method, run in tuned
            ],
        )

    with page.plot("comparison", 8, 2.4 * len(page.outcomes)) as figure:
        for outcome, axes in zip(page.outcomes, figure.subplots(len(page.outcomes), squeeze=False)[:, 0], strict=True):
            names = [method.name for method in standing(outcome, methods)]
            seeds = [outcome.values(name, "ndcg@5").mean(1) for name in names]
            colours = ["C1" if name == paper.model.name else "C0" for name in names]
            axes.bar(names, [values.mean() for values in seeds], color=colours)
            for name, values in zip(names, seeds, strict=True):
                axes.plot([name] * len(values), values, "k.")
            axes.set(title=outcome.title, ylabel="nDCG@5, a dot a seed")


def _what_ran(outcome: Outcome, on_graph: bool) -> str:
    task, sizes = outcome.task, outcome.sizes
    part = f"The newest {sizes.questions:,} questions only. " if sizes.questions else ""
    words = f"from {sizes.word_vectors}" if sizes.word_vectors else f"of width {sizes.word_width}, trained on the site"
    text = (
        f"{part}{len(task.train):,} questions train, {len(task.validation.truth):,} validate and "
        f"{len(task.probes['test'].truth):,} test, with {len(task.tags):,} tags. Each method reads a question's first "
        f"{sizes.words} words, and has {sizes.trials} tries at its setting. Networks have width {sizes.width}, "
        f"batches of about {sizes.batch} at most, and up to {sizes.epochs} epochs. Word vectors are {words}."
    )
    if not on_graph:
        return text
    graph = "the catalogue's" if any(tag.parents for tag in task.tags) else "inferred, from the training edges alone"
    return f"{text} The encoder is {sizes.encoder or PRESETS['paper'].encoder}. The tag graph is {graph}."
