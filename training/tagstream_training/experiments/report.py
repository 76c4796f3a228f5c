"""From the runs in a folder to its tables, plots and results.json."""

import json
from pathlib import Path
from typing import Any

from tagstream_training.experiments.outcome import Outcome
from tagstream_training.experiments.page import Page
from tagstream_training.experiments.papers import PAPERS
from tagstream_training.experiments.runs import Runs
from tagstream_training.experiments.studies.ablations import ablations
from tagstream_training.experiments.studies.authors import authors
from tagstream_training.experiments.studies.cases import cases
from tagstream_training.experiments.studies.comparison import comparison
from tagstream_training.experiments.studies.convergence import convergence
from tagstream_training.experiments.studies.correction import correction
from tagstream_training.experiments.studies.cost import cost
from tagstream_training.experiments.studies.facets import facets
from tagstream_training.experiments.studies.polysemy import polysemy
from tagstream_training.experiments.studies.routing import routing
from tagstream_training.experiments.studies.significance import significance

STUDIES = {
    "trmfg": (comparison, significance, ablations, cost, convergence, facets, cases, routing, polysemy, correction),
    "deeptagrec": (comparison, authors, cost, convergence),
}


def write_report(out: Path) -> None:
    """It covers every site and paper that has run into `out`, so that sites of different sizes can be compared."""
    results: list[dict[str, Any]] = []
    for paper in PAPERS.values():
        outcomes = [
            Outcome(runs.task(split), runs.setup().sizes, finished)
            for runs in Runs.under(out, paper.name)
            for split in paper.splits
            if (finished := runs.finished(split))
        ]
        if not outcomes:
            continue
        page = Page(paper, outcomes, out)
        page.heading(1, f"{paper.model.name}'s experiments")
        page.say(
            "A figure is the mean over the seeds, and ± is their standard deviation. "
            "A difference has its 95% interval over the test questions in brackets."
        )
        for study in STUDIES[paper.name]:
            study(page)
        (out / f"{paper.name}.md").write_text("\n\n".join(page.blocks) + "\n", encoding="utf-8")
        results += page.results.values()
    (out / "results.json").write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
