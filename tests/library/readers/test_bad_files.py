"""What cannot be read is named, counted and never passed over in silence."""

import gzip
import json

import pytest

from tagstream.errors import InputError
from tagstream.readers import BadRow, Columns, read_batches, read_decisions, read_questions
from tests.library.readers.exports import (
    PNG,
    RECORDS,
    as_7z,
    as_lines,
    as_parquet,
    as_xlsx,
    as_xml,
    as_zip,
    posts,
    read,
)

SECRET = "my private question"
MIXED = '{"id": 1, "title": "A"}\n{"id": 2, "top_k": 0}\n{"id": 3, "ti\n{"id": 4}\n\n{"id": 5, "title": "B"}\n'


def test_every_row_keeps_its_place_and_the_error_comes_last(file):
    batches = read_batches([file(MIXED)], 2)
    rows = [*next(batches), *next(batches), *next(batches)]
    assert [row.id for row in rows] == ["1", "2", None, "4", "5"]
    assert [isinstance(row, BadRow) for row in rows] == [False, True, True, False, False]
    with pytest.raises(InputError, match=r"2 bad rows .*export, line 2: top_k.*--skip-bad-rows"):
        next(batches)


def test_bad_rows_can_be_skipped_and_are_still_told(file, told):
    assert [q.id for q in read(file(MIXED), skip_bad_rows=True)] == ["1", "4", "5"]
    assert "export, line 3: is not valid JSON" in told.text
    assert "read 3 questions; skipped 2 bad rows; 1 read without title or body" in told.text


def test_rows_before_the_damage_in_an_array_are_given(file):
    questions = read_questions([file(json.dumps(RECORDS * 50)[:-30])])
    assert [next(questions).id for _ in range(149)][-2:] == ["7", "8"]
    with pytest.raises(InputError, match="item 150: is not valid JSON"):
        next(questions)


CASES = {
    "row 3 .line 4.: has 3 cells where the header has 2": f'title,tags\n"a\nb",x\n{SECRET}, or,y\n',
    "row 2: has 1 cell": f"title,tags\n{SECRET}\n",
    "row 2: is badly quoted.*after 3 lines": f'title,tags\n"{SECRET},x\nb,y\nc,z\n',
    "row 3: tags: is a list that does not close": f"title,tags\na,<x><y>\n{SECRET},<x><y\n",
    "row 2 parts its tags with semicolons and row 3 with commas.*--tag-separator": 'title,tags\na,x;y\nb,"x,y"\n',
    "row 2 parts its tags with commas and row 3 with spaces": 'title,tags\na,"x,y"\n' + "b,x y\n" * 11,
    "row 2: is 01/02/2024 day first or month first.*--date-order": "title,date\na,01/02/2024\n",
    "row 2 has the day first and row 3 the month first": "title,date\na,31/01/2024\nb,01/31/2024\n",
    "row 2: created_at: is not a date": f"title,date\na,{SECRET}\n",
    "row 3: created_at: is not a date": "title,date\na,\nb,March 2024\n",
    "row 4: created_at: is not a date": "title,date\na,\nb,NULL\nc,2024-03-01 10:00 CST\n",
    "row 2: id: is a number that has lost its last digits": "id,title\n1.23457E+11,a\n",
    "row 2: tags: is stored as a number": as_xlsx(Sheet=[["title", "tags"], ["a", 3.10]]),
    "row 2: its link holds no title": f"Post Link,Frage,Tags\n/q/1,{SECRET},a\n",
    "two columns are called": "title,Title,tags\na,b,c\n",
    "found no column.*the columns are 'id', 'Frage'.*--column": "id,Frage\n1,a\n",
    "found no column for a question's title": f"{SECRET},x\nb,y\n",
    "no questions here": "name,description\na,b\n",
    "line 1: is not valid JSON": f"// {SECRET}\n" + as_lines(),
    "line 2: is not a JSON object": '{"title": "a"}\n["b"]\n',
    "line 2: is not valid JSON: recursion limit": '{"title": "a"}\n{"context": ' + "[" * 100_000,
    "item 1: is not valid JSON": f'[{{"title": {SECRET}}}]',
    "line 6: the XML is cut short": as_xml("posts", posts())[:-8],
    "line 3: is not valid XML": as_xml("posts", [f"<row Title={SECRET} />"]),
    "archive is damaged.*EOFError": gzip.compress(as_lines().encode())[:-20],
    "archive is damaged.*BadZipFile": as_zip({"a": "b"})[:-10],
    "archive is damaged": as_7z({"a": as_lines()})[:-40],
    "Parquet file is damaged": as_parquet()[:-10],
    "no xlsx workbook": as_zip({"[Content_Types].xml": "<Types/>"}),
    "this is not text": PNG,
    "row 2099: has bytes of another encoding.*--encoding": b"title\n"
    + (b"x" * 999 + b"\n") * 2097
    + b"x" * 999
    + b"\xe9\n",
    "save it as xlsx or CSV": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
}


@pytest.mark.parametrize("message", CASES)
def test_the_message_names_the_file_the_row_and_the_cause_but_no_text(file, told, message):
    with pytest.raises(InputError, match=f"export.*{message}") as error:
        read(file(CASES[message]))
    assert SECRET not in str(error.value) + told.text


def test_a_stray_byte_spoils_only_its_row(file):
    path = file(b"title\nCaf\xc3\xa9\nbad \xff\nlast\n")
    assert [q.title for q in read(path, encoding="utf-8", skip_bad_rows=True)] == ["Café", "last"]


@pytest.mark.parametrize(("order", "month"), [("dmy", 2), ("mdy", 1)])
def test_the_order_of_dates_is_an_option(file, order, month):
    assert read(file("title,date\na,01/02/2024\n"), date_order=order)[0].created_at.month == month


def test_a_history_needs_a_column_of_tags(file):
    with pytest.raises(InputError, match="--column tags=HEADER"):
        list(read_decisions([file("title,Themen\na,b\n")]))


def test_mistaken_options(file):
    with pytest.raises(InputError, match="--column title=Fragee names no column"):
        read(file("Frage,Schlag\na,b\n"), headers={"title": "Fragee"})
    with pytest.raises(InputError, match=r"--column body=Txet names no column; the columns are 'title', 'Inhalt'"):
        read(file("title,Inhalt\na,b\n"), headers={"body": "Txet"})
    with pytest.raises(InputError, match="'titel' is none of id, title"):
        Columns({"titel": "Frage"})
    with pytest.raises(InputError, match="not a text encoding"):
        Columns(encoding="zip")


def test_an_empty_file_has_no_questions_and_says_so(file, told):
    assert read(file("")) == []
    assert "read 0 questions" in told.text
