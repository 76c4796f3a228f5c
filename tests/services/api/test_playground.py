import copy
import re

import pytest
from playwright.sync_api import expect

from tests.fixtures.browser import MARKUP, PHONE, TROUBLES, at_both_widths, overflows, troubled

TITLE = "Why does my back tube keep going flat?"
LONG = "w" * 200


def settled(page):
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")


def ask(page, api, title=TITLE):
    page.goto(api.url)
    page.get_by_label("Title").fill(title)
    settled(page)


def shown(page):
    rows = page.locator("#suggestions li")
    return list(zip(rows.locator(".name").all_inner_texts(), rows.locator(".score").all_inner_texts(), strict=True))


def assert_shows(page, tagger, **question):
    settled(page)
    tags = tagger.tag({"title": TITLE, "top_k": 6} | question).tags
    assert [name for name, _ in shown(page)] == [tag.name for tag in tags]
    percents = [int(score.strip("<>%")) for _, score in shown(page)]
    assert percents == pytest.approx([100 * tag.score for tag in tags], abs=1)


def test_typing_shows_the_models_tags_and_reasons(page, api, tagger):
    page.goto(api.url)
    expect(page.locator("#empty")).to_contain_text("Type a question")
    expect(page.locator("#model")).to_contain_text(tagger.version)
    page.keyboard.type(TITLE, delay=10)
    assert_shows(page, tagger)

    best, row = tagger.tag(TITLE, explain=True).tags[0], page.locator("#suggestions li").first
    assert row.locator("q").all_inner_texts() == best.reasons.phrases
    assert "flat" in " ".join(row.locator("q mark").all_inner_texts())
    assert row.locator(".facet b").inner_text() == ", ".join(best.reasons.facet_tags)
    assert ("auto-apply" in row.inner_text()) == best.auto_apply
    assert "flat" in " ".join(page.locator(".title mark").all_inner_texts())
    assert page.locator(".title .mirror").text_content() == TITLE + " "
    assert "like questions" not in row.inner_text()
    assert all(url.startswith(f"{api.url}/") for url in page.requested)


def test_accepting_and_rejecting_change_the_rest(page, api, tagger):
    ask(page, api)
    (first, _), (second, _), *_ = before = shown(page)
    page.get_by_role("button", name=f"Accept {first}", exact=True).click()
    assert_shows(page, tagger, tags=[first])
    assert any(re.match("[▲▼]", text) for text in page.locator(".change").all_inner_texts())
    page.get_by_role("button", name=f"Reject {second}", exact=True).click()
    assert_shows(page, tagger, tags=[first], rejected_tags=[second])
    page.get_by_role("button", name=f"Restore {second}").click()
    page.get_by_role("button", name=f"Remove {first}").click()
    settled(page)
    assert shown(page) == before
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("#empty")).to_be_visible()


def test_the_keyboard_is_enough(page, api, tagger):
    ask(page, api)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Body")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.type("tyres\n")
    expect(page.locator("#given")).to_have_text("tires")
    assert_shows(page, tagger, tags=["tires"])

    second = shown(page)[1][0]
    for key in ("Tab", "ArrowDown", "r"):
        page.keyboard.press(key)
    assert_shows(page, tagger, tags=["tires"], rejected_tags=[second])
    expect(page.locator("#suggestions .name").nth(1)).to_be_focused()
    first = shown(page)[0][0]
    for key in ("ArrowUp", "a"):
        page.keyboard.press(key)
    assert_shows(page, tagger, tags=["tires", first], rejected_tags=[second])


def test_the_graph_can_be_walked(page, api):
    ask(page, api)
    expect(page.locator(".centre")).to_have_text("punctures")
    page.get_by_label("Parents").get_by_role("button", name="tires").click()
    expect(page.locator(".centre")).to_have_text("tires")
    expect(page.locator(".centre")).to_be_focused()
    expect(page.get_by_label("Parents")).to_contain_text("wheels")
    expect(page.get_by_label("Children")).to_contain_text("tubeless")
    expect(page.locator("#graph")).to_contain_text("Also known as tyres")


@at_both_widths
def test_markup_stays_text_and_long_names_fit(page, serve, tagger, size):
    entries = [
        {"name": MARKUP, "synonyms": ["punctures", "<b>old</b>"], "parents": [LONG], "description": "&lt;u&gt;flats"},
        {"name": LONG},
        *({"name": f"<i>{n}</i>", "parents": [MARKUP]} for n in range(6)),
    ]
    page.set_viewport_size(size)
    ask(page, serve(tagger.with_catalogue(entries)))
    page.locator("#suggestions").get_by_role("button", name=MARKUP, exact=True).click()
    expect(page.locator(".centre")).to_have_text(MARKUP)
    page.get_by_role("button", name="3 more").click()
    expect(page.get_by_label("Children").get_by_role("button")).to_have_count(6)
    assert "<u>flats Also known as <b>old</b>" in page.locator("#graph").inner_text()
    assert not overflows(page)

    page.get_by_role("button", name=f"Accept {MARKUP}").click()
    page.get_by_label("Title", exact=True).fill(f"{TITLE} {MARKUP}")
    page.get_by_label("Body").fill(f"{MARKUP} {LONG}")
    page.get_by_placeholder("Add a tag").fill("w" * 9)
    page.locator("#matches").get_by_role("button", name=LONG).click()
    settled(page)
    page.get_by_text("The request and its answer").click()
    assert page.locator("#given .name").all_inner_texts() == [MARKUP, LONG]
    assert page.locator("img, u").count() == 0
    assert page.title() == "tagstream playground"
    assert not overflows(page)


