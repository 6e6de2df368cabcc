"""The parts of a page that holds its own plots. It is built as a tree, so users' text stays text."""

import base64
import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from string import Template
from xml.etree.ElementTree import Element, tostring

from spikewake.evaluate.report import figures
from spikewake.evaluate.report.figures import DARK, LIGHT, Plot, Theme
from spikewake.evaluate.verdict import Verdict

TEMPLATE = Path(__file__).with_name("page.html")
NARROW, NIGHT = "(max-width: 720px)", "(prefers-color-scheme: dark)"
WIDE_INCHES, NARROW_INCHES = (10.0, 5.6), (4.4, 5.2)
_KINDS = {"R": "R", "AL": "R", "NSM": "m", "BN": "m", "WS": " "}  # right-to-left letters, marks and joiners, spaces


def page(command: str, title: str, *content: Element) -> bytes:
    text = Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        title=_html(tag("title", f"\N{FIRST STRONG ISOLATE}{title}\N{POP DIRECTIONAL ISOLATE} · spikewake {command}")),
        main=_html(tag("main", *content)),
        light=_variables(LIGHT),
        dark=_variables(DARK),
        narrow=NARROW,
        wide_left=f"{figures.TRACE_LEFT / WIDE_INCHES[0]:.2%}",
        wide_right=f"{figures.TRACE_RIGHT / WIDE_INCHES[0]:.2%}",
        narrow_left=f"{figures.TRACE_LEFT / NARROW_INCHES[0]:.2%}",
        narrow_right=f"{figures.TRACE_RIGHT / NARROW_INCHES[0]:.2%}",
    )
    return text.encode(errors="backslashreplace")  # a file's name need not be valid Unicode


def header(command: str, title: Element, *notes: Element) -> Element:
    return tag("header", tag("p", f"spikewake {command}", class_="brand"), tag("h1", title), *notes)


def spoken(word: str, language: str) -> Element:
    """A word in its own direction. Its language chooses the font, as between Chinese and Japanese."""
    return tag("span", tag("bdi", word), lang=language)


def in_order(text: str) -> Element:
    """A path or a message, from left to right. Each right-to-left phrase is isolated, or it would swap places with
    the numbers and other such phrases beside it."""
    kinds = "".join(_KINDS.get(unicodedata.bidirectional(letter), "L") for letter in text)
    cuts = [0, *(cut for phrase in re.finditer("R([Rm ]*R)?m*", kinds) for cut in phrase.span()), len(text)]
    parts = (text[start:end] for start, end in pairwise(cuts))
    return tag("bdi", *(tag("bdi", part) if number % 2 else part for number, part in enumerate(parts)), dir="ltr")


def tile(label: str, value: str, detail: str) -> Element:
    return tag("div", tag("small", label), tag("b", value), tag("small", detail), class_="tile")


def table(rows: list[list[str]]) -> Element:
    """The first row is the heading."""
    head = tag("thead", tag("tr", *(tag("th", cell) for cell in rows[0])))
    body = tag("tbody", *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows[1:]))
    return tag("div", tag("table", head, body), class_="scroll", tabindex="0")


def verdict_section(verdict: Verdict) -> Element:
    steps = tag("ol", *(tag("li", _with_commands(step)) for step in verdict["next"]))
    return tag(
        "section",
        tag("h2", verdict["headline"]),
        tag("p", in_order(" ".join(verdict["findings"]))),
        *([tag("h3", "What to do next"), steps] if len(steps) else []),
        note(tag("a", "What the terms mean", href="#terms")),
        class_=f"verdict {verdict['grade']}",
    )


def _with_commands(text: str) -> Element:
    """What stands between backticks is to be typed."""
    return tag("span", *(tag("code", part) if number % 2 else part for number, part in enumerate(text.split("`"))))


def terms_section(terms: Mapping[str, str]) -> Element:
    entries = (tag("div", tag("dt", term), tag("dd", meaning)) for term, meaning in terms.items())
    return tag("section", tag("h2", "What the terms mean"), tag("dl", *entries, class_="pair"), id="terms")


def messages(title: str, messages: list[str], kind: str) -> Iterator[Element]:
    if messages:
        yield tag(
            "section", tag("h2", title), tag("ul", *(tag("li", in_order(text)) for text in messages)), class_=kind
        )


def picture(description: str, plot: Plot, narrow: Plot | None = None) -> Element:
    def drawn(plot: Plot, theme: Theme) -> str:
        return data_url("image/svg+xml", figures.draw(plot, theme, "svg"))

    choices = [(f"{NARROW} and {NIGHT}", narrow, DARK), (NARROW, narrow, LIGHT), (NIGHT, plot, DARK)]
    sources = (tag("source", media=media, srcset=drawn(each, theme)) for media, each, theme in choices if each)
    return tag("picture", *sources, tag("img", alt=description, src=drawn(plot, LIGHT)))


def data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _variables(theme: Theme) -> str:
    return " ".join(
        f"--{name}: {getattr(theme, name)};" for name in ("paper", "ink", "faint", "rule", "accent", "alarm")
    )


def section(title: str, *content: Element) -> Element:
    return tag("section", tag("h2", title), *content)


def note(*content: Element | str) -> Element:
    return tag("p", *content, class_="note")


def tag(name: str, /, *content: Element | str, **attributes: str) -> Element:
    element = Element(name, {key.rstrip("_").replace("_", "-"): value for key, value in attributes.items()})
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def _html(element: Element) -> str:
    return tostring(element, "unicode", "html")
