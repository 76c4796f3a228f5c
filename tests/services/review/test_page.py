import pytest
from playwright.sync_api import expect

from tests.fixtures.browser import MARKUP, TROUBLES, at_both_widths, overflows, troubled


@pytest.fixture
def signed_in(page, reviewing, in_folder):
    page.goto(f"{reviewing(in_folder).url}/review")
    for token in ("asker", "admin"):
        expect(page.get_by_label("Reviewing needs the admin token")).to_be_focused()
        page.keyboard.type(f"{token}\n")
        if token == "asker":
            expect(page.get_by_role("alert")).to_have_text("That token was refused.")
    expect(page.locator("#item h2")).to_have_text(f"Add {MARKUP}?")
    return page


def press(page, key, heading):
    page.keyboard.press(key)
    expect(page.locator("#item")).to_contain_text(heading)
    expect(page.locator("#desk")).to_have_attribute("aria-busy", "false")


def told(site):
    return [(message.json["tag"], message.json["answer"]) for message in site.read("verdicts")]


@at_both_widths
def test_one_key_answers_and_one_undoes_and_markup_stays_text(signed_in, in_folder, size):
    page = signed_in
    page.set_viewport_size(size)
    expect(page.locator("#item h3")).to_have_text(f"Flat again {MARKUP}")
    assert not overflows(page)
    press(page, "a", "Add tires?")
    press(page, "r", "Nothing here needs a look")
    press(page, "u", "Add tires?")
    assert told(in_folder) == [(MARKUP, "accept"), ("tires", "reject"), ("tires", "undo")]

    page.get_by_role("button", name="Merges 1").click()
    expect(page.locator("#item h2")).to_have_text("Merge punctures into tires?")
    assert (page.locator("img, u").count(), page.title(), overflows(page)) == (0, "tagstream review", False)
    page.get_by_role("button", name=f"Undo {MARKUP}").click()
    expect(page.locator("#item h2")).to_have_text(f"Add {MARKUP}?")
    assert in_folder.read("decisions")[-1].json["tags"] == []


def test_a_double_click_answers_one_item(signed_in, in_folder):
    signed_in.get_by_role("button", name="Add it").dblclick(delay=150)
    press(signed_in, "s", "Add tires?")
    assert told(in_folder) == [(MARKUP, "accept")]


def test_a_question_that_changed_is_shown_again(signed_in, in_folder):
    in_folder.send("decisions", {"id": "1", "title": "Edited", "tags": []})
    press(signed_in, "a", "Edited")
    expect(signed_in.get_by_role("alert")).to_contain_text("Not saved: the question has changed")
    assert told(in_folder) == []
    press(signed_in, "r", "Add tires?")
    in_folder.send("decisions", {"id": "1", "title": "Edited again", "tags": []})
    press(signed_in, "u", "Edited again")
    expect(signed_in.locator("#done")).to_be_hidden()


@at_both_widths
@pytest.mark.parametrize("trouble", TROUBLES)
def test_a_verdict_that_was_not_saved_does_not_look_saved(signed_in, in_folder, size, trouble):
    page = signed_in
    page.set_viewport_size(size)
    with troubled(page, "v1/verdicts", trouble):
        page.keyboard.press("a")
        expect(page.get_by_role("alert")).to_contain_text("Waiting" if trouble == "429" else "Try again")
        expect(page.locator("#item h2")).to_have_text(f"Add {MARKUP}?")
        expect(page.locator("#done")).to_be_hidden()
    # After a 429 it tries again by itself.
    press(page, "Shift" if trouble == "429" else "a", "Add tires?")
    assert told(in_folder) == [(MARKUP, "accept")]
