"""The exports of products other than Stack Exchange, with no option. The made-up ones are model-written."""

import json
import re

import pytest

from tagstream.errors import InputError
from tagstream.readers import read_catalogue, read_decisions
from tests.library.readers.exports import as_csv, as_lines, as_parquet, as_xlsx, as_zip, read

EXPORT, LAST_ROW, ANY_CSV = "Export drops the last row", ["bug", "good first issue"], "Seen with any CSV."
CASES = {
    "jira-summary.csv": [("SHOP-1", ["frontend"]), ("SHOP-2", ["billing"]), ("SHOP-3", [])],
    "jira-repeated-labels.csv": [("SHOP-1", ["frontend", "safari", "checkout"]), ("SHOP-2", ["billing"])],
    "escaped-tags.csv": [("1", ["ortografia", "apostrofo"]), ("2", ["plurale"])],
    "discourse-explorer.csv": [("77", ["rendering", "performance"]), ("78", [])],
    "discourse-latest.json": [("77", ["rendering"])],
    "discourse-topic.json": [("77", ["rendering", "performance"])],
    "zendesk.json": [("31", ["refund", "returns"])],
    "github-graphql.json": [("12", ["bug", "export"])],
    "github-rest.json": [("12", ["Type: Bug", "🐢 slow"])],
    "gh-cli.json": [("12", ["good first issue"])],
    "one-label-with-spaces.csv": [("1", ["bug"]), ("2", ["feature request"]), ("3", ["good first issue"])],
    "stacksample": [("80", ["sql", "sqlite"]), ("90", ["svn", "merge"])],
    "multi-hot.csv": [("1", ["Physics"]), ("2", ["Mathematics", "Statistics"])],
    "tilde.txt": [("1", ["plurale", "ortografia"])],
}


@pytest.fixture
def cases(shared):
    return shared / "cases/exports"


@pytest.mark.parametrize("name", CASES)
def test_each_case_has_its_ids_and_tags_and_no_warning(cases, told, name):
    questions = read(cases / name)
    assert [(q.id, q.tags) for q in questions] == CASES[name]
    assert all(q.title for q in questions)
    assert not [record for record in told.records if record.levelname == "WARNING"]


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("jira-summary.csv", "author", "User One"),
        ("escaped-tags.csv", "body", "<p>Serve l'apostrofo?</p>"),
        ("discourse-topic.json", "body", "<p>The frame rate never passes 60.</p>"),
        ("multi-hot.csv", "body", "We measure how they damp."),
        ("fasttext.txt", "title", "Why did my loaf not rise?"),
        ("fasttext.txt", "tags", ["bread", "yeast"]),
        ("annif.tsv", "tags", ["http://example.org/p1", "http://example.org/p2"]),
        *((name, "author", "user-a") for name in ("github-rest.json", "github-graphql.json", "gh-cli.json")),
    ],
)
def test_the_cases_other_fields(cases, name, field, value):
    assert getattr(read(cases / name)[0], field) == value


