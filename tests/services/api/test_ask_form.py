"""The custom element, in a form that another origin serves."""

import json
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.fixtures.browser import MARKUP, TROUBLES, at_both_widths, overflows, troubled
from tests.fixtures.http import http_server

TITLE = "Why does my back tube keep going flat?"
FORM = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Ask</title>
<script type="module" src="{server}/static/ask.js"></script>
<form action="/asked">
  <label>Title <input name="subject"></label>
  <label>Body <textarea name="body"></textarea></label>
  <label>Tags <input name="tags"></label>
  <tagstream-suggestions title-field="subject"></tagstream-suggestions>
  <button>Post</button>
</form>"""


@pytest.fixture
def host():
    """The site's own server. Its form loads the element from `.server`."""
    site = SimpleNamespace()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Security-Policy", f"default-src 'self' {site.server}")
            self.end_headers()
            self.wfile.write(FORM.format(server=site.server).encode())

        def log_message(self, *_):
            pass

    with http_server(Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        yield site


def open_form(page, host, serve, tagger):
    host.server = serve(tagger, origins=(host.url,)).url
    page.goto(host.url)
    page.get_by_label("Title").fill(TITLE)


def posted(page):
    page.get_by_role("button", name="Post").click()
    page.wait_for_url("**/asked?*")
    return {name: value for name, (value,) in parse_qs(urlsplit(page.url).query).items()}


def test_a_tag_is_taken_by_keyboard_and_the_form_says_what_was_suggested(page, host, serve, tagger):
    open_form(page, host, serve, tagger)
    expect(page.get_by_role("status")).to_contain_text("Suggested tags: punctures")
    page.get_by_label("Tags", exact=True).focus()
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Add punctures")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".tagstream-tags")).to_have_attribute("aria-busy", "false")
    assert page.evaluate("document.activeElement !== document.body")
    others = page.locator(".tagstream-tag").all_inner_texts()
    fields = posted(page)
    assert (fields["tags"], fields["model_version"]) == ("punctures", tagger.version)
    assert json.loads(fields["suggested_tags"]) == ["punctures", *others]


def test_a_half_typed_tag_is_completed_and_a_typed_one_counts_as_suggested(page, host, serve, tagger):
    open_form(page, host, serve, tagger)
    page.locator("tagstream-suggestions").evaluate("node => node.setAttribute('separator', ', ')")
    tags = page.get_by_label("Tags", exact=True)
    tags.fill("tools,punc")
    page.get_by_role("button", name="Add punctures").click()
    expect(tags).to_have_value("tools, punctures")
    tags.fill("punctures")
    expect(page.locator(".tagstream-tags")).to_have_attribute("aria-busy", "false")
    assert json.loads(posted(page)["suggested_tags"])[0] == "punctures"


@at_both_widths
def test_markup_stays_text_and_a_name_with_spaces_stays_whole(page, host, serve, tagger, size):
    page.set_viewport_size(size)
    open_form(page, host, serve, tagger.with_catalogue([{"name": MARKUP, "synonyms": ["punctures"]}]))
    page.get_by_label("Tags", exact=True).fill("tools frame")
    page.get_by_label("Body").fill(MARKUP)
    expect(page.locator(".tagstream-tags")).to_have_attribute("aria-busy", "false")
    assert (page.locator("img, u").count(), page.title(), overflows(page)) == (0, "Ask", False)
    page.get_by_role("button", name=f"Add {MARKUP}").dblclick(delay=30)
    assert posted(page)["tags"] == f"tools,frame,{MARKUP},"


@at_both_widths
@pytest.mark.parametrize("trouble", TROUBLES)
def test_the_form_works_as_before_while_the_service_is_in_trouble(page, host, serve, tagger, size, trouble):
    page.set_viewport_size(size)
    open_form(page, host, serve, tagger)
    expect(page.get_by_role("button", name="Add punctures")).to_be_visible()
    with troubled(page, "v1/suggest", trouble):
        page.get_by_label("Title").fill("Which lock?")
        page.get_by_label("Tags", exact=True).fill("locks")
        expect(page.locator(".tagstream-tag")).to_have_count(0)
        assert posted(page) == {"subject": "Which lock?", "tags": "locks"}


def test_the_form_works_with_the_service_down(page, host, unused_port):
    host.server = f"http://127.0.0.1:{unused_port}"
    page.goto(host.url)
    page.get_by_label("Title").fill(TITLE)
    assert posted(page) == {"subject": TITLE}
