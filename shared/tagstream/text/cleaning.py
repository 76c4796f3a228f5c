"""From HTML, Markdown or plain text to the words that a reader would see."""

import re
from typing import TypeVar

import pyromark
from selectolax.lexbor import LexborHTMLParser

from tagstream import limits
from tagstream.events import Question
from tagstream.text.normalising import normalise
from tagstream.text.prose import CODE_MARK, Lines

Asked = TypeVar("Asked", bound=Question)

# Part of the encoder's fingerprint: raise it whenever cleaning gives other text.
CLEANING_VERSION = 3

_FORMATTING = (
    "a abbr article b big blockquote body br caption center cite code col colgroup dd del details div dl dt em "
    "figcaption figure font h1 h2 h3 h4 h5 h6 hr html i img ins kbd li mark ol p pre q s samp section small span "
    "strike strong sub summary sup table tbody td tfoot th thead tr tt u ul var wbr"
)
# Anything else in angle brackets is what the question is about: List<String>, <iostream>, <script>.
_LITERAL_BRACKET = re.compile(rf"<(?!!--[^<]*-->|/?(?:{_FORMATTING.replace(' ', '|')})(?:\s[^<>]*)?/?>)", re.IGNORECASE)
# Markdown's parser goes through every open quote and list at each line. No real line opens over 300.
_NESTING = r"(?:[ \t>]|[-+*][ \t]|[0-9]{1,9}[.)][ \t])"
_DEEP_LINE = re.compile(rf"([\r\n]{_NESTING}{{300}}+){_NESTING}++")
_ATTRIBUTES = re.compile(r"""(</?\w+)\s(?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))*+(?:>|\Z)""", re.ASCII)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
# Building a tree takes time in the square of its depth. Past this many tags, each is simply a space.
MAX_TREE_TAGS = 1_000
_BLOCK_END = re.compile(r"</(?=(?:blockquote|d[dt]|div|h[1-6]|li|p|pre|summary|tr)>)", re.IGNORECASE)
_LINE_BREAK = re.compile(r"<br/?>\n?", re.IGNORECASE)
# The payload of a data URL, or a key or dump that was pasted, on one line or wrapped.
BASE64_LINE_CHARS = 60
_DIGIT = "[A-Za-z0-9+/]"
_WRAPPED = rf"(?:{_DIGIT}{{{BASE64_LINE_CHARS},}}+\r?\n){{3,}}+(?:{_DIGIT}*+(?=[=)\r\n]|\Z))?"
_BASE64 = re.compile(rf"(?<!{_DIGIT})(?:{_WRAPPED}|{_DIGIT}{{200,}}+)={{0,2}}")
_CODE_EDGE = re.compile(r"(</?pre>)", re.IGNORECASE)
_WORD_CHARACTER = re.compile(r"[^\W_]")


def _tidy(text: str) -> str:
    return " ".join(normalise("NFC", text).split())


def shortened(body: str) -> str:
    """As much of a body as is cleaned. People write before and after what they paste, so it loses its middle."""
    # Few bodies have so long a word, and this is much the quicker way to tell.
    if max(map(len, body.split()), default=0) >= BASE64_LINE_CHARS:
        body = _BASE64.sub("", body)
    if len(body) <= limits.RAW_BODY_CHARS:
        return body
    half = limits.RAW_BODY_CHARS // 2 - 1
    return f"{body[:half]}\n\n{body[-half:]}"


def _with_code_marked(html: str) -> str:
    """An error message or a comment reads like prose, and only its markup says that it was pasted."""
    parts = _CODE_EDGE.split(html.replace(CODE_MARK, " "))
    for place in range(2, len(parts), 2):
        if parts[place - 1].lower() == "<pre>":
            parts[place] = CODE_MARK + parts[place].replace("\n", f"\n{CODE_MARK}")
    return "".join(parts)


def _visible_lines(body: str) -> list[str]:
    """Those of a block of code have `CODE_MARK` in them."""
    markdown = shortened(body).replace("\0", " ")
    markdown = _DEEP_LINE.sub(r"\1", f"\n{markdown}")[1:]
    html = pyromark.html(markdown)
    html = _LITERAL_BRACKET.sub("&lt;", html)
    # The parser would copy every unclosed <b> that differs in its attributes into each later paragraph.
    html = _ATTRIBUTES.sub(r"\1>", html)
    html = _BLOCK_END.sub("\n\n</", _LINE_BREAK.sub("\n", html))
    html = _with_code_marked(html)
    if html.count("<") > MAX_TREE_TAGS:
        html = _TAG.sub(" ", html)
    text = normalise("NFC", LexborHTMLParser(html).text(separator=" "))
    return [" ".join(line.split()) for line in text.splitlines()]


def clean_body(body: str) -> str:
    """Its lines of prose, and then the others. It is cut only once it is clean."""
    if not body:
        return ""
    return Lines.of(_visible_lines(body)).text()[: limits.BODY_CHARS].rstrip()


def clean_description(description: str) -> str:
    """A tag's description, as one line."""
    return (
        _tidy(" ".join(_visible_lines(description)).replace(CODE_MARK, ""))[: limits.BODY_CHARS] if description else ""
    )


def clean(question: Asked) -> Asked:
    """A title is plain text on every site, so `<div>` in one is a word."""
    title = _tidy(question.title[: limits.TITLE_CHARS].replace("\0", " "))
    return question.model_copy(update={"title": title, "body": clean_body(question.body)})


def has_content(cleaned: Question) -> bool:
    return bool(_WORD_CHARACTER.search(cleaned.title) or _WORD_CHARACTER.search(cleaned.body))