NAMED = [{"id": 5, "name": name} for name in LAST_ROW]
ISSUE = {"id": 4100, "number": 12, "title": EXPORT, "body": ANY_CSV, "labels": NAMED}
PULL = ISSUE | {"number": 13, "pull_request": {"url": "u", "merged_at": None}}
NODE = ISSUE | {"labels": {"edges": [{"node": label} for label in NAMED]}, "comments": {"nodes": [{"body": "Same"}]}}
PAGE = {"data": {"repository": {"name": "shop", "description": "A shop", "issues": {"edges": [{"node": NODE}]}}}}
PARAGRAPH = {"type": "paragraph", "content": [{"type": "text", "text": "Seen with "}, {"text": "any CSV."}]}
JIRA = {"summary": EXPORT, "description": ANY_CSV, "labels": LAST_ROW, "reporter": {"accountId": "a"}}
GITLAB = {"id": 4100, "iid": 12, "project_id": 3, "title": EXPORT, "description": ANY_CSV}
POST = {"id": 901, "topic_id": 12, "post_number": 1, "topic_title": EXPORT, "raw": ANY_CSV, "topic_tags": LAST_ROW}
PLAIN = {"id": 12, "title": EXPORT, "body": ANY_CSV}
TAGGED = PLAIN | {"tags": LAST_ROW}
DOCUMENTS = {
    "GraphQL's edges": PAGE,
    "GraphQL's pages": [PAGE],
    "GraphQL's search": {"data": {"search": {"nodes": [NODE | {"__typename": "PullRequest"}, NODE]}}},
    "gh's slurped pages": [[PULL], [ISSUE]],
    "GitHub's search": {"total_count": 2, "items": [ISSUE, PULL]},
    "Jira's REST": {"total": 1, "issues": [{"id": "4100", "key": "12", "fields": JIRA}]},
    "Jira's rich text": {
        "issues": [{"key": "12", "fields": JIRA | {"description": {"type": "doc", "content": [PARAGRAPH]}}}]
    },
    "one Jira issue": {"id": "4100", "key": "12", "fields": JIRA | {"subtasks": [{"fields": {"summary": "Part"}}]}},
    "GitLab's REST": [GITLAB | {"labels": LAST_ROW}, GITLAB | {"iid": 1, "source_branch": "fix"}],
    "GitLab's GraphQL": {"issues": {"nodes": [GITLAB | {"labels": {"nodes": [{"title": t} for t in LAST_ROW]}}]}},
    "GitLab's project export": GITLAB | {"label_links": [{"id": 1, "label": {"title": t}} for t in LAST_ROW]},
    "Discourse's posts": {
        "latest_posts": [POST | {"post_number": 2}, POST, POST | {"topic_archetype": "private_message"}]
    },
    "Jira's legend": {"issues": [{"key": "12", "fields": JIRA}], "names": {name: name.title() for name in JIRA}},
    "GraphQL's plain text": [{"number": 12, "title": EXPORT, "bodyText": ANY_CSV, "labels": {"nodes": NAMED}}],
    "rows as lists": {"errors": [], "columns": [*TAGGED], "rows": [[*TAGGED.values()]]},
    "other deletions": [
        TAGGED | {"is_deleted": True, "deleted_at": None},
        TAGGED | {"status": "deleted"},
        TAGGED | {"status": "open", "deleted_at": "1970-01-01T00:00:00Z"},
    ],
    "a search with answers": {"items": [TAGGED | {"item_type": "answer"}, TAGGED | {"item_type": "question"}]},
    "users first": {"users": [{"id": n, "name": "x" * 1000} for n in range(1100)], "tickets": [TAGGED]},
    "Elasticsearch": {"hits": {"hits": [{"_id": "12", "_source": {"title": EXPORT, "body": ANY_CSV, "tags": NAMED}}]}},
    "an export with a name": {"name": "March", "threads": [TAGGED]},
    "a question with related ones": TAGGED | {"related": [PLAIN | {"id": 1}]},
}
FILES = {name: json.dumps(document) for name, document in DOCUMENTS.items()} | {
    "GitLab's CSV": as_csv(
        [
            ["Title", "Description", "Issue ID", "Author Username", "Labels"],
            [EXPORT, ANY_CSV, 12, "a", ",".join(LAST_ROW)],
        ]
    ),
    "webhooks as lines": as_lines([{"action": "opened", "issue": ISSUE, "repository": {"name": "shop"}}]),
    "pandas' CSV of objects": as_csv([[*ISSUE, "pull_request"], [*ISSUE.values(), ""], [*PULL.values()]]),
    "Parquet of objects": as_parquet([PULL, ISSUE]),
    "repeated columns in a sheet": as_xlsx(Sheet=[[*PLAIN, "Labels", "Labels"], [*PLAIN.values(), *LAST_ROW]]),
    "repeated columns after pandas": as_csv([[*PLAIN, "Labels", "Labels.1"], [*PLAIN.values(), *LAST_ROW]]),
    "flattened objects": as_csv([[*PLAIN, "labels/0/name", "labels/1/name"], [*PLAIN.values(), *LAST_ROW]]),
    "nulls in a JSON list": as_csv([[*TAGGED], [*PLAIN.values(), json.dumps([None, *LAST_ROW])]]),
    "marks": as_csv([[*PLAIN, "is_answered", *LAST_ROW, "docs"], [*PLAIN.values(), 1, 1, 1, 0]]),
    "marks in Parquet": as_parquet([PLAIN | dict.fromkeys(LAST_ROW, 1) | {"docs": 0}]),
    "carets": as_csv([[*TAGGED], [*PLAIN.values(), ", ".join(LAST_ROW)]], delimiter="^"),
    "a soft delete": as_csv([[*TAGGED, "deleted"], [*TAGGED.values(), "f"], [*TAGGED.values(), "t"]]),
    "a join table": as_zip({"a": as_lines([PLAIN]), "b": as_csv([["post_id", "tag"], *([12, t] for t in LAST_ROW)])}),
    "a table of answers": as_zip({"a": "id,question_id,body\n12,12,Yes\n", "q": as_lines([TAGGED])}),
    "tags of users too": as_zip(
        {
            "a": as_lines([PLAIN]),
            "b": as_csv(
                [["taggable_id", "taggable_type", "tag"], [12, "User", "x"], *([12, "Post", t] for t in LAST_ROW)]
            ),
        }
    ),
    "marks with totals": as_csv(
        [[*PLAIN, *LAST_ROW], ["", "", "", "-", "-"], [*PLAIN.values(), 1, 1], ["Total", "", "", 9, 9]]
    ),
    "slashes": as_csv([[*TAGGED], [*PLAIN.values(), " / ".join(LAST_ROW)]]),
    "three tables": as_xlsx(
        Tags=[["Id", "TagName"], *enumerate(LAST_ROW)],
        Posts=[[*PLAIN], [*PLAIN.values()]],
        PostTags=[["Id", "PostId", "TagId"], [1, 12, 0], [2, 12, 1]],
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_others_of_each_kind(file, name):
    assert [(q.id, q.title, q.body, q.tags) for q in read(file(FILES[name]))] == [("12", EXPORT, ANY_CSV, LAST_ROW)]


@pytest.mark.parametrize("order", [1, -1])
def test_a_join_table_may_be_a_file_of_its_own(cases, order):
    files = sorted((cases / "stacksample").iterdir())[::order]
    assert read(*files) == read(cases / "stacksample")
    assert read_catalogue([], history_files=files) == []


def test_a_table_of_the_tags_themselves_is_not_joined(file):
    assert read(file("id,title\n1,A\n"), file("Id,TagName\n1,sql\n2,svn\n", "tags"))[0].tags == []


def test_a_join_table_of_ids_needs_the_names(file):
    with pytest.raises(InputError, match="links, row 2: its tag's id is in no table of tags"):
        read(file("id,title\n1,A\n"), file("post_id,tag_id\n1,5\n", "links"))


def test_a_path_reaches_into_objects_lists_and_json_text(file):
    record = {"ref": 12, "thread": {"posts": [{"head": EXPORT}], "meta": json.dumps({"areas": [{"code": "bug"}]})}}
    headers = {"id": "ref", "title": "thread.posts.0.head", "tags": "thread.meta.areas.code"}
    path = file(json.dumps({"export": [record]}))
    assert [(q.id, q.title, q.tags) for q in read(path, headers=headers)] == [("12", EXPORT, ["bug"])]
    with pytest.raises(InputError, match=r"--column body=thread\.psots names no column"):
        read(path, headers=headers | {"body": "thread.psots"})


def test_several_columns_can_be_named_as_the_tags(file):
    path = file("title,Area,Kind,open,closed\nA,ui,bug fix,true,false\n")
    assert read(path, headers={"tags": "Area,Kind"})[0].tags == ["ui", "bug fix"]
    assert read(path, headers={"tags": "open,closed"})[0].tags == ["open"]


def test_flags_and_counts_are_not_tags(file):
    assert read(file("title,is_answered,Closed,AnswerCount,Score\nA,1,1,1,1\n"))[0].tags == []


def test_two_projects_numbers_are_not_mixed(file):
    path = file(json.dumps([ISSUE | {"id": n, "repository_url": f"https://example.org/o/{n}"} for n in (1, 2)]))
    with pytest.raises(InputError, match=r"item 2: is of a second project.*--column id=id"):
        read(path)
    assert [q.id for q in read(path, headers={"id": "id"})] == ["1", "2"]


def test_records_keyed_by_id_are_refused_and_not_half_read(file):
    with pytest.raises(InputError, match="found no column"):
        read(file(json.dumps({"12": TAGGED, "13": TAGGED})))


@pytest.mark.parametrize(
    ("header", "cells", "count"),
    [
        ("labels", ["type: bug", "type: feature", "help wanted", "docs"], 1),
        ("labels", ["bug ui", "bug", "ui docs"], 2),
        ("labels", ["air-travel usa", "visas"], 2),
        ("tags", ["python django", "css html"], 2),
        ("labels", ["bug fix", "bug", "feature", "feature request", "help wanted"], None),
        ("tags", ["feature request", "help wanted", "bug"] * 3, None),
    ],
)
def test_whether_spaces_part_tags_is_told_from_the_column_or_asked(file, header, cells, count):
    path = file(as_csv([["title", header], *(["Why?", cell] for cell in cells)]))
    if count:
        assert len(read(path)[0].tags) == count
    else:
        with pytest.raises(InputError, match=r"row 2 has spaces: is that one tag or several.*--tag-separator"):
            read(path)


@pytest.mark.parametrize("count", [5, 50, 1000])
@pytest.mark.parametrize("header", ["tags", "labels"])
def test_a_real_sites_tags_parted_by_spaces_stay_so(file, shared, header, count):
    lists = [q.tags for q in read(shared / "formats/travel.csv")[:count]]
    path = file(as_csv([["title", header], *(["Why?", " ".join(tags)] for tags in lists)]))
    assert [q.tags for q in read(path)] == lists


def test_only_a_column_of_escaped_bodies_is_decoded(file):
    escaped = {"question_id": 1, "title": "A", "body_markdown": "Is `a &lt; b` what I&#39;d write?"}
    assert read(file(json.dumps({"items": [escaped]})))[0].body == "Is `a < b` what I'd write?"
    assert read(file("title,body\nA,What is `&lt;`?\nB,Is a < b?\nC,Q&A\n"))[0].body == "What is `&lt;`?"


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("title,Inhalt,tags\nA,Es geht um mein Rad.,x\n", "text in 'Inhalt' was not read.*--column body=Inhalt"),
        ("Frage,body,tags\nWarum springt die Kette?,B,x\n", "text in 'Frage' was not read.*--column title=Frage"),
        ("title,Themen\nA,x\n", "found no column of tags; name it with --column tags=HEADER"),
        ("title,labels,Themen\nA,,x\n", "no row has tags in 'labels'.*--column tags=HEADER"),
        (json.dumps([PULL, PULL, ISSUE]), "most rows were skipped, as pull requests; --column pull_request= reads"),
        ("id,ParentId,body\n2,1,B\n", "most rows were skipped, as answers; --column parent_id= reads"),
        ("Frage,body,tags\nA,,\nB,,\nC,x,y\n", "most rows were skipped, as rows of totals.*--column title=HEADER"),
    ],
)
def test_a_likely_misreading_names_the_option_that_mends_it(file, told, content, warning):
    list(read_decisions([file(content)], untagged=True))
    assert any(re.search(warning, record.message) for record in told.records if record.levelname == "WARNING")


def test_pull_requests_can_be_kept(file):
    assert len(read(file(json.dumps([PULL, ISSUE])), headers={"pull_request": ""})) == 2
