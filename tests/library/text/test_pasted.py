"""Logs, forms and images around a question."""

import base64
import random

import pytest

from tagstream import limits
from tagstream.events import Question
from tagstream.text import phrases
from tagstream.text.boilerplate import find_boilerplate, line_hash
from tagstream.text.cleaning import clean, clean_body
from tagstream.text.phrases import PHRASE_CHARS, clauses_of, phrases_with
from tagstream.text.prose import Lines
from tagstream.text.vague import is_vague

ASKED = "My chain skips on the small cogs, and only under load."
IMAGE = "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(600_000)).decode()
TRACEBACK = "Traceback (most recent call last):\n  # Read the whole file first\nOSError: no such file or directory"


def stack_trace(lines):
    names = ("".join(random.Random(line).choices("ghjklmnpq", k=9)) for line in range(lines))
    return "\n".join(f"    at org.example.{name}.run(Worker.java:12)" for name in names)


@pytest.mark.parametrize(
    "pasted",
    [
        pytest.param(f"```\n{stack_trace(300)}\n```", id="fenced"),
        pytest.param(f"<pre>{stack_trace(300)}</pre>", id="html"),
        pytest.param(f"```\n{stack_trace(10_000)}\n```", id="past the limit"),
        pytest.param(f"```\n{TRACEBACK}\n```", id="fenced words"),
        pytest.param(f"<PRE class=x><code>{TRACEBACK}</code></PRE>", id="html words"),
        pytest.param("2024-03-01 10:00:00 INFO the worker has started and is ready", id="log"),
        pytest.param("### Before you post\n\n- [x] I have searched the existing posts\n\n### Version", id="form"),
        pytest.param(f"![shot]({IMAGE})", id="markdown image"),
        pytest.param(f'<img src="{IMAGE}">', id="html image"),
    ],
)
@pytest.mark.parametrize("layout", ["{pasted}\n\n{asked}", "{asked}\n\n{pasted}"])
def test_the_prose_comes_first_wherever_it_stood(pasted, layout):
    cleaned = clean_body(layout.format(pasted=pasted, asked=ASKED))
    assert Lines.parse(cleaned).prose == [ASKED]
    assert len(cleaned) <= limits.BODY_CHARS


@pytest.mark.parametrize(
    "layout", ["{payload}\n\n{asked}", "![](data:image/png;base64,{payload})\n\n{asked}", "{payload}\n{asked}"]
)
@pytest.mark.parametrize("size", [570, 2000, 2001])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_wrapped_base64_is_dropped(layout, size, line_end):
    payload = base64.encodebytes(random.Random(0).randbytes(size)).decode().strip().replace("\n", line_end)
    assert clean_body(layout.format(payload=payload, asked=ASKED)) == ASKED


def test_a_short_question_comes_first_where_it_is_all_the_prose():
    assert clean_body(f"```\n{stack_trace(3)}\n```\n\nBest chain lube?").startswith("Best chain lube?\n\n")
    assert clean_body(f"Any ideas?\n\n{ASKED}").startswith(ASKED)


def test_an_indented_paragraph_is_prose():
    paragraph = f"{ASKED} It began after I had changed the cassette."
    assert clean_body(f"    {paragraph}\n\nThanks in advance for your help.").startswith(paragraph)


def test_a_clause_is_quoted_once():
    asked = "How long can I keep an imperial stout in my cellar before it goes bad?"
    assert len(phrases_with(["long", "stout", "bad"], clauses_of(asked, ""))) == 1


def test_prose_between_two_logs_is_kept():
    assert clean_body(f"{stack_trace(900)}\n\n{ASKED}\n\n{stack_trace(900)}").startswith(ASKED)


def test_a_line_that_repeats_but_for_its_numbers_is_kept_once():
    log = "\n".join(f"retry {n} of 500 at 0x{n * 7919:x}" for n in range(500))
    assert clean_body(log) == "retry 0 of 500 at 0x0"


@pytest.mark.parametrize(
    "prose",
    [
        ["The chain skips on the small cogs, and only under", "load."],
        ["Почему цепь проскакивает под нагрузкой?"],
        ["为什么我的链条在上坡时会跳齿？"],
        ["When I call shift(3) the chain skips, and I get E0308."],
    ],
)
def test_what_is_prose(prose):
    assert Lines.of(["let x = f(&y)[0];", "", *prose]) == (prose, ["let x = f(&y)[0];"])


@pytest.mark.parametrize(
    ("title", "vague"),
    [("Quick question, please help", True), ("URGENT!!!", True), ("Help with brakes", False), ("C++?", False)],
)
def test_vague_titles(title, vague):
    assert is_vague(title) == vague


def test_boilerplate_is_what_many_people_write():
    form, signature = "Please say what you expected in version {}.", "Sent by the keenest rider of the club."
    names = ["".join(random.Random(n).choices("ghjklmnpq", k=9)) for n in range(60)]
    asked = [
        Question(body=f"{form.format(n)}\n\n{name}\n\n{signature * (n < 30)}", author="keen" if n < 30 else name)
        for n, name in enumerate(names)
    ]
    assert find_boilerplate([clean(question) for question in asked]) == (line_hash(form.format(7)),)


def test_phrases_quote_the_clauses_that_hold_the_words():
    body = f"I ride to work. {ASKED} " + "It goes on " * 30 + "until the cassette is worn " + "and on " * 30
    first, second = phrases_with(["chain skips", "cassette"], clauses_of("Help", body))
    assert first == "My chain skips on the small cogs"
    assert "cassette" in second
    assert second in body
    assert len(second) <= PHRASE_CHARS
    assert phrases_with([], clauses_of("Help", body)) == []


@pytest.mark.parametrize("unit", ["a ", "中"])
def test_only_a_short_part_of_an_endless_clause_is_searched(unit, monkeypatch):
    searched = []
    monkeypatch.setattr(phrases, "_best_part", lambda clause, _: searched.append(clause) or unit)
    assert phrases_with([unit], clauses_of(unit * 1000, "")) == [unit]
    assert max(map(len, searched)) <= 201