def test_a_tag_goes_from_the_search_to_the_graph_and_from_the_graph_to_the_question(page, serve, tagger):
    ask(page, serve(tagger.with_catalogue([{"name": "red-light"}, {"name": "red-lights-law", "parents": ["tires"]}])))
    page.get_by_placeholder("Add a tag").fill("red light")
    expect(page.locator("#matches button")).to_have_text(["red-light", "red-lights-law"])
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    page.locator("#given").get_by_role("button", name="red-lights-law", exact=True).click()
    expect(page.locator(".centre")).to_have_text("red-lights-law")
    page.get_by_label("Parents").get_by_role("button", name="tires").click()
    expect(page.locator(".centre")).to_have_text("tires")
    page.get_by_role("button", name="Add this tag").click()
    expect(page.locator("#given .name")).to_have_text(["red-lights-law", "tires"])


def test_a_double_click_decides_one_tag_and_back_keeps_it(page, api):
    ask(page, api)
    first = shown(page)[0][0]
    page.locator(".accept").first.dblclick(delay=30)
    settled(page)
    page.goto(f"{api.url}/healthz")
    page.go_back()
    page.reload()
    expect(page.locator("#given .name")).to_have_text([first])
    expect(page.get_by_label("Title")).to_have_value(TITLE)


def test_the_sites_limit_is_shown_and_kept(page, api):
    ask(page, api)
    for count in range(1, 6):
        page.locator(".accept").first.click()
        expect(page.locator("#room")).to_have_text(f"{count} of 5")
        settled(page)
    expect(page.locator(".accept").first).to_be_disabled()
    page.get_by_placeholder("Add a tag").press_sequentially("locks\n")
    expect(page.get_by_role("alert")).to_contain_text("may have 5 tags")


def test_a_phone_shows_the_best_tags_beside_the_text(page, api):
    page.set_viewport_size(PHONE | {"height": 380})
    ask(page, api)
    page.get_by_label("Body").fill("It is flat by noon.\n" * 12)
    page.get_by_placeholder("Add a tag").scroll_into_view_if_needed()
    expect(page.locator("#peek").get_by_role("button", name="Add punctures")).to_be_in_viewport()


@at_both_widths
@pytest.mark.parametrize("trouble", TROUBLES)
def test_an_earlier_questions_tags_do_not_outstay_a_server_in_trouble(page, api, tagger, size, trouble):
    page.set_viewport_size(size)
    ask(page, api, "Which lock is best?")
    with troubled(page, "v1/suggest", trouble):
        page.get_by_label("Title").fill(TITLE[:-1])
        expect(page.locator("#suggestions li, #peek button")).to_have_count(0)
        expect(page.locator("#empty")).to_contain_text("server")
    page.get_by_label("Title").fill(TITLE)
    assert_shows(page, tagger)
    expect(page.locator("#problem")).to_be_hidden()


def test_it_says_when_a_question_is_off_topic(page, serve, tagger):
    def tag_embedded(embedded, **options):
        pairs = zip(embedded, tagger.tag_embedded(embedded, **options), strict=True)
        return [answer.model_copy(update={"off_topic": "tax" in item.question.title}) for item, answer in pairs]

    judging = copy.copy(tagger)
    judging.tag_embedded = tag_embedded
    ask(page, serve(judging), "How do I file a tax return?")
    notice = page.get_by_text("This question is unlike the site's")
    expect(notice).to_be_visible()
    assert shown(page)
    page.get_by_label("Title").fill(TITLE)
    expect(notice).to_be_hidden()


def test_it_asks_for_the_token(page, serve, tagger):
    page.goto(serve(tagger, token="right").url)
    token = page.get_by_label("This server needs its token")
    expect(token).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.get_by_role("alert")).to_have_text("That token was refused.")
    page.keyboard.type("right\n")
    page.keyboard.insert_text(TITLE)
    assert_shows(page, tagger)
    expect(token).to_be_hidden()
    assert not any("right" in url for url in page.requested)


def test_it_waits_for_a_model_and_follows_a_swap(page, serve, tagger):
    api = serve(None)
    page.goto(api.url)
    page.get_by_label("Title").fill(TITLE)
    expect(page.get_by_role("alert")).to_contain_text("no model is loaded yet")
    api.live.swap(tagger, tagger.version)
    assert_shows(page, tagger)
    expect(page.locator("#problem")).to_be_hidden()

    newer = copy.copy(tagger)
    newer.version, newer.manifest = "newer", tagger.manifest.model_copy(update={"version": "newer"})
    api.live.swap(newer, newer.version)
    page.keyboard.type("?")
    expect(page.locator("#model")).to_contain_text("model newer")


def test_a_browser_lets_only_a_listed_site_call(page, api, serve, tagger):
    call = """url => fetch(url + '/v1/suggest', {method: 'POST', headers: {'Content-Type': 'application/json'},
        body: '{}'}).then(response => response.status, () => 'blocked')"""
    # Any page of another origin will do for the site's.
    page.goto(f"{api.url}/healthz")
    assert page.evaluate(call, serve(tagger, origins=(api.url,)).url) == 200
    assert page.evaluate(call, serve(tagger).url) == "blocked"
