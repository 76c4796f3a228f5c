"""`tagstream evaluate --report`, read in a browser."""

import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tagstream import Policy, Question
from tagstream.readers import read_decisions
from tagstream_training.evaluation.evaluate import evaluate
from tagstream_training.evaluation.report import render_report
from tests.fixtures.browser import MARKUP, PHONE, overflows
from tests.fixtures.models import SAMPLE
from tests.fixtures.services import TAGSTREAM

LONG = "w" * 200
WITHOUT_TORCH = """
import sys
from tagstream_services.cli import main
main(standalone_mode=False)
assert "torch" not in sys.modules
"""
TITLE = "Why does my back tube keep going flat?"


@pytest.fixture(scope="module")
def written(model, tmp_path_factory):
    """The report's URL, and the figures that the same run printed."""
    folder = tmp_path_factory.mktemp("report")
    marked = [
        {
            "id": f"<u>{n}",
            "title": f"{TITLE} {MARKUP}",
            "body": f"&lt;u&gt;{LONG} " + " ".join(f"{n}x{word}" for word in range(20)),
            "tags": [LONG],
        }
        for n in "123"
    ]
    (folder / "marked.jsonl").write_text("\n".join(map(json.dumps, marked)))
    (folder / "tags.jsonl").write_text(json.dumps({"name": MARKUP, "synonyms": ["punctures"]}))
    report = folder / "new" / "report.html"
    files = [SAMPLE / "questions.jsonl", folder / "marked.jsonl", "--tags", folder / "tags.jsonl"]
    command = [sys.executable, "-c", WITHOUT_TORCH, "evaluate", "--model", model, *files, "--json", "--report", report]
    return report.as_uri(), json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def test_it_shows_the_commands_figures_from_one_file(page, written):
    url, figures = written
    page.goto(url)
    for tile, metric in enumerate(("ndcg@5", "precision@1", "recall@5")):
        shown = page.locator("#headline section").nth(tile).locator(".bars .number").all_inner_texts()
        assert shown == [f"{figures[group][metric]:.3f}" for group in ("all", "popularity")]
    expect(page.locator("#calibration b")).to_have_text(f"{figures['calibration_error']:.3f}")
    expect(page.locator("#frequency tbody tr").first).to_contain_text(f"{figures['unseen']['recall@5']:.3f}")
    # Where every applied tag is right, the line has no height.
    assert page.locator("#auto-apply polyline").bounding_box()["width"] > 20
    assert page.locator("#calibration circle").count() == page.locator("#calibration tbody tr").count() > 1
    assert page.locator("#examples li").count() == 12
    expect(page.locator("#tested")).to_contain_text("questions.jsonl, marked.jsonl")
    assert page.requested == [url]


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 800}], ids=["phone", "desktop"])
def test_markup_stays_text_and_long_names_fit(page, written, size):
    page.set_viewport_size(size)
    page.goto(written[0])
    assert page.locator("#confused tbody tr").first.locator(".tag").all_inner_texts() == [LONG, MARKUP]
    expect(page.locator("#weakest tbody tr").first).to_contain_text("unknown tag")
    assert f"{TITLE} {MARKUP}" in page.locator("#examples h4").all_inner_texts()
    assert page.locator("img, u, script").count() == 0
    assert not overflows(page)


def test_a_small_sample_gets_an_interval_and_a_warning(page, written):
    url, figures = written
    page.goto(url)
    auto = figures["auto_apply"]
    expect(page.locator("#headline section").last).to_contain_text("{:.2f} to {:.2f}".format(*auto["interval"]))
    expect(page.locator(".notice")).to_contain_text("Too few tags were applied")
    counts = [text.split(" of ") for text in page.locator("#applied-tags td.number").all_inner_texts()]
    right, applied = (sum(map(int, column)) for column in zip(*counts, strict=True))
    assert (applied, right / applied) == (auto["tags"], auto["precision"])
    assert page.locator("#mistakes li").count() == applied - right


def test_printing_keeps_the_tables_even_if_they_were_folded(page, written):
    page.goto(written[0])
    page.locator("#calibration summary").click()
    expect(page.locator("#calibration table")).to_be_hidden()
    folded = page.locator("#calibration details").bounding_box()["height"]
    page.emulate_media(media="print")
    assert page.locator("#calibration details").bounding_box()["height"] > 3 * folded
    expect(page.locator("#auto-apply table")).to_be_visible()


def test_every_link_leads_to_a_section(page, written):
    page.goto(written[0])
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1


def test_it_warns_of_questions_that_the_model_has_seen(page, tagger):
    seen = list(read_decisions([SAMPLE / "history.jsonl"]))[:5]
    page.set_content(render_report(evaluate(tagger, seen), tagger.manifest, ["history.jsonl"]))
    expect(page.locator(".notice").first).to_contain_text("trained on all 5 of these")


def test_it_names_the_dates_and_the_mistakes(page, tagger):
    asked = [
        Question(title="Best way to clean and lube a filthy chain", tags=["winter"], created_at="2024-03-01"),
        Question(title=TITLE, tags=["punctures"], created_at="2024-02-01"),
    ]
    page.set_content(render_report(evaluate(tagger, asked), tagger.manifest, [MARKUP]))
    expect(page.locator("#tested")).to_contain_text("from 2024-02-01 to 2024-03-01")
    expect(page.locator("#tested bdi")).to_have_text(MARKUP)
    assert page.locator("#mistakes .tag").all_inner_texts() == ["chain", "winter"]


@pytest.mark.parametrize("title", ["", "Chain slips"])
def test_one_question_and_nothing_applied(page, tagger, title):
    cautious = tagger.with_policy(Policy(suspended=frozenset(tagger.vocabulary.names)))
    page.set_content(render_report(evaluate(cautious, [Question(title=title, tags=["chain"])]), tagger.manifest, ["a"]))
    expect(page.locator("#headline")).to_contain_text("No tag was applied")
    assert page.locator("#examples li").count() == 1
    assert "nan" not in page.locator("main").inner_text().split()


def test_it_never_takes_the_place_of_a_file_of_questions(model, tmp_path):
    (file := tmp_path / "questions.jsonl").write_text("precious")
    command = [*TAGSTREAM, "evaluate", "--model", model, "--report", file, SAMPLE / "questions.jsonl"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, file.read_text()) == (2, "precious")
    assert "is not an .html file" in run.stderr
